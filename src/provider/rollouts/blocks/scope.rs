//! `scope`: what a plan says that one run will do, to which clusters and in which order.
//!
//! The apply of a new resource learns nothing from its plan, except that the CLI refuses it if a
//! known value has changed. So the scope is a planned value, and that keeps an apply inside it.

use crate::fleet::engine::Scope;
use crate::plugin::Value;
use crate::provider::driver::common::{GUARANTEE, assignment};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Object, Text, TextMap, Texts};

pub const SCOPE: Attribute<Object> = Attribute::new("scope");
pub const UPGRADE: Attribute<Text> = Attribute::new("upgrade");
const STAGES: Attribute<Texts> = Attribute::new("stages");
const MEMBERS: Attribute<TextMap> = Attribute::new("members");

pub fn field() -> Field {
    let fields = [
        upgrade_field(),
        Field::list(STAGES, AnyText, "A line for each stage, with its groups, limits and gates."),
        Field::map(MEMBERS, AnyText, AnyText, "Each member's stage, group and cluster."),
    ];
    let description = format!("What the plan showed that the run would do. {GUARANTEE}");
    Field::object(SCOPE, description, fields).computed().stable()
}

pub fn upgrade_field() -> Field {
    Field::output(UPGRADE, "What is done to each cluster, such as `Full 1.33.2`.")
}

pub fn to_value(Scope { update, strategy, members }: &Scope) -> Value {
    let members = members
        .as_ref()
        .map(|all| Value::object(all.iter().map(|(k, v)| (k, assignment(v).into()))));
    Value::object([
        UPGRADE.is(update.as_ref().map_or(Value::Unknown, |it| it.to_string().into())),
        STAGES.is(strategy.as_ref().map_or(Value::Unknown, |it| Value::list(it.outline()))),
        MEMBERS.is(members.unwrap_or(Value::Unknown)),
    ])
}
