//! Refreshing and importing an upgrade: bringing its contract up to date, and deciding nothing.

use jiff::Timestamp;

use super::exports::{self, Status};
use super::fields::{self, CHANGES, COLLECTION, CONTROL_PLANE_ONLY, REVISION};
use super::private::{Import, Private};
use super::{blocks, config};
use crate::arm::{Collection, ResourceId};
use crate::fleet::engine::{self, Config, Contract, Snapshot};
use crate::fleet::rollout::Strategy;
use crate::fleet::upgrade::RunName;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Call, State};
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::stages::STRATEGY_ID;
use crate::provider::rollouts::driver::{Depth, Reader, Stages, measure, name_approvers, read_run};
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::session::errors::failed_to;
use crate::provider::session::{Azure, Session};

const TYPE: &str = "Microsoft.ContainerService/fleets/upgrades";

pub const CLUSTERS: Depth = Depth { as_planned: false, clusters: true, offers: None };

/// The reader of a plan or a refresh.
pub fn reader<'a>(session: &'a Session, azure: Azure<'a>, value: &Value) -> Reader<'a> {
    Reader {
        session,
        azure,
        fleet: ids::known(value, FLEET_ID),
        stages: Stages::of(value),
        is_shared: true,
    }
}

/// Never drops the resource, because a new one would be a new request.
pub async fn refresh(
    call: &mut Call<'_>,
    prior: &State<Private>,
) -> Result<State<Private>, Diagnostic> {
    if prior.private.is_damaged() {
        return Ok(prior.clone());
    }
    let fleet = ids::required(&prior.value, FLEET_ID, ids::FLEET)?;
    let (reader, config) =
        (reader(call.session, call.azure.clone(), &prior.value), config::read(&prior.value));
    let rest = call.session.pending.members_at_rest(&call.azure.deadline).await;
    rest.map_err(failed_to("read", &fleet))?;
    let (mut contract, import) = contract_of(prior, &reader).await?;
    let mut snapshot = Snapshot::default();
    reader.runs(&contract, &config, &mut snapshot).await?;
    // A fleet that cannot be read must not keep a pause or a destroy from stopping the run.
    let mut baseline = None;
    match reader.fleet(CLUSTERS).await {
        Err(error) => call.warnings.push(Diagnostic::warning(error.summary, error.detail)),
        Ok(live) => {
            let as_planned = reader.fleet(Depth { as_planned: true, ..CLUSTERS }).await;
            baseline = as_planned.ok().map(|fleet| fleet.baseline());
            snapshot.renew(live);
        }
    }
    contract.observe(&config, &snapshot);
    let probes = engine::probes(&contract, &config, &snapshot, Timestamp::now());
    if !probes.is_empty() {
        measure(
            &call.azure,
            &fleet,
            &blocks::signals(&prior.value),
            &probes,
            &contract,
            &mut snapshot,
        )
        .await?;
        contract.observe(&config, &snapshot);
    }
    name_approvers(&call.azure, &mut contract, &snapshot).await;
    let mut value = prior.value.clone();
    exports::of_request(&mut value, &contract);
    Status::new(&contract, &config, &snapshot).export(&mut value, &fleet);
    let import = match import {
        Some(Import::Whole) => Some(Import::Refreshed),
        other => other.filter(|it| *it == Import::Partial),
    };
    let is_tainted = prior.private.is_tainted;
    Ok(State {
        value,
        private: Private {
            contract: Some(contract),
            baseline,
            import,
            is_tainted,
            ..Private::default()
        },
    })
}

/// The contract in a state, or the one that its older form comes to.
pub async fn contract_of(
    state: &State<Private>,
    reader: &Reader<'_>,
) -> Result<(Contract, Option<Import>), Diagnostic> {
    let Private { contract, legacy, import, .. } = &state.private;
    if let Some(contract) = contract {
        return Ok((contract.clone(), *import));
    }
    let config = config::read(&state.value);
    let outline = legacy.record.as_ref().map(|record| record.outline(&config)).unwrap_or_default();
    let snapshot = read_all(reader, &outline, &config).await?;
    Ok(match &legacy.record {
        Some(record) => {
            let changes = CHANGES.of(&state.value).known().unwrap_or_default();
            (record.contract(changes, &config, &snapshot), None)
        }
        None => (engine::import(&config, &snapshot).unwrap_or_default(), Some(Import::Partial)),
    })
}

async fn read_all(
    reader: &Reader<'_>,
    contract: &Contract,
    config: &Config,
) -> Result<Snapshot, Diagnostic> {
    let mut snapshot = Snapshot::default();
    reader.runs(contract, config, &mut snapshot).await?;
    snapshot.renew(reader.fleet(CLUSTERS).await?);
    Ok(snapshot)
}

pub async fn import(call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
    let id: ResourceId = ArmId([TYPE]).parse(id).map_err(|why| {
        Diagnostic::error(
            "Invalid import id",
            format!("An upgrade's id is <fleet id>/{COLLECTION}/<name>."),
        )
        .and(why)
    })?;
    let (fleet, name) = (id.root(), id.name().to_lowercase());
    let (session, azure) = (call.session, call.azure.clone());
    let reader = Reader {
        session,
        azure,
        fleet: Some(fleet.clone()),
        stages: Stages::Inline(None),
        is_shared: true,
    };
    let config = Config { name: name.clone(), ..Config::default() };
    let snapshot = read_all(&reader, &Contract::default(), &config).await?;
    let absent = || {
        let detail = format!(
            "No run in {fleet} was started by an upgrade named {name:?}. Declare the resource, \
             and apply it instead."
        );
        Diagnostic::error("No such upgrade", detail)
    };
    let contract = engine::import(&config, &snapshot).ok_or_else(absent)?;
    let (request, last) =
        contract.request.as_ref().zip(contract.runs().last()).ok_or_else(absent)?;
    let run_id = fleet.child(ids::collection(ids::UPDATE_RUN), &last.name);
    let (run, whole) = read_run(&call.azure, &run_id).await?.ok_or_else(absent)?;

    let mut value = call.fields.read(&whole.body);
    if let Some(id) = strategy_with(&call.azure, &fleet, run.strategy()).await? {
        STRATEGY_ID.set(&mut value, id);
    }
    fields::prefer_strategy(&mut value);
    NAME.set(&mut value, name.as_str());
    FLEET_ID.set(&mut value, fleet.to_string());
    ID.set(&mut value, format!("{fleet}/{COLLECTION}/{name}"));
    VERSION.set(&mut value, request.version.map(String::from));
    REVISION.set(&mut value, request.revision.clone());
    CONTROL_PLANE_ONLY.set(&mut value, request.control_plane_only);
    let is_spelled = RunName::parse(&name, &last.name)
        .is_some_and(|it| it.has_request_of(&RunName::new(&name, request, None, 0)));
    let import = Some(if is_spelled && contract.current().is_none() {
        Import::Whole
    } else {
        Import::Partial
    });
    Ok(State { value, private: Private { contract: Some(contract), import, ..Private::default() } })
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
