//! Updating an object, without overwriting what someone else has changed since the plan.

use super::ArmState;
use super::common::FORCE_DESTROY;
use super::objects::Objects;
use super::provisioning::{find_at_rest, finish_put};
use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::shell::Call;
use crate::provider::schema::Timeout;
use crate::provider::session::errors::{failed_to, named, some_of};

impl Objects {
    pub async fn update(
        &self,
        call: &Call<'_>,
        prior: &Value,
        planned: &ArmState,
    ) -> Result<ArmState, Failure> {
        let Call { session, azure, .. } = call;
        let mut private = planned.private.clone();
        if std::mem::take(&mut private.record_only) || !self.needs_write(prior, &planned.value) {
            // What was unknown at plan time may have turned out to be no change.
            return Ok(ArmState { value: planned.value.resolved_from(prior), private });
        }
        let id = self.id_in(prior)?;
        let mut prior = ArmState { value: prior.clone(), private };
        // These need no write, and must take effect even on an object that no write can repair.
        let local = [FORCE_DESTROY.name, Timeout::BLOCK.name];
        for field in local.into_iter().filter_map(|name| self.fields.get(name)) {
            prior.value.set(field.name, planned.value.get(field.name).clone());
        }
        let diagnostic = match self.put_over(call, &id, &prior, planned).await {
            Ok(state) => return Ok(state),
            Err(diagnostic) => diagnostic,
        };
        // Triggers keep their prior values, so that the next apply tries again.
        let remains = match azure.arm.get(&id, &azure.aftermath().deadline).await {
            Ok(body) => self.stored(session, &id, &body, &prior),
            Err(_) => prior,
        };
        Err(Failure::leaving(remains, diagnostic))
    }

    async fn put_over(
        &self,
        call: &Call<'_>,
        id: &ResourceId,
        prior: &ArmState,
        planned: &ArmState,
    ) -> Result<ArmState, Diagnostic> {
        let Call { session, azure, .. } = call;
        let mut retry = azure.arm.retry(&azure.deadline);
        let mut prior = prior.clone();
        let mut has_sent = false;
        loop {
            let live = find_at_rest(azure, id).await.map_err(failed_to("update", id))?;
            let live = live.ok_or_else(|| overtaken(id, "It has been deleted"))?;
            if has_sent && self.is_as_sent(session, id, &live, planned) {
                // What the service filled in after our own write is nobody else's change.
                prior.private = self.written(session, id, &live, planned).private;
            }
            let current = self.stored(session, id, &live, &prior);
            self.check_not_overtaken(id, &prior.value, &current.value, &planned.value)?;
            if !self.needs_write(&current.value, &planned.value) {
                let value = planned.value.resolved_from(&current.value);
                return Ok(ArmState { value, ..current });
            }
            if let Some(refusal) = self.rules.frozen(&current.value) {
                return Err(refusal);
            }
            self.rules.before_put(call, id, planned, &live).await?;
            let put = self.put(session, id, &planned.value, &live);
            let outcome = match azure.arm.write(put, &azure.deadline).await {
                Ok(accepted) => finish_put(azure, id, &accepted).await,
                Err(refused) => Err(refused.into()),
            };
            has_sent = true;
            match outcome {
                Ok(body) => {
                    let body = self.rules.after_put(azure, id, body).await;
                    let body = body.map_err(failed_to("update", id))?;
                    return Ok(self.written(session, id, &body, planned));
                }
                // The service moves the ETag too. The next round sees whether a field has moved.
                Err(error) => {
                    retry.back_off_on_conflict(error).await.map_err(failed_to("update", id))?
                }
            }
        }
    }

    /// Fails if a field is now neither as the plan found it nor as the plan wants it.
    fn check_not_overtaken(
        &self,
        id: &ResourceId,
        prior: &Value,
        current: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic> {
        let mut moved = self.fields.changed(prior, current);
        moved.retain(|field| !field.same(current.get(field.name), planned.get(field.name)));
        if moved.is_empty() {
            return Ok(());
        }
        let names = some_of(moved.iter().map(|field| field.name));
        Err(overtaken(id, &format!("Something else has changed its {names}")))
    }
}

fn overtaken(id: &ResourceId, what_happened: &str) -> Diagnostic {
    Diagnostic::error(
        format!("The {} has changed since the plan", named(id)),
        format!("{what_happened}, so nothing was overwritten. Plan again to see the difference."),
    )
}
