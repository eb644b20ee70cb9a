//! A loopback proxy that notes what a test says to Resource Manager, and what it answers.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use reqwest::Url;
use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, HeaderName};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::Variables;
use crate::cloud::http_client;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The only headers that are noted, by how their names start.
const NOTED_HEADERS: [&str; 7] = [
    "azure-asyncoperation",
    "etag",
    "if-match",
    "if-none-match",
    "location",
    "retry-after",
    "x-ms-ratelimit-",
];
/// These describe one connection, and are not passed on to the next.
const CONNECTION_HEADERS: [&str; 4] = ["connection", "content-length", "host", "transfer-encoding"];

pub(super) struct Recorder {
    address: String,
    certificate: NamedTempFile,
    proxy: Arc<Proxy>,
}

struct Proxy {
    origins: Vec<Url>,
    tls: Arc<ServerConfig>,
    upstream: Client,
    exchanges: Mutex<Vec<Value>>,
}

impl Recorder {
    /// Starts a proxy for these origins alone, which reaches them as `variables` say.
    pub fn start(variables: &Variables, origins: &[&str]) -> Self {
        let origins: Vec<Url> = origins.iter().map(|it| it.parse().expect("a URL")).collect();
        let hosts: Vec<_> = origins.iter().filter_map(Url::host_str).map(str::to_owned).collect();
        let identity = rcgen::generate_simple_self_signed(hosts).expect("make a certificate");
        let certificate = NamedTempFile::new().expect("create a file");
        fs::write(&certificate, identity.cert.pem()).expect("write the certificate");
        let chain = vec![identity.cert.der().clone()];
        let tls = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .and_then(|it| {
            it.with_no_client_auth().with_single_cert(chain, identity.signing_key.into())
        })
        .expect("set up TLS");

        let upstream = http_client(variables);
        let proxy =
            Arc::new(Proxy { origins, tls: tls.into(), upstream, exchanges: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let address = format!("http://{}", listener.local_addr().expect("an address"));
        let serving = Arc::downgrade(&proxy);
        thread::spawn(move || {
            for (stream, proxy) in
                listener.incoming().flatten().map_while(|it| Some((it, serving.upgrade()?)))
            {
                // An error ends the connection, which the client then reports or retries.
                thread::spawn(move || drop(proxy.serve(stream)));
            }
        });
        Self { address, certificate, proxy }
    }

    /// `variables`, changed to send everything through this proxy.
    pub fn variables(&self, mut variables: Variables) -> Variables {
        variables.retain(|name, _| !name.to_uppercase().ends_with("_PROXY"));
        variables.insert("HTTPS_PROXY".into(), self.address.clone());
        let certificate = self.certificate.path().display().to_string();
        variables.insert("AKSFLEET_CA_CERTIFICATE_PATH".into(), certificate);
        variables
    }

    /// What has been noted, not yet scrubbed.
    pub fn exchanges(&self) -> Vec<Value> {
        self.proxy.exchanges.lock().clone()
    }
}

impl Proxy {
    fn serve(&self, mut stream: TcpStream) -> Outcome<()> {
        stream.set_nodelay(true)?;
        let origin =
            format!("https://{}", Head::read(&mut BufReader::new(&stream))?.target).parse()?;
        if !self.origins.contains(&origin) {
            return Ok(stream.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n")?);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let mut stream =
            BufReader::new(StreamOwned::new(ServerConnection::new(self.tls.clone())?, stream));
        loop {
            let head = Head::read(&mut stream)?;
            let mut body = vec![0; head.length];
            stream.read_exact(&mut body)?;
            let reply = self.forward(&origin, head, body)?;
            stream.get_mut().write_all(&reply)?;
            stream.get_mut().flush()?;
        }
    }

    /// Sends a request on, notes the exchange, and gives the reply's bytes.
    fn forward(&self, origin: &Url, head: Head, body: Vec<u8>) -> Outcome<Vec<u8>> {
        let url = format!("{}{}", origin.origin().ascii_serialization(), head.target);
        let request = json!({
            "method": head.method, "url": url, "headers": noted(&head.headers), "body": parsed(&body),
        });
        let call = self.upstream.request(head.method.parse()?, &url).headers(head.headers);
        let response = call.body(body).send()?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes()?;

        // Sign-in is all secrets, and a cluster's body describes the user's own network.
        let path = head.target.to_lowercase();
        if path.starts_with("/subscriptions/") && !path.contains("/managedclusters") {
            let response = json!({ "status": status.as_u16(), "headers": noted(&headers), "body": parsed(&body) });
            self.exchanges.lock().push(json!({ "request": request, "response": response }));
        }

        let mut reply = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n", body.len());
        for (name, value) in headers.iter().filter(|(name, _)| is_passed_on(name)) {
            reply += &format!("{name}: {}\r\n", value.to_str()?);
        }
        Ok([reply.as_bytes(), b"\r\n", &body].concat())
    }
}

/// An HTTP/1.1 request, up to its body.
struct Head {
    method: String,
    target: String,
    headers: HeaderMap,
    length: usize,
}

impl Head {
    fn read(stream: &mut impl BufRead) -> Outcome<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or("the client has hung up")?;
        let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else {
            return Err("not an HTTP request".into());
        };
        let (mut headers, mut length) = (HeaderMap::new(), 0);
        for line in lines {
            let (name, value) = line.split_once(':').ok_or("not a header")?;
            let name: HeaderName = name.parse()?;
            if name == "content-length" {
                length = value.trim().parse()?;
            }
            // ARM refuses a POST that states no length, even if it has no body.
            if name == "content-length" || is_passed_on(&name) {
                headers.append(name, value.trim().parse()?);
            }
        }
        Ok(Self { method: method.to_owned(), target: target.to_owned(), headers, length })
    }
}

fn is_passed_on(name: &HeaderName) -> bool {
    !CONNECTION_HEADERS.contains(&name.as_str())
}

fn noted(headers: &HeaderMap) -> Value {
    let is_noted = |name: &str| NOTED_HEADERS.iter().any(|start| name.starts_with(start));
    let headers = headers.iter().filter(|(name, _)| is_noted(name.as_str()));
    headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default())).collect()
}

fn parsed(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_default()
}
