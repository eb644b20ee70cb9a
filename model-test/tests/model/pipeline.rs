//! The CLI and the provider around the engine: a refresh, a plan, a second plan, and the executor.

use jiff::SignedDuration;
use model_test::fleet::engine::{
    self, Baseline, Config, Contract, Finding, Freeze, Plan, Refusal, Rest, Snapshot, Step, next,
};
use model_test::fleet::run::{GateAddress, State as RunState};

use crate::arm::time;
use crate::commit::{Commit, version};
use crate::history::{Edit, Event, Fault, Job, Setting, Sight};
use crate::oracle::{Breach, Memory, Oracle, Shown};
use crate::service::{Service, TICK_SECONDS, member_name};
use crate::watch;

/// No apply of so small a fleet needs as many steps.
const MOST_STEPS: usize = 600;

pub struct Pipeline {
    pub service: Service,
    pub commit: Commit,
    pub state: Option<State>,
    pub oracle: Oracle,
    pub story: Option<String>,
    saved: Option<Saved>,
}

#[derive(Clone)]
pub struct State {
    pub contract: Contract,
    pub config: Config,
    pub is_import: bool,
    pub memory: Memory,
}

struct Saved {
    commit: Commit,
    /// The state and the baseline after the refresh.
    prior: Option<(State, Baseline)>,
    hidden: Option<String>,
    plan: Plan,
    shown: Shown,
    unrecorded_changes: (usize, usize),
}

#[derive(Debug)]
pub enum Outcome {
    Refused(Refusal),
    /// The CLI has found the second plan to differ from the first.
    Inconsistent,
    Cut,
    Ended(Step),
}

impl Pipeline {
    pub fn new(setting: &Setting, tells_story: bool) -> Self {
        let commit = Commit::new(setting);
        let (service, story) =
            (Service::new(setting, commit.stages()), tells_story.then(String::new));
        Self { service, commit, state: None, oracle: Oracle::default(), story, saved: None }
    }

    pub fn tell(&mut self, line: impl FnOnce() -> String) {
        if let Some(story) = &mut self.story {
            *story += &(line().chars().take(200).collect::<String>() + "\n");
        }
    }

    pub fn happen(&mut self, event: &Event) -> Result<(), Breach> {
        self.service.happen(event);
        self.judge()
    }

    fn judge(&mut self) -> Result<(), Breach> {
        std::mem::take(&mut self.service.facts).into_iter().try_for_each(|fact| {
            self.tell(|| format!("    {fact:?}"));
            self.oracle.judge(fact, &self.service)
        })
    }

    pub fn edit(&mut self, edit: &Edit) {
        self.commit.edit(edit);
        if let Edit::Freeze(after, length) = edit {
            let [start, end] =
                [*after, after + length].map(|it| time(self.service.now + it * TICK_SECONDS));
            self.commit.config.freezes =
                vec![Freeze { start, end, lead: SignedDuration::from_secs(2 * TICK_SECONDS) }];
        }
        let newest = self.service.existing().next();
        if let (Edit::ApproveOpenGates, Some(id)) = (edit, newest) {
            self.approve_open_gates(id);
        }
    }

    pub fn approve_open_gates(&mut self, id: usize) {
        let run = &self.service.runs[id];
        // A plan prints the block for the request that the run is of.
        let contract = self.state.as_ref().map(|it| &it.contract).filter(|it| it.queued.is_some());
        let request = contract.and_then(|it| it.request.clone()).unwrap_or(self.commit.request());
        let target = request.target(run.minor.map(version));
        for gate in run.gates.iter().filter(|it| it.state == RunState::Pending) {
            let (position, display_name) = (gate.position.clone(), Some(gate.name.clone()));
            self.commit.approve(&target, GateAddress { position, display_name });
        }
    }

    /// A plan that was saved before is stale once the state has changed.
    fn write_state(&mut self, state: Option<State>) {
        (self.state, self.saved) = (state, None);
    }

    pub fn lose_state(&mut self) {
        self.write_state(None);
    }

    pub fn import(&mut self) {
        let config = Config { name: self.commit.config.name.clone(), ..Config::default() };
        let snapshot = self.read(&Contract::default(), &config);
        let state = engine::import(&config, &snapshot).map(|contract| State {
            config: Config { request: contract.request.clone(), ..config },
            contract,
            is_import: true,
            memory: Memory::default(),
        });
        self.write_state(state);
    }

