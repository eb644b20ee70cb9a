//! A placement's staged runs on its hub, as the executor's service.

use async_trait::async_trait;

use crate::arm::Poll;
use crate::fleet::engine::{Fleet, Step};
use crate::fleet::run::{Run, RunSummary};
use crate::hub::placements::Scoped;
use crate::hub::runs::{HubRun, RUNS};
use crate::hub::{Api, Hub, Object};
use crate::plugin::Diagnostic;
use crate::provider::driver::{Depth, Sent, Service};
use crate::provider::lifecycle::Address;
use crate::provider::placement::siblings::Siblings;
use crate::provider::session::hub::{
    NoAccess, connect, fresh_runs, recent_objects, recent_runs, within,
};
use crate::provider::session::{Azure, Session};

#[derive(Clone)]
pub struct StagedRuns<'a> {
    pub session: &'a Session,
    pub azure: Azure<'a>,
    pub siblings: &'a Siblings,
    /// Each is `None` while its id is unknown.
    pub placement: Option<Address>,
    pub strategy: Option<Address>,
    /// Whether to share the reads of a plan, and not ask afresh.
    pub is_shared: bool,
    /// Kept for the whole call, so that a long wait asks ARM for the hub's address only once.
    pub hub: Option<Hub>,
    /// The placement as it was when the runs were last listed.
    pub live: Option<Object>,
    /// How often the last write has been refused.
    pub refusals: u32,
}

impl StagedRuns<'_> {
    pub async fn hub(&mut self, at: &Address) -> Result<Hub, NoAccess> {
        match &self.hub {
            Some(hub) => Ok(hub.clone()),
            None => {
                Ok(self.hub.insert(connect(self.session, &self.azure, &at.fleet).await?).clone())
            }
        }
    }

    /// The objects of a kind that are in the scope of `at`.
    pub async fn api(&mut self, kinds: Scoped, at: &Address) -> Result<Api, NoAccess> {
        let (hub, namespace) = (self.hub(at).await?, at.namespace.as_deref());
        within(&self.azure, hub.api(kinds.kind(namespace), namespace)).await
    }

    /// A placement or a strategy, unless it is gone or on its way out.
    pub async fn find(
        &mut self,
        at: &Address,
        is_shared: bool,
    ) -> Result<Option<Object>, NoAccess> {
        let found = if is_shared {
            let all = recent_objects(self.session, &self.azure, &at.fleet, at.kind).await?;
            all.iter().find(|it| it.name == at.name && it.namespace == at.namespace).cloned()
        } else {
            let hub = self.hub(at).await?;
            let api = within(&self.azure, hub.api(at.kind, at.namespace.as_deref())).await?;
            within(&self.azure, api.get::<Object>(&at.name)).await?
        };
        Ok(found.filter(|it| !it.is_deleting))
    }

    /// The placement's runs. It has none if its fleet or its hub is gone.
    pub async fn listed(&mut self) -> Result<Vec<HubRun>, Diagnostic> {
        let Some(at) = self.placement.clone() else { return Ok(Vec::new()) };
        let read = async {
            let namespace = at.namespace.as_deref();
            let all = if self.is_shared {
                recent_runs(self.session, &self.azure, &at.fleet, RUNS.kind(namespace)).await?
            } else {
                let api = self.api(RUNS, &at).await?;
                fresh_runs(self.session, &self.azure, &at.fleet, namespace, &api).await?
            };
            self.live = self.find(&at, self.is_shared).await?;
            let is_own = |run: &&HubRun| self.live.as_ref().is_some_and(|it| run.is_of(it));
            Ok(all.iter().map(|it| &it.0).filter(is_own).cloned().collect())
        };
        match read.await {
            Err(NoAccess::NoFleet(_) | NoAccess::NoHub(_)) => Ok(Vec::new()),
            listed => listed.map_err(|why| why.prevents(format!("list the runs of the {at}"))),
        }
    }

    async fn get(&mut self, name: &str) -> Result<Option<Run>, NoAccess> {
        let Some(at) = self.placement.clone().filter(|_| self.live.is_some()) else {
            return Ok(None);
        };
        let api = self.api(RUNS, &at).await?;
        let found = within(&self.azure, api.get::<HubRun>(name)).await?;
        let own = found.filter(|run| self.live.as_ref().is_some_and(|it| run.is_of(it)));
        Ok(own.and_then(|it| it.run).map(|run| *run))
    }
}

#[async_trait]
impl<'a> Service<'a> for StagedRuns<'a> {
    fn azure(&self) -> &Azure<'a> {
        &self.azure
    }

    fn for_cleanup(&self) -> Box<dyn Service<'a> + 'a> {
        Box::new(Self { azure: self.azure.for_cleanup(), ..self.clone() })
    }

    async fn list_runs(&mut self) -> Result<Vec<RunSummary>, Diagnostic> {
        Ok(self.listed().await?.into_iter().map(|it| it.summary).collect())
    }

    async fn read_run(&mut self, name: &str) -> Result<Option<Run>, Diagnostic> {
        if self.is_shared {
            match self.listed().await?.into_iter().find(|it| it.summary.name == name) {
                Some(HubRun { run: None, .. }) => {}
                listed => return Ok(listed.and_then(|it| it.run).map(|run| *run)),
            }
        }
        self.get(name).await.map_err(|why| why.prevents(format!("read staged run {name:?}")))
    }

    async fn poll_run(&mut self, name: &str, mut poll: Poll) -> Result<Option<Run>, Diagnostic> {
        loop {
            let read = match poll.pause(&self.azure.deadline).await {
                Ok(()) => self.get(name).await,
                Err(error) => Err(error.into()),
            };
            match read {
                Err(NoAccess::Hub(error)) if error.is_transient() => {
                    tracing::warn!("still waiting for staged run {name:?}: {error}");
                }
                read => {
                    return read
                        .map_err(|why| why.prevents(format!("wait for staged run {name:?}")));
                }
            }
        }
    }

    async fn read_fleet(&mut self, depth: Depth) -> Result<Fleet, Diagnostic> {
        self.picks(depth.as_planned).await
    }

    async fn send(
        &mut self,
        step: &Step,
        run: Option<&Run>,
        is_repeat: bool,
    ) -> Result<Sent, Diagnostic> {
        self.refusals = if is_repeat { self.refusals + 1 } else { 0 };
        self.write(step, run).await
    }
}
