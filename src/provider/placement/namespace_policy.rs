//! A managed namespace's `placement` block.

use serde_json::Value as Json;

use super::policy::{self, PLACEMENT, ROLLOUT_STRATEGY, TYPE};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::formats::{Length, OneOf};
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Text};

const SPEC: &str = "placementProfile.defaultClusterResourcePlacement";
const STRATEGY_NAME: Attribute<Text> = Attribute::new("cluster_update_strategy_name");

/// Whether ARM checks a property's name as the hub does is not known.
pub const ANY_PROPERTY_NAME: Length = Length(1..=317);

pub fn block() -> Field {
    let placement_type = Field::text(
        TYPE,
        OneOf(&["PickAll", "PickFixed"]),
        "`PickAll` takes every member that a `cluster_selector` matches, or every member if there \
         is none. `PickFixed` takes those in `cluster_names`. Changing it is an error: remove the \
         block and apply, then add the new one.",
    )
    .arm(format!("{SPEC}.policy.placementType"))
    .required()
    .default("PickAll");
    let toleration = "Lets `PickAll` take members that have a taint. One can be added, but never \
                      changed or removed.";
    let rollout = Field::block(
        ROLLOUT_STRATEGY,
        "How changes to the namespace reach the members.",
        rollout_fields().rule(check_rollout),
    );
    let fields = Fields::new([placement_type])
        .and(policy::fields(&format!("{SPEC}.policy."), ANY_PROPERTY_NAME, toleration))
        .and([rollout.blank_is_absent().preview().arm(format!("{SPEC}.rolloutStrategy"))])
        .rule(|block, report| policy::check(block, "\"PickAll\"", report));
    let description = "Which members get the namespace. Without this block it stays on the hub.";
    Field::block(PLACEMENT, description, fields).arm("properties.propagationPolicy")
}

pub fn rollout_fields() -> Fields {
    Fields::new([
        policy::rollout_type("Whether the hub rolls changes out by itself."),
        Field::text(
            STRATEGY_NAME,
            Length(1..=253),
            "The staged update strategy on the hub, for `External`.",
        )
        .arm("clusterUpdateStrategy.name"),
    ])
}

/// ARM asks for a type of propagation, and has only one.
pub fn name_its_type(body: &mut Json) {
    if let Some(Json::Object(policy)) = body.pointer_mut("/properties/propagationPolicy") {
        policy.entry("type").or_insert("Placement".into());
    }
}

fn check_rollout(strategy: &Value, report: &mut BlockDiagnostics) {
    let name = STRATEGY_NAME.of(strategy);
    match TYPE.known(strategy) {
        Some("External") if name.is_null() => {
            report.refuse(STRATEGY_NAME, format!("External needs {STRATEGY_NAME}."));
        }
        Some("RollingUpdate") if name.is_known() => {
            report.refuse(STRATEGY_NAME, format!("{STRATEGY_NAME} needs type = \"External\"."));
        }
        _ => {}
    }
}

/// Explains a change that the hub would refuse. Replacing the namespace for it could delete its
/// contents, so that is left to the user.
pub fn refuse_forbidden_change(plan: &ResourcePlan) -> Result<(), Diagnostic> {
    let (prior, planned) = (plan.fields.clean(plan.prior), plan.fields.clean(&plan.planned));
    let change = policy::forbidden_change(PLACEMENT.of(&prior), PLACEMENT.of(&planned));
    let Some((what, part)) = change else { return Ok(()) };
    let why = format!("The hub does not let a placement {what}. This is the placement now:");
    Err(Diagnostic::error("The placement cannot be changed in this way", why)
        .and(plan.prior_hcl(PLACEMENT))
        .and(
            "To change it anyway, remove the placement block and apply, then add the new one and \
             apply. In between the namespace leaves every member, and its contents may go with it.",
        )
        .at(PLACEMENT.then(part)))
}
