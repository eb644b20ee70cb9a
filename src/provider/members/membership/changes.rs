//! What it takes to get from the members that a membership has to those that it lists.

use std::collections::BTreeMap;

use super::Membership;
use super::fields::{DEFAULT_MAX_REMOVALS, MAX_REMOVALS};
use super::members::Members;
use crate::arm::Phase;
use crate::fleet::Limit;
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{ArmState, phase_in};
use crate::provider::members::fields::CLUSTER;
use crate::provider::schema::ids;

/// Each is by name. A member that gets another cluster both leaves and joins.
#[derive(Default)]
pub struct Changes {
    /// With the planned state.
    pub joins: Members,
    /// With the prior state, and the planned one.
    pub edits: BTreeMap<String, (Value, ArmState)>,
    pub removals: Members,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.joins.is_empty() && self.edits.is_empty() && self.removals.is_empty()
    }
}

impl Membership {
    pub fn changes(&self, owned: &Members, planned: &Value) -> Changes {
        let (mut changes, fields) = (Changes::default(), &self.member.fields);
        let configs = self.configs(planned);
        for (name, prior) in owned {
            let is_kept = |config: &Value| !has_other_cluster(&prior.value, config);
            if !configs.get(name.as_str()).is_some_and(is_kept) {
                changes.removals.insert(name.clone(), prior.clone());
            }
        }
        for (name, config) in configs {
            // Someone else is deleting it, which a join waits for.
            let stays = |it: &&ArmState| phase_in(&it.value) != Phase::Deleting;
            let prior = owned.get(name).filter(|_| !changes.removals.contains_key(name));
            let Some(prior) = prior.filter(stays) else {
                changes.joins.insert(name.to_owned(), fields.plan(&config, &Value::Null).into());
                continue;
            };
            let planned = fields.plan(&config, &prior.value);
            if self.member.needs_write(&prior.value, &planned) {
                let value = fields.expecting_write(&planned, false);
                let planned = ArmState { value, private: prior.private.clone() };
                changes.edits.insert(name.to_owned(), (prior.value.clone(), planned));
            }
        }
        changes
    }
}

pub fn has_other_cluster(one: &Value, other: &Value) -> bool {
    ids::known(one, CLUSTER).zip(ids::known(other, CLUSTER)).is_some_and(|(a, b)| a != b)
}

/// Fails if more members would leave than the `max_removals` of `membership` allows, out of
/// `owned`. `advice` begins the sentence that says how to allow it.
pub fn check_removals(
    membership: &Value,
    (leaving, owned): (&Members, usize),
    is_emptied: bool,
    advice: &str,
) -> Result<(), Diagnostic> {
    let Some(text) = MAX_REMOVALS.of(membership).optional() else { return Ok(()) };
    let text = text.unwrap_or(DEFAULT_MAX_REMOVALS).trim();
    let (count, limit) = (leaving.len(), text.parse().unwrap_or(Limit::Count(0)));
    let allowed = match limit {
        Limit::Count(count) => count as usize,
        Limit::Percent(share) => {
            let most = if is_emptied && share < 100 { owned.saturating_sub(1) } else { owned };
            (owned * share as usize).div_ceil(100).min(most)
        }
    };
    if count <= allowed {
        return Ok(());
    }
    let detail = format!(
        "{count} of its {owned} would leave, and {MAX_REMOVALS} = {text:?} allows {allowed}: {}.",
        some_of(leaving.keys())
    );
    let error =
        Diagnostic::error("Too many members would leave the fleet", detail).at(MAX_REMOVALS);
    Err(error
        .and(format!("Nothing was changed. If that is meant, {advice} {MAX_REMOVALS} = {count}.")))
}
