//! What a plan says about starting a run or approving a gate. It is advice, and never fails.

use std::collections::BTreeSet;

use super::one_run::{OneRun, STOP_HOLDS, subject, warning};
use super::{coverage, risks};
use crate::arm::ResourceId;
use crate::fleet::engine::{Config, Failure, Goal, Overlap, Scope, Task, WaitFor};
use crate::fleet::lists::listed;
use crate::fleet::run::{Skip, State};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::driver::blocks::gate;
use crate::provider::driver::words::failure::{no_such_gate, overlap, why_failed};
use crate::provider::rollouts::blocks::arguments::RUN;
use crate::provider::rollouts::service::Reader;
use crate::provider::schema::ids;
use crate::provider::session::Session;
use crate::provider::session::roster::{FleetReader, WARNING_TIMEOUT};

const SAVED: &str = "A plan that was saved before that does not resume it: that needs a new plan.";

/// The state and the scope of a run as it is, or as this plan leaves it. `None` if the run that
/// `value` names is not known, or cannot be read.
pub async fn outlook(session: &Session, value: &Value) -> Option<(State, Scope)> {
    let id = ids::known(value, RUN)?;
    if let Some(planned) = session.pending.run(&id) {
        return Some((State::NotStarted, planned.scope));
    }
    let run =
        OneRun::find(session, session.azure(WARNING_TIMEOUT.of(value)).ok()?, &id).await.ok()??;
    let blind = || Scope { members: None, ..Scope::of_run(run.run()) };
    let (state, scope) =
        (run.run().state().clone(), run.scope(true).await.unwrap_or_else(|_| blind()));
    if state == State::NotStarted {
        session
            .pending
            .note_placed(&id.root(), scope.members.iter().flat_map(|it| it.keys().cloned()));
    }
    Some((state, scope))
}

/// Warnings for an execution or an action that will start its run, resume it or attach to it.
pub async fn of_start(
    session: &Session,
    value: &Value,
    config: &Config,
    resumes_stop: bool,
) -> Diagnostics {
    let Some((fleet, one)) = look(session, value).await else { return Vec::new() };
    let (id, run) = (&one.id, one.run());
    let failures = listed(run.members_in(State::Failed));
    let mut warnings = Vec::from_iter(match run.state() {
        State::Stopped if !resumes_stop => return vec![warning(id, "stays stopped", STOP_HOLDS)],
        State::Stopped => Some(warning(
            id,
            "was stopped, and is to be resumed",
            format!("Someone stopped it. {SAVED}"),
        )),
        State::Failed => Some(warning(
            id,
            "has failed, and is to be resumed",
            format!("{}\n\n{SAVED}", why_failed(run)),
        )),
        state if state.has_ended() && !failures.is_empty() && !config.allows_failed_members => {
            let detail =
                format!("{failures}\n\nThe apply fails unless allow_failed_members is set.");
            Some(warning(id, "completed with failed members", detail))
        }
        _ => None,
    });
    if run.state().has_ended() {
        return warnings;
    }
    let gates = listed(run.approvals_ahead());
    if matches!(config.task, Task::Start(Goal { wait_for: WaitFor::Completed, .. }))
        && !gates.is_empty()
    {
        let detail = format!(
            "With wait_for = \"completed\", the apply waits until someone else approves these. An \
             aksfleet_gate_approval that depends on this block cannot.\n\n{gates}"
        );
        warnings.push(warning(id, "needs approvals to complete", detail));
    }
    warnings.extend(coverage::of_run(&fleet, id.name(), run).await);
    warnings.extend(of_stale_strategy(&one).await);
    if let Ok(mut scope) = one.scope(true).await {
        let skips: BTreeSet<_> = config.skips.iter().map(|it| &it.item).collect();
        let begun = run.members().iter().filter(|it| it.state.has_ended() || it.is_upgrading());
        let begun: BTreeSet<_> = begun.map(|it| &it.name).collect();
        scope.members.iter_mut().for_each(|members| {
            members.retain(|name, it| {
                !begun.contains(name)
                    && !Skip::sparing(name, &it.place).any(|it| skips.contains(&it))
            });
        });
        let own = Vec::from_iter(run.state().needs_start().then_some(id));
        warnings.extend(of_members(session, &fleet, id.name(), &own, &scope).await);
    }
    warnings
}

/// Warnings about the clusters that a run is to upgrade. With the ids of runs that are its `own`,
/// they also name the other runs that would keep it from starting.
pub async fn of_members(
    session: &Session,
    reader: &FleetReader<'_>,
    name: &str,
    own: &[&ResourceId],
    scope: &Scope,
) -> Diagnostics {
    let Some((update, members)) = scope.update.as_ref().zip(scope.members.as_ref()) else {
        return Vec::new();
    };
    let mut warnings = risks::of_members(session, &reader.azure, name, update, members).await;
    if let Some(id) = own.first() {
        let runs = session.runs(&reader.azure, &id.root()).await.unwrap_or_default();
        let own: Vec<_> = own.iter().map(|id| id.name()).collect();
        let others = Overlap::among(&runs, &own, &Vec::from_iter(members.keys()));
        warnings.extend(
            (!others.is_empty())
                .then(|| warning(id, "would overlap another run", overlap(&others))),
        );
    }
    warnings
}

/// Says that a run which has not started has an older copy of its strategy.
async fn of_stale_strategy(one: &OneRun<'_>) -> Option<Diagnostic> {
    let copy = one.run().strategy().filter(|_| *one.run().state() == State::NotStarted)?;
    let strategy = Reader::strategy(&one.executor.service.reader, true).await.ok()??;
    let gained: Vec<_> =
        strategy.gates_missing_from(copy.each_gate()).into_iter().map(|it| it.0).collect();
    if !gained.is_empty() {
        return Some(subject(&one.id, None).error(&Failure::LacksGates(gained)).into_warning());
    }
    let detail = "It keeps the stages that it was written with. To take up the strategy as it is, \
                  give the run a new name.";
    (strategy.outline() != copy.outline())
        .then(|| warning(&one.id, "has an older copy of its strategy", detail))
}

/// Warnings for an approval. The same plan may still change the run, so none is an error.
pub async fn of_approval(session: &Session, value: &Value) -> Option<Diagnostic> {
    let (address, (_, one)) = (gate::address(value)?, look(session, value).await?);
    let why = one.run().gates().find(&address).err()?;
    Some(warning(&one.id, "has no such gate", no_such_gate(&why)))
}

/// The live run, unless this plan writes it: then the run's own plan has the warnings.
async fn look<'a>(session: &'a Session, value: &Value) -> Option<(FleetReader<'a>, OneRun<'a>)> {
    let id = ids::known(value, RUN).filter(|id| session.pending.run(id).is_none())?;
    let reader = FleetReader::of_fleet(session, value, id.root())?;
    let run = OneRun::find(session, reader.azure.clone(), &id).await.ok()??;
    Some((reader, run))
}
