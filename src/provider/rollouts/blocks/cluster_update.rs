//! A run's `managed_cluster_update` block: what is done to each cluster.

use serde_json::json;

use crate::fleet::run::ClusterUpdate;
use crate::plugin::{Path, Value};
use crate::provider::driver::common::VERSION;
use crate::provider::schema::formats::{KUBERNETES_VERSION, OneOf, Parsed};
use crate::provider::schema::{
    Api, Attribute, Block, BlockDiagnostics, Codec, Field, Fields, Text, Texts,
};

pub const CLUSTER_UPDATE: Attribute<Block> = Attribute::new("managed_cluster_update");
pub const IMAGE_SELECTION: Attribute<Block> = Attribute::new("node_image_selection");
pub const TYPE: Attribute<Text> = Attribute::new("type");
const CUSTOM_IMAGES: Attribute<Texts> = Attribute::new("custom_node_image_versions");

/// ARM wraps each image version in an object.
pub const IMAGES: Codec = Codec {
    read: |images| {
        Value::list(images.as_array().into_iter().flatten().filter_map(|it| it["version"].as_str()))
    },
    write: |images| {
        images.items().iter().map(|image| json!({ "version": image.as_str() })).collect()
    },
};

const IMAGE: Parsed = Parsed {
    rule: "a node image version, such as `AKSUbuntu-2204gen2containerd-202605.05.0`",
    clean: |text| match family(text.trim()) {
        Some(_) => Ok(text.trim().to_owned()),
        None => Err(format!(
            "{text:?} is not an image's family and version, such as \
             AKSUbuntu-2204gen2containerd-202605.05.0."
        )),
    },
};

pub fn block() -> Field {
    let upgrade = Fields::new([
        Field::text(
            TYPE,
            OneOf(&["Full", "ControlPlaneOnly", "NodeImageOnly"]),
            "What to upgrade: the control plane and the nodes, the control plane alone, or only \
             the nodes' images.",
        )
        .arm("type")
        .required(),
        Field::text(
            VERSION,
            KUBERNETES_VERSION,
            "The target. `NodeImageOnly` takes none, and the other types need one.",
        )
        .arm("kubernetesVersion"),
    ]);
    let images = Fields::new([
        Field::text(
            TYPE,
            OneOf(&["Latest", "Consistent", "Custom"]),
            "The newest image in each cluster's region, the newest that all regions have, or those \
             named here.",
        )
        .arm("type")
        .required()
        .value_since("Custom", Api::V2025)
        .forces_replacement(),
        Field::list(CUSTOM_IMAGES, IMAGE, "The images for `Custom`, one for each image family.")
            .arm_as("customNodeImageVersions", IMAGES),
    ]);
    let fields = [
        Field::block("upgrade", "The kind of upgrade.", upgrade.rule(check_version))
            .arm("upgrade")
            .required(),
        Field::block(
            IMAGE_SELECTION,
            "Which node images to use. Without this block the service chooses.",
            images.rule(check_images),
        )
        .arm("nodeImageSelection"),
    ];
    Field::block(CLUSTER_UPDATE, "What is done to each cluster.", fields)
        .arm("properties.managedClusterUpdate")
        .required()
}

/// The `node_image_selection` of a profile or an upgrade, which names no images.
pub fn image_selection(description: &str) -> Field {
    let about = "The newest image in each cluster's region, or the newest that all regions have.";
    let kind = Field::text(TYPE, OneOf(&["Latest", "Consistent"]), about).arm("type").required();
    let description = format!("{description} Without this block the service chooses.");
    Field::block(IMAGE_SELECTION, description, [kind])
}

/// The block in a run's configuration or state, unless a part of it is unknown.
pub fn read(run: &Value) -> Option<ClusterUpdate> {
    let mut body = json!({});
    Fields::new([block()]).write(run, &mut body);
    CLUSTER_UPDATE.value(run).is_wholly_known().then(|| ClusterUpdate::from_arm(&body))
}

fn check_version(upgrade: &Value, report: &mut BlockDiagnostics) {
    let (at, version) = (VERSION, VERSION.of(upgrade));
    match TYPE.known(upgrade) {
        Some("NodeImageOnly") if version.is_known() => {
            report.refuse(
                at,
                "A NodeImageOnly upgrade takes no kubernetes_version. Full and ControlPlaneOnly \
                 do.",
            );
        }
        Some(kind @ ("Full" | "ControlPlaneOnly")) if version.is_null() => {
            report.refuse(at, format!("A {kind} upgrade needs a kubernetes_version."));
        }
        _ => {}
    }
}

fn check_images(selection: &Value, report: &mut BlockDiagnostics) {
    let (at, images) = (Path::to(CUSTOM_IMAGES), CUSTOM_IMAGES.value(selection));
    match TYPE.known(selection) {
        Some("Custom") if images.is_empty() => {
            report.refuse(at, format!("Custom needs at least one image in {CUSTOM_IMAGES}."));
        }
        Some(kind) if kind != "Custom" && !images.items().is_empty() => {
            report.refuse(at, format!("{CUSTOM_IMAGES} needs type = \"Custom\"."));
        }
        _ => report.refuse_repeats(
            images
                .items()
                .iter()
                .enumerate()
                .map(|(index, image)| (at.index(index), image.as_str().and_then(family))),
            |family| {
                format!(
                    "There is already an image of the family {family}. Give one for each family."
                )
            },
        ),
    }
}

/// An image's name up to its version, which is the first part after a hyphen that has a full stop.
fn family(image: &str) -> Option<&str> {
    let (up_to_stop, _) = image.split_once('.').filter(|_| !image.contains(char::is_whitespace))?;
    Some(up_to_stop.rsplit_once('-')?.0).filter(|family| !family.is_empty())
}
