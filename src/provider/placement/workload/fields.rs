//! The arguments and exports of `aksfleet_placement`.

use super::policy::{self, LARGEST_NUMBER};
use super::{Private, Workload, budget, selectors};
use crate::plugin::Value;
use crate::provider::lifecycle::{HubObject, ResourcePlan};
use crate::provider::placement::kinds::{INT_OR_STRING, RESOURCE_SELECTOR, SelectedKind};
use crate::provider::placement::policy::{
    CLUSTER_NAMES, DELETE_POLICY, PLACEMENT, ROLLOUT_STRATEGY, TYPE,
};
use crate::provider::placement::removals::{self, MAX_REMOVALS};
use crate::provider::schema::formats::{
    AnyText, COUNT_OR_PERCENTAGE, LABEL_VALUE, OWN_LABEL_KEY, OneOf,
};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Field, Fields, Flag, Int, Text, TextMap,
};

pub const WAIT_FOR: Attribute<Text> = Attribute::new("wait_for");
pub const TRIGGERS: Attribute<TextMap> = Attribute::new("triggers");
pub const RESOURCE_INDEX: Attribute<Text> = Attribute::new("observed_resource_index");
pub const REPORTING_SCOPE: Attribute<Text> = Attribute::new("status_reporting_scope");
const HISTORY_LIMIT: Attribute<Int> = Attribute::new("revision_history_limit");
const APPLY_STRATEGY: Attribute<Block> = Attribute::new("apply_strategy");
const TAKE_OVER: Attribute<Text> = Attribute::new("when_to_take_over");
const FORCE: Attribute<Flag> = Attribute::new("force");
const DESTINATION: Attribute<Text> = Attribute::new("destination");
const ROLLING_UPDATE: Attribute<Block> = Attribute::new("rolling_update");

/// Past its limit the hub may drop any snapshot, even the one that a rollback would need next.
const RELEASE_HISTORY: i64 = 100;

pub const KEEP: &str = "Keep";

