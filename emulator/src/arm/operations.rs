//! Long-running operations.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::lifecycle::PROVISIONING_STATE;
use super::{Arm, Call, Timer};
use crate::api::id::{Kind, PROVIDER, ResourceId};
use crate::faults::Effect;
use crate::holds::{Point, Subject};
use crate::http::{ArmError, ArmResult, Reply};
use crate::json::{Json, compact};

const LAST_ERROR: &str = "/properties/status/lastOperationError";

/// What an operation does.
pub(super) enum Work {
    /// Finishes a PUT. The object has this provisioning state meanwhile.
    Write(&'static str),
    Delete,
    /// Delivers the result of a PATCH or a POST.
    Answer(Value),
}

struct Operation {
    name: String,
    target: ResourceId,
    location: String,
    /// A test's own operation has no method, and is never held.
    method: Option<String>,
    work: Work,
    /// The status that it is going to end with, and why, if it is not going to succeed.
    failure: Option<(&'static str, ArmError)>,
    shows_stray_error: bool,
    started: Timestamp,
    ended: Option<Timestamp>,
}

impl Operation {
    /// Stands for ARM's signature, so that a client which rebuilds or trims the URL is caught.
    fn signature(&self) -> String {
        format!("SIGNATURE{}", self.name.replace('-', ""))
    }

    fn url(&self, origin: &str, collection: &str) -> String {
        let Self { name, target, location, .. } = self;
        // Azure's URLs run to several kilobytes, most of it a certificate.
        let certificate = "MIIH".repeat(600);
        format!(
            "{origin}/subscriptions/{}/providers/{PROVIDER}\
             /locations/{location}/{collection}/{name}\
             ?api-version=2016-03-30&t={}&c={certificate}&s={}&h=HASH",
            target.subscription,
            self.started.as_microsecond(),
            self.signature(),
        )
    }
}

#[derive(Default)]
pub(super) struct Operations {
    by_name: HashMap<String, Operation>,
    /// The write or delete that each object is busy with.
    under_way: BTreeMap<ResourceId, String>,
}

impl Operations {
    pub(super) fn subject(&self, name: &str) -> Option<Subject> {
        let operation = self.by_name.get(name)?;
        Some(Subject::new(Point::Operation, operation.method.as_ref()?, &operation.target))
    }

    /// Keeps an operation on a removed object from touching a later one of the same name.
    pub(super) fn detach(&mut self, id: &ResourceId) {
        self.under_way.remove(id);
    }

    fn polled(&self, call: Call<'_>, name: &str) -> ArmResult<&Operation> {
        let signed =
            |operation: &&Operation| call.request.parameter("s") == Some(operation.signature());
        self.by_name.get(name).filter(signed).ok_or_else(|| {
            ArmError::new(404, "OperationNotFound", "No operation has this name and signature.")
        })
    }
}

impl Arm {
    /// Starts an operation that takes `seconds` in Azure, and returns the 202 that announces it.
    pub(super) fn begin_operation(
        &mut self,
        call: Call<'_>,
        id: &ResourceId,
        work: Work,
        seconds: f64,
    ) -> Reply {
        let name = Uuid::new_v4().to_string();
        let state = match work {
            Work::Write(state) => Some(state),
            Work::Delete if id.kind == Kind::Member => Some("Leaving"),
            Work::Delete => Some("Deleting"),
            Work::Answer(_) => None,
        };
        if let Some(state) = state {
            self.operations.under_way.insert(id.clone(), name.clone());
            self.store.update(id, |body| {
                body.set(PROVISIONING_STATE, state);
                if reports_operations(id.kind) {
                    body.set("/properties/status/lastOperationId", name.as_str());
                    body.unset(LAST_ERROR);
                }
            });
        }
        let operation = Operation {
            name: name.clone(),
            target: id.clone(),
            location: self.fleet_location(id).into(),
            method: (!call.exempt).then(|| call.request.method.to_string()),
            work,
            failure: match call.effect {
                Some(Effect::OperationFails(failure)) => Some(("Failed", failure.error())),
                Some(Effect::OperationCanceled(failure)) => Some(("Canceled", failure.error())),
                _ => None,
            },
            shows_stray_error: matches!(call.effect, Some(Effect::ProgressError {})),
            started: self.clock.now(),
            ended: None,
        };
        let reply = self.announce(call, &operation);
        self.operations.by_name.insert(name.clone(), operation);
        self.clock.schedule(self.settings.operation_time(seconds), Timer::Operation(name));
        reply
    }

