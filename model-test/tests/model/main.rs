//! The rollout engine, taken through seeded random histories on models of ARM and of a hub.
//!
//! `AKSFLEET_MODEL_HISTORIES` sets how many upgrades, and there are a fifth as many releases.
//! A failure prints the shortest history that shows it, what the engine did in it, and its seed.
//! `AKSFLEET_MODEL_SEEDS=7,19` runs only those again. A history that is too rare for a short run
//! goes into `rare/`, as it was printed, under the name of what it tests.

mod commit;
mod history;
mod pipeline;
mod release;
mod scene;
mod upgrade;
mod watch;
mod world;

use std::collections::BTreeMap;
use std::{env, thread};

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use history::{Action, History};
use pipeline::Pipeline;
use world::World;

// A third of the time would otherwise go on allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const HISTORIES: u64 = 5000;
const HISTORIES_FROM_A_SEED: u32 = 250;

#[test]
fn every_upgrade_keeps_the_invariants_and_completes() {
    check::<upgrade::Upgrades>(1);
}

#[test]
fn every_release_keeps_the_invariants_and_completes() {
    check::<release::Releases>(5);
}

#[test]
fn the_rare_upgrades_do_so_too() {
    replay::<upgrade::Upgrades>(include_str!("rare/upgrades.json"));
}

#[test]
fn the_rare_releases_do_so_too() {
    replay::<release::Releases>(include_str!("rare/releases.json"));
}

fn replay<W: World>(file: &str) {
    let histories: BTreeMap<String, History> = serde_json::from_str(file).expect("histories");
    for (name, history) in histories {
        if let Err(story) = play::<W>(&history, true) {
            panic!("{story}\nThat was the history {name:?}.");
        }
    }
}

fn check<W: World>(divisor: u64) {
    let number = |text: &str| text.parse().expect("a number");
    let count = env::var("AKSFLEET_MODEL_HISTORIES").map_or(HISTORIES, |it| number(&it)) / divisor;
    let seeds: Vec<_> = match env::var("AKSFLEET_MODEL_SEEDS") {
        Ok(seeds) => seeds.split(',').map(number).collect(),
        Err(_) => (0..count.div_ceil(HISTORIES_FROM_A_SEED.into())).collect(),
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let failed: Vec<u64> = thread::scope(|scope| {
        let shares = seeds.chunks(seeds.len().div_ceil(threads));
        let failures =
            |share: &[u64]| share.iter().copied().filter(|it| !passes::<W>(*it)).collect();
        let threads: Vec<_> = shares.map(|it| scope.spawn(move || failures(it))).collect();
        threads.into_iter().flat_map(|it| -> Vec<_> { it.join().expect("no panic") }).collect()
    });
    assert!(failed.is_empty(), "The histories above, from the seeds {failed:?}, fail.");
}

fn passes<W: World>(seed: u64) -> bool {
    let config = Config {
        cases: HISTORIES_FROM_A_SEED,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&history::any(W::IS_RELEASE), |history| {
        play::<W>(&history, false).map_err(TestCaseError::fail)
    });
    match &outcome {
        Err(TestError::Fail(_, history)) => {
            let story = play::<W>(history, true).err().unwrap_or_default();
            let history = serde_json::to_string(history).expect("JSON");
            eprintln!("{history}\n\n{story}\nThat was seed {seed}.\n");
        }
        Err(abort) => eprintln!("{abort}"),
        Ok(()) => {}
    }
    outcome.is_ok()
}

/// The first breach of an invariant, after the story of the history if that is asked for.
fn play<W: World>(history: &History, tells_story: bool) -> Result<(), String> {
    let mut pipeline = Pipeline::<W>::new(&history.setting, tells_story);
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
                pipeline.apply_saved(job).map(drop)
            }
            Action::SavePlan(sight) => pipeline.save_plan(*sight),
            Action::ApplySaved(job) => pipeline.apply_saved(job).map(drop),
            Action::Destroy => pipeline.destroy(),
            Action::LoseState => {
                pipeline.lose_state();
                Ok(())
            }
        }
    });
    let outcome = outcome.and_then(|()| W::follow_to_the_end(&mut pipeline));
    outcome.map_err(|breach| pipeline.story.unwrap_or_default() + &breach)
}
