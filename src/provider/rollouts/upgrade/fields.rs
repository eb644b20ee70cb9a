//! The fields of `aksfleet_upgrade`.

use super::blocks::{self, TARGET};
use super::details;
use crate::plugin::Value;
use crate::provider::rollouts::blocks::arguments::{self, TRIGGERS};
use crate::provider::rollouts::blocks::cluster_update::VERSION;
use crate::provider::rollouts::blocks::progress::{self, PENDING_GATES, SKIPPED_MEMBERS, TYPE};
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::rollouts::blocks::scope::GUARANTEE;
use crate::provider::rollouts::blocks::stages;
use crate::provider::schema::formats::{AnyText, ArmId, KUBERNETES_VERSION, Name, OneOf, Parsed};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Blocks, DURATION, Field, Fields, Flag, Int, Text, TextMap,
    Texts,
};

pub const REVISION: Attribute<Text> = Attribute::new("revision");
pub const CONTROL_PLANE_ONLY: Attribute<Flag> = Attribute::new("control_plane_only");
pub const PAUSED: Attribute<Flag> = Attribute::new("paused");
pub const IMAGES: Attribute<Block> = Attribute::new("node_image_selection");
pub const ON_BLOCKED: Attribute<Text> = Attribute::new("on_blocked");
pub const MAX_WAIT: Attribute<Text> = Attribute::new("max_wait");
pub const MAX_RETRIES: Attribute<Int> = Attribute::new("max_retries");
pub const CATCH_UP: Attribute<Flag> = Attribute::new("catch_up");

pub const CHANGES: Attribute<TextMap> = Attribute::new("changes");
pub const TARGETS: Attribute<Texts> = Attribute::new("targets");
pub const STAGES: Attribute<Blocks> = Attribute::new("stages");
pub const GATES: Attribute<Blocks> = Attribute::new("gates");
pub const CLUSTERS: Attribute<Int> = Attribute::new("clusters");
pub const STAGE_PROGRESS: Attribute<TextMap> = Attribute::new("stage_progress");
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
            "What to do about a cluster that is stopped, busy or unreadable, or whose upgrade AKS \
             is sure to refuse: fail the plan, or leave it out.",
        )
        .default("error"),
        Field::flag(
            CATCH_UP,
            "Whether members that were blocked, or that join later, get a pass of their own with \
             no new `revision`. It goes through the same gates, and needs their approvals afresh.",
        )
        .default(false),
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
        Field::int(
            MAX_RETRIES,
            0..=100,
            "How many times later applies try a cluster again whose upgrade has failed. After that \
             each apply fails, until a `skip`, `paused` or `triggers` answers.",
        )
        .default(2),
        Field::map(
            TRIGGERS,
            AnyText,
            AnyText,
            "A change here lifts a stop that a person has made, and gives failed clusters new \
             retries.",
        ),
    ])
    .and(run_definition())
    .and(blocks::all())
    .and(computed())
    .rule(stages::check_names)
    .rule(stages::check_one_source)
    .rule(check_request)
}

/// The arguments that go into each run as they are.
fn run_definition() -> [Field; 3] {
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
        Field::count(CLUSTERS, "How many clusters the request upgrades in it."),
        Field::blocks(GATES, "Its gates, and its groups'.", place),
    ];
    let pending =
        Fields::new(progress::gate_fields()).and([Field::output(TARGET, "The target of its run.")]);
    let of_request = [
        Field::output(ID, "`<fleet id>/upgrades/<name>`, which is also the id to import."),
        Field::map(
            CHANGES,
            AnyText,
            AnyText,
            "What the last request set out to do to each member, such as `1.32.4 -> 1.33 -> 1.34, \
             stage prod` or `skipped: stopped`. A member that needed nothing is not listed.",
        ),
        Field::list(TARGETS, AnyText, "The targets of its hops, in order."),
        Field::blocks(STAGES, "The stages of the last request, in order.", stage),
        Field::output(
            SCOPE,
            format!(
                "A digest of what the last request may do: its clusters, their places and hops, \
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
        progress::failed_members(),
        Field::list(SKIPPED_MEMBERS, AnyText, "The members that the plan or a run has left out."),
        Field::list(
            BEHIND_MEMBERS,
            AnyText,
            "Every AKS member that is not known to be at the version, for whatever reason.",
        ),
        Field::list(RUN_IDS, AnyText, "The runs that it has started for this request."),
    ];
    of_request
        .into_iter()
        .map(Field::stable)
        .chain(of_progress)
        .chain(details::fields())
        .map(Field::computed)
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

pub fn id(value: &Value) -> Option<String> {
    Some(format!("{}/{COLLECTION}/{}", ids::known(value, FLEET_ID)?, NAME.known(value)?))
}

/// A run shows a copy of its strategy beside that strategy's id, and a block may have only one.
pub fn prefer_strategy(value: &mut Value) {
    if stages::STRATEGY_ID.of(value).is_known() {
        stages::STAGE.set(value, Value::List(Vec::new()));
    }
}
