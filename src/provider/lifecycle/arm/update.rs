//! Updating an object, without overwriting what someone else has changed since the plan.

use serde_json::Value as Json;

use super::common::{FORCE_DESTROY, is_forced};
use super::objects::Objects;
use super::provisioning::{Busy, find_at_rest, finish_put};
use super::{ArmState, Outcome, Put};
use crate::arm::ResourceId;
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::shell::Call;
use crate::provider::schema::Timeout;
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::versions::set_api_version;

impl Objects {
    pub async fn update(
        &self,
        call: &Call<'_>,
        prior: &Value,
        planned: &ArmState,
    ) -> Result<ArmState, Failure> {
        let Call { session, azure, .. } = call;
        let mut private = planned.private.clone();
        // Left in state, it would make a later delete spare the object.
        private.takes_back = None;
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
        let remains = match azure.arm.get(&id, &azure.for_cleanup().deadline).await {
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
        let mut attempts = 0;
        loop {
            let busy = |body: &Json| {
                Busy::provisioning(body).filter(|it| it.is_known() || !is_forced(&planned.value))
            };
            let live = find_at_rest(azure, id, busy).await.map_err(failed_to("update", id))?;
            let live = live.ok_or_else(|| overtaken(id, "It has been deleted"))?;
            if attempts > 0 && self.is_as_sent(session, id, &live, planned) {
                // What the service filled in after our own write is nobody else's change.
                prior.private = self.written(session, id, &live, planned).private;
            }
            let current = self.stored(session, id, &live, &prior);
            self.check_not_overtaken(id, &prior.value, &current.value, &planned.value)?;
            if !self.needs_write(&current.value, &planned.value) {
                let value = planned.value.resolved_from(&current.value);
                return Ok(ArmState { value, ..current });
            }
            let mut put = Put { azure, id, planned: planned.value.clone(), live, attempts };
            self.rules.before_put(&mut put).await?;
            self.check_seen_whole(call, id, &put.live).await?;
            let write = self.put(session, id, &put.planned, &put.live);
            let result = match azure.arm.write(write, &azure.deadline).await {
                Ok(accepted) => finish_put(azure, id, &accepted).await,
                Err(refused) => Err(refused.into()),
            };
            attempts += 1;
            match self.rules.after_put(&Put { attempts, ..put }, result).await {
                Outcome::Done(body) => return Ok(self.written(session, id, &body, planned)),
                // The service moves the ETag too. The next round sees whether a field has moved.
                Outcome::Failed(error) => {
                    retry.back_off_on_conflict(error).await.map_err(failed_to("update", id))?
                }
                Outcome::Permanent(error) => return Err(failed_to("update", id)(error)),
                Outcome::Retry => {}
            }
        }
    }

    /// Fails if the object has settings that `live` lacks because of its API version. A PUT might
    /// drop them, and no plan has shown that.
    async fn check_seen_whole(
        &self,
        call: &Call<'_>,
        id: &ResourceId,
        live: &Json,
    ) -> Result<(), Diagnostic> {
        let api = call.session.api();
        if self.fields.newest() <= api {
            return Ok(());
        }
        let whole = call.azure.read_whole(id).await.map_err(failed_to("read all of", id))?;
        let uses =
            |body| self.fields.newer_uses(&self.state(call.session, id, body, &Value::Null), api);
        let (seen, mut hidden) =
            (uses(live.clone()), whole.map(|it| uses(it.body)).unwrap_or_default());
        hidden.retain(|it| !it.is_default && seen.iter().all(|shown| shown.path != it.path));
        let Some(needed) = hidden.iter().map(|it| it.since).max() else { return Ok(()) };
        let detail = format!(
            "A write on this API version could erase them, so nothing was written: {}.\n\n{} The \
             next plan then shows them. Add those that should stay to the configuration.",
            some_of(hidden.iter().map(|it| &it.path)),
            set_api_version(needed)
        );
        Err(Diagnostic::error(
            format!("The {} has settings that the API version hides", named(id)),
            detail,
        ))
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
