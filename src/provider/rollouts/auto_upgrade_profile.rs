//! `aksfleet_auto_upgrade_profile`.

use super::blocks::cluster_update::{IMAGE_SELECTION, image_selection};
use super::blocks::stages;
use crate::plugin::{Path, Value};
use crate::provider::lifecycle::{self, ArmType, Definition, Parent};
use crate::provider::schema::formats::{AnyText, MINOR_VERSION, OneOf};
use crate::provider::schema::{Api, Attribute, BlockDiagnostics, Field, Fields, Flag, Text, ids};

const TARGET_CHANNEL: &str = "TargetKubernetesVersion";
const CHANNEL: Attribute<Text> = Attribute::new("channel");
const TARGET: Attribute<Text> = Attribute::new("target_kubernetes_version");
const LONG_TERM_SUPPORT: Attribute<Flag> = Attribute::new("long_term_support");

pub struct AutoUpgradeProfile;

impl ArmType for AutoUpgradeProfile {
    fn definition(&self) -> Definition {
        Definition {
            name: "auto_upgrade_profile",
            plural: "auto_upgrade_profiles",
            description: "Has the service create and start an update run whenever AKS publishes a \
                          version on a channel. Destroying the profile does not stop its runs.",
            resource_type: ids::AUTO_UPGRADE_PROFILE,
            longest_name: 50,
            parent: Parent::Fleet(ids::FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(
                CHANNEL,
                OneOf(&["Stable", "Rapid", "NodeImage", TARGET_CHANNEL, "SecurityPatch"]),
                "What to follow. `Rapid` is the latest patch of the newest minor version, `Stable` \
                 that of the one before, and `TargetKubernetesVersion` that of \
                 `target_kubernetes_version`. `NodeImage` and `SecurityPatch` change only nodes.",
            )
            .arm("properties.channel")
            .required()
            .value_since(TARGET_CHANNEL, Api::V2026)
            .preview_value("SecurityPatch"),
            stages::strategy_id(
                "The strategy that its runs follow. Without one, they upgrade every member, one \
                 at a time.",
            )
            .forces_replacement(),
            image_selection("Which node images go with a Kubernetes upgrade.")
                .arm("properties.nodeImageSelection")
                .forces_replacement(),
            Field::flag("disabled", "Whether the service starts no runs for it.")
                .arm("properties.disabled")
                .default(false),
            Field::text(
                TARGET,
                MINOR_VERSION,
                "The version to follow. The channel `TargetKubernetesVersion` needs it, and the \
                 others take none.",
            )
            .arm("properties.targetKubernetesVersion")
            .since(Api::V2026),
            Field::flag(
                LONG_TERM_SUPPORT,
                "Whether to keep following the target once it has only long-term support. Only \
                 for the channel `TargetKubernetesVersion`.",
            )
            .arm("properties.longTermSupport")
            .since(Api::V2026)
            .default(false),
        ])
        .and(last_trigger())
        .rule(check_channel)
        .rule(stages::check_fleet)
    }
}

fn last_trigger() -> [Field; 5] {
    let status = |key: &str| format!("properties.autoUpgradeProfileStatus.{key}");
    [
        Field::output("last_triggered_at", "When the service last tried to make a run for it.")
            .arm(status("lastTriggeredAt")),
        Field::output("last_trigger_status", "How that ended: `Succeeded` or `Failed`.")
            .arm(status("lastTriggerStatus")),
        Field::output("last_trigger_message", "What the service said of it.")
            .arm(status("lastTriggerMessage"))
            .preview(),
        Field::list(
            "last_trigger_upgrade_versions",
            AnyText,
            "The Kubernetes version or the node images that it aimed for.",
        )
        .arm(status("lastTriggerUpgradeVersions"))
        .computed(),
        lifecycle::error("last_trigger_error", "Why it failed, if it did.")
            .arm(status("lastTriggerError")),
    ]
}

fn check_channel(profile: &Value, report: &mut BlockDiagnostics) {
    let Some(channel) = CHANNEL.known(profile) else { return };
    if channel == TARGET_CHANNEL {
        if TARGET.of(profile).is_null() {
            let why = format!("The channel {TARGET_CHANNEL} needs a {TARGET}, such as \"1.33\".");
            report.refuse(Path::to(TARGET), why);
        }
        return;
    }
    let uses = [
        (TARGET.name, TARGET.of(profile).is_known()),
        (LONG_TERM_SUPPORT.name, LONG_TERM_SUPPORT.is_true(profile)),
    ];
    for (name, _) in uses.into_iter().filter(|(_, is_used)| *is_used) {
        let why = format!("{name} needs channel = \"{TARGET_CHANNEL}\", and not {channel}.");
        report.refuse(Path::to(name), why);
    }
    // The API's definition allows this, so an imported profile may have it.
    if channel == "NodeImage" && IMAGE_SELECTION.of(profile).is_set() {
        report.warn(
            Path::to(IMAGE_SELECTION).index(0),
            "The NodeImage channel chooses its own images",
            format!(
                "The Azure CLI refuses {IMAGE_SELECTION} on this channel, and the service may too."
            ),
        );
    }
}
