//! Keeps requests within Resource Manager's token buckets, so that few are refused.
//!
//! Each subscription has a bucket for reads, one for writes and one for deletes. Nothing is held
//! back until a reply says how much is left, or refuses a request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::http::Reply;

/// Polls leave half of the reads to the calls that someone is waiting for, and to other programs.
const KEPT_FROM_POLLS: f64 = 125.0;
/// The bucket may be smaller than Azure documents, so polls always get a fifth of its refill.
const LONGEST_POLL_GAP: Duration = Duration::from_millis(200);
/// A waiting request looks again this often, since any reply may bring better news.
const RECHECK: Duration = Duration::from_millis(100);
/// The pause for everyone after a 429 that names none.
const DEFAULT_HOLD: Duration = Duration::from_millis(500);

/// What a request counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Read,
    /// A read that can wait.
    Poll,
    Write,
    Delete,
}

/// A bucket as Azure documents it.
#[derive(Clone, Copy)]
struct Limit {
    name: &'static str,
    size: f64,
    per_second: f64,
}

impl Lane {
    fn limit(self) -> Limit {
        match self {
            Self::Read | Self::Poll => Limit { name: "reads", size: 250.0, per_second: 25.0 },
            Self::Write => Limit { name: "writes", size: 200.0, per_second: 10.0 },
            Self::Delete => Limit { name: "deletes", size: 200.0, per_second: 10.0 },
        }
    }
}

#[derive(Default)]
pub(super) struct Pacer {
    buckets: Mutex<HashMap<(String, &'static str), Arc<Bucket>>>,
}

impl Pacer {
    /// Waits for a request's turn.
    pub async fn admit(&self, subscription: &str, lane: Lane) -> Permit {
        let bucket = self.bucket(subscription, lane);
        let (queue, kept) = match lane {
            Lane::Poll => (&bucket.poll_queue, KEPT_FROM_POLLS),
            _ => (&bucket.queue, 0.0),
        };
        let _waiting = Arc::clone(&bucket.waiting);
        let _first_in_line = queue.lock().await;
        loop {
            let taken = bucket.level.lock().take(kept, Instant::now());
            match taken {
                Ok(ended_before) => return Permit { bucket: bucket.clone(), ended_before },
                Err(wait) => sleep(wait.min(RECHECK)).await,
            }
        }
    }

    /// Whether the subscription has used up most of its reads.
    pub fn reads_are_scarce(&self, subscription: &str) -> bool {
        let bucket = self.bucket(subscription, Lane::Read);
        let mut level = bucket.level.lock();
        level.refill(Instant::now());
        level.tokens < level.limit.size / 2.0
    }

    /// How many of the subscription's writes are waiting for their turn.
    pub fn queued_writes(&self, subscription: &str) -> usize {
        Arc::strong_count(&self.bucket(subscription, Lane::Write).waiting) - 1
    }

    fn bucket(&self, subscription: &str, lane: Lane) -> Arc<Bucket> {
        let limit = lane.limit();
        let mut buckets = self.buckets.lock();
        let bucket = buckets.entry((subscription.to_ascii_lowercase(), limit.name));
        bucket.or_insert_with(|| Arc::new(Bucket::new(limit))).clone()
    }
}

struct Bucket {
    level: Mutex<Level>,
    // These locks are fair, which makes each a first-come, first-served line.
    queue: tokio::sync::Mutex<()>,
    poll_queue: tokio::sync::Mutex<()>,
    /// Each request in either line holds a reference to this.
    waiting: Arc<()>,
}

impl Bucket {
    fn new(limit: Limit) -> Self {
        let level = Mutex::new(Level::new(limit, Instant::now()));
        Self {
            level,
            queue: Default::default(),
            poll_queue: Default::default(),
            waiting: Arc::default(),
        }
    }
}

/// Leave to send one request.
pub(super) struct Permit {
    bucket: Arc<Bucket>,
    /// How many requests had ended when it was given.
    ended_before: f64,
}

impl Permit {
    /// Learns from the request's reply.
    pub fn settle(self, reply: &Reply) {
        let mut level = self.bucket.level.lock();
        let name = level.limit.name;
        let remaining = ["", "global-"].into_iter().filter_map(|scope| {
            let header = format!("x-ms-ratelimit-remaining-subscription-{scope}{name}");
            reply.header(&header)?.parse::<u32>().ok()
        });
        let now = Instant::now();
        match (reply.status, reply.retry_after()) {
            (429, wait) => level.refused(wait.unwrap_or(DEFAULT_HOLD), now),
            (503, Some(wait)) => level.hold(wait, now),
            _ => level.served(remaining.min(), self.ended_before, now),
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.bucket.level.lock().end_request();
    }
}

/// Our estimate of one bucket.
struct Level {
    limit: Limit,
    /// Infinite until a reply says otherwise.
    tokens: f64,
    /// Below the documented rate when refusals show that others share the bucket.
    per_second: f64,
    in_flight: f64,
    ended: f64,
    updated: Instant,
    held_until: Instant,
    last_poll: Instant,
}

impl Level {
    fn new(limit: Limit, now: Instant) -> Self {
        let (tokens, per_second) = (f64::INFINITY, limit.per_second);
        Self {
            limit,
            tokens,
            per_second,
            in_flight: 0.0,
            ended: 0.0,
            updated: now,
            held_until: now,
            last_poll: now,
        }
    }

