//! What the executor needs of a service that has runs: ARM for upgrades, or a hub for releases.

use async_trait::async_trait;
use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::arm::Poll;
use crate::fleet::Version;
use crate::fleet::engine::{Config, Contract, Fleet, Snapshot, Step};
use crate::fleet::run::{Run, RunSummary};
use crate::plugin::Diagnostic;
use crate::provider::session::Azure;

#[async_trait]
pub trait Service<'a>: Send + Sync {
    fn azure(&self) -> &Azure<'a>;

    /// The same service on a short new lease, for after work has stopped.
    fn for_cleanup(&self) -> Box<dyn Service<'a> + 'a>;

    async fn list_runs(&mut self) -> Result<Vec<RunSummary>, Diagnostic>;

    /// `None` if it is gone.
    async fn read_run(&mut self, name: &str) -> Result<Option<Run>, Diagnostic>;

    /// Reads a run after a pause. A service that fails for a while is asked again.
    async fn poll_run(&mut self, name: &str, poll: Poll) -> Result<Option<Run>, Diagnostic>;

    async fn read_fleet(&mut self, depth: Depth) -> Result<Fleet, Diagnostic>;

    /// Sends the write of a step once. `run` is the run that the step was decided on, and
    /// `is_repeat` says that the last write was the same and was refused.
    async fn send(
        &mut self,
        step: &Step,
        run: Option<&Run>,
        is_repeat: bool,
    ) -> Result<Sent, Diagnostic>;

    /// Finds out who has opened the gates that nothing of the contract's has.
    async fn name_approvers(&self, _contract: &mut Contract, _snapshot: &Snapshot) {}

    /// Lists the runs, and reads those that the contract needs whole.
    async fn read_runs(
        &mut self,
        contract: &Contract,
        config: &Config,
        snapshot: &mut Snapshot,
    ) -> Result<(), Diagnostic> {
        snapshot.runs = self.list_runs().await?;
        for name in contract.runs_to_read(config, snapshot) {
            snapshot.update(&name, self.read_run(&name).await?, Timestamp::now());
        }
        Ok(())
    }
}

/// What a fleet is read with, beside its members.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    /// The changes that this plan makes to its members and its stages.
    pub as_planned: bool,
    pub clusters: bool,
    /// What AKS offers the clusters that are behind this version.
    pub offers: Option<Version>,
}

impl Depth {
    pub const CLUSTERS: Self = Self { as_planned: false, clusters: true, offers: None };
}

pub enum Sent {
    /// With what the service has yet to do for it.
    Accepted(BoxFuture<'static, Result<(), Diagnostic>>),
    Refused {
        may_have_applied: bool,
        refusal: Option<Refusal>,
    },
}

/// A refusal that no mere repeat would get past.
pub struct Refusal {
    pub error: Diagnostic,
    /// Whether it may only be because the run has moved since it was read.
    pub is_conflict: bool,
}
