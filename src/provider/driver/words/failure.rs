//! Why a run cannot go on, and what to do about it.

use super::release;
use crate::fleet::engine::{Difference, Failure, Obstacle, Overlap};
use crate::fleet::lists::{by_cause, listed, some_of};
use crate::fleet::run::{NoSuchGate, Run, State};
use crate::fleet::spelling::quoted;
use crate::plugin::Diagnostic;
use crate::provider::driver::blocks::skip::{self, SKIP};
use crate::provider::driver::common::assignment;
use crate::provider::schema::ids::NAME;

pub const ASK_AGAIN: &str = "To ask for that upgrade again, give the run a new name.";

pub const IF_DELETED: &str = "If the run was deleted outside Terraform, remove this block, or give \
                              the run a new name to ask for its upgrade again.";

pub const UNBLOCK: &str = "Mend them, or set on_blocked = \"skip\" to leave them out.";

/// The run that a failure is about.
pub struct Subject<'a> {
    /// Such as `The update run "a"`.
    pub name: String,
    pub run: Option<&'a Run>,
    /// Its target, if an upgrade or a release has written it.
    pub target: Option<&'a str>,
}

impl Subject<'_> {
    pub fn error(&self, failure: &Failure) -> Diagnostic {
        let (predicate, detail) = self.describe(failure);
        let error = Diagnostic::error(format!("{} {predicate}", self.name), detail);
        match failure {
            Failure::NoSuchPart(index, ..) => error.at(SKIP.then(*index, NAME)),
            _ => error,
        }
    }

    fn describe(&self, failure: &Failure) -> (String, String) {
        let failed = || self.run.map(why_failed).unwrap_or_default();
        let skip = match self.target {
            Some(target) => {
                format!("add a skip block for the member with target = {}", quoted(target))
            }
            None => "add a skip block for the member".to_owned(),
        };
        let is_staged = self.run.is_some_and(|run| run.staged().is_some());
        let (predicate, detail) = match failure {
            Failure::Stuck(members) => ("is stuck", release::stuck(members)),
            Failure::Unfit(why) => return release::unfit(why),
            Failure::Unreleasable(why) => ("cannot be made", why.clone()),
            Failure::Halted(_) if is_staged => {
                ("failed", format!("{}\n\n{}", failed(), release::TRIED_AGAIN))
            }
            Failure::RetriesUsed(_) if is_staged => {
                ("has failed too often", format!("{}\n\n{}", failed(), release::RETRIES_USED))
            }
            Failure::Halted(State::Stopped) => ("was stopped", STOPPED.to_owned()),
            Failure::Halted(State::NotStarted) => ("has not started", NOT_STARTED.to_owned()),
            Failure::Halted(State::Failed) => (
                "failed",
                format!(
                    "{}\n\nMend the cause, or {skip}. The next apply resumes the run, and does \
                     not redo the clusters that are finished.",
                    failed()
                ),
            ),
            Failure::Halted(_) => (
                "completed with failed members",
                format!(
                    "{}\n\nThe next apply tries them again. To go on without them, set \
                     allow_failed_members = true.",
                    failed()
                ),
            ),
            Failure::RetriesUsed(names) => (
                "has failed too often",
                format!(
                    "No retry is left for {}.\n\n{}\n\nMend the cause and change triggers, or \
                     {skip}. To stop here, set paused = true.",
                    some_of(names),
                    failed()
                ),
            ),
            Failure::CompletedWithFailures => (
                "completed with failed members",
                format!(
                    "{}\n\nThe run's max_allowed_failures let it go on, and a completed run \
                     cannot be resumed. Upgrade these members with a new run. To accept this \
                     result, set allow_failed_members = true.",
                    failed()
                ),
            ),
            Failure::Unrepaired(names) => (
                "has passed over failed clusters",
                format!(
                    "These show the version, but their last operation failed: {}. Repair each \
                     with `az aks update`, or {skip}.",
                    some_of(names)
                ),
            ),
            Failure::Blocked(members) => (
                "has clusters that cannot be upgraded",
                format!("{}\n\n{UNBLOCK}", by_cause(members)),
            ),
            Failure::Unhealthy(checks) => (
                "is held by a health check",
                format!(
                    "{}\n\nNo cluster behind that gate is touched. Mend the cause: an apply \
                     opens the gate once the clusters have been healthy for the whole soak. To go \
                     on without the check, add an approve block with target = {}.",
                    listed(
                        checks.iter().map(|(gate, reading)| format!("At the {gate}: {reading}"))
                    ),
                    quoted(self.target.unwrap_or_default())
                ),
            ),
            Failure::Overlap(runs) => ("would overlap another run", overlap(runs)),
            Failure::Changed(differences) => {
                let advice = match self.target {
                    _ if is_staged => "It was not started. Plan again to see the hub as it is.",
                    Some(_) => {
                        "It is not as the upgrade wrote it, so nothing was started or approved. \
                         Delete that run, and apply again."
                    }
                    None => {
                        "It was not started. Plan again to see the run as it is. If this apply \
                         was to move those members, add them to the depends_on of the run."
                    }
                };
                let sentences = differences.iter().map(difference).chain([advice.to_owned()]);
                ("has changed since the plan", sentences.collect::<Vec<_>>().join("\n\n"))
            }
            Failure::UnreadableStages => (
                "has stages that this provider cannot read",
                "It was not started. Upgrade the provider.".to_owned(),
            ),
            Failure::Gone => ("does not exist", IF_DELETED.to_owned()),
            Failure::Replaced => (
                "was replaced",
                "Another run has taken its name since this apply first read it. Nothing was done \
                 to that run. Plan again to see it."
                    .to_owned(),
            ),
            Failure::ReachesNoCluster => {
                let remedy = match self.run.map(Run::state) {
                    Some(State::NotStarted) => "It was not started.",
                    _ => "It has started, so it cannot be mended: make a new run.",
                };
                (
                    "reaches no cluster",
                    format!(
                        "No AKS member of the fleet is in any of its groups. {remedy} Compare \
                         the names of its groups with the members' group, and give the run a \
                         depends_on that names the members."
                    ),
                )
            }
            Failure::LacksGates(gates) => (
                "lacks gates of its strategy",
                format!(
                    "The run has an older copy of its strategy, and would pass by these \
                     gates:\n\n{}\n\nIt cannot be started. Give the run a new name, which makes it \
                     from the strategy as it is.",
                    listed(gates)
                ),
            ),
            Failure::OutOfDate(members, why) => (
                "is out of date",
                format!(
                    "These members have joined, left or moved since the run was written: {}. {}",
                    some_of(members),
                    obstacle(why)
                ),
            ),
            Failure::NoSuchPart(_, skip, guess) => {
                return (
                    format!("has no {skip}"),
                    format!("Nothing was skipped, started or resumed.{}", did_you_mean(guess)),
                );
            }
            Failure::NoSuchGate(why) => ("has no such gate", no_such_gate(why)),
            Failure::EndedBeforeGate(gate) => {
                ("ended before the gate", format!("It never opened the {gate}."))
            }
            Failure::HeldEarlier(gates) => (
                "is held at an earlier gate",
                format!(
                    "The {} must be approved before the {} opens. Chain the approvals in the \
                     order of the stages, each on the one before:\n\n  update_run_id = \
                     aksfleet_gate_approval.<earlier>.update_run_id",
                    gates[0], gates[1]
                ),
            ),
            Failure::HeldLater => (
                "is held at another gate",
                format!(
                    "This gate is approved, but the run cannot complete without:\n\n{}\n\nSet \
                     wait_for = \"completed\" on the last approval only, and make that one depend \
                     on the others.",
                    listed(self.run.iter().flat_map(|run| run.open_approvals()))
                ),
            ),
        };
        (predicate.to_owned(), detail)
    }
}

