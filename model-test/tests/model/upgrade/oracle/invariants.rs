//! What must hold when a run is started, a gate is opened, an upgrade begins or an apply ends.

use model_test::fleet::engine::{Assignment, Config, Contract, Opener, Rest, Step};
use model_test::fleet::rollout::{Place, Position, Stage, Strategy, Timing};
use model_test::fleet::run::{GateAddress, State as RunState};

use super::{Oracle, Pass, RunNotes, identity};
use crate::commit::version;
use crate::upgrade::service::{Run, Seat, Service, stage_of};
use crate::watch;
use crate::world::{Breach, cluster_id, ensure};

impl Oracle {
    pub fn judge_start(
        &mut self,
        id: usize,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let pass = &self.passes[self.memory.pass.expect("a request")];
        ensure!(!config.is_paused && !config.is_import, "A pause or an import starts a run.");
        ensure!(
            Some(&pass.request) == config.request.as_ref() || self.memory.is_queued,
            "A run of another request is started."
        );
        ensure!(!pass.is_revert, "A revert starts a run.");
        let stop = pass.stop.filter(|(run, _)| self.has_trace(*run, config, service));
        ensure!(stop.is_none(), "A person's stop is undone.");
        let run = &service.runs[id];
        let ahead =
            |id: usize| service.runs[id].seats.iter().filter(|it| it.state == RunState::NotStarted);
        let others = service.existing().filter(|it| self.last_moving.contains(it));
        let mut taken = others.filter(|it| service.runs[*it].state.is_moving()).flat_map(ahead);
        let shared = taken.find(|theirs| ahead(id).any(|own| own.cluster == theirs.cluster));
        ensure!(shared.is_none(), "Two moving runs have {shared:?} ahead of them.");
        let doomed = ahead(id).find(|it| self.last_off.contains(&it.cluster));
        ensure!(doomed.is_none(), "A run is started though {doomed:?} is stopped.");
        self.judge_order(run, pass, service)?;
        for seat in run.failed_in_its_stage() {
            let is_new = run.state == RunState::Failed && seat.times[1] > Some(self.began_at);
            ensure!(!is_new, "{} is tried again by the apply in which it failed.", seat.member);
            let count = self.memory.retries.entry((id, seat.member.clone())).or_default();
            *count += 1;
            let most = config.max_retries as usize + usize::from(self.memory.is_answered);
            ensure!(*count <= most, "{} is tried too often.", seat.member);
        }
        self.promise(id, config, service);
        self.runs[id].stop_before_resume = (run.state == RunState::Stopped).then_some(None);
        self.runs[id].is_seen_moving = false;
        Ok(())
    }

    /// A start takes no stage ahead of a planned member of an earlier one, nor past a stage in
    /// which the plan showed every member as blocked.
    fn judge_order(&self, run: &Run, pass: &Pass, service: &Service) -> Result<(), Breach> {
        let Some(excused) = &pass.excused else { return Ok(()) };
        let is_ahead = |it: &&Seat| matches!(it.state, RunState::NotStarted | RunState::Failed);
        let stages = &pass.stages.stages;
        let has_work =
            |it: &Stage| run.seats.iter().filter(is_ahead).any(|seat| seat.stage == it.own.name);
        for stage in
            stages.iter().take(stages.iter().rposition(has_work).unwrap_or(0)).skip(run.stage)
        {
            let name = &stage.own.name;
            let own =
                || pass.roster.iter().filter(|it| stage_of(&pass.stages, it.1.1) == Some(name));
            let has_newcomer = self.shown.members.values().any(|it| it.0.place.stage == *name);
            ensure!(
                own().next().is_none()
                    || !own().all(|it| self.shown.blocked.contains(it.0))
                    || (pass.admits_newcomers && has_newcomer),
                "A run goes past the stage {name}, which has proved nothing."
            );
            let is_next =
                |member: &String| run.seats.iter().filter(is_ahead).any(|it| it.member == *member);
            let is_upgraded = |cluster: usize| match run.minor {
                Some(hop) => service.clusters[cluster].reached >= hop,
                None => pass.upgraded.contains_key(&(None, cluster)),
            };
            let is_proven = own().any(|(member, it)| {
                is_next(member) || is_upgraded(it.0) || excused.contains(member)
            });
            for (member, &(cluster, _)) in own().filter(|it| !excused.contains(it.0)) {
                let hops = self.shown.members.get(member).map_or(&[][..], |it| &it.1);
                let is_due = hops.contains(&run.update.version) && !is_upgraded(cluster);
                // One that came late and needs an earlier hop cannot join this run.
                let fits = run.minor.is_none_or(|to| to <= service.clusters[cluster].reached + 1);
                ensure!(
                    !is_due || is_next(member) || (is_proven && !fits),
                    "A later stage goes before {member}."
                );
            }
        }
        Ok(())
    }

