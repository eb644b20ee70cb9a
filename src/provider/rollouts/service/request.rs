//! Each step that writes, as a request to ARM.

use serde_json::{Value as Json, json};

use crate::arm::{Client, ResourceId, Write};
use crate::fleet::engine::{NewRun, Step};
use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::{GateKind, Group, Strategy};
use crate::fleet::run::{Run, Skip};
use crate::plugin::Diagnostic;
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Api, ids};
use crate::provider::session::Azure;
use crate::provider::session::versions::Whole;

pub struct Request {
    /// What it does to the run, as in `Cannot start update run "a"`.
    pub verb: &'static str,
    pub client: Client,
    pub write: Write,
}

pub fn skip_request(run: &ResourceId, skips: &[Skip]) -> Write {
    let targets = skips.iter().map(|it| json!({ "type": it.kind.as_str(), "name": it.name }));
    Write::action(run, "skip", Some(json!({ "targets": targets.collect::<Json>() })))
}

/// `run` is the run that the step was decided on, and `whole` is the body of one that we did not
/// write.
pub fn of(
    step: &Step,
    azure: &Azure<'_>,
    id: &ResourceId,
    run: Option<&Run>,
    whole: Option<&Whole>,
) -> Result<Request, Diagnostic> {
    let (etag, own) = (run.and_then(Run::etag).unwrap_or("*"), azure.arm.clone());
    let (verb, client, write) = match (step, whole) {
        (Step::WriteRun(new), _) => {
            ("write", azure.at_least(api_for(&new.strategy)), Write::put(id, body(new)).if_absent())
        }
        (Step::RewriteRun(..), Some(Whole { body, arm })) => {
            ("write again", arm.clone(), Write::put(id, definition(body)).if_match(etag))
        }
        (Step::Skip(_, skips), _) => ("skip parts of", own, skip_request(id, skips)),
        (Step::Start(_), _) => ("start", own, Write::action(id, "start", None).if_match(etag)),
        (Step::Stop(_), _) => ("stop", own, Write::action(id, "stop", None)),
        (Step::Approve(_, gate, _), _) => {
            let gate = ArmId([ids::GATE]).parse(gate.id.as_deref().unwrap_or_default());
            let gate = gate.map_err(|why| Diagnostic::error("A gate has no valid id", why))?;
            let approval = Write::patch(&gate, json!({ "properties": { "state": "Completed" } }));
            ("approve a gate of", azure.at_least(Api::of_type(ids::GATE)), approval)
        }
        _ => return Err(Diagnostic::bug("A step of a rollout has no request.")),
    };
    Ok(Request { verb, client, write: write.once() })
}

/// The run has a copy of the stages, and not a strategy's id, since that strategy may be edited.
fn body(NewRun { update, strategy, .. }: &NewRun) -> Json {
    let mut body = json!({ "properties": { "managedClusterUpdate": update.to_arm() } });
    if !strategy.stages.is_empty() {
        body["properties"]["strategy"] = json!(strategy);
    }
    body
}

/// The first generation of the API that has all of these stages' settings.
fn api_for(strategy: &Strategy) -> Api {
    let of_scope = |it: &Group| {
        let mut gates = it.before_gates.iter().chain(&it.after_gates).peekable();
        let is_2026 = gates.peek().is_some() || it.max_concurrency.is_some();
        let is_preview = it.member_selector.is_some()
            || it.max_allowed_failures.is_some()
            || gates.any(|gate| gate.kind() != GateKind::Approval);
        match (is_preview, is_2026) {
            (true, _) => Api::Preview,
            (false, true) => Api::V2026,
            (false, false) => Api::Original,
        }
    };
    strategy.scopes().map(of_scope).max().unwrap_or(Api::Original)
}

/// The body that writes a run as it is. The service refuses a strategy beside its id.
fn definition(run: &Json) -> Json {
    let mut properties = run["properties"].as_object().cloned().unwrap_or_default();
    let copy = run["properties"]["updateStrategyId"].as_str().filter(|id| !id.is_empty());
    let copy = copy.map(|_| "strategy");
    for key in ["status", "provisioningState", "autoUpgradeProfileId"].into_iter().chain(copy) {
        properties.remove(key);
    }
    json!({ "properties": properties })
}
