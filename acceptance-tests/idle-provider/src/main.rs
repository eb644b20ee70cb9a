//! A plugin that does nothing: the least that any provider of a configuration could cost.
//!
//! It serves the resource types in the file that `IDLE_PROVIDER_SCHEMAS` names, which holds a part
//! of `terraform providers schema -json`, without their descriptions. It accepts any configuration,
//! answers a refresh and a plan with the prior state, and opens no connection. Of aksfleet it has
//! only the plugin server, so the rest of aksfleet's binary and schema count against aksfleet.

use std::error::Error;
use std::{env, fs};

use aksfleet::plugin::{
    self, Attribute, Block, Configurable, Configure, Diagnostic, Diagnostics, Failure, NestedBlock,
    Nesting, Plan, Presence, Provider, Resource, Shape, Stored, Value,
};
use async_trait::async_trait;
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let schemas: Json = serde_json::from_slice(&fs::read(env::var("IDLE_PROVIDER_SCHEMAS")?)?)?;
    let mut provider = Provider::new(Idle(Block::default()));
    // A schema's names are static.
    for (name, schema) in entries(Box::leak(Box::new(schemas))) {
        provider.resources.add(name, Box::new(Idle(block(&schema["block"]))));
    }
    plugin::serve(provider).await
}

struct Idle(Block);

impl Configurable for Idle {
    fn schema(&self) -> Block {
        self.0.clone()
    }

    fn validate(&self, _: &Value, _: &mut Diagnostics) {}
}

impl Configure<()> for Idle {
    fn configure(&self, _: &Value, _: CancellationToken) -> Result<(), Diagnostic> {
        Ok(())
    }
}

#[async_trait]
impl Resource<()> for Idle {
    async fn read(
        &self,
        _: &(),
        prior: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        Ok(Some(prior.clone()))
    }

    async fn plan(
        &self,
        _: &(),
        prior: &Stored,
        _: &Value,
        _: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        Ok(Plan { planned: prior.clone(), replace: Vec::new() })
    }

    async fn create(&self, _: &(), _: &Stored, _: &mut Diagnostics) -> Result<Stored, Failure> {
        Err(refusal().into())
    }

    async fn update(
        &self,
        _: &(),
        _: &Value,
        _: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        Err(refusal().into())
    }

    async fn delete(&self, _: &(), _: &Stored, _: &mut Diagnostics) -> Result<(), Diagnostic> {
        Err(refusal())
    }
}

fn refusal() -> Diagnostic {
    Diagnostic::error("Nothing was applied", "This plugin only validates and plans.")
}

fn entries(object: &'static Json) -> impl Iterator<Item = (&'static str, &'static Json)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn block(schema: &'static Json) -> Block {
    let blocks = entries(&schema["block_types"]).map(|(name, nested)| NestedBlock {
        name,
        nesting: nesting(nested),
        min_items: 0,
        max_items: None,
        block: block(&nested["block"]),
    });
    Block { attributes: attributes(schema), blocks: blocks.collect(), ..Block::default() }
}

fn attributes(schema: &'static Json) -> Vec<Attribute> {
    let attribute = |(name, it): (_, &'static Json)| Attribute {
        name,
        description: String::new(),
        shape: match it.get("nested_type") {
            Some(nested) => Shape::Nested(nesting(nested), attributes(nested)),
            None => Shape::Typed(it["type"].clone().try_into().expect("a type")),
        },
        presence: match (it["optional"] == true, it["computed"] == true) {
            (false, false) => Presence::Required,
            (true, false) => Presence::Optional,
            (true, true) => Presence::OptionalComputed,
            (false, true) => Presence::Computed,
        },
        sensitive: it["sensitive"] == true,
    };
    entries(&schema["attributes"]).map(attribute).collect()
}

fn nesting(nested: &Json) -> Nesting {
    if nested["nesting_mode"] == "single" { Nesting::Single } else { Nesting::List }
}
