//! What a plan says of a request, in the clusters' names.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::failure::why_failed;
use super::refusal::refusal;
use super::release;
use crate::fleet::engine::{Cause, Config, Contract, Finding, GateOutlook, Snapshot, Task};
use crate::fleet::lists::{by_cause, listed, some_of};
use crate::plugin::Diagnostic;
use crate::provider::driver::status::{Status, noun};

/// A longer line of a diagnostic could be cut.
const NAMES_A_LINE: usize = 50;

const MAY_BE_REFUSED: &str = "If the apply finds clusters that this plan could not \
    name, the CLI stops it and reports an inconsistent plan. That is no bug: apply again.";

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
