//! The blocks that open a rollout's gates or hold it: `approve`, `skip`, `health_check`, `freeze`.

use jiff::{SignedDuration, Timestamp};

use crate::fleet::digest;
use crate::fleet::engine::{Block, Freeze, HealthCheck};
use crate::fleet::run::{GateAddress, Skip};
use crate::plugin::Value;
use crate::provider::health::{Signals, signals};
use crate::provider::rollouts::blocks::arguments::{self, SKIP};
use crate::provider::rollouts::blocks::progress::{STAGE, TIMING};
use crate::provider::rollouts::driver::Checks;
use crate::provider::schema::formats::{Format, Length, OneOf, Parsed};
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, DURATION, Field, Fields, Flag, Text, duration,
};

pub const APPROVE: Attribute<Blocks> = Attribute::new("approve");
pub const TARGET: Attribute<Text> = Attribute::new("target");
const ALL_HOPS: Attribute<Flag> = Attribute::new("all_hops");
pub const REFERENCE: Attribute<Text> = Attribute::new("reference");
pub const HEALTH_CHECK: Attribute<Blocks> = Attribute::new("health_check");
const FREEZE: Attribute<Blocks> = Attribute::new("freeze");
const START_TIME: Attribute<Text> = Attribute::new("start_time");
const END_TIME: Attribute<Text> = Attribute::new("end_time");
const LEAD_TIME: Attribute<Text> = Attribute::new("lead_time");

const TIME: Parsed = Parsed {
    rule: "a time with its offset, such as `2027-11-22T00:00:00Z`",
    clean: |text| {
        let why = "is not a date and a time with its offset, such as 2027-11-22T00:00:00Z or \
            2027-11-22T00:00:00+01:00.";
        time(text).map(|it| it.to_string()).ok_or_else(|| format!("{text:?} {why}"))
    },
};

fn time(text: &str) -> Option<Timestamp> {
    text.trim().parse().ok()
}

fn target() -> Fields {
    let about =
        "The hop that it counts for: `VERSION`, `VERSION/REVISION` or `REVISION`, as in `targets`.";
    Fields::new([Field::text(TARGET, Length(1..=100), about).required()])
}

/// The `approve` block of an upgrade, which has every field that a release's has.
pub fn approve() -> Field {
    let [_, place @ ..] = arguments::gate_fields();
    let about = "Whether it counts for every hop of the request that ends at `target`.";
    approve_with(target().and(place).and([Field::flag(ALL_HOPS, about)]))
}

fn approve_with(fields: Fields) -> Field {
    let reference = Field::text(
        REFERENCE,
        Length(1..=200),
        "Shown in `approvals` and the report, such as the number of a change request.",
    );
    let about = "Approves one gate when the run reaches it, whatever its health checks say. The \
        blocks need no order.";
    Field::blocks(APPROVE, about, fields.and([reference]))
}

pub fn skip() -> Field {
    Field::blocks(SKIP, arguments::ABOUT_SKIP, target().and(arguments::skip_fields()))
}

pub fn of_upgrade() -> [Field; 4] {
    let [_, place @ ..] = arguments::gate_fields();
    let about = "Opens one approval gate, on every hop of every request, once the clusters that \
        the hop has upgraded have stayed healthy. Several on one gate must all pass.";
    let check = signals::fields("counted from the end of the last upgrade before the gate");
    [approve(), skip(), Field::blocks(HEALTH_CHECK, about, check.led_by(place)), freeze()]
}

/// `stage` is the format of a stage's name.
pub fn of_release(stage: impl Format) -> [Field; 3] {
    let place = [
        Field::text(STAGE, stage, "The stage that has the gate.").required(),
        Field::text(TIMING, OneOf(&["Before", "After"]), "Its side of the stage.").required(),
    ];
    let target = "The `revision` that it counts for, or that of `roll_back_to`.";
    let target = Fields::new([Field::text(TARGET, Length(1..=100), target).required()]);
    let about = "Opens one gate, in every release and rollback, once the clusters that have the \
        release have stayed healthy. Several on one gate must all pass.";
    let check = signals::fields("counted from when the last cluster before the gate was available");
    let check = Field::blocks(HEALTH_CHECK, about, check.led_by(place.clone()));
    [approve_with(target.and(place)), check, freeze()]
}

fn freeze() -> Field {
    let freeze = Fields::new([
        Field::text(START_TIME, TIME, "When it begins.").required(),
        Field::text(END_TIME, TIME, "When it ends.").required(),
        Field::text(
            LEAD_TIME,
            DURATION,
            "An apply whose `max_wait` ends this shortly before the freeze stops the run. Make it \
             no shorter than the time between your applies.",
        )
        .default("1h"),
    ]);
    let about = "A time in which no apply starts a cluster. An apply stops the run for it, and \
        the first after it goes on.";
    Field::blocks(FREEZE, about, freeze.rule(check_freeze))
}

fn check_freeze(freeze: &Value, report: &mut BlockDiagnostics) {
    let [start, end] = [START_TIME, END_TIME].map(|it| it.known(freeze).and_then(time));
    if start.zip(end).is_some_and(|(start, end)| end <= start) {
        report.refuse(END_TIME, format!("A freeze must end after its {START_TIME}."));
    }
}

/// The blocks of one type that are known well enough for `read`.
fn each<T>(
    blocks: Attribute<Blocks>,
    value: &Value,
    read: impl Fn(usize, &Value) -> Option<T>,
) -> Vec<T> {
    blocks
        .value(value)
        .items()
        .iter()
        .enumerate()
        .filter_map(|(index, it)| read(index, it))
        .collect()
}

pub fn approvals(value: &Value) -> Vec<Block<GateAddress>> {
    each(APPROVE, value, |index, it| {
        let block = Block::approve(index, TARGET.known(it)?, arguments::gate_address(it)?);
        Some(Block {
            all_hops: ALL_HOPS.exists_in(it) && ALL_HOPS.is_true(it),
            reference: REFERENCE.known(it).map(|it| it.trim().to_owned()),
            ..block
        })
    })
}

pub fn skips(value: &Value) -> Vec<Block<Skip>> {
    each(SKIP, value, |index, it| Some(Block::skip(index, TARGET.known(it)?, arguments::skip(it)?)))
}

pub fn health_checks(value: &Value) -> Vec<HealthCheck> {
    each(HEALTH_CHECK, value, |index, it| {
        let (gate, signals) = (arguments::gate_address(it)?, Signals::read(it)?);
        Some(HealthCheck {
            index,
            key: digest::of(&(&gate, signals.identity()), 12),
            gate,
            soak: signals.soak,
        })
    })
}

pub fn signals(value: &Value) -> Checks {
    each(HEALTH_CHECK, value, |index, it| Some((index, Signals::read(it)?))).into_iter().collect()
}

pub fn freezes(value: &Value) -> Vec<Freeze> {
    each(FREEZE, value, |_, it| {
        let lead =
            LEAD_TIME.known(it).and_then(duration).and_then(|it| SignedDuration::try_from(it).ok());
        Some(Freeze {
            start: time(START_TIME.known(it)?)?,
            end: time(END_TIME.known(it)?)?,
            lead: lead.unwrap_or_default(),
        })
    })
}
