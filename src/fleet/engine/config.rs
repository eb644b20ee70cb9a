//! What a configuration asks of the engine.

use jiff::{SignedDuration, Timestamp};

use crate::fleet::digest;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{GateAddress, Skip};
use crate::fleet::upgrade::{Request, clean_target};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub task: Task,
    /// The upgrade's name, from which its runs take theirs.
    pub name: String,
    /// `None` while a part of it is unknown.
    pub request: Option<Request>,
    pub image_selection: Option<String>,
    pub approvals: Vec<Block<GateAddress>>,
    pub skips: Vec<Block<Skip>>,
    pub health_checks: Vec<HealthCheck>,
    pub freezes: Vec<Freeze>,
    pub is_paused: bool,
    pub catches_up: bool,
    /// Whether a blocked cluster is left out, and so is no error.
    pub skips_blocked: bool,
    pub allows_failed_members: bool,
    pub max_retries: u32,
    /// Any text that changes when `triggers` does.
    pub triggers: String,
    /// The plan lacked a value that it needs to name clusters, so a new request waits for the next.
    pub is_blind: bool,
    /// This is the first apply after an import, which starts nothing.
    pub is_import: bool,
    /// When to stop following a run that goes on by itself.
    pub gives_up_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Task {
    /// Makes the runs that a request needs, and takes them as far as they go without a person.
    #[default]
    Upgrade,
    /// The same for a placement's objects, with staged runs.
    Release,
    /// The others act on one run that something else has written.
    Start(Goal),
    Approve(Goal),
    Skip,
    Stop,
}

/// What counts as success with one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    pub wait_for: WaitFor,
    /// Whether a stop is there to stay, and so is no failure.
    pub accepts_stop: bool,
}

/// How far to follow one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitFor {
    Started,
    /// To the end, or to the next open approval.
    Gate,
    Completed,
}

/// An `approve` or a `skip`.
#[derive(Clone, Debug)]
pub struct Block<T> {
    /// Its place among the blocks of its type.
    pub index: usize,
    /// The clean target of the runs that it counts for.
    pub target: String,
    /// What tells it from other blocks, from one commit to the next.
    pub key: String,
    pub item: T,
    /// Whether it also counts for the earlier hops of the request that ends at its target.
    pub all_hops: bool,
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HealthCheck {
    /// Its place among the checks.
    pub index: usize,
    /// It changes with what the check reads.
    pub key: String,
    pub gate: GateAddress,
    pub soak: SignedDuration,
}

/// A time in which no cluster starts.
#[derive(Clone, Copy, Debug)]
pub struct Freeze {
    pub start: Timestamp,
    pub end: Timestamp,
    /// An apply that ends this shortly before the start may be the last, and so stops the run.
    pub lead: SignedDuration,
}

impl Block<GateAddress> {
    pub fn approve(index: usize, target: &str, item: GateAddress) -> Self {
        let target = clean_target(target);
        let key = digest::of(&(&target, &item.position, &item.display_name), KEY_DIGITS);
        Self { index, target, key, item, all_hops: false, reference: None }
    }
}

impl Block<Skip> {
    pub fn skip(index: usize, target: &str, item: Skip) -> Self {
        let target = clean_target(target);
        Self {
            index,
            key: digest::of(&(&target, &item), KEY_DIGITS),
            target,
            item,
            all_hops: false,
            reference: None,
        }
    }
}

const KEY_DIGITS: usize = 12;

impl Task {
    pub fn is_for_one_run(self) -> bool {
        !matches!(self, Self::Upgrade | Self::Release)
    }
}

impl Config {
    /// The key and the target of every block.
    pub fn blocks(&self) -> impl Iterator<Item = (&String, &String)> {
        let skips = self.skips.iter().map(|it| (&it.key, &it.target));
        self.approvals.iter().map(|it| (&it.key, &it.target)).chain(skips)
    }
}

impl Keyword for WaitFor {
    const ALL: &[Self] = &[Self::Started, Self::Gate, Self::Completed];

    fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Gate => "gate",
            Self::Completed => "completed",
        }
    }
}
