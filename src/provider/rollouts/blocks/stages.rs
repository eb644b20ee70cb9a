//! The `stage` blocks of a strategy or a run.

use serde_json::Value as Json;

use crate::fleet::Limit;
use crate::fleet::rollout::{Group, Stage};
use crate::plugin::{Path, Value};
use crate::provider::schema::blocks::{each, optional};
use crate::provider::schema::formats::{
    CONCURRENCY, FAILURE_LIMIT, Length, Name, OneOf, Pattern, SelectorText,
};
use crate::provider::schema::{BlockDiagnostics, Field, Fields};

const MOST_GROUPS: u32 = 50;
const SCHEDULED: &str = "ScheduledStart";
const SCHEDULE: [&str; 3] = ["start_day", "start_time", "utc_offset"];

const DAY: OneOf =
    OneOf(&["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]);
const TIME: Pattern =
    Pattern { regex: "([01][0-9]|2[0-3]):[0-5][0-9]", rule: "a time from `00:00` to `23:59`" };
const UTC_OFFSET: Pattern = Pattern {
    regex: "[+-]((0[0-9]|1[0-3]):[0-5][0-9]|14:00)",
    rule: "an offset from `-14:00` to `+14:00`, with its sign",
};

/// The block that holds these also needs the rule [`check_names`].
pub fn blocks() -> Field {
    let group = Fields::new([
        Field::text(
            "name",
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
        Field::text("name", Name(50), "The stage's name.").arm("name").required(),
        Field::int(
            "after_stage_wait_in_seconds",
            0..=i32::MAX.into(),
            "How long to wait before the next stage.",
        )
        .arm("afterStageWaitInSeconds")
        .default(0),
        selector("Narrows the stage to members with these labels. With no `group`, they form one."),
        Field::blocks(
            "group",
            "Members that are upgraded side by side with the stage's other groups.",
            group,
        )
        .arm("groups")
        .at_most(MOST_GROUPS),
    ])
    .and(limits("stage", Limit::DEFAULT_STAGE_CONCURRENCY))
    .and(gates("stage"))
    .rule(check_groups);

    Field::blocks("stage", "One step of the rollout. Stages run in the order written.", stage)
        .arm("properties.strategy.stages")
}

/// The `stage` blocks in the body of a run or a strategy.
pub fn in_body(body: &Json) -> Value {
    Fields::new([blocks()]).read(body).get("stage").clone()
}

fn selector(description: &str) -> Field {
    Field::text("member_selector", SelectorText, description)
        .arm("memberSelector.byLabel")
        .preview()
}

fn limits(scope: &str, default_concurrency: Limit) -> [Field; 2] {
    let concurrency = format!(
        "How many of the {scope}'s members may upgrade at once. A share rounds down, to at least 1."
    );
    let failures =
        format!("How many of the {scope}'s members may fail before it does. A share rounds up.");
    [
        Field::text("max_concurrency", CONCURRENCY, concurrency)
            .arm("maxConcurrency")
            .service_default(default_concurrency.to_string()),
        Field::text("max_allowed_failures", FAILURE_LIMIT, failures)
            .arm("maxAllowedFailures")
            .service_default(Limit::DEFAULT_FAILURES.to_string())
            .preview(),
    ]
}

fn gates(scope: &str) -> [Field; 2] {
    let gate_type = |types, description| {
        Field::text("type", OneOf(types), description).arm("type").default("Approval")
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
            Field::text("start_day", DAY, "The day on which a scheduled gate opens."),
            "startDay",
        ),
        schedule(Field::text("start_time", TIME, "The time at which it opens."), "startTime"),
        schedule(
            Field::text("utc_offset", UTC_OFFSET, "The time zone of that day and time."),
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
        .arm("beforeGates"),
        Field::blocks("after_gate", format!("Holds the run after the {scope}."), after)
            .arm("afterGates"),
    ]
}

fn check_schedule(gate: &Value, report: &mut BlockDiagnostics) {
    let Some(gate_type) = gate.text("type") else { return };
    for name in SCHEDULE {
        if gate_type == SCHEDULED && gate.get(name).is_null() {
            report.refuse(Path::to(name), format!("A {SCHEDULED} gate needs {name}."));
        } else if gate_type != SCHEDULED && gate.get(name).is_set() {
            report.refuse(Path::to(name), format!("{name} needs type = \"{SCHEDULED}\"."));
        }
    }
}

fn check_groups(stage: &Value, report: &mut BlockDiagnostics) {
    if stage.get("group").is_empty() && stage.get("member_selector").is_null() {
        report.refuse(
            Path::to("group"),
            "A stage needs at least one group block, or a member_selector.",
        );
    }
    let count = |scope: &Value| match Limit::concurrency(scope.text("max_concurrency")?) {
        Ok(Limit::Count(count)) => Some(count),
        _ => None,
    };
    let Some(most) = count(stage) else { return };
    for (index, group) in stage.get("group").items().iter().enumerate() {
        if count(group).is_some_and(|count| count > most) {
            report.refuse(
                Path::to("group").index(index).attribute("max_concurrency"),
                format!("A group's max_concurrency may not be above its stage's, which is {most}."),
            );
        }
    }
}

/// Stage names are unique, and so are group names across all stages.
pub fn check_names(block: &Value, report: &mut BlockDiagnostics) {
    let stages = || {
        block
            .get("stage")
            .items()
            .iter()
            .enumerate()
            .map(|(index, stage)| (Path::to("stage").index(index), stage))
    };
    report.refuse_repeats(
        stages().map(|(path, stage)| (path.attribute("name"), stage.text("name"))),
        |name| {
            format!("There is already a stage named {name:?}. Each stage needs a name of its own.")
        },
    );
    let groups = stages().flat_map(|(path, stage)| {
        let groups = stage.get("group").items().iter().enumerate();
        groups.map(move |(index, group)| {
            (path.attribute("group").index(index).attribute("name"), group.text("name"))
        })
    });
    report.refuse_repeats(groups, |name| {
        format!(
            "There is already a group named {name:?}. A group may appear once in all the stages."
        )
    });
}

/// Reads a list of `stage` blocks. Gates, waits and failure limits may be unknown.
pub fn read(blocks: &Value) -> Option<Vec<Stage>> {
    each(blocks, |stage| {
        let Group { name, max_concurrency, member_selector } = read_group(stage)?;
        Some(Stage {
            name,
            max_concurrency,
            member_selector,
            groups: each(stage.get("group"), read_group)?,
        })
    })
}

fn read_group(block: &Value) -> Option<Group> {
    Some(Group {
        name: block.text("name")?.to_owned(),
        max_concurrency: optional(block, "max_concurrency", |text| Limit::concurrency(text).ok())?,
        member_selector: optional(block, "member_selector", |text| text.parse().ok())?,
    })
}
