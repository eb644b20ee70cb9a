//! How long an upgrade takes, apart from gates and maintenance windows.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Change, Changes};
use crate::fleet::Member;
use crate::fleet::rollout::{self, Strategy};

/// The time for `changes` if one cluster takes `each`.
pub fn estimate(
    strategy: &Strategy,
    members: &[Member],
    changes: &Changes,
    each: Duration,
) -> Duration {
    let plan = rollout::plan(members, &strategy.stages);
    let hops: BTreeSet<_> = changes.values().flat_map(Change::hops).collect();
    let mut total = Duration::ZERO;
    for hop in hops {
        for (index, stage) in plan.stages.iter().enumerate() {
            let takes_part = |name: &&String| {
                changes.get(*name).and_then(|it| it.stage_in(hop)) == Some(&stage.name)
            };
            let waves = |size: u64, limit: Option<u64>| size.div_ceil(limit.unwrap_or(1).max(1));
            let groups = stage.groups.iter().map(|it| {
                (it.members.iter().filter(takes_part).count() as u64, it.max_concurrency)
            });
            let size = groups.clone().map(|(size, _)| size).sum();
            let slowest = groups
                .map(|(size, limit)| waves(size, limit))
                .fold(waves(size, stage.max_concurrency), u64::max);
            let wait = strategy
                .stages
                .get(index)
                .filter(|_| size > 0)
                .map_or(0, |it| it.after_stage_wait_in_seconds);
            let upgrading = each.saturating_mul(slowest.try_into().unwrap_or(u32::MAX));
            total = total.saturating_add(upgrading).saturating_add(Duration::from_secs(wait));
        }
    }
    total
}
