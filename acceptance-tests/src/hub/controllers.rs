//! A stand-in for the hub's controllers, which writes each placement's status and finalizer.
//!
//! It places nothing. It picks by `clusterNames`, or by the `matchLabels` of the first selector
//! and then the last names, and shares no code with the provider's scheduler.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::admin::{Admin, items};
use super::definitions::Definition;

const INTERVAL: Duration = Duration::from_millis(150);
const STEPS: [&str; 6] =
    ["Scheduled", "RolloutStarted", "Overridden", "WorkSynchronized", "Applied", "Available"];
const TERMS: &str = "/affinity/clusterAffinity/requiredDuringSchedulingIgnoredDuringExecution\
                     /clusterSelectorTerms";

/// Runs until it is dropped.
pub struct Controllers {
    script: Arc<Mutex<Script>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

/// What the controllers report. A test may change it at any time.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// By member, the step that is false there, such as `Applied`, and its message.
    pub trouble: BTreeMap<&'static str, (&'static str, &'static str)>,
    /// Raise it for a new release of the placed objects.
    pub resource_index: u32,
    /// Whether deleted placements keep their finalizers.
    pub holds_deletes: bool,
    /// The `propagationPolicy` of each placement that was deleted, in order.
    pub deleted_with: Vec<String>,
}

impl Controllers {
    /// The finalizer that every placement gets.
    pub const FINALIZER: &str = "kubernetes-fleet.io/crp-cleanup";

    pub(super) fn start(admin: Admin) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let (stop, stopped) = channel();
        let shared = Arc::clone(&script);
        let thread = thread::spawn(move || {
            let mut written = BTreeMap::new();
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                reconcile(&admin, &mut shared.lock(), &mut written);
            }
        });
        Self { script, running: Some((stop, thread)) }
    }

    /// The script. The controllers stand still while it is held.
    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock()
    }

    /// The status of a placement that is available on all of `members`.
    pub fn available_status(placement: &Value, members: &[String]) -> Value {
        status(placement, members, true, &Script::default())
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            assert!(thread.join().is_ok() || thread::panicking(), "the controllers failed");
        }
    }
}

/// `written` holds, by uid, what each placement's status was last made from.
fn reconcile(admin: &Admin, script: &mut Script, written: &mut BTreeMap<String, String>) {
    for definition in Definition::PLACEMENTS {
        for placement in items(&admin.get(&definition.collection(None))) {
            let (path, metadata) = (Admin::path_of(placement), &placement["metadata"]);
            if metadata["deletionTimestamp"].is_string() {
                if !script.holds_deletes {
                    let policy =
                        &placement["spec"]["strategy"]["deleteStrategy"]["propagationPolicy"];
                    script.deleted_with.push(policy.as_str().unwrap_or("Delete").to_owned());
                    admin.try_merge(&path, json!({ "metadata": { "finalizers": null } }));
                }
                continue;
            }
            let inputs = format!("{} {script:?}", metadata["generation"]);
            if written.insert(metadata["uid"].to_string(), inputs.clone()) != Some(inputs) {
                let members = admin.get(&Definition::MEMBER.collection(None));
                let (picks, is_enough) = pick(&placement["spec"]["policy"], items(&members));
                let status = status(placement, &picks, is_enough, script);
                let finalizers = [Controllers::FINALIZER];
                admin.try_merge(&path, json!({ "metadata": { "finalizers": finalizers } }));
                admin.try_merge(&format!("{path}/status"), json!({ "status": status }));
            }
        }
    }
}

/// The picks, and whether they are as many as the policy asks for.
fn pick(policy: &Value, members: &[Value]) -> (Vec<String>, bool) {
    let names = policy["clusterNames"].as_array();
    let labels = policy.pointer(&format!("{TERMS}/0/labelSelector/matchLabels"));
    let labels = labels.and_then(Value::as_object);
    let fits = |member: &&Value| {
        names.is_none_or(|names| names.contains(&member["name"]))
            && labels.into_iter().flatten().all(|(key, value)| member["labels"][key] == *value)
    };
    let wanted = policy["numberOfClusters"].as_u64().map(|it| it as usize).or(names.map(Vec::len));
    let fitting = members.iter().rev().map(|member| &member["metadata"]).filter(fits);
    let picks: Vec<_> = (fitting.take(wanted.unwrap_or(usize::MAX)))
        .filter_map(|member| Some(member["name"].as_str()?.to_owned()))
        .collect();
    let is_enough = wanted.is_none_or(|wanted| picks.len() == wanted);
    (picks, is_enough)
}

fn status(placement: &Value, picks: &[String], is_enough: bool, script: &Script) -> Value {
    let condition = |name: &str, failure: Option<&str>| {
        json!({
            "type": name,
            "status": if failure.is_some() { "False" } else { "True" },
            "reason": "Reported",
            "message": failure.unwrap_or("The step has succeeded for every selected resource"),
            "observedGeneration": placement["metadata"]["generation"],
            "lastTransitionTime": Timestamp::now().strftime("%FT%TZ").to_string(),
        })
    };
    // As on the hub, the conditions end with the first that is false.
    let conditions = |prefix: &str, false_step: Option<&str>| -> Vec<_> {
        let last = STEPS.iter().position(|step| Some(*step) == false_step);
        let steps = STEPS.iter().enumerate().take(last.map_or(STEPS.len(), |last| last + 1));
        let failure = |at| (Some(at) == last).then_some("Not every resource has got this far");
        steps.map(|(at, step)| condition(&format!("{prefix}{step}"), failure(at))).collect()
    };
    let web = json!({
        "group": "apps", "version": "v1", "kind": "Deployment", "namespace": "shop", "name": "web",
    });
    let index = script.resource_index.to_string();
    let trouble = |name: &String| script.trouble.get(name.as_str()).copied();
    let on_member = |name| {
        let failed = trouble(name).map(|(step, message)| {
            let mut object = web.clone();
            object["condition"] = condition(step, Some(message));
            object
        });
        json!({
            "clusterName": name,
            "observedResourceIndex": index,
            "conditions": conditions("", trouble(name).map(|(step, _)| step)),
            "failedPlacements": Vec::from_iter(failed),
        })
    };

    let kind = placement["kind"].as_str().expect("a kind");
    let mut own = conditions(kind, picks.iter().find_map(trouble).map(|(step, _)| step));
    own.truncate(if picks.is_empty() { 1 } else { STEPS.len() });
    if !is_enough {
        own[0] = condition(&format!("{kind}Scheduled"), Some("could not find all the clusters"));
    }
    json!({
        "conditions": own,
        "observedResourceIndex": index,
        "placementStatuses": picks.iter().map(on_member).collect::<Vec<_>>(),
        "selectedResources": [web],
    })
}
