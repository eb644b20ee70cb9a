//! A person who does as each message of a release says.

use model_test::fleet::engine::{Failure, Refusal, Rest, Step, Unfit};
use model_test::fleet::run::GateAddress;

use super::Releases;
use crate::history::{Edit, Event, Job, MEMBERS};
use crate::pipeline::{Outcome, Pipeline};
use crate::world::{Breach, ensure};

type Release = Pipeline<Releases>;

const MOST_APPLIES: usize = 40;

/// Completes the request, then a new revision, and then a rollback to that after one more.
pub fn follow_to_the_end(pipeline: &mut Release) -> Result<(), Breach> {
    pipeline.tell(|| "There are no more faults.".into());
    let hub = &mut pipeline.world.hub;
    hub.members.values_mut().for_each(|it| it.is_broken = false);
    hub.signals = Default::default();
    pipeline.edit(&Edit::Pause(false));
    complete(pipeline)?;
    revise(pipeline);
    complete(pipeline)?;
    let (revision, objects) = (pipeline.commit.revision, pipeline.world.hub.objects);
    let is_everywhere = |pipeline: &Release| {
        let mut members = pipeline.world.hub.members.values();
        members.all(|it| it.given.map(|it| it.1) == it.is_picked.then_some(objects))
    };
    ensure!(is_everywhere(pipeline), "A new revision leaves a member behind.");
    revise(pipeline);
    pipeline.plan_and_apply(&Job { patience: 1, ..Job::CALM })?;
    pipeline.edit(&Edit::RollBack(Some(revision)));
    complete(pipeline)?;
    ensure!(is_everywhere(pipeline), "A rollback leaves a member behind.");
    Ok(())
}

pub fn approve_open_gate(pipeline: &mut Release) {
    let hub = &pipeline.world.hub;
    let own = pipeline.state.as_ref().and_then(|it| hub.find(&it.contract.current_run()?.name));
    if let Some(position) = own.and_then(|id| hub.runs[id].open_gate().cloned()) {
        let target = pipeline.commit.request().last_target();
        pipeline.commit.approve(&target, GateAddress { position, display_name: None });
    }
}

fn revise(pipeline: &mut Release) {
    pipeline.edit(&Edit::RollBack(None));
    pipeline.edit(&Edit::Revision(pipeline.commit.revision + 10));
}

fn complete(pipeline: &mut Release) -> Result<(), Breach> {
    for _ in 0..MOST_APPLIES {
        match pipeline.plan_and_apply(&Job::CALM)? {
            Outcome::Ended(Step::Done(Rest::Completed)) => return Ok(()),
            Outcome::Ended(step) => after_apply(pipeline, &step)?,
            Outcome::Refused(Refusal::Unfit(why)) => mend(pipeline, &why)?,
            Outcome::Refused(Refusal::Stopped(_)) => pipeline.edit(&Edit::Triggers),
            Outcome::Refused(Refusal::NoSnapshot(..)) => revise(pipeline),
            Outcome::Refused(Refusal::NoSuchGate(..)) => pipeline.edit(&Edit::RemoveBlocks),
            other => return Err(format!("With no fault, an apply is {other:?}.")),
        }
    }
    Err("The request does not complete.".into())
}

fn after_apply(pipeline: &mut Release, step: &Step) -> Result<(), Breach> {
    if pipeline.remove_spent_blocks() {
        return Ok(());
    }
    match step {
        Step::Done(Rest::AtGate) | Step::Fail(Failure::Unhealthy(_)) => approve_open_gate(pipeline),
        Step::Done(Rest::Stopped) | Step::Fail(Failure::RetriesUsed(_)) => {
            pipeline.edit(&Edit::Triggers)
        }
        Step::Done(Rest::Deleted) | Step::Fail(Failure::Stuck(_) | Failure::Unreleasable(_)) => {
            revise(pipeline)
        }
        Step::Done(Rest::Running | Rest::Unplanned) | Step::Fail(Failure::Halted(_)) => {}
        Step::Done(Rest::Frozen(_)) => pipeline.happen(&Event::Tick)?,
        Step::Done(Rest::Queued(runs)) => {
            let hub = &mut pipeline.world.hub;
            runs.iter().for_each(|it| hub.set_state(hub.find(&it.run).expect("a run"), "Stop"));
        }
        Step::Fail(Failure::Unfit(why)) => mend(pipeline, why)?,
        _ => return Err(format!("Nothing has happened that explains {step:?}.")),
    }
    Ok(())
}

fn mend(pipeline: &mut Release, why: &Unfit) -> Result<(), Breach> {
    match why {
        Unfit::Overtaking(_) => pipeline.edit(&Edit::Triggers),
        Unfit::Removals(..) => (0..MEMBERS).try_for_each(|it| pipeline.happen(&Event::Mend(it)))?,
        Unfit::EmptyStage(_) | Unfit::NoMember => {
            (MEMBERS..MEMBERS + 3).try_for_each(|it| pipeline.happen(&Event::Join(it, 0)))?;
        }
        Unfit::Misdealt(_) => return Err("Every member has one stage.".into()),
    }
    Ok(())
}
