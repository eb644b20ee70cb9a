//! Waiting until a placement's objects have got as far as `wait_for` asks.

use std::time::Duration;

use super::fields::WAIT_FOR;
use super::{OnHub, policy};
use crate::arm::Poll;
use crate::fleet::keyword::Keyword;
use crate::fleet::lists::some_of;
use crate::fleet::placement::{Goal, Progress, State};
use crate::hub::Object;
use crate::plugin::{Diagnostic, Value};
use crate::provider::placement::policy::PLACEMENT;
use crate::provider::placement::reasons::reasons;
use crate::provider::schema::Fields;

/// Azure says that its hub notices a change in the objects within 60 seconds.
const NOTICE: Duration = Duration::from_secs(75);
/// The hub tries again by itself, so a failure or a lack of members counts only if it lasts.
const SETTLING: Duration = Duration::from_secs(15);

const WAITS_AGAIN: &str = "The hub goes on trying. The next apply waits for the same placement \
    again, and deletes nothing. To stop waiting, set wait_for = \"nothing\".";

/// Why a wait has ended short of its goal.
pub enum Halt {
    Short(Diagnostic),
    Deleted(Diagnostic),
}

pub struct Wait<'a> {
    pub object: &'a OnHub<'a>,
    pub goal: Goal,
    /// The resource index of the release before the one that is awaited.
    pub stale_index: Option<&'a str>,
}

/// What a configuration waits for. An external rollout goes no further without a staged run.
pub fn goal(fields: &Fields, value: &Value) -> Goal {
    let value = fields.clean(value);
    let goal = WAIT_FOR.of(&value).keyword().known().unwrap_or(Goal::Available);
    match policy::is_external(PLACEMENT.of(&value)) {
        Some(true) => goal.min(Goal::Scheduled),
        _ => goal,
    }
}

impl Wait<'_> {
    /// The placement as it was last seen, and an error if it has not reached the goal.
    pub async fn run(&self, mut live: Object) -> (Object, Option<Halt>) {
        if self.goal == Goal::Nothing {
            return (live, None);
        }
        // A short timeout shortens these too, so that it is not spent on them alone.
        let [notice, settling] =
            [NOTICE, SETTLING].map(|bound| bound.min(self.object.azure.deadline.limit() / 2));
        let mut poll = Poll::new();
        let mut stuck_since = None;
        let cause = loop {
            let (progress, now) = (&live.progress, poll.elapsed());
            let index = progress.resource_index.as_deref();
            let is_stale = index.is_some() && index == self.stale_index && now < notice;
            let is_stuck = !is_stale && self.is_stuck(progress);
            stuck_since = is_stuck.then(|| stuck_since.unwrap_or(now));
            let has_settled = stuck_since.is_some_and(|since| now - since >= settling);
            if progress.reached >= self.goal && !is_stale && (!is_stuck || has_settled) {
                return (live, None);
            }
            if has_settled {
                break None;
            }
            match self.object.poll(&mut poll, &live.uid).await {
                Ok(Some(next)) if !next.is_deleting => live = next,
                Ok(_) => {
                    let summary = format!("The {} was deleted", self.object.address);
                    let detail = "Something else has deleted it during the wait. Apply again to \
                        make it anew.";
                    return (live, Some(Halt::Deleted(Diagnostic::error(summary, detail))));
                }
                Err(why) => break Some(why.prevents("wait").detail),
            }
        };
        let error = self.describe(&live.progress, cause).and(WAITS_AGAIN);
        (live, Some(Halt::Short(error)))
    }

    /// Whether only a change in the fleet or in the objects can take the placement further.
    fn is_stuck(&self, progress: &Progress) -> bool {
        match progress.state {
            State::Failed => progress.reached < self.goal,
            State::Unschedulable => progress.members_short_of(self.goal).next().is_none(),
            // A member that has only just joined may not have reported to the hub yet.
            // And the same apply may be about to make the objects.
            State::Scheduled => {
                self.goal > Goal::Scheduled
                    && (progress.members.is_empty() || progress.selects_nothing())
            }
            _ => false,
        }
    }

    fn describe(&self, progress: &Progress, cause: Option<String>) -> Diagnostic {
        let (address, goal) = (&self.object.address, self.goal.as_str());
        let summary = match progress.state {
            State::Failed => format!("The {address} has failed"),
            State::Unschedulable => format!("The {address} has too few members"),
            _ => format!("The {address} is not {goal} yet"),
        };
        let mut paragraphs = Vec::from_iter(cause);
        if progress.state == State::Pending {
            paragraphs.push("The hub has not yet picked members for its latest change.".to_owned());
        }
        if let Some(message) = &progress.scheduling_problem {
            let picks = some_of(progress.members.keys());
            let picks = if picks.is_empty() { "no member" } else { &picks };
            paragraphs.push(format!("The hub has picked {picks}, and says: {message}"));
        }
        if !progress.problems.is_empty() {
            let (failed, others): (Vec<_>, Vec<_>) = (progress.problems.iter())
                .partition(|(name, _)| progress.failed_members.binary_search(name).is_ok());
            paragraphs.push(reasons(if failed.is_empty() { others } else { failed }));
        }
        let behind = some_of(progress.members_short_of(self.goal));
        if !behind.is_empty() && progress.state != State::Pending {
            paragraphs.push(format!("It is not {goal} on: {behind}."));
        }
        Diagnostic::error(summary, paragraphs.join("\n\n"))
    }
}

/// The warning for a placement that has reached its goal with less than that seems to say.
pub fn caveat(object: &OnHub<'_>, live: &Object, goal: Goal) -> Option<Diagnostic> {
    let (address, progress) = (&object.address, &live.progress);
    let wants_none = live.spec["policy"]["numberOfClusters"] == 0;
    let (predicate, detail) = match goal {
        Goal::Nothing => return None,
        _ if progress.selects_nothing() => return trouble(object, live),
        _ if progress.members.is_empty() && !wants_none => (
            "is on no cluster",
            "No member passes its tests now. The hub places it on any that does later.",
        ),
        Goal::Available if progress.has_untracked_objects => (
            "has objects whose health the hub cannot track",
            "The hub counts a Job, an Ingress, a claim or a custom resource as available once it \
             is applied. Check those by other means.",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(format!("The {address} {predicate}"), detail))
}

/// The warning for a placement that only a change in the fleet or in the objects can mend.
pub fn trouble(object: &OnHub<'_>, live: &Object) -> Option<Diagnostic> {
    let progress = &live.progress;
    if matches!(progress.state, State::Failed | State::Unschedulable) {
        let wait = Wait { object, goal: Goal::Applied, stale_index: None };
        return Some(wait.describe(progress, None).into_warning());
    }
    let summary = format!("The {} selects no object", object.address);
    let detail = "No object on the hub matches a resource_selector, so nothing is placed. Check \
        the names. The hub places any that matches later.";
    progress.selects_nothing().then(|| Diagnostic::warning(summary, detail))
}
