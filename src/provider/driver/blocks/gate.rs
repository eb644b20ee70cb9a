//! The attributes that name a gate in a configuration, and those that describe one in a state.

use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::Position;
use crate::fleet::run::{Gate, GateAddress};
use crate::plugin::Value;
use crate::provider::schema::formats::{Length, Name, OneOf};
use crate::provider::schema::ids::ID;
use crate::provider::schema::{Attribute, Blocks, Field, Text};

pub const PENDING_GATES: Attribute<Blocks> = Attribute::new("pending_gates");
pub const TYPE: Attribute<Text> = Attribute::new("type");
pub const STAGE: Attribute<Text> = Attribute::new("stage");
pub const GROUP: Attribute<Text> = Attribute::new("group");
pub const TIMING: Attribute<Text> = Attribute::new("timing");
pub const DISPLAY_NAME: Attribute<Text> = Attribute::new("display_name");

pub fn address_fields() -> [Field; 4] {
    [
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

/// `None` while a part of the address is unknown.
pub fn address(config: &Value) -> Option<GateAddress> {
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

/// Where a gate is and what it is.
pub fn outputs() -> [Field; 6] {
    const PLACE: &str = "properties.target.updateRunProperties";
    [
        Field::output(ID, "The gate's id.").arm("id"),
        Field::output(DISPLAY_NAME, "What approvers see.").arm("properties.displayName"),
        Field::output(TYPE, "`Approval` or `ScheduledStart`.").arm("properties.gateType"),
        Field::output(STAGE, "Its stage.").arm(format!("{PLACE}.stage")),
        Field::output(GROUP, "Its group, unless it is the stage's.").arm(format!("{PLACE}.group")),
        Field::output(TIMING, "`Before` or `After`.").arm(format!("{PLACE}.timing")),
    ]
}

/// The entries of the [`outputs`].
pub fn entries(gate: &Gate) -> [(&'static str, Value); 6] {
    let [name, stage, group, timing] = place(&gate.position, &gate.display_name);
    [ID.is(gate.id.clone()), name, TYPE.is(gate.kind.as_str()), stage, group, timing]
}

/// The entries that say which gate is meant.
pub fn place(at: &Position, name: &Option<String>) -> [(&'static str, Value); 4] {
    [
        DISPLAY_NAME.is(name.as_deref()),
        STAGE.is(at.stage.as_str()),
        GROUP.is(at.group.as_deref()),
        TIMING.is(at.timing.as_str()),
    ]
}
