//! Writes to a run. None is repeated before the run has been read and judged again.

use super::{Rollout, SETTLING, Snapshot};
use crate::arm::{Client, Error, Poll, Retry, Write};
use crate::plugin::Diagnostic;
use crate::provider::session::Azure;
use crate::provider::session::errors::failed_to;

/// The attempts at one change.
pub(super) struct Attempts<'a> {
    retry: Retry<'a>,
    poll: Poll,
    /// A refusal that stands, unless the run shows that the write is no longer needed.
    refusal: Option<Error>,
}

impl<'a> Attempts<'a> {
    pub fn new(azure: &'a Azure<'_>) -> Self {
        Self { retry: azure.arm.retry(&azure.deadline), poll: Poll::new(), refusal: None }
    }
}

impl Rollout<'_> {
    /// Sends the write that `needed` derives from the run, until the run needs none.
    pub(super) async fn send(
        &mut self,
        verb: &str,
        client: &Client,
        mut needed: impl FnMut(&Snapshot) -> Option<Write>,
    ) -> Result<(), Diagnostic> {
        let azure = self.azure.clone();
        let mut attempts = Attempts::new(&azure);
        while let Some(write) = needed(&self.seen) {
            if self.attempt(verb, client, write, &mut attempts).await? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the service took the write. If not, the run may have moved or a reply may have been
    /// lost, so the run is read again for the caller to judge.
    pub(super) async fn attempt(
        &mut self,
        verb: &str,
        client: &Client,
        write: Write,
        attempts: &mut Attempts<'_>,
    ) -> Result<bool, Diagnostic> {
        let (id, deadline) = (self.id.clone(), self.azure.deadline.clone());
        let failure = |error: Error| failed_to(verb, &id)(error);
        if let Some(refusal) = attempts.refusal.take() {
            return Err(failure(refusal));
        }
        let error = match client.write(write.once(), &deadline).await {
            Ok(accepted) => {
                if let Some(operation) = &accepted.operation {
                    client.finish(operation, &deadline).await.map_err(failure)?;
                }
                return Ok(true);
            }
            Err(refused) => refused.error,
        };
        let refusal = match error.code() {
            Some("OperationNotAllowed") => Some(error),
            _ => attempts.retry.back_off(error).await.err(),
        };
        if let Some(refusal) = &refusal {
            attempts.poll.pause(&deadline).await.map_err(|_| failure(refusal.clone()))?;
        }
        let tag = self.seen.etag().to_owned();
        self.refresh().await?;
        let has_moved = self.seen.etag() != tag && attempts.poll.elapsed() < SETTLING;
        attempts.refusal =
            refusal.filter(|it| !(has_moved && matches!(it.status(), Some(400 | 409))));
        Ok(false)
    }
}
