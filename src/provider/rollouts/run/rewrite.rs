//! Bringing the members of a run that has not started up to date. It fixed them when written.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::{Rollout, Snapshot, absent};
use crate::arm::{ResourceId, Write};
use crate::fleet::rollout::{self, Strategy};
use crate::fleet::run::{Standing, State};
use crate::plugin::Diagnostic;
use crate::provider::session::errors::{failed_to, some_of};
use crate::provider::session::roster::Roster;

impl Rollout<'_> {
    /// Writes the run again, with the same stages, if that would give it other members.
    pub(super) async fn catch_up_with_members(&mut self) -> Result<(), Diagnostic> {
        let (id, fleet) = (self.id.clone(), self.id.root());
        let roster = Roster::read(&self.azure, &fleet).await;
        let roster =
            roster.map_err(failed_to("list the members of", &fleet))?.ok_or_else(|| absent(&id))?;
        let misplaced = misplaced_members(&self.seen, &roster);
        if misplaced.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "These members have joined, left or moved since the run was written: {}.",
            some_of(misplaced)
        );
        if let Some(obstacle) = self.obstacle_to_rewrite().await? {
            return Err(self.error("is out of date", format!("{cause} {obstacle}")));
        }

        let (judged, mut skips) = (definition(&self.seen.body), Vec::new());
        self.send("write again", |now| {
            // Whoever edits the run meanwhile writes it again too, and must not be overwritten.
            let is_needed = *now.run.state() == State::NotStarted
                && definition(&now.body) == judged
                && !misplaced_members(now, &roster).is_empty();
            is_needed.then(|| {
                skips.extend(now.run.requested_skips());
                Write::put(&id, judged.clone()).if_match(now.etag())
            })
        })
        .await?;
        self.refresh().await?;
        self.warn("was written again", format!("{cause} It now has the fleet's present members."));

        // A write may forget what a person had skipped.
        skips.retain(|skip| self.run().standing(skip) == Standing::Needed);
        self.skip(&skips).await
    }

    /// Why a write would change the run's stages too, if it would.
    async fn obstacle_to_rewrite(&self) -> Result<Option<&'static str>, Diagnostic> {
        let body = &self.seen.body;
        let Some(strategy) = strategy_of(body) else {
            let stages = Strategy::from_arm(body).unwrap_or_default().stages;
            let hides_selector =
                stages.iter().any(|it| it.groups.is_empty() && it.own.member_selector.is_none());
            return Ok(hides_selector.then_some(
                "Its stages choose members by label, so writing it again needs a preview \
                 api_version.",
            ));
        };
        let live = self.azure.arm.get_opt(&strategy, &self.azure.deadline).await;
        let outline = |body| Strategy::from_arm(body).ok().map(|it| it.outline());
        let live = live.map_err(failed_to("read", &strategy))?.unwrap_or_default();
        Ok((outline(&live) != outline(body)).then_some(
            "Its strategy has changed too, so writing it again would give it stages that no plan \
             has shown. It was not started. Replace the run, with -replace, to take up both \
             changes.",
        ))
    }
}

fn strategy_of(run: &Json) -> Option<ResourceId> {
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
fn misplaced_members(now: &Snapshot, roster: &Roster) -> BTreeSet<String> {
    let Ok(Strategy { stages }) = Strategy::from_arm(&now.body) else { return BTreeSet::new() };
    let plan = rollout::plan(&roster.upgradable(), &stages);
    let mut places = BTreeMap::<&str, Vec<_>>::new();
    for (index, stage) in plan.stages.iter().enumerate() {
        // How the service names the group of a stage that has none is not known.
        let names_groups = stages.get(index).is_some_and(|stage| !stage.groups.is_empty());
        for group in &stage.groups {
            let place = (&stage.name, Some(&group.name).filter(|_| names_groups));
            group.members.iter().for_each(|name| places.entry(name).or_default().push(place));
        }
    }

    let mut misplaced: BTreeSet<_> = places.keys().map(|name| (*name).to_owned()).collect();
    for member in now.run.members() {
        let is_in_place = places.get(&*member.name).into_iter().flatten().any(|(stage, group)| {
            **stage == member.stage && group.is_none_or(|group| *group == member.group)
        });
        let cluster = member.cluster_id.parse::<ResourceId>().ok();
        if is_in_place && roster.aks_clusters.get(&member.name) == cluster.as_ref() {
            misplaced.remove(&member.name);
        } else {
            misplaced.insert(member.name);
        }
    }
    misplaced
}