const STOPPED: &str = "Someone stopped it. To go on, start it by hand, or change the triggers of \
    its execution. With resume_stopped = true, the next apply of the execution resumes the run.";

const NOT_STARTED: &str = "Only an execution starts a run, and only one that its plan showed as \
    not started. For an approval, take update_run_id from the execution, so that it comes \
    first:\n\n  update_run_id = aksfleet_update_run_execution.<name>.update_run_id\n\nIf the run \
    was deleted outside Terraform, remove this block, or give the run a new name to ask for its \
    upgrade again.";

/// Each failed member with its place and the service's message, or else the run's own error.
pub fn why_failed(run: &Run) -> String {
    let members: Vec<_> = run.members_in(State::Failed).collect();
    let own = run.error().filter(|_| members.iter().all(|member| member.message.is_empty()));
    let causes = listed(members.iter().map(ToString::to_string).chain(own));
    if causes.is_empty() { "The service gave no reason.".to_owned() } else { causes }
}

pub fn overlap(runs: &[Overlap]) -> String {
    let line =
        |it: &Overlap| format!("update run {:?} ({}): {}", it.run, it.state, some_of(&it.members));
    format!(
        "A cluster takes one upgrade at a time, and these runs are under way on its \
         members:\n\n{}\n\nA start is refused while that lasts. Let them end or stop them, and \
         apply again.",
        listed(runs.iter().map(line))
    )
}

pub fn no_such_gate(why: &NoSuchGate) -> String {
    match why {
        NoSuchGate::Absent(_, gates) if gates.is_empty() => "It has no gates at all.".to_owned(),
        NoSuchGate::Absent(address, gates) => {
            format!("It has no {address}. Its gates are:\n\n{}", listed(gates))
        }
        NoSuchGate::Ambiguous(gates) => format!(
            "Several gates fit. Set display_name to choose one, for which each needs a \
             display_name of its own:\n\n{}",
            listed(gates)
        ),
    }
}

pub fn did_you_mean(guess: &Option<String>) -> String {
    guess.as_ref().map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default()
}

fn difference(difference: &Difference) -> String {
    let (what, [planned, now]) = match difference {
        Difference::Update(both) => ("upgrade", both.each_ref().map(ToString::to_string)),
        Difference::Stages(both) => ("stages", both.each_ref().map(|it| it.outline().join(" > "))),
        Difference::Picks(members) => {
            return format!(
                "The hub has these in it, which the plan did not show: {}.",
                some_of(members)
            );
        }
        Difference::Members(members) => {
            let members = members.iter().map(|(name, it)| format!("{name} ({})", assignment(it)));
            return format!(
                "The plan did not show these members where they are: {}.",
                some_of(members)
            );
        }
    };
    format!("The plan showed the {what} {planned:?}, and the run now has {now:?}.")
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Skips(skips) => format!(
            "Writing it again would forget what someone has skipped in it, so it was not started. \
             To keep those skips, add them to the block that starts the run:\n\n{}",
            skip::hcl(None, skips)
        ),
        Obstacle::StrategyChanged => {
            "Its strategy has changed too, so writing it again would give \
            it stages that no plan has shown. It was not started. Give the run a new name, which \
            takes up both changes."
                .to_owned()
        }
        Obstacle::HiddenSelectors => {
            "Its stages choose members by label, which needs a preview api_version.".to_owned()
        }
    }
}
