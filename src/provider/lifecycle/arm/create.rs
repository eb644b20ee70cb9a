//! Creating an object, so that whatever Azure has accepted is in state.

use serde_json::{Value as Json, json};

use super::objects::Objects;
use super::private::{ArmState, Unseen};
use super::provisioning::{Busy, VISIBILITY_LAG, find_at_rest, find_new, finish_put};
use super::{Outcome, Put};
use crate::arm::{Accepted, Error, Phase, ResourceId, Write, WriteError};
use crate::plugin::{Diagnostic, Diagnostics, Failure};
use crate::provider::lifecycle::shell::Call;
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

/// One object on its way into being.
struct Creation<'a> {
    objects: &'a Objects,
    session: &'a Session,
    azure: Azure<'a>,
    id: ResourceId,
    planned: ArmState,
    already_exists: Diagnostic,
}

/// Why Azure is not known to have accepted a create.
enum CreateError {
    /// Nothing of ours exists.
    Refused(Diagnostic),
    /// A request got no reply, and the object may exist.
    Unconfirmed(Error),
}

impl Objects {
    pub async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &ArmState,
    ) -> Result<ArmState, Failure> {
        let azure = &call.azure;
        let id = self.id_for(azure, &planned.value).await?;
        let already_exists = Diagnostic::error(
            format!("The {} already exists", named(&id)),
            "It was left as it is. If this apply replaces it, the cause is create_before_destroy, \
             here or on a resource that depends on this one: the old object still has the name. \
             Remove that setting. Otherwise, to manage the object, add this block with the \
             address shown above:",
        )
        .and(call.import_block(&id));
        // The PUT is conditional too, but the service has never been seen to enforce that.
        let is_staying_or_gone =
            |body: Option<&Json>| body.is_none_or(|body| Phase::of_body(body) != Phase::Deleting);
        let existing = match azure.arm.is_known_to_be_free(&id) {
            true => Ok(None),
            false => azure.arm.wait_until(&id, &azure.deadline, is_staying_or_gone).await,
        };
        if existing.map_err(failed_to("create", &id))?.is_some() {
            return Err(already_exists.into());
        }
        let mut put =
            Put { azure, id: &id, planned: planned.value.clone(), live: Json::Null, attempts: 0 };
        self.rules.before_put(&mut put).await?;
        let planned = ArmState { value: put.planned, private: planned.private.clone() };
        let (session, azure) = (call.session, azure.clone());
        Creation { objects: self, session, azure, id, planned, already_exists }
            .run(call.warnings)
            .await
    }
}

