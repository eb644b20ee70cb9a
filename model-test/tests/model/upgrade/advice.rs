//! A person who does as each message of an upgrade says.

use model_test::fleet::engine::{Failure, Refusal, Rest, Step};
use model_test::fleet::run::{GateAddress, Skip, SkipKind, State as RunState};

use super::Upgrades;
use crate::commit::version;
use crate::history::{Edit, Event, Job, MEMBERS, NEWEST, OLDEST};
use crate::pipeline::{Outcome, Pipeline};
use crate::world::{Breach, ensure};

/// Three hops with five gates each need no more, twice over.
const MOST_APPLIES: usize = 60;

/// Completes the request, and then one more for the clusters that it has left behind.
pub fn follow_to_the_end(pipeline: &mut Pipeline<Upgrades>) -> Result<(), Breach> {
    pipeline.tell(|| "There are no more faults.".into());
    for cluster in &mut pipeline.world.service.clusters {
        cluster.mend();
        // Whoever has taken a half-upgraded cluster further by hand finishes that too.
        if cluster.shown > cluster.reached + 1 && !cluster.is_upgrading {
            (cluster.reached, cluster.has_failed) = (cluster.shown, false);
        }
    }
    pipeline.world.service.signals = Default::default();
    pipeline.edit(&Edit::Pause(false));
    complete(pipeline)?;
    if behind(pipeline).is_some() {
        while pipeline.world.service.clusters.iter().any(|it| it.is_upgrading) {
            pipeline.happen(&Event::Tick)?;
        }
        pipeline.commit.config.allows_failed_members = false;
        revise(pipeline);
        complete(pipeline)?;
    }
    ensure!(behind(pipeline).is_none(), "A new revision leaves {:?} behind.", behind(pipeline));
    if pipeline.commit.config.catches_up {
        revise(pipeline);
        complete(pipeline)?;
        pipeline.happen(&Event::Join(MEMBERS + 1, OLDEST))?;
        complete(pipeline)?;
        let reached = pipeline.world.service.clusters.last().map(|it| it.reached);
        ensure!(reached >= pipeline.commit.version, "A member that joins is not caught up.");
    }
    Ok(())
}

pub fn approve_open_gates(pipeline: &mut Pipeline<Upgrades>, id: usize) {
    let run = &pipeline.world.service.runs[id];
    // A plan prints the block for the request that the run is of.
    let contract = pipeline.state.as_ref().map(|it| &it.contract).filter(|it| it.queued.is_some());
    let request = contract.and_then(|it| it.request.clone()).unwrap_or(pipeline.commit.request());
    let target = request.target(run.minor.map(version));
    for gate in run.gates.iter().filter(|it| it.state == RunState::Pending) {
        let (position, display_name) = (gate.position.clone(), Some(gate.name.clone()));
        pipeline.commit.approve(&target, GateAddress { position, display_name });
    }
}

fn behind(
    Pipeline { world: Upgrades { service, .. }, commit, .. }: &Pipeline<Upgrades>,
) -> Option<&String> {
    let is_behind = |cluster: usize| {
        let cluster = &service.clusters[cluster];
        !cluster.is_deleted && Some(cluster.reached) < commit.version
    };
    service.members.iter().find(|(_, it)| is_behind(it.0)).map(|it| it.0)
}

fn revise(pipeline: &mut Pipeline<Upgrades>) {
    pipeline.edit(&Edit::Revision(pipeline.commit.revision + 10));
}

fn complete(pipeline: &mut Pipeline<Upgrades>) -> Result<(), Breach> {
    for _ in 0..MOST_APPLIES {
        match pipeline.plan_and_apply(&Job::CALM)? {
            Outcome::Ended(Step::Done(Rest::Completed)) => return Ok(()),
            Outcome::Ended(step) => after_apply(pipeline, &step)?,
            Outcome::Refused(refusal) => after_refusal(pipeline, &refusal)?,
            other => return Err(format!("With no fault, an apply is {other:?}.")),
        }
    }
    Err("The request does not complete.".into())
}

fn after_apply(pipeline: &mut Pipeline<Upgrades>, step: &Step) -> Result<(), Breach> {
    let contract = &pipeline.state.as_ref().expect("a state").contract;
    let run = contract.current_run().and_then(|run| pipeline.world.service.find(&run.name));
    let target = contract.current().map(|(_, hop)| contract.target(hop)).unwrap_or_default();
    if pipeline.remove_spent_blocks() {
        return Ok(());
    }
    match step {
        Step::Done(Rest::AtGate) | Step::Fail(Failure::Unhealthy(_)) => {
            approve_open_gates(pipeline, run.expect("a run"))
        }
        Step::Done(Rest::Unproven(stage)) => {
            pipeline.commit.skip(&target, Skip::new(SkipKind::Stage, stage));
        }
        Step::Done(Rest::Stopped) | Step::Fail(Failure::RetriesUsed(_)) => {
            pipeline.edit(&Edit::Triggers);
        }
        Step::Done(Rest::Deleted) => revise(pipeline),
        Step::Done(Rest::Running | Rest::Unplanned) | Step::Fail(Failure::Halted(_)) => {}
        Step::Fail(Failure::Unrepaired(members)) => {
            for (cluster, _) in members.iter().map(|name| pipeline.world.service.members[name]) {
                let cluster = &mut pipeline.world.service.clusters[cluster];
                (cluster.reached, cluster.has_failed) = (cluster.shown, false);
            }
        }
        Step::Done(Rest::Queued(runs)) => {
            for id in runs
                .iter()
                .filter_map(|it| pipeline.world.service.find(&it.run))
                .collect::<Vec<_>>()
            {
                pipeline.world.service.stop(id);
            }
            pipeline.happen(&Event::Tick)?;
        }
        Step::Fail(Failure::Changed(_)) => {
            let nth = pipeline.world.service.existing().position(|id| Some(id) == run);
            pipeline.happen(&Event::Delete(nth.expect("a run")))?;
        }
        Step::Fail(Failure::Blocked(_)) | Step::Done(Rest::Frozen(_)) => {
            pipeline.happen(&Event::Tick)?
        }
        _ => return Err(format!("Nothing has happened that explains {step:?}.")),
    }
    Ok(())
}

fn after_refusal(pipeline: &mut Pipeline<Upgrades>, refusal: &Refusal) -> Result<(), Breach> {
    match refusal {
        Refusal::Foreign(_) => pipeline.import(),
        Refusal::Blocked(..) => pipeline.happen(&Event::Tick)?,
        Refusal::Downgrade(_) => {
            let next = pipeline.commit.version.map(|it| NEWEST.min(it + 1));
            pipeline.edit(&Edit::Version(next));
        }
        Refusal::Stopped(_) => pipeline.edit(&Edit::Triggers),
        Refusal::NoSuchGate(..) | Refusal::NoSuchPart(..) => pipeline.edit(&Edit::RemoveBlocks),
        Refusal::MembersMoved(_)
        | Refusal::StagesMoved(_)
        | Refusal::UnderWay(_)
        | Refusal::Unfit(_)
        | Refusal::Unreleasable(_)
        | Refusal::NoSnapshot(..)
        | Refusal::NoGateToCheck(..) => {
            return Err(format!("Nothing has happened that explains {refusal:?}."));
        }
    }
    Ok(())
}
