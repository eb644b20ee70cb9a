//! `aksfleet_update_strategy`.

use async_trait::async_trait;

use super::blocks::stages;
use super::run::coverage;
use crate::plugin::Diagnostic;
use crate::provider::lifecycle::{ArmType, Definition, Parent, ResourcePlan};
use crate::provider::schema::{Fields, ids};

pub struct UpdateStrategy;

#[async_trait]
impl ArmType for UpdateStrategy {
    fn definition(&self) -> Definition {
        Definition {
            name: "update_strategy",
            plural: "update_strategies",
            description: "An order in which to upgrade a fleet's members, for runs and \
                          auto-upgrade profiles to share. A run copies it, so a later change does \
                          not reach that run.",
            resource_type: ids::UPDATE_STRATEGY,
            longest_name: 50,
            parent: Parent::Fleet(ids::FLEET_ARGUMENT),
            preview: false,
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([stages::blocks().required()]).rule(stages::check_names)
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        coverage::warn_of_gaps(plan).await;
        Ok(())
    }
}
