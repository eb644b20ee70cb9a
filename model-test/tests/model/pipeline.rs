//! The CLI and the provider around the engine: a refresh, a plan, a second plan, and the executor.

use jiff::SignedDuration;
use model_test::fleet::engine::{
    self, Baseline, Config, Contract, Freeze, Plan, Refusal, Snapshot, Step, next,
};

use crate::commit::Commit;
use crate::history::{Edit, Event, Fault, Job, Setting, Sight};
use crate::watch;
use crate::world::{Breach, TICK_SECONDS, World, member_name, time};

/// No apply of so small a fleet needs as many steps.
const MOST_STEPS: usize = 600;

pub struct Pipeline<W: World> {
    pub world: W,
    pub commit: Commit,
    pub state: Option<State<W>>,
    pub story: Option<String>,
    saved: Option<Saved<W>>,
}

pub struct State<W: World> {
    pub contract: Contract,
    pub config: Config,
    pub is_import: bool,
    pub memory: W::Memory,
}

struct Saved<W: World> {
    commit: Commit,
    /// The state and the baseline after the refresh.
    prior: Option<(State<W>, Baseline)>,
    hidden: Option<String>,
    plan: Plan,
    shown: W::Shown,
    unrecorded_changes: (usize, usize),
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "each is matched once and dropped")]
pub enum Outcome {
    Refused(Refusal),
    /// The CLI has found the second plan to differ from the first.
    Inconsistent,
    Cut,
    Ended(Step),
}

impl<W: World> Pipeline<W> {
    pub fn new(setting: &Setting, tells_story: bool) -> Self {
        let commit = Commit::new(setting, W::IS_RELEASE);
        let (world, story) = (W::new(setting, &commit), tells_story.then(String::new));
        Self { world, commit, state: None, story, saved: None }
    }

    pub fn tell(&mut self, line: impl FnOnce() -> String) {
        tell(&mut self.story, line);
    }

    pub fn happen(&mut self, event: &Event) -> Result<(), Breach> {
        self.world.happen(event);
        self.judge()
    }

    fn judge(&mut self) -> Result<(), Breach> {
        self.world.judge(|fact| tell(&mut self.story, || format!("    {fact:?}")))
    }

    pub fn edit(&mut self, edit: &Edit) {
        self.commit.edit(edit);
        if let Edit::Freeze(after, length) = edit {
            let [start, end] =
                [*after, after + length].map(|it| time(self.world.now() + it * TICK_SECONDS));
            self.commit.config.freezes =
                vec![Freeze { start, end, lead: SignedDuration::from_secs(2 * TICK_SECONDS) }];
        }
        if let Edit::ApproveOpenGates = edit {
            W::approve_open_gates(self);
        }
    }

    /// A block that has served is removed, and added again after an apply. Tells whether any was.
    pub fn remove_spent_blocks(&mut self) -> bool {
        let (history, config) =
            (&self.state.as_ref().expect("a state").contract.history, &mut self.commit.config);
        let blocks = config.blocks().count();
        config.approvals.retain(|it| !history.is_spent(&it.key));
        config.skips.retain(|it| !history.is_spent(&it.key));
        config.blocks().count() < blocks
    }

    /// A plan that was saved before is stale once the state has changed.
    fn write_state(&mut self, state: Option<State<W>>) {
        (self.state, self.saved) = (state, None);
    }

    pub fn lose_state(&mut self) {
        self.write_state(None);
    }

    pub fn import(&mut self) {
        let config = Config {
            name: self.commit.config.name.clone(),
            task: self.commit.config.task,
            ..Config::default()
        };
        let snapshot = self.read(&Contract::default(), &config);
        let state = engine::import(&config, &snapshot).map(|contract| State {
            config: Config { request: contract.request.clone(), ..config },
            contract,
            is_import: true,
            memory: Default::default(),
        });
        self.write_state(state);
    }

    pub fn destroy(&mut self) -> Result<(), Breach> {
        let Some((State { mut contract, config, memory, .. }, _)) = self.refresh()? else {
            return Ok(());
        };
        let config = Config { is_paused: true, ..config };
        self.world.begin_destroy(memory);
        self.execute(&mut contract, config, &Job { patience: 0, ..Job::CALM })?;
        self.write_state(None);
        Ok(())
    }

    pub fn save_plan(&mut self, sight: Sight) -> Result<(), Breach> {
        self.saved = self.plan(sight)?.ok();
        Ok(())
    }

    /// `None` if no plan is saved.
    pub fn apply_saved(&mut self, job: &Job) -> Result<Option<Outcome>, Breach> {
        self.saved.take().map(|saved| self.apply(saved, job)).transpose()
    }

