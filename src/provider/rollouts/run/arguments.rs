//! The arguments that resources and actions share, each beside its reader.

use jiff::SignedDuration;

use super::{GateAddress, Goal, WaitFor};
use crate::arm::ResourceId;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Position, Skip, SkipKind, Timing};
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::formats::{ArmId, Format, Length, Name, OneOf};
use crate::provider::schema::{Field, ids};

pub const RUN: &str = "update_run_id";

/// The default limit on following a run.
pub const DAY: SignedDuration = SignedDuration::from_hours(24);

const WAIT_FOR: OneOf = OneOf(&["started", "gate", "completed"]);
const TIMING: OneOf = OneOf(&["Before", "After"]);
const SKIP_KIND: OneOf = OneOf(&["Member", "Group", "Stage", "AfterStageWait"]);

pub fn run_field(description: &str) -> Field {
    Field::text(RUN, ArmId([ids::UPDATE_RUN]), description).required()
}

pub fn run_id(config: &Value) -> Result<ResourceId, Diagnostic> {
    ids::required(config, RUN, ids::UPDATE_RUN)
}

/// `at_later_gates` says what `completed` does at an approval.
fn goal_fields(at_later_gates: &str) -> [Field; 2] {
    let wait_for = format!(
        "How far to follow the run. `started` does not wait for it. `gate` waits for its end or \
         its next open approval. `completed` waits for its end, {at_later_gates}."
    );
    [
        Field::text("wait_for", WAIT_FOR, wait_for).default("gate"),
        Field::flag(
            "allow_failed_members",
            "Whether a run that completes with failed members, as `max_allowed_failures` lets \
             it, counts as a success.",
        )
        .default(false),
    ]
}

pub fn goal(config: &Value) -> Goal {
    let wait_for = match word(config, "wait_for", WAIT_FOR).as_deref() {
        Some("started") => WaitFor::Started,
        Some("completed") => WaitFor::Completed,
        _ => WaitFor::Gate,
    };
    Goal { wait_for, allow_failed_members: config.get("allow_failed_members").is_true() }
}

/// What starting a run takes, other than the run.
pub fn start_fields() -> impl Iterator<Item = Field> {
    goal_fields("so someone else has to approve its gates").into_iter().chain([skip_blocks()])
}

pub fn skip_blocks() -> Field {
    let fields = [
        Field::text("type", SKIP_KIND, "What to skip.").required(),
        Field::text("name", Name(50), "Its name. A wait has the name of its stage.").required(),
    ];
    Field::blocks(
        "skip",
        "A part of the run to pass over, with its gates. It can be added while the run is under \
         way, and cannot be undone. A cluster in mid-upgrade is not cut short.",
        fields,
    )
}

pub fn skips(config: &Value) -> Result<Vec<Skip>, Diagnostic> {
    let read = |block: &Value| {
        let kind = SkipKind::parse(&word(block, "type", SKIP_KIND)?).ok()?;
        Some(Skip { kind, name: block.text("name")?.to_owned() })
    };
    let skips: Option<_> = config.get("skip").items().iter().map(read).collect();
    skips.ok_or_else(|| Diagnostic::error("Invalid skip", "Each skip needs a type and a name."))
}

/// The run and the gate in it.
pub fn gate_fields() -> [Field; 5] {
    [
        run_field(
            "The run. Take it from the `aksfleet_update_run_execution`, or from the approval of \
             the gate before, so that those come first.",
        ),
        Field::text("stage", Name(50), "The stage that has the gate, or whose group has it.")
            .required(),
        Field::text("group", Name(50), "The group that has the gate, unless the stage has it."),
        Field::text("timing", TIMING, "The side of the stage or group that the gate is on.")
            .required(),
        Field::text(
            "display_name",
            Length(1..=100),
            "The gate's `display_name`. Only needed to tell two gates in one place apart.",
        ),
    ]
}

/// How far to follow the run after an approval.
pub fn after_approval_fields() -> [Field; 2] {
    goal_fields("and fails if another approval holds it: use it on the last approval only")
}

/// `None` while a part of the address is unknown.
pub fn gate_address(config: &Value) -> Option<GateAddress> {
    let optional =
        |name| (!config.get(name).is_unknown()).then(|| config.text(name).map(Into::into));
    let position = Position {
        stage: config.text("stage")?.to_owned(),
        group: optional("group")?,
        timing: Timing::parse(&word(config, "timing", TIMING)?).ok()?,
    };
    Some(GateAddress { position, display_name: optional("display_name")? })
}

/// The address, which must be known by now.
pub fn required_gate_address(config: &Value) -> Result<GateAddress, Diagnostic> {
    gate_address(config)
        .ok_or_else(|| Diagnostic::error("Invalid gate", "A gate needs a stage and a timing."))
}

fn word(block: &Value, name: &str, words: OneOf) -> Option<String> {
    words.clean(block.text(name)?).ok()
}
