//! The `stage` blocks of a strategy or a run.

use serde_json::json;

use crate::fleet::Limit;
use crate::fleet::rollout::Strategy;
use crate::plugin::Value;
use crate::provider::schema::formats::{
    ArmId, CONCURRENCY, FAILURE_LIMIT, Length, Name, OneOf, Parsed, SelectorText, refusal,
};
use crate::provider::schema::ids::{self, NAME};
use crate::provider::schema::{Api, Attribute, BlockDiagnostics, Blocks, Field, Fields, Text};

pub const STAGE: Attribute<Blocks> = Attribute::new("stage");
pub const STRATEGY_ID: Attribute<Text> = Attribute::new("fleet_update_strategy_id");
const GROUP: Attribute<Blocks> = Attribute::new("group");
const SELECTOR: Attribute<Text> = Attribute::new("member_selector");
const MAX_CONCURRENCY: Attribute<Text> = Attribute::new("max_concurrency");
const GATE_TYPE: Attribute<Text> = Attribute::new("type");
const START_DAY: Attribute<Text> = Attribute::new("start_day");
const START_TIME: Attribute<Text> = Attribute::new("start_time");
const OFFSET: Attribute<Text> = Attribute::new("utc_offset");

const MOST_GROUPS: u32 = 50;
const SCHEDULED: &str = "ScheduledStart";

