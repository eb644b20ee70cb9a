//! One round of the stand-in on one placement: its picks, its runs, its evictions and its status.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::text;
use crate::runs::{Pass, Scene};
use crate::snapshots::{self, PARENT_LABEL};
use crate::{
    Bindings, Client, Controllers, Definition, Report, Result, Script, conditions, evictions, items,
};

const RUN_LABEL: &str = "kubernetes-fleet.io/targetUpdateRun";

/// The objects of a hub that bear on the placements of one scope.
pub struct Listed<'a> {
    pub members: &'a [Value],
    pub runs: &'a [Value],
    pub evictions: &'a [Value],
}

#[derive(Default)]
pub struct Memory {
    bindings: Bindings,
    /// What the status was last made from, and the members that a binding shows as leaving.
    written: String,
    leaving: Vec<String>,
}

impl Memory {
    pub fn reconcile(
        &mut self,
        hub: &Client,
        placement: &Value,
        listed: &Listed<'_>,
        script: &mut Script,
    ) -> Result<()> {
        let (metadata, bindings) = (&placement["metadata"], &mut self.bindings);
        let is_own = |it: &&Value| {
            it["spec"]["placementName"] == metadata["name"]
                && it["metadata"]["namespace"] == metadata["namespace"]
        };
        let mut verdicts = Vec::new();
        for eviction in listed.evictions.iter().filter(is_own).filter(|it| it["status"].is_null()) {
            let budget = hub.get(&format!(
                "{}/{}",
                Definition::BUDGET.collection(None),
                text(&metadata["name"])
            ))?;
            let status = evictions::judge(eviction, placement, &budget, bindings, script);
            verdicts.push((Definition::EVICTION, eviction, status));
        }
        bindings.schedule(&placement["spec"]["policy"], listed.members);
        if placement["spec"]["strategy"]["type"] != "External" {
            let index = snapshots::take(hub, placement, bindings, script)?;
            bindings.given = bindings.picks.iter().map(|it| (it.clone(), Some(index))).collect();
        }
        for run in listed.runs.iter().filter(is_own) {
            let status = advance(hub, run, placement, listed.members, bindings, script)?;
            let kind = Definition::in_scope(Definition::RUNS, metadata["namespace"].as_str());
            verdicts.extend(status.map(|status| (kind, run, status)));
        }
        let images = |member: &String| (member.clone(), bindings.images(member).cloned().collect());
        let holders = bindings.given.iter().filter(|it| it.1.is_some());
        script
            .placed
            .insert(text(&metadata["name"]).to_owned(), holders.map(|it| images(it.0)).collect());

        // As on a hub, the placement shows what a run or an eviction has done before those do.
        self.show_leaving(hub, placement)?;
        self.report(hub, placement, script)?;
        for (kind, object, status) in verdicts {
            // Another object may have its name by now.
            let metadata = json!({ "resourceVersion": object["metadata"]["resourceVersion"] });
            hub.merge(
                &(kind.path_of(object) + "/status"),
                &json!({ "metadata": metadata, "status": status }),
            )?;
        }
        Ok(())
    }

    /// Deletes what the hub keeps for a placement that is deleted.
    pub fn clean_up(hub: &Client, placement: &Value) -> Result<()> {
        let (name, namespace) =
            (text(&placement["metadata"]["name"]), placement["metadata"]["namespace"].as_str());
        for kinds in [Definition::SNAPSHOTS, Definition::BINDINGS] {
            let collection = Definition::in_scope(kinds, namespace).collection(namespace);
            hub.delete(&format!("{collection}?labelSelector={PARENT_LABEL}%3D{name}"))?;
        }
        Ok(())
    }

    fn report(&mut self, hub: &Client, placement: &Value, script: &Script) -> Result<()> {
        let bindings = &self.bindings;
        let trouble = bindings
            .picks
            .iter()
            .filter_map(|it| Some((it.clone(), bindings.trouble(it, script)?)));
        let trouble = BTreeMap::from_iter(trouble);
        let inputs = format!(
            "{} {:?} {:?} {trouble:?}",
            placement["metadata"]["generation"], bindings.picks, bindings.given
        );
        let inputs = format!("{inputs} {:?}", bindings.latest());
        if self.written == inputs {
            return Ok(());
        }
        let picks =
            bindings.picks.iter().map(|it| (it.clone(), bindings.given.get(it).copied().flatten()));
        let latest = bindings.snapshots.values().last().into_iter().flatten();
        let report = Report {
            placement,
            picks: &Vec::from_iter(picks),
            objects: &Vec::from_iter(latest.map(|it| it.reference.clone())),
            latest: bindings.latest(),
            trouble: &trouble,
        };
        let path = Definition::in_scope(
            Definition::PLACEMENTS,
            placement["metadata"]["namespace"].as_str(),
        )
        .path_of(placement);
        hub.merge(&path, &json!({ "metadata": { "finalizers": [Controllers::FINALIZER] } }))?;
        hub.merge(&format!("{path}/status"), &json!({ "status": report.status() }))?;
        self.written = inputs;
        Ok(())
    }

