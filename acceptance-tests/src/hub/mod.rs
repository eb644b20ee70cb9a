//! A real Kubernetes API server on loopback, standing in for a fleet's hub.

mod admin;
mod controllers;
mod definitions;
mod server;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::admin::Admin;
use self::admin::DEFINITIONS;
pub use self::controllers::{Controllers, Script};
pub use self::definitions::Definition;
use self::server::{free_addresses, start_api_server, start_etcd, write_credentials};
use crate::cloud::fetch;
use crate::{Running, checkout, tool};

/// The shared hub, while any test holds it.
static RUNNING: Mutex<Weak<Hub>> = Mutex::new(Weak::new());
static TURN: Mutex<()> = Mutex::new(());

/// `kube-apiserver` and `etcd` with RBAC on, which are killed when this is dropped. A member's
/// status is what the test writes, and a placement's is what [`Controllers`] write.
///
/// Starting takes some seconds, so tests take turns on one.
///
/// ```text
/// let Some(hub) = Hub::borrow() else { return };
/// let Some((emulator, tf)) = on_emulator(&hub.scenario(Hub::ADMIN_TOKEN)) else { return };
/// hub.create_member("a", json!({ "metadata": { "labels": { "env": "prod" } } }));
/// ```
pub struct Hub {
    admin: Admin,
    members: Definition,
    // Dropped in this order, so that neither loses what it stands on while it runs.
    api_server: Running,
    _etcd: Running,
    dir: TempDir,
}

/// A test's turn on the shared [`Hub`].
pub struct BorrowedHub {
    _turn: MutexGuard<'static, ()>,
    hub: Arc<Hub>,
}

impl Deref for BorrowedHub {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.hub
    }
}

impl Deref for Hub {
    type Target = Admin;

    fn deref(&self) -> &Admin {
        &self.admin
    }
}

impl Hub {
    /// A token that may do anything.
    pub const ADMIN_TOKEN: &str = "hub-admin-token";
    /// Another that may do anything, and whose requests [`Hub::counted_requests`] counts.
    pub const COUNTED_TOKEN: &str = "hub-counted-token";
    /// A token that the server knows, and that has no role.
    pub const NO_ROLE_TOKEN: &str = "hub-no-role-token";

    /// An empty hub that serves [`Definition::all`], for this test alone until it drops it. The
    /// server runs on while any test waits for it.
    ///
    /// It has KubeFleet's own definitions where `../shared` holds them, and else the project's.
    pub fn borrow() -> Option<BorrowedHub> {
        let start =
            || Self::serving(&Definition::all(), |it| upstream(it).unwrap_or_else(|| own(it)));
        let mut running = RUNNING.lock();
        let hub = running.upgrade().or_else(|| start().map(Arc::new))?;
        *running = Arc::downgrade(&hub);
        drop(running);
        let turn = TURN.lock();
        Definition::all().into_iter().for_each(|definition| hub.clear(definition));
        Some(BorrowedHub { _turn: turn, hub })
    }

    /// Keeps the shared hub, if it runs, from stopping while the result is held. This is for a test
    /// that needs no hub but runs between two that do.
    pub fn keep_running() -> impl Sized {
        RUNNING.lock().upgrade()
    }

    /// A hub that serves members only at `fleet.azure.com/v1alpha1`, and placements only at `v1`.
    pub fn start_older() -> Option<Self> {
        Self::serving(&[Definition::OLDER_MEMBER, Definition::PLACEMENT_AT_V1], own)
    }

    /// Starts the stand-in for the controllers.
    pub fn run_controllers(&self) -> Controllers {
        Controllers::start(self.admin.clone())
    }

    /// The first of `definitions` is that of the members.
    fn serving(definitions: &[Definition], yaml: fn(Definition) -> Vec<u8>) -> Option<Self> {
        let (etcd, api_server) = (tool("etcd")?, tool("kube-apiserver")?);
        let dir = TempDir::new().expect("create a temporary folder");
        let ca = write_credentials(dir.path());
        let [etcd_url, peer_url, address] = free_addresses();
        let [etcd_url, peer_url] = [etcd_url, peer_url].map(|address| format!("http://{address}"));

        let mut etcd = start_etcd(&etcd, dir.path(), &etcd_url, &peer_url);
        let http = Client::builder().no_proxy().tls_certs_only([ca]).build().expect("a client");
        etcd.wait_for("etcd", || succeeds(http.get(format!("{etcd_url}/health"))));
        let mut hub = Self {
            api_server: start_api_server(&api_server, dir.path(), &address, &etcd_url),
            admin: Admin { url: format!("https://{address}"), http },
            members: definitions[0],
            _etcd: etcd,
            dir,
        };

        hub.wait_until_served("/readyz");
        for definition in definitions {
            let request = hub.request(Method::POST, DEFINITIONS);
            fetch(request.header(CONTENT_TYPE, "application/yaml").body(yaml(*definition)));
        }
        for definition in definitions {
            hub.wait_until_served(&definition.collection(None));
            // Clients find a kind through discovery, which is updated a moment later.
            let discovery =
                hub.request(Method::GET, &format!("/apis/{}", definition.api_version()));
            let lists_it = |text: String| text.contains(&format!("{:?}", definition.kind()));
            hub.api_server.wait_for(definition.kind(), || {
                repeat(&discovery).send().and_then(|reply| reply.text()).is_ok_and(lists_it)
            });
        }
        Some(hub)
    }