const DAY: OneOf =
    OneOf(&["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]);
const TIME: Parsed = Parsed {
    rule: "a time from `00:00` to `23:59`",
    clean: |text| hours_and_minutes(text, "23:59").ok_or_else(|| refusal(&TIME, text)),
};
const UTC_OFFSET: Parsed = Parsed {
    rule: "an offset from `-14:00` to `+14:00`, with its sign",
    clean: |text| {
        let signed = text.trim().split_at_checked(1).filter(|(sign, _)| ["+", "-"].contains(sign));
        let clean = signed
            .and_then(|(sign, size)| Some(sign.to_owned() + &hours_and_minutes(size, "14:00")?));
        clean.ok_or_else(|| refusal(&UTC_OFFSET, text))
    },
};

/// `9:00` as `09:00`, if it is no later than `latest`.
fn hours_and_minutes(text: &str, latest: &str) -> Option<String> {
    let clean = format!("{:0>5}", text.trim());
    let is_time = matches!(
        clean.as_bytes(),
        [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'] if !text.trim().starts_with(':')
    );
    (is_time && clean.as_str() <= latest).then_some(clean)
}

/// The block that holds these also needs the rule [`check_names`].
pub fn blocks() -> Field {
    let group = Fields::new([
        Field::text(
            NAME,
            Name(50),
            "The group's name. Without a `member_selector`, it holds the members with this \
             `group`.",
        )
        .arm("name")
        .required(),
        selector("Chooses the group's members by label, in place of their `group`."),
    ])
    .and(limits("group", Limit::DEFAULT_GROUP_CONCURRENCY))
    .and(gates("group"));

    let stage = Fields::new([
        Field::text(NAME, Name(50), "The stage's name.").arm("name").required(),
        Field::int(
            "after_stage_wait_in_seconds",
            0..=i32::MAX.into(),
            "How long to wait before the next stage.",
        )
        .arm("afterStageWaitInSeconds")
        .default(0),
        selector("Narrows the stage to members with these labels. With no `group`, they form one."),
        Field::blocks(
            GROUP,
            "Members that are upgraded side by side with the stage's other groups.",
            group,
        )
        .arm("groups")
        .at_most(MOST_GROUPS),
    ])
    .and(limits("stage", Limit::DEFAULT_STAGE_CONCURRENCY))
    .and(gates("stage"))
    .rule(check_groups);

    Field::blocks(STAGE, "One step of the rollout. Stages run in the order written.", stage)
        .arm("properties.strategy.stages")
}

/// The argument that names a strategy. The block that holds it needs the rule [`check_fleet`].
pub fn strategy_id(description: &str) -> Field {
    Field::text(STRATEGY_ID, ArmId([ids::UPDATE_STRATEGY]), description)
        .arm("properties.updateStrategyId")
}

fn selector(description: &str) -> Field {
    Field::text(SELECTOR, SelectorText, description).arm("memberSelector.byLabel").preview()
}

fn limits(scope: &str, default_concurrency: Limit) -> [Field; 2] {
    let concurrency = format!(
        "How many of the {scope}'s members may upgrade at once. A share rounds down, to at least 1."
    );
    let failures =
        format!("How many of the {scope}'s members may fail before it does. A share rounds up.");
    [
        Field::text(MAX_CONCURRENCY, CONCURRENCY, concurrency)
            .arm("maxConcurrency")
            .since(Api::V2026)
            .service_default(default_concurrency.to_string()),
        Field::text("max_allowed_failures", FAILURE_LIMIT, failures)
            .arm("maxAllowedFailures")
            .service_default(Limit::DEFAULT_FAILURES.to_string())
            .preview(),
    ]
}

fn gates(scope: &str) -> [Field; 2] {
    let gate_type = |types, description| {
        Field::text(GATE_TYPE, OneOf(types), description).arm("type").default("Approval")
    };
    let name =
        || Field::text("display_name", Length(1..=100), "What approvers see.").arm("displayName");
    let schedule =
        |field: Field, key: &str| field.arm(format!("scheduledStartConfiguration.{key}")).preview();
    let before = Fields::new([
        gate_type(
            &["Approval", SCHEDULED],
            "What opens the gate: a person, or a time of the week.",
        )
        .preview_value(SCHEDULED),
        name(),
        schedule(
            Field::text(START_DAY, DAY, "The day on which a scheduled gate opens."),
            "startDay",
        ),
        schedule(Field::text(START_TIME, TIME, "The time at which it opens."), "startTime"),
        schedule(
            Field::text(OFFSET, UTC_OFFSET, "The time zone of that day and time."),
            "utcOffset",
        ),
    ]);
    let after = [
        gate_type(&["Approval"], "What opens the gate. Only a `before_gate` can be scheduled."),
        name(),
    ];
    [
        Field::blocks(
            "before_gate",
            format!("Holds the run before the {scope}."),
            before.rule(check_schedule),
        )
        .arm("beforeGates")
        .since(Api::V2026),
        Field::blocks("after_gate", format!("Holds the run after the {scope}."), after)
            .arm("afterGates")
            .since(Api::V2026),
    ]
}

fn check_schedule(gate: &Value, report: &mut BlockDiagnostics) {
    let Some(gate_type) = GATE_TYPE.known(gate) else { return };
    for part in [START_DAY, START_TIME, OFFSET] {
        if gate_type == SCHEDULED && part.of(gate).is_null() {
            report.refuse(part, format!("A {SCHEDULED} gate needs {part}."));
        } else if gate_type != SCHEDULED && part.of(gate).is_known() {
            report.refuse(part, format!("{part} needs type = \"{SCHEDULED}\"."));
        }
    }
}

fn check_groups(stage: &Value, report: &mut BlockDiagnostics) {
    if GROUP.value(stage).is_empty() && SELECTOR.of(stage).is_null() {
        report.refuse(GROUP, "A stage needs at least one group block, or a member_selector.");
    }
    let count = |scope| match MAX_CONCURRENCY.of(scope).parse().known()? {
        Limit::Count(count) => Some(count),
        Limit::Percent(_) => None,
    };
    let Some(most) = count(stage) else { return };
    for (path, _) in GROUP.each(stage).filter(|(_, group)| count(group) > Some(most)) {
        report.refuse(
            path.attribute(MAX_CONCURRENCY),
            format!("A group's max_concurrency may not be above its stage's, which is {most}."),
        );
    }
}

/// Stage names are unique, and so are group names across all stages.
pub fn check_names(block: &Value, report: &mut BlockDiagnostics) {
    let stages = STAGE.each(block).map(|(path, stage)| (path.attribute(NAME), NAME.known(stage)));
    report.refuse_repeats(stages, |name| {
        format!("There is already a stage named {name:?}. Each stage needs a name of its own.")
    });
    let groups = STAGE.each(block).flat_map(|(outer, stage)| {
        GROUP.each(stage).map(move |(at, it)| (outer.join(&at).attribute(NAME), NAME.known(it)))
    });
    report.refuse_repeats(groups, |name| {
        format!(
            "There is already a group named {name:?}. A group may appear once in all the stages."
        )
    });
}

/// For a block that takes either a strategy or `stage` blocks.
pub fn check_one_source(block: &Value, report: &mut BlockDiagnostics) {
    if STRATEGY_ID.of(block).is_known() && STAGE.each(block).next().is_some() {
        report.refuse(STRATEGY_ID, format!("Give either {STRATEGY_ID} or stage blocks, not both."));
    }
    check_fleet(block, report);
}

/// A strategy can serve only its own fleet.
pub fn check_fleet(block: &Value, report: &mut BlockDiagnostics) {
    let ids = ids::known(block, STRATEGY_ID).zip(ids::known(block, ids::FLEET_ID));
    if let Some((strategy, fleet)) = ids.filter(|(strategy, fleet)| strategy.root() != *fleet) {
        let why = format!("The strategy is in {}. It must be in {fleet}.", strategy.root());
        report.refuse(STRATEGY_ID, why);
    }
}

/// The `stage` blocks of `block`, unless it is not known whom they reach. A gate, wait or failure
/// limit that is unknown is left out.
pub fn read(block: &Value) -> Option<Strategy> {
    let is_known = |scope| {
        [NAME, SELECTOR, MAX_CONCURRENCY].iter().all(|it| !it.of(scope).is_unknown()).then_some(())
    };
    STAGE.read(block, |stage| is_known(stage).and(GROUP.read(stage, is_known)))?;
    let mut body = json!({});
    Fields::new([blocks()]).write(block, &mut body);
    Strategy::from_arm(&body).ok()
}

/// The same, but only if every part is known.
pub fn read_whole(block: &Value) -> Option<Strategy> {
    read(block).filter(|_| STAGE.value(block).is_wholly_known())
}
