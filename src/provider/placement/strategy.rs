//! `aksfleet_placement_strategy`.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use serde_json::{Value as Json, json};

use super::cluster_selector::{MATCH_LABELS, label_tests, tests_no_label};
use super::kinds::{INT_OR_STRING, objects_at, take};
use super::policy::TYPE;
use super::siblings::Siblings;
use crate::fleet::lists::{listed, some_of};
use crate::fleet::release::{Deal, Stages};
use crate::hub::Object;
use crate::hub::placements::Scoped;
use crate::hub::runs::STRATEGIES;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::driver::words::release::misdealt;
use crate::provider::lifecycle::{
    Call, HubObject, HubType, ResourcePlan, ResourceType, State, warn_of_new_fleet_without_hub,
};
use crate::provider::schema::formats::{
    COUNT_OR_PERCENTAGE, Format, LABEL_KEY, OneOf, Parsed, Pattern, refusal,
};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, Block, BlockDiagnostics, Blocks, Field, Fields, Flag};
use crate::provider::session::hub::{NoAccess, recent_members};

const STAGE: Attribute<Blocks> = Attribute::new("stage");
const SELECTOR: Attribute<Block> = Attribute::new("cluster_selector");
const ALL_CLUSTERS: Attribute<Flag> = Attribute::new("all_clusters");

const MOST_STAGES: u32 = 31;

pub const STAGE_NAME: Pattern = Pattern {
    regex: "[a-z0-9]{1,63}",
    rule: "1 to 63 lower-case letters or digits, with no hyphen",
};

const CONCURRENCY: Parsed = Parsed {
    rule: "a whole number from 1, or `1%` to `100%`",
    clean: |text| {
        let clean = COUNT_OR_PERCENTAGE.clean(text).ok().filter(|it| !it.starts_with('0'));
        clean.ok_or_else(|| refusal(&CONCURRENCY, text))
    },
};

pub struct PlacementStrategy(pub Arc<Siblings>);

type OnHub<'a> = HubObject<'a, PlacementStrategy>;

#[async_trait]
impl ResourceType for PlacementStrategy {
    type Private = ();

    const HAS_IDENTITY: bool = true;

    fn description(&self) -> &str {
        "The stages in which an `aksfleet_release` takes a placement's objects to its members. The \
         plan shows which members each stage takes. It starts nothing by itself."
    }

    fn fields(&self) -> Fields {
        let about =
            "One step of a release. Each member that a placement picks must be in exactly one.";
        let stages = Field::blocks(STAGE, about, stage_fields()).arm("spec.stages");
        let stages = stages.required().never_empty().at_most(MOST_STAGES);
        Fields::new(OnHub::address_fields()).and([stages]).rule(|strategy, report| {
            report.refuse_repeats(
                STAGE.each(strategy).map(|(path, it)| (path.attribute(NAME), NAME.known(it))),
                |name| format!("Another stage is named {name:?}. Give each a name of its own."),
            );
        })
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
    ) -> Result<Option<State<()>>, Diagnostic> {
        let object = OnHub::of(call, &prior.value)?;
        Ok(object.refresh().await?.map(|live| object.state(&live, &prior.value).into()))
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, ()>) -> Result<(), Diagnostic> {
        if plan.keeps_object() && plan.changed().is_empty() {
            return Ok(());
        }
        warn_of_new_fleet_without_hub(plan, Self::NOUN);
        let Some(object) = OnHub::planned(plan.session, plan.fields, &plan.planned) else {
            return Ok(());
        };
        object.plan_id(plan);
        let spec = STAGE.value(&plan.planned).is_wholly_known().then(|| object.spec(&plan.planned));
        let stages = spec.and_then(|spec| Stages::from_hub(&spec).ok());
        self.0.strategies.lock().insert(object.address.key(), stages.clone());
        let members = async {
            let live = object.recent().await?.filter(|_| plan.prior.is_null());
            let members =
                recent_members(plan.session, &object.azure, &object.address.fleet).await?;
            Ok::<_, NoAccess>((live, members))
        };
        match members.await {
            Ok((live, members)) => {
                plan.report.extend(live.and_then(|live| object.in_the_way(&live)));
                let deal = stages.filter(|_| !members.is_empty()).map(|it| it.deal(&members));
                plan.report.extend(deal.map(|deal| describe(&object, &deal)));
            }
            Err(why) => plan.report.extend(object.unchecked(&why)),
        }
        Ok(())
    }

    async fn create(&self, call: &mut Call<'_>, planned: &State<()>) -> Result<State<()>, Failure> {
        let object = OnHub::of(call, &planned.value)?;
        let (existing, import) =
            (object.find_to_create().await?, call.import_block(object.address.id()));
        let live = object.create(existing, &planned.value, &import).await?;
        Ok(object.applied(&live, &planned.value).into())
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
        planned: &State<()>,
    ) -> Result<State<()>, Failure> {
        if !call.fields.changed(&prior.value, &planned.value).is_empty() {
            let object = OnHub::of(call, &prior.value)?;
            let live = object.find_as_planned(&prior.value, &planned.value).await?;
            object.update(live, &prior.value, &planned.value).await?;
        }
        Ok(planned.clone())
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<()>) -> Result<(), Diagnostic> {
        OnHub::of(call, &prior.value)?.delete().await
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<()>, Diagnostic> {
        Ok(OnHub::import(call, id).await?.into())
    }
}

impl HubType for PlacementStrategy {
    const NOUN: &str = "placement strategy";
    const COLLECTION: &str = "placementStrategies";
    const KINDS: Scoped = STRATEGIES;
    const LONGEST_NAME: usize = 253;

