//! Holding a configuration's blocks and stages against a contract, for what a plan refuses or says.

use std::collections::BTreeSet;

use super::config::Config;
use super::contract::Contract;
use super::finding::{Finding, Refusal};
use super::snapshot::Snapshot;
use crate::fleet::run::{Gates, Run, Skip, SkipKind};
use crate::fleet::spelling::nearest;
use crate::fleet::upgrade::{Request, clean_target};

impl Contract {
    /// Refuses a block that names nothing in a hop that is still to end.
    pub(super) fn check_blocks(&self, config: &Config, snapshot: &Snapshot) -> Result<(), Refusal> {
        let open = self.hops.iter().filter(|hop| !hop.has_ended && self.serves(config));
        let Some(fleet) = snapshot.fleet.as_ref().filter(|_| open.clone().next().is_some()) else {
            return Ok(());
        };
        let approvals =
            open.clone().flat_map(|hop| config.approvals.iter().filter(self.counts_for(hop)));
        let skips = open.flat_map(|hop| config.skips.iter().filter(self.counts_for(hop)));
        // A block may have been written for today's stages, which wait for the next request.
        let (own, today) = (self.stages(), fleet.strategy.clone().unwrap_or_default());
        let (gates, todays_gates) = (Gates::planned(&own), Gates::planned(&today));
        let run = self.current_run().and_then(|it| snapshot.run(&it.name));
        for block in approvals {
            let mut known = [&gates, &todays_gates].into_iter().chain(run.map(Run::gates));
            if known.all(|it| it.get(&block.item).is_none())
                && let Err(why) = gates.find(&block.item)
            {
                return Err(Refusal::NoSuchGate(block.index, block.target.clone(), why.into()));
            }
        }
        let stages = || own.stages.iter().chain(&today.stages);
        let known = self.members.keys().chain(self.left_out.keys()).chain(&fleet.hidden);
        let members: BTreeSet<_> = fleet.clusters.keys().chain(known).collect();
        let groups: BTreeSet<_> = stages().flat_map(|it| &it.groups).map(|it| &it.name).collect();
        let stages: BTreeSet<_> = stages().map(|it| &it.own.name).collect();
        for block in skips {
            let Skip { kind, name } = &block.item;
            let names = match kind {
                SkipKind::Member => &members,
                SkipKind::Group => &groups,
                SkipKind::Stage | SkipKind::AfterStageWait => &stages,
            };
            if !names.contains(name) {
                let guess = nearest(name, names.iter().map(|it| it.as_str())).map(str::to_owned);
                return Err(Refusal::NoSuchPart(
                    block.index,
                    block.target.clone(),
                    block.item.clone(),
                    guess,
                ));
            }
        }
        Ok(())
    }

    /// Refuses a health check that has no approval to give, in today's stages or the request's own.
    pub(super) fn check_health_gates(
        &self,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<(), Refusal> {
        let today = snapshot.fleet.as_ref().and_then(|fleet| fleet.strategy.as_ref());
        let Some(today) = today.filter(|_| !self.is_revert && !config.health_checks.is_empty())
        else {
            return Ok(());
        };
        let own = self.current().map(|_| Gates::planned(&self.stages()).approvals());
        let today = Gates::planned(today).approvals();
        for check in &config.health_checks {
            if own.as_ref().is_none_or(|it| it.get(&check.gate).is_none()) {
                today
                    .find(&check.gate)
                    .map_err(|why| Refusal::NoGateToCheck(check.index, why.into()))?;
            }
        }
        Ok(())
    }

    pub(super) fn comments(
        &self,
        config: &Config,
        snapshot: &Snapshot,
        known_gates: usize,
    ) -> Vec<Finding> {
        let strays = self.strays(config, snapshot).into_iter().filter(|it| it.state.is_moving());
        let strays: Vec<_> = strays.map(|it| it.name.clone()).collect();
        let added = self.added_gates.iter().skip(known_gates).map(|it| it.position.clone());
        let added: Vec<_> = added.collect();
        let today = snapshot.fleet.as_ref().and_then(|fleet| fleet.strategy.as_ref());
        let is_edited = today.filter(|_| self.current().is_some()).is_some_and(|today| {
            !today.has_stages_of(&self.strategy)
                || !self.strategy.gates_missing_from(today.each_gate()).is_empty()
        });

        let targets = self.hops.iter().map(|hop| self.target(hop));
        let targets = targets.chain(self.request.iter().map(Request::last_target));
        let targets: BTreeSet<_> = targets.map(|it| clean_target(&it)).collect();
        let blocks =
            config.blocks().filter(|_| self.request.is_some() && self.request == config.request);
        let (mut stale, mut spent) = (BTreeSet::new(), BTreeSet::new());
        for (key, target) in blocks {
            if !targets.contains(target) {
                stale.insert(target.clone());
            } else if self.history.is_spent(key) && self.current().is_some() {
                spent.insert(target.clone());
            }
        }
        let findings = [
            (!strays.is_empty()).then_some(Finding::Strays(strays)),
            (!added.is_empty()).then_some(Finding::AddedGates(added)),
            is_edited.then_some(Finding::StagesEdited),
            (!stale.is_empty()).then_some(Finding::Stale(stale)),
            (!spent.is_empty()).then_some(Finding::Spent(spent)),
        ];
        findings.into_iter().flatten().collect()
    }
}
