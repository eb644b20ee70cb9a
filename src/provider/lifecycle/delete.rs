//! Deleting an object.

use super::common::FORCE_DESTROY;
use super::objects::Objects;
use super::private::PrivateState;
use super::provisioning::{Phase, find_at_rest};
use crate::arm::{Error, ResourceId, Write};
use crate::plugin::{Diagnostic, Stored};
use crate::provider::schema::Timeout;
use crate::provider::session::errors::failed_to;
use crate::provider::session::{Azure, Session};

impl Objects {
    pub async fn delete(&self, session: &Session, prior: &Stored) -> Result<(), Diagnostic> {
        let azure = session.azure(Timeout::DELETE.of(&prior.value))?;
        let id = self.id_in(&prior.value)?;
        let forced =
            prior.value.get(FORCE_DESTROY).is_true() || PrivateState::of(prior).force_destroy;
        self.rules.before_delete(&azure, &id, forced).await?;
        remove(&azure, &id).await.map_err(failed_to("delete", &id))
    }
}

/// Asks without waiting for the object to be at rest, since one that is stuck must be removable.
async fn remove(azure: &Azure<'_>, id: &ResourceId) -> Result<(), Error> {
    let mut retry = azure.arm.retry(&azure.deadline);
    while let Err(error) = try_to_remove(azure, id).await {
        // The service's code for "not while an operation runs" is unknown, so the object decides.
        if matches!(error.status(), Some(400 | 409)) && is_busy(azure, id).await {
            find_at_rest(azure, id).await?;
        } else {
            retry.back_off_on_conflict(error).await?;
        }
    }
    Ok(())
}

async fn try_to_remove(azure: &Azure<'_>, id: &ResourceId) -> Result<(), Error> {
    match azure.arm.write(Write::delete(id), &azure.deadline).await?.operation {
        Some(operation) => azure.arm.finish(&operation, &azure.deadline).await,
        None => Ok(()),
    }
}

async fn is_busy(azure: &Azure<'_>, id: &ResourceId) -> bool {
    let body = azure.arm.get(id, &azure.deadline).await;
    body.is_ok_and(|body| Phase::of_body(&body).is_busy())
}
