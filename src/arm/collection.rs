//! What can be listed, and how far a list has been read.

use std::collections::HashSet;

use url::Url;

use super::ResourceId;

/// Objects that can be listed together.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(super) subscription: String,
    pub(super) path: Vec<String>,
    pub(super) parameters: Vec<(&'static str, String)>,
}

impl Collection {
    /// One kind of child, such as a fleet's `members`.
    pub fn children(parent: &ResourceId, collection: &str) -> Self {
        Self::new(parent.subscription(), parent.segments().chain([collection]))
    }

    /// Every object of a top-level type in a subscription.
    pub fn in_subscription(subscription: &str, resource_type: &str) -> Self {
        let scope = ["subscriptions", subscription, "providers"];
        Self::new(subscription, scope.into_iter().chain(resource_type.split('/')))
    }

    /// Every object of a top-level type in a resource group.
    pub fn in_group(subscription: &str, group: &str, resource_type: &str) -> Self {
        let scope = ["subscriptions", subscription, "resourceGroups", group, "providers"];
        Self::new(subscription, scope.into_iter().chain(resource_type.split('/')))
    }

    /// Only those that match a `$filter`, such as `state eq Pending`.
    pub fn filter(self, filter: impl Into<String>) -> Self {
        self.with("$filter", filter)
    }

    /// The same with a further parameter in its query.
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.parameters.push((name, value.into()));
        self
    }

    fn new<'a>(subscription: &str, path: impl Iterator<Item = &'a str>) -> Self {
        let path = path.map(str::to_owned).collect();
        Self { subscription: subscription.to_owned(), path, parameters: Vec::new() }
    }
}

/// A place in a list.
pub struct Pages {
    pub(super) collection: Collection,
    pub(super) next_link: Option<String>,
    pub(super) visited: HashSet<Url>,
    pub(super) bytes: usize,
}

impl Pages {
    /// The start of a list.
    pub fn new(collection: Collection) -> Self {
        Self { collection, next_link: None, visited: HashSet::new(), bytes: 0 }
    }

    /// How many pages have been read.
    pub fn count(&self) -> usize {
        self.visited.len()
    }

    /// Whether the last page has been read.
    pub fn is_done(&self) -> bool {
        self.count() > 0 && self.next_link.is_none()
    }
}
