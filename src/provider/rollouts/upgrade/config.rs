//! An upgrade's arguments, as the engine takes them.

use super::fields::{CATCH_UP, CONTROL_PLANE_ONLY, ON_BLOCKED};
use crate::fleet::engine::Config;
use crate::fleet::upgrade::Request;
use crate::plugin::Value;
use crate::provider::driver::blocks::skip::{self, SKIP};
use crate::provider::driver::common::VERSION;
use crate::provider::driver::rollout::fields;
use crate::provider::rollouts::blocks::arguments::ALLOW_FAILED_MEMBERS;
use crate::provider::rollouts::blocks::cluster_update::{IMAGE_SELECTION, TYPE};

pub fn read(value: &Value) -> Config {
    let (images, shared) =
        (TYPE.known(IMAGE_SELECTION.of(value)).map(str::trim), fields::config(value));
    Config {
        request: request(value),
        image_selection: ["Latest", "Consistent"]
            .into_iter()
            .find(|it| images.is_some_and(|own| own.eq_ignore_ascii_case(it)))
            .map(str::to_owned),
        skips: skip::read(value),
        catches_up: CATCH_UP.is_true(value),
        skips_blocked: ON_BLOCKED
            .known(value)
            .is_none_or(|word| word.trim().eq_ignore_ascii_case("skip")),
        allows_failed_members: ALLOW_FAILED_MEMBERS.is_true(value),
        is_blind: shared.is_blind
            || CATCH_UP.of(value).is_unknown()
            || !SKIP.value(value).is_wholly_known(),
        ..shared
    }
}

fn request(value: &Value) -> Option<Request> {
    Some(Request {
        version: VERSION.of(value).parse().optional()?,
        revision: fields::revision(value).map(str::to_owned),
        control_plane_only: CONTROL_PLANE_ONLY.of(value).or_default()?,
        release: None,
    })
}
