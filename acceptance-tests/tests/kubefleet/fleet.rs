//! One test of a placement on the shared fleet.

use std::collections::BTreeMap;
use std::env;
use std::ops::Deref;
use std::sync::Arc;

use acceptance_tests::kubefleet::Fleet;
pub use acceptance_tests::kubefleet::{ALL, MEMBERSHIP};
use acceptance_tests::*;
use parking_lot::RwLockReadGuard;

pub const PLACEMENT: &str = "aksfleet_placement.it";
pub const NONE: [&str; 0] = [];
pub const DELETE: &str = r#"delete_policy = "Delete""#;

/// A namespace on the hub with the ConfigMap `settings`, and a workspace that places it everywhere.
pub struct Case {
    pub name: &'static str,
    pub tf: Workspace,
    pub turn: Option<RwLockReadGuard<'static, ()>>,
    _emulator: Emulator,
    fleet: Arc<Fleet>,
}

impl Deref for Case {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Case {
    pub fn start(name: &'static str) -> Self {
        let fleet = Fleet::shared(false);
        let turn = Some(MEMBERSHIP.read());
        let (emulator, tf) = on_emulator(&fleet.hub.scenario(Hub::ADMIN_TOKEN)).expect("a CLI");
        emulator.create_hub_fleet();
        put_settings(&fleet.hub, name, "hub");
        tf.config(&format!(
            r#"resource "aksfleet_placement" "it" {{
                 name                        = "{name}"
                 kubernetes_fleet_manager_id = local.fleet_id
                 # more
                 resource_selector {{
                   api_version = "v1"
                   kind = "Namespace"
                   name = "{name}"
                 }}
                 placement {{
                   type = "PickAll"
                 }}
                 rolling_update {{ max_unavailable = "100%" }}
                 timeouts {{
                   create = "3m"
                   update = "3m"
                   delete = "3m"
                 }}
               }}"#
        ));
        Self { name, tf, turn, _emulator: emulator, fleet }
    }

    /// Adds lines to the placement's resource.
    pub fn add(&self, lines: &str) -> &Workspace {
        self.tf.edit("# more", &format!("{lines}\n# more"))
    }

    /// Adds a `cluster_selector` with these labels.
    pub fn select(&self, labels: &str) -> &Workspace {
        let selector = format!("cluster_selector {{ match_labels = {{ {labels} }} }}");
        self.tf.edit(r#""PickAll""#, &format!("\"PickAll\"\n{selector}"))
    }

    /// Each member's copy of an object, unless it is on its way out.
    pub fn copies(&self, path: &str) -> BTreeMap<&'static str, Value> {
        let copies = self.members.iter().filter_map(|(name, it)| Some((*name, it.get_opt(path)?)));
        copies.filter(|it| it.1["metadata"]["deletionTimestamp"].is_null()).collect()
    }

    /// The members that have `settings`.
    pub fn holders(&self) -> Vec<&'static str> {
        self.uids().into_keys().collect()
    }

    /// A copy that was deleted and made again has another uid.
    pub fn uids(&self) -> BTreeMap<&'static str, Value> {
        let copies = self.copies(&settings(self.name)).into_iter();
        copies.map(|(name, mut it)| (name, it["metadata"]["uid"].take())).collect()
    }

    #[track_caller]
    pub fn wait_for_holders<const N: usize>(&self, expected: [&str; N]) {
        wait_for(&format!("the objects to be on {expected:?}"), || self.holders() == expected);
    }

    /// Changes `settings` on the hub, and waits until these members have the change. What the hub
    /// had set going before is done by then.
    #[track_caller]
    pub fn assert_still_placed_on<const N: usize>(&self, members: [&str; N]) {
        let value = fastrand::u64(..).to_string();
        put_settings(&self.hub, self.name, &value);
        wait_for("the change to arrive", || {
            let copies = self.copies(&settings(self.name));
            let changed = copies.iter().filter(|it| it.1["data"]["from"] == value);
            changed.map(|it| *it.0).eq(members)
        });
    }

    pub fn path(&self) -> String {
        format!("{}/{}", Definition::PLACEMENTS[0].collection(None), self.name)
    }

    /// Keeps the placement as a fixture, if `AKSFLEET_WRITE_STATUSES` is `true`.
    pub fn save_status(&self, name: &str) {
        if env::var("AKSFLEET_WRITE_STATUSES").as_deref() == Ok("true") {
            kubefleet::save_status(name, &self.hub.get(&self.path()));
        }
    }
}

pub fn settings(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps/settings")
}

pub fn put_settings(cluster: &Hub, namespace: &str, from: &str) {
    cluster.ensure_namespace(namespace);
    let settings_map = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "settings" }, "data": { "from": from },
    });
    cluster.apply(&settings(namespace), settings_map);
}
