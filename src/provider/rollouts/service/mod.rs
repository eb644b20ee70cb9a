//! A fleet's update runs in ARM: reading them and their fleet, and the request for each step.

mod read;
mod request;
mod update_runs;

pub use read::{Reader, Stages, read_run};
pub use request::skip_request;
pub use update_runs::UpdateRuns;
