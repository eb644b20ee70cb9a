//! A workload's `placement` block: a managed namespace's, with `PickN` added.

use crate::fleet::placement::{
    Placement, PlacementType, Preference, PropertySorter, TopologySpread,
};
use crate::plugin::{Path, Value};
use crate::provider::placement::cluster_selector::{
    MATCH_LABELS, label_tests, read_label_tests, tests_no_label,
};
use crate::provider::placement::policy::{self, PLACEMENT, ROLLOUT_STRATEGY, TYPE};
use crate::provider::schema::formats::{Format, LABEL_KEY, OneOf, PROPERTY_NAME};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Blocks, Field, Fields, Int, Text,
};

const NUMBER_OF_CLUSTERS: Attribute<Int> = Attribute::new("number_of_clusters");
const PREFERENCE: Attribute<Blocks> = Attribute::new("preference");
const WEIGHT: Attribute<Int> = Attribute::new("weight");
const PROPERTY_SORTER: Attribute<Block> = Attribute::new("property_sorter");
const SORT_ORDER: Attribute<Text> = Attribute::new("sort_order");
const TOPOLOGY_SPREAD: Attribute<Blocks> = Attribute::new("topology_spread");
const TOPOLOGY_KEY: Attribute<Text> = Attribute::new("topology_key");
const MAX_SKEW: Attribute<Int> = Attribute::new("max_skew");
const WHEN_UNSATISFIABLE: Attribute<Text> = Attribute::new("when_unsatisfiable");

/// The hub's whole numbers have 32 bits.
pub const LARGEST_NUMBER: i64 = i32::MAX as i64;

pub fn block() -> Field {
    let rollout_type = policy::rollout_type(
        "Whether the hub rolls changes out by itself. With `External` it waits for an \
         `aksfleet_release`, so an apply waits only until the placement is scheduled. Going back \
         from `External` needs a new placement.",
    );
    block_with(PROPERTY_NAME, Fields::new([rollout_type]))
}

/// The block with its own rule for the names of tested properties, and its own `rollout_strategy`.
pub fn block_with(property_name: impl Format, rollout: Fields) -> Field {
    let placement_type = Field::text(
        TYPE,
        OneOf(&["PickAll", "PickFixed", "PickN"]),
        "`PickAll` takes every member that a `cluster_selector` matches, or every member if there \
         is none. `PickN` takes the best `number_of_clusters` of those. `PickFixed` takes those in \
         `cluster_names`. Changing it needs a new placement.",
    )
    .arm("placementType")
    .required()
    .default("PickAll");
    let number =
        Field::int(NUMBER_OF_CLUSTERS, 0..=LARGEST_NUMBER, "How many members `PickN` takes.");
    let toleration = "Lets `PickAll` and `PickN` take members that have a taint. Changing or \
                      removing one needs a new placement.";
    let rollout = Field::block(ROLLOUT_STRATEGY, "How changes reach the members.", rollout);
    let fields = Fields::new([placement_type, number.arm("numberOfClusters")])
        .and(policy::fields("", property_name, toleration))
        .and([preferences(), topology_spreads(), rollout.blank_is_absent().arm("rolloutStrategy")])
        .rule(|block, report| policy::check(block, "\"PickAll\" or \"PickN\"", report))
        .rule(check);
    Field::block(PLACEMENT, "Which members get the objects.", fields).arm("spec.policy")
}

fn preferences() -> Field {
    let sorter = [
        Field::text(
            NAME,
            PROPERTY_NAME,
            "The property, such as `resources.kubernetes-fleet.io/available-cpu`.",
        )
        .arm("name")
        .required(),
        Field::text(
            SORT_ORDER,
            OneOf(&["Ascending", "Descending"]),
            "`Descending` gives the whole weight to the greatest value, and `Ascending` to the \
             least.",
        )
        .arm("sortOrder")
        .required(),
    ];
    let sorter = Field::block(
        PROPERTY_SORTER,
        "Scales the weight by where a member's property lies among those of all members.",
        sorter,
    );
    let weight = Field::int(WEIGHT, -100..=100, "What a matching member adds to its score.");
    let fields = label_tests("preference.labelSelector", "a member")
        .led_by([weight.arm("weight").required()])
        .and([sorter.arm("preference.propertySorter")])
        .rule(check_preference);
    let description =
        "Ranks members for `PickN`. It needs a test of labels or a `property_sorter`.";
    Field::blocks(PREFERENCE, description, fields)
        .arm("affinity.clusterAffinity.preferredDuringSchedulingIgnoredDuringExecution")
        .at_most(100)
}

