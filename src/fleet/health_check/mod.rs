//! Whether clusters have been healthy for long enough, judged from the history of their signals.
//!
//! Each signal gives the [`Incident`]s that it shows in a [`Window`], and those make a [`Reading`].

mod alerts;
mod availability;
mod series;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use alerts::{Alert, AlertFilter};
pub use availability::availability;
pub use series::{Bounds, CLUSTERS, Range, with_clusters};

use super::cluster::ClusterId;
use super::keyword::Keyword;
use super::spelling::start_of;

/// A signal may be out for this long, even under a shorter soak, before a person is called.
const LEAST_PATIENCE: SignedDuration = SignedDuration::from_hours(1);
const MOST_CAUSES: usize = 5;
const LONGEST_CAUSE: usize = 400;

/// The worse comes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Verdict {
    Healthy,
    Unknown,
    Unhealthy,
}

/// Which clusters a check looks at, and over what time.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// By member.
    pub clusters: BTreeMap<String, ClusterId>,
    pub from: Timestamp,
    pub to: Timestamp,
    /// How long they must be healthy. The window is no longer than this.
    pub soak: SignedDuration,
}

/// A time in which a signal did not show the clusters as healthy.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub verdict: Verdict,
    pub from: Timestamp,
    /// `None` while it lasts.
    pub until: Option<Timestamp>,
    /// A clause that names the cluster and the signal.
    pub cause: String,
}

/// What a check found at one time. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Reading {
    pub verdict: Verdict,
    /// From when the verdict is known to hold.
    pub since: Timestamp,
    pub at: Timestamp,
    soak: SignedDuration,
    /// The incidents that last, or else the last one that has ended.
    cause: Option<String>,
}

impl Window {
    /// The last `soak` before `now`, but nothing before `earliest`.
    pub fn new(
        clusters: BTreeMap<String, ClusterId>,
        earliest: Timestamp,
        soak: SignedDuration,
        now: Timestamp,
    ) -> Self {
        let from = now.checked_sub(soak).map_or(earliest, |from| from.max(earliest));
        Self { clusters, from, to: now, soak }
    }

    /// The incident of a signal that could not be read.
    pub fn unread(&self, cause: String) -> Incident {
        Incident { verdict: Verdict::Unknown, from: self.to, until: None, cause }
    }

    pub fn holds(&self, incident: &Incident) -> bool {
        incident.until.is_none_or(|until| until > self.from)
    }

    /// A member with its cluster, as a cause names them.
    fn name(member: &str, cluster: &ClusterId) -> String {
        match cluster.name() {
            own if own == member => format!("cluster {own:?}"),
            other => format!("cluster {other:?} of member {member:?}"),
        }
    }
}

impl Reading {
    /// The verdict at the end of the window.
    pub fn new(window: &Window, mut incidents: Vec<Incident>) -> Self {
        if window.clusters.is_empty() {
            let cause = "there is no cluster to look at".to_owned();
            incidents = vec![Incident { from: window.from, ..window.unread(cause) }];
        }
        incidents.retain(|it| window.holds(it));
        let lasting = incidents.iter().filter(|it| it.until.is_none());
        let verdict = lasting.clone().map(|it| it.verdict).max().unwrap_or(Verdict::Healthy);
        let worst: Vec<_> = lasting.filter(|it| it.verdict == verdict).collect();
        let (since, cause) = match worst.iter().map(|it| it.from).min() {
            Some(since) => (since, Some(causes(&worst))),
            None => {
                let last = incidents.iter().max_by_key(|it| it.until);
                (last.and_then(|it| it.until).unwrap_or(window.from), last.map(|it| causes(&[it])))
            }
        };
        Self { verdict, since, at: window.to, soak: window.soak, cause }
    }

    /// A signal that cannot be read has no history, so only the reading before tells since when.
    pub fn after(mut self, earlier: Option<&Self>) -> Self {
        let is_unknown = |it: &&Self| [it.verdict, self.verdict] == [Verdict::Unknown; 2];
        self.since = earlier.filter(is_unknown).map_or(self.since, |it| it.since.min(self.since));
        self
    }

    /// When the soak ends, if the clusters stay healthy.
    pub fn soak_end(&self) -> Option<Timestamp> {
        self.since.checked_add(self.soak).ok().filter(|_| self.verdict == Verdict::Healthy)
    }

    pub fn has_passed(&self) -> bool {
        self.soak_end().is_some_and(|end| end <= self.at)
    }

    /// Whether only a person can help: the clusters are unhealthy, or have long been out of sight.
    pub fn has_failed(&self) -> bool {
        match self.verdict {
            Verdict::Healthy => false,
            Verdict::Unknown => self.at.duration_since(self.since) >= self.soak.max(LEAST_PATIENCE),
            Verdict::Unhealthy => true,
        }
    }

    /// When to read the signals again.
    pub fn next_look(&self) -> Timestamp {
        let pause =
            (self.soak / 10).clamp(SignedDuration::from_secs(5), SignedDuration::from_mins(5));
        let routine = self.at.checked_add(pause).unwrap_or(self.at);
        self.soak_end().filter(|end| *end > self.at).map_or(routine, |end| end.min(routine))
    }
}

fn causes(incidents: &[&Incident]) -> String {
    let line = |it: &&Incident| start_of(&it.cause.replace(char::is_control, " "), LONGEST_CAUSE);
    let mut lines: Vec<_> = incidents.iter().take(MOST_CAUSES).map(line).collect();
    let more = incidents.len() - lines.len();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    lines.join("; ").trim_end_matches('.').to_owned()
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { verdict, since, soak, cause, .. } = self;
        match self.soak_end() {
            _ if self.has_passed() => write!(f, "Healthy for {soak:#}")?,
            Some(end) => write!(f, "Healthy since {since:.0}, so the soak ends at {end:.0}")?,
            None => write!(f, "{} since {since:.0}", verdict.as_str())?,
        }
        match (cause, verdict) {
            (None, _) => f.write_str("."),
            (Some(cause), Verdict::Healthy) => write!(f, " (before that, {cause})."),
            (Some(cause), _) => write!(f, ": {cause}."),
        }
    }
}

impl Keyword for Verdict {
    const ALL: &[Self] = &[Self::Healthy, Self::Unknown, Self::Unhealthy];

    fn as_str(self) -> &'static str {
        match self {
            Self::Healthy => "Healthy",
            Self::Unknown => "Unknown",
            Self::Unhealthy => "Unhealthy",
        }
    }
}

fn time(text: &serde_json::Value) -> Option<Timestamp> {
    text.as_str()?.parse().ok()
}
