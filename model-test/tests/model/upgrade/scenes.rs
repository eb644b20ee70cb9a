//! Upgrades that are written out, each for one of the engine's guards.

use model_test::fleet::engine::{Cause, Refusal, Rest, Step};
use model_test::fleet::run::State;

use super::Upgrades;
use crate::history::Event::{Break, Delete, Join, Mend, Start, Stop, SwitchOff, Tick};
use crate::history::{Edit, Fault, Job, Sight};
use crate::pipeline::{Outcome, Pipeline};
use crate::scene::{AFTER_SECOND, BEFORE_FIRST, BEFORE_SECOND};

type Scene = Pipeline<Upgrades>;

/// The steps of a request's first apply, each of which follows a read.
const WRITE: usize = 1;
const START: usize = 3;

impl Scene {
    fn versions(&self) -> Vec<u8> {
        self.world.service.clusters.iter().map(|it| it.shown).collect()
    }

    fn run_count(&self) -> usize {
        self.world.service.runs.len()
    }
}

#[test]
fn a_blind_plan_leaves_the_request_to_the_next() {
    let mut scene = Scene::of(2, &[]);
    scene.runs_late(Sight::Blind, &[]).assert_rest(Rest::Unplanned);
    assert_eq!(scene.run_count(), 0);
    assert_eq!(scene.ends(Rest::Completed).versions(), [33, 33]);
}

#[test]
fn a_saved_plan_abandons_no_run_that_a_person_has_resumed_since() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.ends(Rest::AtGate).commits(Edit::Pause(true)).ends(Rest::Paused);
    scene.commits(Edit::Pause(false)).commits(Edit::Version(Some(34)));
    let outcome = scene.runs_late(Sight::Whole, &[Start(0)]);
    assert!(matches!(outcome, Outcome::Refused(Refusal::UnderWay(_))), "{outcome:?}");
}

#[test]
fn a_skip_that_has_served_one_request_spares_nobody_in_the_next() {
    let mut scene = Scene::of(2, &[]);
    scene.commits(Edit::SkipMember(33, 1)).ends(Rest::Completed);
    assert_eq!(scene.versions(), [33, 32]);
    assert_eq!(scene.commits(Edit::Version(Some(34))).ends(Rest::Completed).versions(), [34, 34]);
}

#[test]
fn a_half_upgraded_cluster_finishes_that_hop_before_the_next() {
    let mut scene = Scene::of(2, &[]);
    scene.meets(&[Break(0)]).runs(&Job::CALM);
    assert_eq!(scene.versions(), [33, 32]);
    scene.meets(&[Mend(0)]).commits(Edit::Version(Some(34))).ends(Rest::Completed);
    assert_eq!(scene.contract().members["m0"].hops, [0, 1]);
}

#[test]
fn a_canary_that_is_switched_off_at_its_gate_holds_the_later_stages() {
    let mut scene = Scene::of(2, &[BEFORE_FIRST]);
    scene.ends(Rest::AtGate).meets(&[SwitchOff(0)]).commits(Edit::ApproveOpenGates);
    assert_eq!(scene.ends(Rest::Unproven("first".into())).versions(), [32, 32]);
}

#[test]
fn the_gate_after_the_last_stage_holds_the_next_hop() {
    let mut scene = Scene::of(2, &[AFTER_SECOND]);
    scene.commits(Edit::Version(Some(34))).ends(Rest::AtGate);
    assert_eq!(scene.ends(Rest::AtGate).versions(), [33, 33]);
}

#[test]
fn after_lost_state_a_stop_of_an_earlier_run_outranks_the_failure_of_a_later_one() {
    let mut scene = Scene::of(4, &[]);
    scene.meets(&[Break(3)]).runs(&Job::SHORT);
    scene.commits(Edit::ToggleGate(BEFORE_SECOND)).runs(&Job::CALM);
    assert_eq!(scene.world.service.runs[1].state, State::Failed);
    scene.meets(&[Mend(3), Start(1), Stop(1), Tick]).lose_state();
    assert_eq!(scene.ends(Rest::Stopped).versions(), [33, 32, 32, 33]);
}

#[test]
fn a_plan_that_cannot_see_a_member_takes_over_no_run() {
    let mut scene = Scene::of(2, &[]);
    scene.ends(Rest::Completed).commits(Edit::Version(Some(34)));
    scene.runs(&Job { fault: Some((START + 1, Fault::Killed)), ..Job::CALM });
    scene.runs_late(Sight::HiddenMember(1), &[]).assert_rest(Rest::Unplanned);
    assert_eq!((scene.ends(Rest::Completed).versions(), scene.run_count()), (vec![34, 34], 2));
}

