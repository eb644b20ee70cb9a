//! Deleting an object.

use serde_json::Value as Json;

use super::ArmState;
use super::common::is_forced;
use super::objects::Objects;
use super::provisioning::{Busy, find_at_rest};
use crate::arm::{Error, Phase, ResourceId, Write};
use crate::plugin::Diagnostic;
use crate::provider::lifecycle::shell::Call;
use crate::provider::session::errors::failed_to;
use crate::provider::session::{Azure, Session};

/// A DELETE that is about to be sent, for the object's own type to refuse or adjust.
pub struct Deletion<'a> {
    pub session: &'a Session,
    pub azure: &'a Azure<'a>,
    pub id: &'a ResourceId,
    pub prior: &'a ArmState,
    /// The object's `force_destroy`.
    pub forced: bool,
    /// Set this to the `eTag` of the object that the guard has passed.
    pub if_match: Option<String>,
    /// Set this to drop the object from state, and send nothing.
    pub forget: bool,
}

impl Objects {
    /// Asks without waiting for the object to be at rest, since a stuck one must be removable.
    pub async fn delete(&self, call: &Call<'_>, prior: &ArmState) -> Result<(), Diagnostic> {
        let Call { session, azure, .. } = call;
        let id = &self.id_in(&prior.value)?;
        let forced = is_forced(&prior.value) || prior.private.force_destroy;
        let mut retry = azure.arm.retry(&azure.deadline);
        loop {
            if !forced {
                let unknown = |body: &Json| Busy::provisioning(body).filter(|it| !it.is_known());
                find_at_rest(azure, id, unknown).await.map_err(failed_to("delete", id))?;
            }
            let (if_match, forget) = (None, false);
            let mut deletion = Deletion { session, azure, id, prior, forced, if_match, forget };
            self.rules.before_delete(&mut deletion).await?;
            if deletion.forget {
                return Ok(());
            }
            let Err(error) = remove(azure, id, deletion.if_match).await else { return Ok(()) };
            let Err(error) = retry.back_off(error).await else { continue };
            // The service's code for "not while an operation runs" is unknown, so the object decides.
            if !(matches!(error.status(), Some(400 | 409)) && is_busy(azure, id).await) {
                return Err(failed_to("delete", id)(error));
            }
            find_at_rest(azure, id, Busy::provisioning).await.map_err(failed_to("delete", id))?;
        }
    }
}

async fn remove(azure: &Azure<'_>, id: &ResourceId, etag: Option<String>) -> Result<(), Error> {
    let delete = etag.into_iter().fold(Write::delete(id).once(), Write::if_match);
    match azure.arm.write(delete, &azure.deadline).await?.operation {
        Some(operation) => azure.arm.finish(&operation, &azure.deadline).await,
        None => Ok(()),
    }
}

async fn is_busy(azure: &Azure<'_>, id: &ResourceId) -> bool {
    let body = azure.arm.get(id, &azure.deadline).await;
    body.is_ok_and(|body| Phase::of_body(&body).is_busy())
}
