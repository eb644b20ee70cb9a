//! What every managed resource does alike.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::{Call, ResourcePlan, ResourceType, State, state};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Plan, Provider, Resource, Stored, Value};
use crate::provider::schema::{Declared, Fields, Timeout};
use crate::provider::session::Session;

const STORED_TIMEOUT: &str = "A refresh goes by the timeouts block as it was last applied. To put \
    a longer read timeout in force, apply once with -refresh=false.";

pub const UNREADABLE_PRIVATE: &str = "The resource's private state cannot be read";

pub const RECOVERY: &str = "If a later release of the provider wrote it, use that release. If it \
    is damaged, restore an earlier version of the state, or run `terraform state rm` on this \
    resource and then import it.";

pub fn undecodable(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error(UNREADABLE_PRIVATE, format!("It cannot be decoded: {error}.")).and(RECOVERY)
}

type Decoded<P> = (State<P>, Unreadable);

/// A private state that could not be decoded, if there is one.
struct Unreadable(Option<Vec<u8>>);

impl Unreadable {
    /// A later release may be able to read it, so it is never overwritten.
    fn kept_in(&self, stored: impl Into<Stored>) -> Stored {
        let Stored { value, private } = stored.into();
        Stored { value, private: self.0.clone().unwrap_or(private) }
    }
}

/// Serves a type as the managed resource of this name.
pub fn serve<T: ResourceType>(provider: &mut Provider<Session>, name: &str, inner: T) {
    let fields = inner.fields().and([Timeout::block(T::TIMEOUTS)]);
    let (unplanned, handed_over) = Default::default();
    let shell = Shell { name: name.to_owned(), fields, inner, unplanned, handed_over };
    provider.resources.add(name, Box::new(shell));
}

struct Shell<T: ResourceType> {
    name: String,
    fields: Fields,
    inner: T,
    /// By place, the objects that were refreshed and have no plan yet. The CLI refreshes a tainted
    /// object, and then plans its successor as if nothing had been there.
    unplanned: Mutex<HashMap<String, State<T::Private>>>,
    /// By place, the objects that this apply's deletes have left to their successors.
    handed_over: Mutex<HashMap<String, State<T::Private>>>,
}

impl<T: ResourceType> Shell<T> {
    /// Starts the clock on an operation, with the limit that `value` sets.
    fn call<'a>(
        &'a self,
        session: &'a Session,
        operation: Timeout,
        value: &Value,
        warnings: &'a mut Diagnostics,
    ) -> Result<Call<'a>, Diagnostic> {
        let azure = session.azure(operation.among(T::TIMEOUTS).of(value))?;
        Ok(Call { session, azure, fields: &self.fields, warnings, type_name: &self.name })
    }

    fn decode(&self, stored: &Stored) -> Result<Decoded<T::Private>, Diagnostic> {
        let error = match State::decode(stored) {
            Ok(state) => return Ok((state, Unreadable(None))),
            Err(error) => error,
        };
        let private = T::unreadable_private().ok_or_else(|| undecodable(error))?;
        let state = State { value: stored.value.clone(), private };
        Ok((state, Unreadable(Some(stored.private.clone()))))
    }

    fn take_unplanned(&self, value: &Value) -> Option<State<T::Private>> {
        self.unplanned.lock().remove(&self.inner.place(value)?)
    }
}

