//! The one rollout engine. It decides all that is done to update runs and staged runs, and does
//! none of it.
//!
//! [`plan`] turns a configuration into a [`Contract`]. A driver then loops: it shows the contract
//! a [`Snapshot`] with [`Contract::observe`], asks [`next`] for a [`Step`], takes that step, and
//! reports it with [`Contract::record`].

mod added_gates;
mod approval;
mod baseline;
mod catch_up;
mod config;
mod contract;
mod finding;
mod health;
mod history;
mod next;
mod observe;
mod one_run;
mod plan;
mod propose;
mod record;
mod recover;
mod release;
mod review;
mod snapshot;
mod status;
mod step;
#[cfg(test)]
mod tests;
mod view;

pub use approval::{Approval, Opener};
pub use baseline::Baseline;
pub use config::{Block, Config, Freeze, Goal, HealthCheck, Task, WaitFor};
pub use contract::{Assignment, Cause, Contract};
pub use finding::{Finding, Refusal};
pub use next::{next, probes};
pub use one_run::{Consent, Scope};
pub use plan::{Plan, plan};
pub use record::Record;
pub use recover::import;
pub use release::{RUNS_KEPT, Unfit};
pub use snapshot::{ClusterRead, Fleet, MemberCluster, Snapshot};
pub use status::{CheckStatus, GateOutlook, MemberStatus};
pub use step::{Difference, Failure, NewRun, Obstacle, Overlap, Probe, Rest, StagedNotes, Step};
