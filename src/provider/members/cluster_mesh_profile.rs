//! `aksfleet_cluster_mesh_profile`. A PUT only stores the selector; the `apply` action acts on it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use crate::arm::{ApiError, Collection, Error, ResourceId, Write};
use crate::fleet::lists::some_of;
use crate::fleet::{Selector, Truth};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{
    self, ArmType, Busy, Condition, Definition, Deletion, Outcome, Parent, Put, ResourcePlan,
};
use crate::provider::schema::formats::{AnyText, Format, SelectorText};
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Text, ids};
use crate::provider::session::Azure;
use crate::provider::session::errors::failed_to;
use crate::provider::session::roster::{FleetReader, mesh_of};

const SELECTOR: Attribute<Text> = Attribute::new("member_selector");
const APPLIED_SELECTOR: Attribute<Text> = Attribute::new("applied_member_selector");
const STATE: Attribute<Text> = Attribute::new("state");

#[derive(Clone, Copy, PartialEq, Eq)]
enum MeshState {
    NotConnected,
    Applying,
    /// `Connected`, or no state at all.
    AtRest,
    /// `Degraded` or `Failed`.
    Broken,
    Unknown,
}

impl MeshState {
    fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "notconnected" => Self::NotConnected,
            "applying" => Self::Applying,
            "connected" | "" => Self::AtRest,
            "degraded" | "failed" => Self::Broken,
            _ => Self::Unknown,
        }
    }

    fn of(profile: &Json) -> Self {
        Self::named(state_of(profile))
    }
}

/// Microsoft's own test disconnects with a selector that nobody matches, not with an empty one.
const NOBODY: &str = "aksfleet.invalid/disconnect=true";

pub struct ClusterMeshProfile;

#[async_trait]
impl ArmType for ClusterMeshProfile {
    fn definition(&self) -> Definition {
        Definition {
            name: "cluster_mesh_profile",
            plural: "cluster_mesh_profiles",
            description: "Connects members in a Cilium cluster mesh, and waits until they are \
                          connected. Destroying it disconnects them first. A member cannot leave \
                          the fleet while it is in a mesh, so list the members in `depends_on`. \
                          Needs a preview `api_version`.",
            resource_type: ids::CLUSTER_MESH_PROFILE,
            longest_name: 63,
            parent: Parent::Fleet(ids::FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(
                SELECTOR,
                SelectorText,
                "The members to connect, at most 255, by `key=value` terms only.",
            )
            .arm("properties.memberSelector.byLabel")
            .required(),
            Field::map(
                "reconcile_triggers",
                AnyText,
                AnyText,
                "Any change here applies the selector again. The mesh does not follow new members \
                 or changed labels by itself.",
            )
            .triggers_write(),
            Field::output(
                STATE,
                "`NotConnected`, `Applying`, `Connected`, `Degraded` or `Failed`. A mesh that is \
                 `Applying`, `Degraded` or `Failed` plans a repair.",
            )
            .arm("properties.status.state"),
            Field::output(APPLIED_SELECTOR, "The selector that was last applied.")
                .arm("properties.status.lastAppliedMemberSelector.byLabel"),
            lifecycle::last_operation_error(),
        ])
        .rule(check_selector)
    }

    fn condition(&self, state: &Value) -> Condition {
        let [wanted, applied] =
            [SELECTOR, APPLIED_SELECTOR].map(|name| name.known(state).unwrap_or_default());
        match MeshState::named(STATE.known(state).unwrap_or_default()) {
            MeshState::Applying | MeshState::Broken => Condition::Unfinished,
            _ if wanted != applied && !SelectorText.same(wanted, applied) => Condition::Unfinished,
            _ => Condition::Normal,
        }
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        if plan.keeps_object() && !STATE.of(&plan.planned).is_unknown() {
            warn_if_out_of_date(plan).await;
        }
        Ok(())
    }

    async fn before_put(&self, put: &mut Put<'_>) -> Result<(), Diagnostic> {
        if !put.live.is_null() {
            at_rest(put.azure, put.id).await.map_err(failed_to("update", put.id))?;
        }
        Ok(())
    }

    async fn after_put(&self, put: &Put<'_>, result: Result<Json, Error>) -> Outcome {
        match result {
            Ok(_) => {
                connect(put.azure, put.id).await.map_or_else(Outcome::Permanent, Outcome::Done)
            }
            Err(error) => Outcome::Failed(error),
        }
    }

    async fn before_delete(&self, deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        let Deletion { azure, id, .. } = *deletion;
        disconnect(azure, id).await.map_err(failed_to("disconnect the members of", id))
    }
}

fn check_selector(profile: &Value, report: &mut BlockDiagnostics) {
    if selector_in(profile).is_some_and(|selector| !selector.is_equality_only()) {
        let why = "A mesh's selector takes only key=value terms, such as env=prod,mesh=west.";
        report.refuse(SELECTOR, why);
    }
}

fn selector_in(profile: &Value) -> Option<Selector> {
    SELECTOR.of(profile).parse().known()
}

fn state_of(profile: &Json) -> &str {
    profile["properties"]["status"]["state"].as_str().unwrap_or_default()
}

