//! Importing an upgrade from the runs that have its name.

use super::fields::{self, CONTROL_PLANE_ONLY};
use crate::arm::{Collection, ResourceId};
use crate::fleet::engine::Config;
use crate::fleet::rollout::Strategy;
use crate::fleet::upgrade::RunName;
use crate::plugin::Diagnostic;
use crate::provider::driver::common::VERSION;
use crate::provider::driver::rollout::fields::REVISION;
use crate::provider::driver::rollout::{Imported, Private};
use crate::provider::lifecycle::{Call, State};
use crate::provider::rollouts::blocks::stages::STRATEGY_ID;
use crate::provider::rollouts::service::{Reader, Stages, UpdateRuns, read_run};
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::session::Azure;
use crate::provider::session::errors::failed_to;

const TYPE: &str = "Microsoft.ContainerService/fleets/upgrades";

pub async fn import(call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
    let id: ResourceId = ArmId([TYPE]).parse(id).map_err(|why| {
        Diagnostic::error("Invalid import id", "An upgrade's id is <fleet id>/upgrades/<name>.")
            .and(why)
    })?;
    let (fleet, name) = (id.root(), id.name().to_lowercase());
    let (session, azure, stages) = (call.session, call.azure.clone(), Stages::Inline(None));
    let reader = Reader { session, azure, fleet: Some(fleet.clone()), stages, is_shared: true };
    let config = Config { name: name.clone(), ..Config::default() };
    let absent = || {
        let detail = format!(
            "No run in {fleet} was started by an upgrade named {name:?}. Declare the resource, \
             and apply it instead."
        );
        Diagnostic::error("No such upgrade", detail)
    };
    let imported =
        Imported::read(&mut UpdateRuns::new(reader), &config).await?.ok_or_else(absent)?;
    let Imported { request, last_run, .. } = &imported;
    let run_id = fleet.child(ids::collection(ids::UPDATE_RUN), last_run);
    let (run, whole) = read_run(&call.azure, &run_id).await?.ok_or_else(absent)?;

    let mut value = call.fields.read(&whole.body);
    if let Some(id) = strategy_with(&call.azure, &fleet, run.strategy()).await? {
        STRATEGY_ID.set(&mut value, id);
    }
    fields::prefer_strategy(&mut value);
    NAME.set(&mut value, name.as_str());
    FLEET_ID.set(&mut value, fleet.to_string());
    ID.set(&mut value, format!("{fleet}/upgrades/{name}"));
    VERSION.set(&mut value, request.version.map(String::from));
    REVISION.set(&mut value, request.revision.clone());
    CONTROL_PLANE_ONLY.set(&mut value, request.control_plane_only);
    let is_spelled = RunName::parse(&name, last_run)
        .is_some_and(|it| it.has_request_of(&RunName::new(&name, request, None, 0)));
    Ok(imported.into_state(value, is_spelled))
}

/// The id of the fleet's only strategy with these stages. A run has a copy of them, and no id.
async fn strategy_with(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    stages: Option<&Strategy>,
) -> Result<Option<String>, Diagnostic> {
    let collection = Collection::children(fleet, ids::collection(ids::UPDATE_STRATEGY));
    let all = azure.arm.list(&collection, &azure.deadline).await;
    let all = all.map_err(failed_to("list the strategies of", fleet))?;
    let outline = stages.map(Strategy::outline);
    let mut same =
        all.iter().filter(|it| Strategy::from_arm(it).ok().map(|it| it.outline()) == outline);
    let only = same.next().filter(|_| same.next().is_none());
    let name = only.and_then(|body| body["name"].as_str());
    Ok(name.map(|name| fleet.child(ids::collection(ids::UPDATE_STRATEGY), name).to_string()))
}
