//! The invariants of a release, judged by what the model has seen happen. Of the engine it takes
//! only what a plan shows, the progress that a state claims, and which runs it calls its own.

use std::collections::{BTreeMap, BTreeSet};

use model_test::fleet::engine::{Assignment, Config, Contract, Opener, Plan, Rest, Step};
use model_test::fleet::rollout::{Position, Strategy, Timing};
use model_test::fleet::upgrade::Request;

use super::Releases;
use super::hub::{Fact, Gate, Hub, MAX_REMOVALS, Member, Objects, Run, Seat};
use crate::commit::Commit;
use crate::pipeline::State;
use crate::watch::{self, Watch};
use crate::world::{Breach, cluster_id, ensure};

#[derive(Default)]
pub struct Oracle {
    pub watch: Watch,
    pub memory: Memory,
    shown: Shown,
    /// The members and the stages when the executor last read them.
    last_read: (BTreeMap<String, Member>, Strategy),
    /// The objects that were on the hub when the apply began.
    objects: Objects,
    /// By run, what the provider answers for. A person's start takes that off it.
    promises: BTreeMap<usize, Promise>,
    /// The runs that a person has stopped, and nothing has freed.
    stops: BTreeSet<usize>,
    /// By key, the run that each `approve` has let through a gate.
    served: BTreeMap<String, usize>,
    /// Each cluster with the objects that a run has found available on it.
    succeeded: Vec<(usize, Objects)>,
}

/// What a state can be expected to know.
#[derive(Clone, Default)]
pub struct Memory {
    request: Option<Request>,
    /// The requests that were completed, or that a new one has followed.
    earlier: Vec<Request>,
    is_revert: bool,
    /// By cluster, the gates that the plans of the request have shown ahead of it.
    gates: BTreeMap<usize, BTreeSet<Position>>,
    /// The ids of the request's runs.
    runs: BTreeSet<usize>,
    triggers: Option<String>,
}

#[derive(Clone, Default)]
pub struct Shown {
    members: BTreeMap<String, Assignment>,
    removals: BTreeSet<String>,
    stops: BTreeSet<usize>,
}

struct Promise {
    shown: Shown,
    members: BTreeMap<String, Member>,
    today: Strategy,
    memory: Memory,
}

impl Oracle {
    pub fn show(&self, contract: &Contract) -> Shown {
        let members =
            contract.members.iter().map(|(name, it)| (name.clone(), it.assignment.clone()));
        Shown {
            members: members.collect(),
            removals: contract.removals.clone(),
            stops: self.stops.clone(),
        }
    }

    pub fn begin_apply(
        &mut self,
        commit: &Commit,
        plan: &Plan,
        prior: Option<&State<Releases>>,
        shown: Shown,
        hub: &Hub,
    ) -> Result<(), Breach> {
        let (config, planned) = (&commit.config, &plan.contract);
        let mut memory = prior.map(|it| it.memory.clone()).unwrap_or_default();
        let has_new_triggers = memory
            .triggers
            .replace(config.triggers.clone())
            .is_some_and(|it| it != config.triggers);
        self.stops.retain(|id| !(has_new_triggers && shown.stops.contains(id)));
        let last_run = memory
            .runs
            .last()
            .filter(|id| !hub.runs[**id].is_deleted && hub.runs[**id].end.is_none());
        let is_anew =
            planned.request != memory.request || (plan.is_new && planned.runs().next().is_none());
        if let Some(request) = planned.request.as_ref().filter(|_| is_anew) {
            let is_revert = memory.earlier.contains(request) && !request.is_rollback();
            let is_stopped =
                last_run.is_some_and(|id| self.stops.contains(id) && shown.stops.contains(id));
            ensure!(
                !is_stopped || request.is_rollback() || planned.current().is_none(),
                "A new revision lifts a person's stop."
            );
            let was_completed = prior.is_some_and(|it| it.contract.current().is_none());
            let left =
                memory.request.take().filter(|_| was_completed || planned.current().is_some());
            memory
                .earlier
                .retain(|it| Some(it) != prior.and_then(|it| it.contract.request.as_ref()));
            memory.earlier.extend(left.filter(|it| it != request));
            memory = Memory {
                request: Some(request.clone()),
                is_revert,
                earlier: memory.earlier,
                triggers: memory.triggers,
                ..Memory::default()
            };
        }
        if has_new_triggers {
            memory.gates.clear();
        }
        for member in planned.members.values().map(|it| &it.assignment) {
            if let Ok(cluster) = member.cluster.name().parse() {
                memory
                    .gates
                    .entry(cluster)
                    .or_default()
                    .extend(gates_ahead(&planned.strategy, &member.place.stage));
            }
        }
        // A cluster that has left the request comes back as a newcomer.
        memory.gates.retain(|id, _| {
            planned.members.values().any(|it| it.assignment.cluster == cluster_id(*id))
        });
        self.served.retain(|key, _| config.approvals.iter().any(|it| it.key == *key));
        (self.memory, self.shown, self.objects, self.watch) =
            (memory, shown, hub.objects, Watch::default());
        self.note_runs(planned, hub);
        Ok(())
    }

