//! A fleet with the canary `a` and the production members `b` and `c`, on either kind of hub.

use std::any::Any;
use std::collections::BTreeMap;
use std::env;
use std::sync::{Arc, Weak};

use acceptance_tests::kubefleet::{ALL, Fleet, MEMBERSHIP};
use acceptance_tests::*;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::CONFIGURATION;
use super::pods::{BROKEN, Pods, image, web};

static STAND_IN: Mutex<Weak<StandIn>> = Mutex::new(Weak::new());

/// Tests share the hub and its members, each with objects of its own name.
pub struct Rings {
    pub name: &'static str,
    pub tf: Workspace,
    pub emulator: Emulator,
    share: Share,
}

/// Dropping it deletes the test's placements, which a later drain would otherwise meet.
struct Share {
    name: &'static str,
    backing: Backing,
    _turn: Box<dyn Any>,
}

enum Backing {
    StandIn(Arc<StandIn>),
    KubeFleet { fleet: Arc<Fleet>, _pods: Pods },
}

struct StandIn {
    controllers: Controllers,
    hub: Hub,
}

impl Rings {
    /// For a test that may share its members with others.
    pub fn start(name: &'static str) -> Option<Self> {
        Self::new(name, || Box::new(MEMBERSHIP.read()))
    }

    /// For a test that changes the members, or the hub's delays.
    pub fn alone(name: &'static str) -> Option<Self> {
        let rings = Self::new(name, || Box::new(MEMBERSHIP.write()))?;
        for kind in Definition::PLACEMENTS {
            wait_for("the placements to go", || rings.hub().list(kind).is_empty());
        }
        Some(rings)
    }

    fn new(name: &'static str, turn: fn() -> Box<dyn Any>) -> Option<Self> {
        let (emulator, tf) = on_emulator("")?;
        let backing = if env::var("AKSFLEET_TEST_ON_KUBEFLEET").as_deref() == Ok("true") {
            let fleet = Fleet::shared(true);
            Backing::KubeFleet { _pods: Pods::run(Arc::clone(&fleet), name), fleet }
        } else {
            Backing::StandIn(StandIn::shared()?)
        };
        let rings = Self { name, tf, emulator, share: Share { name, backing, _turn: turn() } };
        rings.script(|it| it.snapshot_delay = SignedDuration::ZERO);
        rings.emulator.scenario(&rings.hub().scenario(Hub::ADMIN_TOKEN)).create_hub_fleet();
        for (index, (member, ring, order)) in
            [("a", "canary", "1"), ("b", "prod", "10"), ("c", "prod", "9")].into_iter().enumerate()
        {
            rings.emulator.create_member(member, index, json!({}));
            let metadata = json!({ "labels": { "ring": ring, "order": order } });
            rings
                .hub()
                .patch_member(member, json!({ "metadata": metadata, "spec": { "taints": null } }));
        }
        rings.tf.config(&CONFIGURATION.replace("NAME", name));
        Some(rings)
    }

    /// Puts the test's objects on the hub, and runs its commands with no CLI.
    pub fn in_process(self) -> Self {
        let Self { name, tf, emulator, share } = self.with_objects();
        Self { name, tf: tf.in_process(), emulator, share }
    }

    pub fn with_objects(self) -> Self {
        self.hub().ensure_namespace(self.name);
        self.hub().deploy(self.name, "web:v1");
        self
    }

    pub fn with_kubernetes(self) -> Option<Self> {
        let Self { name, tf, emulator, share } = self;
        Some(Self { name, tf: tf.with_kubernetes()?, emulator, share })
    }

    pub fn hub(&self) -> &Hub {
        self.share.backing.hub()
    }

    /// Changes what only the stand-in can be told. The real hub has its own delays.
    pub fn script(&self, edit: impl FnOnce(&mut Script)) {
        if let Backing::StandIn(stand_in) = &self.share.backing {
            edit(&mut stand_in.controllers.script());
        }
    }

    /// The tag that each member has of the test's Deployment, such as `a=v2 b=v1`.
    pub fn tags(&self) -> String {
        self.tags_of(self.name)
    }

