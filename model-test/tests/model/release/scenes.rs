//! Releases that are written out, each for one of the engine's guards.

use model_test::fleet::engine::{Rest, Step};
use model_test::fleet::run::State;

use super::Releases;
use crate::history::{Edit, Event, Job};
use crate::pipeline::Pipeline;
use crate::scene::BEFORE_SECOND;
use crate::world::World;

type Scene = Pipeline<Releases>;

#[test]
fn a_run_is_not_started_unless_the_hub_has_given_it_the_planned_stages() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.runs(&Job::IDLE);
    let write = scene.next_step(|_| {});
    let Step::WriteRun(new) = &write.0 else { panic!("{:?}", write.0) };

    // The strategy lacks its gate only while the run is written.
    scene.meets(&[Event::RemoveGates(0)]).world.hub.write(new);
    scene.world.apply_rest(&scene.commit);
    scene.record(&write);
    assert_eq!(scene.next_step(|_| {}).0, Step::Delete(new.name.clone()));
}

#[test]
fn no_gate_is_approved_while_a_member_is_unknown() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.ends(Rest::AtGate).commits(Edit::ApproveOpenGates).runs(&Job::IDLE);
    assert!(matches!(scene.next_step(|_| {}).0, Step::Approve(..)));
    let (step, _) = scene.next_step(|it| _ = it.fleet.as_mut().unwrap().hidden.insert("m2".into()));
    assert_eq!(step, Step::Done(Rest::Unplanned));
}

#[test]
fn a_new_revision_waits_until_the_hub_has_seen_the_stop_of_the_last() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.ends(Rest::AtGate).commits(Edit::Revision(1)).runs(&Job::IDLE);
    let (step, snapshot) = scene.next_step(|it| it.runs[0].state = State::Stopping);
    assert_eq!(step, Step::Wait(snapshot.runs[0].name.clone(), None));
}
