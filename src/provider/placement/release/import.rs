//! Importing a release from the runs that have its name.

use super::Release;
use super::fields::STRATEGY_ID;
use crate::fleet::engine::{self, Config, Contract, Task};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Address, Call, State};
use crate::provider::placement::strategy::PlacementStrategy;
use crate::provider::placement::workload::Workload;
use crate::provider::rollouts::rollout::Context;
use crate::provider::rollouts::rollout::fields::{PLACEMENT_ID, REVISION, ROLL_BACK_TO};
use crate::provider::rollouts::rollout::private::{Import, Private};
use crate::provider::rollouts::rollout::refresh::read_all;
use crate::provider::schema::ids::{ID, NAME};

pub async fn import(
    release: &Release,
    call: &Call<'_>,
    id: &str,
) -> Result<State<Private>, Diagnostic> {
    let (placement, name) = parse(id).map_err(|why| {
        Diagnostic::error("Invalid import id", "A release's id is <placement id>/releases/<name>.")
            .and(why)
    })?;
    let mut value = call.fields.read(&serde_json::Value::Null);
    NAME.set(&mut value, name.as_str());
    PLACEMENT_ID.set(&mut value, placement.id());
    ID.set(&mut value, format!("{}/releases/{name}", placement.id()));

    let (session, azure, known) = (call.session, call.azure.clone(), value.clone());
    let mut runs = release.runs(Context { session, azure, value: &known, is_shared: true });
    let config = Config { task: Task::Release, name: name.clone(), ..Config::default() };
    let snapshot = read_all(&mut runs, &Contract::default(), &config).await?;
    let absent = || {
        let detail = format!(
            "No run of the {placement} was started by a release named {name:?}. Declare the \
             resource, and apply it instead."
        );
        Diagnostic::error("No such release", detail)
    };
    let contract = engine::import(&config, &snapshot).ok_or_else(absent)?;
    let (request, last) =
        contract.request.as_ref().zip(contract.runs().last()).ok_or_else(absent)?;
    let listed = runs.listed().await?;
    let strategy = listed.iter().find(|it| it.summary.name == last.name).ok_or_else(absent)?;
    let Address { fleet, namespace, .. } = placement.clone();
    STRATEGY_ID.set(
        &mut value,
        Address::new::<PlacementStrategy>(fleet, namespace, strategy.strategy.clone()).id(),
    );
    REVISION.set(&mut value, request.revision.clone());
    ROLL_BACK_TO.set(
        &mut value,
        request.revision.clone().filter(|_| request.is_rollback()).map_or(Value::Null, Value::from),
    );
    let import = Some(if contract.current().is_none() { Import::Whole } else { Import::Partial });
    Ok(State { value, private: Private { contract: Some(contract), import, ..Private::default() } })
}

fn parse(id: &str) -> Result<(Address, String), String> {
    match id.trim().trim_end_matches('/').rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [name, word, placement] if word.eq_ignore_ascii_case("releases") => {
            Ok((Address::parse::<Workload>(placement)?, name.to_lowercase()))
        }
        _ => Err("It must end in /releases/ and a name.".to_owned()),
    }
}
