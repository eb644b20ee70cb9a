//! Importing a release from the runs that have its name.

use super::Release;
use super::fields::STRATEGY_ID;
use crate::fleet::engine::{Config, Task};
use crate::plugin::Diagnostic;
use crate::provider::driver::common::{PLACEMENT_ID, ROLL_BACK_TO};
use crate::provider::driver::rollout::fields::REVISION;
use crate::provider::driver::rollout::{Context, Imported, Private};
use crate::provider::lifecycle::{Address, Call, State};
use crate::provider::placement::strategy::PlacementStrategy;
use crate::provider::placement::workload::Workload;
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

    let known = value.clone();
    let mut runs = release.runs(Context::shared(call, &known));
    let config = Config { task: Task::Release, name: name.clone(), ..Config::default() };
    let absent = || {
        let detail = format!(
            "No run of the {placement} was started by a release named {name:?}. Declare the \
             resource, and apply it instead."
        );
        Diagnostic::error("No such release", detail)
    };
    let imported = Imported::read(&mut runs, &config).await?.ok_or_else(absent)?;
    let Imported { request, last_run, .. } = &imported;
    let listed = runs.listed().await?;
    let strategy = listed.iter().find(|it| it.summary.name == *last_run).ok_or_else(absent)?;
    let Address { fleet, namespace, .. } = placement.clone();
    STRATEGY_ID.set(
        &mut value,
        Address::new::<PlacementStrategy>(fleet, namespace, strategy.strategy.clone()).id(),
    );
    REVISION.set(&mut value, request.revision.clone());
    ROLL_BACK_TO.set(&mut value, request.revision.clone().filter(|_| request.is_rollback()));
    Ok(imported.into_state(value, true))
}

fn parse(id: &str) -> Result<(Address, String), String> {
    match id.trim().trim_end_matches('/').rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [name, word, placement] if word.eq_ignore_ascii_case("releases") => {
            Ok((Address::parse::<Workload>(placement)?, name.to_lowercase()))
        }
        _ => Err("It must end in /releases/ and a name.".to_owned()),
    }
}
