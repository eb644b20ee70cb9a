//! What a plan or an apply says of a request, in the clusters' names.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::blocks::{self, APPROVE, HEALTH_CHECK, TARGET};
use super::exports::Status;
use super::fields::ROLL_BACK_TO;
use crate::fleet::engine::{
    Cause, Config, Contract, Failure, Finding, GateOutlook, Refusal, Rest, Snapshot, Step, Task,
};
use crate::fleet::keyword::Keyword;
use crate::fleet::lists::{by_cause, listed, some_of};
use crate::fleet::run::SkipKind;
use crate::plugin::{Diagnostic, Value};
use crate::provider::rollouts::blocks::arguments::SKIP;
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::progress::{STAGE, TYPE};
use crate::provider::rollouts::words::failure::{
    Subject, UNBLOCK, did_you_mean, no_such_gate, why_failed,
};
use crate::provider::rollouts::words::release;
use crate::provider::schema::ids::NAME;

/// A longer line of a diagnostic could be cut.
const NAMES_A_LINE: usize = 50;

const MAY_BE_REFUSED: &str = "If the apply finds clusters that this plan could not \
    name, the CLI stops it and reports an inconsistent plan. That is no bug: apply again.";

fn noun(config: &Config) -> &'static str {
    if config.task == Task::Release { "release" } else { "upgrade" }
}

/// One warning with the gates ahead and the time, and with every member's line if `lists_members`.
pub fn account(
    contract: &Contract,
    config: &Config,
    snapshot: &Snapshot,
    lists_members: bool,
) -> Option<Diagnostic> {
    // A release that is taken over from its runs lists the members that have it, too.
    let is_ahead = |name: &&String| {
        let member = contract.members.get(*name).filter(|_| contract.is_release());
        member.map_or(contract.current().is_some() || !contract.is_release(), |it| {
            it.next_hop().is_some()
        })
    };
    let mut members = BTreeMap::<_, Vec<&str>>::new();
    for (name, line) in contract.changes().into_iter().filter(|it| lists_members && is_ahead(&it.0))
    {
        members.entry(line).or_default().push(name);
    }
    let lines = members.iter().flat_map(|(line, names)| {
        names.chunks(NAMES_A_LINE).map(move |names| format!("{}: {line}", names.join(", ")))
    });
    let clusters = |name: &&String| snapshot.fleet.as_ref()?.clusters.get(*name)?.cluster();
    let upgraded = || contract.listed().map(|(name, _)| name).filter(is_ahead);
    let channels = some_of(
        upgraded().filter(|it| clusters(it).is_some_and(|it| it.upgrade_channel.is_some())),
    );
    let gates = some_of(contract.gate_outlooks(config).iter().map(gate_ahead));
    let each = if contract.hops.len() > 1 { " in each run" } else { "" };
    let minutes = contract
        .estimate(config, snapshot, Timestamp::now())
        .and_then(|time| u32::try_from(time.as_secs().div_ceil(60)).ok());
    let sentences = [
        (!gates.is_empty()).then(|| format!("Gates ahead{each}: {gates}.")),
        minutes
            .map(|it| SignedDuration::from_mins(it.max(1).into()))
            .map(|time| format!("It takes about {time:#} plus waits.")),
        (!channels.is_empty())
            .then(|| format!("These also upgrade themselves, out of order: {channels}.")),
        config.is_paused.then(|| "It is paused, so nothing starts yet.".to_owned()),
    ];
    let count = upgraded().count();
    let sentences: Vec<_> = sentences.into_iter().flatten().filter(|_| count > 0).collect();
    let mut paragraphs = vec![lines.collect::<Vec<_>>().join("\n"), sentences.join(" ")];
    paragraphs.retain(|it| !it.is_empty());
    let (plural, target) =
        (if count == 1 { "" } else { "s" }, contract.request.as_ref()?.last_target());
    let summary =
        format!("The {} {:?} takes {count} cluster{plural} to {target}", noun(config), config.name);
    (!paragraphs.is_empty()).then(|| Diagnostic::warning(summary, paragraphs.join("\n\n")))
}