    pub fn judge_approval(
        &mut self,
        id: usize,
        index: usize,
        opener: &Opener,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let (run, pass) = (&service.runs[id], self.memory.pass.expect("a request"));
        let (gate, own) = (&run.gates[index].name, &self.passes[pass]);
        ensure!(!config.is_paused && !config.is_import, "A pause or an import approves a gate.");
        if !own.passed_gates.contains(&(run.minor, identity(gate))) {
            let target = own.request.target(run.update.version);
            let is_it =
                |it: &GateAddress| it.display_name.as_deref().map(identity) == Some(identity(gate));
            let blocks = config.approvals.iter().filter(|it| {
                is_it(&it.item)
                    && (it.target == target
                        || (it.all_hops && it.target == own.request.last_target()))
            });
            let has_served = |key: &String| {
                let earlier = self.served.get(key).filter(|it| self.runs[**it].pass != pass);
                earlier.is_some_and(|it| self.has_trace(*it, config, service))
            };
            if *opener == Opener::HealthCheck {
                ensure!(
                    config.health_checks.iter().any(|it| is_it(&it.gate)),
                    "No check is on {gate}."
                );
                self.watch.judge_opening(gate, &self.upgraded_before(run, index, own))?;
            } else {
                let keys: Vec<_> = blocks.map(|it| &it.key).collect();
                ensure!(!keys.is_empty(), "Nothing approves the gate {gate}.");
                let fresh = keys.into_iter().find(|it| !has_served(it));
                let key = fresh.ok_or_else(|| {
                    format!("The approval of {gate} has served an earlier request.")
                })?;
                self.served.insert(key.clone(), id);
            }
        }
        if run.state.is_moving() {
            self.promise(id, config, service);
        }
        Ok(())
    }

    /// The clusters that a run has upgraded in its pass before a gate, with the end of each
    /// upgrade.
    fn upgraded_before(&self, run: &Run, gate: usize, pass: &Pass) -> Vec<(usize, i64)> {
        let at = &run.gates[gate].position;
        let index = |name: &str| run.strategy.stages.iter().position(|it| it.own.name == name);
        let before = run.seats.iter().filter(|it| {
            let is_planned = |shown: &(Assignment, Vec<_>)| {
                shown.0.cluster == cluster_id(it.cluster) && shown.1.contains(&run.update.version)
            };
            it.state == RunState::Completed
                && (index(&it.stage) < index(&at.stage)
                    || (it.stage == at.stage && at.timing == Timing::After))
                && self.shown.members.get(&it.member).is_some_and(is_planned)
                && pass.excused.as_ref().is_some_and(|all| !all.contains(&it.member))
        });
        before.map(|it| (it.cluster, it.times[1].expect("an end"))).collect()
    }

    /// The first three invariants, at the moment when a cluster's upgrade begins.
    pub(super) fn judge_upgrade(
        &self,
        id: usize,
        seat: &Seat,
        from: u8,
        service: &Service,
    ) -> Result<(), Breach> {
        let run = &service.runs[id];
        let RunNotes { pass, promise: Some(promise), .. } = &self.runs[id] else { return Ok(()) };
        let (pass, name) = (&self.passes[*pass], &seat.member);
        let place = Place { stage: seat.stage.clone(), group: Some(seat.group.into()) };
        let assignment = Assignment { cluster: cluster_id(seat.cluster), place };
        ensure!(promise.members.get(name) == Some(&assignment), "No plan showed this of {name}.");
        let is_first_plans = pass.roster.get(name) == Some(&(seat.cluster, seat.group));
        ensure!(
            is_first_plans || pass.admits_newcomers || pass.hidden.as_ref() == Some(name),
            "{name} came after the request."
        );
        ensure!(
            stage_of(&pass.stages, seat.group) == Some(&seat.stage),
            "{name} is out of its stage."
        );

        let todays_group = promise.roster.get(name).map_or(seat.group, |it| it.1);
        let added = gates_ahead(&promise.today, todays_group)
            .filter(|(at, _)| pass.stages.each_gate().all(|(own, _)| own != *at));
        for (at, gate) in gates_ahead(&pass.stages, seat.group).chain(added) {
            // The gates of a group, and the one before a stage, are only about its own clusters.
            let has_nobody = (at.group.is_some() || at.timing == Timing::Before)
                && pass.stages.each_gate().any(|(own, _)| own == at)
                && !run.seats.iter().any(|it| it.is_within(&at));
            let is_passed = pass.passed_gates.contains(&(run.minor, identity(gate)));
            ensure!(is_passed || has_nobody, "{name} starts while the gate {gate} is shut.");
        }

        ensure!(run.minor.is_none_or(|to| to >= from), "{name} is asked to go down from {from}.");
        ensure!(run.minor.is_none_or(|to| to <= from + 1), "{name} is asked to leap from {from}.");
        // Only their run tells of new node images.
        let has_trace = |(id, at): &&(usize, usize)| {
            let is_recorded = self.memory.runs.contains(id) && *at <= self.runs[*id].recorded_until;
            run.minor.is_some() || !service.runs[*id].is_deleted || is_recorded
        };
        let earlier = pass.upgraded.get(&(run.minor, seat.cluster)).filter(has_trace);
        ensure!(earlier.is_none(), "{name} is upgraded twice.");
        Ok(())
    }

