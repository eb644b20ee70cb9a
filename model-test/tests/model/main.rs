//! The rollout engine, taken through seeded random histories on a model of the service.
//!
//! `AKSFLEET_MODEL_HISTORIES` sets how many. A failure prints the shortest history that shows it,
//! and what the engine did in it.

mod advice;
mod arm;
mod commit;
mod history;
mod oracle;
mod pipeline;
mod service;
mod watch;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use history::{Action, History};
use pipeline::Pipeline;

const HISTORIES: u32 = 5000;

/// A fixed number, so that every machine tries the same histories.
const THREADS: u32 = 4;

#[test]
fn every_history_keeps_the_invariants_and_completes() {
    let count = std::env::var("AKSFLEET_MODEL_HISTORIES");
    let count = count.map_or(HISTORIES, |it| it.parse().expect("a number of histories"));
    let check = |seed| {
        let config = Config {
            cases: count.div_ceil(THREADS),
            rng_seed: RngSeed::Fixed(u64::from(seed)),
            failure_persistence: None,
            max_shrink_iters: 20_000,
            ..Config::default()
        };
        let outcome = TestRunner::new(config)
            .run(&history::any(), |history| play(&history, false).map_err(TestCaseError::fail));
        match &outcome {
            Err(TestError::Fail(_, history)) => {
                eprintln!("{history}\n\n{}\n", play(history, true).err().unwrap_or_default());
            }
            Err(abort) => eprintln!("{abort}"),
            Ok(()) => {}
        }
        outcome.is_ok()
    };
    let have_passed: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|seed| scope.spawn(move || check(seed))).collect();
        threads.into_iter().map(|it| it.join().expect("no panic")).collect()
    });
    assert!(!have_passed.contains(&false), "The histories above break an invariant.");
}

/// The first breach of an invariant, after the story of the history if that is asked for.
fn play(history: &History, tells_story: bool) -> Result<(), String> {
    let mut pipeline = Pipeline::new(&history.setting, tells_story);
    let outcome = history.actions.iter().try_for_each(|action| {
        pipeline.tell(|| format!("{action:?}"));
        match action {
            Action::Happen(events) => events.iter().try_for_each(|it| pipeline.happen(it)),
            Action::Edit(edit) => {
                pipeline.edit(edit);
                Ok(())
            }
            Action::Apply(job) => pipeline.plan_and_apply(job).map(drop),
            Action::ApplyLate(sight, events, job) => {
                pipeline.save_plan(*sight)?;
                events.iter().try_for_each(|it| pipeline.happen(it))?;
                pipeline.apply_saved(job)
            }
            Action::SavePlan(sight) => pipeline.save_plan(*sight),
            Action::ApplySaved(job) => pipeline.apply_saved(job),
            Action::Destroy => pipeline.destroy(),
            Action::LoseState => {
                pipeline.lose_state();
                Ok(())
            }
        }
    });
    let outcome = outcome.and_then(|()| advice::follow_to_the_end(&mut pipeline));
    outcome.map_err(|breach| pipeline.story.unwrap_or_default() + &breach)
}
