//! Making a run ready for its first start. It fixed its members and stages when it was written.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::scope::Scope;
use super::send::Attempts;
use super::{Rollout, Start, absent, arguments};
use crate::arm::{ResourceId, Write};
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{Run, Skip};
use crate::plugin::Diagnostic;
use crate::provider::session::errors::{failed_to, some_of};
use crate::provider::session::roster::AksMembers;
use crate::provider::session::roster::Roster;

impl Rollout<'_> {
    /// Checks the run against its plan, and writes it again, with the same stages, if that would
    /// give it other members. Whether it is ready, or else is to be looked at once more.
    pub(super) async fn prepare(
        &mut self,
        request: &mut Start<'_>,
        attempts: &mut Attempts<'_>,
    ) -> Result<bool, Diagnostic> {
        let (id, fleet) = (self.id.clone(), self.id.root());
        let strategy = Strategy::from_arm(&self.seen.body).map_err(|why| {
            self.error(
                "has stages that this provider cannot read",
                format!("{why}. It was not started."),
            )
        })?;
        if let Some(refusal) =
            self.gained_gates(&strategy).await.map_err(failed_to("start", &id))?
        {
            return Err(refusal);
        }
        let mut now = Scope::of_run(&self.seen.body);
        let mut misplaced = BTreeSet::new();
        if request.catches_up {
            let roster = Roster::read(&self.azure, &fleet).await;
            let roster = roster.map_err(failed_to("list the members of", &fleet))?;
            let members = roster.ok_or_else(|| absent(&id))?.aks_members();
            misplaced = misplaced_members(self.run(), &strategy, &members);
            if !misplaced.is_empty() {
                now = Scope::new(Some(self.run().update()), Some(&strategy), Some(&members));
            }
        }
        request.scope = std::mem::take(&mut request.scope).or(now.clone());
        self.check_scope(&request.scope, &now)?;
        if misplaced.is_empty() {
            return Ok(true);
        }

        let cause = format!(
            "These members have joined, left or moved since the run was written: {}.",
            some_of(misplaced)
        );
        if let Some(obstacle) = self.obstacle_to_rewrite(&strategy, request.skips).await? {
            return Err(self.error("is out of date", format!("{cause} {obstacle}")));
        }
        let put = Write::put(&id, definition(&self.seen.body)).if_match(self.seen.etag());
        if self.attempt("write again", &self.reader.clone(), put, attempts).await? {
            self.warn(
                "was written again",
                format!("{cause} It now has the fleet's present members."),
            );
            // The service has the last word on who is where.
            request.catches_up = false;
            self.refresh().await?;
        }
        Ok(false)
    }

    /// Why a write would change more than the run's members, if it would.
    async fn obstacle_to_rewrite(
        &self,
        copy: &Strategy,
        configured: &[Skip],
    ) -> Result<Option<String>, Diagnostic> {
        // A write forgets every skip, and an apply can be killed before it has asked for them again.
        let mut unrecorded = self.run().requested_skips();
        unrecorded.retain(|skip| !configured.contains(skip));
        if !unrecorded.is_empty() {
            return Ok(Some(format!(
                "Writing it again would forget what someone has skipped in it, so it was not \
                 started. To keep those skips, add them to the block that starts the run:\n\n{}",
                arguments::skips_as_hcl(&unrecorded)
            )));
        }
        let Some(id) = strategy_of(&self.seen.body) else {
            let hides_selector = copy
                .stages
                .iter()
                .any(|it| it.groups.is_empty() && it.own.member_selector.is_none());
            let why = "Its stages choose members by label, which needs a preview api_version.";
            return Ok(hides_selector.then(|| why.to_owned()));
        };
        let live = self.azure.read_whole(&id).await.map_err(failed_to("read", &id))?;
        let live = live.and_then(|it| Strategy::from_arm(&it.body).ok()).map(|it| it.outline());
        let why = "Its strategy has changed too, so writing it again would give it stages that no \
                   plan has shown. It was not started. Give the run a new name, which takes up \
                   both changes.";
        Ok((live != Some(copy.outline())).then(|| why.to_owned()))
    }
}

pub(super) fn strategy_of(run: &Json) -> Option<ResourceId> {
    run["properties"]["updateStrategyId"].as_str()?.parse().ok()
}

/// The body that writes a run as it is. The service refuses a strategy beside its id.
fn definition(run: &Json) -> Json {
    let mut properties = run["properties"].as_object().cloned().unwrap_or_default();
    let copy = strategy_of(run).map(|_| "strategy");
    for key in ["status", "provisioningState", "autoUpgradeProfileId"].into_iter().chain(copy) {
        properties.remove(key);
    }
    json!({ "properties": properties })
}

/// The members that the run lacks, or holds in a place or with a cluster that is no longer theirs.
pub fn misplaced_members(run: &Run, strategy: &Strategy, fleet: &AksMembers) -> BTreeSet<String> {
    let places = strategy.places(&fleet.members).unwrap_or_default();
    let mut misplaced: BTreeSet<_> = places.keys().cloned().collect();
    for member in run.members() {
        let place = strategy.place(&member.stage, &member.group);
        let is_in_place = places.get(&member.name).is_some_and(|all| all.contains(&place));
        let cluster = member.cluster_id.parse::<ResourceId>().ok();
        if is_in_place && fleet.clusters.get(&member.name) == cluster.as_ref() {
            misplaced.remove(&member.name);
        } else {
            misplaced.insert(member.name);
        }
    }
    misplaced
}
