//! Making a contract from runs that exist: after a killed job, after lost state, or for an import.

use std::collections::BTreeMap;

use super::config::Config;
use super::contract::{Cause, Contract, Hop, Participant, RunRecord};
use super::history::OwnRun;
use super::one_run::Scope;
use super::snapshot::Snapshot;
use crate::fleet::Version;
use crate::fleet::run::Run;
use crate::fleet::upgrade::{Need, Request};

/// The contract of the last request that an upgrade of `config`'s name has run, as far as the names
/// of its runs tell. `None` if it has started no run.
pub fn import(config: &Config, snapshot: &Snapshot) -> Option<Contract> {
    let none = Contract::default();
    let mut runs = none.unrecorded_runs(config, snapshot);
    let OwnRun { summary, name, .. } = runs.last()?;
    let (version, control_plane_only) = (summary.update.version, !summary.update.touches_nodes());
    let request = match summary.origin.as_deref() {
        Some(origin) => origin.request.clone(),
        None => {
            Request { version, revision: name.revision(version), control_plane_only, release: None }
        }
    };
    let last = name.clone();
    runs.retain(|run| run.name.has_request_of(&last));
    let names = match request.release {
        Some(_) => none.unrecorded_runs_of(&request, config, snapshot),
        None => runs.iter().map(|run| run.summary.name.as_str()).collect(),
    };
    let mut contract = none.succeeded_by(&request, false, &names, config, snapshot);
    contract.take_over(&names, config, snapshot)?;
    Some(contract)
}

impl Contract {
    /// Takes over runs of the request, which are in the order of their starts. It reaches only the
    /// members that the last one holds, and passes only the gates that this one has passed. `None`
    /// if that run was not read, or the plan cannot see every member.
    pub(super) fn take_over(
        &mut self,
        runs: &[&str],
        config: &Config,
        snapshot: &Snapshot,
    ) -> Option<()> {
        let summary = |name: &str| snapshot.runs.iter().find(|it| it.name == name);
        let (request, mut runs) = (self.request.clone()?, runs.to_vec());
        // An import finds its runs by their names alone.
        runs.retain(|name| summary(name).is_none_or(|it| it.update.is_hop_of(&request)));
        // A person's stop holds, even if someone had also started another run of the same hop.
        let newest = summary(runs.last()?)?;
        runs.sort_by_key(|name| {
            snapshot.run(name).is_some_and(|run| {
                *name != newest.name
                    && run.update().version == newest.update.version
                    && run.was_stopped_after(newest)
            })
        });
        let (last, earlier) =
            runs.split_last().filter(|_| config.is_import || !snapshot.has_hidden_members())?;
        let run = snapshot.run(last)?;
        let record = |name: &&str| RunRecord { has_started: true, ..RunRecord::new(name) };
        for name in earlier.iter().chain([last]) {
            let update = &summary(name)?.update;
            if self.hops.last().is_none_or(|hop| hop.update.version != update.version) {
                self.hops.iter_mut().for_each(|hop| hop.has_ended = true);
                self.hops.push(Hop::new(update.clone()));
            }
            self.hops.last_mut()?.runs.push(record(name));
        }
        self.strategy = run.strategy().cloned().unwrap_or_default();
        match run.staged() {
            Some(_) => self.take_picks_of(run, snapshot),
            None => self.take_members_of(run, &request, config, snapshot),
        }
        self.observe(config, snapshot);
        for member in self.members.values_mut() {
            member.from.take_if(|_| member.dropped.is_some() || member.done == member.hops.len());
        }
        Some(())
    }

    /// Gives each member of the last hop's run that hop, and the later ones that it needs.
    fn take_members_of(
        &mut self,
        run: &Run,
        request: &Request,
        config: &Config,
        snapshot: &Snapshot,
    ) {
        let current = self.hops.len() - 1;
        let mut later = BTreeMap::new();
        for (name, assignment) in Scope::of_run(run).members.unwrap_or_default() {
            let found = snapshot.fleet.as_ref().and_then(|fleet| fleet.clusters.get(&name));
            let found = found.filter(|it| it.id == assignment.cluster);
            let from = found.and_then(|it| it.cluster()?.version);
            // The run holds it whatever preflight has found, so only its versions count.
            let need = found.map(|it| Need::of(request, it.cluster(), it.offer.as_ref()));
            let mut member = Participant::new(assignment, from, vec![current]);
            if let Some(Need::Upgrade { mut hops, .. }) = need {
                let is_earlier = |hop: &Option<Version>| *hop < run.update().version;
                member.dropped = hops.iter().any(is_earlier).then_some(Cause::MissedHop);
                hops.retain(|hop| *hop > run.update().version);
                later.insert(name.clone(), hops);
            }
            self.members.insert(name, member);
        }
        let hops = self.hops_for(later.values().flatten(), request, config);
        self.extend_routes(later, &hops);
    }
}