fn gate_ahead(GateOutlook { gate, approved_for, is_checked }: &GateOutlook) -> String {
    let opener = match approved_for.is_empty() {
        false => format!(" (approved for {})", some_of(approved_for)),
        true if *is_checked => " (by a health check)".to_owned(),
        true => String::new(),
    };
    format!("{} {}{opener}", gate.kind, gate.position)
}

/// The warning for members that wait for the next plan. `is_pinned` if only `scope` holds the
/// apply.
pub fn deferred(contract: &Contract, is_pinned: bool) -> Option<Diagnostic> {
    let names = Some(some_of(&contract.deferred)).filter(|it| !it.is_empty())?;
    let detail = format!(
        "This plan changes these members, and cannot be sure of how it leaves them: {names}. The \
         apply does not upgrade them, and the next plan shows them with no new commit."
    );
    let warning = Diagnostic::warning("Some members wait for the next plan", detail);
    Some(if is_pinned { warning.and(MAY_BE_REFUSED) } else { warning })
}

pub fn dropped(members: &BTreeMap<String, Cause>) -> Option<Diagnostic> {
    let unasked = by_cause(members.iter().filter(|(_, why)| **why != Cause::SkipBlock));
    Diagnostic::listing("Members are dropped from the upgrade", unasked)
}

pub fn finding(finding: &Finding, status: &Status<'_>, is_pinned: bool) -> Option<Diagnostic> {
    let (noun, is_release) = (noun(status.config), status.config.task == Task::Release);
    let (summary, detail) = match finding {
        Finding::Dropped(members) => return dropped(members),
        Finding::Reverted if is_release => (
            "Going back releases nothing".to_owned(),
            release::reverted(&status.config.request.as_ref()?.last_target(), status.snapshot),
        ),
        Finding::Blind if is_release => (
            "The release waits for the next plan".to_owned(),
            format!("{} {}", release::BLIND, if is_pinned { MAY_BE_REFUSED } else { "" }),
        ),
        Finding::DealtAnew => {
            ("The release goes on in a further run".to_owned(), release::DEALT_ANEW.to_owned())
        }
        Finding::Abandoned(target) => (
            format!("The {noun} to {target} is abandoned"),
            "Its run is stopped, and never resumed. The clusters that it has reached stay as \
             they are."
                .to_owned(),
        ),
        Finding::Reverted => (
            "Going back upgrades nothing".to_owned(),
            "The version is lower than the last, or this request has been made before. No \
             cluster is upgraded or downgraded. To upgrade those that are behind it, set a new \
             revision."
                .to_owned(),
        ),
        Finding::Queued(run) => (
            "The request is queued".to_owned(),
            format!(
                "The run {run} is under way, so the request for {} goes on first. A later plan \
                 shows the new one with no new commit. To abandon that run instead, set paused = \
                 true, and lift that in the next commit.",
                status.contract.request.as_ref()?.last_target()
            ),
        ),
        Finding::CatchUp => (
            "Members that are behind are caught up".to_owned(),
            "They were blocked, or have joined since. Their pass goes through the same gates."
                .to_owned(),
        ),
        Finding::Blind => (
            "The request waits for the next plan".to_owned(),
            format!(
                "This is its first apply after an import, or its fleet, version or stages are \
                 not known until apply. This apply starts no upgrade, and the next plan shows it \
                 with no new commit. {}",
                if is_pinned { MAY_BE_REFUSED } else { "" }
            ),
        ),
        Finding::Postponed(why) => {
            let warning = refusal(why, status.config, "").into_warning();
            return Some(warning.and("The pause is applied all the same."));
        }
        Finding::Strays(runs) => (
            "The apply stops runs that nothing asks for".to_owned(),
            format!(
                "These have this {noun}'s name, and are not of its request:\n\n{}",
                listed(runs)
            ),
        ),
        Finding::AddedGates(gates) => (
            "New gates hold the upgrade that is under way".to_owned(),
            format!(
                "{}\n\nA started run takes no new gate. If it has clusters behind one, it is \
                 stopped, and a further run with the gate takes over those that are left.",
                listed(gates)
            ),
        ),
        Finding::StagesEdited => (
            "Edited stages wait for the next request".to_owned(),
            format!(
                "The {noun} that is under way keeps the order, the limits and the gates that its \
                 plan showed."
            ),
        ),
        Finding::Stale(targets) => {
            let own = Some(some_of(status.contract.targets())).filter(|it| !it.is_empty());
            let own = own.unwrap_or_else(|| "none".to_owned());
            (
                UNUSED.to_owned(),
                format!(
                    "No run has the target {}, so remove its blocks. The targets are: {own}.",
                    some_of(targets)
                ),
            )
        }
        Finding::Spent(targets) => (
            UNUSED.to_owned(),
            format!(
                "An earlier request had the target {} too, and has used its blocks. To give them \
                 afresh, remove them, apply, and add them again.",
                some_of(targets)
            ),
        ),
        Finding::Retry => (
            format!("The run for {} has failed, and is to be resumed", status.target()),
            status.run().map(why_failed).unwrap_or_default(),
        ),
    };
    Some(Diagnostic::warning(summary, detail.trim_end()))
}

