//! Starting `etcd` and `kube-apiserver` on loopback.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::Certificate;
use serde_json::json;

use super::Hub;
use crate::Running;

const LOOPBACK: &str = "127.0.0.1";

pub fn free_addresses<const N: usize>() -> [String; N] {
    let held = [(); N].map(|()| TcpListener::bind((LOOPBACK, 0)).expect("a free port"));
    held.map(|listener| listener.local_addr().expect("a bound address").to_string())
}

/// Writes the files that the API server reads, and returns its certificate authority.
pub fn write_credentials(dir: &Path) -> Certificate {
    let key = || KeyPair::generate().expect("generate a key");
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, "Test hub");
    let ca = CertifiedIssuer::self_signed(ca, key()).expect("make a certificate authority");
    let (server_key, account_key) = (key(), key());
    let server = CertificateParams::new([LOOPBACK.to_owned()])
        .and_then(|params| params.signed_by(&server_key, &ca))
        .expect("make a certificate");
    let tokens = format!(
        "{},admin,1,system:masters\n{},visitor,2\n{},counted,3,system:masters\n",
        Hub::ADMIN_TOKEN,
        Hub::NO_ROLE_TOKEN,
        Hub::COUNTED_TOKEN
    );
    let audit = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted", "ResponseComplete"],
        "rules": [{ "level": "Metadata", "users": ["counted"] }],
    });
    for (name, text) in [
        ("ca.pem", ca.pem()),
        ("server.pem", server.pem()),
        ("server.key", server_key.serialize_pem()),
        ("accounts.pem", account_key.public_key_pem()),
        ("accounts.key", account_key.serialize_pem()),
        ("tokens.csv", tokens),
        ("audit.json", audit.to_string()),
    ] {
        fs::write(dir.join(name), text).expect("write a credential");
    }
    Certificate::from_pem(ca.pem().as_bytes()).expect("read a certificate")
}

pub fn start_etcd(program: &Path, dir: &Path, url: &str, peer_url: &str) -> Running {
    let mut command = Command::new(program);
    command.env_clear().current_dir(dir).args(["--name=hub", "--data-dir=etcd"]);
    command.args(["--listen-client-urls", url, "--advertise-client-urls", url]);
    command.args(["--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url]);
    command.args([&format!("--initial-cluster=hub={peer_url}"), "--unsafe-no-fsync"]);
    Running::attached(&mut command)
}

pub fn start_api_server(program: &Path, dir: &Path, address: &str, etcd_url: &str) -> Running {
    let (host, port) = address.split_once(':').expect("a host and a port");
    let mut command = Command::new(program);
    command.env_clear().current_dir(dir).args(["--etcd-servers", etcd_url]);
    command.args(["--bind-address", host, "--advertise-address", host, "--secure-port", port]);
    command.args([
        // The other reconcilers refuse to advertise a loopback address.
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--authorization-mode=RBAC",
        "--token-auth-file=tokens.csv",
        "--audit-policy-file=audit.json",
        "--audit-log-path=audit.log",
        "--tls-cert-file=server.pem",
        "--tls-private-key-file=server.key",
        "--service-account-issuer=hub",
        "--service-account-key-file=accounts.pem",
        "--service-account-signing-key-file=accounts.key",
    ]);
    Running::attached(&mut command)
}