    pub fn plan_and_apply(&mut self, job: &Job) -> Result<Outcome, Breach> {
        let outcome = match self.plan(Sight::Whole)? {
            Ok(saved) => self.apply(saved, job)?,
            Err(refusal) => Outcome::Refused(refusal),
        };
        self.tell(|| format!("  {outcome:?}"));
        Ok(outcome)
    }

    fn read_runs(&self, contract: &Contract, config: &Config, snapshot: &mut Snapshot) {
        snapshot.runs = self.world.list_runs();
        for name in contract.runs_to_read(config, snapshot) {
            self.read_run(&name, snapshot);
        }
    }

    fn read_run(&self, name: &str, snapshot: &mut Snapshot) {
        snapshot.update(name, self.world.read_run(name), time(self.world.now()));
    }

    pub fn read(&self, contract: &Contract, config: &Config) -> Snapshot {
        let mut snapshot = Snapshot::default();
        self.read_runs(contract, config, &mut snapshot);
        snapshot.renew(self.world.read_fleet());
        snapshot
    }

    fn refresh(&mut self) -> Result<Option<(State<W>, Snapshot)>, Breach> {
        let Some(State { contract, config, is_import, memory }) = &self.state else {
            return Ok(None);
        };
        let (contract, config, memory) = (contract.clone(), config.clone(), memory.clone());
        let mut state = State { contract, config, is_import: *is_import, memory };
        let snapshot = self.read(&state.contract, &state.config);
        state.contract.observe(&state.config, &snapshot);
        self.world.judge_progress(&state.contract)?;
        Ok(Some((state, snapshot)))
    }

    fn plan(&mut self, sight: Sight) -> Result<Result<Saved<W>, Refusal>, Breach> {
        let hidden = match sight {
            Sight::HiddenMember(member) => Some(member_name(member)),
            Sight::Whole | Sight::Blind => None,
        };
        let prior = self.refresh()?.map(|(state, mut snapshot)| {
            hide(&mut snapshot, &hidden);
            (state, snapshot.fleet.expect("a fleet").baseline())
        });
        let mut commit = self.commit.clone();
        commit.config.is_blind = sight == Sight::Blind;
        let plan = self.engine_plan(&commit, &prior, |snapshot| hide(snapshot, &hidden));
        if let (Err(refusal), true) = (&plan, commit.config.is_paused) {
            let may_be_anothers = matches!(refusal, Refusal::Foreign(_));
            if !may_be_anothers {
                return Err(format!("A pause is refused: {refusal:?}"));
            }
        }
        Ok(plan.map(|plan| {
            let shown = self.world.show(&plan.contract, &hidden);
            Saved {
                commit,
                prior,
                hidden,
                plan,
                shown,
                unrecorded_changes: self.world.unrecorded_changes(),
            }
        }))
    }

    fn engine_plan(
        &self,
        commit: &Commit,
        prior: &Option<(State<W>, Baseline)>,
        adjust: impl FnOnce(&mut Snapshot),
    ) -> Result<Plan, Refusal> {
        let is_import = prior.as_ref().is_some_and(|(state, _)| state.is_import);
        let config = Config { is_import, ..commit.config.clone() };
        let earlier = prior.as_ref().map(|(state, _)| state.contract.clone());
        let mut snapshot = self.read(earlier.as_ref().unwrap_or(&Contract::default()), &config);
        snapshot.fleet.iter_mut().for_each(|fleet| self.world.plan_fleet(commit, fleet));
        snapshot.baseline = prior.as_ref().map(|(_, baseline)| baseline.clone());
        // The same plan writes the stages.
        snapshot.baseline.iter_mut().for_each(|it| it.strategy = None);
        adjust(&mut snapshot);
        engine::plan(&config, earlier, &snapshot, time(self.world.now()))
    }