const UNUSED: &str = "Some approve or skip blocks do nothing";

pub fn refusal(refusal: &Refusal, config: &Config, import_block: &str) -> Diagnostic {
    let noun = noun(config);
    let moved = |what: String| {
        Diagnostic::error("The fleet has changed since the plan", what).and(format!(
            "Nothing was started. Plan again, with a refresh. If this apply was to change them, \
             add them to the depends_on of the {noun}."
        ))
    };
    match refusal {
        Refusal::Foreign(run) => Diagnostic::error(
            "An upgrade of this name already exists",
            format!(
                "The run {run} has this upgrade's name and other stages, so it may be someone \
                 else's. Choose another name or, if the runs are yours, add this block with the \
                 address shown above:"
            ),
        )
        .and(import_block),
        Refusal::Unfit(why) => {
            let (summary, detail) = release::unfit(why);
            Diagnostic::error(format!("The release {:?} {summary}", config.name), detail)
        }
        Refusal::Unreleasable(why) => {
            Diagnostic::error(format!("The release {:?} cannot be made", config.name), why)
        }
        Refusal::NoSnapshot(revision, others) => {
            release::no_snapshot(revision, others).at(ROLL_BACK_TO)
        }
        Refusal::MembersMoved(names) if config.task == Task::Release => moved(format!(
            "These members are newly picked, no longer picked, or have another cluster or labels: \
             {}.",
            some_of(names)
        )),
        Refusal::MembersMoved(names) => moved(format!(
            "These members have left, or have another group, cluster, version or labels: {}.",
            some_of(names)
        )),
        Refusal::StagesMoved(now) => {
            moved(format!("The strategy's stages are now: {}.", now.outline().join(" > ")))
        }
        Refusal::Blocked(target, members) => {
            Diagnostic::error(format!("Clusters cannot be upgraded to {target}"), by_cause(members))
                .and(UNBLOCK)
        }
        Refusal::Downgrade(members) => {
            let lines =
                by_cause(members.iter().map(|(name, version)| (name, format!("runs {version}"))));
            Diagnostic::error("That version would be a downgrade", lines)
                .and(format!(
                    "AKS cannot go back. Set {VERSION} to the version that they run, or a later \
                     one."
                ))
                .at(VERSION)
        }
        Refusal::UnderWay(target) => Diagnostic::error(
            format!("The upgrade to {target} is not over"),
            "Its run has been set going since the refresh. Plan again, with a refresh, to queue \
             the new request behind it.",
        ),
        Refusal::Stopped(target) => Diagnostic::error(
            format!("The {noun} to {target} is not over"),
            "A person has stopped its run. To lift that stop and abandon the run, also change \
             triggers.",
        ),
        Refusal::NoSuchGate(index, target, why) => {
            Diagnostic::error(format!("The run for {target} has no such gate"), no_such_gate(why))
                .at(APPROVE.then(*index, STAGE))
        }
        Refusal::NoGateToCheck(index, why) => Diagnostic::error(
            "The stages have no such approval gate for the health check",
            no_such_gate(why),
        )
        .and(
            "A check opens a before_gate or an after_gate of type Approval. Add one, or correct \
             the check.",
        )
        .at(HEALTH_CHECK.then(*index, STAGE)),
        Refusal::NoSuchPart(index, target, skip, guess) => {
            let detail = format!("Correct the block, or remove it.{}", did_you_mean(guess));
            Diagnostic::error(format!("The run for {target} has no {skip}"), detail)
                .at(SKIP.then(*index, NAME))
        }
    }
}

