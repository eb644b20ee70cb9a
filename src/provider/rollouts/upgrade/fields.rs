//! The fields of `aksfleet_upgrade`.

use crate::plugin::Value;
use crate::provider::driver::blocks::health_check::HEALTH_CHECK;
use crate::provider::driver::blocks::{approve, freeze, gate, skip};
use crate::provider::driver::common::VERSION;
use crate::provider::driver::rollout::fields::{self, REVISION, REVISION_TEXT};
use crate::provider::health::signals;
use crate::provider::rollouts::blocks::cluster_update::{IMAGE_SELECTION, TYPE, image_selection};
use crate::provider::rollouts::blocks::progress::SKIPPED_MEMBERS;
use crate::provider::rollouts::blocks::{arguments, stages};
use crate::provider::schema::formats::{AnyText, ArmId, KUBERNETES_VERSION, Name, OneOf};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Flag, Text, Texts};

pub const CONTROL_PLANE_ONLY: Attribute<Flag> = Attribute::new("control_plane_only");
pub const ON_BLOCKED: Attribute<Text> = Attribute::new("on_blocked");
pub const CATCH_UP: Attribute<Flag> = Attribute::new("catch_up");
pub const RUN_IDS: Attribute<Texts> = Attribute::new("update_run_ids");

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
    ])
    .and(fields::controls(
        "How many times later applies try a cluster again whose upgrade has failed. After that \
         each apply fails, until a `skip`, `paused` or `triggers` answers.",
    ))
    .and(run_definition())
    .and([approve::of_upgrade(), skip::of_upgrade(), health_check(), freeze::block()])
    .and(computed())
    .rule(stages::check_names)
    .rule(stages::check_one_source)
    .rule(check_request)
}

/// The arguments that go into each run as they are.
fn run_definition() -> [Field; 3] {
    [
        stages::strategy_id(
            "The strategy whose stages the runs follow, in place of `stage` blocks. With neither, \
             they upgrade every member, one at a time.",
        ),
        stages::blocks(),
        image_selection("Which node images to use.")
            .arm("properties.managedClusterUpdate.nodeImageSelection"),
    ]
}

fn health_check() -> Field {
    let about = "Opens one approval gate, on every hop of every request, once the clusters that \
        the hop has upgraded have stayed healthy. Several on one gate must all pass.";
    let check = signals::fields("counted from the end of the last upgrade before the gate");
    Field::blocks(HEALTH_CHECK, about, check.led_by(gate::address_fields()))
}

fn computed() -> impl Iterator<Item = Field> {
    let id = Field::output(ID, "`<fleet id>/upgrades/<name>`, which is also the id to import.");
    let shared = fields::exports(
        "What the last request set out to do to each member, such as `1.32.4 -> 1.33 -> 1.34, \
         stage prod` or `skipped: stopped`. A member that needed nothing is not listed.",
        "Every AKS member that is not known to be at the version, for whatever reason.",
    );
    let own = [
        Field::list(SKIPPED_MEMBERS, AnyText, "The members that the plan or a run has left out."),
        Field::list(RUN_IDS, AnyText, "The runs that it has started for this request."),
    ];
    [id.stable()].into_iter().chain(shared).chain(own.map(Field::computed))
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
    if CONTROL_PLANE_ONLY.is_true(config) && IMAGE_SELECTION.of(config).is_set() {
        report.refuse(
            IMAGE_SELECTION.then(TYPE),
            format!("With {CONTROL_PLANE_ONLY}, no node gets an image. Remove this block."),
        );
    }
}

/// A run shows a copy of its strategy beside that strategy's id, and a block may have only one.
pub fn prefer_strategy(value: &mut Value) {
    if stages::STRATEGY_ID.of(value).is_known() {
        stages::STAGE.set(value, Value::List(Vec::new()));
    }
}
