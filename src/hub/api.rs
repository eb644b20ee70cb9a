//! The objects of one kind on a hub: finding where they are served, reading and writing them.

use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, Preconditions};
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{Hub, HubError};

/// The name under which the hub records the fields that this provider writes.
pub const FIELD_MANAGER: &str = "aksfleet";
const PAGE_SIZE: u32 = 250;

/// A kind of object, with the `apiVersion`s at which it can be used, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub api_versions: &'static [&'static str],
}

/// A kind, as the hub's discovery describes it.
#[derive(Clone, Debug, Deserialize)]
pub struct Resource {
    /// Its name in URLs.
    name: String,
    pub kind: String,
    pub namespaced: bool,
}

/// The objects of one kind, in one namespace or in all.
#[derive(Clone)]
pub struct Api {
    hub: Hub,
    /// The version at which the hub serves the kind.
    pub api_version: &'static str,
    collection: Request,
}

/// How a server-side apply treats fields that others own, and whether it is stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Apply {
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Deserialize)]
struct ResourceList {
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    metadata: kube::core::ListMeta,
}

impl Hub {
    /// The objects of `kind`, at the best version that the hub serves.
    pub async fn api(&self, kind: Kind, namespace: Option<&str>) -> Result<Api, HubError> {
        // Asking beats trying each in turn: a hub answers 403, not 404, for an API that it lacks
        // when the caller has no role for it.
        for api_version in kind.api_versions {
            if let Some(Resource { name, .. }) = self.discover(api_version, kind.name).await? {
                let scope = namespace.map(|it| format!("/namespaces/{it}")).unwrap_or_default();
                let collection = Request::new(format!("{}{scope}/{name}", root(api_version)));
                return Ok(Api { hub: self.clone(), api_version, collection });
            }
        }
        Err(HubError::NotServed(kind.name))
    }

    /// How the hub serves `kind`, in any letter case, if it does. An absence is never remembered,
    /// since a new hub gains its APIs one by one.
    pub async fn discover(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Resource>, HubError> {
        let find = |resources: &Vec<Resource>| {
            let mut kinds = resources.iter().filter(|it| !it.name.contains('/'));
            kinds.find(|it| it.kind.eq_ignore_ascii_case(kind)).cloned()
        };
        let mut served = self.served.lock().await;
        if let Some(known) = served.get(api_version).and_then(find) {
            return Ok(Some(known));
        }
        match self.send(http::Request::get(root(api_version)).body(Vec::new())).await {
            Ok(ResourceList { resources }) => {
                Ok(find(served.entry(api_version.to_owned()).insert_entry(resources).get()))
            }
            Err(error) if error.is_unknown_path() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Api {
    /// `None` only if the hub itself says that there is no such object.
    pub async fn get<T>(&self, name: &str) -> Result<Option<T>, HubError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        match self.hub.send(self.collection.get(name, &GetParams::default())).await {
            Err(HubError::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every object, or those that `label_selector` matches.
    pub async fn list<T>(&self, label_selector: Option<&str>) -> Result<Vec<T>, HubError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let label_selector = label_selector.map(str::to_owned);
        let mut next = ListParams { label_selector, ..ListParams::default() }.limit(PAGE_SIZE);
        let mut objects = Vec::new();
        loop {
            let page: Page<T> = self.hub.send(self.collection.list(&next)).await?;
            objects.extend(page.items);
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => next = next.continue_token(&token),
                None => return Ok(objects),
            }
        }
    }

    /// Fails unless this identity may list the objects.
    pub async fn check_access(&self) -> Result<(), HubError> {
        let one = self.collection.list(&ListParams::default().limit(1));
        self.hub.send::<Page<IgnoredAny>>(one).await.map(drop)
    }

    /// A server-side apply, which makes the object if there is none.
    pub async fn apply<T>(&self, name: &str, object: &Value, how: Apply) -> Result<T, HubError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let Apply { force, dry_run } = how;
        let options =
            PatchParams { force, dry_run, ..PatchParams::apply(FIELD_MANAGER) }.validation_strict();
        self.hub.send(self.collection.patch(name, &options, &Patch::Apply(object))).await
    }

    /// A JSON merge patch. A `resourceVersion` in it makes it conditional.
    pub async fn merge<T>(&self, name: &str, patch: &Value) -> Result<T, HubError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let options = PatchParams::apply(FIELD_MANAGER).validation_strict();
        self.hub.send(self.collection.patch(name, &options, &Patch::Merge(patch))).await
    }

    /// Asks for the delete of the object, if it is still at `resource_version`. Finalizers may
    /// hold it for a while.
    pub async fn delete(&self, name: &str, resource_version: &str) -> Result<(), HubError> {
        let condition =
            Preconditions { resource_version: Some(resource_version.to_owned()), uid: None };
        let request =
            self.collection.delete(name, &DeleteParams::default().preconditions(condition));
        match self.hub.send::<IgnoredAny>(request).await {
            Err(HubError::NotFound(_)) => Ok(()),
            answered => answered.map(drop),
        }
    }
}
