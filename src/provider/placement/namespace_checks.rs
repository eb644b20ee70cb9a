//! Warnings about a namespace that is likely to fail, or to do what nobody meant.

use super::policy;
use crate::fleet::Quantity;
use crate::fleet::placement::select;
use crate::plugin::Value;
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::{Attribute, Block, BlockDiagnostics, Text, ids};
use crate::provider::session::errors::some_of;
use crate::provider::session::roster::FleetReader;

const PLACEMENT: Attribute<Block> = Attribute::new("placement");
const MEMORY: [Attribute<Text>; 2] =
    [Attribute::new("memory_request"), Attribute::new("memory_limit")];

pub async fn warn(plan: &mut ResourcePlan<'_>) {
    let fleet = ids::FLEET_ID.of(&plan.planned).parse();
    if !plan.keeps_object() && plan.session.rosters.is_planned_without_hub(&fleet) {
        let detail = "A managed namespace needs a hub, and this plan makes a fleet without one. If \
                      that is the namespace's fleet, the apply fails. Give the fleet a hub_profile \
                      block.";
        plan.warn(ids::FLEET_ID, "The new fleet has no hub", detail);
    }
    if !plan.keeps_object() || plan.changes(PLACEMENT) {
        warn_of_arc_members(plan).await;
    }
}

async fn warn_of_arc_members(plan: &mut ResourcePlan<'_>) -> Option<()> {
    let placement = policy::read(PLACEMENT.of(&plan.planned))?;
    let roster = FleetReader::of(plan.session, &plan.planned)?.roster().await.ok()??;
    let mut on_arc = select(&roster.members, &placement).selected;
    on_arc.retain(|name| !roster.aks_clusters.contains_key(name));
    (!on_arc.is_empty()).then(|| {
        let detail = format!(
            "Microsoft lists managed namespaces as unsupported on Arc-enabled clusters, so the \
             namespace may never reach these members: {}. Leave them out of the placement.",
            some_of(on_arc)
        );
        plan.warn(PLACEMENT, "The placement selects Arc-enabled clusters", detail);
    })
}

/// `m` is thousandths, and `M` is millions.
pub fn check_memory(quota: &Value, report: &mut BlockDiagnostics) {
    for attribute in MEMORY {
        let Some(amount) = attribute.of(quota).parse::<Quantity>().known() else { continue };
        // Kubernetes itself spells 1.2Gi in thousandths, so only a tiny amount is a slip.
        let is_tiny = "1M".parse::<Quantity>().is_ok_and(|megabyte| amount < megabyte);
        if let Some(number) = amount.to_string().strip_suffix('m').filter(|_| is_tiny) {
            let detail = format!(
                "{amount} is {number} thousandths of a byte, so no pod would fit. Write \
                 \"{number}Mi\" for mebibytes."
            );
            report.warn(attribute, "The memory quota is almost nothing", detail);
        }
    }
}
