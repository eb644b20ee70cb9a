//! The life of a managed resource.
//!
//! A [`ResourceType`] gets the shell that all resources share. An [`ArmType`] gets that and all
//! that ARM objects share besides.

mod arm;
mod shell;

pub use arm::*;
#[allow(unused_imports)]
pub use shell::{Call, ResourceType, State, serve};

/// A plan, for the resource's own type to adjust or comment on.
pub type ResourcePlan<'a, P = PrivateState> = shell::ResourcePlan<'a, P>;