    fn wait_until_served(&mut self, path: &str) {
        let request = self.request(Method::GET, path);
        self.api_server.wait_for(path, || succeeds(repeat(&request)));
    }

    /// Its `https://` address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The file that holds its certificate authority, in PEM.
    pub fn ca_file(&self) -> PathBuf {
        self.dir.path().join("ca.pem")
    }

    /// The part of a scenario that makes the emulator hand out this hub, and `token` for it.
    pub fn scenario(&self, token: &str) -> String {
        let hub = json!({ "server": self.url, "ca_file": self.ca_file(), "token": token });
        toml::to_string(&json!({ "hub": hub })).expect("a scenario")
    }

    /// How many requests have come with [`Hub::COUNTED_TOKEN`] since the server started.
    pub fn counted_requests(&self) -> usize {
        fs::read_to_string(self.dir.path().join("audit.log")).unwrap_or_default().lines().count()
    }

    /// Creates a member whose agents have not reported yet.
    #[track_caller]
    pub fn create_silent_member(&self, name: &str) -> &Self {
        let identity =
            json!({ "kind": "ServiceAccount", "name": name, "namespace": "fleet-system" });
        let mut member = json!({
            "apiVersion": self.members.api_version(),
            "kind": "MemberCluster",
            "metadata": { "name": name },
            "spec": { "identity": identity },
        });
        if self.members == Definition::OLDER_MEMBER {
            member["spec"]["state"] = json!("Join");
        }
        self.post(&self.members.collection(None), member);
        self
    }

    /// Creates a member that has joined, is healthy and has just sent a heartbeat. Then lays
    /// `changes` over it, as [`Hub::patch_member`] does.
    #[track_caller]
    pub fn create_member(&self, name: &str, changes: Value) -> &Self {
        self.create_silent_member(name);
        let status = json!({
            "conditions": [condition("Joined", true, Timestamp::now())],
            "agentStatus": [Self::member_agent(true, Timestamp::now())],
        });
        self.patch_member(name, json!({ "status": status })).patch_member(name, changes)
    }

    /// An entry of `status.agentStatus` for an agent that has joined, and last spoke at `time`.
    pub fn member_agent(healthy: bool, time: Timestamp) -> Value {
        json!({
            "type": "MemberAgent",
            "lastReceivedHeartbeat": time,
            "conditions": [condition("Joined", true, time), condition("Healthy", healthy, time)],
        })
    }

    /// An entry of `status.properties`.
    pub fn property(value: &str) -> Value {
        json!({ "value": value, "observationTime": Timestamp::now() })
    }

    /// Applies a JSON merge patch, which may hold `metadata`, `spec` and `status`.
    #[track_caller]
    pub fn patch_member(&self, name: &str, changes: Value) -> &Self {
        for (part, subresource) in [("metadata", ""), ("spec", ""), ("status", "/status")] {
            if let Some(change) = changes.get(part) {
                self.merge(&(self.member_path(name) + subresource), json!({ part: change }));
            }
        }
        self
    }

    /// A member's whole object.
    #[track_caller]
    pub fn member(&self, name: &str) -> Value {
        self.get(&self.member_path(name))
    }

    /// A member's taints as `key=value:effect`, sorted.
    #[track_caller]
    pub fn taints(&self, name: &str) -> Vec<String> {
        let describe = |taint: &Value| {
            let [key, value, effect] =
                ["key", "value", "effect"].map(|part| taint[part].as_str().unwrap_or_default());
            format!("{key}={value}:{effect}")
        };
        let member = self.member(name);
        let mut taints: Vec<_> =
            member["spec"]["taints"].as_array().into_iter().flatten().map(describe).collect();
        taints.sort();
        taints
    }

    /// Deletes a member.
    #[track_caller]
    pub fn delete_member(&self, name: &str) -> &Self {
        self.delete(&self.member_path(name));
        self
    }

    fn member_path(&self, name: &str) -> String {
        format!("{}/{name}", self.members.collection(None))
    }
}

fn upstream(definition: Definition) -> Option<Vec<u8>> {
    fs::read(checkout().join("../shared/reference").join(definition.upstream_file())).ok()
}

fn own(definition: Definition) -> Vec<u8> {
    definition.manifest().to_string().into_bytes()
}

fn condition(kind: &str, holds: bool, since: Timestamp) -> Value {
    let status = if holds { "True" } else { "False" };
    json!({
        "type": kind, "status": status, "reason": "Reported", "message": "",
        "lastTransitionTime": since,
    })
}

fn repeat(request: &RequestBuilder) -> RequestBuilder {
    request.try_clone().expect("a request with no stream")
}

fn succeeds(request: RequestBuilder) -> bool {
    request.send().is_ok_and(|reply| reply.status().is_success())
}
