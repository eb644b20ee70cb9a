//! GET, PUT, PATCH and DELETE, as far as they are the same for every kind of object.

use serde_json::{Value, json};

use super::operations::Work;
use super::resources::member;
use super::routes::not_found;
use super::{Arm, Call, echo};
use crate::api::id::{Kind, ResourceId};
use crate::api::version::Api;
use crate::faults::Effect;
use crate::http::{ArmError, ArmResult, Content, Reply, Request};
use crate::json::Json;
use crate::schema::{self, Reader};

pub(super) const PROVISIONING_STATE: &str = "/properties/provisioningState";

impl Arm {
    pub(super) fn stored(&self, id: &ResourceId) -> ArmResult<&Value> {
        self.store.get(id).ok_or_else(|| not_found(id))
    }

    /// A stored body as a client on `api` sees it.
    pub(super) fn view(&self, kind: Kind, body: &Value, api: Api) -> Value {
        let mut body = body.clone();
        echo::apply(&self.settings.echo, kind, &mut body);
        schema::of(kind).hide_newer(&mut body, api);
        body
    }

    pub(super) fn show(&self, id: &ResourceId, api: Api) -> ArmResult<Value> {
        Ok(self.view(id.kind, self.stored(id)?, api))
    }

    pub(super) fn read(&mut self, call: Call<'_>, id: &ResourceId, api: Api) -> ArmResult {
        if let Some(reads @ 1..) = self.unseen.get_mut(id).filter(|_| !call.exempt) {
            *reads -= 1;
            return Err(not_found(id));
        }
        Ok(Reply::json(200, self.show(id, api)?))
    }

    pub(super) fn put(&mut self, call: Call<'_>, id: &ResourceId, api: Api) -> ArmResult {
        let stored = self.store.get(id).cloned();
        check_conditions(call.request, stored.as_ref())?;
        self.check_idle(id)?;
        let reader = Reader::new(api, &self.settings.rules);
        let body = reader.read(id.kind, &call.request.json()?, stored.as_ref())?;
        self.save(id, body, call.client_id)?;

        let is_new = stored.is_none();
        if let Some(Effect::NotFoundAfterCreate { reads }) = call.effect.filter(|_| is_new) {
            self.unseen.insert(id.clone(), reads.unwrap_or(1));
        }
        let status = if is_new { 201 } else { 200 };
        let Some(seconds) = self.write_seconds(id, stored.as_ref()).or(self.forced_seconds(call))
        else {
            self.finish_write(id);
            return Ok(Reply::json(status, self.show(id, api)?));
        };
        let state = match id.kind {
            _ if !is_new => "Updating",
            Kind::Member => "Joining",
            _ => "Creating",
        };
        let reply = self.begin_operation(call, id, Work::Write(state), seconds);
        Ok(Reply { status, content: Content::Json(self.show(id, api)?), ..reply })
    }

    /// Applies the object's own rules to a well-formed body, and stores it.
    pub(super) fn save(&mut self, id: &ResourceId, mut body: Value, author: &str) -> ArmResult<()> {
        let longest = id.kind.longest_name();
        if !schema::is_name(&id.name, longest) {
            let message = format!(
                "'{}' is not 1 to {longest} lower-case letters, digits and inner hyphens.",
                id.name
            );
            return Err(ArmError::new(400, "InvalidResourceName", message));
        }
        body.set_default(PROVISIONING_STATE, "Succeeded");
        self.prepare(id, &mut body)?;
        self.sign(id, &mut body, author);
        self.store.put(id, body);
        Ok(())
    }

    /// Records a write in `systemData`. Only a fleet remembers its first one.
    pub(super) fn sign(&self, id: &ResourceId, body: &mut Value, author: &str) {
        let keeps_creation = id.kind == Kind::Fleet && body.has("/systemData");
        for event in ["created", "lastModified"].into_iter().skip(keeps_creation.into()) {
            body.set(&format!("/systemData/{event}At"), self.clock.now().to_string());
            body.set(&format!("/systemData/{event}By"), author);
            body.set(&format!("/systemData/{event}ByType"), "Application");
        }
    }