    fn apply(&mut self, saved: Saved<W>, job: &Job) -> Result<Outcome, Breach> {
        let Saved { commit, prior, hidden, plan: first, shown, unrecorded_changes } = saved;
        self.world.apply_rest(&commit);
        let reveal = |it: &mut Snapshot| {
            // A release waits for any member that its plan changes, however well that is known.
            hide(it, &hidden.clone().filter(|_| W::IS_RELEASE));
            it.fleet.iter_mut().for_each(|it| it.changing.extend(hidden.clone()))
        };
        let second = match self.engine_plan(&commit, &prior, reveal) {
            Ok(second) => second,
            Err(refusal) => return Ok(Outcome::Refused(refusal)),
        };
        let Plan { contract, is_new, .. } = &second;
        // The digest is the planned value of `scope`.
        let is_pinned = (first.is_new || *is_new) && !commit.config.is_paused;
        if is_pinned && (first.is_new != *is_new || first.contract.digest() != contract.digest()) {
            // With a state that knows its runs, the provider can say how the members have changed.
            return match prior.is_some()
                && !first.is_recovered
                && unrecorded_changes == self.world.unrecorded_changes()
            {
                true => Err("An outdated plan is left for the CLI to refuse.".into()),
                false => Ok(Outcome::Inconsistent),
            };
        }
        let prior = prior.map(|(state, _)| state);
        let is_import = prior.as_ref().is_some_and(|it| it.is_import);
        self.world.begin_apply(&commit, &second, prior.as_ref(), shown)?;
        let mut contract = second.contract;
        let config = Config { is_import, ..commit.config.clone() };
        let outcome = self.execute(&mut contract, config, job)?;
        let is_killed = matches!((&outcome, job.fault), (Outcome::Cut, Some((_, Fault::Killed))));
        let memory = self.world.end_apply(&commit.config, &outcome, is_killed);
        if !is_killed {
            let json = serde_json::to_string(&contract).expect("JSON");
            let contract = serde_json::from_str(&json).expect("a contract");
            self.write_state(Some(State {
                contract,
                config: commit.config,
                is_import: false,
                memory,
            }));
        }
        Ok(outcome)
    }

    /// The executor's loop.
    fn execute(
        &mut self,
        contract: &mut Contract,
        mut config: Config,
        job: &Job,
    ) -> Result<Outcome, Breach> {
        config.gives_up_at = Some(time(self.world.now() + job.patience * TICK_SECONDS));
        let (mut snapshot, mut fault) = (Snapshot::default(), job.fault);
        self.read_runs(contract, &config, &mut snapshot);
        let mut is_undisturbed = true;
        for count in 0..MOST_STEPS {
            contract.observe(&config, &snapshot);
            self.world.judge_progress(contract)?;
            let now = time(self.world.now());
            let step = next(contract, &config, &snapshot, now);
            watch::judge_step(&step, &config, now)?;
            self.tell(|| format!("  {step:?}"));
            if let Some((_, event)) = job.meanwhile.as_ref().filter(|(at, _)| *at == count) {
                self.tell(|| format!("  meanwhile: {event:?}"));
                self.happen(event)?;
                is_undisturbed = false;
            }
            let is_due = |it: &mut (usize, Fault)| {
                it.0 <= count
                    && (matches!(it.1, Fault::Killed | Fault::Interrupted)
                        || step.written_run().is_some())
            };
            let fault = fault.take_if(is_due).map(|it| it.1);
            if matches!(fault, Some(Fault::Killed | Fault::Interrupted)) {
                return Ok(Outcome::Cut);
            }
            if step.written_run().is_none() {
                contract.record(&step, &snapshot);
                self.world.note_step(&step, contract, &config, is_undisturbed)?;
            }
            match &step {
                Step::Done(_) | Step::Fail(_) => return Ok(Outcome::Ended(step)),
                Step::Read => {
                    self.read_runs(contract, &config, &mut snapshot);
                    snapshot.renew(self.world.read_fleet());
                    is_undisturbed = true;
                }
                Step::Measure(probes) => {
                    for probe in probes {
                        let reading = self.world.measure(&probe.window);
                        snapshot.note_reading(probe, contract.continued(&probe.check, reading));
                    }
                }
                Step::Drop(_) => {}
                Step::Wait(name, _) => {
                    self.happen(&Event::Tick)?;
                    snapshot.is_fresh = false;
                    self.read_run(name, &mut snapshot);
                }
                _ => {
                    let name = step.written_run().expect("a write");
                    let is_taken = fault != Some(Fault::LostRequest)
                        && self.world.send(&step, contract, &config, &snapshot)?;
                    self.judge()?;
                    if is_taken || fault.is_some() {
                        contract.record(&step, &snapshot);
                    }
                    if fault.is_some() {
                        self.world.note_unanswered(&step);
                    }
                    if is_taken && fault.is_none() {
                        contract.confirm(&step);
                    }
                    snapshot.outdate(name);
                    self.read_run(name, &mut snapshot);
                }
            }
        }
        Err("The apply does not end.".into())
    }
}

fn tell(story: &mut Option<String>, line: impl FnOnce() -> String) {
    if let Some(story) = story {
        *story += &(line().chars().take(200).collect::<String>() + "\n");
    }
}

/// Leaves out a member that a plan changes to a value which it does not know.
fn hide(snapshot: &mut Snapshot, member: &Option<String>) {
    if let Some((fleet, name)) = snapshot.fleet.as_mut().zip(member.as_ref()) {
        fleet.members.retain(|it| it.name != *name);
        fleet.clusters.remove(name);
        fleet.hidden.insert(name.clone());
        fleet.changing.insert(name.clone());
    }
}