    /// Only a member that is leaving gets a binding here, since the status shows the others.
    fn show_leaving(&mut self, hub: &Client, placement: &Value) -> Result<()> {
        let (name, namespace) =
            (text(&placement["metadata"]["name"]), placement["metadata"]["namespace"].as_str());
        let definition = Definition::in_scope(Definition::BINDINGS, namespace);
        let path = |member| format!("{}/{name}-{member}", definition.collection(namespace));
        let leaving = Vec::from_iter(self.bindings.leaving().cloned());
        for member in self.leaving.iter().filter(|it| !leaving.contains(it)) {
            hub.delete(&path(member))?;
        }
        for member in leaving.iter().filter(|it| !self.leaving.contains(it)) {
            let spec = json!({
                "state": "Unscheduled", "targetCluster": member,
                "resourceSnapshotName": "", "schedulingPolicySnapshotName": "",
                "clusterDecision": { "clusterName": member, "reason": "", "selected": true },
            });
            let metadata =
                json!({ "name": format!("{name}-{member}"), "labels": { PARENT_LABEL: name } });
            hub.apply(&path(member), definition.object(metadata, spec))?;
        }
        self.leaving = leaving;
        Ok(())
    }
}

/// Takes a run one step on, and gives its status if that has changed.
fn advance(
    hub: &Client,
    run: &Value,
    placement: &Value,
    members: &[Value],
    bindings: &mut Bindings,
    script: &Script,
) -> Result<Option<Value>> {
    let (mut pass, name, namespace) =
        (Pass::new(run), &run["metadata"]["name"], run["metadata"]["namespace"].as_str());
    if pass.has_ended() {
        return Ok(None);
    }
    let [strategies, approvals] = [Definition::STRATEGIES, Definition::APPROVALS]
        .map(|it| Definition::in_scope(it, namespace));
    let own =
        format!("{}?labelSelector={RUN_LABEL}%3D{}", approvals.collection(namespace), text(name));
    let requests = hub.get(&own)?;
    let approved = items(&requests).iter().filter(|it| {
        let approval = conditions::find(&it["status"], "Approved");
        approval.is_some_and(|own| {
            own["status"] == "True" && own["observedGeneration"] == it["metadata"]["generation"]
        })
    });
    let approved = &Vec::from_iter(approved.map(|it| text(&it["metadata"]["name"]).to_owned()));
    let mut scene = Scene { placement, members, bindings, approved, script };
    if pass.is_initialized() {
        pass.advance(&mut scene);
    } else {
        // Those of an earlier run of its name went with that run.
        hub.delete(&own)?;
        let strategy = hub.get(&format!(
            "{}/{}",
            strategies.collection(namespace),
            text(&run["spec"]["stagedRolloutStrategyName"])
        ))?;
        pass.initialize(&strategy, &mut scene, |bindings| {
            match text(&run["spec"]["resourceSnapshotIndex"]).parse() {
                Ok(index) if bindings.snapshots.contains_key(&index) => Ok(index),
                Ok(index) => Err(format!("no resourceSnapshots with index `{index}` found")),
                Err(_) => {
                    snapshots::take(hub, placement, bindings, script).map_err(|it| it.to_string())
                }
            }
        });
    }
    for (request, stage) in &pass.requests {
        if items(&requests).iter().all(|it| it["metadata"]["name"] != *request) {
            let metadata = json!({ "name": request, "labels": { RUN_LABEL: name } });
            let spec = json!({ "parentStageRollout": name, "targetStage": stage });
            hub.create(&approvals.collection(namespace), &approvals.object(metadata, spec))?;
        }
    }
    Ok(Some(pass.status).filter(|it| *it != run["status"]))
}
