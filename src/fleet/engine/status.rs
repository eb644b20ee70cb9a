//! What a contract says to people. Nothing is ever read back from it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use super::config::Config;
use super::contract::{Cause, Contract, Participant};
use super::snapshot::Snapshot;
use crate::fleet::rollout;
use crate::fleet::run::{Gate, Gates, State};
use crate::fleet::upgrade::report::SKIPPED;

/// What has become of the clusters of one stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub clusters: usize,
    upgraded: usize,
    skipped: usize,
    failed: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} upgraded", self.upgraded)?;
        let others = [(self.skipped, "skipped"), (self.failed, "failed")];
        let mut others = others.into_iter().filter(|(count, _)| *count > 0);
        others.try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

impl Contract {
    /// By member, a line such as `1.32.4 -> 1.33 -> 1.34, stage prod` or `skipped: stopped`.
    pub fn changes(&self) -> BTreeMap<&String, String> {
        let line = |it: &Participant| {
            let versions = it.hops.iter().filter_map(|hop| self.hops.get(*hop)?.update.version);
            let way: String = versions.map(|version| format!(" -> {version}")).collect();
            let lead = if way.is_empty() { "node images on " } else { "" };
            Some(format!("{lead}{}{way}, stage {}", it.from?, it.stage()))
        };
        let upgraded = self.members.iter().filter_map(|(name, it)| Some((name, line(it)?)));
        let left_out = self.left_out.iter().map(|(name, why)| (name, format!("{SKIPPED}{why}")));
        upgraded.chain(left_out).collect()
    }

    /// The members that `changes` shows as upgraded.
    pub fn listed(&self) -> impl Iterator<Item = (&String, &Participant)> {
        self.members.iter().filter(|(_, it)| it.from.is_some())
    }

    /// The targets of its hops, in order.
    pub fn targets(&self) -> Vec<String> {
        self.hops.iter().map(|hop| self.target(hop)).collect()
    }

    /// The members that are left out, by the plan or on the way, and why.
    pub fn skipped(&self) -> BTreeMap<&String, &Cause> {
        let dropped = self.listed().filter(|(_, it)| it.next_hop().is_some());
        let dropped = dropped.filter_map(|(name, it)| Some((name, it.dropped.as_ref()?)));
        let all = dropped.chain(&self.left_out);
        all.filter(|(_, why)| !matches!(why, Cause::Failed | Cause::Unrepaired)).collect()
    }

    pub fn failed<'a>(&'a self, snapshot: &'a Snapshot) -> BTreeSet<&'a String> {
        let run = self.current_run().and_then(|it| snapshot.last_seen(&it.name));
        let in_run =
            run.into_iter().flat_map(|run| run.members_in(State::Failed)).map(|it| &it.name);
        let in_run: BTreeSet<_> = in_run.collect();
        let failed = self.members.iter().filter(|(name, it)| match &it.dropped {
            Some(why) => matches!(why, Cause::Failed | Cause::Unrepaired),
            None => {
                in_run.contains(name) && it.next_hop() == self.current().map(|(index, _)| index)
            }
        });
        failed.map(|(name, _)| name).collect()
    }

    /// By stage, for the members that `changes` shows as upgraded.
    pub fn tallies(&self, snapshot: &Snapshot) -> BTreeMap<&str, Tally> {
        let failed = self.failed(snapshot);
        let mut tallies = BTreeMap::<_, Tally>::new();
        for (name, member) in self.listed() {
            let tally = tallies.entry(member.stage()).or_default();
            tally.clusters += 1;
            match member.next_hop() {
                None => tally.upgraded += 1,
                Some(_) if failed.contains(name) => tally.failed += 1,
                Some(_) => tally.skipped += usize::from(member.dropped.is_some()),
            }
        }
        tallies
    }

    /// Each gate, with the targets for which the configuration approves it.
    pub fn gates_with_approvals(&self, config: &Config) -> Vec<(Gate, Vec<String>)> {
        let gates = Gates::planned(&self.stages());
        let mut approved = BTreeMap::<_, Vec<_>>::new();
        for hop in &self.hops {
            let counts = self.counts_for(hop);
            let blocks = config.approvals.iter().filter(|it| counts(&it.key, &it.target));
            for gate in blocks.filter_map(|it| gates.get(&it.item)) {
                approved.entry((&gate.position, gate.index)).or_default().push(self.target(hop));
            }
        }
        let targets = |gate: &Gate| approved.get(&(&gate.position, gate.index)).cloned();
        gates.iter().map(|gate| (gate.clone(), targets(gate).unwrap_or_default())).collect()
    }

    /// How long it takes, apart from gates and maintenance windows. It goes by the fleet's runs of
    /// the same kind or, without any, by all its runs.
    pub fn estimate(&self, snapshot: &Snapshot) -> Option<Duration> {
        let kind = &self.hops.first()?.update.kind;
        let mean = |any_kind: bool| {
            let alike = snapshot.runs.iter().filter(|run| any_kind || run.update.kind == *kind);
            let (count, sum) = alike.fold((0, Duration::ZERO), |(count, sum), run| {
                (count + run.upgraded.0, sum.saturating_add(run.upgraded.1))
            });
            sum.checked_div(count)
        };
        let each = mean(false).or_else(|| mean(true))?;
        let plan = rollout::plan(&snapshot.fleet.as_ref()?.members, &self.strategy.stages);
        let mut total = Duration::ZERO;
        for hop in 0..self.hops.len() {
            for (index, stage) in plan.stages.iter().enumerate() {
                let takes_part = |name: &&String| {
                    let member = self.members.get(*name).filter(|it| it.stage() == stage.name);
                    member.is_some_and(|it| it.hops.contains(&hop) && !it.has_made(hop))
                };
                let waves =
                    |size: u64, limit: Option<u64>| size.div_ceil(limit.unwrap_or(1).max(1));
                let groups = (stage.groups.iter()).map(|it| {
                    (it.members.iter().filter(takes_part).count() as u64, it.max_concurrency)
                });
                let size = groups.clone().map(|(size, _)| size).sum();
                let slowest = groups
                    .map(|(size, limit)| waves(size, limit))
                    .fold(waves(size, stage.max_concurrency), u64::max);
                let own = self.strategy.stages.get(index).filter(|_| size > 0);
                let wait = Duration::from_secs(own.map_or(0, |it| it.after_stage_wait_in_seconds));
                let upgrading = each.saturating_mul(slowest.try_into().unwrap_or(u32::MAX));
                total = total.saturating_add(upgrading).saturating_add(wait);
            }
        }
        Some(total)
    }
}
