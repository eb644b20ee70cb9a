//! The arguments and exports of `aksfleet_placement`.

use serde_json::Value as Json;

use super::policy::{self, LARGEST_NUMBER};
use super::{Workload, selectors};
use crate::plugin::Value;
use crate::provider::lifecycle::HubObject;
use crate::provider::placement::policy::{
    CLUSTER_NAMES, DELETE_POLICY, PLACEMENT, ROLLOUT_STRATEGY, TYPE,
};
use crate::provider::schema::formats::{AnyText, COUNT_OR_PERCENTAGE, OneOf};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Codec, Field, Fields, Int, Text, TextMap,
};

pub const MAX_REMOVALS: Attribute<Int> = Attribute::new("max_removals");
pub const WAIT_FOR: Attribute<Text> = Attribute::new("wait_for");
pub const TRIGGERS: Attribute<TextMap> = Attribute::new("triggers");
pub const RESOURCE_INDEX: Attribute<Text> = Attribute::new("observed_resource_index");
const ROLLING_UPDATE: Attribute<Block> = Attribute::new("rolling_update");

pub const KEEP: &str = "Keep";

/// The hub takes a number or a percentage, and no number in quotes.
const INT_OR_STRING: Codec = Codec {
    read: |json| json.as_str().map_or_else(|| json.to_string(), str::to_owned).into(),
    write: |text| {
        let text = text.as_str().unwrap_or_default();
        text.parse::<i64>().map_or_else(|_| text.into(), Json::from)
    },
};

pub fn all() -> Fields {
    let arguments = [
        selectors::blocks(),
        policy::block().required().never_empty(),
        rolling_update(),
        apply_strategy(),
        Field::text(
            DELETE_POLICY,
            OneOf(&[KEEP, "Delete"]),
            "Whether destroying or replacing the placement asks the hub to leave its objects on \
             the members, or to delete them. It must be applied before it counts. A member that \
             the `placement` block no longer picks loses the objects either way.",
        )
        .arm("spec.deletePolicy")
        .default(KEEP),
        Field::int(
            MAX_REMOVALS,
            0..=LARGEST_NUMBER,
            "The most clusters that one change may take the objects off. A plan that passes it \
             fails, and the apply checks again. With `delete_policy = \"Delete\"` it also limits a \
             replacement or a destroy.",
        ),
        Field::text(
            WAIT_FOR,
            OneOf(&["available", "applied", "scheduled", "nothing"]),
            "How far the objects must get on every picked member before the apply goes on.",
        )
        .default("available"),
        Field::map(
            TRIGGERS,
            AnyText,
            AnyText,
            "A change in these makes the apply wait again, for a new release of the same objects.",
        ),
    ];
    Fields::new(HubObject::<Workload>::address_fields())
        .and(arguments)
        .and(exports())
        .rule(selectors::check_all)
        .rule(check_rollout)
}

fn rolling_update() -> Field {
    let amount = |name, path, description| {
        Field::text(name, COUNT_OR_PERCENTAGE, description)
            .arm_as(path, INT_OR_STRING)
            .service_default("25%")
    };
    let fields = [
        amount(
            "max_unavailable",
            "maxUnavailable",
            "How many of the picked members may be unavailable during a change.",
        ),
        amount(
            "max_surge",
            "maxSurge",
            "How many members beyond the wanted number may have the objects during a change.",
        ),
        Field::int(
            "unavailable_period_seconds",
            0..=LARGEST_NUMBER,
            "How long the hub waits before it counts an object whose health it cannot track as \
             available.",
        )
        .arm("unavailablePeriodSeconds")
        .service_default(60),
    ];
    Field::block(ROLLING_UPDATE, "How fast a change goes from member to member.", fields)
        .arm("spec.strategy.rollingUpdate")
        .blank_is_absent()
}

fn apply_strategy() -> Field {
    let choice = |name, path, words: &'static [&'static str], description| {
        Field::text(name, OneOf(words), description).arm(path).service_default(words[0])
    };
    let fields = [
        choice(
            "type",
            "type",
            &["ClientSideApply", "ServerSideApply", "ReportDiff"],
            "How a member applies the objects. `ReportDiff` applies nothing, and reports in \
             `problems` what differs.",
        ),
        choice(
            "when_to_apply",
            "whenToApply",
            &["Always", "IfNotDrifted"],
            "Whether to overwrite a change that was made on a member.",
        ),
        choice(
            "when_to_take_over",
            "whenToTakeOver",
            &["Always", "IfNoDiff", "Never"],
            "Whether to take over an object that a member already has.",
        ),
        choice(
            "comparison_option",
            "comparisonOption",
            &["PartialComparison", "FullComparison"],
            "Whether only the fields that the hub's object sets are compared, or all fields.",
        ),
        Field::flag("allow_co_ownership", "Whether to apply an object that has another owner.")
            .arm("allowCoOwnership")
            .service_default(false),
    ];
    Field::block("apply_strategy", "How the objects are applied on each member.", fields)
        .arm("spec.strategy.applyStrategy")
        .blank_is_absent()
}

fn exports() -> impl Iterator<Item = Field> {
    let part = |name, description| Field::output(name, description).arm(name);
    let object = [
        part("api_version", "Its `apiVersion`."),
        part("kind", "Its `kind`."),
        part("namespace", "Its namespace, if it lies in one."),
        part("name", "Its name."),
    ];
    let exports = [
        Field::list(CLUSTER_NAMES, AnyText, "The members that the hub has picked, sorted."),
        Field::blocks("selected_resources", "The objects that it places.", object),
        Field::output(
            "state",
            "`Pending` until the hub has made its picks, and then `Scheduled`, `Applied` and \
             `Available` or `DiffReported`. It is `Unschedulable` while it has too few members, \
             and `Failed` while a member cannot apply an object.",
        ),
        Field::map(
            "problems",
            AnyText,
            AnyText,
            "By member, one line with the object that is in trouble and the hub's message.",
        ),
        Field::output(RESOURCE_INDEX, "Changes whenever the hub notices a change in the objects."),
    ];
    exports.into_iter().map(|field| field.clone().arm(format!("status.{}", field.name)).computed())
}

fn check_rollout(workload: &Value, report: &mut BlockDiagnostics) {
    let is_external = policy::is_external(PLACEMENT.of(workload)) == Some(true);
    if is_external && ROLLING_UPDATE.of(workload).is_set() {
        report.refuse(
            PLACEMENT.then(ROLLOUT_STRATEGY.then(TYPE)),
            format!("External leaves the pace to a staged update run, so remove {ROLLING_UPDATE}."),
        );
    }
}
