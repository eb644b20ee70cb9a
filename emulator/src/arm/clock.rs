use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// The emulator's time, and the timers that have yet to fire.
pub struct Clock<T> {
    started: Timestamp,
    elapsed: Duration,
    /// How far the time that it shows is behind the machine's.
    pub lag: SignedDuration,
    /// The second part of the key keeps timers of one instant in the order that they were set.
    timers: BTreeMap<(Duration, u64), T>,
    scheduled: u64,
}

impl<T> Clock<T> {
    pub fn new(started: Timestamp) -> Self {
        Self {
            started,
            elapsed: Duration::ZERO,
            lag: SignedDuration::ZERO,
            timers: BTreeMap::new(),
            scheduled: 0,
        }
    }

    pub fn now(&self) -> Timestamp {
        self.after(Duration::ZERO)
    }

    pub fn after(&self, delay: Duration) -> Timestamp {
        let time = self.started.checked_add(self.elapsed.saturating_add(delay));
        time.and_then(|it| it.checked_sub(self.lag)).unwrap_or(Timestamp::MAX)
    }

    pub fn started(&self) -> Timestamp {
        self.started
    }

    pub fn elapsed_ms(&self) -> i64 {
        self.elapsed.as_millis().try_into().unwrap_or(i64::MAX)
    }

    pub fn schedule(&mut self, delay: Duration, timer: T) {
        self.scheduled += 1;
        self.timers.insert((self.elapsed.saturating_add(delay), self.scheduled), timer);
    }

    /// Moves to the next timer that is due by `limit` and returns it, or else moves to `limit`.
    pub fn next_due(&mut self, limit: Duration) -> Option<T> {
        let limit = limit.max(self.elapsed);
        let due = self.timers.first_entry().filter(|entry| entry.key().0 <= limit);
        self.elapsed = due.as_ref().map_or(limit, |entry| entry.key().0);
        due.map(|entry| entry.remove())
    }
}
