//! What a contract says to people. Nothing is ever read back from it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::approval::Opener;
use super::config::{Config, HealthCheck};
use super::contract::{Cause, Contract, Hop, Participant};
use super::snapshot::Snapshot;
use crate::fleet::Version;
use crate::fleet::cluster::ClusterId;
use crate::fleet::health_check::Reading;
use crate::fleet::rollout::{self, Place};
use crate::fleet::run::{Gate, Gates, State};
use crate::fleet::upgrade::report::{REMOVED, SKIPPED};
use crate::fleet::upgrade::{MemberState, Tally};

/// What the request means for one member, and how far that has come.
pub struct MemberStatus<'a> {
    pub cluster: Option<&'a ClusterId>,
    pub place: Option<&'a Place>,
    pub from: Option<Version>,
    /// Their targets.
    pub hops: Vec<String>,
    pub state: MemberState,
    /// Why it has failed or is skipped.
    pub reason: Option<String>,
    pub completed_at: Option<Timestamp>,
}

/// Where a health check stands in the present hop or, after the last, in that one.
pub enum CheckStatus<'a> {
    NotReached,
    Read(&'a Reading),
    /// Something else has opened its gate.
    Overridden,
}

pub struct GateOutlook {
    pub gate: Gate,
    /// The targets of the hops for which a block approves it.
    pub approved_for: Vec<String>,
    /// Whether a health check opens it.
    pub is_checked: bool,
}

impl Contract {
    /// By member, a line such as `1.32.4 -> 1.33 -> 1.34, stage prod` or `skipped: stopped`.
    /// That of a release is `v42, stage prod`.
    pub fn changes(&self) -> BTreeMap<&String, String> {
        let line = |it: &Participant| {
            if let Some(request) = self.request.as_ref().filter(|_| self.is_release()) {
                let lead = if request.is_rollback() { "back to " } else { "" };
                return Some(format!("{lead}{}, stage {}", request.last_target(), it.stage()));
            }
            let versions = it.hops.iter().filter_map(|hop| self.hops.get(*hop)?.update.version);
            let way: String = versions.map(|version| format!(" -> {version}")).collect();
            let lead = if way.is_empty() { "node images on " } else { "" };
            Some(format!("{lead}{}{way}, stage {}", it.from?, it.stage()))
        };
        let upgraded = self.members.iter().filter_map(|(name, it)| Some((name, line(it)?)));
        let left_out =
            self.left_out.iter().map(|(name, why)| (name, format!("{SKIPPED}{}", why.cause)));
        let removals = self.removals.iter().map(|name| (name, REMOVED.to_owned()));
        upgraded.chain(left_out).chain(removals).collect()
    }

    /// The members that `changes` shows as upgraded.
    pub fn listed(&self) -> impl Iterator<Item = (&String, &Participant)> {
        self.members.iter().filter(|(_, it)| it.from.is_some() || self.is_release())
    }

    /// The targets of its hops, in order.
    pub fn targets(&self) -> Vec<String> {
        self.hops.iter().map(|hop| self.target(hop)).collect()
    }

    /// The members that are left out, by the plan or on the way, and why.
    pub fn skipped(&self) -> BTreeMap<&String, &Cause> {
        let dropped = self.listed().filter(|(_, it)| it.next_hop().is_some());
        let dropped = dropped.filter_map(|(name, it)| Some((name, it.dropped.as_ref()?)));
        let all = dropped.chain(self.left_out.iter().map(|(name, it)| (name, &it.cause)));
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

    /// The members of `changes`.
    pub fn member_statuses<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> BTreeMap<&'a String, MemberStatus<'a>> {
        let run = self.current_run().and_then(|it| snapshot.last_seen(&it.name));
        let seats = run.into_iter().flat_map(|run| run.members());
        let seats: BTreeMap<_, _> = seats.map(|it| (&it.name, it)).collect();
        let (failed, targets) = (self.failed(snapshot), self.targets());
        let listed = self.listed().map(|(name, it)| {
            let (seat, why) = (seats.get(name), it.dropped.as_ref().map(ToString::to_string));
            let (state, reason) = match it.next_hop() {
                None => (MemberState::Completed, None),
                Some(_) if failed.contains(name) => {
                    let message = seat.map(|it| it.message.clone()).filter(|it| !it.is_empty());
                    (MemberState::Failed, why.or(message).or(snapshot.problem(name).cloned()))
                }
                Some(_) if why.is_some() => (MemberState::Skipped, why),
                Some(_) if seat.is_some_and(|it| it.is_upgrading()) => {
                    (MemberState::Upgrading, None)
                }
                Some(_) if it.done > 0 => (MemberState::BetweenHops, None),
                Some(_) => (MemberState::Pending, None),
            };
            let status = MemberStatus {
                cluster: Some(&it.assignment.cluster),
                place: Some(&it.assignment.place),
                from: it.from,
                hops: it.hops.iter().filter_map(|hop| targets.get(*hop).cloned()).collect(),
                completed_at: it.completed_at.filter(|_| state == MemberState::Completed),
                state,
                reason,
            };
            (name, status)
        });
        let left_out = self.left_out.iter().map(|(name, it)| {
            let status = MemberStatus {
                cluster: it.cluster.as_ref(),
                place: it.place.as_ref(),
                from: None,
                hops: Vec::new(),
                state: MemberState::Skipped,
                reason: Some(it.cause.to_string()),
                completed_at: None,
            };
            (name, status)
        });
        listed.chain(left_out).collect()
    }

    /// By stage, for the members that `changes` shows as upgraded.
    pub fn tallies<'a>(&'a self, snapshot: &'a Snapshot) -> BTreeMap<&'a str, Tally> {
        let mut tallies = BTreeMap::<_, Tally>::new();
        for member in self.member_statuses(snapshot).into_values().filter(|it| !it.hops.is_empty())
        {
            member
                .place
                .into_iter()
                .for_each(|it| tallies.entry(&*it.stage).or_default().add(member.state));
        }
        tallies
    }

    pub fn check_statuses<'a>(
        &'a self,
        config: &'a Config,
    ) -> Vec<(&'a HealthCheck, CheckStatus<'a>)> {
        let hop = self.current().map(|(_, hop)| hop).or(self.hops.last());
        let gates = Gates::planned(&self.stages());
        let status = |check| {
            hop.map_or(CheckStatus::NotReached, |hop| self.check_status(hop, check, &gates))
        };
        config.health_checks.iter().map(|check| (check, status(check))).collect()
    }