pub fn failure(failure: &Failure, status: &Status<'_>) -> Diagnostic {
    let target = status.target();
    let run =
        status.contract.current_run().map(|run| format!(" ({})", run.name)).unwrap_or_default();
    Subject { name: format!("The run for {target}{run}"), run: status.run(), target: Some(&target) }
        .error(failure)
}

/// The warning of a plan for the checks that did not find the clusters healthy at the refresh.
pub fn soaks(status: &Status<'_>) -> Option<Diagnostic> {
    let mut soaks = status.soaks();
    soaks.retain(|(_, reading)| reading.soak_end().is_none());
    let (_, worst) = soaks.first()?;
    let lines =
        listed(soaks.iter().map(|(check, reading)| format!("At the {}: {reading}", check.gate)));
    let outlook = match soaks.iter().any(|it| it.1.has_failed()) {
        true => "The apply fails while that lasts.",
        false => "The apply fails once that has lasted for the soak, and for an hour.",
    };
    Some(
        Diagnostic::warning(format!("A health check is {}", worst.verdict.as_str()), lines)
            .and(outlook),
    )
}

/// The warning for a request that only a person moves on, that goes on without us, or that has
/// completed without every member.
pub fn standing(status: &Status<'_>) -> Option<Diagnostic> {
    let Some(detail) = status.waiting_for() else {
        let behind = Some(some_of(status.behind())).filter(|it| !it.is_empty())?;
        if status.config.task == Task::Release {
            return Some(Diagnostic::warning("Members are behind", release::behind(&behind)));
        }
        let detail = format!(
            "The upgrade is completed, and these members are not at its version: {behind}. To \
             upgrade them, change revision{}.",
            if status.config.catches_up {
                ". Those that are blocked are caught up once they are mended"
            } else {
                " or set catch_up = true"
            }
        );
        return Some(Diagnostic::warning("Members are behind", detail));
    };
    let mut warning = Diagnostic::warning(
        format!("The {} {:?} is {}", noun(status.config), status.config.name, status.state()),
        detail,
    );
    let failed = some_of(status.contract.failed(status.snapshot));
    if !failed.is_empty() {
        warning = warning.and(format!("These members have failed: {failed}."));
    }
    Some(match &status.step {
        Step::Done(Rest::AtGate) => {
            let first = Value::list(status.pending_gates().into_iter().take(1));
            warning.and("To approve it, add this block:").and(blocks::approve().hcl(&first))
        }
        Step::Done(Rest::Unproven(stage)) => {
            let block = [
                TARGET.is(status.target()),
                TYPE.is(SkipKind::Stage.as_str()),
                NAME.is(stage.as_str()),
            ];
            warning
                .and(
                    "Mend its clusters and change revision or, to go on without them, add this \
                     block:",
                )
                .and(blocks::skip().hcl(&Value::list([Value::object(block)])))
        }
        Step::Done(Rest::Frozen(_) | Rest::Queued(_)) => {
            warning.and("The first apply after that carries on.")
        }
        _ if status.state() == "Running" => warning.and("The next apply carries on."),
        _ => warning,
    })
}
