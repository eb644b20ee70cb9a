//! What a plan says about starting a run or approving a gate. It is advice, and never fails.

use std::collections::BTreeMap;

use super::follow::why_failed;
use super::rewrite::strategy_of;
use super::scope::{self, Scope};
use super::{Rollout, STOP_HOLDS, WaitFor, arguments, coverage, listed, overlap, risks};
use crate::arm::ResourceId;
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{ClusterUpdate, Run, Skip, SkipKind, State};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::schema::ids;
use crate::provider::session::Session;
use crate::provider::session::roster::{FleetReader, WARNING_TIMEOUT};

/// A run as it is, or as this plan leaves it.
pub struct Outlook {
    pub state: State,
    pub scope: Scope,
}

/// `None` if the run that `config` names is not known, or cannot be read.
pub async fn outlook(session: &Session, config: &Value) -> Option<Outlook> {
    let id = ids::known(config, arguments::RUN)?;
    if let Some(planned) = session.pending.run(&id) {
        return Some(Outlook {
            state: State::NotStarted,
            scope: Scope::from_value(&planned.scope),
        });
    }
    let azure = session.azure(WARNING_TIMEOUT.of(config)).ok()?;
    let body = azure.read_whole(&id).await.ok()??.body;
    let run = Run::from_arm(&body).ok()?;
    let scope = match run.state() {
        State::NotStarted => {
            let members = scope::planned_members(session, &azure, &id.root()).await.ok().flatten();
            let strategy = Strategy::from_arm(&body).ok();
            let scope = Scope::new(Some(run.update()), strategy.as_ref(), members.as_ref());
            session.pending.note_placed(&id.root(), scope.member_names().cloned());
            scope
        }
        _ => Scope::of_run(&body),
    };
    Some(Outlook { state: run.state().clone(), scope })
}

/// Warnings for an execution or an action that will start its run, resume it or attach to it.
pub async fn of_start(session: &Session, config: &Value, resumes_stop: bool) -> Diagnostics {
    let Some((reader, mut rollout)) = look(session, config).await else { return Vec::new() };
    let (run, goal) = (rollout.run().clone(), arguments::goal(config));
    match run.state() {
        State::Stopped if !resumes_stop => {
            rollout.warn("stays stopped", STOP_HOLDS);
            return rollout.warnings;
        }
        State::Stopped => rollout.warn(
            "was stopped, and is to be resumed",
            format!("Someone stopped it. To leave it stopped, set resume_stopped = false. {SAVED}"),
        ),
        State::Failed => rollout
            .warn("has failed, and is to be resumed", format!("{}\n\n{SAVED}", why_failed(&run))),
        _ if goal.is_spoiled_by(&run) => rollout.warn(
            "completed with failed members",
            format!(
                "{}\n\nThe apply fails unless allow_failed_members is set.",
                listed(run.failed_members())
            ),
        ),
        _ => {}
    }
    if run.state().has_ended() {
        return rollout.warnings;
    }
    let gates = listed(run.approvals_ahead());
    if goal.wait_for == WaitFor::Completed && !gates.is_empty() {
        let detail = format!(
            "With wait_for = \"completed\", the apply waits until someone else approves these. An \
             aksfleet_gate_approval that depends on this block cannot.\n\n{gates}"
        );
        rollout.warn("needs approvals to complete", detail);
    }
    let mut found = coverage::of_run(&reader, &rollout).await;
    found.extend(of_stale_strategy(&rollout).await.unwrap_or_default());
    if let Some(ahead) = members_ahead(&rollout, config).await {
        let own = [&rollout.id];
        let own = &own[..usize::from(run.state().needs_start())];
        found.extend(
            of_members(session, &reader, rollout.id.name(), own, run.update(), &ahead).await,
        );
    }
    rollout.warnings.into_iter().chain(found).collect()
}

const SAVED: &str = "A plan that was saved before that does not resume it: its apply fails, and \
                     needs a new plan.";

