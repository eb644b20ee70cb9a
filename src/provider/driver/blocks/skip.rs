//! The `skip` block. That of an upgrade has a target, and that of a single run has none.

use super::gate::TYPE;
use super::target::{self, TARGET};
use crate::fleet::engine::Block;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::Skip;
use crate::plugin::Value;
use crate::provider::schema::formats::{Name, OneOf};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, Blocks, Field, Fields};

pub const SKIP: Attribute<Blocks> = Attribute::new("skip");

const KIND: OneOf = OneOf(&["Member", "Group", "Stage", "AfterStageWait"]);

pub fn of_run() -> Field {
    with(Fields::new([]))
}

pub fn of_upgrade() -> Field {
    with(target::fields(target::OF_UPGRADE))
}

fn with(target: Fields) -> Field {
    let about = "A part of the run to pass over, with its gates. It can be added while the run is \
        under way, and cannot be undone. A cluster in mid-upgrade is not cut short.";
    let part = [
        Field::text(TYPE, KIND, "What to skip.").required(),
        Field::text(NAME, Name(50), "Its name. A wait has the name of its stage.").required(),
    ];
    Field::blocks(SKIP, about, target.and(part))
}

pub fn read(value: &Value) -> Vec<Block<Skip>> {
    SKIP.known(value, |index, it| {
        let target = if TARGET.exists_in(it) { TARGET.known(it)? } else { "" };
        let (kind, name) = (TYPE.of(it).keyword().known()?, NAME.known(it)?.to_owned());
        Some(Block::skip(index, target, Skip { kind, name }))
    })
}

/// The blocks that ask for these skips, in the hop with this target if there is one.
pub fn hcl(target: Option<&str>, skips: &[Skip]) -> String {
    let block = |it: &Skip| {
        Value::object([TARGET.is(target), TYPE.is(it.kind.as_str()), NAME.is(it.name.as_str())])
    };
    let field = if target.is_some() { of_upgrade() } else { of_run() };
    field.hcl(&Value::list(skips.iter().map(block)))
}
