//! A fleet's `identity` block.

use serde_json::{Value as Json, json};

use crate::plugin::{Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::formats::{ArmId, OneOf};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Codec, Field, Fields, Text, Texts, ids,
};

const IDENTITY: Attribute<Block> = Attribute::new("identity");
const TYPE: Attribute<Text> = Attribute::new("type");
const IDENTITY_IDS: Attribute<Texts> = Attribute::new("identity_ids");
const PRINCIPAL_ID: Attribute<Text> = Attribute::new("principal_id");
const TENANT_ID: Attribute<Text> = Attribute::new("tenant_id");

const TYPES: OneOf = OneOf(&["SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned"]);

/// ARM holds the ids as the keys of a map.
const AS_KEYS: Codec = Codec {
    read: |map| Value::list(map.as_object().into_iter().flatten().map(|(id, _)| id.as_str())),
    write: |ids| ids.items().iter().filter_map(Value::as_str).map(|id| (id, json!({}))).collect(),
};

pub fn block() -> Field {
    let fields = Fields::new([
        Field::text(TYPE, TYPES, "The kinds of managed identity.").arm("type").required(),
        Field::set(
            IDENTITY_IDS,
            ArmId([ids::USER_ASSIGNED_IDENTITY]),
            "The user-assigned identities. Needed exactly when `type` has `UserAssigned`.",
        )
        .arm_as("userAssignedIdentities", AS_KEYS),
        Field::output(PRINCIPAL_ID, "The system-assigned identity's principal.")
            .arm("principalId")
            .stable(),
        Field::output(TENANT_ID, "The system-assigned identity's tenant.").arm("tenantId").stable(),
    ]);
    Field::block(IDENTITY, "The fleet's managed identities.", fields.rule(check)).arm("identity")
}

fn check(identity: &Value, report: &mut BlockDiagnostics) {
    let (at, listed) = (IDENTITY_IDS, IDENTITY_IDS.value(identity));
    match has_kind(identity, "UserAssigned") {
        Some(true) if listed.is_empty() => {
            report.refuse(at, "A UserAssigned identity needs at least one id in identity_ids.");
        }
        Some(false) if !listed.items().is_empty() => report.refuse(
            at,
            "identity_ids needs type \"UserAssigned\" or \"SystemAssigned, UserAssigned\".",
        ),
        _ => {}
    }
}

/// Whether the identity's type includes `kind`, if that is known.
fn has_kind(identity: &Value, kind: &str) -> Option<bool> {
    TYPE.known(identity)
        .map(|kinds| kinds.to_lowercase().replace(' ', "").contains(&kind.to_lowercase()))
}

/// Whether a fleet is known to have no user-assigned identity.
pub fn lacks_user_assigned(fleet: &Value) -> bool {
    let identity = IDENTITY.of(fleet);
    identity.is_null() || has_kind(identity, "UserAssigned") == Some(false)
}

/// ARM's type `None` is our absent block.
pub fn drop_none(body: &mut Json) {
    if let (false, Some(entries)) = (is_present(body), body.as_object_mut()) {
        entries.remove("identity");
    }
}

/// A PUT that only leaves the identity out may leave it in place.
pub fn say_none(body: &mut Json, live: &Json) {
    if is_present(live) && !is_present(body) {
        body["identity"] = json!({ "type": "None" });
    }
}

fn is_present(body: &Json) -> bool {
    body["identity"]["type"].as_str().is_some_and(|kinds| !kinds.eq_ignore_ascii_case("None"))
}

pub fn modify_plan(plan: &mut ResourcePlan) {
    let prior = IDENTITY.of(plan.prior);
    if prior.is_set() && IDENTITY.of(&plan.planned).is_null() {
        let when = match plan.private.from_azurerm {
            true => "It was added outside azurerm, which never read it. To keep it",
            false => "If it was added outside Terraform and should stay",
        };
        let detail = format!(
            "The fleet has a managed identity that the configuration lacks, so this plan removes \
             it, and its role assignments stop working. {when}, add:\n\n{}",
            plan.prior_hcl(IDENTITY)
        );
        plan.warn(Path::default(), "The fleet loses its identity", detail);
    }
    // The principal stays for as long as the system-assigned identity does.
    let Some(planned) = IDENTITY.of_mut(&mut plan.planned) else { return };
    let is_system_assigned = |identity| has_kind(identity, "SystemAssigned");
    let keeps_principal =
        is_system_assigned(planned) == Some(true) && is_system_assigned(prior) == Some(true);
    if TYPE.of(planned) != TYPE.of(prior) && !keeps_principal {
        PRINCIPAL_ID.set(planned, Value::Unknown);
        TENANT_ID.set(planned, Value::Unknown);
    }
}