    /// The fourth invariant.
    pub fn judge_progress(&self, contract: &Contract, service: &Service) -> Result<(), Breach> {
        for (name, member) in contract.members.iter().filter(|(_, it)| it.done > 0) {
            let hop = contract.hops[member.hops[member.done - 1]].update.version;
            let index: usize = member.assignment.cluster.name().parse().expect("a cluster");
            let is_true = match hop {
                Some(hop) => version(service.clusters[index].reached) >= hop,
                None => self.passes.iter().any(|it| it.upgraded.contains_key(&(None, index))),
            };
            ensure!(is_true, "{name} counts as upgraded, and no such upgrade has succeeded.");
        }
        Ok(())
    }

    /// Stopping always works, and a completed request has left out nobody without a cause.
    pub fn judge_end(
        &self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let pass = self.memory.pass.map(|pass| &self.passes[pass]);
        let reverts = |it: &Pass| it.is_revert && Some(&it.request) == config.request.as_ref();
        if config.is_paused || (pass.is_some_and(reverts) && !config.is_import) {
            let is_own = |id: &usize| self.has_trace(*id, config, service);
            let moving =
                service.existing().filter(is_own).find(|id| service.runs[*id].state.is_moving());
            ensure!(moving.is_none(), "A pause, a revert or a destroy leaves a run moving.");
        }
        let own = contract
            .current_run()
            .and_then(|it| service.find(&it.name))
            .map(|id| &service.runs[id]);
        let goes_on = own.is_some_and(|it| it.state == RunState::Running);
        let has_left =
            matches!(step, Step::Done(Rest::Running | Rest::Frozen(_))) && !config.is_import;
        ensure!(
            !(goes_on && has_left && watch::is_freeze_near(config, service.now)),
            "A run goes on into a freeze."
        );
        let pass = pass.filter(|_| *step == Step::Done(Rest::Completed));
        let Some((pass, excused)) = pass.and_then(|it| Some((it, it.excused.as_ref()?))) else {
            return Ok(());
        };
        for (name, (cluster, _)) in pass.roster.iter().filter(|(it, _)| !excused.contains(*it)) {
            let is_upgraded = match pass.request.version {
                Some(target) => version(service.clusters[*cluster].reached) >= target,
                None => pass.upgraded.contains_key(&(None, *cluster)),
            };
            let why = contract.skipped().get(name).copied().cloned();
            ensure!(is_upgraded, "The request has completed without {name}: {why:?}.");
        }
        Ok(())
    }
}

/// The gates that stages have ahead of a group's clusters, each with its name.
fn gates_ahead<'a>(
    stages: &'a Strategy,
    group: &'a str,
) -> impl Iterator<Item = (Position, &'a str)> {
    let index = |name: &str| stages.stages.iter().position(|it| it.own.name == name);
    let own = stage_of(stages, group).and_then(index);
    let is_ahead = move |at: &Position| match index(&at.stage).cmp(&own) {
        std::cmp::Ordering::Equal => {
            at.timing == Timing::Before && at.group.as_deref().is_none_or(|it| it == group)
        }
        order => order.is_lt(),
    };
    let gates = stages.each_gate().filter(move |(at, _)| is_ahead(at));
    gates.map(|(at, rule)| (at, rule.display_name.as_deref().unwrap_or_default()))
}