    fn view(object: &Object) -> Json {
        let mut spec = object.spec.clone();
        for stage in objects_at(&mut spec, "/stages") {
            let selector = take(stage, "labelSelector");
            let is_empty = |tests: &Json| [Json::Null, json!({}), json!([])].contains(tests);
            let takes_all = selector.as_object().is_some_and(|it| it.values().all(is_empty));
            stage["allClusters"] = takes_all.into();
            if selector.is_object() && !takes_all {
                stage["clusterSelector"] = json!({ "labelSelector": selector });
            }
            let task = |tasks: &str, kind: &str| {
                let mut tasks = stage[tasks].as_array().into_iter().flatten();
                tasks.find(|it| it["type"] == kind).cloned().unwrap_or_default()
            };
            let gates = [task("beforeStageTasks", "Approval"), task("afterStageTasks", "Approval")];
            let wait = task("afterStageTasks", "TimedWait");
            let wait = wait["waitTime"].as_str().and_then(|it| it.parse::<SignedDuration>().ok());
            [stage["beforeGate"], stage["afterGate"]] = gates;
            stage["wait"] = json!(wait.map(|it| it.as_secs_f64().ceil() as i64));
        }
        json!({ "spec": spec })
    }

    fn spec(mut spec: Json, _is_namespaced: bool) -> Json {
        for stage in objects_at(&mut spec, "/stages") {
            let selector = take(&mut take(stage, "clusterSelector"), "labelSelector");
            let takes_all = take(stage, "allClusters") == true;
            if takes_all || selector.is_object() {
                stage["labelSelector"] = if takes_all { json!({}) } else { selector };
            }
            let wait = take(stage, "wait").as_i64().filter(|it| *it > 0);
            let wait = wait.map(|it| json!({ "type": "TimedWait", "waitTime": format!("{it}s") }));
            let [before, after] =
                ["beforeGate", "afterGate"].map(|it| Some(take(stage, it)).filter(Json::is_object));
            let tasks: [Vec<_>; 2] =
                [Vec::from_iter(before), after.into_iter().chain(wait).collect()];
            for (key, tasks) in ["beforeStageTasks", "afterStageTasks"].into_iter().zip(tasks) {
                if !tasks.is_empty() {
                    stage[key] = tasks.into();
                }
            }
        }
        spec
    }
}

fn stage_fields() -> Fields {
    let gate = |name, path, about| {
        let kind = Field::text(TYPE, OneOf(&["Approval"]), "What opens the gate.");
        Field::block(name, about, [kind.arm("type").default("Approval")]).arm(path)
    };
    let selector = label_tests("labelSelector", "a member").rule(|selector, report| {
        if tests_no_label(selector) {
            let why = "An empty cluster_selector would match every member. Give it match_labels or \
                a label_expression. To mean every member, set all_clusters = true in its place.";
            report.refuse(MATCH_LABELS, why);
        }
    });
    let fields = Fields::new([
        Field::text(NAME, STAGE_NAME, "The stage's name.").arm("name").required(),
        Field::block(SELECTOR, "Takes the picked members that pass all its tests.", selector)
            .arm("clusterSelector"),
        Field::flag(ALL_CLUSTERS, "Takes every picked member, in place of a `cluster_selector`.")
            .arm("allClusters")
            .default(false),
        Field::text(
            "sorting_label_key",
            LABEL_KEY,
            "A label that each of its members has as a whole number. The lowest goes first. \
             Without it, they go by name.",
        )
        .arm("sortingLabelKey"),
        Field::text(
            "max_concurrency",
            CONCURRENCY,
            "How many of its members get a release at once. A share rounds down, to at least one.",
        )
        .arm_as("maxConcurrency", INT_OR_STRING)
        .service_default("1"),
        Field::int(
            "after_stage_wait_in_seconds",
            0..=i32::MAX.into(),
            "How long to wait once its last member is available. It runs beside an `after_gate`.",
        )
        .arm("wait")
        .service_default(0),
        gate("before_gate", "beforeGate", "Holds the run before the stage, until it is approved."),
        gate("after_gate", "afterGate", "Holds the run after the stage, until it is approved."),
    ]);
    fields.rule(check_stage)
}

fn check_stage(stage: &Value, report: &mut BlockDiagnostics) {
    let selector = SELECTOR.value(stage);
    match ALL_CLUSTERS.of(stage).or_default().filter(|_| !selector.is_unknown()) {
        Some(true) if !selector.is_empty() => {
            report
                .refuse(ALL_CLUSTERS, format!("Set {ALL_CLUSTERS} or a {SELECTOR}, and not both."));
        }
        Some(false) if selector.is_empty() => {
            let why = format!(
                "The stage would take no member. Give it a {SELECTOR}, or set {ALL_CLUSTERS} = \
                 true."
            );
            report.refuse(NAME, why);
        }
        _ => {}
    }
}

/// Only a warning, since a release minds only the members that its placement picks.
fn describe(object: &OnHub<'_>, deal: &Deal) -> Diagnostic {
    let line = |(stage, members): &(String, Vec<String>)| match members.is_empty() {
        true => format!("{stage}: no member"),
        false => format!("{stage}: {}", some_of(members)),
    };
    let predicate =
        if deal.is_valid() { "has a stage for every member" } else { "cannot take every member" };
    let mut warning = Diagnostic::warning(
        format!("The {} {predicate}", object.address),
        listed(deal.stages.iter().map(line)),
    );
    if !deal.is_valid() {
        warning =
            warning.and("A release fails if its placement picks one of these:").and(misdealt(deal));
    }
    warning.and("This goes by the fleet as it is now, without the rest of this plan.").at(NAME)
}