    fn check_status<'a>(
        &self,
        hop: &'a Hop,
        check: &HealthCheck,
        gates: &Gates,
    ) -> CheckStatus<'a> {
        let approval =
            self.checked_by(check, gates).into_iter().find_map(|it| hop.approvals.of(it));
        match (approval.map(|it| &it.opener), hop.readings.get(&check.key)) {
            (None | Some(Opener::HealthCheck), Some(reading)) => CheckStatus::Read(reading),
            (None, None) => CheckStatus::NotReached,
            (Some(_), _) => CheckStatus::Overridden,
        }
    }

    /// What is left of the soaks at the gates that still have a cluster behind them.
    fn soaks_ahead(&self, config: &Config, now: Timestamp) -> Duration {
        let (order, gates) = (self.strategy.order(), Gates::planned(&self.stages()));
        let mut total = Duration::ZERO;
        for (index, hop) in self.hops.iter().enumerate().filter(|(_, hop)| !hop.has_ended) {
            let mut longest = BTreeMap::new();
            for check in &config.health_checks {
                let at = &check.gate.position;
                let is_met = |it: &Participant| {
                    it.dropped.is_none()
                        && it.hops.contains(&index)
                        && order.of_stage(it.stage()) >= order.of_stage(&at.stage)
                };
                let left = match self.check_status(hop, check, &gates) {
                    _ if !self.members.values().any(is_met) => continue,
                    CheckStatus::Overridden => continue,
                    CheckStatus::Read(it) => {
                        it.soak_end().map_or(check.soak, |end| end.duration_since(now))
                    }
                    CheckStatus::NotReached => check.soak,
                };
                let longest: &mut Duration = longest.entry(at).or_default();
                *longest = left.try_into().unwrap_or(Duration::ZERO).max(*longest);
            }
            total = longest.into_values().fold(total, Duration::saturating_add);
        }
        total
    }

    /// Each gate, with what the configuration has to open it.
    pub fn gate_outlooks(&self, config: &Config) -> Vec<GateOutlook> {
        let gates = Gates::planned(&self.stages());
        let key = |gate: &Gate| (gate.position.clone(), gate.index);
        let mut approved = BTreeMap::<_, Vec<_>>::new();
        for hop in &self.hops {
            let blocks = config.approvals.iter().filter(self.counts_for(hop));
            for gate in blocks.flat_map(|it| self.gates_at(&it.item, &gates)) {
                approved.entry(key(gate)).or_default().push(self.target(hop));
            }
        }
        let checked = config.health_checks.iter().flat_map(|it| self.checked_by(it, &gates));
        let checked: BTreeSet<_> = checked.map(key).collect();
        let outlook = |gate: &Gate| GateOutlook {
            gate: gate.clone(),
            approved_for: approved.remove(&key(gate)).unwrap_or_default(),
            is_checked: checked.contains(&key(gate)),
        };
        gates.iter().map(outlook).collect()
    }

    /// How long it takes, apart from people and maintenance windows. It goes by the fleet's runs of
    /// the same kind or, without any, by all its runs.
    pub fn estimate(
        &self,
        config: &Config,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Duration> {
        let kind = &self.hops.first()?.update.kind;
        let mean = |any_kind: bool| {
            let alike = snapshot.runs.iter().filter(|run| any_kind || run.update.kind == *kind);
            let (count, sum) = alike.fold((0, Duration::ZERO), |(count, sum), run| {
                (count + run.upgraded.0, sum.saturating_add(run.upgraded.1))
            });
            sum.checked_div(count)
        };
        let each = mean(false).or_else(|| mean(true))?;
        let plan = match self.is_release() {
            true => self.dealt_stages(),
            false => rollout::plan(&snapshot.fleet.as_ref()?.members, &self.strategy.stages).stages,
        };
        let mut total = self.soaks_ahead(config, now);
        for hop in 0..self.hops.len() {
            for (index, stage) in plan.iter().enumerate() {
                let takes_part = |name: &&String| {
                    let member = self.members.get(*name).filter(|it| it.stage() == stage.name);
                    member.is_some_and(|it| {
                        it.dropped.is_none() && it.hops.contains(&hop) && !it.has_made(hop)
                    })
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
