//! A real Prometheus on loopback, which scrapes its history from the test.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::thread;

use serde_json::json;
use tempfile::TempDir;

use crate::{tool, wait_for, wait_for_some};

pub struct Prometheus {
    pub url: String,
    /// The certificate that it serves, which no system trusts.
    pub ca_certificate: String,
    process: Child,
    _folder: TempDir,
}

impl Prometheus {
    /// `samples` are in the text format, each with its time and in the order of those. The last one
    /// must be of the metric `last`.
    pub fn start(samples: String, over_tls: bool) -> Option<Self> {
        let (program, folder) = (tool("prometheus")?, TempDir::new().unwrap());
        let scrape = json!({ "job_name": "test", "scrape_interval": "1s", "static_configs": [{ "targets": [serve(samples)] }] });
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let tls =
            json!({ "tls_server_config": { "cert_file": "cert.pem", "key_file": "key.pem" } });
        for (name, text) in [
            ("prometheus.yml", json!({ "scrape_configs": [scrape] }).to_string()),
            ("web.yml", if over_tls { tls } else { json!({}) }.to_string()),
            ("cert.pem", identity.cert.pem()),
            ("key.pem", identity.signing_key.serialize_pem()),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        // It does not say which port it was given, so it is told a free one.
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(program);
        command.args([&format!("--web.listen-address={address}"), "--web.config.file=web.yml"]);
        command.current_dir(folder.path()).stderr(File::create(folder.path().join("log")).unwrap());
        let url = format!("{}://{address}", if over_tls { "https" } else { "http" });
        let started = Self {
            url,
            ca_certificate: identity.cert.pem(),
            process: command.spawn().unwrap(),
            _folder: folder,
        };

        let root = reqwest::Certificate::from_pem(started.ca_certificate.as_bytes()).unwrap();
        let client =
            reqwest::blocking::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
        let metrics = || {
            client
                .get(format!("{}/api/v1/label/__name__/values", started.url))
                .send()
                .ok()?
                .text()
                .ok()
        };
        wait_for_some("Prometheus", metrics);
        wait_for("its first scrape", || metrics().is_some_and(|it| it.contains("\"last\"")));
        Some(started)
    }
}

/// Answers every request with `body`, and gives its address.
fn serve(body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
            .ok();
        }
    });
    address
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
