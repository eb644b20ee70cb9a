//! The CLI's own `terraform_data`, whose `output` is how a test makes a value unknown.

use aksfleet::plugin::{
    Attribute, Block, Configurable, Diagnostic, Diagnostics, Failure, Plan, Presence, Resource,
    Shape, Stored, Type, Value,
};
use async_trait::async_trait;

pub struct TerraformData;

impl Configurable for TerraformData {
    fn schema(&self) -> Block {
        let attributes = [("input", Presence::Optional), ("output", Presence::Computed)];
        let attributes = attributes.map(|(name, presence)| Attribute {
            name,
            description: String::new(),
            shape: Shape::Typed(Type::Dynamic),
            presence,
            sensitive: false,
        });
        Block { attributes: attributes.into(), ..Block::default() }
    }

    fn validate(&self, _: &Value, _: &mut Diagnostics) {}
}

#[async_trait]
impl<C: Sync> Resource<C> for TerraformData {
    async fn read(
        &self,
        _: &C,
        prior: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        Ok(Some(prior.clone()))
    }

    async fn plan(
        &self,
        _: &C,
        prior: &Stored,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        let input = config.get("input");
        let output = if prior.value.get("input") == input { input } else { &Value::Unknown };
        Ok(Plan { planned: holding(input, output), replace: Vec::new() })
    }

    async fn create(
        &self,
        _: &C,
        planned: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let input = planned.value.get("input");
        Ok(holding(input, input))
    }

    async fn update(
        &self,
        provider: &C,
        _: &Value,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        self.create(provider, planned, report).await
    }

    async fn delete(&self, _: &C, _: &Stored, _: &mut Diagnostics) -> Result<(), Diagnostic> {
        Ok(())
    }
}

fn holding(input: &Value, output: &Value) -> Stored {
    Value::object([("input", input.clone()), ("output", output.clone())]).into()
}
