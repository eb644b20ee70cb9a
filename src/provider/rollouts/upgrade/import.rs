//! Importing an upgrade from the last run that it made.

use super::fields::{self, CHANGES, COLLECTION, CONTROL_PLANE_ONLY, REVISION, STAGES, TARGETS};
use super::record::{Hop, Private, Record};
use crate::arm::ResourceId;
use crate::fleet::rollout::Strategy;
use crate::fleet::upgrade::Request;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Call, State};
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::stages::{STAGE, STRATEGY_ID};
use crate::provider::rollouts::run::Rollout;
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::session::errors::failed_to;
use crate::provider::session::runs::{self, RunSummary};

const TYPE: &str = "Microsoft.ContainerService/fleets/upgrades";

pub async fn import(call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
    let id: ResourceId = ArmId([TYPE]).parse(id).map_err(|why| {
        Diagnostic::error(
            "Invalid import id",
            format!("An upgrade's id is <fleet id>/{COLLECTION}/<name>."),
        )
        .and(why)
    })?;
    let (fleet, name) = (id.root(), id.name().to_lowercase());
    let runs =
        runs::list(&call.azure, &fleet).await.map_err(failed_to("list the runs of", &fleet))?;
    let own = runs.iter().filter(|run| {
        run.started_at.is_some() && Request::spelled_target(&name, &run.name).is_some()
    });
    let last = own.max_by_key(|run| run.started_at).ok_or_else(|| {
        let detail = format!("No run in {fleet} was started by an upgrade named {name:?}. Declare the resource, and apply it instead.");
        Diagnostic::error("No such upgrade", detail)
    })?;
    let run_id = fleet.child(ids::collection(ids::UPDATE_RUN), &last.name);
    let rollout = Rollout::open(call.session, call.azure.clone(), &run_id).await?;
    let strategy = Strategy::from_arm(rollout.body()).unwrap_or_default();
    let request = request_in(&name, last);

    let mut value = call.fields.read(rollout.body());
    if STRATEGY_ID.of(&value).is_known() {
        STAGE.set(&mut value, Value::List(Vec::new()));
    }
    NAME.set(&mut value, name.as_str());
    FLEET_ID.set(&mut value, fleet.to_string());
    let id = fields::id(&value);
    ID.set(&mut value, id);
    VERSION.set(&mut value, request.version.map(|version| version.to_string()));
    REVISION.set(&mut value, request.revision.clone());
    CONTROL_PLANE_ONLY.set(&mut value, request.control_plane_only);
    CHANGES.set(&mut value, Value::Map(Default::default()));
    TARGETS.set(&mut value, Value::list([request.target(request.version)]));
    STAGES.set(&mut value, fields::stages_value(&strategy));

    // Otherwise the first plan finds the runs from the request in the configuration.
    let is_whole = request.run_name(&name, request.version) == last.name && last.state.has_ended();
    let hop = Hop {
        version: request.version,
        run: last.name.clone(),
        has_started: true,
        ..Hop::default()
    };
    let record = is_whole.then(|| Record::new(request, strategy, vec![hop]));
    Ok(State { value, private: Private { record, ..Private::default() } })
}

/// The request that a run most likely ends. Its name spells only a plain revision whole.
fn request_in(name: &str, run: &RunSummary) -> Request {
    let version = run.update.version;
    let target = Request::spelled_target(name, &run.name).unwrap_or_default();
    let spelled_version = version.map(|it| it.to_string().replace('.', "-")).unwrap_or_default();
    let revision = target.strip_prefix(&spelled_version).unwrap_or(target).trim_start_matches('-');
    let revision = Some(revision.to_owned()).filter(|it| !it.is_empty());
    Request { version, revision, control_plane_only: !run.update.touches_nodes() }
}