    pub fn destroy(&mut self) -> Result<(), Breach> {
        let Some((State { mut contract, config, memory, .. }, _)) = self.refresh()? else {
            return Ok(());
        };
        let config = Config { is_paused: true, ..config };
        self.oracle.memory = memory;
        self.execute(&mut contract, config, &Job { patience: 0, ..Job::CALM })?;
        self.write_state(None);
        Ok(())
    }

    pub fn save_plan(&mut self, sight: Sight) -> Result<(), Breach> {
        self.saved = self.plan(sight)?.ok();
        Ok(())
    }

    pub fn apply_saved(&mut self, job: &Job) -> Result<(), Breach> {
        self.saved.take().map_or(Ok(()), |saved| self.apply(saved, job).map(drop))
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
        snapshot.runs = self.service.list_runs();
        for name in contract.runs_to_read(config, snapshot) {
            self.read_run(&name, snapshot);
        }
    }

    fn read_run(&self, name: &str, snapshot: &mut Snapshot) {
        snapshot.update(name, self.service.read_run(name), time(self.service.now));
    }

    fn read(&self, contract: &Contract, config: &Config) -> Snapshot {
        let mut snapshot = Snapshot::default();
        self.read_runs(contract, config, &mut snapshot);
        snapshot.renew(self.service.read_fleet());
        snapshot
    }

    fn refresh(&mut self) -> Result<Option<(State, Snapshot)>, Breach> {
        let Some(mut state) = self.state.clone() else { return Ok(None) };
        let snapshot = self.read(&state.contract, &state.config);
        state.contract.observe(&state.config, &snapshot);
        self.oracle.judge_progress(&state.contract, &self.service)?;
        Ok(Some((state, snapshot)))
    }

