//! The fields that an upgrade and a release share, and what the engine takes from them.

use serde_json::Value as Json;

use super::details;
use crate::fleet::digest;
use crate::fleet::engine::Config;
use crate::plugin::Value;
use crate::provider::driver::blocks::gate::{self, PENDING_GATES};
use crate::provider::driver::blocks::target::TARGET;
use crate::provider::driver::blocks::{approve, freeze, health_check};
use crate::provider::driver::common::{GUARANTEE, STATE, TRIGGERS, failed_members};
use crate::provider::schema::formats::{AnyText, Parsed};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{
    Attribute, Blocks, DURATION, Field, Fields, Flag, Int, Text, TextMap, Texts,
};

pub const REVISION: Attribute<Text> = Attribute::new("revision");
pub const PAUSED: Attribute<Flag> = Attribute::new("paused");
pub const MAX_WAIT: Attribute<Text> = Attribute::new("max_wait");
pub const MAX_RETRIES: Attribute<Int> = Attribute::new("max_retries");

pub const CHANGES: Attribute<TextMap> = Attribute::new("changes");
pub const TARGETS: Attribute<Texts> = Attribute::new("targets");
pub const STAGES: Attribute<Blocks> = Attribute::new("stages");
pub const GATES: Attribute<Blocks> = Attribute::new("gates");
pub const CLUSTERS: Attribute<Int> = Attribute::new("clusters");
pub const STAGE_PROGRESS: Attribute<TextMap> = Attribute::new("stage_progress");
pub const SCOPE: Attribute<Text> = Attribute::new("scope");
pub const WAITING_FOR: Attribute<Text> = Attribute::new("waiting_for");
pub const BEHIND_MEMBERS: Attribute<Texts> = Attribute::new("behind_members");

/// Stands in for a revision that is unknown, which changes nothing of who is reached.
const SOME_REVISION: &str = "(known after apply)";

pub const REVISION_TEXT: Parsed = Parsed {
    rule: "1 to 64 characters on one line",
    clean: |text| {
        let fits = (1..=64).contains(&text.trim().chars().count())
            && !text.trim().contains(char::is_control);
        let why = "A revision has 1 to 64 characters on one line, such as \"2026-12\".";
        fits.then(|| text.trim().to_owned()).ok_or_else(|| why.to_owned())
    },
};

/// `retried` says what `max_retries` counts, and what answers it.
pub fn controls(retried: &str) -> [Field; 4] {
    [
        Field::flag(
            PAUSED,
            "Stops the run, and lets the clusters that it has begun finish. With `false` it goes \
             on.",
        )
        .default(false),
        Field::text(
            MAX_WAIT,
            DURATION,
            "How long an apply follows the runs. It then succeeds, and the run goes on. Without \
             this it follows them until a person is needed, or `timeouts` ends it with an error.",
        ),
        Field::int(MAX_RETRIES, 0..=100, retried).default(2),
        Field::map(
            TRIGGERS,
            AnyText,
            AnyText,
            "A change here lifts a stop that a person has made, and gives what has failed new \
             retries.",
        ),
    ]
}

/// `changes` and `behind` describe those attributes.
pub fn exports(changes: &str, behind: &str) -> impl Iterator<Item = Field> + use<> {
    let [_, place @ ..] = gate::outputs();
    let stage = [
        Field::output(NAME, "The stage's name."),
        Field::count(CLUSTERS, "How many clusters the request reaches in it."),
        Field::blocks(GATES, "The gates in it.", place),
    ];
    let pending =
        Fields::new(gate::outputs()).and([Field::output(TARGET, "The target of its run.")]);
    let of_request = [
        Field::map(CHANGES, AnyText, AnyText, changes),
        Field::list(TARGETS, AnyText, "The targets of its runs, in order."),
        Field::blocks(STAGES, "The stages of the last request, in order.", stage),
        Field::output(
            SCOPE,
            format!(
                "A digest of what the last request may do: its clusters, what it does to each, \
                 and its stages. {GUARANTEE}"
            ),
        ),
    ];
    let of_progress = [
        Field::output(
            STATE,
            "`Running`, `Waiting` (for a person), `Queued` (behind another run), `Frozen`, \
             `Paused`, `Stopped` (by a person), `Failed` or `Completed`.",
        ),
        Field::output(
            WAITING_FOR,
            "One sentence on the gate, soak, window, run or clusters that it waits for.",
        ),
        Field::blocks(PENDING_GATES, "The gates that the run is waiting at.", pending),
        Field::map(
            STAGE_PROGRESS,
            AnyText,
            AnyText,
            "By stage, how far it has come, such as `3 upgraded, 1 failed`.",
        ),
        failed_members(),
        Field::list(BEHIND_MEMBERS, AnyText, behind),
    ];
    let of_request = of_request.into_iter().map(Field::stable);
    of_request.chain(of_progress).chain(details::fields()).map(Field::computed)
}

/// The part of a configuration that the shared fields and blocks give.
pub fn config(value: &Value) -> Config {
    let triggers = TRIGGERS.of(value).or_default().map_or(Json::Null, Json::from_iter);
    let retries = MAX_RETRIES.of(value).known().and_then(|it| it.try_into().ok());
    Config {
        name: NAME.known(value).unwrap_or_default().to_owned(),
        approvals: approve::read(value),
        health_checks: health_check::read(value),
        freezes: freeze::read(value),
        is_paused: PAUSED.is_true(value),
        max_retries: retries.unwrap_or(u32::MAX),
        triggers: digest::of(&triggers, 16),
        is_blind: !NAME.of(value).is_known() || PAUSED.of(value).is_unknown(),
        ..Config::default()
    }
}

pub fn revision(value: &Value) -> Option<&str> {
    REVISION.of(value).optional().unwrap_or(Some(SOME_REVISION)).map(str::trim)
}
