//! How far a request has come with each member, and with many.

use std::fmt;

use crate::fleet::keyword::Keyword;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberState {
    /// It has made none of its hops, and is not in the middle of one.
    Pending,
    Upgrading,
    BetweenHops,
    Completed,
    Failed,
    Skipped,
}

/// How many members are in each state. It displays as `3 upgraded, 1 failed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub total: usize,
    pub upgrading: usize,
    pub between_hops: usize,
    pub completed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn add(&mut self, state: MemberState) {
        self.total += 1;
        match state {
            MemberState::Pending => {}
            MemberState::Upgrading => self.upgrading += 1,
            MemberState::BetweenHops => self.between_hops += 1,
            MemberState::Completed => self.completed += 1,
            MemberState::Failed => self.failed += 1,
            MemberState::Skipped => self.skipped += 1,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} upgraded", self.completed)?;
        let others = [
            (self.upgrading, "upgrading"),
            (self.between_hops, "between hops"),
            (self.skipped, "skipped"),
            (self.failed, "failed"),
        ];
        let mut others = others.into_iter().filter(|(count, _)| *count > 0);
        others.try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

impl Keyword for MemberState {
    const ALL: &[Self] = &[
        Self::Pending,
        Self::Upgrading,
        Self::BetweenHops,
        Self::Completed,
        Self::Failed,
        Self::Skipped,
    ];

    fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Upgrading => "Upgrading",
            Self::BetweenHops => "BetweenHops",
            Self::Completed => "Completed",
            Self::Failed => "Failed",
            Self::Skipped => "Skipped",
        }
    }
}