#[test]
fn going_back_to_a_revision_upgrades_nothing_though_its_run_is_deleted() {
    let mut scene = Scene::of(2, &[]);
    scene.commits(Edit::Version(None)).ends(Rest::Completed);
    scene.commits(Edit::Revision(1)).ends(Rest::Completed).meets(&[Delete(1)]);
    assert_eq!(scene.commits(Edit::Revision(0)).ends(Rest::Completed).run_count(), 2);
}

#[test]
fn a_cluster_that_fails_on_its_way_past_the_hop_has_not_made_it() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.ends(Rest::AtGate).meets(&[Break(1)]);
    let cluster = &mut scene.world.service.clusters[1];
    (cluster.shown, cluster.has_failed) = (34, true);
    scene.runs(&Job::CALM);
    let member = &scene.contract().members["m1"];
    assert!(matches!((member.done, &member.dropped), (0, Some(Cause::Ahead(_)))), "{member:?}");
}

#[test]
fn an_upgrade_of_another_cluster_under_a_members_name_is_not_that_members() {
    let mut scene = Scene::of(2, &[]);
    let (fault, meanwhile) = (Some((WRITE + 1, Fault::Interrupted)), Some((WRITE, Join(1, 32))));
    scene.runs(&Job { fault, meanwhile, ..Job::CALM });
    scene.meets(&[Start(0), Tick, Tick]).ends(Rest::Completed);
    assert_eq!((scene.versions(), scene.contract().members["m1"].done), (vec![33, 32, 33], 0));
}

#[test]
fn a_run_that_is_gone_after_an_unanswered_start_is_not_made_again() {
    let mut scene = Scene::of(2, &[]);
    let (fault, meanwhile) = (Some((START, Fault::LostReply)), Some((START, Delete(0))));
    scene.runs(&Job { fault, meanwhile, ..Job::CALM }).assert_rest(Rest::Deleted);
    assert_eq!(scene.run_count(), 1);
}

#[test]
fn a_stop_is_a_persons_if_they_have_resumed_the_run_since_ours() {
    let mut scene = Scene::of(4, &[]);
    scene.runs(&Job::SHORT);
    scene.commits(Edit::Pause(true)).runs(&Job::SHORT);
    scene.meets(&[Tick, Start(0), Stop(0), Tick]).commits(Edit::Pause(false));
    assert_eq!(scene.ends(Rest::Stopped).versions(), [33, 32, 32, 33]);
}

#[test]
fn a_run_starts_in_the_same_apply_once_a_stray_one_has_stopped() {
    let mut scene = Scene::of(4, &[]);
    scene.runs(&Job::SHORT);
    scene.commits(Edit::Pause(true)).ends(Rest::Paused);
    scene.commits(Edit::Revision(1)).ends(Rest::Paused).meets(&[Start(0)]);
    assert_eq!(scene.commits(Edit::Pause(false)).ends(Rest::Completed).versions(), [33; 4]);
}

#[test]
fn no_gate_is_approved_while_a_stray_run_is_still_at_work() {
    let mut scene = Scene::of(5, &[]);
    scene.runs(&Job::SHORT);
    scene.commits(Edit::ToggleGate(BEFORE_SECOND)).ends(Rest::AtGate);
    scene.commits(Edit::ApproveOpenGates).meets(&[Start(1)]).runs(&Job::SHORT);
    let states = scene.world.service.runs.iter().map(|it| it.state.clone());
    assert_eq!(Vec::from_iter(states), [State::Stopping, State::Pending]);
}

#[test]
fn a_stop_is_a_persons_if_it_follows_our_start_before_any_read() {
    let mut scene = Scene::of(2, &[BEFORE_SECOND]);
    scene.ends(Rest::AtGate).commits(Edit::Pause(true)).ends(Rest::Paused);
    scene.commits(Edit::Pause(false)).runs(&Job::IDLE);
    let start = scene.next_step(|_| {});
    assert!(matches!(start.0, Step::Start(_)), "{:?}", start.0);
    scene.record(&start);
    scene.world.service.start(0);
    assert_eq!(scene.meets(&[Stop(0)]).next_step(|_| {}).0, Step::Done(Rest::Stopped));
}

#[test]
fn a_cluster_that_looks_upgraded_is_not_while_its_run_is_still_at_work_on_it() {
    let mut scene = Scene::of(2, &[]);
    scene.runs(&Job::SHORT);
    scene.world.service.clusters[0].is_upgrading = false;
    scene.runs(&Job::SHORT);
    assert_eq!((scene.versions(), scene.contract().members["m0"].done), (vec![33, 32], 0));
}
