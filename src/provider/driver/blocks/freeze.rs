//! The `freeze` block of an upgrade or a release.

use jiff::{SignedDuration, Timestamp};

use crate::fleet::engine::Freeze;
use crate::plugin::Value;
use crate::provider::schema::formats::Parsed;
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, DURATION, Field, Fields, Text, duration,
};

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

pub fn block() -> Field {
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
    Field::blocks(FREEZE, about, freeze.rule(check_order))
}

fn check_order(freeze: &Value, report: &mut BlockDiagnostics) {
    let [start, end] = [START_TIME, END_TIME].map(|it| it.known(freeze).and_then(time));
    if start.zip(end).is_some_and(|(start, end)| end <= start) {
        report.refuse(END_TIME, format!("A freeze must end after its {START_TIME}."));
    }
}

pub fn read(value: &Value) -> Vec<Freeze> {
    FREEZE.known(value, |_, it| {
        let lead =
            LEAD_TIME.known(it).and_then(duration).and_then(|it| SignedDuration::try_from(it).ok());
        Some(Freeze {
            start: time(START_TIME.known(it)?)?,
            end: time(END_TIME.known(it)?)?,
            lead: lead.unwrap_or_default(),
        })
    })
}
