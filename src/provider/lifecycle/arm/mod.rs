//! What all ARM objects share: plan, create, read, update, delete, import, move, list.
//!
//! A type of object is an [`ArmType`]: its fields, and only the rules that are its own.

mod arm_type;
mod common;
mod create;
mod data_sources;
mod delete;
mod moved;
mod objects;
mod plan;
mod private;
mod provisioning;
mod read;
mod resource;
mod update;

use std::sync::Arc;

pub use arm_type::{ArmType, Condition, Definition, Outcome, Parent, Put};
pub use common::{FORCE_DESTROY, error, force_destroy, is_forced, last_operation_error, metadata};
pub use delete::Deletion;
pub use objects::Objects;
pub use private::{ArmState, PrivateState};
pub use provisioning::{
    Busy, PROVISIONING_STATE, VISIBILITY_LAG, find_at_rest, find_new, phase_in,
};

use crate::plugin::Provider;
use crate::provider::lifecycle::shell;
use crate::provider::session::Session;
use data_sources::{FindAll, ReadAll, ReadOne, View};

type ResourcePlan<'a> = shell::ResourcePlan<'a, PrivateState>;

/// Serves a type as a resource, a data source for one, a data source for many, and a list resource.
pub fn register(provider: &mut Provider<Session>, arm_type: impl ArmType) {
    let objects = Arc::new(Objects::new(arm_type));
    let (one, many) = (objects.type_name(), format!("aksfleet_{}", objects.definition.plural));
    provider.data_sources.add(&one, Box::new(View::<ReadOne>::new(&objects)));
    provider.data_sources.add(many, Box::new(View::<ReadAll>::new(&objects)));
    provider.list_resources.add(&one, Box::new(View::<FindAll>::new(&objects)));
    shell::serve(provider, &one, objects);
}
