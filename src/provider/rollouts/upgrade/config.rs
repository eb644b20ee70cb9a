//! An upgrade's arguments, as the engine takes them.

use serde_json::Value as Json;

use super::blocks;
use super::fields::{
    CATCH_UP, CONTROL_PLANE_ONLY, IMAGES, MAX_RETRIES, ON_BLOCKED, PAUSED, REVISION,
};
use crate::fleet::digest;
use crate::fleet::engine::Config;
use crate::fleet::upgrade::Request;
use crate::plugin::Value;
use crate::provider::rollouts::blocks::arguments::{ALLOW_FAILED_MEMBERS, SKIP, TRIGGERS};
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::progress::TYPE;
use crate::provider::schema::ids::NAME;

/// Stands in for a revision that is unknown, which changes nothing of who is upgraded.
const SOME_REVISION: &str = "(known after apply)";

/// Reads a plan or a state. An unknown argument is taken so that the plan shows the most.
pub fn read(value: &Value) -> Config {
    let images = TYPE.known(IMAGES.of(value)).map(str::trim);
    let triggers = TRIGGERS.of(value).or_default().map_or(Json::Null, Json::from_iter);
    Config {
        name: NAME.known(value).unwrap_or_default().to_owned(),
        request: request(value),
        image_selection: ["Latest", "Consistent"]
            .into_iter()
            .find(|it| images.is_some_and(|own| own.eq_ignore_ascii_case(it)))
            .map(str::to_owned),
        approvals: blocks::approvals(value),
        skips: blocks::skips(value),
        health_checks: blocks::health_checks(value),
        freezes: blocks::freezes(value),
        catches_up: CATCH_UP.is_true(value),
        is_paused: PAUSED.is_true(value),
        skips_blocked: ON_BLOCKED
            .known(value)
            .is_none_or(|word| word.trim().eq_ignore_ascii_case("skip")),
        allows_failed_members: ALLOW_FAILED_MEMBERS.is_true(value),
        max_retries: MAX_RETRIES
            .of(value)
            .known()
            .and_then(|it| it.try_into().ok())
            .unwrap_or(u32::MAX),
        triggers: digest::of(&triggers, 16),
        is_blind: !NAME.of(value).is_known()
            || PAUSED.of(value).is_unknown()
            || CATCH_UP.of(value).is_unknown()
            || !SKIP.value(value).is_wholly_known(),
        ..Config::default()
    }
}

fn request(value: &Value) -> Option<Request> {
    Some(Request {
        version: VERSION.of(value).parse().optional()?,
        revision: REVISION
            .of(value)
            .optional()
            .unwrap_or(Some(SOME_REVISION))
            .map(|it| it.trim().to_owned()),
        control_plane_only: CONTROL_PLANE_ONLY.of(value).or_default()?,
    })
}