    /// The same for a placement, and its namespace, of another name.
    pub fn tags_of(&self, name: &str) -> String {
        let images: BTreeMap<_, _> = match &self.share.backing {
            Backing::StandIn(stand_in) => {
                let placed =
                    stand_in.controllers.script().placed.get(name).cloned().unwrap_or_default();
                placed
                    .into_iter()
                    .filter_map(|(member, mut images)| Some((member, images.pop()?)))
                    .collect()
            }
            Backing::KubeFleet { fleet, .. } => (fleet.members.iter())
                .filter_map(|(member, cluster)| {
                    Some(((*member).to_owned(), image(&cluster.get_opt(&web(name))?)?))
                })
                .collect(),
        };
        let tags = images
            .iter()
            .map(|(member, image)| format!("{member}={}", image.trim_start_matches("web:")));
        tags.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn wait_for_tags(&self, expected: &str) {
        wait_for(&format!("the members to have {expected}"), || self.tags() == expected);
    }

    /// The test's runs, oldest first.
    pub fn runs(&self) -> Vec<Value> {
        let mut runs = Definition::RUNS.map(|it| self.hub().list(it)).concat();
        runs.retain(|it| {
            it["spec"]["placementName"] == self.name
                && it["metadata"]["deletionTimestamp"].is_null()
        });
        runs.sort_by_key(|it| {
            let origin = it["metadata"]["annotations"]["aksfleet/origin"].as_str().unwrap_or("{}");
            origin.parse::<Value>().unwrap()["sequence"].as_u64()
        });
        runs
    }

    /// Deletes the newest run as a person would, waits until it is gone, and gives it.
    #[track_caller]
    pub fn delete_run(&self) -> Value {
        let run = self.runs().pop().unwrap();
        let path = Definition::RUNS[0].path_of(&run);
        self.hub().delete(&path);
        wait_for("the run to go", || self.hub().get_opt(&path).is_none());
        run
    }

    /// The `spec.state` of each.
    pub fn states(&self) -> Vec<Value> {
        self.runs().into_iter().map(|mut it| it["spec"]["state"].take()).collect()
    }

    /// Waits until the newest run's `Progressing` has this reason, and gives that run.
    #[track_caller]
    pub fn wait_for_run(&self, reason: &str) -> Value {
        wait_for_some(reason, || {
            let has_it = |run: &Value| {
                run["status"]["conditions"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|it| it["reason"] == reason)
            };
            self.runs().pop().filter(has_it)
        })
    }

    pub fn relabel(&self, member: &str, ring: &str) {
        self.hub().patch_member(member, json!({ "metadata": { "labels": { "ring": ring } } }));
    }

    /// Keeps what the real controllers wrote as a fixture, if `AKSFLEET_WRITE_STATUSES` is `true`.
    pub fn save(&self, fixture: &str, object: &Value) {
        let is_real = matches!(self.share.backing, Backing::KubeFleet { .. });
        if is_real && env::var("AKSFLEET_WRITE_STATUSES").as_deref() == Ok("true") {
            kubefleet::save_status(fixture, object);
        }
    }

    pub fn placement(&self) -> Value {
        self.hub().get(&format!("{}/{}", Definition::PLACEMENTS[0].collection(None), self.name))
    }
}

impl Backing {
    fn hub(&self) -> &Hub {
        match self {
            Self::StandIn(stand_in) => &stand_in.hub,
            Self::KubeFleet { fleet, .. } => &fleet.hub,
        }
    }
}

impl StandIn {
    fn shared() -> Option<Arc<Self>> {
        let mut running = STAND_IN.lock();
        let stand_in = running.upgrade().or_else(|| {
            let hub = Hub::start()?;
            // No agent runs, so one heartbeat must keep a member eligible to the end.
            let agent = Hub::member_agent(true, Timestamp::now() + SignedDuration::from_hours(1));
            for name in ALL {
                hub.create_member(name, json!({ "metadata": { "labels": { "name": name } }, "status": { "agentStatus": [agent] } }));
            }
            let controllers = hub.run_controllers();
            controllers.script().broken_images.push(format!("web:{BROKEN}"));
            Some(Arc::new(Self { controllers, hub }))
        })?;
        *running = Arc::downgrade(&stand_in);
        Some(stand_in)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let hub = self.backing.hub();
        for kind in Definition::PLACEMENTS {
            let is_own = |it: &Value| {
                it["metadata"]["name"].as_str().is_some_and(|it| it.starts_with(self.name))
            };
            hub.list(kind).into_iter().filter(is_own).for_each(|it| hub.delete(&kind.path_of(&it)));
        }
    }
}
