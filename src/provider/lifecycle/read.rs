//! Refreshing and importing.

use serde_json::Value as Json;

use super::objects::Objects;
use super::private::PrivateState;
use super::provisioning::find_new;
use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Diagnostics, Stored, Value};
use crate::provider::schema::Timeout;
use crate::provider::schema::formats::ArmId;
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

impl Objects {
    pub async fn refresh(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        if let Some(warning) = session.cannot_refresh() {
            report.push(warning);
            return Ok(Some(prior.clone()));
        }
        self.check_api_version(session)?;
        let azure = session.azure(Timeout::READ.of(&prior.value))?;
        let id = self.id_in(&prior.value)?;
        let Some(unseen) = PrivateState::of(prior).unseen else {
            let body = azure.arm.refresh(&id, &azure.deadline).await;
            let body = body.map_err(failed_to("read", &id))?;
            return Ok(body.map(|body| self.stored(session, &id, body, prior)));
        };
        let body = find_new(&azure, &id, unseen.lag_left()).await;
        let Some(body) = body.map_err(failed_to("read", &id))? else { return Ok(None) };
        if !unseen.accepted && !self.is_as_sent(session, &id, &body, &prior.value) {
            report.push(Diagnostic::warning(
                format!("The {} is not ours", named(&id)),
                "Azure never confirmed the last apply's create, and the object that now has this \
                 name is not what it asked for. It leaves state, and stays in Azure.",
            ));
            return Ok(None);
        }
        // Only now can the private state say what the service filled in, if the create had no reply.
        let mut prior = prior.clone();
        prior.private = self.written(session, &id, body.clone(), &prior.value).private;
        Ok(Some(self.stored(session, &id, body, &prior)))
    }

    pub async fn import(&self, session: &Session, id: &str) -> Result<Stored, Diagnostic> {
        let id = ArmId([self.definition.resource_type])
            .parse(id)
            .map_err(|why| Diagnostic::error("Invalid import id", why))?;
        let (id, body) =
            self.fetch(&session.azure(Timeout::READ.of(&Value::Null))?, session, id).await?;
        Ok(self.state(session, &id, body, &Value::Null).into())
    }

    /// An object that must exist, with its id as the service spells it.
    pub async fn fetch(
        &self,
        azure: &Azure<'_>,
        session: &Session,
        id: ResourceId,
    ) -> Result<(ResourceId, Json), Diagnostic> {
        self.check_api_version(session)?;
        let body = azure.arm.refresh(&id, &azure.deadline).await.map_err(failed_to("read", &id))?;
        let body = body.ok_or_else(|| {
            Diagnostic::error(
                format!("No such {}", self.definition.noun()),
                format!("Azure has no {id}."),
            )
        })?;
        let spelled = body["id"].as_str().and_then(|text| text.parse().ok()).filter(|it| *it == id);
        Ok((spelled.unwrap_or(id), body))
    }

    /// What to keep for an object that is already in state and now has this body.
    pub fn stored(&self, session: &Session, id: &ResourceId, body: Json, prior: &Stored) -> Stored {
        let private = PrivateState::of(prior).after_read();
        let mut state = self.state(session, id, body, &prior.value);
        private.hide_filled(&self.fields, &mut state);
        private.with(state)
    }

    /// What to keep after our write of `planned` has led to this body.
    pub fn written(
        &self,
        session: &Session,
        id: &ResourceId,
        body: Json,
        planned: &Value,
    ) -> Stored {
        let echoed = self.state(session, id, body, planned);
        PrivateState::after_write(&self.fields, planned, &echoed)
            .with(planned.resolved_from(&echoed))
    }

    /// Whether a body is what a write of `planned` would lead to.
    pub fn is_as_sent(
        &self,
        session: &Session,
        id: &ResourceId,
        body: &Json,
        planned: &Value,
    ) -> bool {
        let ours = self.written(session, id, body.clone(), planned);
        let live = self.stored(session, id, body.clone(), &ours);
        self.fields.changed(&ours.value, &live.value).is_empty()
    }
}
