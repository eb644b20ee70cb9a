//! A stand-in for the hub's controllers. It writes each placement's status and places nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::client::text;
use crate::{Client, Definition, Report, Result, items, namespaces, objects, picks};

const INTERVAL: Duration = Duration::from_millis(150);

/// Runs until it is dropped.
pub struct Controllers {
    script: Arc<Mutex<Script>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

/// What the controllers report. It may change at any time.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// By member.
    pub trouble: BTreeMap<String, Trouble>,
    /// Whether deleted placements keep their finalizers.
    pub holds_deletes: bool,
    /// The name of each placement that was deleted, in order.
    pub deleted: Vec<String>,
}

/// The worse comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// The member cannot apply the objects, and says this.
    Fails(String),
    /// It has applied them, and they are not available.
    Lags,
}

/// What a placement's status was last made from.
#[derive(Default)]
struct Memory {
    /// Without its number, a change of which keeps the picks.
    policy: Value,
    picks: Vec<String>,
    objects: Option<Vec<(Value, Value)>>,
    resource_index: u32,
    written: String,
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
    for definition in Definition::PLACEMENTS {
        let placements = hub.get(&definition.collection(None))?;
        if items(&placements).is_empty() {
            continue;
        }
        let members = hub.get(&Definition::MEMBER.collection(None))?;
        for placement in items(&placements) {
            let (path, metadata) = (definition.path_of(placement), &placement["metadata"]);
            if metadata["deletionTimestamp"].is_null() {
                let memory = memories.entry(metadata["uid"].to_string()).or_default();
                outcome =
                    outcome.and(memory.reconcile(hub, &path, placement, items(&members), script));
            } else if !script.holds_deletes {
                hub.merge(&path, &json!({ "metadata": { "finalizers": null } }))?;
                script.deleted.push(text(&metadata["name"]).to_owned());
            }
        }
    }
    outcome
}

impl Memory {
    fn reconcile(
        &mut self,
        hub: &Client,
        path: &str,
        placement: &Value,
        members: &[Value],
        script: &Script,
    ) -> Result<()> {
        let (policy, earlier) = (&placement["spec"]["policy"], self.picks.clone());
        let mut unnumbered = policy.clone();
        unnumbered["numberOfClusters"] = Value::Null;
        if self.policy != unnumbered {
            (self.policy, self.picks) = (unnumbered, Vec::new());
        }
        picks::extend(&mut self.picks, policy, members, &earlier);

        let selected = objects::selected(hub, placement)?;
        let objects = Vec::from_iter(selected.iter().map(|it| it.0.clone()));
        self.resource_index += u32::from(self.objects.as_ref().is_some_and(|it| *it != selected));
        self.objects = Some(selected);

        let Self { picks, resource_index, .. } = &*self;
        let generation = &placement["metadata"]["generation"];
        let inputs = format!("{generation} {picks:?} {resource_index} {:?}", script.trouble);
        if self.written != inputs {
            let report = Report {
                placement,
                picks,
                objects: &objects,
                resource_index: *resource_index,
                script,
            };
            hub.merge(path, &json!({ "metadata": { "finalizers": [Controllers::FINALIZER] } }))?;
            hub.merge(&format!("{path}/status"), &json!({ "status": report.status() }))?;
            self.written = inputs;
        }
        Ok(())
    }
}
