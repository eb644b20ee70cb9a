//! The fields of `aksfleet_membership`.

use std::collections::HashMap;

use crate::arm::ResourceId;
use crate::plugin::{Path, Value};
use crate::provider::lifecycle::force_destroy;
use crate::provider::members::fields::{self as member, CLUSTER, LONGEST_NAME};
use crate::provider::schema::formats::{AnyText, ArmId, COUNT_OR_PERCENTAGE, Format, Name};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Field, Fields, Flag, ObjectMap, Text, TextMap,
};

pub const MEMBERS: Attribute<ObjectMap> = Attribute::new("members");
pub const MAX_REMOVALS: Attribute<Text> = Attribute::new("max_removals");
pub const ADOPT_EXISTING: Attribute<Flag> = Attribute::new("adopt_existing");
pub const REMOVALS: Attribute<Text> = Attribute::new("removals");
pub const UNFINISHED: Attribute<TextMap> = Attribute::new("unfinished_members");

pub const DEFAULT_MAX_REMOVALS: &str = "10%";
const MOST_MEMBERS: usize = 1000;

pub fn all() -> Fields {
    let members = format!(
        "By name, at most {MOST_MEMBERS} members. A name must be {}. A member that gets another \
         cluster leaves the fleet and joins again.",
        Name(LONGEST_NAME).rule().unwrap_or_default()
    );
    Fields::new([
        Field::text(
            NAME,
            Name(50),
            "It tells the memberships of a fleet apart. Azure stores none.",
        )
        .required(),
        Field::text(FLEET_ID, ArmId([ids::FLEET]), "The fleet.").required().forces_replacement(),
        Field::keyed(MEMBERS, members, member::arguments()).required(),
        Field::text(
            MAX_REMOVALS,
            COUNT_OR_PERCENTAGE,
            "How many of its members one apply or destroy may take out of the fleet. A share is \
             rounded up. An apply that would leave it with no member needs a number, or `100%`.",
        )
        .default(DEFAULT_MAX_REMOVALS),
        Field::flag(
            ADOPT_EXISTING,
            "Whether to take over a member that is in the fleet already, with this name and this \
             cluster. It then gets this group and these labels.",
        )
        .default(false),
        force_destroy(
            "Whether a destroy may remove more than `max_removals`, and a member may leave while a \
             run that is under way has yet to upgrade it.",
        ),
        Field::output(ID, "`<fleet id>/memberships/<name>`, which is also the id to import."),
        Field::output(
            REMOVALS,
            "The members that the last change takes out of the fleet. An apply that would take \
             out any other is refused.",
        ),
        Field::map(
            UNFINISHED,
            AnyText,
            AnyText,
            "By name, the provisioning state of each member that has failed or is still busy. The \
             next apply sends it again, or waits for it.",
        )
        .computed(),
    ])
    .rule(check_members)
}

pub fn id_of(fleet: &ResourceId, name: &str) -> String {
    format!("{fleet}/memberships/{name}")
}

pub fn path(member: &str) -> Path {
    Path::to(MEMBERS).key(member)
}

pub fn listed(membership: &Value) -> impl Iterator<Item = (&str, &Value)> {
    MEMBERS.value(membership).entries()
}

pub fn lists(membership: &Value, name: &str) -> bool {
    !MEMBERS.value(membership).get(name).is_null()
}

fn check_members(membership: &Value, report: &mut BlockDiagnostics) {
    if let Some((name, _)) = listed(membership).nth(MOST_MEMBERS) {
        let count = listed(membership).count();
        let why = format!(
            "A fleet takes {MOST_MEMBERS} members, and this has {count}, so {name:?} is one too \
             many. Put the rest in another fleet."
        );
        return report.refuse(path(name), why);
    }
    let mut holders = HashMap::new();
    for (name, entry) in listed(membership) {
        if let Err(why) = Name(LONGEST_NAME).clean(name) {
            report.refuse(path(name), why);
        }
        // OpenTofu crashes on the plan of a null entry.
        if entry.is_null() {
            let why = format!(
                "The member {name:?} is null. Leave it out of the map, such as with an `if` at the \
                 end of a `for` expression."
            );
            report.refuse(path(name), why);
        }
        let holder = ids::known(entry, CLUSTER).and_then(|cluster| holders.insert(cluster, name));
        if let Some(holder) = holder {
            let why =
                format!("The members {holder:?} and {name:?} have the same cluster. Keep one.");
            report.refuse(path(name).attribute(CLUSTER), why);
        }
    }
}
