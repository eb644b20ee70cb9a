//! `aksfleet_fleet`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::{hub_profile, identity};
use crate::arm::{Collection, Phase, ResourceId};
use crate::fleet::lists::some_of;
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::lifecycle::{
    self, ArmState, ArmType, Definition, Deletion, Parent, ResourcePlan,
};
use crate::provider::schema::formats::Location;
use crate::provider::schema::{Api, Field, Fields, ids};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session, hub, tags};

pub struct Fleet;

#[async_trait]
impl ArmType for Fleet {
    fn definition(&self) -> Definition {
        Definition {
            name: "fleet",
            plural: "fleets",
            description: "A fleet: a set of Kubernetes clusters that are upgraded together and, \
                          with a hub, can share namespaces.",
            resource_type: ids::FLEET,
            longest_name: 63,
            parent: Parent::ResourceGroup,
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text("location", Location, "The fleet's region. Its members may be anywhere.")
                .arm("location")
                .required()
                .forces_replacement(),
            identity::block(),
            hub_profile::block(),
            lifecycle::force_destroy(
                "Whether the fleet may be deleted while it has members, namespaces or a run under \
                 way, and replaced when its hub changes.",
            ),
            lifecycle::last_operation_error(),
        ])
        .and(tags::fields())
        .rule(tags::check)
    }

    fn received(&self, body: &mut Json) {
        identity::drop_none(body);
    }

    fn sending(&self, body: &mut Json, live: &Json) {
        identity::say_none(body, live);
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        if plan.keeps_object() {
            identity::modify_plan(plan);
            hub_profile::modify_plan(plan)?;
        }
        hub_profile::check_new(plan);
        if !plan.keeps_object() {
            plan.session
                .rosters
                .note_new_fleet(&plan.planned, hub_profile::may_exist(&plan.planned));
        }
        Ok(())
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &ArmState,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let detail = "The hub goes with its fleet, along with every placement and object on it. \
            Members that have left by then keep what was placed on them, and it gets no more \
            changes.";
        let has_hub = hub_profile::HUB.of(&prior.value).is_set();
        report.extend(
            has_hub.then(|| Diagnostic::warning("The fleet's hub will be deleted", detail)),
        );
        Ok(())
    }

    /// The service would delete a fleet with all that is in it.
    async fn before_delete(&self, deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        let Deletion { azure, id, forced, .. } = *deletion;
        if forced {
            return Ok(());
        }
        let fleet = azure.arm.get_opt(id, &azure.deadline).await.map_err(failed_to("read", id))?;
        let Some(fleet) = fleet else { return Ok(()) };
        let has_hub = hub::has_hub(&fleet);
        let is_whole = Phase::of_body(&fleet) == Phase::Settled;
        let is_under_way =
            |run: &Json| Run::from_arm(run).unwrap_or_default().state().is_under_way();
        let (members, runs, namespaces) = tokio::try_join!(
            names(azure, id, is_whole, ids::MEMBER, |_| true),
            names(azure, id, is_whole, ids::UPDATE_RUN, is_under_way),
            // Without a hub there are none, and the service may refuse to list them.
            async {
                if has_hub {
                    names(azure, id, is_whole, ids::MANAGED_NAMESPACE, |_| true).await
                } else {
                    Ok(Vec::new())
                }
            },
        )?;
        let contents: Vec<_> =
            [("Members", members), ("Namespaces", namespaces), ("Runs under way", runs)]
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(kind, names)| format!("{kind}: {}.", some_of(names)))
                .collect();
        if contents.is_empty() {
            return Ok(());
        }
        let summary = format!("The {} is still in use", named(id));
        Err(Diagnostic::error(summary, contents.join("\n")).and(
            "Remove those first. To delete the fleet with all that is in it, set force_destroy = \
             true and apply that.",
        ))
    }
}

/// The sorted names of the fleet's children of one type that `counts` accepts.
async fn names(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    is_whole: bool,
    resource_type: &str,
    counts: impl Fn(&Json) -> bool,
) -> Result<Vec<String>, Diagnostic> {
    let children = Collection::children(fleet, ids::collection(resource_type));
    // An older API version has no namespaces, but they would go with the fleet all the same.
    let since = Api::of_type(resource_type);
    let (arm, mut names) = (azure.at_least(since), Vec::new());
    let listed = arm.list_each(&children, &azure.deadline, |child| {
        names.extend(counts(&child).then(|| child["name"].as_str().unwrap_or("?").to_owned()));
    });
    match listed.await {
        Err(error) if error.is_unserved() && since > Api::Original => {}
        // A fleet that is half made or half gone may have no lists.
        Err(error) if error.is_not_found() && !is_whole => {}
        listed => listed.map_err(failed_to("see what is still in", fleet))?,
    }
    names.sort();
    Ok(names)
}
