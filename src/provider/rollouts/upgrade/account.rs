//! What a plan says of a request, in the clusters' names.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::SignedDuration;

use super::directives;
use super::fields::{self, CHANGES, PAUSED};
use super::propose::Facts;
use super::record::Record;
use crate::fleet::run::{Gate, Run};
use crate::fleet::upgrade::{Changes, estimate};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::run::overlap;
use crate::provider::rollouts::run::risks::by_cause;
use crate::provider::schema::ids::NAME;
use crate::provider::session::errors::some_of;

/// A longer line of a diagnostic could be cut.
const NAMES_A_LINE: usize = 50;

/// One warning with the gates ahead and the time, and with `changes` where that is unknown.
pub fn of_request(
    planned: &Value,
    facts: &Facts<'_>,
    record: &Record,
    changes: &Changes,
) -> Diagnostics {
    let upgraded = changes.iter().filter(|(_, change)| !change.hops().is_empty());
    let upgraded: Vec<_> = upgraded.map(|(name, _)| name.clone()).collect();
    let mut paragraphs = Vec::new();
    if CHANGES.of(planned).is_unknown() && !changes.is_empty() {
        paragraphs.push(lines(changes));
    }
    if !upgraded.is_empty() {
        let channels = some_of(upgraded.iter().filter(|name| {
            facts.survey.cluster(name).is_some_and(|it| it.upgrade_channel.is_some())
        }));
        let sentences = [
            gates_ahead(planned, record),
            duration(facts, record, changes),
            (!channels.is_empty())
                .then(|| format!("These also upgrade themselves, out of order: {channels}.")),
            PAUSED.is_true(planned).then(|| "It is paused, so nothing starts yet.".to_owned()),
        ];
        paragraphs.push(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "));
    }
    paragraphs.retain(|it| !it.is_empty());
    let (name, count) = (NAME.known(planned).unwrap_or_default(), upgraded.len());
    let plural = if count == 1 { "" } else { "s" };
    let summary = format!(
        "The upgrade {name:?} takes {count} cluster{plural} to {}",
        record.request.target(record.request.version)
    );
    let account =
        (!paragraphs.is_empty()).then(|| Diagnostic::warning(summary, paragraphs.join("\n\n")));

    let own: Vec<_> = record.hops.iter().map(|hop| hop.run_id(&facts.fleet)).collect();
    let overlap = overlap(&facts.runs, &Vec::from_iter(&own), &upgraded);
    let overlap = overlap.map(|it| {
        Diagnostic::warning(format!("The upgrade {name:?} would overlap another run"), it)
    });
    account.into_iter().chain(overlap).collect()
}

/// Every member under its line. Nobody is left out, since this stands in for `changes`.
fn lines(changes: &Changes) -> String {
    let mut members = BTreeMap::<_, Vec<&str>>::new();
    changes.iter().for_each(|(name, it)| members.entry(it.to_string()).or_default().push(name));
    let lines = members.iter().flat_map(|(line, names)| {
        names.chunks(NAMES_A_LINE).map(move |names| format!("{}: {line}", names.join(", ")))
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn gates_ahead(planned: &Value, record: &Record) -> Option<String> {
    let run = Run::planned(&record.strategy, [].iter());
    let describe = |gate: &Gate| {
        let approves = |target: &String| {
            directives::approvals(planned, record, target)
                .iter()
                .any(|it| it.find(&run) == Ok(gate))
        };
        let approved = some_of(record.targets().into_iter().filter(approves));
        match approved.is_empty() {
            true => format!("{} {}", gate.kind, gate.position),
            false => format!("{} {} (approved for {approved})", gate.kind, gate.position),
        }
    };
    let gates = some_of(run.gates().iter().map(describe));
    let each = if record.hops.len() > 1 { " in each run" } else { "" };
    (!gates.is_empty()).then(|| format!("Gates ahead{each}: {gates}."))
}

/// Goes by the fleet's runs of the same kind or, without any, by all its runs.
fn duration(facts: &Facts<'_>, record: &Record, changes: &Changes) -> Option<String> {
    let mean = |any_kind: bool| {
        let alike =
            facts.runs.iter().filter(|run| any_kind || run.update.kind == record.request.kind());
        let (count, sum) = alike.fold((0, Duration::ZERO), |(count, sum), run| {
            (count + run.upgraded.0, sum.saturating_add(run.upgraded.1))
        });
        sum.checked_div(count)
    };
    let time = estimate(
        facts.strategy.as_ref()?,
        &facts.survey.fleet.members,
        changes,
        mean(false).or_else(|| mean(true))?,
    );
    let minutes = SignedDuration::from_mins(i64::from(
        u32::try_from(time.as_secs().div_ceil(60).max(1)).ok()?,
    ));
    Some(format!("By earlier runs it takes about {minutes:#}, without gates and windows."))
}

/// The error for blocked members or, with `on_blocked = "skip"`, the warning.
pub fn blocked(
    value: &Value,
    blocked: &BTreeMap<String, String>,
    target: &str,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let members = by_cause(blocked);
    match blocked.is_empty() {
        true => Ok(None),
        false if fields::refuses_blocked(value) => {
            Err(Diagnostic::error(format!("Clusters cannot be upgraded to {target}"), members)
                .and("Mend them, or set on_blocked = \"skip\" to leave them out."))
        }
        false => Ok(Some(Diagnostic::warning(
            format!("Blocked clusters are left out of {target}"),
            members,
        ))),
    }
}

pub fn refuse_downgrades(ahead: &BTreeMap<String, String>, target: &str) -> Result<(), Diagnostic> {
    if ahead.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("{target} would be a downgrade"), by_cause(ahead))
        .and(format!(
            "AKS cannot go back. Set {VERSION} to the version that they run, or a later one."
        ))
        .at(VERSION))
}