pub fn all() -> Fields {
    let arguments = [
        selectors::blocks(),
        policy::block().required().never_empty(),
        rolling_update(),
        apply_strategy(),
        report_back_strategy(),
        budget::field(),
        Field::map(
            "labels",
            OWN_LABEL_KEY,
            LABEL_VALUE,
            "The placement's own labels. Those that others have given it are left alone.",
        )
        .arm("metadata.labels"),
        Field::int(
            HISTORY_LIMIT,
            1..=1000,
            "How many snapshots of the objects the hub keeps. If it is left out, the hub's value \
             stays, except that a placement gets at least 100 when its rollout becomes `External`.",
        )
        .arm("spec.revisionHistoryLimit")
        .service_default(10),
        Field::text(
            REPORTING_SCOPE,
            OneOf(&["ClusterScopeOnly", "NamespaceAccessible"]),
            "`NamespaceAccessible` copies the status into the one namespace that is selected. If \
             it is left out, the hub's value stays. Changing it needs a new placement.",
        )
        .arm("spec.statusReportingScope")
        .service_default("ClusterScopeOnly"),
        Field::text(
            DELETE_POLICY,
            OneOf(&[KEEP, "Delete"]),
            "With `Keep`, a destroy leaves the placement on the hub for a later create to take \
             back, and a change that needs a new placement is an error. With `Delete`, both delete \
             the objects from the members. It must be applied before it counts. A member that the \
             `placement` block no longer picks loses the objects either way.",
        )
        .default(KEEP),
        Field::int(
            MAX_REMOVALS,
            0..=LARGEST_NUMBER,
            "The most clusters that one change may take objects off: an edit of the selectors or \
             the `placement` block, an override that deletes, a replacement or a destroy. Without \
             it, only an edit that leaves the objects on no cluster fails.",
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
        .and(exports().chain([removals::field()]))
        .rule(check_reporting_scope)
        .rule(selectors::check_all)
        .rule(check_rollout)
        .rule(budget::check)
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
            TYPE.name,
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
            TAKE_OVER.name,
            "whenToTakeOver",
            &["Always", "IfNoDiff", "Never"],
            "Whether to take over an object that a member already has. Under `ReportDiff` the \
             default is `Never`, because deleting the placement deletes what it has taken over.",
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
        Field::flag(FORCE, "Whether `ServerSideApply` takes fields from their other managers.")
            .arm("serverSideApplyConfig.force")
            .service_default(false),
    ];
    let fields = Fields::new(fields).rule(|block, report| {
        let is_other_type =
            TYPE.of(block).optional().is_some_and(|it| it != Some("ServerSideApply"));
        if FORCE.is_true(block) && is_other_type {
            report.refuse(FORCE, format!("{FORCE} needs type = \"ServerSideApply\"."));
        }
    });
    Field::block(APPLY_STRATEGY, "How the objects are applied on each member.", fields)
        .arm("spec.strategy.applyStrategy")
        .blank_is_absent()
}

fn report_back_strategy() -> Field {
    let fields = Fields::new([
        Field::text(TYPE, OneOf(&["Disabled", "Mirror"]), "Whether the status is reported.")
            .arm("type")
            .default("Disabled"),
        Field::text(
            DESTINATION,
            OneOf(&["OriginalResource", "WorkAPI"]),
            "Where `Mirror` writes it: on the hub's own object, which needs a placement on one \
             member, or on each member's `Work`.",
        )
        .arm("destination"),
    ]);
    let fields = fields.rule(|block, report| {
        if TYPE.known(block) == Some("Mirror") && DESTINATION.of(block).is_null() {
            report.refuse(DESTINATION, format!("Mirror needs a {DESTINATION}."));
        }
    });
    let about = "Whether the members report each placed object's status to the hub.";
    Field::block("report_back_strategy", about, fields)
        .arm("spec.strategy.reportBackStrategy")
        .blank_is_absent()
}

/// Plans the arguments whose default depends on another, or on what the hub has.
pub fn plan_defaults(plan: &mut ResourcePlan<'_, Private>) {
    if plan.prior.is_set() {
        if HISTORY_LIMIT.of(plan.config).is_null() {
            HISTORY_LIMIT.set(&mut plan.planned, HISTORY_LIMIT.value(plan.prior).clone());
        }
        if REPORTING_SCOPE.of(plan.config).is_null() {
            REPORTING_SCOPE.set(&mut plan.planned, REPORTING_SCOPE.value(plan.prior).clone());
        }
    }
    let is_external = |value| policy::is_external(PLACEMENT.of(&plan.fields.clean(value)));
    if HISTORY_LIMIT.of(plan.config).is_null() && is_external(plan.prior) != Some(true) {
        let limit = HISTORY_LIMIT.of(&plan.planned).known().unwrap_or_default();
        match is_external(plan.config) {
            Some(true) => HISTORY_LIMIT.set(&mut plan.planned, limit.max(RELEASE_HISTORY)),
            None => HISTORY_LIMIT.set(&mut plan.planned, Value::Unknown),
            Some(false) => {}
        }
    }
    let default = match TYPE.of(APPLY_STRATEGY.of(&plan.fields.clean(plan.config))).optional() {
        _ if !TAKE_OVER.of(APPLY_STRATEGY.of(plan.config)).is_null() => return,
        None => Value::Unknown,
        Some(Some("ReportDiff")) => "Never".into(),
        Some(_) => return,
    };
    let mut block = APPLY_STRATEGY.of(&plan.planned).clone();
    TAKE_OVER.set(&mut block, default);
    APPLY_STRATEGY.set(&mut plan.planned, Value::list([block]));
}

fn check_reporting_scope(workload: &Value, report: &mut BlockDiagnostics) {
    let kinds = RESOURCE_SELECTOR.read(workload, SelectedKind::read);
    let namespaces =
        kinds.map(|all| all.iter().filter(|it| **it == SelectedKind::NAMESPACE).count());
    if REPORTING_SCOPE.known(workload) == Some("NamespaceAccessible")
        && namespaces.is_some_and(|it| it != 1)
    {
        let why =
            format!("NamespaceAccessible needs exactly one {RESOURCE_SELECTOR} for a Namespace.");
        report.refuse(REPORTING_SCOPE, why);
    }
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
             `Available` or `DiffReported`. With no object or no member it stays `Scheduled`. It \
             is `Unschedulable` while it has too few members, and `Failed` while a member cannot \
             apply an object.",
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
            format!("External leaves the pace to an aksfleet_release, so remove {ROLLING_UPDATE}."),
        );
    }
}
