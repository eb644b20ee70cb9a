//! The fifth invariant: with no more faults, a person who does as each message says gets to the
//! end.

use model_test::fleet::engine::{Failure, Refusal, Rest, Step};
use model_test::fleet::run::{Skip, SkipKind};

use crate::history::{Edit, Event, Job, MEMBERS, NEWEST, OLDEST};
use crate::oracle::{Breach, ensure};
use crate::pipeline::{Outcome, Pipeline};

/// Three hops with five gates each need no more, twice over.
const MOST_APPLIES: usize = 60;

/// Completes the request, and then one more for the clusters that it has left behind.
pub fn follow_to_the_end(pipeline: &mut Pipeline) -> Result<(), Breach> {
    pipeline.tell(|| "There are no more faults.".into());
    for cluster in &mut pipeline.service.clusters {
        cluster.mend();
        cluster.alerts.clear();
    }
    pipeline.service.has_outage = false;
    pipeline.edit(&Edit::Pause(false));
    complete(pipeline)?;
    if behind(pipeline).is_some() {
        while pipeline.service.clusters.iter().any(|it| it.is_upgrading) {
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
        let reached = pipeline.service.clusters.last().map(|it| it.reached);
        ensure!(reached >= pipeline.commit.version, "A member that joins is not caught up.");
    }
    Ok(())
}

fn behind(Pipeline { service, commit, .. }: &Pipeline) -> Option<&String> {
    let is_behind = |cluster: usize| {
        let cluster = &service.clusters[cluster];
        !cluster.is_deleted && Some(cluster.reached) < commit.version
    };
    service.members.iter().find(|(_, it)| is_behind(it.0)).map(|it| it.0)
}

fn revise(pipeline: &mut Pipeline) {
    pipeline.edit(&Edit::Revision(pipeline.commit.revision + 10));
}

fn complete(pipeline: &mut Pipeline) -> Result<(), Breach> {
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

fn after_apply(pipeline: &mut Pipeline, step: &Step) -> Result<(), Breach> {
    let contract = &pipeline.state.as_ref().expect("a state").contract;
    let run = contract.current_run().and_then(|run| pipeline.service.find(&run.name));
    let target = contract.current().map(|(_, hop)| contract.target(hop)).unwrap_or_default();
    let config = &mut pipeline.commit.config;
    let blocks = config.approvals.len() + config.skips.len();
    // A block that has served is removed, and added again after an apply.
    config.approvals.retain(|it| !contract.history.is_spent(&it.key));
    config.skips.retain(|it| !contract.history.is_spent(&it.key));
    if config.approvals.len() + config.skips.len() < blocks {
        return Ok(());
    }
    match step {
        Step::Done(Rest::AtGate) | Step::Fail(Failure::Unhealthy(_)) => {
            pipeline.approve_open_gates(run.expect("a run"))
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
            for (cluster, _) in members.iter().map(|name| pipeline.service.members[name]) {
                let cluster = &mut pipeline.service.clusters[cluster];
                (cluster.reached, cluster.has_failed) = (cluster.shown, false);
            }
        }
        Step::Done(Rest::Queued(runs)) => {
            for id in
                runs.iter().filter_map(|it| pipeline.service.find(&it.run)).collect::<Vec<_>>()
            {
                pipeline.service.stop(id);
            }
            pipeline.happen(&Event::Tick)?;
        }
        Step::Fail(Failure::Changed(_)) => {
            let nth = pipeline.service.existing().position(|id| Some(id) == run);
            pipeline.happen(&Event::Delete(nth.expect("a run")))?;
        }
        Step::Fail(Failure::Blocked(_)) | Step::Done(Rest::Frozen(_)) => {
            pipeline.happen(&Event::Tick)?
        }
        _ => return Err(format!("Nothing has happened that explains {step:?}.")),
    }
    Ok(())
}

fn after_refusal(pipeline: &mut Pipeline, refusal: &Refusal) -> Result<(), Breach> {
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
        | Refusal::NoGateToCheck(..) => {
            return Err(format!("Nothing has happened that explains {refusal:?}."));
        }
    }
    Ok(())
}
