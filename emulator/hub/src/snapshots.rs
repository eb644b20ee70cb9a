//! Taking snapshots of a placement's objects, with the hub's delay.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::text;
use crate::{Bindings, Client, Definition, Result, Script, objects};

pub const PARENT_LABEL: &str = "kubernetes-fleet.io/parent-CRP";
const OUTDATED_AT: &str = "kubernetes-fleet.io/next-resource-snapshot-candidate-detection-time";

/// The index of the latest snapshot, after taking one if that is due.
pub fn take(
    hub: &Client,
    placement: &Value,
    bindings: &mut Bindings,
    script: &Script,
) -> Result<u32> {
    let (name, namespace) =
        (text(&placement["metadata"]["name"]), placement["metadata"]["namespace"].as_str());
    let definition = Definition::in_scope(Definition::SNAPSHOTS, namespace);
    let path = |index| format!("{}/{name}-{index}-snapshot", definition.collection(namespace));
    let selected = objects::selected(hub, placement)?;
    if let Some((&latest, objects)) = bindings.snapshots.last_key_value() {
        if *objects == selected {
            return Ok(latest);
        }
        if script.snapshot_delay.is_positive() {
            let noted = hub.get(&path(latest))?["metadata"]["annotations"][OUTDATED_AT].take();
            let noticed = text(&noted).parse().unwrap_or_else(|_| Timestamp::now());
            hub.merge(
                &path(latest),
                &json!({ "metadata": { "annotations": { OUTDATED_AT: noticed } } }),
            )?;
            if Timestamp::now().duration_since(noticed) < script.snapshot_delay {
                return Ok(latest);
            }
        }
    }
    let index = bindings.latest().map_or(0, |it| it + 1);
    let metadata = json!({
        "name": format!("{name}-{index}-snapshot"),
        "labels": { PARENT_LABEL: name, "kubernetes-fleet.io/resource-index": index.to_string() },
        "annotations": { "kubernetes-fleet.io/resource-hash": index.to_string() },
    });
    hub.apply(&path(index), definition.object(metadata, json!({})))?;
    bindings.snapshots.insert(index, selected);
    let limit = placement["spec"]["revisionHistoryLimit"].as_u64().unwrap_or(10);
    while bindings.snapshots.len() as u64 > limit
        && let Some((oldest, _)) = bindings.snapshots.pop_first()
    {
        hub.delete(&path(oldest))?;
    }
    Ok(index)
}
