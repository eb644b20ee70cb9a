//! A fleet's update runs in ARM, as the executor's service.

use async_trait::async_trait;

use super::read::{Reader, parse_run, read_run};
use super::request::{self, Request};
use crate::arm::{Poll, ResourceId, Retry, WriteError};
use crate::fleet::engine::{Contract, Fleet, Snapshot, Step};
use crate::fleet::run::{Run, RunSummary};
use crate::plugin::Diagnostic;
use crate::provider::driver::{Depth, Refusal, Sent, Service};
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Api, ids};
use crate::provider::session::errors::failed_to;
use crate::provider::session::versions::Whole;
use crate::provider::session::{Azure, runs};

pub struct UpdateRuns<'a> {
    pub reader: Reader<'a>,
    /// The run that was last read singly.
    whole: Option<Whole>,
    /// The attempts at the last write.
    retry: Option<Retry>,
}

impl<'a> UpdateRuns<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, whole: None, retry: None }
    }

    fn id(&self, run: &str) -> Result<ResourceId, Diagnostic> {
        let fleet = self.reader.fleet.as_ref();
        let fleet = fleet.ok_or_else(|| Diagnostic::bug("A run's fleet is unknown."))?;
        Ok(fleet.child(ids::collection(ids::UPDATE_RUN), run))
    }
}

#[async_trait]
impl<'a> Service<'a> for UpdateRuns<'a> {
    fn azure(&self) -> &Azure<'a> {
        &self.reader.azure
    }

    fn for_cleanup(&self) -> Box<dyn Service<'a> + 'a> {
        Box::new(Self::new(Reader { azure: self.azure().for_cleanup(), ..self.reader.clone() }))
    }

    async fn list_runs(&mut self) -> Result<Vec<RunSummary>, Diagnostic> {
        let Reader { session, azure, fleet, is_shared, .. } = &self.reader;
        let Some(fleet) = fleet else { return Ok(Vec::new()) };
        let listed = match *is_shared && !azure.arm.has_written(fleet) {
            true => session.runs(azure, fleet).await,
            false => runs::list(azure, fleet).await,
        };
        Ok(listed.map_err(failed_to("list the runs of", fleet))?.to_vec())
    }

    async fn read_run(&mut self, name: &str) -> Result<Option<Run>, Diagnostic> {
        if self.reader.fleet.is_none() {
            return Ok(None);
        }
        let (run, whole) = read_run(self.azure(), &self.id(name)?).await?.unzip();
        self.whole = whole;
        Ok(run)
    }

    async fn poll_run(&mut self, name: &str, poll: Poll) -> Result<Option<Run>, Diagnostic> {
        let (id, azure) = (self.id(name)?, self.azure());
        let client = self.whole.as_ref().map_or(azure.arm, |whole| &whole.arm);
        let body = client.poll_until(&id, &azure.deadline, poll, |_| true).await;
        body.map_err(failed_to("wait for", &id))?.map(|body| parse_run(&id, &body)).transpose()
    }

    async fn read_fleet(&mut self, depth: Depth) -> Result<Fleet, Diagnostic> {
        self.reader.fleet(depth).await
    }

    async fn send(
        &mut self,
        step: &Step,
        run: Option<&Run>,
        is_repeat: bool,
    ) -> Result<Sent, Diagnostic> {
        let (id, azure) = (self.id(step.written_run().unwrap_or_default())?, self.azure().clone());
        let Request { verb, client, write } =
            request::of(step, &azure, &id, run, self.whole.as_ref())?;
        self.retry.take_if(|_| !is_repeat);
        let WriteError { error, may_have_applied, .. } =
            match client.write(write, &azure.deadline).await {
                Err(refused) => refused,
                Ok(accepted) => {
                    let deadline = azure.deadline;
                    return Ok(Sent::Accepted(Box::pin(async move {
                        let Some(operation) = &accepted.operation else { return Ok(()) };
                        client.finish(operation, &deadline).await.map_err(failed_to(verb, &id))
                    })));
                }
            };
        let retry = self.retry.get_or_insert_with(|| azure.arm.retry(&azure.deadline));
        let lasting = match error.code() {
            Some("OperationNotAllowed") => Some(error),
            _ => retry.back_off(error).await.err(),
        };
        let refusal = lasting.map(|error| Refusal {
            is_conflict: matches!(error.status(), Some(400 | 409)),
            error: failed_to(verb, &id)(error),
        });
        Ok(Sent::Refused { may_have_applied, refusal })
    }

    /// Only a gate's own resource says who has approved it. One that cannot be read stays unnamed.
    async fn name_approvers(&self, contract: &mut Contract, snapshot: &Snapshot) {
        let client = self.azure().at_least(Api::of_type(ids::GATE));
        for hop in &mut contract.hops {
            let Some(run) = hop.runs.last().and_then(|it| snapshot.last_seen(&it.name)) else {
                continue;
            };
            for (gate, name) in Vec::from_iter(hop.approvals.unnamed(run)) {
                let Ok(gate) = ArmId([ids::GATE]).parse(gate) else { continue };
                let body = client.get(&gate, &self.azure().deadline).await.unwrap_or_default();
                *name = body["systemData"]["lastModifiedBy"].as_str().map(str::to_owned);
            }
        }
    }
}
