//! A placement's status, in the shape of those that KubeFleet wrote in `statuses/`.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Script, Trouble, picks};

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
    pub picks: &'a [String],
    pub objects: &'a [Value],
    pub resource_index: u32,
    pub script: &'a Script,
}

impl Report<'_> {
    pub fn status(&self) -> Value {
        let kind = self.placement["kind"].as_str().unwrap_or_default();
        let wanted = picks::wanted(&self.placement["spec"]["policy"]).unwrap_or_default();
        let mut own = vec![self.condition(kind, SCHEDULED, self.picks.len() >= wanted)];
        if !self.picks.is_empty() {
            let troubles = self.picks.iter().filter_map(|it| self.script.trouble.get(it));
            own.extend(self.later_conditions(kind, troubles.min()));
        }
        let members = Vec::from_iter(self.picks.iter().map(|name| self.on_member(name)));
        json!({
            "conditions": own,
            "observedResourceIndex": self.resource_index.to_string(),
            "placementStatuses": members,
            "selectedResources": self.objects,
        })
    }

    fn on_member(&self, name: &str) -> Value {
        let trouble = self.script.trouble.get(name);
        let mut conditions = vec![self.condition("", SCHEDULED, true)];
        conditions.extend(self.later_conditions("", trouble));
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
            "observedResourceIndex": self.resource_index.to_string(),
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
        json!({
            "type": format!("{prefix}{name}"),
            "status": if holds { "True" } else { "False" },
            "reason": reasons[usize::from(prefix.is_empty())][usize::from(!holds)],
            "message": message,
            "observedGeneration": self.placement["metadata"]["generation"],
            "lastTransitionTime": Timestamp::now().strftime("%FT%TZ").to_string(),
        })
    }
}