/// The profile once no `apply` is, or may be, under way on it.
async fn at_rest(azure: &Azure<'_>, id: &ResourceId) -> Result<Option<Json>, Error> {
    let busy = |profile: &Json| match MeshState::of(profile) {
        MeshState::Applying => Some(Busy::Known(state_of(profile).to_owned())),
        MeshState::Unknown => Some(Busy::Unknown(state_of(profile).to_owned())),
        _ => None,
    };
    lifecycle::find_at_rest(azure, id, busy).await
}

/// Sends a write, and follows its operation if it has one.
async fn send(azure: &Azure<'_>, write: Write) -> Result<(), Error> {
    match azure.arm.write(write, &azure.deadline).await?.operation {
        Some(operation) => azure.arm.finish(&operation, &azure.deadline).await,
        None => Ok(()),
    }
}

/// Applies the stored selector, and returns the profile when that work has ended.
async fn apply(azure: &Azure<'_>, id: &ResourceId) -> Result<Json, Error> {
    at_rest(azure, id).await?;
    send(azure, Write::action(id, "apply", None)).await?;
    at_rest(azure, id).await?.ok_or_else(|| {
        let gone = ApiError::new("NotFound", "The profile was deleted while it was being applied.");
        Error::OperationFailed(Box::new(gone))
    })
}

async fn connect(azure: &Azure<'_>, id: &ResourceId) -> Result<Json, Error> {
    lifecycle::find_new(azure, id, lifecycle::VISIBILITY_LAG).await?;
    let profile = apply(azure, id).await?;
    if MeshState::of(&profile) == MeshState::Broken {
        return Err(failure(azure, id, &profile).await);
    }
    Ok(profile)
}

async fn disconnect(azure: &Azure<'_>, id: &ResourceId) -> Result<(), Error> {
    let is_empty = |profile: &Json| MeshState::of(profile) == MeshState::NotConnected;
    let Some(live) = at_rest(azure, id).await?.filter(|it| !is_empty(it)) else { return Ok(()) };
    let mut properties = live["properties"].as_object().cloned().unwrap_or_default();
    properties.retain(|key, _| key != "status" && key != "provisioningState");
    properties.insert("memberSelector".to_owned(), json!({ "byLabel": NOBODY }));
    send(azure, Write::put(id, json!({ "properties": properties })).if_match("*")).await?;
    let profile = apply(azure, id).await?;
    if is_empty(&profile) { Ok(()) } else { Err(failure(azure, id, &profile).await) }
}

/// Why an `apply` did not work. The service puts the causes on the members.
async fn failure(azure: &Azure<'_>, id: &ResourceId, profile: &Json) -> Error {
    let mut failure = ApiError::new(state_of(profile), "Not every member is where it should be.");
    let own_error = &profile["properties"]["status"]["lastOperationError"];
    failure.details.extend(ApiError::from_body(own_error));
    let members = Collection::children(&id.root(), ids::collection(ids::MEMBER));
    match azure.arm.list(&members, &azure.deadline).await {
        Ok(members) => {
            let in_mesh = members.iter().filter(|member| mesh_of(member).as_ref() == Some(id));
            failure.details.extend(in_mesh.filter_map(member_failure));
        }
        Err(error) => failure.message += &format!(" The members could not be listed: {error}"),
    }
    Error::OperationFailed(Box::new(failure))
}

fn member_failure(member: &Json) -> Option<ApiError> {
    let status = &member["properties"]["meshProperties"]["status"];
    let state = status["state"].as_str().filter(|it| !it.eq_ignore_ascii_case("Connected"))?;
    let cause = ApiError::from_body(&status["error"]).map(|cause| cause.to_string());
    let subject = format!("member {} is {state}", member["name"]);
    Some(ApiError::new(&subject, &cause.unwrap_or_default()))
}

/// Nothing in the profile changes when a member joins the fleet or is labelled anew.
async fn warn_if_out_of_date(plan: &mut ResourcePlan<'_>) -> Option<()> {
    let (id, selector) = (ids::known(plan.prior, ids::ID)?, selector_in(plan.prior)?);
    let roster = FleetReader::of(plan.session, plan.prior)?.roster().await.ok()??;
    let selected: BTreeSet<_> = (roster.members.iter())
        .filter(|member| selector.matches(&member.labels) == Truth::Yes)
        .map(|member| &member.name)
        .collect();
    let meshed: BTreeSet<_> =
        roster.meshed.iter().filter(|(_, mesh)| *mesh == id).map(|(name, _)| name).collect();
    let lines: Vec<_> = [
        ("Selected but not in the mesh", &selected - &meshed),
        ("In the mesh but not selected", &meshed - &selected),
    ]
    .into_iter()
    .filter(|(_, names)| !names.is_empty())
    .map(|(kind, names)| format!("{kind}: {}.\n", some_of(names)))
    .collect();
    (!lines.is_empty()).then(|| {
        let fix = "To apply the selector again, change reconcile_triggers.";
        let detail = format!("{}\n{fix}", lines.concat());
        plan.warn(SELECTOR, "The mesh is out of date", detail);
    })
}
