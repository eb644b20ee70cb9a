//! A namespace's `placement` block: which members get it.

use serde_json::Value as Json;

use super::cluster_selector;
use crate::fleet::placement::{Placement, Toleration};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::blocks::{each, keyword, known, optional, text};
use crate::provider::schema::formats::{LABEL_KEY, LABEL_VALUE, Length, Name, OneOf, OrEmpty};
use crate::provider::schema::{BlockDiagnostics, Field, Fields};

const BLOCK: &str = "placement";
const SPEC: &str = "placementProfile.defaultClusterResourcePlacement";
const STRATEGY_NAME: &str = "cluster_update_strategy_name";

pub fn block() -> Field {
    let fields = Fields::new([
        Field::text(
            "type",
            OneOf(&["PickAll", "PickFixed"]),
            "`PickAll` takes every member that a `cluster_selector` matches, or every member if \
             there is none. `PickFixed` takes those in `cluster_names`. Changing it is an error: \
             remove the block and apply, then add the new one.",
        )
        .arm(format!("{SPEC}.policy.placementType"))
        .required()
        .default("PickAll"),
        Field::list("cluster_names", Name(50), "The members, by name, for `PickFixed`.")
            .arm(format!("{SPEC}.policy.clusterNames"))
            .never_empty()
            .at_most(100),
        cluster_selector::blocks().arm(format!(
            "{SPEC}.policy.affinity.clusterAffinity.\
             requiredDuringSchedulingIgnoredDuringExecution.clusterSelectorTerms"
        )),
        tolerations().arm(format!("{SPEC}.policy.tolerations")),
        rollout_strategy().arm(format!("{SPEC}.rolloutStrategy")),
    ]);
    let description = "Which members get the namespace. Without this block it stays on the hub.";
    Field::block(BLOCK, description, fields.rule(check)).arm("properties.propagationPolicy")
}

/// ARM asks for a type of propagation, and has only one.
pub fn name_its_type(body: &mut Json) {
    if let Some(Json::Object(policy)) = body.pointer_mut("/properties/propagationPolicy") {
        policy.entry("type").or_insert("Placement".into());
    }
}

fn tolerations() -> Field {
    let fields = Fields::new([
        Field::text(
            "key",
            OrEmpty(LABEL_KEY),
            "The taint's key. `Exists` with no key tolerates every taint.",
        )
        .arm("key")
        .service_default(""),
        Field::text(
            "operator",
            OneOf(&["Equal", "Exists"]),
            "Whether the taint's value must match too.",
        )
        .arm("operator")
        .default("Equal"),
        Field::text("value", LABEL_VALUE, "The taint's value, for `Equal`.")
            .arm("value")
            .service_default(""),
        Field::text(
            "effect",
            OrEmpty(OneOf(&["NoSchedule"])),
            "The taint's effect. Without it, any.",
        )
        .arm("effect")
        .service_default(""),
    ]);
    let description = "Lets `PickAll` take members that have a taint. One can be added, but never \
                       changed or removed.";
    Field::blocks("toleration", description, fields.rule(check_toleration)).at_most(100)
}

fn rollout_strategy() -> Field {
    let fields = Fields::new([
        Field::text(
            "type",
            OneOf(&["RollingUpdate", "External"]),
            "Whether the hub rolls changes out by itself.",
        )
        .arm("type")
        .default("RollingUpdate"),
        Field::text(
            STRATEGY_NAME,
            Length(1..=253),
            "The staged update strategy on the hub, for `External`.",
        )
        .arm("clusterUpdateStrategy.name"),
    ]);
    Field::block(
        "rollout_strategy",
        "How changes to the namespace reach the members.",
        fields.rule(check_rollout),
    )
    .blank_is_absent()
    .preview()
}

