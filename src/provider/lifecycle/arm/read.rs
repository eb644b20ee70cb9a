//! Refreshing and importing.

use serde_json::Value as Json;

use super::ArmState;
use super::objects::Objects;
use super::provisioning::find_new;
use crate::arm::ResourceId;
use crate::plugin::Diagnostic;
use crate::provider::lifecycle::shell::Call;
use crate::provider::schema::formats::ArmId;
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

impl Objects {
    pub async fn refresh(
        &self,
        call: &mut Call<'_>,
        prior: &ArmState,
    ) -> Result<Option<ArmState>, Diagnostic> {
        let Call { session, azure, warnings, .. } = call;
        self.check_api_version(session)?;
        let id = self.id_in(&prior.value)?;
        let Some(unseen) = &prior.private.unseen else {
            let body = azure.arm.refresh(&id, &azure.deadline).await;
            return Ok(match body.map_err(failed_to("read", &id))? {
                Some(body) => Some(self.stored(session, &id, &body, prior)),
                None => self.modified(None, prior, &Json::Null),
            });
        };
        let body = find_new(azure, &id, unseen.lag_left()).await;
        let Some(body) = body.map_err(failed_to("read", &id))? else { return Ok(None) };
        if !unseen.accepted && !self.is_as_sent(session, &id, &body, prior) {
            warnings.push(Diagnostic::warning(
                format!("The {} is not ours", named(&id)),
                "Azure never confirmed the last apply's create, and the object that now has this \
                 name is not what it asked for. It leaves state, and stays in Azure.",
            ));
            return Ok(None);
        }
        // Only now is it known what the service filled in, if the create had no reply.
        let mut prior = prior.clone();
        prior.private = self.written(session, &id, &body, &prior).private;
        Ok(Some(self.stored(session, &id, &body, &prior)))
    }

    pub async fn import(&self, call: &Call<'_>, id: &str) -> Result<ArmState, Diagnostic> {
        let id = ArmId([self.definition.resource_type])
            .parse(id)
            .map_err(|why| Diagnostic::error("Invalid import id", why))?;
        let (id, body) = self.fetch(&call.azure, call.session, id).await?;
        Ok(self.stored(call.session, &id, &body, &ArmState::default()))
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
    pub fn stored(
        &self,
        session: &Session,
        id: &ResourceId,
        body: &Json,
        prior: &ArmState,
    ) -> ArmState {
        let value = self.state(session, id, body.clone(), &prior.value);
        let mut state = ArmState { value, private: prior.private.clone().after_read() };
        state.private.hide_filled(&self.fields, &mut state.value);
        self.modified(Some(state), prior, body).unwrap_or_default()
    }

    /// What to keep after our write of `planned` has led to this body.
    pub fn written(
        &self,
        session: &Session,
        id: &ResourceId,
        body: &Json,
        planned: &ArmState,
    ) -> ArmState {
        let echoed = self.state(session, id, body.clone(), &planned.value);
        let private = planned.private.after_write(&self.fields, &planned.value, &echoed);
        let state = ArmState { value: planned.value.resolved_from(&echoed), private };
        self.modified(Some(state), planned, body).unwrap_or_default()
    }

    fn modified(
        &self,
        mut state: Option<ArmState>,
        before: &ArmState,
        body: &Json,
    ) -> Option<ArmState> {
        self.rules.modify_state(&mut state, before, body);
        state
    }

    /// Whether a body is what a write of `planned` would lead to.
    pub fn is_as_sent(
        &self,
        session: &Session,
        id: &ResourceId,
        body: &Json,
        planned: &ArmState,
    ) -> bool {
        let ours = self.written(session, id, body, planned);
        self.fields.changed(&ours.value, &self.stored(session, id, body, &ours).value).is_empty()
    }
}
