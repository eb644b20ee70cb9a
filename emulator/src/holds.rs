//! Holds keep work from finishing until a test releases it.

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::pattern::Pattern;

/// What a hold stops.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Point {
    Operation,
    Start,
    Upgrade,
    Request,
    Reply,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    on: Point,
    #[serde(default)]
    path: Pattern,
    #[serde(default)]
    method: Pattern,
    name: Option<String>,
}

/// Something that a hold may match.
#[derive(Serialize)]
pub struct Subject {
    pub on: Point,
    pub method: String,
    pub path: String,
    /// An upgrade answers to its cluster's id as well as its member's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
}

impl Subject {
    pub fn new(on: Point, method: &str, path: impl ToString) -> Self {
        Self { on, method: method.into(), path: path.to_string(), cluster_id: None }
    }
}

enum Waiter<T> {
    Timer(T),
    /// Dropping the sender lets the request go on.
    Request(oneshot::Sender<()>),
}

/// The holds in force, and the timers (`T`) and requests that they keep.
pub struct Holds<T> {
    holds: Vec<Hold>,
    held: Vec<(Subject, Waiter<T>)>,
}

impl<T> Holds<T> {
    pub fn new() -> Self {
        Self { holds: Vec::new(), held: Vec::new() }
    }

    pub fn add(&mut self, holds: Vec<Hold>) {
        self.holds.extend(holds);
    }

    fn stops(&self, subject: &Subject) -> bool {
        self.holds.iter().any(|hold| {
            let mut ids = subject.cluster_id.iter().chain([&subject.path]);
            hold.on == subject.on
                && hold.method.matches(&subject.method)
                && ids.any(|id| hold.path.matches(id))
        })
    }

    /// Gives the timer back unless a hold keeps it.
    pub fn pass_timer(&mut self, subject: Subject, timer: T) -> Option<T> {
        if !self.stops(&subject) {
            return Some(timer);
        }
        self.held.push((subject, Waiter::Timer(timer)));
        None
    }

    /// What a request must wait for, if a hold stops it.
    pub fn stop_request(&mut self, subject: Subject) -> Option<oneshot::Receiver<()>> {
        self.stops(&subject).then(|| {
            let (sender, receiver) = oneshot::channel();
            self.held.push((subject, Waiter::Request(sender)));
            receiver
        })
    }

    /// What is held now, apart from requests whose client has gone.
    pub fn held(&self) -> Vec<&Subject> {
        let gone =
            |waiter: &Waiter<T>| matches!(waiter, Waiter::Request(sender) if sender.is_closed());
        self.held.iter().filter(|(_, waiter)| !gone(waiter)).map(|(subject, _)| subject).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.holds.iter().any(|hold| hold.name.as_deref() == Some(name))
    }

    /// Removes the named hold, or all of them, and returns the timers that may now fire.
    pub fn release(&mut self, name: Option<&str>) -> Vec<T> {
        self.holds.retain(|hold| name.is_some() && hold.name.as_deref() != name);
        let mut timers = Vec::new();
        for (subject, waiter) in std::mem::take(&mut self.held) {
            if self.stops(&subject) {
                self.held.push((subject, waiter));
            } else if let Waiter::Timer(timer) = waiter {
                timers.push(timer);
            }
        }
        timers
    }
}
