use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::id::{Kind, ResourceId};
use crate::json::Json;

/// Every ARM object, in full. Each change gives the object a new ETag.
#[derive(Default)]
pub struct Store {
    /// Ordered so that the objects of one kind under one prefix are a range.
    objects: BTreeMap<(Kind, String), (ResourceId, Value)>,
    changes: u64,
}

fn key(id: &ResourceId) -> (Kind, String) {
    (id.kind, id.key().into())
}

impl Store {
    pub fn get(&self, id: &ResourceId) -> Option<&Value> {
        self.objects.get(&key(id)).map(|(_, body)| body)
    }

    /// The id as it was spelled when the object was made.
    pub fn spelling(&self, id: &ResourceId) -> Option<&ResourceId> {
        self.objects.get(&key(id)).map(|(id, _)| id)
    }

    pub fn put(&mut self, id: &ResourceId, body: Value) {
        self.objects.insert(key(id), (id.clone(), body));
        self.update(id, |body| {
            body.set("/id", id.to_string());
            body.set("/name", id.name.as_str());
            body.set("/type", id.kind.resource_type());
        });
    }

    /// Changes an object, if it exists.
    pub fn update(&mut self, id: &ResourceId, change: impl FnOnce(&mut Value)) -> Option<&Value> {
        let (_, body) = self.objects.get_mut(&key(id))?;
        self.changes += 1;
        body.set("/eTag", format!("\"{:08x}-0000-0700-0000-000000000000\"", self.changes));
        change(body);
        Some(body)
    }

    pub fn patch(&mut self, id: &ResourceId, patch: &Value) -> Option<&Value> {
        self.update(id, |body| body.merge(patch))
    }

    pub fn remove(&mut self, id: &ResourceId) -> Option<Value> {
        self.objects.remove(&key(id)).map(|(_, body)| body)
    }

    /// The objects whose key starts with `prefix`, in order, from the key `prefix + from` on.
    pub fn under<'a>(
        &'a self,
        kind: Kind,
        prefix: &str,
        from: &str,
    ) -> impl Iterator<Item = &'a (ResourceId, Value)> + use<'a> {
        let (first, end) = (format!("{prefix}{from}"), format!("{prefix}{}", char::MAX));
        self.objects.range((kind, first.min(end.clone()))..(kind, end)).map(|(_, object)| object)
    }

    /// The objects of one kind in the fleet that `id` is, or is in.
    pub fn children<'a>(
        &'a self,
        id: &ResourceId,
        kind: Kind,
    ) -> impl Iterator<Item = &'a (ResourceId, Value)> + use<'a> {
        self.under(kind, id.child(kind, "").key(), "")
    }

    pub fn child_ids(&self, id: &ResourceId, kind: Kind) -> Vec<ResourceId> {
        self.children(id, kind).map(|(id, _)| id.clone()).collect()
    }

    pub fn dump(&self) -> Vec<&Value> {
        let mut objects: Vec<_> = self.objects.values().collect();
        objects.sort_by_key(|(id, _)| id);
        objects.into_iter().map(|(_, body)| body).collect()
    }
}