fn topology_spreads() -> Field {
    let fields = [
        Field::text(TOPOLOGY_KEY, LABEL_KEY, "The label, such as `fleet.azure.com/location`.")
            .arm("topologyKey")
            .required(),
        Field::int(
            MAX_SKEW,
            1..=LARGEST_NUMBER,
            "How many more picks one value may have than another. The values of all members count, \
             even of those that cannot be picked.",
        )
        .arm("maxSkew")
        .default(1),
        Field::text(
            WHEN_UNSATISFIABLE,
            OneOf(&["DoNotSchedule", "ScheduleAnyway"]),
            "Whether a pick that passes `max_skew` is ruled out, or only ranked last.",
        )
        .arm("whenUnsatisfiable")
        .default("DoNotSchedule"),
    ];
    let description =
        "Makes `PickN` pick evenly among the values of a label. It counts before any `preference`.";
    Field::blocks(TOPOLOGY_SPREAD, description, fields)
        .arm("topologySpreadConstraints")
        .at_most(100)
}

fn check(placement: &Value, report: &mut BlockDiagnostics) {
    let number = NUMBER_OF_CLUSTERS.of(placement);
    match TYPE.of(placement).keyword().known() {
        Some(PlacementType::PickN) if number.is_null() => {
            report.refuse(NUMBER_OF_CLUSTERS, format!("PickN needs {NUMBER_OF_CLUSTERS}."));
        }
        Some(PlacementType::PickAll | PlacementType::PickFixed) => {
            let mut refuse = |name: &str, at: Path| {
                report.refuse(at, format!("{name} needs type = \"PickN\"."));
            };
            if number.is_known() {
                refuse(NUMBER_OF_CLUSTERS.name, NUMBER_OF_CLUSTERS.into());
            }
            for (block, inside) in [(PREFERENCE, WEIGHT.name), (TOPOLOGY_SPREAD, TOPOLOGY_KEY.name)]
            {
                if let Some((first, _)) = block.each(placement).next() {
                    refuse(block.name, first.attribute(inside));
                }
            }
        }
        _ => {}
    }
}

fn check_preference(preference: &Value, report: &mut BlockDiagnostics) {
    if tests_no_label(preference) && PROPERTY_SORTER.of(preference).is_null() {
        report.refuse(
            MATCH_LABELS,
            "An empty preference would favour every member alike. Give it match_labels, a \
             label_expression or a property_sorter.",
        );
    }
}

/// Whether a clean block leaves the rollout to a staged update run, if that is known.
pub fn is_external(block: &Value) -> Option<bool> {
    Some(TYPE.of(ROLLOUT_STRATEGY.of(block)).optional()? == Some("External"))
}

/// Reads a clean block. Its `rollout_strategy` may be unknown.
pub fn read(block: &Value) -> Option<Placement> {
    Some(Placement {
        number_of_clusters: NUMBER_OF_CLUSTERS.of(block).or_default()?.try_into().ok()?,
        preferences: PREFERENCE.read(block, read_preference)?,
        topology_spreads: TOPOLOGY_SPREAD.read(block, read_spread)?,
        ..policy::read(block)?
    })
}

fn read_preference(block: &Value) -> Option<Preference> {
    let property_sorter = match PROPERTY_SORTER.of(block) {
        Value::Null => None,
        sorter => Some(PropertySorter {
            name: NAME.of(sorter).parse().known()?,
            sort_order: SORT_ORDER.of(sorter).keyword().known()?,
        }),
    };
    let (weight, term) = (WEIGHT.of(block).known()?, read_label_tests(block)?);
    Some(Preference { weight, term, property_sorter })
}

fn read_spread(block: &Value) -> Option<TopologySpread> {
    Some(TopologySpread {
        topology_key: TOPOLOGY_KEY.of(block).parse().known()?,
        max_skew: MAX_SKEW.of(block).known()?,
        when_unsatisfiable: WHEN_UNSATISFIABLE.of(block).keyword().known()?,
    })
}
