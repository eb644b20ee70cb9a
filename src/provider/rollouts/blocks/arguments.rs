//! The arguments that resources and actions share, each beside its reader.

use jiff::SignedDuration;

use super::progress::{DISPLAY_NAME, GROUP, STAGE, TIMING, TYPE};
use crate::arm::ResourceId;
use crate::fleet::engine::{Block, Config, Goal, Task, WaitFor};
use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::Position;
use crate::fleet::run::{GateAddress, Skip};
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::formats::{ArmId, Length, Name, OneOf};
use crate::provider::schema::ids::{self, NAME};
use crate::provider::schema::{Attribute, Blocks, Field, Flag, Text, TextMap, Timeout};

pub const RUN: Attribute<Text> = Attribute::new("update_run_id");
pub const TRIGGERS: Attribute<TextMap> = Attribute::new("triggers");
pub const SKIP: Attribute<Blocks> = Attribute::new("skip");
pub const ALLOW_FAILED_MEMBERS: Attribute<Flag> = Attribute::new("allow_failed_members");
pub const RESUME_STOPPED: Attribute<Flag> = Attribute::new("resume_stopped");
const WAIT_FOR: Attribute<Text> = Attribute::new("wait_for");

/// The default limit on following a run.
pub const DAY: SignedDuration = SignedDuration::from_hours(24);

pub const TIMEOUTS: [Timeout; 3] =
    [Timeout::new("create", DAY), Timeout::READ, Timeout::new("update", DAY)];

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
        Field::text(WAIT_FOR, OneOf(&["started", "gate", "completed"]), wait_for).default("gate"),
        allow_failed_members(),
    ]
}

pub fn allow_failed_members() -> Field {
    Field::flag(
        ALLOW_FAILED_MEMBERS,
        "Whether a run that completes with failed members, as `max_allowed_failures` lets it, \
         counts as a success.",
    )
    .default(false)
}

/// For a block that has the [`goal_fields`].
fn config(value: &Value, task: fn(Goal) -> Task, accepts_stop: bool) -> Config {
    let wait_for = WAIT_FOR.of(value).keyword().known().unwrap_or(WaitFor::Gate);
    let allows_failed_members = ALLOW_FAILED_MEMBERS.is_true(value);
    Config {
        task: task(Goal { wait_for, accepts_stop }),
        allows_failed_members,
        ..Config::default()
    }
}

/// What starting a run takes, other than the run.
pub fn start_fields() -> impl Iterator<Item = Field> {
    let resume = Field::flag(
        RESUME_STOPPED,
        "Whether to resume a run that a person has stopped. With `false` the stop holds, with a \
         warning, until a person starts the run or the `triggers` of an execution change.",
    );
    let own = [resume.default(false), skip_blocks()];
    goal_fields("so someone else has to approve its gates").into_iter().chain(own)
}

/// For a block that has the [`start_fields`].
pub fn to_start(value: &Value) -> Config {
    Config { skips: skips(value), ..config(value, Task::Start, !RESUME_STOPPED.is_true(value)) }
}

pub fn to_stop() -> Config {
    Config { task: Task::Stop, ..Config::default() }
}

pub const ABOUT_SKIP: &str = "A part of the run to pass over, with its gates. It can be added \
                              while the run is under way, and cannot be undone. A cluster in \
                              mid-upgrade is not cut short.";

pub fn skip_fields() -> [Field; 2] {
    [
        Field::text(TYPE, SKIP_KIND, "What to skip.").required(),
        Field::text(NAME, Name(50), "Its name. A wait has the name of its stage.").required(),
    ]
}

pub fn skip_blocks() -> Field {
    Field::blocks(SKIP, ABOUT_SKIP, skip_fields())
}

/// One `skip` block, unless a part of it is unknown.
pub fn skip(block: &Value) -> Option<Skip> {
    Some(Skip { kind: TYPE.of(block).keyword().known()?, name: NAME.known(block)?.to_owned() })
}

/// The `skip` blocks that are wholly known. They have no target.
pub fn skips(value: &Value) -> Vec<Block<Skip>> {
    let blocks = SKIP.value(value).items().iter().enumerate();
    blocks.filter_map(|(index, block)| Some(Block::skip(index, "", skip(block)?))).collect()
}

/// The blocks that ask for these skips.
pub fn skips_as_hcl(skips: &[Skip]) -> String {
    let block = |it: &Skip| Value::object([TYPE.is(it.kind.as_str()), NAME.is(it.name.as_str())]);
    skip_blocks().hcl(&Value::list(skips.iter().map(block)))
}

/// The run and the gate in it.
pub fn gate_fields() -> [Field; 5] {
    [
        run_field(
            "The run. Take it from the `aksfleet_update_run_execution`, or from the approval of \
             the gate before, so that those come first.",
        ),
        Field::text(STAGE, Name(50), "The stage that has the gate, or whose group has it.")
            .required(),
        Field::text(GROUP, Name(50), "The group that has the gate, unless the stage has it."),
        Field::text(
            TIMING,
            OneOf(&["Before", "After"]),
            "The side of the stage or group that the gate is on.",
        )
        .required(),
        Field::text(
            DISPLAY_NAME,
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
    // A hub has no groups, and no names for its gates.
    let [group, display_name] = [GROUP, DISPLAY_NAME].map(|it| match it.exists_in(config) {
        true => it.of(config).parse().optional(),
        false => Some(None),
    });
    let (stage, timing) = (STAGE.known(config)?.to_owned(), TIMING.of(config).keyword().known()?);
    Some(GateAddress {
        position: Position { stage, group: group?, timing },
        display_name: display_name?,
    })
}

/// For a block that has the [`gate_fields`] and the [`after_approval_fields`].
pub fn to_approve(value: &Value) -> Config {
    let approvals = Vec::from_iter(gate_address(value).map(|it| Block::approve(0, "", it)));
    Config { approvals, ..config(value, Task::Approve, false) }
}