/// Warnings about the clusters that a run is to upgrade. With the ids of runs that are its `own`,
/// they also name the other runs that would keep it from starting.
pub async fn of_members(
    session: &Session,
    reader: &FleetReader<'_>,
    name: &str,
    own: &[&ResourceId],
    update: &ClusterUpdate,
    members: &BTreeMap<String, ResourceId>,
) -> Diagnostics {
    let mut warnings = risks::of_members(session, &reader.azure, name, update, members).await;
    if let Some(id) = own.first() {
        let runs = session.runs(&reader.azure, &id.root()).await.unwrap_or_default();
        let summary = format!("The update run {name:?} would overlap another run");
        let detail = overlap(&runs, own, &Vec::from_iter(members.keys().cloned()));
        warnings.extend(detail.map(|detail| Diagnostic::warning(summary, detail)));
    }
    warnings
}

/// The members that the run has yet to begin on, and is not to skip, with their clusters.
async fn members_ahead(
    rollout: &Rollout<'_>,
    config: &Value,
) -> Option<BTreeMap<String, ResourceId>> {
    let skips = arguments::skips(config).unwrap_or_default();
    let is_skipped = |kind, name: &str| skips.contains(&Skip { kind, name: name.to_owned() });
    let mut ahead = BTreeMap::new();
    if *rollout.run().state() == State::NotStarted {
        let strategy = Strategy::from_arm(rollout.body()).ok()?;
        let fleet = scope::planned_members(rollout.session, &rollout.azure, &rollout.id.root())
            .await
            .ok()??;
        let places = strategy.places(&fleet.members)?;
        ahead.extend(fleet.clusters.into_iter().filter(|(name, _)| places.contains_key(name)));
    }
    for member in rollout.run().members() {
        let is_spared = member.state.has_ended()
            || member.state == State::Running
            || is_skipped(SkipKind::Group, &member.group)
            || is_skipped(SkipKind::Stage, &member.stage);
        match member.cluster_id.parse() {
            Ok(cluster) if !is_spared => ahead.insert(member.name, cluster),
            _ => ahead.remove(&member.name),
        };
    }
    ahead.retain(|name, _| !is_skipped(SkipKind::Member, name));
    Some(ahead)
}

/// Says that a run which has not started has an older copy of its strategy.
async fn of_stale_strategy(rollout: &Rollout<'_>) -> Option<Diagnostics> {
    let id = strategy_of(rollout.body()).filter(|_| *rollout.run().state() == State::NotStarted)?;
    let copy = Strategy::from_arm(rollout.body()).ok()?;
    if let Some(refusal) = rollout.gained_gates(&copy).await.ok()? {
        return Some(vec![Diagnostic::warning(refusal.summary, refusal.detail)]);
    }
    let strategy = scope::strategy(rollout.session, &rollout.azure, &id).await.ok()??;
    let detail = "It keeps the stages that it was written with. To take up the strategy as it \
                  is, give the run a new name.";
    let summary = rollout.summary("has an older copy of its strategy");
    (strategy.outline() != copy.outline()).then(|| vec![Diagnostic::warning(summary, detail)])
}

/// Warnings for an approval. The same plan may still change the run, so none is an error.
pub async fn of_approval(session: &Session, config: &Value) -> Diagnostics {
    let Some(address) = arguments::gate_address(config) else { return Vec::new() };
    let Some((_, mut rollout)) = look(session, config).await else { return Vec::new() };
    if let Err(why) = address.find(rollout.run()) {
        rollout.warn("has no such gate", why);
    }
    rollout.warnings
}

/// The live run, unless this plan writes it: then the run's own plan has the warnings.
async fn look<'a>(session: &'a Session, config: &Value) -> Option<(FleetReader<'a>, Rollout<'a>)> {
    let id = ids::known(config, arguments::RUN).filter(|id| session.pending.run(id).is_none())?;
    let reader = FleetReader::of_fleet(session, config, id.root())?;
    let rollout = Rollout::find(session, reader.azure.clone(), &id).await.ok()??;
    Some((reader, rollout))
}
