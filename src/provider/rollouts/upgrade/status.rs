//! Where a request stands, from its record and its current run.

use super::directives::{self, TARGET};
use super::fields::{self, BEHIND_MEMBERS, CHANGES, PAUSED, RUN_IDS, WAITING_FOR};
use super::record::{Hop, Phase, Private, Record, Seen};
use super::survey::Survey;
use crate::arm::ResourceId;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Run, State as RunState};
use crate::fleet::upgrade::Changes;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Call, State};
use crate::provider::rollouts::blocks::progress::{self, FAILED_MEMBERS, PENDING_GATES};
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::rollouts::run::arguments::ALLOW_FAILED_MEMBERS;
use crate::provider::rollouts::run::{Rollout, scope};
use crate::provider::schema::ids::{self, FLEET_ID};
use crate::provider::session::errors::{failed_to, some_of};

/// Never drops the resource, because a new one would be a new request.
pub async fn refresh(
    call: &mut Call<'_>,
    prior: &State<Private>,
) -> Result<State<Private>, Diagnostic> {
    let Call { session, azure, .. } = call;
    let fleet = ids::required(&prior.value, FLEET_ID, ids::FLEET)?;
    let roster =
        session.roster(azure, &fleet).await.map_err(failed_to("list the members of", &fleet))?;
    let members = roster.map(|it| it.aks_members()).unwrap_or_default();
    let survey = Survey::of(azure, &session.clusters.reader(), members).await?;
    let strategy = scope::planned_strategy(session, azure, &prior.value).await;
    let strategy = strategy.map_err(failed_to("read the strategy in", &fleet))?;
    let seen = Seen { members: survey.marks(), stages: strategy.map(|it| it.outline()) };

    let (mut value, mut record) = (prior.value.clone(), prior.private.record.clone());
    if let Some(record) = &mut record {
        let changes = fields::changes_in(CHANGES.value(&value));
        let rollout = current_run(call, &fleet, record, &changes, &survey).await?;
        export(&mut value, &fleet, record, rollout.as_ref().map(Rollout::run));
        BEHIND_MEMBERS.set(&mut value, Value::list(survey.behind(&record.request)));
    }
    Ok(State { value, private: Private { record, seen: Some(seen), order: None } })
}

/// Brings the record up to date, and gives the run of the first hop that has not ended. A run that
/// was deleted after its start is not given, even if another has taken its name.
pub async fn current_run<'a>(
    call: &Call<'a>,
    fleet: &ResourceId,
    record: &mut Record,
    changes: &Changes,
    survey: &Survey,
) -> Result<Option<Rollout<'a>>, Diagnostic> {
    while let Some(hop) = record.current().cloned() {
        let found = Rollout::find(call.session, call.azure.clone(), &hop.run_id(fleet)).await?;
        let found =
            found.filter(|it| !hop.has_started || *it.run().state() != RunState::NotStarted);
        match found {
            Some(rollout) => {
                note(record, changes, rollout.run());
                if !rollout.run().state().has_ended() {
                    return Ok(Some(rollout));
                }
            }
            None => {
                // It may have been deleted after an end that we never saw.
                let unstarted = Hop { has_started: false, ..hop.clone() };
                if !hop.has_started || !survey.ahead(record, &unstarted, changes, None).0.is_empty()
                {
                    return Ok(None);
                }
                record.end_hop();
            }
        }
    }
    Ok(None)
}

/// Records what the current hop's run shows.
pub fn note(record: &mut Record, changes: &Changes, run: &Run) {
    let completed = run.members().into_iter().filter(|member| member.state == RunState::Completed);
    let completed = progress::names(completed.collect());
    record.pause = record.pause.take().and_then(|mut pause| match run.state() {
        RunState::Stopping => Some(pause),
        RunState::Stopped => {
            (*pause.upgraded.get_or_insert(completed.len()) == completed.len()).then_some(pause)
        }
        _ => None,
    });
    let Some(hop) = record.current_mut() else { return };
    hop.has_started |= *run.state() != RunState::NotStarted;
    if run.state().has_ended() {
        let listed = changes.iter().filter(|(_, change)| change.stage_in(hop.version).is_some());
        hop.missed = listed
            .map(|(name, _)| name.clone())
            .filter(|it| completed.binary_search(it).is_err())
            .collect();
        hop.failed = progress::names(run.failed_members());
        hop.has_ended = true;
    }
}

/// Sets all that a state says of progress, but for who is behind.
pub fn export(value: &mut Value, fleet: &ResourceId, record: &Record, run: Option<&Run>) {
    let run = run.filter(|run| !run.state().has_ended());
    let (phase, waiting_for) = phase(value, record, run);
    let target = record.current().map(|hop| record.target(hop));
    let gates = run.iter().flat_map(|run| run.open_gates());
    let gates = gates
        .map(|it| Value::object(progress::gate(it).into_iter().chain([TARGET.is(target.clone())])));
    let mut failed = record.failed();
    failed.extend(progress::names(run.map(Run::failed_members).unwrap_or_default()));
    let started = record.hops.iter().filter(|hop| hop.has_started);
    STATE.set(value, phase.as_str());
    WAITING_FOR.set(value, waiting_for);
    PENDING_GATES.set(value, Value::list(gates));
    FAILED_MEMBERS.set(value, Value::list(failed));
    RUN_IDS.set(value, Value::list(started.map(|hop| hop.run_id(fleet).to_string())));
}

/// Whether a run has ended with failures that the configuration does not allow.
pub fn is_spoiled(value: &Value, record: &Record) -> bool {
    !ALLOW_FAILED_MEMBERS.is_true(value) && !record.failed().is_empty()
}

pub fn spoiled(record: &Record) -> String {
    format!(
        "A run completed with failed members, and cannot be resumed: {}. Change revision to try \
         them again, or set allow_failed_members = true to go on without them.",
        some_of(record.failed())
    )
}

pub const DELETED: &str = "was deleted outside Terraform before its end, and is not made again";

fn phase(value: &Value, record: &Record, run: Option<&Run>) -> (Phase, Option<String>) {
    if is_spoiled(value, record) {
        return (Phase::Failed, Some(spoiled(record)));
    }
    let Some(hop) = record.current() else { return (Phase::Completed, None) };
    let (target, is_paused) = (record.target(hop), PAUSED.is_true(value));
    let (phase, predicate) = match run.map(|run| (run, run.state())) {
        None if hop.has_started => {
            (Phase::Stopped, format!("{DELETED}: to go on, change revision"))
        }
        None | Some((_, RunState::NotStarted)) if is_paused => {
            (Phase::Paused, "starts once paused is false".into())
        }
        None | Some((_, RunState::NotStarted)) => {
            (Phase::Running, "is started by the next apply".into())
        }
        Some((_, RunState::Stopped)) if record.pause.is_some() => {
            (Phase::Paused, "goes on once paused is false".into())
        }
        Some((_, RunState::Stopped)) => (
            Phase::Stopped,
            "was stopped by a person: to go on, start it by hand or change triggers".into(),
        ),
        Some((_, RunState::Failed)) => {
            (Phase::Failed, "has failed, and waits for an apply to resume it".into())
        }
        Some((run, _)) => {
            let is_approved =
                directives::due(&directives::approvals(value, record, &target), run).is_some();
            let phase =
                if run.needs_approval() && !is_approved { Phase::Waiting } else { Phase::Running };
            (phase, format!("is waiting for {}", run.waiting_for().unwrap_or_default()))
        }
    };
    (phase, Some(format!("The run for {target} {predicate}.")))
}