    pub fn note_read(&mut self, hub: &Hub) {
        self.last_read = (hub.members.clone(), hub.strategy.clone());
    }

    pub fn note_runs(&mut self, contract: &Contract, hub: &Hub) {
        let ids = contract.runs().filter(|it| it.has_started).filter_map(|it| hub.find(&it.name));
        self.memory.runs.extend(ids.filter(|id| hub.runs[*id].has_started()));
    }

    /// From here on the provider answers for what a run does, since it has chosen to let it go on.
    pub fn promise(&mut self, id: usize) {
        self.memory.runs.insert(id);
        let (members, today) = self.last_read.clone();
        self.promises.insert(
            id,
            Promise { shown: self.shown.clone(), members, today, memory: self.memory.clone() },
        );
    }

    pub fn judge_start(&mut self, id: usize, config: &Config, hub: &Hub) -> Result<(), Breach> {
        let (run, own) = (&hub.runs[id], &self.memory.runs);
        let (request, objects) = (request_of(run), run.snapshot.expect("a snapshot").1);
        ensure!(!config.is_paused && !config.is_import, "A pause or an import starts a run.");
        ensure!(Some(request) == config.request.as_ref(), "A run of another request is started.");
        ensure!(!self.memory.is_revert, "A revert starts a run.");
        let last = own
            .last()
            .into_iter()
            .chain([&id])
            .find(|it| self.stops.contains(it) && !hub.runs[**it].is_deleted);
        ensure!(last.is_none(), "A person's stop is undone.");
        ensure!(
            own.iter().all(|it| request_of(&hub.runs[*it]) == request),
            "It takes another request's run for its own."
        );
        ensure!(
            run.removals.len() <= MAX_REMOVALS || run.has_started(),
            "A run has too many removals."
        );

        let others = || hub.runs.iter().take(id).filter(|it| it.has_started());
        let released = |it: &Run| it.snapshot.map(|it| it.1);
        let is_right = match own.iter().any(|it| *it != id) || run.has_started() {
            true => {
                own.contains(&id) || own.iter().any(|it| released(&hub.runs[*it]) == Some(objects))
            }
            false if request.is_rollback() => others().any(|it| {
                request_of(it).revision == request.revision && released(it) == Some(objects)
            }),
            false => objects.serial >= self.objects.serial,
        };
        ensure!(is_right, "A run of {:?} has other objects: {objects:?}.", request.revision);
        let first = &run.strategy.stages[0].own.name;
        let is_proven =
            |it: &Run| it.seats.iter().any(|it| it.stage == *first && it.times[1].is_some());
        let has_work = run.seats.iter().any(|it| {
            hub.members.get(&it.member).is_some_and(|it| it.given.map(|it| it.1) != Some(objects))
        });
        ensure!(
            run.seats.iter().any(|it| it.stage == *first)
                || !has_work
                || !own.is_empty() && own.iter().any(|it| is_proven(&hub.runs[*it]) || *it == id),
            "A run goes past an empty canary."
        );
        self.promise(id);
        Ok(())
    }

    pub fn judge_approval(
        &mut self,
        id: usize,
        at: &Position,
        opener: &Opener,
        config: &Config,
        hub: &Hub,
    ) -> Result<(), Breach> {
        let run = &hub.runs[id];
        ensure!(!config.is_paused && !config.is_import, "A pause or an import approves a gate.");
        ensure!(
            Some(request_of(run)) == config.request.as_ref(),
            "A gate of another request is approved."
        );
        self.promise(id);
        if has_passed(&self.memory, at, hub) {
            return Ok(());
        }
        if *opener == Opener::HealthCheck {
            ensure!(
                config.health_checks.iter().any(|it| it.gate.position == *at),
                "No check is {at}."
            );
            let ahead = |it: &&Seat| !gates_ahead(&run.strategy, &it.stage).contains(at);
            let done =
                run.seats.iter().filter(ahead).filter_map(|it| {
                    Some((self.last_read.0.get(&it.member)?.cluster, it.times[1]?))
                });
            return self.watch.judge_opening(&at.to_string(), &Vec::from_iter(done));
        }
        let target = request_of(run).last_target();
        let mut blocks =
            config.approvals.iter().filter(|it| it.target == target && it.item.position == *at);
        let key = &blocks.next().ok_or_else(|| format!("Nothing approves the gate {at}."))?.key;
        let has_trace =
            |it: &Run| !it.is_deleted && it.new.name.starts_with(&format!("{}-", config.name));
        let earlier =
            self.served.insert(key.clone(), id).filter(|it| !self.memory.runs.contains(it));
        ensure!(
            earlier.is_none_or(|it| !has_trace(&hub.runs[it])),
            "The approval {at} has served an earlier request."
        );
        Ok(())
    }

