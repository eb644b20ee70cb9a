//! The `approve` and `skip` blocks, each of which counts for the run with one target.

use std::collections::BTreeSet;

use super::record::Record;
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{Gate, Run, Skip, Standing};
use crate::fleet::upgrade::clean_target;
use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::rollouts::blocks::progress::STAGE;
use crate::provider::rollouts::run::GateAddress;
use crate::provider::rollouts::run::arguments::{self, SKIP};
use crate::provider::schema::formats::Length;
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, Blocks, Field, Fields, Text};
use crate::provider::session::errors::some_of;

pub const TARGET: Attribute<Text> = Attribute::new("target");
const APPROVE: Attribute<Blocks> = Attribute::new("approve");

pub fn fields() -> [Field; 2] {
    let target = || {
        let about = "The one run that it counts for: `VERSION`, `VERSION/REVISION` or `REVISION`, as in `targets`.";
        Fields::new([Field::text(TARGET, Length(1..=100), about).required()])
    };
    let [_, place @ ..] = arguments::gate_fields();
    [
        Field::blocks(
            APPROVE,
            "Approves one gate when the run reaches it. The blocks need no order.",
            target().and(place),
        ),
        Field::blocks(SKIP, arguments::ABOUT_SKIP, target().and(arguments::skip_fields())),
    ]
}

/// The blocks that are wholly known, each with its path and clean target.
fn blocks<'a, T>(
    attribute: Attribute<Blocks>,
    value: &'a Value,
    read: fn(&Value) -> Option<T>,
) -> impl Iterator<Item = (Path, String, T)> + use<'a, T> {
    attribute.each(value).filter_map(move |(path, block)| {
        Some((path, clean_target(TARGET.known(block)?), read(block)?))
    })
}

pub fn skips(value: &Value, target: &str) -> Vec<Skip> {
    let target = clean_target(target);
    blocks(SKIP, value, arguments::skip)
        .filter(|(_, own, _)| *own == target)
        .map(|(.., skip)| skip)
        .collect()
}

fn key(target: &str, address: &GateAddress) -> String {
    format!("{target} {} {:?}", address.position, address.display_name)
}

/// The approvals in `value` for any of `targets`, as [`Record::spent`] holds them.
pub fn approval_keys(value: &Value, counts: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let all = blocks(APPROVE, value, arguments::gate_address);
    all.filter(|(_, target, _)| counts(target))
        .map(|(_, target, address)| key(&target, &address))
        .collect()
}

/// The approvals that count for the run with this target.
pub fn approvals(value: &Value, record: &Record, target: &str) -> Vec<GateAddress> {
    let target = clean_target(target);
    let own = blocks(APPROVE, value, arguments::gate_address).filter(|(_, own, _)| *own == target);
    own.map(|(.., address)| address)
        .filter(|it| !record.spent.contains(&key(&target, it)))
        .collect()
}

/// The first of `approvals` whose gate the run is waiting at.
pub fn due<'a>(approvals: &'a [GateAddress], run: &Run) -> Option<(&'a GateAddress, Gate)> {
    let open = |address: &'a GateAddress| {
        Some((address, address.find(run).ok().filter(|it| it.is_open())?.clone()))
    };
    approvals.iter().filter(|_| run.state().is_moving()).find_map(open)
}

/// The block that approves a gate, indented so that the CLI does not wrap it.
pub fn approval_hcl(pending_gate: &Value) -> String {
    let [approve, _] = fields();
    approve.hcl(&Value::list([pending_gate.clone()]))
}

/// Warns of the blocks that do nothing for this request.
pub fn leftovers(value: &Value, record: &Record) -> Diagnostics {
    let mut targets = record.targets();
    let own: Vec<_> = targets
        .iter()
        .chain([&record.request.target(record.request.version)])
        .map(|it| clean_target(it))
        .collect();
    let approvals = || blocks(APPROVE, value, arguments::gate_address);
    let all = approvals().map(|it| it.1).chain(blocks(SKIP, value, arguments::skip).map(|it| it.1));
    let stale: BTreeSet<_> = all.filter(|target| !own.contains(target)).collect();
    let spent = approvals()
        .filter(|(_, target, it)| own.contains(target) && record.spent.contains(&key(target, it)));
    let spent: BTreeSet<_> = spent.map(|(_, target, _)| target).collect();
    targets.extend(targets.is_empty().then(|| "none".to_owned()));
    let details = [
        (!stale.is_empty()).then(|| {
            format!(
                "No run has the target {}, so remove its blocks. The targets are: {}.",
                some_of(&stale),
                some_of(&targets)
            )
        }),
        (!spent.is_empty()).then(|| {
            format!(
                "An earlier run had the target {} too, and has used its approvals. To approve this \
                 one, remove those blocks, apply, and add them again.",
                some_of(&spent)
            )
        }),
    ];
    details
        .into_iter()
        .flatten()
        .map(|it| Diagnostic::warning("Some approve or skip blocks do nothing", it))
        .collect()
}

/// Refuses a block that names nothing in a run that is still to end. It may be in any of `stages`.
pub fn check(
    value: &Value,
    record: &Record,
    stages: &[&Strategy],
    members: &BTreeSet<String>,
) -> Result<(), Diagnostic> {
    let open = record.hops.iter().filter(|hop| !hop.has_ended);
    let open: Vec<_> = open.map(|hop| clean_target(&record.target(hop))).collect();
    let runs: Vec<_> = stages.iter().map(|it| Run::planned(it, members.iter())).collect();
    let Some(first) = runs.first() else { return Ok(()) };
    for (path, target, address) in blocks(APPROVE, value, arguments::gate_address) {
        let is_used = open.contains(&target) && !record.spent.contains(&key(&target, &address));
        if let (Err(why), true) =
            (address.find(first), is_used && runs.iter().all(|run| address.find(run).is_err()))
        {
            return Err(Diagnostic::error(format!("The run for {target} has no such gate"), why)
                .at(path.attribute(STAGE)));
        }
    }
    for (path, target, skip) in
        blocks(SKIP, value, arguments::skip).filter(|it| open.contains(&it.1))
    {
        let is_absent = runs.iter().all(|run| matches!(run.standing(&skip), Standing::Absent(_)));
        if let (Standing::Absent(nearest), true) = (first.standing(&skip), is_absent) {
            let guess = nearest.map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default();
            let detail = format!("Correct the block, or remove it.{guess}");
            return Err(Diagnostic::error(format!("The run for {target} has no {skip}"), detail)
                .at(path.attribute(NAME)));
        }
    }
    Ok(())
}

/// Whether it is known who is skipped.
pub fn are_known(value: &Value) -> bool {
    SKIP.value(value).is_wholly_known()
}