    fn refill(&mut self, now: Instant) {
        let gained = now.duration_since(self.updated).as_secs_f64() * self.per_second;
        self.tokens = (self.tokens + gained).min(self.limit.size).max(self.tokens);
        self.updated = now;
    }

    /// Takes a token if `kept` would remain, and says how many requests have ended so far. Otherwise
    /// it says how long to wait.
    fn take(&mut self, kept: f64, now: Instant) -> Result<f64, Duration> {
        self.refill(now);
        if now < self.held_until {
            return Err(self.held_until - now);
        }
        let is_overdue = now.duration_since(self.last_poll) >= LONGEST_POLL_GAP;
        let missing = if is_overdue { 1.0 } else { kept + 1.0 } - self.tokens;
        if missing > 0.0 {
            return Err(Duration::from_secs_f64(missing / self.per_second));
        }
        self.tokens -= 1.0;
        self.in_flight += 1.0;
        if kept > 0.0 {
            self.last_poll = now;
        }
        Ok(self.ended)
    }

    fn end_request(&mut self) {
        (self.in_flight, self.ended) = (self.in_flight - 1.0, self.ended + 1.0);
    }

    fn served(&mut self, remaining: Option<u32>, ended_before: f64, now: Instant) {
        self.refill(now);
        let documented = self.limit.per_second;
        self.per_second = (self.per_second + documented / 100.0).min(documented);
        if let Some(remaining) = remaining {
            // The other requests on the wire may not have been counted yet.
            let most = f64::from(remaining) - (self.in_flight - 1.0);
            // Nor may those whose replies have overtaken this one.
            let least = most - (self.ended - ended_before);
            self.tokens = self.tokens.max(least).min(most);
        }
    }

    fn refused(&mut self, wait: Duration, now: Instant) {
        self.refill(now);
        // Requests that were on the wire together are one refusal, not many.
        if now >= self.held_until {
            self.per_second = (self.per_second * 0.75).max(self.limit.per_second / 10.0);
        }
        self.tokens = 0.0;
        self.hold(wait, now);
    }

    fn hold(&mut self, wait: Duration, now: Instant) {
        self.held_until = self.held_until.max(now + wait);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn burst(level: &mut Level, kept: f64, now: Instant) -> usize {
        (0..10_000).take_while(|_| level.take(kept, now).is_ok()).count()
    }

    #[test]
    fn nothing_is_held_back_until_a_reply_names_a_limit() {
        let now = Instant::now();
        assert_eq!(burst(&mut Level::new(Lane::Write.limit(), now), 0.0, now), 10_000);
    }

    #[test]
    fn requests_use_what_remains_and_then_follow_the_refill() {
        let now = Instant::now();
        let mut level = Level::new(Lane::Write.limit(), now);
        (0..3).for_each(|_| _ = level.take(0.0, now).unwrap());
        level.served(Some(7), 0.0, now);
        assert_eq!(burst(&mut level, 0.0, now), 5);
        assert_eq!(burst(&mut level, 0.0, now + 2 * SECOND), 20);
        assert_eq!(burst(&mut level, 0.0, now + 3600 * SECOND), 200);
    }

    #[test]
    fn a_reply_that_others_have_overtaken_gives_back_none_of_their_tokens() {
        let now = Instant::now();
        let mut level = Level::new(Lane::Write.limit(), now);
        let mut answer = |remaining: &[u32]| {
            let permits = Vec::from_iter(remaining.iter().map(|_| level.take(0.0, now).unwrap()));
            for (remaining, ended_before) in remaining.iter().zip(permits) {
                level.served(Some(*remaining), ended_before, now);
                level.end_request();
            }
            level.tokens
        };
        assert_eq!(answer(&[5]), 5.0);
        assert_eq!(answer(&[2, 3, 4]), 2.0);
        // A reply that nothing has overtaken is believed, even if it brings better news.
        assert_eq!(answer(&[50]), 50.0);
    }

    #[test]
    fn polls_leave_half_of_the_reads_for_other_calls() {
        let now = Instant::now();
        let mut level = Level::new(Lane::Read.limit(), now);
        level.take(0.0, now).unwrap();
        level.served(Some(129), 0.0, now);
        assert_eq!(burst(&mut level, KEPT_FROM_POLLS, now), 4);
        assert_eq!(burst(&mut level, 0.0, now), 250 / 2);
    }

    #[test]
    fn polls_go_on_slowly_in_a_small_bucket() {
        let now = Instant::now();
        let mut level = Level::new(Lane::Read.limit(), now);
        level.take(0.0, now).unwrap();
        level.served(Some(30), 0.0, now);
        let tenths = (1..=10).map(|it| burst(&mut level, KEPT_FROM_POLLS, now + it * SECOND / 10));
        assert_eq!(tenths.sum::<usize>(), 5);
    }

    #[test]
    fn refusals_that_arrive_together_hold_everyone_and_slow_the_rate_once() {
        let now = Instant::now();
        let mut level = Level::new(Lane::Write.limit(), now);
        (0..50).for_each(|_| level.refused(4 * SECOND, now));
        assert_eq!(level.take(0.0, now + 3 * SECOND), Err(SECOND));
        assert_eq!(burst(&mut level, 0.0, now + 4 * SECOND), 30);
    }
}
