//! ARM objects as a managed resource.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::objects::Objects;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Plan, Resource, Stored, Value};
use crate::provider::schema::{Declared, Fields};
use crate::provider::session::Session;

impl Declared for Arc<Objects> {
    fn description(&self) -> String {
        self.definition.description.to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

#[async_trait]
impl Resource<Session> for Arc<Objects> {
    fn has_identity(&self) -> bool {
        true
    }

    async fn read(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        let current = self.refresh(session, prior, report).await?;
        Ok(current.inspect(|current| self.note_refreshed(&current.value)))
    }

    async fn plan(
        &self,
        session: &Session,
        prior: &Stored,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        if prior.value.is_null() {
            report.extend(self.predecessor_warnings(config));
        }
        Objects::plan(self, session, prior, config, report).await
    }

    fn plan_delete(&self, prior: &Value, report: &mut Diagnostics) {
        self.rules.plan_delete(prior, report);
    }

    async fn create(
        &self,
        session: &Session,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        Objects::create(self, session, &planned.value, report).await
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        Objects::update(self, session, prior, planned).await
    }

    async fn delete(&self, session: &Session, prior: &Stored) -> Result<(), Diagnostic> {
        Objects::delete(self, session, prior).await
    }

    async fn import(&self, session: &Session, id: &str) -> Result<Stored, Diagnostic> {
        Objects::import(self, session, id).await
    }

    fn move_from(&self, source_type: &str, state: &Json) -> Result<Stored, Diagnostic> {
        Objects::move_from(self, source_type, state)
    }
}
