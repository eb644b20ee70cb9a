//! Taking over the state of azurerm and azapi, for a `moved` block.
//!
//! Either state is turned into the ARM body that it stands for, and read like any other. That drops
//! azurerm's `""` for what is unset, and its copy of a run's strategy.

use serde_json::{Value as Json, json};

use super::ResourcePlan;
use super::objects::Objects;
use super::private::{ArmState, PrivateState};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::schema::formats::ArmId;

const AZAPI: &str = "azapi_resource";

/// Each of azurerm's types, and ours for the same object.
const AZURERM: [(&str, &str); 4] = [
    ("azurerm_kubernetes_fleet_manager", "aksfleet_fleet"),
    ("azurerm_kubernetes_fleet_member", "aksfleet_member"),
    ("azurerm_kubernetes_fleet_update_run", "aksfleet_update_run"),
    ("azurerm_kubernetes_fleet_update_strategy", "aksfleet_update_strategy"),
];

/// Our fields that hold more than azurerm's, other than a fleet's, which have warnings of their own.
const UNREAD_BY_AZURERM: [(&str, &str); 2] =
    [("labels", "labels"), ("stage", "gates, limits or selectors")];

impl Objects {
    /// Goes by the type's name, because the two CLIs spell the source provider differently.
    pub fn move_from(&self, source_type: &str, source: &Json) -> Result<ArmState, Diagnostic> {
        let refusal = |why: String| {
            Diagnostic::error(format!("Cannot move {source_type} to {}", self.type_name()), why)
        };
        let from_azurerm = self.azurerm_type() == Some(source_type);
        let mut body = match source_type {
            _ if from_azurerm => self.azurerm_body(source),
            AZAPI => azapi_body(source),
            _ => return Err(refusal(self.what_moves(source_type))),
        };
        // azapi may end an id in its API version.
        let id = source["id"].as_str().and_then(|id| id.split('?').next()).unwrap_or_default();
        let id = ArmId([self.definition.resource_type]).parse(id).map_err(refusal)?;

        self.rules.received(&mut body);
        let local = Value::object([("timeouts", Value::from(&source["timeouts"]))]);
        let state = self.fields.refreshed(&self.fields.read_object(&id, &body), &local);
        Ok(ArmState { value: state, private: PrivateState::after_move(from_azurerm) })
    }

    fn azurerm_type(&self) -> Option<&'static str> {
        AZURERM.iter().find(|(_, ours)| *ours == self.type_name()).map(|(theirs, _)| *theirs)
    }

    /// Our arguments have the names and shapes of azurerm's.
    fn azurerm_body(&self, source: &Json) -> Json {
        let mut state = Value::from(source);
        // azurerm keeps this block in state, but never sends it.
        state.set("hub_profile", Value::Null);
        let mut body = json!({});
        self.fields.write(&state, &mut body);
        body
    }

    fn what_moves(&self, source_type: &str) -> String {
        if let Some((_, ours)) = AZURERM.iter().find(|(theirs, _)| *theirs == source_type) {
            return format!("That type moves to {ours}. Use it in the moved block's \"to\".");
        }
        let azurerm = self.azurerm_type().map(|name| format!("{name}, or ")).unwrap_or_default();
        format!(
            "Only {azurerm}an {AZAPI} of the type {} can be moved here. For anything else, forget \
             the old resource with a removed block, and adopt the object with an import block.",
            self.definition.resource_type
        )
    }
}

/// Warns where a move would undo a setting that was made outside, as azurerm has no word for it.
pub fn warn_of_unread_settings(plan: &mut ResourcePlan) {
    for (field, settings) in UNREAD_BY_AZURERM {
        let is_undone = plan.changes(field) && !plan.prior.get(field).is_empty();
        if plan.private.from_azurerm && is_undone {
            let detail = format!(
                "azurerm never read {settings}, so its configuration lacks any that were set \
                 outside. To move with no change, write:\n\n{}",
                plan.prior_hcl(field)
            );
            plan.warn(Path::default(), &format!("The move changes {field}"), detail);
        }
    }
}

/// The other provider's state may say less than Azure would, so it is no ground for a replacement.
pub fn unread_replacement() -> Diagnostic {
    Diagnostic::error(
        "The moved object has not been read yet",
        "Going by the other provider's state alone, this plan would replace it. Plan again without \
         -refresh=false.",
    )
}

fn azapi_body(source: &Json) -> Json {
    // A dynamic attribute is stored beside its type. Before azapi 2.0, a body could be JSON text.
    let body = match source["body"].get("value").unwrap_or(&source["body"]) {
        Json::String(text) => serde_json::from_str(text).unwrap_or_default(),
        object => object.clone(),
    };
    let mut body = body.as_object().cloned().unwrap_or_default();
    let identity = &source["identity"][0];
    let ids = identity["identity_ids"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let identity = json!({
        "type": identity["type"],
        "userAssignedIdentities": ids.map(|id| (id, json!({}))).collect::<Json>(),
    });
    // Each of these is an argument of its own, unless the body has it.
    for (key, value) in
        [("location", &source["location"]), ("tags", &source["tags"]), ("identity", &identity)]
    {
        body.entry(key).or_insert_with(|| value.clone());
    }
    body.into()
}