    fn plan(&mut self, sight: Sight) -> Result<Result<Saved, Refusal>, Breach> {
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
            let shown = self.oracle.show(&plan.contract, &hidden, &self.service);
            Saved {
                commit,
                prior,
                hidden,
                plan,
                shown,
                unrecorded_changes: self.service.unrecorded_changes(),
            }
        }))
    }

    fn engine_plan(
        &self,
        commit: &Commit,
        prior: &Option<(State, Baseline)>,
        adjust: impl FnOnce(&mut Snapshot),
    ) -> Result<Plan, Refusal> {
        let is_import = prior.as_ref().is_some_and(|(state, _)| state.is_import);
        let config = Config { is_import, ..commit.config.clone() };
        let earlier = prior.as_ref().map(|(state, _)| state.contract.clone());
        let mut snapshot = self.read(earlier.as_ref().unwrap_or(&Contract::default()), &config);
        snapshot.fleet.iter_mut().for_each(|fleet| fleet.strategy = Some(commit.stages()));
        snapshot.fleet.iter_mut().for_each(|fleet| self.service.preflight(fleet));
        snapshot.baseline = prior.as_ref().map(|(_, baseline)| baseline.clone());
        // The same plan writes the stages.
        snapshot.baseline.iter_mut().for_each(|it| it.strategy = None);
        adjust(&mut snapshot);
        engine::plan(&config, earlier, &snapshot, time(self.service.now))
    }

    fn apply(&mut self, saved: Saved, job: &Job) -> Result<Outcome, Breach> {
        let Saved { commit, prior, hidden, plan: first, shown, unrecorded_changes } = saved;
        self.service.strategy = commit.stages();
        let reveal = |it: &mut Snapshot| {
            it.fleet.iter_mut().for_each(|it| it.changing.extend(hidden.clone()))
        };
        let Plan { mut contract, is_new, findings, .. } =
            match self.engine_plan(&commit, &prior, reveal) {
                Ok(second) => second,
                Err(refusal) => return Ok(Outcome::Refused(refusal)),
            };
        // The digest is the planned value of `scope`.
        let is_pinned = (first.is_new || is_new) && !commit.config.is_paused;
        if is_pinned && (first.is_new != is_new || first.contract.digest() != contract.digest()) {
            // With a state that knows its runs, the provider can say how the members have changed.
            return match prior.is_some()
                && !first.is_recovered
                && unrecorded_changes == self.service.unrecorded_changes()
            {
                true => Err("An outdated plan is left for the CLI to refuse.".into()),
                false => Ok(Outcome::Inconsistent),
            };
        }
        let prior = prior.map(|(state, _)| state);
        let is_import = prior.as_ref().is_some_and(|it| it.is_import);
        let is_catch_up = findings.contains(&Finding::CatchUp);
        self.oracle.begin_apply(
            &commit,
            &contract,
            is_catch_up,
            prior.as_ref(),
            shown,
            &self.service,
        )?;
        let config = Config { is_import, ..commit.config.clone() };
        let outcome = self.execute(&mut contract, config, job)?;
        let is_killed = matches!((&outcome, job.fault), (Outcome::Cut, Some((_, Fault::Killed))));
        self.oracle.end_apply(is_killed, &self.service);
        if !is_killed {
            let json = serde_json::to_string(&contract).expect("JSON");
            let contract = serde_json::from_str(&json).expect("a contract");
            let memory = self.oracle.remember(&commit.config, &self.service);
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
        config.gives_up_at = Some(time(self.service.now + job.patience * TICK_SECONDS));
        let (mut snapshot, mut fault) = (Snapshot::default(), job.fault);
        self.read_runs(contract, &config, &mut snapshot);
        let mut is_undisturbed = true;
        for count in 0..MOST_STEPS {
            contract.observe(&config, &snapshot);
            self.oracle.judge_progress(contract, &self.service)?;
            let now = time(self.service.now);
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
            }
            match &step {
                Step::Done(_) | Step::Fail(_) => {
                    if is_undisturbed {
                        self.oracle.judge_end(&step, contract, &config, &self.service)?;
                    }
                    if step == Step::Done(Rest::AtGate) {
                        self.oracle.vouch(contract, &config, &self.service, is_undisturbed);
                    }
                    return Ok(Outcome::Ended(step));
                }
                Step::Read => {
                    self.read_runs(contract, &config, &mut snapshot);
                    snapshot.renew(self.service.read_fleet());
                    self.oracle.note_read(&self.service);
                    is_undisturbed = true;
                }
                Step::Measure(probes) => {
                    for probe in probes {
                        let reading = self.service.measure(&probe.window);
                        snapshot.note_reading(probe, contract.continued(&probe.check, reading));
                    }
                    self.oracle.watch.note_measure(&self.service);
                }
                Step::Drop(_) => {}
                Step::Wait(name, end) => {
                    self.oracle.watch.note_wait(*end, &config, now)?;
                    self.oracle.vouch(contract, &config, &self.service, is_undisturbed);
                    self.happen(&Event::Tick)?;
                    snapshot.is_fresh = false;
                    self.read_run(name, &mut snapshot);
                }
                _ => {
                    let name = step.written_run().expect("a write");
                    let is_taken = fault != Some(Fault::LostRequest)
                        && self.send(&step, &config, &snapshot)?;
                    if is_taken || fault.is_some() {
                        contract.record(&step, &snapshot);
                    }
                    if let (Step::Stop(_), Some(id), Some(_)) =
                        (&step, self.service.find(name), fault)
                    {
                        self.oracle.note_unanswered_stop(id);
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

    /// Whether the service takes a write.
    fn send(&mut self, step: &Step, config: &Config, snapshot: &Snapshot) -> Result<bool, Breach> {
        let (service, oracle) = (&mut self.service, &mut self.oracle);
        let is_taken = match (step, step.written_run().and_then(|name| service.find(name))) {
            (Step::WriteRun(new), _) => {
                service.write(new) && {
                    oracle.note_written(&new.name, service);
                    true
                }
            }
            (Step::Skip(_, skips), Some(id)) => {
                oracle.note_skips(id, skips, config, service);
                service.skip(id, skips)
            }
            (Step::Stop(_), Some(id)) => service.stop(id),
            (Step::Start(name), Some(id)) => {
                let etag = snapshot.run(name).and_then(|run| run.etag()?.parse().ok());
                etag == Some(service.runs[id].etag) && {
                    oracle.judge_start(id, config, service)?;
                    service.start(id)
                }
            }
            (Step::Approve(_, gate, opener), Some(id)) => {
                let index = gate.id.as_ref().and_then(|it| it.rsplit('/').next()?.parse().ok());
                let index = index.expect("a gate's id");
                oracle.judge_approval(id, index, opener, config, service)?;
                service.approve(id, index)
            }
            _ => false,
        };
        self.judge().map(|()| is_taken)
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
