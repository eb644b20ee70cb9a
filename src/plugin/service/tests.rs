use async_trait::async_trait;
use serde_json::{Value as Json, json};
use tonic::Request;

use super::*;
use crate::plugin::wire::proto::provider_server::Provider as _;
use crate::plugin::{
    Attribute, Block, Configure, Failure, Plan, Presence, Resource, Shape, Stored, Type, Value,
};

/// A resource whose `id` was called `name` in layout 0, and whose every operation panics.
struct Fragile;

impl Configurable for Fragile {
    fn schema(&self) -> Block {
        let id = Attribute {
            name: "id",
            description: String::new(),
            shape: Shape::Typed(Type::String),
            presence: Presence::Optional,
            sensitive: false,
        };
        Block { attributes: vec![id], ..Block::default() }
    }

    fn validate(&self, _: &Value, _: &mut Diagnostics) {
        panic!("in validate")
    }
}

impl Configure<()> for Fragile {
    fn configure(&self, _: &Value, _: CancellationToken) -> Result<(), Diagnostic> {
        Ok(())
    }
}

#[async_trait]
impl Resource<()> for Fragile {
    fn version(&self) -> i64 {
        1
    }

    fn upgrade(&self, _: i64, state: Json) -> Json {
        json!({ "id": state["name"] })
    }

    async fn read(
        &self,
        _: &(),
        _: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        panic!("in read")
    }

    async fn plan(
        &self,
        _: &(),
        _: &Stored,
        _: &Value,
        _: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        panic!("in plan")
    }

    async fn create(&self, _: &(), _: &Stored, _: &mut Diagnostics) -> Result<Stored, Failure> {
        panic!("in create")
    }

    async fn update(
        &self,
        _: &(),
        _: &Value,
        _: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        panic!("in update")
    }

    async fn delete(&self, _: &(), prior: &Stored, _: &mut Diagnostics) -> Result<(), Diagnostic> {
        panic!("in delete of {}", prior.value.get("id").as_str().unwrap())
    }
}

fn service() -> Arc<Service<()>> {
    let mut provider = Provider::new(Fragile);
    provider.resources.add("fragile", Box::new(Fragile));
    let service = Service::new(provider);
    service.configure(proto::ConfigureRequest::default()).unwrap();
    service
}

fn state(id: &str) -> Option<proto::DynamicValue> {
    wire::encode(&Value::object([("id", id.into())]), &Fragile.schema().ty())
}

#[tokio::test]
async fn a_panic_becomes_a_diagnostic() {
    let request = proto::ConfigRequest { type_name: "fragile".into(), config: state("a") };
    let reply = service().validate_resource_config(Request::new(request)).await.unwrap();
    assert!(reply.get_ref().diagnostics[0].detail.contains("panicked: in validate"));
}

#[tokio::test]
async fn a_panic_during_apply_keeps_the_prior_state() {
    for (planned_state, message) in [(state("b"), "in update"), (None, "in delete of a")] {
        let request = proto::ApplyRequest {
            type_name: "fragile".into(),
            prior_state: state("a"),
            planned_state,
            planned_private: b"notes".to_vec(),
        };
        let reply = service().apply_resource_change(Request::new(request)).await.unwrap();
        let reply = reply.into_inner();
        assert!(reply.diagnostics[0].detail.contains(message));
        assert_eq!((reply.state, reply.private), (state("a"), b"notes".to_vec()));
    }
}

#[test]
fn older_state_is_upgraded_and_newer_state_is_refused() {
    let upgrade = |version, json: Json| {
        let raw = Some(proto::RawState { json: json.to_string().into_bytes() });
        let request = proto::UpgradeRequest { type_name: "fragile".into(), version, raw };
        service().upgrade(request).map(|upgraded| upgraded.state).map_err(|error| error.summary)
    };
    assert_eq!(upgrade(0, json!({ "name": "a" })), Ok(state("a")));
    assert_eq!(upgrade(1, json!({ "id": "a" })), Ok(state("a")));
    assert_eq!(upgrade(2, json!({ "id": "a" })), Err("State is from a newer provider".into()));
}
