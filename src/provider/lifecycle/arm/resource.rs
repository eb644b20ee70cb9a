//! ARM objects as a managed resource.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::objects::Objects;
use super::provisioning::phase_in;
use super::{ArmState, Condition, PrivateState, ResourcePlan};
use crate::arm::Phase;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::shell::{Call, ResourceType};
use crate::provider::schema::{Fields, Timeout, ids};
use crate::provider::session::Session;

impl Objects {
    /// It was created, and only the work that follows has failed, of which a part may be in use.
    fn is_repairable(&self, state: &Value) -> bool {
        phase_in(state) == Phase::Settled && self.rules.condition(state) == Condition::Unfinished
    }
}

#[async_trait]
impl ResourceType for Arc<Objects> {
    type Private = PrivateState;

    const HAS_IDENTITY: bool = true;

    fn description(&self) -> &str {
        self.definition.description
    }

    fn fields(&self) -> Fields {
        self.fields.clone().without(Timeout::BLOCK.name)
    }

    fn place(&self, value: &Value) -> Option<String> {
        let parent = self.definition.parent.attribute().known(value)?;
        Some(format!("{parent}/{}", ids::NAME.known(value)?).to_lowercase())
    }

    fn is_taken_back(&self, tainted: &ArmState) -> bool {
        self.is_repairable(&tainted.value)
    }

    fn hands_over(&self, prior: &ArmState) -> bool {
        self.is_repairable(&prior.value) && prior.private.takes_back == self.place(&prior.value)
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &ArmState,
    ) -> Result<Option<ArmState>, Diagnostic> {
        let _call = call.session.pending.call_on(self.definition.resource_type);
        self.refresh(call, prior).await
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        let _call = plan.session.pending.call_on(self.definition.resource_type);
        // Without a refresh, only the delete sees the tainted object, so the choice is left to it.
        let is_new = plan.prior.is_null();
        let may_take_back = is_new && !plan.private.is_untainted;
        plan.private.takes_back = self.place(&plan.planned).filter(|_| may_take_back);
        plan.private.is_untainted = !is_new && self.is_repairable(plan.prior);
        if plan.takes_back {
            let detail = "The plan says that it is replaced, because its create failed. The apply \
                deletes nothing, and repairs the object that exists.";
            plan.report.push(Diagnostic::warning("A tainted object is taken back", detail));
        }
        self.plan(plan).await
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &ArmState,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let _call = session.pending.call_on(self.definition.resource_type);
        self.rules.plan_delete(session, prior, report).await
    }

    async fn create(&self, call: &mut Call<'_>, planned: &ArmState) -> Result<ArmState, Failure> {
        let _call = call.session.pending.call_on(self.definition.resource_type);
        Objects::create(self, call, planned).await.map_err(|failure| {
            let Some(remains) = &failure.remains else { return failure };
            let what_follows = match self.is_repairable(&remains.value) {
                true => "The next apply tries again, and deletes nothing.".to_owned(),
                false => format!(
                    "It is tainted, so the next apply replaces it. To keep it, and have the next \
                     apply finish or repair it, run this with the address shown above (or the \
                     same with tofu):\n\n  terraform untaint '{}.<name>'",
                    self.type_name()
                ),
            };
            Failure { diagnostic: failure.diagnostic.and(what_follows), ..failure }
        })
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &ArmState,
        planned: &ArmState,
    ) -> Result<ArmState, Failure> {
        let _call = call.session.pending.call_on(self.definition.resource_type);
        if planned.private.restore {
            return Objects::create(self, call, planned).await;
        }
        Objects::update(self, call, &prior.value, planned).await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &ArmState) -> Result<(), Diagnostic> {
        let _call = call.session.pending.call_on(self.definition.resource_type);
        Objects::delete(self, call, prior).await
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<ArmState, Diagnostic> {
        Objects::import(self, call, id).await
    }

    fn move_from(&self, source_type: &str, state: &Json) -> Result<ArmState, Diagnostic> {
        Objects::move_from(self, source_type, state)
    }
}
