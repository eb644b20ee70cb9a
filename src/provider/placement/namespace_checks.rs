//! Warnings about a namespace that is likely to fail, or to do what nobody meant.

use super::policy::{self, PLACEMENT};
use crate::fleet::Quantity;
use crate::fleet::lists::some_of;
use crate::fleet::placement::select;
use crate::plugin::Value;
use crate::provider::lifecycle::{ResourcePlan, warn_of_new_fleet_without_hub};
use crate::provider::schema::{Attribute, BlockDiagnostics, Text};
use crate::provider::session::roster::FleetReader;

pub const MEMORY_REQUEST: Attribute<Text> = Attribute::new("memory_request");
pub const MEMORY_LIMIT: Attribute<Text> = Attribute::new("memory_limit");

pub async fn warn(plan: &mut ResourcePlan<'_>) {
    warn_of_new_fleet_without_hub(plan, "managed namespace");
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
    for attribute in [MEMORY_REQUEST, MEMORY_LIMIT] {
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
