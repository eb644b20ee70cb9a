//! The one shell of every managed resource: deadlines, planning from fields, and private state.

mod plan;
mod resource_type;
mod serve;
mod state;

pub use plan::ResourcePlan;
pub use resource_type::{Call, ResourceType, StateUpgrade, import_block};
pub use serve::{RECOVERY, UNREADABLE_PRIVATE, serve, undecodable};
pub use state::State;
