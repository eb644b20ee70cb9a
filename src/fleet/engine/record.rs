//! The record that came before contracts, which kept each member's way only in `changes`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::config::Config;
use super::contract::{Assignment, Cause, Contract, Halt, Hop, LeftOut, Participant, RunRecord};
use super::one_run::Scope;
use super::snapshot::Snapshot;
use crate::fleet::Version;
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{ClusterUpdate, State};
use crate::fleet::upgrade::Request;
use crate::fleet::upgrade::report::SKIPPED;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    request: Request,
    strategy: Strategy,
    hops: Vec<OldHop>,
    pause: Option<Pause>,
    spent: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct OldHop {
    version: Option<Version>,
    run: String,
    has_started: bool,
    has_ended: bool,
    failed: Vec<String>,
    missed: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pause {
    upgraded: Option<usize>,
}

impl Record {
    /// The contract without its members, which says what run to read for them.
    pub fn outline(&self, config: &Config) -> Contract {
        let mut contract = Contract {
            name: config.name.clone(),
            request: Some(self.request.clone()),
            strategy: self.strategy.clone().without_defaults(),
            ..Contract::default()
        };
        for old in &self.hops {
            let update = ClusterUpdate::new(
                self.request.kind(),
                old.version,
                config.image_selection.clone(),
            );
            let (mut hop, mut run) = (Hop::new(update), RunRecord::new(&old.run));
            run.has_started = old.has_started;
            hop.runs.extend(old.has_started.then_some(run));
            // Failures that the configuration did not allow held the request at their hop.
            hop.has_ended =
                old.has_ended && (old.failed.is_empty() || config.allows_failed_members);
            contract.hops.push(hop);
        }
        let approvals = config.approvals.iter().map(|it| {
            let old_key = format!("{} {} {:?}", it.target, it.item.position, it.item.display_name);
            (it.key.clone(), self.spent.contains(&old_key))
        });
        let skips = config.skips.iter().map(|it| (it.key.clone(), false));
        contract.history.blocks = approvals.chain(skips).collect();
        contract.history.triggers = Some(config.triggers.clone());
        contract
    }

    /// The record named no clusters, so they are those of the run under way, or else the fleet's.
    pub fn contract(
        &self,
        changes: BTreeMap<String, String>,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Contract {
        let mut contract = self.outline(config);
        let run = contract.current_run().and_then(|it| snapshot.run(&it.name));
        if let Some(own) =
            run.and_then(|run| run.strategy()).filter(|it| !it.has_stages_of(&self.strategy))
        {
            contract.strategy = own.clone();
        }
        let in_fleet =
            snapshot.fleet.as_ref().and_then(|fleet| fleet.assignments(&contract.strategy));
        let mut assignments = in_fleet.unwrap_or_default();
        assignments.extend(run.and_then(|run| Scope::of_run(run).members).unwrap_or_default());
        for (name, line) in changes {
            match self.participant(&contract, &name, &line, &assignments) {
                Some(member) => drop(contract.members.insert(name, member)),
                None => {
                    let why = line.strip_prefix(SKIPPED).map(|why| Cause::Recorded(why.to_owned()));
                    let cause = why.unwrap_or(Cause::Moved);
                    contract.left_out.insert(name, LeftOut { cause, cluster: None, place: None });
                }
            }
        }
        if let Some(((pause, run), record)) =
            self.pause.as_ref().zip(run).zip(contract.current_run_mut())
        {
            let mut halt = Halt::of(run);
            halt.is_answered =
                pause.upgraded.is_none_or(|it| it == run.members_in(State::Completed).count());
            record.is_stopping_for_us = *run.state() == State::Stopping;
            record.halt = (*run.state() == State::Stopped).then_some(halt);
        }
        contract
    }

    /// Reads a line such as `1.32.4 -> 1.33 -> 1.34, stage prod` or `node images on 1.32.4, stage
    /// prod`.
    fn participant(
        &self,
        contract: &Contract,
        name: &String,
        line: &str,
        assignments: &BTreeMap<String, Assignment>,
    ) -> Option<Participant> {
        let (way, stage) = line.split_once(", stage ")?;
        let mut versions =
            way.trim_start_matches("node images on ").split(" -> ").map(str::parse::<Version>);
        let from = versions.next()?.ok()?;
        let versions: Vec<_> = versions.collect::<Result<_, _>>().ok()?;
        let is_own = |hop: &OldHop| hop.version.is_none_or(|version| versions.contains(&version));
        let hops: Vec<_> =
            (0..self.hops.len()).filter(|index| is_own(&self.hops[*index])).collect();
        let assignment = assignments.get(name).filter(|it| it.place.stage == stage)?.clone();

        let mut member = Participant::new(assignment, Some(from), hops.clone());
        for (hop, old) in hops.iter().map(|index| (&contract.hops[*index], &self.hops[*index])) {
            if !hop.has_ended || member.dropped.is_some() {
                break;
            }
            let cause = if old.failed.contains(name) { Cause::Failed } else { Cause::SkippedInRun };
            match old.missed.contains(name) {
                true => member.dropped = Some(cause),
                false => member.done += 1,
            }
        }
        Some(member)
    }
}
