//! `aksfleet_update_strategy`.

use async_trait::async_trait;

use super::blocks::stages;
use super::runs::coverage;
use crate::plugin::Diagnostic;
use crate::provider::lifecycle::{ArmType, Definition, Parent, ResourcePlan};
use crate::provider::schema::{Fields, ids};
use crate::provider::session::pending::PlannedStrategy;
use crate::provider::session::roster::FleetReader;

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
            parent: Parent::Fleet(ids::FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([stages::blocks().required()]).rule(stages::check_names)
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        if plan.keeps_object() && plan.changed().is_empty() {
            return Ok(());
        }
        let (fleet, name) =
            (ids::known(&plan.planned, ids::FLEET_ID), ids::NAME.known(&plan.planned));
        let strategy = PlannedStrategy {
            stages: stages::read_whole(&plan.planned),
            is_new: !plan.keeps_object(),
        };
        plan.session.pending.plan_strategy(fleet, name.unwrap_or_default(), strategy);
        if let Some(reader) = FleetReader::of(plan.session, &plan.planned) {
            let stages = stages::read(&plan.planned);
            plan.report.extend(coverage::of_stages(&reader, &plan.planned, stages).await);
        }
        Ok(())
    }
}
