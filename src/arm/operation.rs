//! Following a long-running operation to its end.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::client::Call;
use super::http::Reply;
use super::pace::Lane;
use super::retry::RetryPolicy;
use super::{ApiError, Client, Deadline, Error, Phase, Poll, ResourceId, Secret};

/// So many reads of a new object may stand in for polls of its operation.
const LOOKS_AT_NEW_OBJECT: usize = 4;

/// Work that Azure goes on with after its reply.
#[derive(Clone, Debug)]
pub struct Operation {
    method: Method,
    id: ResourceId,
    creates: bool,
    // Both links are signed.
    status_link: Option<Secret>,
    result_link: Option<Secret>,
    request_id: Option<String>,
    retry_after: Option<Duration>,
    accepted: Instant,
}

enum Progress {
    Running { retry_after: Option<Duration> },
    Succeeded { took: Option<Duration> },
    Failed(ApiError),
}

impl Operation {
    /// The headers decide, since the service also starts operations with a 200.
    pub(super) fn started_by(method: &Method, id: &ResourceId, reply: &Reply) -> Option<Self> {
        let status_link = reply.header("azure-asyncoperation").map(Secret::new);
        let result_link = reply.header("location").map(Secret::new);
        let is_unfinished = reply.status == 202 && method != Method::POST;
        (status_link.is_some() || result_link.is_some() || is_unfinished).then(|| Self {
            method: method.clone(),
            id: id.clone(),
            creates: reply.status == 201,
            status_link,
            result_link,
            request_id: reply.request_id(),
            retry_after: reply.retry_after(),
            accepted: Instant::now(),
        })
    }

    fn kind(&self) -> (Method, String) {
        (self.method.clone(), self.id.resource_type())
    }

    fn failed(&self, error: ApiError) -> Error {
        let request_id = self.request_id.clone();
        Error::OperationFailed(Box::new(ApiError { request_id, status: None, ..error }))
    }
}

impl Client {
    /// Waits until an operation ends.
    pub async fn finish(&self, operation: &Operation, deadline: &Deadline) -> Result<(), Error> {
        let pause = self.pause(operation).max(operation.retry_after.unwrap_or_default());
        self.follow(operation, pause, deadline).await
    }

    /// Polls an operation, for the first time after `pause`.
    async fn follow(
        &self,
        operation: &Operation,
        mut pause: Duration,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let Some(link) = operation.status_link.as_ref().or(operation.result_link.as_ref()) else {
            return self.watch_object(operation, deadline).await;
        };
        let url = self.cloud(deadline).await?.follow(link.expose())?;
        let mut call = Call::get(url, operation.id.subscription(), Lane::Poll);
        let has_status = operation.status_link.is_some();
        let decode = if has_status { read_status } else { read_result };
        let can_watch = operation.method != Method::POST;
        if operation.method == Method::DELETE && !has_status {
            call.policy = RetryPolicy::for_result;
        }
        loop {
            deadline.sleep(pause).await?;
            match self.send(&mut call, deadline, decode).await {
                Ok(Progress::Running { retry_after }) => {
                    pause = self.pause(operation).max(retry_after.unwrap_or_default())
                }
                Ok(Progress::Succeeded { took }) => {
                    self.shared
                        .cache
                        .durations
                        .lock()
                        .extend(took.map(|took| (operation.kind(), took)));
                    return Ok(());
                }
                Ok(Progress::Failed(error)) => return Err(operation.failed(error)),
                // Operations expire, and lie outside the scope of a role on one resource group.
                // A 5xx that comes this far may be a passing fault or the operation's own end.
                Err(error) if can_watch && matches!(error.status(), Some(403 | 404 | 500..)) => {
                    tracing::info!("watching {} in place of its operation: {error}", operation.id);
                    return self.watch_object(operation, deadline).await;
                }
                Err(Error::Api(error)) if !has_status => return Err(operation.failed(*error)),
                Err(error) => return Err(error),
            }
        }
    }

