//! Planning a create, an update or a replacement.

use serde_json::json;

use super::common::is_forced;
use super::objects::Objects;
use super::provisioning::{PROVISIONING_STATE, phase_in};
use super::{Condition, ResourcePlan, moved};
use crate::arm::Phase;
use crate::plugin::{Diagnostic, Path, Severity, Value};
use crate::provider::schema::Api;
use crate::provider::session::Session;

impl ResourcePlan<'_> {
    pub fn is_forced(&self) -> bool {
        is_forced(&self.planned)
    }

    /// Makes the update a change in Terraform's record alone: nothing is sent, and computed values
    /// stay as they are.
    pub fn record_only(&mut self) {
        self.planned = self.fields.plan(self.config, self.prior);
        self.private.record_only = true;
    }

    /// Makes the update create an object that is gone, and that [`super::ArmType::modify_state`]
    /// kept.
    pub fn restore(&mut self) {
        self.planned = self.fields.expecting_write(&self.planned, false);
        self.private.restore = true;
    }
}

impl Objects {
    pub async fn plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        let (session, prior) = (plan.session, plan.prior);
        self.check_api_version(session)?;
        let refusals = self.fields.new_refusals(plan.config, prior);
        if !refusals.is_empty() {
            plan.report.extend(refusals);
            return Ok(());
        }
        for it in self.fields.newer_uses(plan.config, session.api()) {
            plan.report.extend(session.too_new(&it.path.to_string(), it.since, it.path));
        }
        if self.has_tags() {
            session.tags.plan(&mut plan.planned)?;
        }
        if !prior.is_null() {
            let phase = phase_in(prior);
            if phase == Phase::Deleting {
                plan.replace.push(PROVISIONING_STATE.into());
            }
            if self.needs_write(prior, &plan.planned) {
                plan.planned = self.fields.expecting_write(&plan.planned, phase != Phase::Settled);
            }
            plan.private.force_destroy = plan.is_forced();
        }
        (plan.private.record_only, plan.private.restore) = (false, false);
        self.rules.modify_plan(plan).await?;
        moved::warn_of_unread_settings(plan);
        if plan.private.unread && !plan.replace.is_empty() {
            return Err(moved::unread_replacement());
        }
        Ok(())
    }

    /// Whether getting from `state` to `planned` is more than a change in Terraform's own records.
    pub fn needs_write(&self, state: &Value, planned: &Value) -> bool {
        let sent = |value| {
            let mut body = json!({});
            self.fields.write(value, &mut body);
            body
        };
        let (phase, condition) = (phase_in(state), self.rules.condition(state));
        let is_writable = condition != Condition::Immutable;
        // Spelling out a default of the service changes nothing, but is sent all the same.
        let says_more = || state != planned && is_writable && sent(state) != sent(planned);
        phase.is_busy()
            || (phase == Phase::Failed && is_writable)
            || condition == Condition::Unfinished
            || !self.fields.changed(state, planned).is_empty()
            || says_more()
    }

    pub fn check_api_version(&self, session: &Session) -> Result<(), Diagnostic> {
        let since = Api::of_type(self.definition.resource_type);
        let refusal = session.too_new(&self.type_name(), since, Path::default());
        refusal.filter(|it| it.severity == Severity::Error).map_or(Ok(()), Err)
    }
}
