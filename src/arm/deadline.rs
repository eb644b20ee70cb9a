//! Time limits, cancellation and the pauses between polls.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Error;

/// Stands in for limits too long to add to the clock.
const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// When to give up: after a time, or as soon as the work is cancelled.
#[derive(Clone, Debug)]
pub struct Deadline {
    at: Instant,
    limit: Duration,
    cancel: CancellationToken,
}

impl Deadline {
    /// A deadline that passes `limit` from now.
    pub fn new(limit: Duration, cancel: CancellationToken) -> Self {
        Self { at: Instant::now() + limit.min(TEN_YEARS), limit, cancel }
    }

    /// This deadline, or `limit` from now if that is sooner.
    pub fn limited_to(&self, limit: Duration) -> Self {
        let limited = Self::new(limit, self.cancel.clone());
        if limited.at < self.at { limited } else { self.clone() }
    }

    /// The time that was allowed in all.
    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// Whether the work is cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Fails if the deadline has passed or the work is cancelled.
    pub fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() {
            Err(Error::Cancelled)
        } else if Instant::now() >= self.at {
            Err(self.timed_out())
        } else {
            Ok(())
        }
    }

    /// Sleeps, unless the deadline comes first.
    pub async fn sleep(&self, duration: Duration) -> Result<(), Error> {
        self.run(sleep(duration)).await
    }

    /// Runs a future to its end, or drops it at the deadline.
    pub async fn run<T>(&self, future: impl Future<Output = T>) -> Result<T, Error> {
        self.check()?;
        tokio::select! {
            biased;
            output = future => Ok(output),
            () = self.cancel.cancelled() => Err(Error::Cancelled),
            () = sleep_until(self.at) => Err(self.timed_out()),
        }
    }

    /// Like [`run`](Self::run), but a future that has begun may go on for `grace` longer.
    pub(super) async fn run_with_grace<T>(
        &self,
        grace: Duration,
        future: impl Future<Output = T>,
    ) -> Result<T, Error> {
        self.check()?;
        let mut future = std::pin::pin!(future);
        match self.run(&mut future).await {
            Err(stopped) => timeout(grace, future).await.map_err(|_| stopped),
            finished => finished,
        }
    }

    fn timed_out(&self) -> Error {
        Error::TimedOut { after: self.limit, last: None }
    }
}

/// The pauses of a polling loop: a sixth of the time waited so far, from 0.15 s to 30 s.
///
/// So the end of any wait is noticed soon for its length, and a whole day costs 3,000 reads.
#[derive(Clone, Debug)]
pub struct Poll {
    started: Instant,
    head_start: Duration,
}

impl Poll {
    const SHORTEST: Duration = Duration::from_millis(150);
    pub(super) const LONGEST: Duration = Duration::from_secs(30);

    /// Starts the clock.
    pub fn new() -> Self {
        Self::after(Duration::ZERO)
    }

    /// Starts the clock on work that has been going on for so long already.
    pub fn after(head_start: Duration) -> Self {
        Self { started: Instant::now(), head_start }
    }

    /// Sleeps until the next poll is due.
    pub async fn pause(&mut self, deadline: &Deadline) -> Result<(), Error> {
        deadline.sleep(self.next_pause()).await
    }

    fn next_pause(&self) -> Duration {
        Self::pause_after(self.elapsed().saturating_add(self.head_start))
    }

    /// The time since the loop began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn pause_after(waited: Duration) -> Duration {
        (waited / 6).clamp(Self::SHORTEST, Self::LONGEST)
    }
}

impl Default for Poll {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_is_a_minute_old_is_read_every_ten_seconds_at_most() {
        assert_eq!(Poll::new().next_pause(), Poll::SHORTEST);
        assert!(Poll::after(Duration::from_secs(60)).next_pause() >= Duration::from_secs(10));
        assert_eq!(Poll::after(Duration::MAX).next_pause(), Poll::LONGEST);
    }
}
