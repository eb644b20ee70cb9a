//! The I/O of rollouts: reading what the engine looks at, and sending what it asks for.

mod executor;
mod health;
mod read;
mod request;
mod service;
mod update_runs;

pub use executor::{Executor, Outcome};
pub use health::{Checks, measure};
pub use read::{Reader, Stages, read_run};
pub use request::skip_request;
pub use service::{Depth, Refusal, Sent, Service};
pub use update_runs::UpdateRuns;
