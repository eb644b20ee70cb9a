//! Creating, changing and deleting an object, without taking over or overwriting another's work.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use super::object::unless_hub_is_gone;
use super::{Edit, HubObject, HubType};
use crate::arm::Poll;
use crate::fleet::lists::some_of;
use crate::hub::{Apply, HubError, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::session::Azure;
use crate::provider::session::hub::{NoAccess, within};

/// How long a hub that this apply has made may take to serve its APIs, and a new role to apply.
const WARM_UP: Duration = Duration::from_secs(5 * 60);

const IF_REPLACED: &str = "If this apply replaces it, create_before_destroy is the cause: the hub \
    holds one object of a name. Remove that setting from this resource and those that depend on \
    it.";

impl<T: HubType> HubObject<'_, T> {
    /// The object that is in the place of a new one.
    pub async fn find_to_create(&self) -> Result<Option<Object>, Diagnostic> {
        self.find_lasting().await.map_err(self.failed_to("create"))
    }

    /// Makes the object. If one is `existing`, the error ends with `import_block`.
    pub async fn create(
        &self,
        existing: Option<Object>,
        planned: &Value,
        import_block: &str,
    ) -> Result<Object, Diagnostic> {
        if let Some(existing) = existing {
            self.refuse_if_azures(&existing)?;
            let error = self.already_exists(import_block);
            return Err(if existing.is_written_by_us { error.and(IF_REPLACED) } else { error });
        }
        let (spec, metadata) = (self.spec(planned), self.view(planned)["metadata"].take());
        let trial =
            self.apply(&spec, metadata.clone(), Apply { dry_run: true, force: false }).await;
        self.check_stored(&trial.map_err(self.create_failed(import_block))?, planned)?;
        match self.apply(&spec, metadata, Apply::default()).await {
            // The hub may have the object all the same. It must not be left with nothing in state.
            Err(silence) if silence.may_have_applied() => match self.for_cleanup().await {
                Some(live) if live.is_written_by_us => Ok(live),
                _ => Err(self.failed_to("create")(silence)),
            },
            answered => answered.map_err(self.create_failed(import_block)),
        }
    }

    /// The object that an update starts from. Fails if an argument is now neither as the plan found
    /// it nor as the plan wants it.
    pub async fn find_as_planned(
        &self,
        prior: &Value,
        planned: &Value,
    ) -> Result<Object, Diagnostic> {
        let live = self.get().await.map_err(self.failed_to("update"))?;
        let live = live.filter(|it| !it.is_deleting);
        let live = live.ok_or_else(|| self.overtaken("It has been deleted"))?;
        self.refuse_if_azures(&live)?;
        let current = self.state(&live, prior);
        let mut moved = self.fields.changed(prior, &current);
        moved.retain(|field| !field.same(current.get(field.name), planned.get(field.name)));
        if moved.is_empty() {
            return Ok(live);
        }
        let names = some_of(moved.iter().map(|field| field.name));
        Err(self.overtaken(&format!("Something else has changed its {names}")))
    }

    /// Makes `live`, which [`HubObject::find_as_planned`] gave, say what `planned` says.
    pub async fn update(
        &self,
        mut live: Object,
        prior: &Value,
        planned: &Value,
    ) -> Result<Object, Diagnostic> {
        let mut poll = Poll::new();
        while !self.differences(&live, planned).is_empty() {
            match self.write_over(&live, planned).await {
                // The hub's controllers write too. The next read shows whether an argument moved.
                Err(NoAccess::Hub(error)) if error.is_conflict() => {
                    self.pause(&mut poll).await.map_err(self.failed_to("update"))?;
                    live = self.find_as_planned(prior, planned).await?;
                }
                written => {
                    let written = written.map_err(self.failed_to("update"))?;
                    return self.check_stored(&written, planned).map(|()| written);
                }
            }
        }
        Ok(live)
    }

    /// Sets or removes annotations, unless `live` has them so. That starts no rollout.
    pub async fn annotate(
        &self,
        azure: &Azure<'_>,
        live: &Object,
        annotations: &[(&str, Option<String>)],
    ) -> Result<(), Diagnostic> {
        if live.has_annotations(annotations) {
            return Ok(());
        }
        let annotations = Json::from_iter(annotations.iter().cloned());
        let patch = json!({ "metadata": { "uid": live.uid, "annotations": annotations } });
        let write = async { within(azure, self.api().await?.merge(&live.name, &patch)).await };
        write.await.map(|IgnoredAny| ()).map_err(self.failed_to("annotate"))
    }

    /// The object that a delete starts from, unless it is gone.
    pub async fn find_to_delete(&self) -> Result<Option<Object>, Diagnostic> {
        let live = unless_hub_is_gone(self.get().await).map_err(self.failed_to("delete"))?;
        live.iter().try_for_each(|live| self.refuse_if_azures(live))?;
        Ok(live)
    }

    /// Deletes the object, however it has changed.
    pub async fn delete(&self) -> Result<(), Diagnostic> {
        while let Some(live) = self.find_to_delete().await?
            && !self.delete_unchanged(&live).await?
        {}
        Ok(())
    }

    /// Deletes `live` and waits for its finalizers. Gives false, after a pause, if the object has
    /// changed since it was read, so that the caller can look at it again.
    pub async fn delete_unchanged(&self, live: &Object) -> Result<bool, Diagnostic> {
        let mut poll = Poll::new();
        let api = self.api().await.map_err(self.failed_to("delete"))?;
        match within(&self.azure, api.delete(&live.name, Some(&live.resource_version))).await {
            Err(NoAccess::Hub(error)) if error.is_conflict() => {
                return self
                    .pause(&mut poll)
                    .await
                    .map(|()| false)
                    .map_err(self.failed_to("delete"));
            }
            answered => answered.map_err(self.failed_to("delete"))?,
        }
        let mut last_seen = live.clone();
        loop {
            match self.poll(&mut poll, &live.uid).await {
                Ok(Some(held)) => last_seen = held,
                Ok(None) => return Ok(true),
                Err(why) => {
                    return Err(self.failed_to("delete")(why).and(format!(
                        "The hub has accepted the delete, and was still waiting for these \
                         finalizers: {}. A member that is offline can hold them up. Run the \
                         destroy again to wait on.",
                        some_of(&last_seen.finalizers)
                    )));
                }
            }
        }
    }

    /// The object after the next pause of a wait, if it is still the one with this `uid`. A hub
    /// that fails for a while is asked again.
    pub async fn poll(&self, poll: &mut Poll, uid: &str) -> Result<Option<Object>, NoAccess> {
        loop {
            self.pause(poll).await?;
            match self.get().await {
                Err(NoAccess::Hub(error)) if error.is_transient() => {
                    tracing::warn!("still waiting for {}: {error}", self.address);
                }
                found => return Ok(found?.filter(|live| live.uid == uid)),
            }
        }
    }

    /// The object, unless it is on its way out, in which case this waits until it has gone.
    async fn find_lasting(&self) -> Result<Option<Object>, NoAccess> {
        let is_hub_new = self.azure.arm.has_written(&self.address.fleet);
        let mut poll = Poll::new();
        loop {
            match self.get().await {
                Ok(Some(live)) if live.is_deleting => {}
                Err(NoAccess::Hub(
                    HubError::NotServed(_)
                    | HubError::MissingRole(_)
                    | HubError::Unreachable { .. },
                )) if is_hub_new
                    && poll.elapsed() < WARM_UP.min(self.azure.deadline.limit() / 2) => {}
                found => return found,
            }
            self.pause(&mut poll).await?;
        }
    }

    async fn write_over(&self, live: &Object, planned: &Value) -> Result<Object, NoAccess> {
        // Spelled as planned, so that neither a default nor another spelling looks like a change.
        let before = self.spec(&self.state(live, planned));
        let mut edit = Edit { live: &live.spec, before, after: self.spec(planned) };
        T::revise(&mut edit);
        let mut condition = json!({ "resourceVersion": live.resource_version });
        if let Some(spec) = edit.removing_patch() {
            let patch = json!({ "metadata": condition, "spec": spec });
            within(&self.azure, self.api().await?.merge::<IgnoredAny>(&live.name, &patch)).await?;
            // The change is made, and the apply only records that the fields are ours.
            condition = json!({});
        }
        condition["uid"] = json!(live.uid);
        condition["labels"] = self.view(planned)["metadata"]["labels"].take();
        self.apply(&edit.after, condition, Apply { force: true, dry_run: false }).await
    }

    async fn apply(&self, spec: &Json, mut metadata: Json, how: Apply) -> Result<Object, NoAccess> {
        let (api, name) = (self.api().await?, &self.address.name);
        metadata["name"] = json!(name);
        metadata.as_object_mut().into_iter().for_each(|all| all.retain(|_, it| !it.is_null()));
        let object = json!({
            "apiVersion": api.api_version,
            "kind": self.address.kind.name,
            "metadata": metadata,
            "spec": spec,
        });
        within(&self.azure, api.apply(name, &object, how)).await
    }

    fn view(&self, value: &Value) -> Json {
        let mut view = json!({});
        self.fields.write(value, &mut view);
        view
    }

    /// The `spec` that is sent for a state or a plan.
    pub fn spec(&self, value: &Value) -> Json {
        T::spec(self.view(value)["spec"].take(), self.address.namespace.is_some())
    }

    /// The arguments in which `live` is not as `planned`.
    fn differences(&self, live: &Object, planned: &Value) -> Vec<&'static str> {
        let changed = self.fields.changed(&self.state(live, planned), planned);
        changed.iter().map(|field| field.name).collect()
    }

    /// A hub's webhook may change what it is sent, and no argument may be dropped in silence.
    fn check_stored(&self, stored: &Object, planned: &Value) -> Result<(), Diagnostic> {
        let differences = self.differences(stored, planned);
        if differences.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(
            format!("The hub does not store the {} as it is written", self.address),
            format!("It changes or drops this part of it: {}.", some_of(differences)),
        ))
    }

    /// The object, if a short read that Ctrl-C does not end can find it.
    async fn for_cleanup(&self) -> Option<Object> {
        let api = self.api().await.ok()?;
        within(&self.azure.for_cleanup(), api.get(&self.address.name)).await.ok()?
    }

    async fn pause(&self, poll: &mut Poll) -> Result<(), NoAccess> {
        Ok(poll.pause(&self.azure.deadline).await?)
    }

    fn create_failed(&self, import_block: &str) -> impl FnOnce(NoAccess) -> Diagnostic {
        move |why| match &why {
            NoAccess::Hub(error) if error.is_conflict() => self.already_exists(import_block),
            NoAccess::Hub(HubError::NotFound(_)) => self.failed_to("create")(why).and(
                "Make the namespace on the hub first. If this apply makes it, refer to that \
                 resource in namespace, or add depends_on.",
            ),
            _ => self.failed_to("create")(why),
        }
    }

    fn already_exists(&self, import_block: &str) -> Diagnostic {
        Diagnostic::error(
            format!("The {} already exists", self.address),
            "It was left as it is. To manage it, add this block with the address shown above:",
        )
        .and(import_block)
    }

    fn overtaken(&self, what_happened: &str) -> Diagnostic {
        Diagnostic::error(
            format!("The {} has changed since the plan", self.address),
            format!(
                "{what_happened}, so nothing was overwritten. Plan again to see the difference."
            ),
        )
    }
}
