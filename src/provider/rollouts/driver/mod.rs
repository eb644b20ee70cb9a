//! The I/O of rollouts: reading what the engine looks at, and sending what it asks for.

mod executor;
mod health;
mod read;
mod request;

pub use executor::{Executor, Outcome};
pub use health::{Checks, measure, name_approvers};
pub use read::{Depth, Reader, Stages, read_run};
