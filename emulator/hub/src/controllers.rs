//! A stand-in for the hub's controllers. It writes their statuses and places nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::SignedDuration;
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use crate::client::text;
use crate::placements::{Listed, Memory};
use crate::{Client, Definition, Result, items, namespaces};

const INTERVAL: Duration = Duration::from_millis(150);

/// Runs until it is dropped.
pub struct Controllers {
    script: Arc<Mutex<Script>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

/// What the controllers report. It may change at any time.
#[derive(Clone, Debug)]
pub struct Script {
    /// By member.
    pub trouble: BTreeMap<String, Trouble>,
    /// Whether deleted placements keep their finalizers.
    pub holds_deletes: bool,
    /// The name of each placement that was deleted, in order.
    pub deleted: Vec<String>,
    /// A workload with one of these never becomes available.
    pub broken_images: Vec<String>,
    /// How long a member may be unavailable before its staged run is stuck.
    pub stuck_after: SignedDuration,
    /// How long after it has seen a change in the objects the hub still gives their last snapshot.
    pub snapshot_delay: SignedDuration,
    /// By placement and member, the images of the workloads that it has been given.
    pub placed: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

impl Default for Script {
    fn default() -> Self {
        let (trouble, deleted, broken_images, placed) = Default::default();
        let (stuck_after, snapshot_delay) = (SignedDuration::from_secs(5), SignedDuration::ZERO);
        Self {
            trouble,
            holds_deletes: false,
            deleted,
            broken_images,
            stuck_after,
            snapshot_delay,
            placed,
        }
    }
}

/// The worse comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// The member cannot apply the objects, and says this.
    Fails(String),
    /// It has applied them, and they are not available.
    Lags,
}

impl Controllers {
    /// The finalizer that every placement gets.
    pub const FINALIZER: &str = "kubernetes-fleet.io/crp-cleanup";

    /// `prepare` runs before each round.
    pub fn start(
        hub: Client,
        mut prepare: impl FnMut(&Client, &mut Script) -> Result<()> + Send + 'static,
    ) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let (stop, stopped) = channel();
        let shared = Arc::clone(&script);
        let thread = thread::spawn(move || {
            let (mut memories, mut last_error) = (BTreeMap::new(), None::<(String, bool)>);
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let script = &mut shared.lock();
                let prepared = prepare(&hub, script);
                let error = prepared.and(reconcile_all(&hub, script, &mut memories)).err();
                // A write may lose a race with a client's, so only an error that recurs is news.
                let error = error.map(|it| it.to_string());
                last_error = match (last_error, error) {
                    (Some((last, was_told)), Some(error)) if last == error => {
                        if !was_told {
                            eprintln!("the hub's stand-in: {error}");
                        }
                        Some((error, true))
                    }
                    (_, error) => error.map(|it| (it, false)),
                };
            }
        });
        Self { script, running: Some((stop, thread)) }
    }

    /// The script. The controllers stand still while it is held.
    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock()
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// `memories` are by uid.
fn reconcile_all(
    hub: &Client,
    script: &mut Script,
    memories: &mut BTreeMap<String, Memory>,
) -> Result<()> {
    let mut outcome = namespaces::finish_deletes(hub);
    for (definition, runs) in Definition::PLACEMENTS.into_iter().zip(Definition::RUNS) {
        let placements = hub.get(&definition.collection(None))?;
        if items(&placements).is_empty() {
            continue;
        }
        let members = hub.get(&Definition::MEMBER.collection(None))?;
        let is_external =
            items(&placements).iter().any(|it| it["spec"]["strategy"]["type"] == "External");
        let runs = if is_external { hub.get(&runs.collection(None))? } else { json!({}) };
        let evictions = hub.get(&Definition::EVICTION.collection(None))?;
        let listed =
            Listed { members: items(&members), runs: items(&runs), evictions: items(&evictions) };
        for placement in items(&placements) {
            let (path, metadata) = (definition.path_of(placement), &placement["metadata"]);
            if metadata["deletionTimestamp"].is_null() {
                let memory = memories.entry(metadata["uid"].to_string()).or_default();
                outcome = outcome.and(memory.reconcile(hub, placement, &listed, script));
            } else if !script.holds_deletes {
                Memory::clean_up(hub, placement)?;
                hub.merge(&path, &json!({ "metadata": { "finalizers": null } }))?;
                script.deleted.push(text(&metadata["name"]).to_owned());
            }
        }
    }
    outcome
}
