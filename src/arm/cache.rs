//! What a client remembers from one request to the next, so that it can save others.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use tokio::time::Instant;

use super::{Pages, ResourceId};

/// The parent, the collection's name and the API version.
type Key = (ResourceId, String, Arc<str>);

#[derive(Default)]
pub(super) struct Cache {
    pub listings: Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Listing>>>>,
    /// The top-level objects that we have written to or under. A write to one child can change
    /// another, and goes on after its reply, so their lists are never used again.
    pub written: Mutex<HashSet<ResourceId>>,
    pub batches: Mutex<HashMap<Key, Arc<Batch>>>,
    /// How long each kind of operation last took, by method and resource type.
    pub durations: Mutex<HashMap<(Method, String), Duration>>,
}

/// A list that serves refreshes.
pub(super) struct Listing {
    pub begun: Instant,
    pub refreshes: usize,
    /// `None` once the list has ended or failed.
    pub pages: Option<Pages>,
    /// JSON text by lower-case name. Text takes a tenth of the memory of a parsed object.
    pub unclaimed: HashMap<String, Box<str>>,
}

/// The creates in one collection. Each that is being followed holds a reference to it.
#[derive(Default)]
pub(super) struct Batch {
    pub state: Mutex<BatchState>,
    /// Held by the caller that makes a pass for all.
    pub turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct BatchState {
    pub last: Option<Pass>,
    pub is_given_up: bool,
    /// The names that a create has asked about. It may have taken one since the last pass.
    pub asked: HashSet<String>,
    pub last_asked: Option<Instant>,
    pub most_followed: usize,
}

/// One reading of the whole list.
pub(super) struct Pass {
    pub begun: Instant,
    pub pages: usize,
    /// JSON text by lower-case name.
    pub objects: HashMap<String, Box<str>>,
}
