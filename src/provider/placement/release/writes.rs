//! Each step of a release that writes, as a request to the hub.

use std::time::Duration;

use super::runs::StagedRuns;
use crate::arm::{Deadline, Poll};
use crate::fleet::engine::{NewRun, Opener, Step};
use crate::fleet::lists::some_of;
use crate::fleet::run::Run;
use crate::hub::runs::{HubRun, RUNS};
use crate::hub::{Api, HubError};
use crate::plugin::Diagnostic;
use crate::provider::driver::{Refusal, Sent};
use crate::provider::lifecycle::Address;
use crate::provider::session::hub::{NoAccess, within};

/// Between two attempts at a run that has today's objects.
const SNAPSHOT_PAUSE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const MOST_RETRIES: u32 = 60;
/// A hub's controller takes up a new run at once, if the hub has one.
const INITIALIZATION: Duration = Duration::from_mins(5);
const EVICTION: Duration = Duration::from_mins(10);

impl StagedRuns<'_> {
    pub async fn write(&mut self, step: &Step, run: Option<&Run>) -> Result<Sent, Diagnostic> {
        let at =
            self.placement.clone().ok_or_else(|| Diagnostic::bug("A release has no placement."))?;
        let name = step.written_run().unwrap_or_default();
        let failure = |verb, why: NoAccess| why.prevents(format!("{verb} staged run {name:?}"));
        let api = self.api(RUNS, &at).await.map_err(|why| failure("write", why))?;
        let (verb, sent) = match (step, run) {
            (Step::WriteRun(new), _) => {
                self.wait_for_evictions(&at).await?;
                ("write", self.create(&api, new).await?)
            }
            (Step::Start(_), Some(run)) => {
                ("start", within(&self.azure, api.set_running(name, run, true)).await)
            }
            (Step::Stop(_), _) => ("stop", self.stop(&api, name).await),
            (Step::Delete(_), _) => {
                ("delete", within(&self.azure, api.delete(name, run.and_then(Run::etag))).await)
            }
            (Step::Approve(_, gate, opener), _) => (
                "approve a gate of",
                self.approve(&at, gate.id.as_deref().unwrap_or_default(), opener).await,
            ),
            _ => return Err(Diagnostic::bug("A step of a release has no request.")),
        };
        let Err(why) = sent else {
            let new = matches!(step, Step::WriteRun(_)).then(|| name.to_owned());
            return Ok(Sent::Accepted(Box::pin(initialized(
                api,
                new,
                self.azure.deadline.clone(),
            ))));
        };
        let may_pass = matches!(&why, NoAccess::Hub(error)
            if error.is_transient() || error.is_conflict() || matches!(error, HubError::NotFound(_)));
        let is_retried = may_pass
            && self.refusals < MOST_RETRIES
            && self.azure.deadline.sleep(RETRY_PAUSE).await.is_ok();
        let may_have_applied = why.may_have_applied();
        let refusal =
            (!is_retried).then(|| Refusal { error: failure(verb, why), is_conflict: false });
        Ok(Sent::Refused { may_have_applied, refusal })
    }

    /// Until an evicted member has deleted the objects, the hub takes it for one of the picks, and
    /// so refuses a new run or gives it a place there.
    async fn wait_for_evictions(&mut self, at: &Address) -> Result<(), Diagnostic> {
        let failure = |why: NoAccess| why.prevents("write a staged run");
        let hub = self.hub(at).await.map_err(failure)?;
        let (deadline, mut poll) = (self.azure.deadline.limited_to(EVICTION), Poll::new());
        loop {
            let read = within(&self.azure, hub.evicted(at.namespace.as_deref(), &at.name)).await;
            let obstacle = match read {
                Ok(members) if members.is_empty() => return Ok(()),
                Ok(members) => format!(
                    "The hub takes no run until these members, from which the placement is \
                     evicted, have deleted its objects: {}. Check their agents, and apply again.",
                    some_of(members)
                ),
                Err(NoAccess::Hub(error)) if error.is_transient() => error.to_string(),
                Err(why) => return Err(failure(why)),
            };
            poll.pause(&deadline).await.map_err(|why| {
                failure(why.into()).and(format!("Nothing was released. {obstacle}"))
            })?;
        }
    }

    async fn create(&self, api: &Api, new: &NewRun) -> Result<Result<(), NoAccess>, Diagnostic> {
        let parts = new.notes.as_ref().zip(self.live.as_ref()).zip(self.strategy.as_ref());
        let ((notes, placement), strategy) = parts
            .ok_or_else(|| Diagnostic::bug("A staged run lacks its placement or its strategy."))?;
        let write = async {
            if notes.is_repeat {
                tokio::time::sleep(SNAPSHOT_PAUSE).await;
            }
            // The hub collects the runs of an earlier placement of this name, but not at once.
            let is_left_over = |it: &HubRun| it.placement == placement.name && !it.is_of(placement);
            if api.get(&new.name).await?.as_ref().is_some_and(is_left_over) {
                api.delete(&new.name, None).await?;
            }
            api.create_run((new, notes), placement, &strategy.name).await
        };
        Ok(within(&self.azure, write).await)
    }

    /// It reads the run itself, since the engine may know no more of it than its summary.
    async fn stop(&self, api: &Api, name: &str) -> Result<(), NoAccess> {
        let stop = async {
            let run = api.get::<HubRun>(name).await?.and_then(|it| it.run);
            match run.filter(|run| run.staged().is_some_and(|it| !it.is_stopped)) {
                Some(run) => api.set_running(name, &run, false).await,
                None => Ok(()),
            }
        };
        within(&self.azure, stop).await
    }

    async fn approve(
        &mut self,
        at: &Address,
        request: &str,
        opener: &Opener,
    ) -> Result<(), NoAccess> {
        let message = match opener {
            Opener::Block(Some(reference)) => {
                format!("An approve block has approved it: {reference}")
            }
            Opener::Block(None) => "An approve block has approved it.".to_owned(),
            Opener::HealthCheck => "Its health checks have passed.".to_owned(),
            _ => "An earlier run of this release has passed it.".to_owned(),
        };
        let hub = self.hub(at).await?;
        within(&self.azure, hub.approve(at.namespace.as_deref(), request, &message)).await
    }
}

/// Waits until the hub has worked out the stages of a new run, or has refused to.
async fn initialized(api: Api, run: Option<String>, deadline: Deadline) -> Result<(), Diagnostic> {
    let Some(name) = run else { return Ok(()) };
    let (deadline, mut poll) = (deadline.limited_to(INITIALIZATION), Poll::new());
    let wait = async {
        loop {
            poll.pause(&deadline).await?;
            match deadline.run(api.get::<HubRun>(&name)).await? {
                Ok(Some(HubRun { run: Some(run), .. }))
                    if run.staged().is_some_and(|it| !it.is_initialized) => {}
                Err(error) if error.is_transient() => {}
                read => return read.map(drop).map_err(NoAccess::from),
            }
        }
    };
    wait.await.map_err(|why: NoAccess| {
        let advice =
            "Nothing was released. If this lasts, the hub may have staged runs turned off.";
        why.prevents(format!("wait for the hub to take up staged run {name:?}")).and(advice)
    })
}
