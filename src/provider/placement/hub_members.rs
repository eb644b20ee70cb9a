//! `aksfleet_hub_members`.

use async_trait::async_trait;
use serde_json::json;

use crate::plugin::{DataSource, Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::fleet_with_hub;
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Declared, Field, Fields, Timeout, ids};
use crate::provider::session::Session;
use crate::provider::session::errors::named;
use crate::provider::session::hub::read_members;

pub struct HubMembers(Fields);

impl HubMembers {
    pub fn new() -> Self {
        let members = Field::blocks("members", "The hub's members, in order of name.", member());
        Self(Fields::new([
            fleet_with_hub(),
            members.arm("members").computed(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

impl Declared for HubMembers {
    fn description(&self) -> String {
        "Reads each member's health, taints and capacity from the fleet's hub, where they are \
         `MemberCluster` objects. The provider's identity needs a role on the hub. A hub that \
         serves only `fleet.azure.com/v1alpha1` has no taints, properties or available resources."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for HubMembers {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let fleet = ids::required(config, ids::FLEET_ID, ids::FLEET)?;
        let members = read_members(session, &azure, &fleet)
            .await
            .map_err(|why| why.prevents(format!("read the hub of {}", named(&fleet))))?;
        Ok(self.0.answer(config, &self.0.read(&json!({ "members": members }))))
    }
}

/// The paths are those of a serialized [`crate::hub::HubMember`].
fn member() -> Fields {
    let flag = |name, description| Field::flag(name, description).arm(name);
    let map = |name, description| Field::map(name, AnyText, AnyText, description);
    Fields::new([
        text("name", "The member's name."),
        text("state", "`Join` or `Leave`. Only `fleet.azure.com/v1alpha1` has it."),
        flag("joined", "Whether the hub counts it as joined."),
        flag("healthy", "Whether its member agent last said that the cluster is healthy."),
        flag(
            "eligible",
            "Whether it can take new placements: it is not leaving, and its member agent has \
             joined, has sent a heartbeat in the last 5 minutes, and has not been unhealthy for \
             longer than that.",
        ),
        text("ineligible_reason", "Why it is not eligible."),
        identity(),
        Field::count("heartbeat_period_seconds", "How often its agents are to report.")
            .arm("heartbeat_period_seconds"),
        text("last_heartbeat", "When its member agent last reported."),
        agents(),
        conditions("The hub's conditions for it."),
        map("labels", "Its labels on the hub, the service's own included.").arm("labels"),
        taints(),
        map("properties", "What it reports, such as `kubernetes-fleet.io/node-count`.")
            .arm("properties"),
        map("capacity", "The `cpu` and `memory` of all its nodes, as quantities.")
            .arm("resources.capacity"),
        map("allocatable", "The part of `capacity` that pods may use.")
            .arm("resources.allocatable"),
        map("available", "The part of `allocatable` that no pod has requested.")
            .arm("resources.available"),
    ])
}

fn text(name: &'static str, description: &str) -> Field {
    Field::output(name, description).arm(name)
}

fn identity() -> Field {
    let fields = [
        text("kind", "`User`, `Group` or `ServiceAccount`."),
        text("name", "The subject's name."),
        text("namespace", "A service account's namespace."),
        Field::output("api_group", "The API group of `kind`.").arm("apiGroup"),
    ];
    Field::object("identity", "The subject as which its agents sign in to the hub.", fields)
        .arm("identity")
}

fn agents() -> Field {
    let fields = [
        text("type", "Which agent it is. The scheduler goes by `MemberAgent`."),
        Field::output("last_heartbeat", "When it last reported.").arm("lastReceivedHeartbeat"),
        conditions("What it last reported."),
    ];
    Field::blocks("agents", "The agents that run on it.", fields).arm("agents")
}

fn conditions(description: &str) -> Field {
    let fields = [
        text("type", "What the condition is about, such as `Joined` or `Healthy`."),
        text("status", "`True`, `False` or `Unknown`."),
        text("reason", "The cause of its last change, in one word."),
        text("message", "The cause, in a sentence."),
        Field::output("last_transition_time", "When `status` last changed.")
            .arm("lastTransitionTime"),
    ];
    Field::blocks("conditions", description, fields).arm("conditions")
}

fn taints() -> Field {
    let fields = [
        text("key", "The taint's key."),
        text("value", "Its value, which may be empty.").default(""),
        text("effect", "`NoSchedule`."),
    ];
    Field::blocks("taints", "Its taints, whoever set them.", fields).arm("taints")
}
