//! `etcd` and `kube-apiserver` on loopback.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Certificate, Method};
use serde_json::json;
use tempfile::TempDir;

use crate::client::{each, send, text};
use crate::{Client, Result};

const LOOPBACK: &str = "127.0.0.1";
const PATIENCE: Duration = Duration::from_mins(5);

/// An API server with RBAC on and no controllers. Dropping it kills its processes.
pub struct Cluster {
    pub client: Client,
    processes: Vec<(String, Child)>,
    folder: TempDir,
}

impl Cluster {
    /// A token that may do anything.
    pub const ADMIN_TOKEN: &str = "hub-admin-token";
    /// Another that may do anything, and whose requests are logged in the file `audit.log`.
    pub const COUNTED_TOKEN: &str = "hub-counted-token";
    /// A token that the server knows, and that has no role.
    pub const NO_ROLE_TOKEN: &str = "hub-no-role-token";

    pub fn start(etcd: impl AsRef<OsStr>, api_server: impl AsRef<OsStr>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("aksfleet-hub-").tempdir()?;
        let ca = write_credentials(folder.path())?;
        let [etcd_port, peer_port, port] = free_ports()?;
        let [url, peer_url] = [etcd_port, peer_port].map(|it| format!("http://{LOOPBACK}:{it}"));
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([ca]).build()?;
        let client = Client { url: format!("https://{LOOPBACK}:{port}"), http };
        let mut cluster = Self { client, processes: Vec::new(), folder };

        let mut etcd = Command::new(etcd);
        etcd.args(["--name=hub", "--data-dir=etcd", "--unsafe-no-fsync"]);
        etcd.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        etcd.args(["--listen-peer-urls", &peer_url, "--initial-advertise-peer-urls", &peer_url]);
        cluster.run(etcd.arg(format!("--initial-cluster=hub={peer_url}")))?;
        cluster.wait_for("etcd", |it| send(it.http.get(format!("{url}/health"))).is_ok())?;

        let mut api_server = Command::new(api_server);
        api_server.args(["--etcd-servers", &url, "--secure-port", &port.to_string()]);
        api_server.args(["--bind-address", LOOPBACK, "--advertise-address", LOOPBACK]);
        cluster.run(api_server.args([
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
        ]))?;
        cluster.wait_for("kube-apiserver", |it| {
            it.request(Method::GET, "/readyz").send().is_ok_and(|it| it.status().is_success())
        })?;
        Ok(cluster)
    }

    /// A file in its folder, such as `ca.pem`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Starts a process in its folder, which ends with the cluster.
    pub fn run(&mut self, command: &mut Command) -> Result<()> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default();
        let name = name.display().to_string();
        let log = File::create(self.file(&format!("{name}.log")))?;
        // These could set any of etcd's flags, or send a loopback call to a proxy.
        for (variable, _) in std::env::vars_os().filter(|it| it.0 != "PATH") {
            if !command.get_envs().any(|(own, _)| own == variable) {
                command.env_remove(variable);
            }
        }
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        let child = command.stdout(log.try_clone()?).stderr(log).spawn();
        let child = child.map_err(|error| format!("cannot run {name}: {error}"))?;
        self.processes.push((name, child));
        Ok(())
    }

    /// Adds `CustomResourceDefinition`s in YAML or JSON, and waits until clients can find them.
    pub fn define(&mut self, manifests: impl IntoIterator<Item = Vec<u8>>) -> Result<()> {
        let mut specs = Vec::new();
        for manifest in manifests {
            let request = self.client.request(Method::POST, crate::Definition::COLLECTION);
            let request = request.header("content-type", "application/yaml").body(manifest);
            specs.push(send(request)?["spec"].take());
        }
        for spec in specs {
            let (group, kind) = (text(&spec["group"]), &spec["names"]["kind"]);
            for version in each(&spec["versions"]).iter().filter(|it| it["served"] == true) {
                let path = format!("/apis/{group}/{}", text(&version["name"]));
                self.wait_for(text(kind), |client| {
                    let served = client.get(&path).unwrap_or_default();
                    let objects = format!("{path}/{}", text(&spec["names"]["plural"]));
                    each(&served["resources"]).iter().any(|it| it["kind"] == *kind)
                        && client.get(&objects).is_ok_and(|list| list.is_object())
                })?;
            }
        }
        Ok(())
    }

    /// Polls until `condition` holds, and fails with the log of any process that ends meanwhile.
    pub fn wait_for(&mut self, what: &str, condition: impl Fn(&Client) -> bool) -> Result<()> {
        let started = Instant::now();
        while !condition(&self.client) {
            for (name, child) in &mut self.processes {
                if child.try_wait()?.is_some() {
                    let log = fs::read_to_string(self.folder.path().join(format!("{name}.log")))?;
                    let last = Vec::from_iter(log.lines().rev().take(5));
                    return Err(format!("{name} has ended:\n{}", last.join("\n")).into());
                }
            }
            if started.elapsed() > PATIENCE {
                return Err(format!("timed out waiting for {what}").into());
            }
            sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for (_, child) in self.processes.iter_mut().rev() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind((LOOPBACK, 0));
    let (first, second, third) = (bind()?, bind()?, bind()?);
    Ok([first.local_addr()?, second.local_addr()?, third.local_addr()?].map(|it| it.port()))
}

/// Writes the files that the API server reads, and returns its certificate authority.
fn write_credentials(folder: &Path) -> Result<Certificate> {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, "Emulated hub");
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;
    let (server_key, account_key) = (KeyPair::generate()?, KeyPair::generate()?);
    let server = CertificateParams::new([LOOPBACK.to_owned()])?.signed_by(&server_key, &ca)?;
    let tokens = format!(
        "{},admin,1,system:masters\n{},visitor,2\n{},counted,3,system:masters\n",
        Cluster::ADMIN_TOKEN,
        Cluster::NO_ROLE_TOKEN,
        Cluster::COUNTED_TOKEN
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
        fs::write(folder.join(name), text)?;
    }
    Ok(Certificate::from_pem(ca.pem().as_bytes())?)
}
