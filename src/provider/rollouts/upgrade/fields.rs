//! The fields of `aksfleet_upgrade`, and the readers of its arguments.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::directives;
use crate::fleet::Version;
use crate::fleet::rollout::{DEFAULT_NAME, Strategy};
use crate::fleet::run::Run;
use crate::fleet::upgrade::{Changes, Request};
use crate::plugin::Value;
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::progress::{self, PENDING_GATES, TYPE};
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::rollouts::blocks::stages;
use crate::provider::rollouts::run::arguments::{self, TRIGGERS};
use crate::provider::rollouts::run::scope::GUARANTEE;
use crate::provider::schema::formats::{AnyText, ArmId, KUBERNETES_VERSION, Name, OneOf, Parsed};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Blocks, DURATION, Field, Fields, Flag, Text, TextMap,
    Texts, duration,
};

pub const REVISION: Attribute<Text> = Attribute::new("revision");
pub const CONTROL_PLANE_ONLY: Attribute<Flag> = Attribute::new("control_plane_only");
pub const PAUSED: Attribute<Flag> = Attribute::new("paused");
const IMAGES: Attribute<Block> = Attribute::new("node_image_selection");
const ON_BLOCKED: Attribute<Text> = Attribute::new("on_blocked");
const MAX_WAIT: Attribute<Text> = Attribute::new("max_wait");

pub const CHANGES: Attribute<TextMap> = Attribute::new("changes");
pub const TARGETS: Attribute<Texts> = Attribute::new("targets");
pub const STAGES: Attribute<Blocks> = Attribute::new("stages");
pub const GATES: Attribute<Blocks> = Attribute::new("gates");
pub const SCOPE: Attribute<Text> = Attribute::new("scope");
pub const WAITING_FOR: Attribute<Text> = Attribute::new("waiting_for");
pub const BEHIND_MEMBERS: Attribute<Texts> = Attribute::new("behind_members");
pub const RUN_IDS: Attribute<Texts> = Attribute::new("update_run_ids");

pub const COLLECTION: &str = "upgrades";

const REVISION_TEXT: Parsed = Parsed {
    rule: "1 to 64 characters on one line",
    clean: |text| {
        let fits = (1..=64).contains(&text.trim().chars().count())
            && !text.trim().contains(char::is_control);
        let why = "A revision has 1 to 64 characters on one line, such as \"2026-12\".";
        fits.then(|| text.trim().to_owned()).ok_or_else(|| why.to_owned())
    },
};

pub fn all() -> Fields {
    Fields::new([
        Field::text(
            NAME,
            Name(50),
            "Its runs are named from this and their target. A new name asks for no upgrade.",
        )
        .required(),
        Field::text(FLEET_ID, ArmId([ids::FLEET]), "The fleet.").required().forces_replacement(),
        Field::text(
            VERSION,
            KUBERNETES_VERSION,
            "The version to run. Without a patch, any patch of it will do, and a cluster that is \
             behind gets its region's newest. Without a version, only node images are upgraded.",
        ),
        Field::text(
            REVISION,
            REVISION_TEXT,
            "A change asks for another pass: over the clusters that are behind or, without a \
             version, over every node image. It is required without a version.",
        ),
        Field::flag(CONTROL_PLANE_ONLY, "Whether to leave the node pools as they are.")
            .default(false),
        arguments::allow_failed_members(),
        Field::text(
            ON_BLOCKED,
            OneOf(&["error", "skip"]),
            "What to do about a cluster that is stopped, busy or unreadable, or is not offered the \
             version: fail the plan, or leave it out.",
        )
        .default("error"),
        Field::flag(
            PAUSED,
            "Stops the run, and lets the clusters in mid-upgrade finish. With `false` it goes on.",
        )
        .default(false),
        Field::text(
            MAX_WAIT,
            DURATION,
            "How long an apply follows the runs. It then succeeds, and the run goes on. Without \
             this it follows them until a person is needed, or `timeouts` ends it with an error.",
        ),
        Field::map(
            TRIGGERS,
            AnyText,
            AnyText,
            "A change here lifts a stop that a person has made.",
        ),
    ])
    .and(run_definition())
    .and(directives::fields())
    .and(computed())
    .rule(stages::check_names)
    .rule(stages::check_one_source)
    .rule(check_request)
}

/// The arguments that go into each run as they are.
pub fn run_definition() -> [Field; 3] {
    let kind = Field::text(
        TYPE,
        OneOf(&["Latest", "Consistent"]),
        "The newest image in each cluster's region, or the newest that all regions have.",
    );
    [
        stages::strategy_id(
            "The strategy whose stages the runs follow, in place of `stage` blocks. With neither, \
             they upgrade every member, one at a time.",
        ),
        stages::blocks(),
        Field::block(
            IMAGES,
            "Which node images to use. Without this block the service chooses.",
            [kind.arm("type").required()],
        )
        .arm("properties.managedClusterUpdate.nodeImageSelection"),
    ]
}