    /// The first three invariants.
    pub fn judge(&mut self, fact: Fact, hub: &Hub) -> Result<(), Breach> {
        match fact {
            Fact::Given(id, Seat { member, stage, .. }, cluster) => {
                let Some(Promise { shown, members, today, memory }) = self.promises.get(&id) else {
                    return Ok(());
                };
                // A hub knows only a member's name, so nothing can hold it off one that has just
                // got another cluster.
                let Some(seen) = members.get(&member).filter(|it| it.cluster == cluster) else {
                    return Ok(());
                };
                let is_shown =
                    |it: &Assignment| it.cluster == cluster_id(cluster) && it.place.stage == stage;
                ensure!(
                    shown.members.get(&member).is_some_and(is_shown),
                    "No plan showed this of {member}."
                );
                let todays =
                    today.stages.iter().find(|it| it.groups.iter().any(|it| it.name == seen.group));
                let todays = gates_ahead(today, &todays.expect("a stage").own.name);
                let had_it = self
                    .succeeded
                    .contains(&(cluster, hub.runs[id].snapshot.expect("a snapshot").1));
                for at in memory
                    .gates
                    .get(&cluster)
                    .into_iter()
                    .flatten()
                    .chain(&todays)
                    .filter(|_| !had_it)
                {
                    ensure!(
                        has_passed(memory, at, hub),
                        "{member} starts while the gate {at} is shut."
                    );
                }
            }
            Fact::Removed(id, member) => {
                let promise = self.promises.get(&id);
                ensure!(
                    promise.is_none_or(|it| it.shown.removals.contains(&member)),
                    "No plan showed that {member} loses the objects."
                );
            }
            Fact::Succeeded(id, cluster) => {
                self.succeeded.push((cluster, hub.runs[id].snapshot.expect("a snapshot").1))
            }
            Fact::StoppedByPerson(id) => _ = self.stops.insert(id),
            Fact::StartedByPerson(id) => {
                self.promises.remove(&id);
                self.stops.remove(&id);
            }
        }
        Ok(())
    }

    /// The fourth invariant. A member that has got another cluster in mid-run is taken for the old.
    pub fn judge_progress(&self, contract: &Contract, hub: &Hub) -> Result<(), Breach> {
        let index = contract.hops.first().and_then(|hop| hop.update.snapshot);
        for (name, _) in contract.members.iter().filter(|(_, it)| it.done > 0) {
            let has_succeeded = |run: &Run| {
                run.snapshot.map(|it| it.0) == index
                    && run.seats.iter().any(|it| it.member == *name && it.times[1].is_some())
            };
            ensure!(
                hub.runs.iter().any(has_succeeded),
                "{name} counts as done, and no run has found it available."
            );
        }
        Ok(())
    }

    /// Stopping always works, and only a run that has succeeded completes a request.
    pub fn judge_end(
        &self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        hub: &Hub,
    ) -> Result<(), Breach> {
        let is_own = |id: &usize| {
            self.memory.runs.contains(id)
                || hub.runs[*id].new.name.starts_with(&format!("{}-", config.name))
        };
        let moving = hub
            .existing()
            .filter(is_own)
            .find(|id| hub.runs[*id].is_moving())
            .map(|id| &hub.runs[id]);
        let reverts =
            self.memory.is_revert && self.memory.request == config.request && !config.is_import;
        ensure!(
            moving.is_none() || !(config.is_paused || reverts),
            "A pause, a revert or a destroy leaves a run moving."
        );
        let has_left =
            matches!(step, Step::Done(Rest::Running | Rest::Frozen(_))) && !config.is_import;
        let goes_on = moving.is_some_and(|it| it.open_gate().is_none());
        ensure!(
            !(goes_on && has_left && watch::is_freeze_near(config, hub.now)),
            "A run goes on into a freeze."
        );
        if *step == Step::Done(Rest::Completed) && !contract.hops.is_empty() {
            let is_it =
                |it: &Run| it.end == Some(true) && Some(request_of(it)) == config.request.as_ref();
            ensure!(
                hub.runs.iter().any(is_it),
                "The request is completed, and no run of it has succeeded."
            );
        }
        Ok(())
    }
}

fn request_of(run: &Run) -> &Request {
    &run.new.notes.as_ref().expect("notes").origin.request
}

fn has_passed(memory: &Memory, at: &Position, hub: &Hub) -> bool {
    memory.runs.iter().any(|id| hub.runs[*id].gates.get(at) == Some(&Gate::Passed))
}

/// The gates that some stages have ahead of the members of one.
fn gates_ahead(stages: &Strategy, stage: &str) -> BTreeSet<Position> {
    let index = |name: &str| stages.stages.iter().position(|it| it.own.name == name);
    let is_ahead = |at: &Position| {
        index(&at.stage) < index(stage) || (at.stage == stage && at.timing == Timing::Before)
    };
    stages.gates().map(|it| it.0).filter(is_ahead).collect()
}
