//! The attributes and limits that belong to more than one kind of resource that moves runs.

use jiff::SignedDuration;

use crate::fleet::engine::Assignment;
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Text, TextMap, Texts, Timeout};

pub const STATE: Attribute<Text> = Attribute::new("state");
pub const TRIGGERS: Attribute<TextMap> = Attribute::new("triggers");
pub const FAILED_MEMBERS: Attribute<Texts> = Attribute::new("failed_members");
/// A release has no version.
pub const VERSION: Attribute<Text> = Attribute::new("kubernetes_version");
/// Only a release has these two.
pub const ROLL_BACK_TO: Attribute<Text> = Attribute::new("roll_back_to");
pub const PLACEMENT_ID: Attribute<Text> = Attribute::new("placement_id");

/// The default limit on following a run.
pub const DAY: SignedDuration = SignedDuration::from_hours(24);

pub const TIMEOUTS: [Timeout; 3] =
    [Timeout::new("create", DAY), Timeout::READ, Timeout::new("update", DAY)];

/// Said of a planned value that holds an apply to its plan.
pub const GUARANTEE: &str = "If it is no longer true when a saved plan is applied, the CLI \
                             refuses that plan as inconsistent, and says what has moved.";

pub fn failed_members() -> Field {
    Field::list(FAILED_MEMBERS, AnyText, "The members on which it has failed.").computed()
}

/// A member's stage, group and cluster, as the `scope` of a run has them.
pub fn assignment(Assignment { cluster, place }: &Assignment) -> String {
    let group = place.group.as_ref().map(|group| format!("/{group}")).unwrap_or_default();
    format!("{}{group}: {}", place.stage, cluster.name())
}