fn computed() -> impl Iterator<Item = Field> {
    let [_, place @ ..] = progress::gate_fields();
    let stage = [
        Field::output(NAME, "The stage's name."),
        Field::blocks(GATES, "Its gates, and its groups'.", place),
    ];
    let pending = Fields::new(progress::gate_fields())
        .and([Field::output(directives::TARGET, "The target of its run.")]);
    let of_request = [
        Field::output(ID, "`<fleet id>/upgrades/<name>`, which is also the id to import."),
        Field::map(
            CHANGES,
            AnyText,
            AnyText,
            "What the last request set out to do to each member, such as `1.32.4 -> 1.33 -> 1.34, \
             stage prod` or `skipped: stopped`. A member that needed nothing is not listed.",
        ),
        Field::list(TARGETS, AnyText, "The targets of its runs, in order."),
        Field::blocks(STAGES, "The stages of the last request, in order.", stage),
        Field::output(
            SCOPE,
            format!("The fleet that the last request was planned for, as a digest. {GUARANTEE}"),
        ),
    ];
    let of_progress = [
        Field::output(
            STATE,
            "`Running`, `Waiting` (for a person), `Paused`, `Stopped` (by a person), `Failed` or `Completed`.",
        ),
        Field::output(
            WAITING_FOR,
            "One sentence on the gate, window, wait or clusters that it waits for.",
        ),
        Field::blocks(PENDING_GATES, "The gates that the run is waiting at.", pending),
        progress::failed_members(),
        Field::list(
            BEHIND_MEMBERS,
            AnyText,
            "Every AKS member that is not known to be at the version, for whatever reason.",
        ),
        Field::list(RUN_IDS, AnyText, "The runs that it has started for this request."),
    ];
    of_request.into_iter().map(Field::stable).chain(of_progress).map(Field::computed)
}

fn check_request(config: &Value, report: &mut BlockDiagnostics) {
    if VERSION.of(config).is_null() && REVISION.of(config).is_null() {
        let why = format!(
            "Set {VERSION}, or set {REVISION}, such as \"2026-12\", to upgrade only node images."
        );
        report.refuse(REVISION, why);
    }
    if CONTROL_PLANE_ONLY.is_true(config) && VERSION.of(config).is_null() {
        report.refuse(CONTROL_PLANE_ONLY, format!("{CONTROL_PLANE_ONLY} needs a {VERSION}."));
    }
    if CONTROL_PLANE_ONLY.is_true(config) && IMAGES.of(config).is_set() {
        report.refuse(
            IMAGES.then(TYPE),
            format!("With {CONTROL_PLANE_ONLY}, no node gets an image. Remove this block."),
        );
    }
}

/// `None` while a part of it is unknown.
pub fn request(value: &Value) -> Option<Request> {
    Some(Request {
        version: VERSION.of(value).parse().optional()?,
        revision: REVISION.of(value).optional()?.map(|text| text.trim().to_owned()),
        control_plane_only: CONTROL_PLANE_ONLY.of(value).or_default()?,
    })
}

pub fn id(value: &Value) -> Option<String> {
    Some(format!("{}/{COLLECTION}/{}", ids::known(value, FLEET_ID)?, NAME.known(value)?))
}

/// Whether a blocked cluster is an error. While that is unknown, the apply's own plan decides.
pub fn refuses_blocked(value: &Value) -> bool {
    ON_BLOCKED.known(value).is_some_and(|word| !word.trim().eq_ignore_ascii_case("skip"))
}

pub fn max_wait(value: &Value) -> Option<Duration> {
    MAX_WAIT.known(value).and_then(duration)
}

/// The body of the run for one hop.
pub fn run_body(value: &Value, request: &Request, hop: Option<Version>) -> Json {
    let mut body = json!({});
    Fields::new(run_definition()).write(value, &mut body);
    let upgrade = &mut body["properties"]["managedClusterUpdate"]["upgrade"];
    upgrade["type"] = request.kind().into();
    if let Some(version) = hop {
        upgrade["kubernetesVersion"] = version.to_string().into();
    }
    body
}

/// A line that cannot be read is left out, and so reaches nobody.
pub fn changes_in(lines: &Value) -> Changes {
    let read = |(name, line): (&str, &Value)| Some((name.to_owned(), line.as_str()?.parse().ok()?));
    lines.entries().filter_map(read).collect()
}

pub fn changes_value(changes: &Changes) -> Value {
    Value::object(changes.iter().map(|(name, change)| (name, change.to_string().into())))
}

pub fn stages_value(strategy: &Strategy) -> Value {
    let run = Run::planned(strategy, [].iter());
    let names = strategy.stages.iter().map(|stage| stage.own.name.as_str());
    let default = strategy.stages.is_empty().then_some(DEFAULT_NAME);
    Value::list(names.chain(default).map(|name| {
        let gates = run.gates().iter().filter(|gate| gate.position.stage == name);
        let gates = gates.map(|gate| Value::object(progress::gate(gate).into_iter().skip(1)));
        Value::object([NAME.is(name), GATES.is(Value::list(gates))])
    }))
}