fn check(placement: &Value, report: &mut BlockDiagnostics) {
    let (at, names) = (Path::to("cluster_names"), placement.get("cluster_names"));
    match placement.text("type") {
        Some("PickAll") if names.is_set() => {
            report.refuse(at.clone(), "cluster_names needs type = \"PickFixed\".")
        }
        Some("PickFixed") => {
            if names.is_null() {
                report.refuse(at.clone(), "PickFixed needs cluster_names.");
            }
            for (block, inside) in [("cluster_selector", "match_labels"), ("toleration", "key")] {
                if !placement.get(block).items().is_empty() {
                    let why = format!(
                        "{block} needs type = \"PickAll\". PickFixed looks at names alone."
                    );
                    report.refuse(Path::to(block).index(0).attribute(inside), why);
                }
            }
        }
        _ => {}
    }
    report.refuse_repeats(
        names.items().iter().enumerate().map(|(index, name)| (at.index(index), name.as_str())),
        |name| format!("{name:?} is already in the list. Name each member once."),
    );
    let tolerations = placement.get("toleration").items().iter().enumerate();
    let key_at = |index| Path::to("toleration").index(index).attribute("key");
    report.refuse_repeats(tolerations.map(|(index, it)| (key_at(index), meaning(it))), |_| {
        "The same toleration is already there. Give each one once.".to_owned()
    });
}

fn check_toleration(toleration: &Value, report: &mut BlockDiagnostics) {
    let is_blank = |name| toleration.get(name).is_null() || toleration.text(name) == Some("");
    match toleration.text("operator") {
        Some("Exists") if !is_blank("value") && toleration.get("value").is_set() => {
            report.refuse(
                Path::to("value"),
                "Exists takes no value. To match one, use operator = \"Equal\".",
            );
        }
        Some("Equal") if is_blank("key") => {
            report.refuse(
                Path::to("key"),
                "Equal needs a key. To tolerate every taint, use operator = \"Exists\".",
            );
        }
        _ => {}
    }
}

fn check_rollout(strategy: &Value, report: &mut BlockDiagnostics) {
    let (at, name) = (Path::to(STRATEGY_NAME), strategy.get(STRATEGY_NAME));
    match strategy.text("type") {
        Some("External") if name.is_null() => {
            report.refuse(at, format!("External needs {STRATEGY_NAME}."))
        }
        Some("RollingUpdate") if name.is_set() => {
            report.refuse(at, format!("{STRATEGY_NAME} needs type = \"External\"."))
        }
        _ => {}
    }
}

/// A clean toleration in a form that compares by meaning, if all of it is known.
fn meaning(toleration: &Value) -> Option<[&str; 4]> {
    let parts = ["key", "operator", "value", "effect"]
        .map(|name| toleration.text(name).unwrap_or_default());
    toleration.is_wholly_known().then_some(parts)
}

/// Explains a change that the hub would refuse. Replacing the namespace for it could delete its
/// contents, so that is left to the user.
pub fn refuse_forbidden_change(plan: &ResourcePlan) -> Result<(), Diagnostic> {
    let (prior, planned) = (plan.fields.clean(plan.prior), plan.fields.clean(&plan.planned));
    let (before, after) = (prior.block(BLOCK), planned.block(BLOCK));
    if !before.is_set() || !after.is_set() {
        return Ok(());
    }
    let kept = after.get("toleration");
    let is_lost = |old| !kept.items().iter().any(|new| meaning(new) == meaning(old));
    let (what, at) = if after.get("type").is_set() && after.get("type") != before.get("type") {
        ("change its type", Path::to(BLOCK).index(0).attribute("type"))
    } else if kept.is_wholly_known() && before.get("toleration").items().iter().any(is_lost) {
        ("change or lose a toleration", Path::to(BLOCK).index(0))
    } else {
        return Ok(());
    };
    let why = format!("The hub does not let a placement {what}. This is the placement now:");
    Err(Diagnostic::error("The placement cannot be changed in this way", why)
        .and(plan.prior_hcl(BLOCK))
        .and(
            "To change it anyway, remove the placement block and apply, then add the new one and \
             apply. In between the namespace leaves every member, and its contents may go with it.",
        )
        .at(at))
}

/// Reads one `placement` block. Its `rollout_strategy` may be unknown.
pub fn read(block: &Value) -> Option<Placement> {
    Some(Placement {
        placement_type: keyword(block.text("type")?)?,
        cluster_names: each(block.get("cluster_names"), text)?,
        cluster_selectors: each(block.get("cluster_selector"), cluster_selector::read)?,
        tolerations: each(block.get("toleration"), read_toleration)?,
        ..Placement::default()
    })
}

fn read_toleration(block: &Value) -> Option<Toleration> {
    let or_empty = |name| Some(text(known(block.get(name))?).unwrap_or_default());
    Some(Toleration {
        key: or_empty("key")?,
        operator: optional(block, "operator", keyword)?.unwrap_or_default(),
        value: or_empty("value")?,
        effect: or_empty("effect")?,
    })
}
