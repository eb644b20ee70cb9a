//! The objects of one kind on a hub: finding where they are served, reading and writing them.

use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::{ObjectMeta, Request};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{Hub, HubError};
use crate::fleet::json::or_default;

/// The name under which the hub records the fields that this provider writes.
pub const FIELD_MANAGER: &str = "aksfleet";
const PAGE_SIZE: u32 = 500;
/// For the objects that take a few kilobytes at most, of which a hub has one for each member.
const LARGE_PAGE_SIZE: u32 = 2500;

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
    kind: &'static str,
    collection: Request,
    page_size: u32,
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
struct Metadata {
    metadata: ObjectMeta,
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct Page<T> {
    /// Null in an empty list of metadata.
    #[serde(deserialize_with = "or_default")]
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
                let (hub, kind) = (self.clone(), kind.name);
                return Ok(Api { hub, api_version, kind, collection, page_size: PAGE_SIZE });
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
        self.read_pages(label_selector, self.page_size, Request::list).await
    }

    /// The same without all but their metadata, which for a snapshot leaves its secrets on the hub.
    pub async fn list_metadata(
        &self,
        label_selector: Option<&str>,
    ) -> Result<Vec<ObjectMeta>, HubError> {
        let all = self.read_pages(label_selector, LARGE_PAGE_SIZE, Request::list_metadata).await?;
        Ok(all.into_iter().map(|Metadata { metadata }| metadata).collect())
    }

    pub(super) fn in_large_pages(self) -> Self {
        Self { page_size: LARGE_PAGE_SIZE, ..self }
    }

    async fn read_pages<T: DeserializeOwned + Send + 'static>(
        &self,
        label_selector: Option<&str>,
        page_size: u32,
        request: fn(
            &Request,
            &ListParams,
        ) -> Result<super::client::Request, kube::core::request::Error>,
    ) -> Result<Vec<T>, HubError> {
        let label_selector = label_selector.map(str::to_owned);
        let mut next = ListParams { label_selector, ..ListParams::default() }.limit(page_size);
        let mut objects = Vec::new();
        loop {
            let page: Page<T> = self.hub.send(request(&self.collection, &next)).await?;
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

    /// Makes an object, unless its name is taken.
    pub(super) async fn create(&self, metadata: Value, spec: Value) -> Result<(), HubError> {
        let object = json!({ "apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, "spec": spec });
        let options = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), dry_run: false };
        let request = self.collection.create(&options, object.to_string().into_bytes());
        self.hub.send(request).await.map(|IgnoredAny| ())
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

    pub(super) async fn merge_status(&self, name: &str, patch: &Value) -> Result<(), HubError> {
        let (options, patch) = (PatchParams::apply(FIELD_MANAGER), Patch::Merge(patch));
        let request = self.collection.patch_subresource("status", name, &options, &patch);
        self.hub.send(request).await.map(|IgnoredAny| ())
    }

    /// Asks for the delete of the object, if it is still at any `resource_version`. Finalizers may
    /// hold it for a while.
    pub async fn delete(&self, name: &str, resource_version: Option<&str>) -> Result<(), HubError> {
        let condition =
            Preconditions { resource_version: resource_version.map(str::to_owned), uid: None };
        let request =
            self.collection.delete(name, &DeleteParams::default().preconditions(condition));
        match self.hub.send::<IgnoredAny>(request).await {
            Err(HubError::NotFound(_)) => Ok(()),
            answered => answered.map(drop),
        }
    }
}
