//! The `approve` block of an upgrade or a release.

use super::gate;
use super::target::{self, TARGET};
use crate::fleet::engine::Block;
use crate::fleet::run::GateAddress;
use crate::plugin::Value;
use crate::provider::schema::formats::Length;
use crate::provider::schema::{Attribute, Blocks, Field, Fields, Flag, Text};

pub const APPROVE: Attribute<Blocks> = Attribute::new("approve");
pub const REFERENCE: Attribute<Text> = Attribute::new("reference");
const ALL_HOPS: Attribute<Flag> = Attribute::new("all_hops");

/// It has every field that a release's has.
pub fn of_upgrade() -> Field {
    let about = "Whether it counts for every hop of the request that ends at `target`.";
    let address = target::fields(target::OF_UPGRADE).and(gate::address_fields());
    with(address.and([Field::flag(ALL_HOPS, about)]))
}

/// `address` names the target and the gate.
pub fn with(address: Fields) -> Field {
    let reference = "Shown in `approvals` and the report, such as the number of a change request.";
    let about = "Approves one gate when the run reaches it, whatever its health checks say. The \
        blocks need no order.";
    Field::blocks(APPROVE, about, address.and([Field::text(REFERENCE, Length(1..=200), reference)]))
}

pub fn read(value: &Value) -> Vec<Block<GateAddress>> {
    APPROVE.known(value, |index, it| {
        Some(Block {
            all_hops: ALL_HOPS.exists_in(it) && ALL_HOPS.is_true(it),
            reference: REFERENCE.known(it).map(|it| it.trim().to_owned()),
            ..Block::approve(index, TARGET.known(it)?, gate::address(it)?)
        })
    })
}
