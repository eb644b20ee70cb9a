//! Creating, updating and deleting a membership.

use super::Membership;
use super::changes::{Changes, check_removals};
use super::fields::{self, MEMBERS};
use super::members::{self, Members, Private, member_id};
use super::send::holds;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::{Call, ResourceType, State, is_forced};
use crate::provider::schema::ids::{self, FLEET_ID};

const TAINT: &str = "The CLI marks every resource whose create fails as tainted, and plans to \
    replace it. That removes no member. To have the plan show only what is left, run this with the \
    address shown above (or the same with tofu):\n\n  terraform untaint \
    'aksfleet_membership.<name>'";

impl Membership {
    /// `members` are those that it takes over from the membership that it replaces.
    pub async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &Value,
        mut members: Members,
    ) -> Result<State<Private>, Failure> {
        let outcome = self.converge(call, planned, &mut members, false).await;
        let actual = members::state(planned, &members);
        match outcome {
            Err(error) if members.is_empty() => return Err(error.into()),
            Err(error) => return Err(Failure::leaving(actual, error.and(TAINT))),
            // After Ctrl-C, an error would only taint it.
            Ok(interruption) => {
                call.warnings.extend(interruption.map(|it| Diagnostic::warning(INTERRUPTED, it)))
            }
        }
        let listed = || fields::listed(planned).map(|(name, _)| name.to_owned());
        let unsent = listed().filter(|name| !members.contains_key(name)).collect();
        let unlisted = members.into_keys().filter(|it| !fields::lists(planned, it)).collect();
        let private = Private { unsent, unlisted, ..actual.private };
        Ok(State { value: planned.resolved_from(&actual.value), private })
    }

    pub async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
        planned: &Value,
    ) -> Result<State<Private>, Failure> {
        let mut members = self.owned_for(prior, planned);
        members.values_mut().for_each(|it| it.private.force_destroy = is_forced(planned));
        let outcome = self.converge(call, planned, &mut members, true).await;
        let actual = members::state(planned, &members);
        match outcome {
            Ok(None) => Ok(State { value: planned.resolved_from(&actual.value), ..actual }),
            Ok(Some(what_is_left)) => {
                Err(Failure::leaving(actual, Diagnostic::error(INTERRUPTED, what_is_left)))
            }
            Err(error) => Err(Failure::leaving(actual, error)),
        }
    }

    /// Makes `members` what `planned` lists. After Ctrl-C, it says what is left.
    async fn converge(
        &self,
        call: &mut Call<'_>,
        planned: &Value,
        members: &mut Members,
        may_remove: bool,
    ) -> Result<Option<String>, Diagnostic> {
        let fleet = ids::required(planned, FLEET_ID, ids::FLEET)?;
        let joining = self.changes(members, planned).joins;
        let new = joining.keys().filter(|it| !members.contains_key(*it));
        let mut existing = self.existing(call, planned, new.collect()).await?;
        if let Some(why) = existing.obstacle() {
            return Err(Diagnostic::error("Some members already exist", why)
                .and("Nothing was changed.")
                .at(MEMBERS));
        }
        self.claimed.lock().extend(existing.adopted.keys().map(|name| member_id(&fleet, name)));
        members.append(&mut existing.adopted);

        let mut changes = self.changes(members, planned);
        if !may_remove {
            let spared = std::mem::take(&mut changes.removals);
            let is_held = holds(&spared);
            changes.joins.retain(|name, it| !is_held(name, it));
        }
        let report = self.send(call, changes, members).await;
        report.error(call).map_or(Ok(()), Err)?;
        let is_unfinished = !report.left.is_empty() || call.azure.deadline.is_cancelled();
        Ok(is_unfinished.then(|| report.what_is_left()))
    }

    pub async fn delete(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<(), Diagnostic> {
        let mut members = self.destroyed(prior)?;
        let changes = Changes { removals: members.clone(), ..Changes::default() };
        let report = self.send(call, changes, &mut members).await;
        report.error(call).map_or(Ok(()), Err)?;
        match members.is_empty() {
            true => Ok(()),
            false => Err(Diagnostic::error(INTERRUPTED, report.what_is_left())),
        }
    }

    /// The members that a delete takes out of the fleet, if it may.
    pub fn destroyed(&self, prior: &State<Private>) -> Result<Members, Diagnostic> {
        if self.hands_over(prior) || prior.private.is_import {
            return Ok(Members::new());
        }
        let is_forced = is_forced(&prior.value)
            || prior.private.successor.as_ref().is_some_and(|it| it.is_forced);
        let mut members = self.owned(prior);
        members.values_mut().for_each(|it| it.private.force_destroy = is_forced);
        if !is_forced {
            let advice = "first apply force_destroy = true, or";
            check_removals(&prior.value, (&members, members.len()), false, advice)?;
        }
        Ok(members)
    }
}

const INTERRUPTED: &str = "Interrupted while changing members";
