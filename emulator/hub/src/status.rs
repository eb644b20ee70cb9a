//! A placement's status, in the shape of those that KubeFleet wrote in `statuses/`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Trouble, conditions, picks};

/// A condition's name, with its reasons when true and when false: the placement's, then a member's.
type Step = (&'static str, [[&'static str; 2]; 2]);

const SCHEDULED: Step = (
    "Scheduled",
    [["SchedulingPolicyFulfilled", "SchedulingPolicyUnfulfilled"], ["Scheduled", ""]],
);
const PREPARATION: [Step; 3] = [
    ("RolloutStarted", [["RolloutStarted", ""]; 2]),
    ("Overridden", [["NoOverrideSpecified", ""]; 2]),
    ("WorkSynchronized", [["WorkSynchronized", ""], ["AllWorkSynced", ""]]),
];
const APPLIED: Step = (
    "Applied",
    [["ApplySucceeded", "ApplyFailed"], ["AllWorkHaveBeenApplied", "NotAllWorkHaveBeenApplied"]],
);
const AVAILABLE: Step = (
    "Available",
    [
        ["ResourceAvailable", "ResourceNotAvailableYet"],
        ["AllWorkAreAvailable", "NotAllWorkAreAvailable"],
    ],
);
const DIFF_REPORTED: Step = (
    "DiffReported",
    [
        ["DiffReportingCompleted", "DiffReportingIncompleteOrFailed"],
        ["AllWorkHaveDiffReported", "NotAllWorkHaveDiffReported"],
    ],
);

/// What a status is made from.
pub struct Report<'a> {
    pub placement: &'a Value,
    /// Each with the index of its snapshot, if it has been given one.
    pub picks: &'a [(String, Option<u32>)],
    pub objects: &'a [Value],
    /// The index of the latest snapshot.
    pub latest: Option<u32>,
    pub trouble: &'a BTreeMap<String, Trouble>,
}

impl Report<'_> {
    pub fn status(&self) -> Value {
        let kind = self.placement["kind"].as_str().unwrap_or_default();
        let wanted = picks::wanted(&self.placement["spec"]["policy"]).unwrap_or_default();
        let mut own = vec![self.condition(kind, SCHEDULED, self.picks.len() >= wanted)];
        let first = self.picks.first().map_or(self.latest, |it| it.1);
        let common = first.filter(|_| self.picks.iter().all(|it| it.1 == first));
        match common {
            _ if self.picks.is_empty() => {}
            Some(_) => own.extend(self.later_conditions(kind, self.trouble.values().min())),
            None => own.push(self.unstarted(kind, "RolloutControlledByExternalController")),
        }
        let members =
            Vec::from_iter(self.picks.iter().map(|(name, index)| self.on_member(name, *index)));
        json!({
            "conditions": own,
            "observedResourceIndex": common.map(|it| it.to_string()),
            "placementStatuses": members,
            "selectedResources": common.map(|_| self.objects),
        })
    }

    fn unstarted(&self, prefix: &str, reason: &str) -> Value {
        let condition = (&*format!("{prefix}RolloutStarted"), "Unknown", reason);
        conditions::new(
            condition,
            "No run has reached it",
            &self.placement["metadata"]["generation"],
        )
    }

    fn on_member(&self, name: &str, index: Option<u32>) -> Value {
        let trouble = self.trouble.get(name);
        let mut conditions = vec![self.condition("", SCHEDULED, true)];
        match index {
            Some(_) => conditions.extend(self.later_conditions("", trouble)),
            None => conditions.push(self.unstarted("", "RolloutStartedUnknown")),
        }
        let last =
            conditions.last().filter(|it| it["status"] == "False" && it["type"] != DIFF_REPORTED.0);
        let failed = trouble.zip(last).zip(self.objects.last()).map(|((trouble, last), object)| {
            let mut object = object.clone();
            object["condition"] = last.clone();
            object["condition"]["message"] = json!(match trouble {
                Trouble::Fails(message) => message,
                Trouble::Lags => "Manifest is not yet available",
            });
            object
        });
        json!({
            "clusterName": name,
            "observedResourceIndex": index.map(|it| it.to_string()),
            "conditions": conditions,
            "failedPlacements": Vec::from_iter(failed),
        })
    }

    /// They end with the first that is false.
    fn later_conditions(&self, prefix: &str, trouble: Option<&Trouble>) -> Vec<Value> {
        let reports_diff =
            self.placement["spec"]["strategy"]["applyStrategy"]["type"] == "ReportDiff";
        let last: &[_] = match trouble {
            Some(Trouble::Fails(_)) if reports_diff => &[(DIFF_REPORTED, false)],
            _ if reports_diff => &[(DIFF_REPORTED, true)],
            Some(Trouble::Fails(_)) => &[(APPLIED, false)],
            Some(Trouble::Lags) => &[(APPLIED, true), (AVAILABLE, false)],
            None => &[(APPLIED, true), (AVAILABLE, true)],
        };
        let steps = PREPARATION.map(|step| (step, true)).into_iter().chain(last.iter().copied());
        steps.map(|(step, holds)| self.condition(prefix, step, holds)).collect()
    }

    fn condition(&self, prefix: &str, (name, reasons): Step, holds: bool) -> Value {
        let message = match holds {
            true => "The step has succeeded for every selected resource",
            false if name == SCHEDULED.0 => "could not find all the clusters",
            false if name == DIFF_REPORTED.0 => "Its work has failed to report diff",
            false => "Not every resource has got this far",
        };
        let (kind, status) = (format!("{prefix}{name}"), if holds { "True" } else { "False" });
        let reason = reasons[usize::from(prefix.is_empty())][usize::from(!holds)];
        conditions::new((&kind, status, reason), message, &self.placement["metadata"]["generation"])
    }
}