    fn announce(&self, call: Call<'_>, operation: &Operation) -> Reply {
        let origin = match call.effect {
            Some(Effect::ForeignOperation { url }) => &url.0,
            _ => &self.origin,
        };
        let (has_status, has_result) = match operation.work {
            Work::Write(_) => (true, false),
            Work::Delete | Work::Answer(_) => (operation.target.kind != Kind::Namespace, true),
        };
        let mut reply = Reply::empty(202).retry_after(self.settings.retry_after_seconds);
        if has_status {
            reply = reply.header("azure-asyncoperation", operation.url(origin, "operations"));
        }
        if has_result {
            reply = reply.header("location", operation.url(origin, "operationresults"));
        }
        reply
    }

    /// The answer to a repeated DELETE.
    pub(super) fn deletion_under_way(&self, call: Call<'_>, id: &ResourceId) -> Option<Reply> {
        let operation = self.operations.by_name.get(self.operations.under_way.get(id)?)?;
        matches!(operation.work, Work::Delete).then(|| self.announce(call, operation))
    }

    /// Refuses a write while the object or its fleet is busy.
    pub(super) fn check_idle(&self, id: &ResourceId) -> ArmResult<()> {
        let (fleet, under_way) = (id.fleet(), &self.operations.under_way);
        if let Some(busy) = [id, &fleet].into_iter().find(|id| under_way.contains_key(id)) {
            let message =
                format!("'{busy}' is not in a final state. Try again when its operation ends.");
            return Err(ArmError::new(409, "ResourceNotFinalState", message));
        }
        if self.settings.rules.serialize_writes
            && let Some(busy) = under_way.keys().find(|other| other.fleet() == fleet)
        {
            let message = format!("Another operation is in progress in this fleet, on '{busy}'.");
            return Err(ArmError::new(409, "Conflict", message));
        }
        self.check_cluster_settled(id)
    }

    pub(super) fn end_operation(&mut self, name: &str) {
        let Some(operation) = self.operations.by_name.get_mut(name) else { return };
        operation.ended = Some(self.clock.now());
        let id = operation.target.clone();
        if self.operations.under_way.get(&id).is_none_or(|current| current != name) {
            return;
        }
        self.operations.under_way.remove(&id);
        match (&operation.failure, &operation.work) {
            (Some((state, error)), _) => {
                self.store.update(&id, |body| {
                    body.set(PROVISIONING_STATE, *state);
                    if reports_operations(id.kind) {
                        body.set(LAST_ERROR, error.detail());
                    }
                });
            }
            (None, Work::Delete) => drop(self.remove(&id)),
            (None, _) => self.finish_write(&id),
        }
    }

    pub(super) fn operation_status(&self, call: Call<'_>, name: &str) -> ArmResult {
        let operation = self.operations.polled(call, name)?;
        let stray =
            || json!({ "code": "NotLatestOperation", "message": "A later operation has begun." });
        let (status, error) = match (operation.ended, &operation.failure) {
            (None, _) => ("InProgress", operation.shows_stray_error.then(stray)),
            (_, Some((status, error))) => (*status, Some(error.detail())),
            (_, None) => ("Succeeded", None),
        };
        let body = compact(json!({
            "name": name,
            "status": status,
            "startTime": operation.started,
            "endTime": operation.ended,
            "error": error,
        }));
        Ok(Reply::json(200, body)
            .retry_after(self.settings.retry_after_seconds.filter(|_| operation.ended.is_none())))
    }

    pub(super) fn operation_result(&self, call: Call<'_>, name: &str) -> ArmResult {
        let operation = self.operations.polled(call, name)?;
        let reply = match (operation.ended, &operation.failure, &operation.work) {
            (None, ..) => Reply::empty(202).retry_after(self.settings.retry_after_seconds),
            // Any status that invites a retry would have a client poll a dead operation for ever.
            (_, Some((_, error)), _) => return Err(ArmError { status: 400, ..error.clone() }),
            (_, _, Work::Answer(result)) => return Ok(Reply::json(200, result.clone())),
            _ => Reply::empty(204),
        };
        Ok(reply.header("location", operation.url(&self.origin, "operationresults")))
    }
}

fn reports_operations(kind: Kind) -> bool {
    matches!(kind, Kind::Fleet | Kind::Member | Kind::Namespace)
}
