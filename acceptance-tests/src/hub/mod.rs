//! A real Kubernetes API server on loopback, standing in for a fleet's hub.

mod admin;
pub mod kubefleet;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use emulated_hub::members;
pub use emulated_hub::{Cluster, Controllers, Definition, Report, Script, Trouble, items};
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

pub use self::admin::Admin;
use crate::tool;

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
    pub cluster: Cluster,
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
    pub const ADMIN_TOKEN: &str = Cluster::ADMIN_TOKEN;
    /// A token whose requests [`Hub::counted_requests`] counts.
    pub const COUNTED_TOKEN: &str = Cluster::COUNTED_TOKEN;
    pub const NO_ROLE_TOKEN: &str = Cluster::NO_ROLE_TOKEN;

    /// An empty hub that serves [`Definition::all`], for this test alone until it drops it. The
    /// server runs on while any test waits for it.
    pub fn borrow() -> Option<BorrowedHub> {
        let mut running = RUNNING.lock();
        let hub = running.upgrade().or_else(|| Self::start().map(Arc::new))?;
        *running = Arc::downgrade(&hub);
        drop(running);
        let turn = TURN.lock();
        Definition::all().into_iter().for_each(|definition| hub.clear(definition));
        Some(BorrowedHub { _turn: turn, hub })
    }

    /// A hub with KubeFleet's own definitions where `../shared` holds them, and else the project's.
    pub fn start() -> Option<Self> {
        let manifests =
            Definition::all().into_iter().map(|it| upstream(it).unwrap_or_else(|| own(it)));
        Self::serving(Definition::MEMBER, manifests)
    }

    /// Keeps the shared hub, if it runs, from stopping while the result is held. This is for a test
    /// that needs no hub but runs between two that do.
    pub fn keep_running() -> impl Sized {
        RUNNING.lock().upgrade()
    }

    /// A hub that serves members only at `fleet.azure.com/v1alpha1`, and placements only at `v1`.
    pub fn start_older() -> Option<Self> {
        Self::serving(
            Definition::OLDER_MEMBER,
            [Definition::OLDER_MEMBER, Definition::PLACEMENT_AT_V1].map(own),
        )
    }

    /// Starts the stand-in for the controllers.
    pub fn run_controllers(&self) -> Controllers {
        Controllers::start(self.cluster.client.clone(), |_, _| Ok(()))
    }

    /// A hub of the test's own, with these definitions in YAML or JSON.
    pub fn serving(
        members: Definition,
        manifests: impl IntoIterator<Item = Vec<u8>>,
    ) -> Option<Self> {
        let cluster = Cluster::start(tool("etcd")?, tool("kube-apiserver")?);
        let mut cluster = cluster.unwrap_or_else(|error| panic!("{error}"));
        cluster.define(manifests).unwrap_or_else(|error| panic!("{error}"));
        Some(Self { admin: Admin(cluster.client.clone()), members, cluster })
    }

    /// Its `https://` address.
    pub fn url(&self) -> &str {
        self.cluster.client.url()
    }

    /// The file that holds its certificate authority, in PEM.
    pub fn ca_file(&self) -> PathBuf {
        self.cluster.file("ca.pem")
    }

    /// The part of a scenario that makes the emulator hand out this hub, and `token` for it.
    pub fn scenario(&self, token: &str) -> String {
        let hub = json!({ "server": self.url(), "ca_file": self.ca_file(), "token": token });
        toml::to_string(&json!({ "hub": hub })).expect("a scenario")
    }

    /// How many requests have come with [`Hub::COUNTED_TOKEN`] since the server started.
    pub fn counted_requests(&self) -> usize {
        fs::read_to_string(self.cluster.file("audit.log")).unwrap_or_default().lines().count()
    }

    /// Creates a member whose agents have not reported yet.
    #[track_caller]
    pub fn create_silent_member(&self, name: &str) -> &Self {
        self.post(&self.members.collection(None), members::manifest(self.members, name));
        self
    }

    /// Creates a member that has joined, is healthy and has just sent a heartbeat. Then lays
    /// `changes` over it, as [`Hub::patch_member`] does.
    #[track_caller]
    pub fn create_member(&self, name: &str, changes: Value) -> &Self {
        self.create_silent_member(name);
        let status = members::healthy_status();
        self.patch_member(name, json!({ "status": status })).patch_member(name, changes)
    }

    /// An entry of `status.agentStatus` for an agent that has joined, and last spoke at `time`.
    pub fn member_agent(healthy: bool, time: Timestamp) -> Value {
        members::agent(healthy, time)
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

    /// KubeFleet's own definition of a kind, as a path under `../shared/reference`.
    pub fn upstream_file(definition: Definition) -> String {
        match definition {
            Definition::MEMBER => "kubefleet/memberclusters-current.yaml".to_owned(),
            Definition::OLDER_MEMBER => "kubefleet/memberclusters-v1alpha1.yaml".to_owned(),
            _ => {
                format!("kubefleet/crds/placement.kubernetes-fleet.io_{}.yaml", definition.plural())
            }
        }
    }

    fn member_path(&self, name: &str) -> String {
        format!("{}/{name}", self.members.collection(None))
    }
}

fn upstream(definition: Definition) -> Option<Vec<u8>> {
    fs::read(crate::find_reference(&Hub::upstream_file(definition))?).ok()
}

fn own(definition: Definition) -> Vec<u8> {
    definition.manifest().to_string().into_bytes()
}
