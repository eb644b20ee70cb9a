//! Planning a create, an update or a replacement.

use serde_json::json;

use super::common::FORCE_DESTROY;
use super::moved;
use super::objects::Objects;
use super::private::PrivateState;
use super::provisioning::{PROVISIONING_STATE, Phase};
use crate::plugin::{Diagnostic, Diagnostics, Path, Plan, Stored, Value};
use crate::provider::schema::{Field, Fields};
use crate::provider::session::Session;

/// A plan, for the object's own type to adjust or comment on.
pub struct ResourcePlan<'a> {
    pub session: &'a Session,
    pub fields: &'a Fields,
    /// Null in a create.
    pub prior: &'a Value,
    /// Any part may be unknown.
    pub planned: Value,
    /// The attributes whose change needs a new object.
    pub replace: Vec<Path>,
    /// Whether the object moves from azurerm in this plan.
    pub from_azurerm: bool,
    pub report: &'a mut Diagnostics,
}

impl<'a> ResourcePlan<'a> {
    /// Whether an existing object stays, changed or not.
    pub fn keeps_object(&self) -> bool {
        !self.prior.is_null() && self.replace.is_empty()
    }

    /// The top-level fields that change, or may.
    pub fn changed(&self) -> Vec<&'a Field> {
        self.fields.changed(self.prior, &self.planned)
    }

    pub fn changes(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        self.changed().iter().any(|field| field.name == name)
    }

    /// Whether a field changes whatever its unknown parts turn out to be. The CLI plans again
    /// before it applies, so a refusal can wait until then.
    pub fn surely_changes(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        let (prior, planned) = (self.prior.get(name), self.planned.get(name));
        self.fields.get(name).is_some_and(|field| !field.same(prior, &planned.resolved_from(prior)))
    }

    pub fn is_forced(&self) -> bool {
        self.planned.get(FORCE_DESTROY).is_true()
    }

    /// The HCL that keeps a top-level field as it is now.
    pub fn prior_hcl(&self, name: impl Into<&'static str>) -> String {
        let name = name.into();
        self.fields.get(name).map(|field| field.hcl(self.prior.get(name))).unwrap_or_default()
    }

    pub fn warn(&mut self, at: impl Into<Path>, summary: &str, detail: impl Into<String>) {
        self.report.push(Diagnostic::warning(summary, detail).at(at));
    }
}

impl Objects {
    pub async fn plan(
        &self,
        session: &Session,
        stored: &Stored,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        self.check_api_version(session)?;
        let preview_uses = self.fields.preview_uses(config).into_iter();
        report.extend(
            preview_uses.filter_map(|path| session.refuse_preview(&path.to_string(), path)),
        );

        let prior = &stored.value;
        let mut planned = self.fields.plan(config, prior);
        if self.has_tags() {
            planned.set("tags_all", session.tags.plan(planned.get("tags"))?);
        }
        let mut replace = Vec::new();
        if !prior.is_null() {
            replace = self.fields.replacements(prior, &planned);
            let phase = Phase::of_state(prior);
            if phase == Phase::Deleting {
                replace.push(Path::to(PROVISIONING_STATE));
            }
            if self.needs_write(prior, &planned) {
                planned = self.fields.expecting_write(&planned, phase != Phase::Settled);
            }
        }

        let mut private = PrivateState::of(stored);
        let (fields, from_azurerm) = (&self.fields, private.from_azurerm);
        let mut plan =
            ResourcePlan { session, fields, prior, planned, replace, from_azurerm, report };
        self.rules.modify_plan(&mut plan).await?;
        moved::warn_of_unread_settings(&mut plan);
        if private.unread && !plan.replace.is_empty() {
            return Err(moved::unread_replacement());
        }
        if !prior.is_null() {
            // The CLI plans the new half of a replacement with no prior state but with this private state.
            private.force_destroy = plan.is_forced();
        }
        if !plan.replace.is_empty() {
            self.rules.plan_delete(prior, plan.report);
        }
        Ok(Plan { planned: private.with(plan.planned), replace: plan.replace })
    }

    /// Whether getting from `state` to `planned` is more than a change in Terraform's own records.
    pub fn needs_write(&self, state: &Value, planned: &Value) -> bool {
        let sent = |value| {
            let mut body = json!({});
            self.fields.write(value, &mut body);
            body
        };
        // Spelling out a default of the service changes nothing, but is sent all the same.
        let says_more = || {
            state != planned && self.rules.frozen(state).is_none() && sent(state) != sent(planned)
        };
        let phase = Phase::of_state(state);
        phase.is_busy()
            || (phase == Phase::Failed && self.rules.frozen(state).is_none())
            || self.rules.is_unfinished(state)
            || !self.fields.changed(state, planned).is_empty()
            || says_more()
    }

    pub fn check_api_version(&self, session: &Session) -> Result<(), Diagnostic> {
        let refusal = self
            .definition
            .preview
            .then(|| session.refuse_preview(&self.type_name(), Path::default()));
        refusal.flatten().map_or(Ok(()), Err)
    }
}
