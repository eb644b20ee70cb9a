//! The life of a managed resource.
//!
//! A [`ResourceType`] gets the shell that all resources share. An [`ArmType`] gets that and all
//! that ARM objects share besides, and a [`HubType`] all that objects on a hub share.

mod arm;
mod hub;
mod shell;

pub use arm::*;
pub use hub::{
    Address, Edit, HubId, HubObject, HubType, NAMESPACE, fleet_with_hub, register_on_hub,
    warn_of_new_fleet_without_hub,
};
pub use shell::{
    Call, RECOVERY, ResourceType, State, StateUpgrade, UNREADABLE_PRIVATE, import_block, serve,
};

/// A plan, for the resource's own type to adjust or comment on.
pub type ResourcePlan<'a, P = PrivateState> = shell::ResourcePlan<'a, P>;
