//! What every `placement` block has: which members are named, selected and tolerated.

use super::cluster_selector::{self, CLUSTER_SELECTOR, KEY, MATCH_LABELS, OPERATOR};
use crate::fleet::keyword::Keyword;
use crate::fleet::placement::{Placement, PlacementType, Toleration, TolerationOperator};
use crate::plugin::{Path, Value};
use crate::provider::schema::formats::{Format, LABEL_KEY, LABEL_VALUE, Name, OneOf, OrEmpty};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Blocks, Field, Fields, Text, Texts,
};

pub const PLACEMENT: Attribute<Block> = Attribute::new("placement");
pub const TYPE: Attribute<Text> = Attribute::new("type");
pub const DELETE_POLICY: Attribute<Text> = Attribute::new("delete_policy");
pub const CLUSTER_NAMES: Attribute<Texts> = Attribute::new("cluster_names");
pub const ROLLOUT_STRATEGY: Attribute<Block> = Attribute::new("rollout_strategy");
pub const TOLERATION: Attribute<Blocks> = Attribute::new("toleration");
pub const VALUE: Attribute<Text> = Attribute::new("value");
pub const EFFECT: Attribute<Text> = Attribute::new("effect");

/// The fields that follow `type`, for the policy at `path`, which is empty or ends in a dot.
pub fn fields(path: &str, property_name: impl Format, toleration: &str) -> [Field; 3] {
    [
        Field::list(CLUSTER_NAMES, Name(50), "The members, by name, for `PickFixed`.")
            .arm(format!("{path}clusterNames"))
            .never_empty()
            .at_most(100),
        cluster_selector::blocks(property_name).arm(format!(
            "{path}affinity.clusterAffinity.\
             requiredDuringSchedulingIgnoredDuringExecution.clusterSelectorTerms"
        )),
        tolerations(toleration).arm(format!("{path}tolerations")),
    ]
}

/// The `type` of a `rollout_strategy` block.
pub fn rollout_type(description: &str) -> Field {
    let types = OneOf(&["RollingUpdate", "External"]);
    Field::text(TYPE, types, description).arm("type").default("RollingUpdate")
}

fn tolerations(description: &str) -> Field {
    let fields = Fields::new([
        Field::text(
            KEY,
            OrEmpty(LABEL_KEY),
            "The taint's key. `Exists` with no key tolerates every taint.",
        )
        .arm("key")
        .service_default(""),
        Field::text(
            OPERATOR,
            OneOf(&["Equal", "Exists"]),
            "Whether the taint's value must match too.",
        )
        .arm("operator")
        .default("Equal"),
        Field::text(VALUE, LABEL_VALUE, "The taint's value, for `Equal`.")
            .arm("value")
            .service_default(""),
        Field::text(
            EFFECT,
            OrEmpty(OneOf(&["NoSchedule"])),
            "The taint's effect. Without it, any.",
        )
        .arm("effect")
        .service_default(""),
    ]);
    Field::blocks(TOLERATION, description, fields.rule(check_toleration)).at_most(100)
}

/// Checks what [`fields`] declares. `by_rule` names the types that take selectors.
pub fn check(placement: &Value, by_rule: &str, report: &mut BlockDiagnostics) {
    let names = CLUSTER_NAMES.value(placement);
    match TYPE.of(placement).keyword().known() {
        Some(PlacementType::PickFixed) => {
            if names.is_null() {
                report.refuse(CLUSTER_NAMES, "PickFixed needs cluster_names.");
            }
            for (block, inside) in [(CLUSTER_SELECTOR, MATCH_LABELS.name), (TOLERATION, KEY.name)] {
                if let Some((first, _)) = block.each(placement).next() {
                    let fixed = PlacementType::PickFixed.as_str();
                    let why =
                        format!("{block} needs type = {by_rule}. {fixed} looks at names alone.");
                    report.refuse(first.attribute(inside), why);
                }
            }
        }
        Some(_) if names.is_set() => {
            report.refuse(CLUSTER_NAMES, "cluster_names needs type = \"PickFixed\".");
        }
        _ => {}
    }
    let names = names.items().iter().enumerate();
    report.refuse_repeats(
        names.map(|(index, name)| (Path::to(CLUSTER_NAMES).index(index), name.as_str())),
        |name| format!("{name:?} is already in the list. Name each member once."),
    );
    report.refuse_repeats(
        TOLERATION.each(placement).map(|(path, it)| (path.attribute(KEY), read_toleration(it))),
        |_| "The same toleration is already there. Give each one once.".to_owned(),
    );
}

fn check_toleration(toleration: &Value, report: &mut BlockDiagnostics) {
    let is_blank = |part: Attribute<Text>| part.of(toleration).or_default().map(str::is_empty);
    match OPERATOR.of(toleration).keyword().known() {
        Some(TolerationOperator::Exists) if is_blank(VALUE) == Some(false) => {
            report.refuse(VALUE, "Exists takes no value. To match one, use operator = \"Equal\".");
        }
        Some(TolerationOperator::Equal) if is_blank(KEY) == Some(true) => {
            let why = "Equal needs a key. To tolerate every taint, use operator = \"Exists\".";
            report.refuse(KEY, why);
        }
        _ => {}
    }
}

/// A change between two clean blocks that the hub is sure to refuse: what it would do, such as
/// "change its type", and the part of the block at fault.
pub fn forbidden_change(before: &Value, after: &Value) -> Option<(&'static str, Path)> {
    if !before.is_set() || !after.is_set() {
        return None;
    }
    if TYPE.of(after).is_known() && TYPE.of(after) != TYPE.of(before) {
        return Some(("change its type", TYPE.into()));
    }
    let [old, new] = [before, after].map(|block| TOLERATION.read(block, read_toleration));
    let (old, new) = (old?, new?);
    (old.iter().any(|it| !new.contains(it)))
        .then(|| ("change or lose a toleration", Path::default()))
}

/// Reads `type` and what [`fields`] declares.
pub fn read(block: &Value) -> Option<Placement> {
    Some(Placement {
        placement_type: TYPE.of(block).keyword().known()?,
        cluster_names: CLUSTER_NAMES.of(block).or_default()?,
        cluster_selectors: CLUSTER_SELECTOR.read(block, cluster_selector::read)?,
        tolerations: TOLERATION.read(block, read_toleration)?,
        ..Placement::default()
    })
}

fn read_toleration(block: &Value) -> Option<Toleration> {
    Some(Toleration {
        key: KEY.of(block).parse().or_default()?,
        operator: OPERATOR.of(block).keyword().or_default()?,
        value: VALUE.of(block).parse().or_default()?,
        effect: EFFECT.of(block).parse().or_default()?,
    })
}
