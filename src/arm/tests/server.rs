//! An HTTPS server that plays a cloud's metadata and sign-in, and leaves the rest to a script.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::arm::retry::Timing;
use crate::arm::{Client, Settings};

pub const CLIENT_SECRET: &str = "very~secret value";

const QUICK: Timing = Timing {
    first_pause: Duration::from_millis(1),
    longest_pause: Duration::from_millis(10),
    brief: Duration::from_millis(30),
    visibility: Duration::from_millis(30),
    unknown_conflict: Duration::from_millis(30),
    host_update: Duration::from_millis(30),
    grace: Duration::from_secs(60),
    list_lifetime: Duration::from_secs(600),
};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    pub at: Instant,
}

impl Request {
    pub fn is_sign_in(&self) -> bool {
        self.url.path().ends_with("/oauth2/v2.0/token")
    }

    /// A value from the query or the form.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = self.url.query_pairs().chain(url::form_urlencoded::parse(&self.body));
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// A URL on the same server.
    pub fn link(&self, path: &str) -> String {
        self.url.join(path).unwrap().into()
    }
}

#[derive(Clone, Default)]
pub struct Answer {
    status: u16,
    headers: String,
    body: String,
    is_cut: bool,
    gate: Option<CancellationToken>,
}

impl Answer {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    pub fn ok(body: Value) -> Self {
        Self::text(200, body.to_string())
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::text(status, json!({"error": {"code": code, "message": "No."}}).to_string())
    }

    /// The connection closes before the body's end.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }

    /// The answer waits until the gate is cancelled.
    pub fn behind(self, gate: &CancellationToken) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

/// Answers a request, given how many of its kind came before it.
type Script = Box<dyn Fn(&Request, usize) -> Answer + Send + Sync>;

pub struct Server {
    pub host: String,
    pub timing: Mutex<Timing>,
    pub connections: AtomicUsize,
    folder: TempDir,
    script: Script,
    sign_in: Mutex<Script>,
    log: Mutex<Vec<Request>>,
}

impl Server {
    pub async fn start(
        script: impl Fn(&Request, usize) -> Answer + Send + Sync + 'static,
    ) -> Arc<Self> {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = rustls::ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())
            .unwrap();
        let tls = TlsAcceptor::from(Arc::new(tls));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Arc::new(Self {
            host: listener.local_addr().unwrap().to_string(),
            timing: Mutex::new(QUICK),
            connections: AtomicUsize::new(0),
            folder: TempDir::new().unwrap(),
            script: Box::new(script),
            sign_in: Mutex::new(Box::new(|_, count| token(count, 3600))),
            log: Mutex::default(),
        });
        server.file("ca.pem", identity.cert.pem());
        let serving = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                serving.connections.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(serving.clone().serve(tls.clone(), stream));
            }
        });
        server
    }

    /// A server that gives these answers in turn, and then repeats the last.
    pub async fn answering(answers: impl Into<Vec<Answer>>) -> Arc<Self> {
        let answers = answers.into();
        Self::start(move |_, count| answers[count.min(answers.len() - 1)].clone()).await
    }

    pub fn on_sign_in(&self, script: impl Fn(&Request, usize) -> Answer + Send + Sync + 'static) {
        *self.sign_in.lock() = Box::new(script);
    }

    /// Writes a file, and returns its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn client(&self) -> Client {
        self.client_with(&[("client_secret", CLIENT_SECRET)])
    }

    pub fn client_with(&self, settings: &[(&str, &str)]) -> Client {
        Client::with_timing(self.settings(settings), *self.timing.lock())
    }

    pub fn settings(&self, settings: &[(&str, &str)]) -> Settings {
        let ca = self.folder.path().join("ca.pem");
        let base = [
            ("metadata_host", self.host.as_str()),
            ("ca_certificate_path", ca.to_str().unwrap()),
            ("tenant_id", "tenant"),
            ("client_id", "client"),
            ("use_cli", "false"),
        ];
        super::resolve(&[&base, settings].concat()).unwrap()
    }

    /// What the script has been asked.
    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().iter().filter(|it| !it.is_sign_in()).cloned().collect()
    }

    pub fn sign_ins(&self) -> Vec<Request> {
        self.log.lock().iter().filter(|it| it.is_sign_in()).cloned().collect()
    }

    async fn serve(self: Arc<Self>, tls: TlsAcceptor, stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut stream = BufReader::new(tls.accept(stream).await.ok()?);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
            }
            let mut words = head.split(' ');
            let method = words.next()?.to_owned();
            let url = format!("https://{}{}", self.host, words.next()?).parse().ok()?;
            let pairs = head.lines().filter_map(|line| line.split_once(": "));
            let headers: HashMap<String, String> =
                pairs.map(|(k, v)| (k.into(), v.into())).collect();
            let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
            stream.read_exact(&mut body).await.ok()?;

            let answer = self.answer(Request { method, url, headers, body, at: Instant::now() });
            let Answer { status, headers, body, is_cut, gate } = answer;
            if let Some(gate) = gate {
                gate.cancelled().await;
            }
            let length = body.len() + usize::from(is_cut);
            let text =
                format!("HTTP/1.1 {status} -\r\ncontent-length: {length}\r\n{headers}\r\n{body}");
            stream.write_all(text.as_bytes()).await.ok()?;
            stream.flush().await.ok().filter(|()| !is_cut)?;
        }
    }

    fn answer(&self, request: Request) -> Answer {
        if request.url.path() == "/metadata/endpoints" {
            let own = request.link("/");
            let cloud = json!({"resourceManager": own, "authentication": {"loginEndpoint": own}});
            return Answer::ok(cloud);
        }
        let mut log = self.log.lock();
        let count = log.iter().filter(|it| it.is_sign_in() == request.is_sign_in()).count();
        log.push(request.clone());
        if request.is_sign_in() {
            self.sign_in.lock()(&request, count)
        } else {
            (self.script)(&request, count)
        }
    }
}

pub fn token(number: usize, seconds: u64) -> Answer {
    Answer::ok(json!({"access_token": format!("access-token-{number}"), "expires_in": seconds}))
}