    pub(super) fn patch(&mut self, call: Call<'_>, id: &ResourceId, api: Api) -> ArmResult<Value> {
        self.check_idle(id)?;
        let patch = call.request.json()?;
        check_patchable(id.kind, api, &patch)?;
        let stored = self.stored(id)?;
        let mut merged = stored.clone();
        schema::of(id.kind).hide_newer(&mut merged, api);
        if id.kind == Kind::Member {
            member::drop_service_labels(&mut merged);
        }
        // ARM replaces tags whole.
        let labels = self.settings.rules.replace_labels_on_patch.then_some("/properties/labels");
        for replaced in labels.into_iter().chain(["/tags"]).filter(|pointer| patch.has(pointer)) {
            merged.unset(replaced);
        }
        merged.merge(&patch);
        let body = Reader::new(api, &self.settings.rules).for_patch().read(
            id.kind,
            &merged,
            Some(stored),
        )?;
        self.save(id, body, call.client_id)?;
        self.show(id, api)
    }

    pub(super) fn delete(&mut self, call: Call<'_>, id: &ResourceId, api: Api) -> ArmResult {
        let Some(stored) = self.store.get(id) else {
            return Ok(Reply::empty(204));
        };
        check_conditions(call.request, Some(stored))?;
        let reply = if let Some(reply) = self.deletion_under_way(call, id) {
            reply
        } else {
            self.check_idle(id)?;
            self.check_deletable(id)?;
            let Some(seconds) = self.delete_seconds(id).or(self.forced_seconds(call)) else {
                self.remove(id);
                return Ok(Reply::empty(if matches!(id.kind, Kind::Profile | Kind::Mesh) {
                    204
                } else {
                    200
                }));
            };
            self.begin_operation(call, id, Work::Delete, seconds)
        };
        Ok(match id.kind {
            Kind::Fleet | Kind::Member => {
                Reply { content: Content::Json(self.show(id, api)?), ..reply }
            }
            _ => reply,
        })
    }

    /// Runs a PATCH or a POST. These answer at once, unless the scenario says otherwise.
    pub(super) fn act(
        &mut self,
        call: Call<'_>,
        id: &ResourceId,
        action: impl FnOnce(&mut Self) -> ArmResult<Value>,
    ) -> ArmResult {
        check_conditions(call.request, Some(self.stored(id)?))?;
        let doomed =
            matches!(call.effect, Some(Effect::OperationFails(_) | Effect::OperationCanceled(_)));
        let result = if doomed { json!({}) } else { action(self)? };
        Ok(match self.forced_seconds(call) {
            Some(seconds) => self.begin_operation(call, id, Work::Answer(result), seconds),
            None => Reply::json(200, result),
        })
    }

    /// How long a write takes that the service would finish at once, if it has to be an operation.
    fn forced_seconds(&self, call: Call<'_>) -> Option<f64> {
        let needs_operation = matches!(
            call.effect,
            Some(
                Effect::OperationFails(_)
                    | Effect::OperationCanceled(_)
                    | Effect::ForeignOperation { .. }
            )
        );
        (needs_operation || self.settings.rules.always_async).then_some(1.0)
    }
}

fn check_conditions(request: &Request, stored: Option<&Value>) -> ArmResult<()> {
    let matches =
        |tag| stored.is_some_and(|stored| tag == "*" || stored.text("/eTag") == Some(tag));
    let message = if !request.header("if-match").is_none_or(matches) {
        "The resource's ETag is not the one in If-Match."
    } else if request.header("if-none-match").is_some_and(matches) {
        "The resource exists, which If-None-Match rules out."
    } else {
        return Ok(());
    };
    Err(ArmError::new(412, "PreconditionFailed", message))
}

fn check_patchable(kind: Kind, api: Api, patch: &Value) -> ArmResult<()> {
    let only = |object: &Value, allowed: &[&str]| match object {
        Value::Object(fields) => fields.keys().all(|key| allowed.contains(&key.as_str())),
        other => other.is_null(),
    };
    let (top, properties): (&[&str], &[&str]) = match kind {
        Kind::Fleet => (&["tags", "identity"], &[]),
        Kind::Member => (&["properties"], &["group", "labels"]),
        _ if api == Api::Preview => (
            &["tags", "properties"],
            &["adoptionPolicy", "deletePolicy", "managedNamespaceProperties", "propagationPolicy"],
        ),
        _ => (&["tags"], &[]),
    };
    if only(patch, top) && only(&patch["properties"], properties) {
        return Ok(());
    }
    let names = [top, properties].concat().join(", ");
    Err(ArmError::new(400, "InvalidRequestContent", format!("This PATCH takes only: {names}.")))
}
