//! `MemberCluster` objects, as Azure and the members' agents write them.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::client::text;
use crate::{Client, Definition, Result, items};

const HEARTBEAT: SignedDuration = SignedDuration::from_mins(1);

/// A member whose agents have not reported yet.
pub fn manifest(definition: Definition, name: &str) -> Value {
    let identity = json!({ "kind": "ServiceAccount", "name": name, "namespace": "fleet-system" });
    let mut member = json!({
        "apiVersion": definition.api_version(),
        "kind": definition.kind(),
        "metadata": { "name": name },
        "spec": { "identity": identity },
    });
    if definition == Definition::OLDER_MEMBER {
        member["spec"]["state"] = json!("Join");
    }
    member
}

/// The status of a member that has joined, is healthy and has just sent a heartbeat.
pub fn healthy_status() -> Value {
    let now = Timestamp::now();
    json!({ "conditions": [condition("Joined", true, now)], "agentStatus": [agent(true, now)] })
}

/// An entry of `status.agentStatus` for an agent that has joined, and last spoke at `time`.
pub fn agent(healthy: bool, time: Timestamp) -> Value {
    json!({
        "type": "MemberAgent",
        "lastReceivedHeartbeat": time,
        "conditions": [condition("Joined", true, time), condition("Healthy", healthy, time)],
    })
}

/// Makes the hub's members those of `fleet`, which gives each one's labels. Taints stay.
pub fn keep_in_step(hub: &Client, fleet: &BTreeMap<String, Value>) -> Result<()> {
    let collection = Definition::MEMBER.collection(None);
    let listed = hub.get(&collection)?;
    let present = items(&listed).iter().map(|it| (text(&it["metadata"]["name"]), it));
    let mut present = BTreeMap::from_iter(present);
    for (name, labels) in fleet {
        let path = format!("{collection}/{name}");
        let member = present.remove(name.as_str()).unwrap_or(&Value::Null);
        if member["metadata"]["labels"] != *labels {
            let mut member = manifest(Definition::MEMBER, name);
            member["metadata"]["labels"] = labels.clone();
            hub.apply(&path, member)?;
        }
        let heard = text(&member["status"]["agentStatus"][0]["lastReceivedHeartbeat"]).parse();
        if !heard.is_ok_and(|time| Timestamp::now().duration_since(time) < HEARTBEAT) {
            hub.merge(&format!("{path}/status"), &json!({ "status": healthy_status() }))?;
        }
    }
    present.keys().try_for_each(|name| hub.delete(&format!("{collection}/{name}")))
}

fn condition(kind: &str, holds: bool, since: Timestamp) -> Value {
    let status = if holds { "True" } else { "False" };
    json!({
        "type": kind, "status": status, "reason": "Reported", "message": "",
        "lastTransitionTime": since,
    })
}
