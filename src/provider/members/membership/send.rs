//! Sending a membership's changes side by side, and keeping what comes of each.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures::{StreamExt, stream};

use super::Membership;
use super::changes::Changes;
use super::fields::MEMBERS;
use super::members::Members;
use super::plan::about;
use crate::arm::Phase;
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{ArmState, Call, phase_in};
use crate::provider::members::fields::CLUSTER;
use crate::provider::schema::ids;
use crate::provider::session::errors::cannot;

/// The client holds writes to what ARM allows. This many keep it busy, and are fewer than ARM's
/// allowances, of which nothing is known until the first reply.
const CHANGES_AT_ONCE: usize = 150;
/// So many failures are shown in full.
const FAILURES_SHOWN: usize = 3;
const CHANGES_PER_LOG_LINE: usize = 25;

enum Change {
    Join(ArmState),
    Edit(Value, ArmState),
    Remove(ArmState),
}

/// The changes that did not end well.
#[derive(Default)]
pub struct Report {
    failures: BTreeMap<String, Diagnostic>,
    /// Those that Ctrl-C has stopped, or that were never begun.
    pub left: Vec<String>,
    done: usize,
    total: usize,
}

impl Membership {
    /// Afterwards `members` has every member that Azure has accepted, or may have.
    pub async fn send(&self, call: &Call<'_>, changes: Changes, members: &mut Members) -> Report {
        let Changes { joins, edits, removals } = changes;
        let mut report =
            Report { total: joins.len() + edits.len() + removals.len(), ..Report::default() };
        let (later, joins): (Members, Members) = {
            let is_held = holds(&removals);
            joins.into_iter().partition(|(name, it)| is_held(name, it))
        };
        let leaving = Vec::from_iter(removals.keys().cloned());
        let removals = removals.into_iter().map(|(name, it)| (name, Change::Remove(it)));
        let edits = edits.into_iter().map(|(name, (prior, it))| (name, Change::Edit(prior, it)));
        let join = |(name, it)| (name, Change::Join(it));
        let first = removals.chain(edits).chain(joins.into_iter().map(join));
        self.send_each(call, first.collect(), members, &mut report).await;

        let stayed =
            leaving.iter().filter_map(|name| Some((name.clone(), members.get(name)?.clone())));
        let is_held = holds(&stayed.collect());
        let (held, freed): (Members, Members) =
            later.into_iter().partition(|(name, it)| is_held(name, it));
        report.left.extend(held.into_keys());
        self.send_each(call, freed.into_iter().map(join).collect(), members, &mut report).await;
        report
    }

    async fn send_each(
        &self,
        call: &Call<'_>,
        changes: Vec<(String, Change)>,
        members: &mut Members,
        report: &mut Report,
    ) {
        let deadline = &call.azure.deadline;
        let sends = changes.into_iter().map(|(name, change)| async move {
            match deadline.check() {
                Ok(()) => (name, Some(Box::pin(self.send_one(call, change)).await)),
                Err(_) => (name, None),
            }
        });
        let mut outcomes = stream::iter(sends).buffer_unordered(CHANGES_AT_ONCE);
        while let Some((name, outcome)) = outcomes.next().await {
            match outcome {
                Some(Ok(Some(member))) => drop(members.insert(name, member)),
                Some(Ok(None)) => drop(members.remove(&name)),
                Some(Err(Failure { diagnostic, remains })) => {
                    let remains = remains.and_then(|it| ArmState::decode(&it).ok());
                    let is_failed = |it: &ArmState| phase_in(&it.value) == Phase::Failed;
                    let has_failed =
                        !deadline.is_cancelled() || remains.as_ref().is_some_and(is_failed);
                    members.extend(remains.map(|it| (name.clone(), it)));
                    match has_failed {
                        true => {
                            tracing::warn!("{}. {}", diagnostic.summary, diagnostic.detail);
                            report.failures.insert(name, diagnostic);
                        }
                        false => report.left.push(name),
                    }
                }
                None => report.left.push(name),
            }
            report.done += 1;
            if report.done.is_multiple_of(CHANGES_PER_LOG_LINE) || report.done == report.total {
                let Report { done, total, failures, .. } = &*report;
                tracing::info!(
                    "{done} of {total} member changes have ended, and {} failed",
                    failures.len()
                );
            }
        }
    }

    /// The member as it is afterwards, unless it is gone.
    async fn send_one(
        &self,
        whole: &Call<'_>,
        change: Change,
    ) -> Result<Option<ArmState>, Failure> {
        let mut warnings = Diagnostics::new();
        let mut call = self.call(whole, &mut warnings);
        match change {
            Change::Join(planned) => self.member.create(&mut call, &planned).await.map(Some),
            Change::Edit(prior, planned) => {
                self.member.update(&call, &prior, &planned).await.map(Some)
            }
            Change::Remove(prior) => {
                let id = ids::known(&prior.value, ids::ID);
                if id.is_none_or(|id| !self.claimed.lock().contains(&id)) {
                    self.member.delete(&call, &prior).await?;
                }
                Ok(None)
            }
        }
    }
}

/// Whether one of `leaving` has the name or the cluster that a member is to join with.
pub fn holds(leaving: &Members) -> impl Fn(&String, &ArmState) -> bool + use<> {
    let cluster = |it: &ArmState| ids::known(&it.value, CLUSTER);
    let names: HashSet<_> = leaving.keys().cloned().collect();
    let clusters: HashSet<_> = leaving.values().map(cluster).collect();
    move |name, planned| names.contains(name) || clusters.contains(&cluster(planned))
}

impl Report {
    /// What is wrong, unless all went well or was only interrupted.
    pub fn error(&self, call: &Call<'_>) -> Option<Diagnostic> {
        let (failed, total) = (self.failures.len(), self.total);
        let mut error = match call.azure.deadline.check() {
            _ if failed > 0 => Diagnostic::error(
                format!("{failed} of {total} changes to members failed"),
                format!("These have failed: {}.", some_of(self.failures.keys())),
            ),
            Err(why) if why.is_timeout() && !self.left.is_empty() => {
                cannot("change all the members", &why)
            }
            _ => return None,
        };
        for Diagnostic { summary, detail, .. } in self.failures.values().take(FAILURES_SHOWN) {
            error = error.and(format!("{summary}. {detail}"));
        }
        let first = self.failures.keys().next();
        Some(
            first
                .into_iter()
                .fold(error.at(MEMBERS), |error, name| about(name, error))
                .and(self.what_is_left()),
        )
    }

    pub fn what_is_left(&self) -> String {
        let left = match &self.left[..] {
            [] => String::new(),
            names => format!(
                "These were not finished: {}. ",
                some_of(names.iter().collect::<BTreeSet<_>>())
            ),
        };
        format!(
            "{left}Every member that Azure has accepted is in state, and the next apply sends \
             only what is left."
        )
    }
}