    /// Like [`finish`](Self::finish), for a caller that wants the object next. A new object is
    /// returned if a list that serves many creates shows it ready. So is one that is ready in the
    /// usual time when reads are scarce, for one read and not two.
    pub async fn finish_with_object(
        &self,
        operation: &Operation,
        deadline: &Deadline,
    ) -> Result<Option<Value>, Error> {
        let id = &operation.id;
        let batch = self.batch(id).filter(|_| operation.creates);
        let mut looks = 0;
        // After an update, a stale copy would also say `Succeeded`.
        while operation.creates
            && (batch.is_some() || self.usual_time_if_scarce(operation).is_some())
        {
            let asked_pause = operation.retry_after.unwrap_or_default();
            deadline.sleep(self.pause(operation).max(asked_pause)).await?;
            let mut object = match &batch {
                Some(batch) => self.listed_with(batch, id, deadline).await?,
                None => None,
            };
            if object.is_none()
                && looks < LOOKS_AT_NEW_OBJECT
                && self.usual_time_if_scarce(operation).is_some()
            {
                looks += 1;
                object = self.poll(id, deadline).await?;
            }
            match object.as_ref().map(provisioning_state) {
                Some(state) if is_success(state) => return Ok(object),
                Some(state) if !is_failure(state) => {}
                _ => return self.follow(operation, Duration::ZERO, deadline).await.map(|()| None),
            }
        }
        self.finish(operation, deadline).await.map(|()| None)
    }

    /// When reads are scarce, none is spent before the last such operation's time is up.
    fn pause(&self, operation: &Operation) -> Duration {
        let age = operation.accepted.elapsed();
        let left = self.usual_time_if_scarce(operation).unwrap_or_default().saturating_sub(age);
        Poll::pause_after(age).max(left.min(Poll::LONGEST))
    }

    fn usual_time_if_scarce(&self, operation: &Operation) -> Option<Duration> {
        let usual = self.shared.cache.durations.lock().get(&operation.kind()).copied();
        let Operation { id, creates, .. } = operation;
        let will_be_scarce = *creates && self.is_one_of_many(id);
        usual.filter(|_| will_be_scarce || self.shared.pacer.reads_are_scarce(id.subscription()))
    }

    /// Reads the outcome from the object, for an operation that cannot be read itself.
    async fn watch_object(&self, operation: &Operation, deadline: &Deadline) -> Result<(), Error> {
        let is_delete = operation.method == Method::DELETE;
        let ended = |object: Option<&Value>| match object.map(provisioning_state) {
            Some(state) => is_failure(state) || (is_success(state) && !is_delete),
            None => {
                !operation.creates || operation.accepted.elapsed() > self.shared.timing.visibility
            }
        };
        let object = match self.wait_until(&operation.id, deadline, ended).await? {
            None if is_delete => return Ok(()),
            None => return Err(operation.failed(failure("Deleted", None))),
            Some(object) => object,
        };
        let state = provisioning_state(&object);
        if is_failure(state) {
            let error = object.pointer("/properties/status/lastOperationError");
            return Err(operation.failed(failure(state, error)));
        }
        Ok(())
    }
}

/// Reads a reply from `Azure-AsyncOperation`. Only `status` decides: an `error` may come early.
fn read_status(reply: &Reply) -> Result<Progress, Error> {
    let body = reply.optional_object()?.unwrap_or_default();
    let time = |key| body.get(key)?.as_str()?.parse::<jiff::Timestamp>().ok();
    match body.get("status").and_then(Value::as_str) {
        Some(status) if is_success(status) => {
            let span = time("startTime").zip(time("endTime"));
            let took = span.and_then(|(start, end)| start.duration_until(end).try_into().ok());
            Ok(Progress::Succeeded { took })
        }
        Some(status) if is_failure(status) => {
            Ok(Progress::Failed(failure(status, body.get("error"))))
        }
        None if reply.status != 202 => Err(reply.unexpected("the operation has no status")),
        _ => Ok(Progress::Running { retry_after: reply.retry_after() }),
    }
}

/// Reads a reply from `Location`, which is a 202 until the end.
fn read_result(reply: &Reply) -> Result<Progress, Error> {
    if reply.status == 202 {
        return Ok(Progress::Running { retry_after: reply.retry_after() });
    }
    reply.optional_object().map(|_| Progress::Succeeded { took: None })
}

/// By ARM's rules, an object with no state has finished.
fn provisioning_state(object: &Value) -> &str {
    Phase::name_in(object).unwrap_or("Succeeded")
}

fn is_success(state: &str) -> bool {
    Phase::named(Some(state)) == Phase::Settled
}

fn is_failure(state: &str) -> bool {
    Phase::named(Some(state)) == Phase::Failed
}

fn failure(state: &str, error: Option<&Value>) -> ApiError {
    let mut error = error.map(ApiError::from_fields).unwrap_or_default();
    if error.code.is_empty() {
        error.code = state.to_owned();
    }
    if error.message.is_empty() {
        error.message = "Azure gave no reason".to_owned();
    }
    error
}