impl Creation<'_> {
    async fn run(&self, report: &mut Diagnostics) -> Result<ArmState, Failure> {
        let accepted = match self.send().await {
            Ok(accepted) => accepted,
            Err(CreateError::Refused(diagnostic)) => return Err(diagnostic.into()),
            Err(CreateError::Unconfirmed(error)) => {
                return self.give_up(error, false, report).await;
            }
        };
        match self.finish(&accepted).await {
            // An operation ends with a read, but a plain reply does not show that reads work yet.
            Ok(body) if accepted.operation.is_none() && self.look().await.is_none() => {
                Ok(self.stored_unseen(body, true))
            }
            Ok(body) => Ok(self.stored(body)),
            Err(error) => self.give_up(error, true, report).await,
        }
    }

    async fn send(&self) -> Result<Accepted, CreateError> {
        let (mut attempts, mut retry) = (0, self.azure.arm.retry(&self.azure.deadline));
        let refused = |error| CreateError::Refused(failed_to("create", &self.id)(error));
        loop {
            attempts += 1;
            let put = self.put(&Json::Null).fail_if_dependency_is_missing();
            match self.azure.arm.write(put, &self.azure.deadline).await {
                Ok(accepted) => return Ok(accepted),
                Err(WriteError { error, may_have_applied: true })
                    if !error.is_missing_dependency() =>
                {
                    let body = Some(self.recognise(error).await?);
                    return Ok(Accepted { body, operation: None });
                }
                Err(WriteError { error, .. }) if error.is_precondition_failed() => {
                    return Err(CreateError::Refused(self.already_exists.clone()));
                }
                Err(WriteError { error, .. }) => match self.judge(Err(error), attempts).await {
                    Outcome::Done(body) => {
                        return Ok(Accepted { body: Some(body), operation: None });
                    }
                    Outcome::Failed(error) if error.is_missing_dependency() => {
                        retry.back_off(error).await.map_err(refused)?;
                    }
                    Outcome::Failed(error) | Outcome::Permanent(error) => {
                        return Err(refused(error));
                    }
                    Outcome::Retry => {}
                },
            }
        }
    }

    async fn judge(&self, result: Result<Json, Error>, attempts: u32) -> Outcome {
        let Self { objects, azure, id, planned, .. } = self;
        let put = Put { azure, id, planned: planned.value.clone(), live: Json::Null, attempts };
        objects.rules.after_put(&put, result).await
    }

    /// Finds the object that an attempt with no reply may have made. It is ours if it was not
    /// there just before, and is what we asked for.
    async fn recognise(&self, error: Error) -> Result<Json, CreateError> {
        let Self { azure, id, .. } = self;
        if error.is_cancelled() || error.is_timeout() {
            return Err(CreateError::Unconfirmed(error));
        }
        let found = match error.is_precondition_failed() {
            true => find_new(azure, id, VISIBILITY_LAG).await,
            false => azure.arm.get_opt(id, &azure.deadline).await,
        };
        match found.map_err(CreateError::Unconfirmed)? {
            Some(body) if self.is_ours(&body) => Ok(body),
            Some(_) => Err(CreateError::Refused(self.already_exists.clone())),
            None => Err(CreateError::Refused(failed_to("create", id)(error))),
        }
    }

    /// Follows the create to its end, and sends it again if it only came at a bad time.
    async fn finish(&self, accepted: &Accepted) -> Result<Json, Error> {
        let mut retry = self.azure.arm.retry(&self.azure.deadline);
        let (mut result, mut attempts) = (finish_put(&self.azure, &self.id, accepted).await, 0);
        loop {
            attempts += 1;
            match self.judge(result, attempts).await {
                Outcome::Done(body) => return Ok(body),
                Outcome::Failed(error) => retry.back_off_on_conflict(error).await?,
                Outcome::Permanent(error) => return Err(error),
                Outcome::Retry => {}
            }
            result = self.send_again().await;
        }
    }

    async fn send_again(&self) -> Result<Json, Error> {
        let Self { azure, id, .. } = self;
        let live = find_at_rest(azure, id, Busy::provisioning).await?.unwrap_or_default();
        finish_put(azure, id, &azure.arm.write(self.put(&live), &azure.deadline).await?).await
    }

    /// Records what exists, or may, after a create that did not finish.
    async fn give_up(
        &self,
        error: Error,
        accepted: bool,
        report: &mut Diagnostics,
    ) -> Result<ArmState, Failure> {
        // Ctrl-C also reaches a running `az`, whose death is then the error.
        let interrupted =
            self.azure.deadline.is_cancelled() && !matches!(error, Error::OperationFailed(_));
        let (stored, standing) = match self.look().await {
            Some(body) if accepted || self.is_ours(&body) => {
                (self.stored(body), "The object is in state.")
            }
            Some(_) => return Err(self.already_exists.clone().into()),
            None => {
                let body = json!({ "properties": { "provisioningState": "Creating" } });
                let standing = "Azure has not shown the object. It is in state in case it exists, \
                                and the next refresh drops it if it does not.";
                (self.stored_unseen(body, accepted), standing)
            }
        };
        if interrupted {
            // An error would taint the object, and the next apply would build it again.
            report.push(Diagnostic::warning(
                format!("Interrupted while creating {}", named(&self.id)),
                format!("{standing} The next apply waits for any work that is still under way."),
            ));
            return Ok(stored);
        }
        Err(Failure::leaving(stored, failed_to("create", &self.id)(error).and(standing)))
    }

    /// The object, if a short read that Ctrl-C does not end can find it.
    async fn look(&self) -> Option<Json> {
        self.azure.arm.get_opt(&self.id, &self.azure.for_cleanup().deadline).await.ok().flatten()
    }

    fn put(&self, live: &Json) -> Write {
        self.objects.put(self.session, &self.id, &self.planned.value, live)
    }

    fn is_ours(&self, body: &Json) -> bool {
        self.objects.is_as_sent(self.session, &self.id, body, &self.planned)
    }

    fn stored(&self, body: Json) -> ArmState {
        self.objects.written(self.session, &self.id, &body, &self.planned)
    }

    fn stored_unseen(&self, body: Json, accepted: bool) -> ArmState {
        let mut state = self.stored(body);
        state.private.unseen = Some(Unseen::from_now(accepted));
        state
    }
}
