//! The API under `/emulator/`, by which a test inspects and steers the emulator.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Shared;
use crate::api::id::ResourceId;
use crate::faults::Faults;
use crate::scenario::Scenario;
use crate::sign_in::CLIENT_ID;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/scenario", post(apply_scenario))
        .route("/requests", get(requests).delete(clear_requests))
        .route("/events", get(events).delete(clear_events))
        .route("/faults", get(faults).delete(clear_faults))
        .route("/holds", get(held).delete(release_all))
        .route("/holds/{name}", delete(release))
        .route("/objects", get(objects))
        .route("/objects/{*id}", get(object).patch(patch_object).delete(remove_object))
        .route("/clusters", get(clusters))
        .route("/tokens", post(issue_token).delete(expire_tokens))
        .fallback(async || Mistake::not_found("control endpoint"))
}

struct Mistake(StatusCode, String);

impl Mistake {
    fn not_found(what: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("no such {what}"))
    }
}

impl From<String> for Mistake {
    fn from(message: String) -> Self {
        Self(StatusCode::BAD_REQUEST, message)
    }
}

impl IntoResponse for Mistake {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

type Answer = Result<Json<Value>, Mistake>;

fn done() -> Answer {
    Ok(Json(json!({})))
}

/// Reads a JSON body under any content type, since `curl -d` names the wrong one.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| error.to_string())
}

async fn apply_scenario(State(shared): State<Shared>, text: String) -> Answer {
    shared.lock().apply(Scenario::parse(&text)?)?;
    done()
}

#[derive(Deserialize)]
struct Since {
    #[serde(default)]
    since: u64,
}

async fn requests(State(shared): State<Shared>, Query(Since { since }): Query<Since>) -> Answer {
    Ok(Json(shared.lock().log.since(since)))
}

async fn clear_requests(State(shared): State<Shared>) -> Answer {
    shared.lock().log.clear();
    done()
}

async fn events(State(shared): State<Shared>) -> Answer {
    Ok(Json(json!({ "events": shared.lock().arm.events.entries })))
}

async fn clear_events(State(shared): State<Shared>) -> Answer {
    shared.lock().arm.events.entries.clear();
    done()
}

async fn faults(State(shared): State<Shared>) -> Answer {
    Ok(Json(shared.lock().faults.report()))
}

async fn clear_faults(State(shared): State<Shared>) -> Answer {
    shared.lock().faults = Faults::default();
    done()
}

async fn held(State(shared): State<Shared>) -> Answer {
    Ok(Json(json!({ "held": shared.lock().arm.holds.held() })))
}

async fn release_all(State(shared): State<Shared>) -> Answer {
    shared.lock().arm.release(None);
    done()
}

async fn release(State(shared): State<Shared>, Path(name): Path<String>) -> Answer {
    let arm = &mut shared.lock().arm;
    if !arm.holds.has(&name) {
        return Err(Mistake::not_found("hold"));
    }
    arm.release(Some(&name));
    done()
}

async fn objects(State(shared): State<Shared>) -> Answer {
    Ok(Json(json!({ "objects": shared.lock().arm.store.dump() })))
}

fn object_id(text: &str) -> Result<ResourceId, String> {
    ResourceId::parse(text)
        .ok_or_else(|| format!("{text:?} is not the id of a fleet or of its child"))
}

fn found(object: Option<Value>) -> Answer {
    object.map(Json).ok_or_else(|| Mistake::not_found("object"))
}

async fn object(State(shared): State<Shared>, Path(id): Path<String>) -> Answer {
    found(shared.lock().arm.store.get(&object_id(&id)?).cloned())
}

async fn patch_object(State(shared): State<Shared>, Path(id): Path<String>, body: Bytes) -> Answer {
    let patch = Value::Object(parse(&body)?);
    found(shared.lock().arm.store.patch(&object_id(&id)?, &patch).cloned())
}

async fn remove_object(State(shared): State<Shared>, Path(id): Path<String>) -> Answer {
    found(shared.lock().arm.remove(&object_id(&id)?))
}

async fn clusters(State(shared): State<Shared>) -> Answer {
    Ok(Json(json!({ "clusters": shared.lock().arm.dump_clusters() })))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TokenOrder {
    audience: Option<String>,
    client_id: Option<String>,
    exempt: bool,
}

async fn issue_token(State(shared): State<Shared>, body: Bytes) -> Answer {
    let order: TokenOrder = parse(&body)?;
    let mut emulator = shared.lock();
    let mut entra = emulator.entra();
    let audience = order.audience.as_deref().unwrap_or(entra.origin);
    let token =
        entra.issue(audience, order.client_id.as_deref().unwrap_or(CLIENT_ID), order.exempt);
    Ok(Json(json!({ "access_token": token, "expires_on": entra.expires_on() })))
}

async fn expire_tokens(State(shared): State<Shared>) -> Answer {
    shared.lock().tokens.expire_all();
    done()
}