impl<T: ResourceType> Declared for Shell<T> {
    fn description(&self) -> String {
        self.inner.description().to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

#[async_trait]
impl<T: ResourceType> Resource<Session> for Shell<T> {
    fn version(&self) -> i64 {
        self.inner.state_upgrades().len().try_into().unwrap_or(i64::MAX)
    }

    fn upgrade(&self, version: i64, state: Json) -> Json {
        match usize::try_from(version).ok().and_then(|it| self.inner.state_upgrades().get(it)) {
            Some(upgrade) => upgrade(state),
            None => state,
        }
    }

    fn complete(&self, state: Value) -> Value {
        self.fields.completed(&state)
    }

    fn has_identity(&self) -> bool {
        T::HAS_IDENTITY
    }

    async fn read(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        session.pending.note_refresh();
        let (prior, unreadable) = self.decode(prior)?;
        let current = if let Some(warning) = session.cannot_refresh() {
            report.push(warning);
            Some(prior)
        } else {
            let mut call = self.call(session, Timeout::READ, &prior.value, report)?;
            let read = self.inner.read(&mut call, &prior).await;
            let has_timed_out = call.azure.deadline.check().is_err_and(|it| it.is_timeout());
            read.map_err(|error| if has_timed_out { error.and(STORED_TIMEOUT) } else { error })?
        };
        let placed =
            current.as_ref().and_then(|it| Some((self.inner.place(&it.value)?, it.clone())));
        self.unplanned.lock().extend(placed);
        Ok(current.map(|it| unreadable.kept_in(it)))
    }

    async fn plan(
        &self,
        session: &Session,
        prior: &Stored,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        let (fields, (prior, unreadable)) = (&self.fields, self.decode(prior)?);
        let is_new = prior.value.is_null();
        let refreshed = self.take_unplanned(if is_new { config } else { &prior.value });
        let takes_back =
            is_new && refreshed.as_ref().is_some_and(|it| self.inner.is_taken_back(it));
        let planned = fields.plan(config, &prior.value);
        let replace = if is_new { Vec::new() } else { fields.replacements(&prior.value, &planned) };
        let private = prior.private.clone();
        let mut plan = ResourcePlan {
            session,
            fields,
            config,
            prior: &prior.value,
            planned,
            private,
            replace,
            takes_back,
            report,
        };
        self.inner.modify_plan(&mut plan).await?;
        let ResourcePlan { planned, private, replace, .. } = plan;
        // The delete of a replacement gets the private state that was planned for its successor.
        let replaced = |_| State { value: prior.value.clone(), private: private.clone() };
        let deleted =
            if is_new { refreshed.filter(|_| !takes_back) } else { replace.first().map(replaced) };
        if let Some(deleted) = deleted {
            self.inner.plan_delete(session, &deleted, report).await?;
        }
        let planned = State { value: planned, private }.planned_after(&prior.private);
        Ok(Plan { planned: unreadable.kept_in(planned), replace })
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        self.take_unplanned(&prior.value);
        self.inner.plan_delete(session, &self.decode(prior)?.0, report).await
    }

    async fn create(
        &self,
        session: &Session,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let mut call = self.call(session, Timeout::CREATE, &planned.value, report)?;
        let planned = self.decode(planned)?.0;
        let place = self.inner.place(&planned.value);
        let outcome = match place.and_then(|place| self.handed_over.lock().remove(&place)) {
            Some(predecessor) => self.inner.take_over(&mut call, &predecessor, &planned).await,
            None => self.inner.create(&mut call, &planned).await,
        };
        session.clusters.forget();
        Ok(outcome?.into())
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let mut call = self.call(session, Timeout::UPDATE, &planned.value, report)?;
        let stored = state::before(planned, prior);
        let ((prior, _), (planned, unreadable)) = (self.decode(&stored)?, self.decode(planned)?);
        let outcome = self.inner.update(&mut call, &prior, &planned).await;
        session.clusters.forget();
        outcome.map(|it| unreadable.kept_in(it)).map_err(|Failure { diagnostic, remains }| {
            Failure::leaving(unreadable.kept_in(remains.map_or(stored, |it| *it)), diagnostic)
        })
    }

    async fn delete(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let mut call = self.call(session, Timeout::DELETE, &prior.value, report)?;
        let prior = self.decode(prior)?.0;
        match self.inner.place(&prior.value).filter(|_| self.inner.hands_over(&prior)) {
            Some(place) => _ = self.handed_over.lock().insert(place, prior),
            None => self.inner.delete(&mut call, &prior).await?,
        }
        Ok(())
    }

    async fn import(&self, session: &Session, id: &str) -> Result<Stored, Diagnostic> {
        // The read that follows an import gives its warnings.
        let mut warnings = Vec::new();
        let mut call = self.call(session, Timeout::READ, &Value::Null, &mut warnings)?;
        Ok(self.inner.import(&mut call, id).await?.into())
    }

    fn move_from(&self, source_type: &str, state: &Json) -> Result<Stored, Diagnostic> {
        Ok(self.inner.move_from(source_type, state)?.into())
    }
}
