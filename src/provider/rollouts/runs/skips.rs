//! Keeping the skips of a run through an edit, which makes the service forget them.

use serde_json::Value as Json;

use crate::arm::Error;
use crate::fleet::run::{Run, Standing};
use crate::provider::driver::blocks::skip;
use crate::provider::lifecycle::Put;
use crate::provider::rollouts::service::skip_request;

/// Skips in the run that was written, which is `body`, all that was skipped before. A member stays
/// skipped even if the edit has renamed the group that it was skipped with.
pub async fn restore(put: &Put<'_>, body: Json) -> Result<Json, Error> {
    let [before, after] = [&put.live, &body].map(|it| Run::from_arm(it).unwrap_or_default());
    let mut skips = before.requested_skips();
    skips.retain(|skip| after.standing(skip) == Standing::Needed);
    if skips.is_empty() {
        return Ok(body);
    }
    // Ctrl-C must not come between the two writes.
    let azure = put.azure.for_cleanup();
    let resend = async {
        if let Some(operation) =
            azure.arm.write(skip_request(put.id, &skips), &azure.deadline).await?.operation
        {
            azure.arm.finish(&operation, &azure.deadline).await?;
        }
        azure.arm.get(put.id, &azure.deadline).await
    };
    resend.await.map_err(|error| {
        Error::Setup(format!(
            "the run is edited, but its skips could not be asked for again: {error}\n\nBefore it \
             starts, add these to its execution:\n\n{}",
            skip::hcl(None, &skips)
        ))
    })
}
