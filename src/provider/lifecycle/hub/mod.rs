//! What all objects on a hub share: ids, reading, server-side apply, delete, import and list.
//!
//! A type of object is a [`HubType`], whose calls go through a [`HubObject`].

mod address;
mod edit;
mod list;
mod object;
mod write;

use serde_json::Value as Json;

pub use address::{Address, HubId, NAMESPACE, fleet_with_hub};
pub use edit::Edit;
pub use object::HubObject;

use super::shell::{self, ResourcePlan, ResourceType};
use crate::hub::Object;
use crate::hub::placements::Scoped;
use crate::plugin::Provider;
use crate::provider::schema::ids::FLEET_ID;
use crate::provider::session::Session;

/// A resource that stands for one object on a hub, of either scope.
///
/// The paths of its fields lead into a view of the object. That is the object's own JSON, except
/// where an argument has another shape, as `api_version` has for a group and a version.
pub trait HubType: ResourceType + Sized {
    /// What messages call it. Its resource type is named from this too.
    const NOUN: &str;
    /// What stands for it in ids.
    const COLLECTION: &str;
    const KINDS: Scoped;
    const LONGEST_NAME: usize;

    /// The view of an object, with its `spec` and whatever else the fields read.
    fn view(object: &Object) -> Json;

    /// The hub's own form of the `spec` of a view.
    fn spec(view: Json, is_namespaced: bool) -> Json;

    /// Adjusts a change before it is sent.
    fn revise(_edit: &mut Edit<'_>) {}
}

/// Serves a type as a resource and a list resource.
pub fn register_on_hub<T: HubType>(provider: &mut Provider<Session>, hub_type: T) {
    let name = format!("aksfleet_{}", T::NOUN.replace(' ', "_"));
    provider.list_resources.add(&name, Box::new(list::FindAll::new(&hub_type)));
    shell::serve(provider, &name, hub_type);
}

/// Warns if the plan makes a `noun`, and also a fleet that has no hub and may be that object's.
pub fn warn_of_new_fleet_without_hub<P>(plan: &mut ResourcePlan<'_, P>, noun: &str) {
    let fleet = FLEET_ID.of(&plan.planned).parse();
    if !plan.keeps_object() && plan.session.rosters.is_planned_without_hub(&fleet) {
        let detail = format!(
            "This {noun} needs a hub, and this plan makes a fleet without one. If that is its \
             fleet, the apply fails. Give the fleet a hub_profile block."
        );
        plan.warn(FLEET_ID, "The new fleet has no hub", detail);
    }
}
