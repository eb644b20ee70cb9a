//! Azure Resource Manager with the Fleet and AKS resource providers behind it.

mod aks;
mod clock;
mod echo;
mod lifecycle;
mod list;
mod operations;
mod platform;
mod resources;
mod rollout;
mod routes;
mod seed;
mod store;

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::clock::Clock;
use self::operations::Operations;
use self::rollout::{Events, Run, RunKey, Upgrade};
pub use self::routes::is_list;
pub use self::seed::FleetSeed;
use self::store::Store;
use crate::aks::{ClusterEntry, Clusters};
use crate::api::id::{Kind, ResourceId};
use crate::faults::Effect;
use crate::holds::{Holds, Point, Subject};
use crate::http::Request;
use crate::monitor::Monitor;
use crate::settings::Settings;

/// An authorized request.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub request: &'a Request,
    pub client_id: &'a str,
    /// A test's own call, which nothing holds.
    pub exempt: bool,
    pub effect: Option<&'a Effect>,
}

/// Something that the service does later.
pub enum Timer {
    /// A long-running operation ends.
    Operation(String),
    /// A run that was started takes its first step.
    Start(RunKey),
    Upgrade(Box<Upgrade>),
    /// The wait after the stage with this index ends.
    Wait(RunKey, usize),
    /// A scheduled gate's time comes.
    Gate(ResourceId),
    /// A mesh profile has been applied.
    Mesh(ResourceId),
}

pub struct Arm {
    pub origin: String,
    /// What a kubeconfig trusts when the scenario names no hub.
    ca_pem: String,
    pub settings: Settings,
    pub clock: Clock<Timer>,
    pub store: Store,
    pub holds: Holds<Timer>,
    pub events: Events,
    pub clusters: Clusters,
    pub monitor: Monitor,
    operations: Operations,
    runs: HashMap<ResourceId, Run>,
    /// How many more reads of a new object answer 404.
    unseen: HashMap<ResourceId, u32>,
}

impl Arm {
    pub fn new(origin: String, ca_pem: String, now: Timestamp) -> Self {
        Self {
            origin,
            ca_pem,
            settings: Settings::default(),
            clock: Clock::new(now),
            store: Store::default(),
            holds: Holds::new(),
            events: Events::default(),
            clusters: Clusters::default(),
            monitor: Monitor::default(),
            operations: Operations::default(),
            runs: HashMap::new(),
            unseen: HashMap::new(),
        }
    }

    /// Does everything that falls due up to `elapsed` since the start, each at its own time.
    pub fn advance(&mut self, elapsed: Duration) {
        while let Some(timer) = self.clock.next_due(elapsed) {
            let timer = match self.subject(&timer) {
                Some(subject) => self.holds.pass_timer(subject, timer),
                None => Some(timer),
            };
            match timer {
                Some(Timer::Operation(name)) => self.end_operation(&name),
                Some(Timer::Start(run)) => self.begin_run(&run),
                Some(Timer::Upgrade(upgrade)) => self.end_upgrade(&upgrade),
                Some(Timer::Wait(run, stage)) => self.end_wait(&run, stage),
                Some(Timer::Gate(gate)) => self.complete_gate(&gate),
                Some(Timer::Mesh(profile)) => self.end_mesh_apply(&profile),
                None => {}
            }
        }
        self.publish_runs();
    }

    /// How holds see a timer, if they can stop it.
    fn subject(&self, timer: &Timer) -> Option<Subject> {
        match timer {
            Timer::Operation(name) => self.operations.subject(name),
            Timer::Start(run) => Some(Subject::new(Point::Start, "POST", &run.id)),
            Timer::Mesh(profile) => Some(Subject::new(Point::Operation, "POST", profile)),
            Timer::Upgrade(upgrade) => Some(upgrade.subject()),
            Timer::Wait(..) | Timer::Gate(_) => None,
        }
    }

    /// Releases the named hold, or all of them.
    pub fn release(&mut self, name: Option<&str>) {
        for timer in self.holds.release(name) {
            self.clock.schedule(Duration::ZERO, timer);
        }
    }

    pub fn change_clusters(&mut self, entries: Vec<ClusterEntry>) {
        self.clusters.change(entries);
        // A maintenance window may have opened, or a version have reached a region.
        self.step_all_runs();
    }

    /// Removes an object with everything that belongs to it.
    pub fn remove(&mut self, id: &ResourceId) -> Option<Value> {
        let owned: Vec<ResourceId> = match id.kind {
            Kind::Fleet => {
                Kind::CHILDREN.iter().flat_map(|kind| self.store.child_ids(id, *kind)).collect()
            }
            _ => self.runs.remove(id).map(|run| run.gate_ids()).unwrap_or_default(),
        };
        for id in &owned {
            self.remove(id);
        }
        self.operations.detach(id);
        self.store.remove(id)
    }
}
