//! ARM's token buckets and the headers that report them.

use std::collections::HashMap;

use axum::http::Method;
use jiff::Timestamp;

use crate::http::{ArmError, Reply, Request};
use crate::settings::{Bucket, Throttle};

/// The subscription as a whole gets this many times one client's share.
const GLOBAL_FACTOR: u64 = 15;

struct Class {
    header: &'static str,
    global_header: &'static str,
    /// What Azure reports to a client that is far from its limit.
    idle: u64,
}

const READS: Class = Class {
    header: "x-ms-ratelimit-remaining-subscription-reads",
    global_header: "x-ms-ratelimit-remaining-subscription-global-reads",
    idle: 1099,
};
const WRITES: Class = Class {
    header: "x-ms-ratelimit-remaining-subscription-writes",
    global_header: "x-ms-ratelimit-remaining-subscription-global-writes",
    idle: 799,
};
const DELETES: Class = Class {
    header: "x-ms-ratelimit-remaining-subscription-deletes",
    global_header: "x-ms-ratelimit-remaining-subscription-global-deletes",
    idle: 799,
};

impl Class {
    fn report(&self, reply: Reply, remaining: u64) -> Reply {
        let global = (remaining + 1) * GLOBAL_FACTOR - 1;
        reply.header(self.header, remaining).header(self.global_header, global)
    }
}

struct Level {
    tokens: f64,
    at: Timestamp,
}

/// How full each bucket is, by subscription, client and class of request.
#[derive(Default)]
pub struct Buckets(HashMap<(String, String, &'static str), Level>);

impl Buckets {
    /// Takes a token and calls `serve`, or answers 429.
    pub fn spend(
        &mut self,
        request: &Request,
        client_id: &str,
        meter: Meter,
        serve: impl FnOnce() -> Reply,
    ) -> Reply {
        let Meter { class, bucket, now } = meter;
        let Some(bucket) = bucket else {
            return class.report(serve(), class.idle);
        };
        let (burst, rate) = (f64::from(bucket.burst.get()), f64::from(bucket.per_second.get()));
        let subscription = request.path.split('/').nth(2).unwrap_or_default().to_lowercase();
        let key = (subscription, client_id.to_owned(), class.header);
        let level = self.0.entry(key).or_insert(Level { tokens: burst, at: now });
        level.tokens = burst.min(level.tokens + now.duration_since(level.at).as_secs_f64() * rate);
        level.at = now;
        if level.tokens >= 1.0 {
            level.tokens -= 1.0;
            return class.report(serve(), level.tokens as u64);
        }
        // At least one token comes each second, and Retry-After counts in whole ones.
        let message = "The subscription's request limit is used up. Try again after 1 second.";
        let refusal = Reply::from(ArmError::new(429, "SubscriptionRequestsThrottled", message));
        class.report(refusal.retry_after(Some(1)), 0)
    }
}

/// The bucket that a request draws on, if throttling is on.
pub struct Meter {
    class: Class,
    bucket: Option<Bucket>,
    now: Timestamp,
}

impl Meter {
    pub fn new(throttle: &Throttle, method: &Method, now: Timestamp) -> Self {
        let (class, bucket) = match *method {
            Method::GET => (READS, throttle.reads),
            Method::DELETE => (DELETES, throttle.deletes),
            _ => (WRITES, throttle.writes),
        };
        Self { class, bucket: throttle.enabled.then_some(bucket), now }
    }
}
