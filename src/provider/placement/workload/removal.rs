//! Deleting a placement, alone or as half of a replacement, and the limit on removals.

use std::collections::BTreeSet;

use super::fields::{KEEP, MAX_REMOVALS};
use super::spec::abandons;
use super::{OnHub, Private, keeps};
use crate::fleet::placement::State as Standing;
use crate::hub::Object;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::State;
use crate::provider::placement::policy::{CLUSTER_NAMES, DELETE_POLICY};
use crate::provider::placement::reasons::clusters;
use crate::provider::schema::Fields;
use crate::provider::session::errors::some_of;

/// Says what the clusters lose, and fails if they are more than `max_removals`.
pub fn plan(
    fields: &Fields,
    prior: &State<Private>,
    report: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let name = OnHub::name(&prior.value);
    let holders = BTreeSet::from_iter(CLUSTER_NAMES.of(&prior.value).known().unwrap_or_default());
    if holders.is_empty() {
        return Ok(());
    }
    let (count, names) = (clusters(holders.len()), some_of(&holders));
    let is_replaced = prior.private.successor.is_some();
    let action = if is_replaced { "Replacing" } else { "Deleting" };
    report.push(if is_kept(fields, prior) {
        let meanwhile = match is_replaced {
            true => "They get no changes until the new placement takes them over, and a member \
                     that it does not pick keeps a copy that nothing manages.",
            false => "Nothing updates or removes them afterwards.",
        };
        Diagnostic::warning(
            format!("{action} the {name} leaves its objects on {count}"),
            format!("Its delete_policy is \"Keep\", so the hub is told to abandon the objects on: {names}. {meanwhile}"),
        )
        .and(
            "A hub cannot be asked whether it obeys that, and KubeFleet's open-source controllers \
             have been reported to delete the objects all the same. To be sure that they stay, \
             leave the placement on the hub: use a removed block with destroy = false.",
        )
    } else {
        check_delete(&name, prior, &holders)?;
        let until = if is_replaced { ", until the new placement puts them back" } else { "" };
        Diagnostic::warning(
            format!("{action} the {name} removes its objects from {count}"),
            format!(
                "Its delete_policy is \"Delete\", so these members lose the objects, and all that \
                 is in a placed namespace{until}: {names}."
            ),
        )
        .and("To keep the objects, first apply delete_policy = \"Keep\" on its own.")
    });
    Ok(())
}

/// Deletes the placement, but never one that is to be kept unless the hub has stored that.
pub async fn apply(
    object: &OnHub<'_>,
    fields: &Fields,
    prior: &State<Private>,
) -> Result<(), Diagnostic> {
    while let Some(mut live) = object.find_to_delete().await? {
        if !live.is_deleting && !abandons(&live) {
            if is_kept(fields, prior) {
                let current = object.state(&live, &prior.value);
                let mut keeping = current.clone();
                DELETE_POLICY.set(&mut keeping, KEEP);
                live = object.update(live, &current, &keeping).await?;
            } else {
                check_delete(&object.address.to_string(), prior, &holders(&live, &prior.value))?;
            }
        }
        if object.delete_unchanged(&live).await? {
            break;
        }
    }
    Ok(())
}

/// The members that have the objects. While the hub makes new picks, the last known ones count.
pub fn holders(live: &Object, prior: &Value) -> BTreeSet<String> {
    let is_pending = live.progress.state == Standing::Pending;
    let earlier = CLUSTER_NAMES.of(prior).known().filter(|_| is_pending);
    live.progress.members.keys().cloned().chain(earlier.into_iter().flatten()).collect()
}

/// Fails if `count` members are more than `limit`. The caller adds which they are.
pub fn check_limit(name: &str, limit: Option<i64>, count: usize) -> Result<(), Diagnostic> {
    match limit {
        Some(limit) if count as i64 > limit => Err(Diagnostic::error(
            format!("The {name} would leave too many clusters"),
            format!("It would leave {}, and {MAX_REMOVALS} is {limit}:", clusters(count)),
        )),
        _ => Ok(()),
    }
}

fn check_delete(
    name: &str,
    prior: &State<Private>,
    holders: &BTreeSet<String>,
) -> Result<(), Diagnostic> {
    let (limit, how) = match &prior.private.successor {
        Some(successor) => (successor.max_removals, ""),
        None => (MAX_REMOVALS.of(&prior.value).known(), " and apply that on its own"),
    };
    let count = holders.len();
    check_limit(name, limit, count).map_err(|error| {
        error.and(some_of(holders)).and(format!(
            "Its delete_policy is \"Delete\", so deleting or replacing it empties them all. \
             Nothing was changed. If that is meant, set {MAX_REMOVALS} = {count}{how}."
        ))
    })
}

fn is_kept(fields: &Fields, prior: &State<Private>) -> bool {
    prior.private.keeps || keeps(fields, &prior.value)
}
