//! What was just learnt about a fleet, so that a thousand resources ask for it once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use crate::arm::{Deadline, Error, ResourceId};

/// Shorter than what is left of any token, and than it takes to build a hub again.
const LIFETIME: Duration = Duration::from_secs(30);

/// An answer, with the time from when it was asked for until it expires.
type Slot<T> = Arc<Mutex<Option<(Range<Instant>, T)>>>;

/// One answer for each fleet. A failure is an answer too, so that only one caller waits for it.
pub struct Recent<T> {
    answers: Mutex<HashMap<ResourceId, Slot<T>>>,
    /// How long an answer lasts that took so long to get.
    lifetime: fn(Duration) -> Duration,
}

impl<T> Recent<T> {
    /// For guards: asking again takes at most a tenth of the time.
    pub fn brief() -> Self {
        Self { lifetime: |took| (took * 10).min(LIFETIME), ..Self::default() }
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { answers: Mutex::default(), lifetime: |_| LIFETIME }
    }
}

impl<T: Clone, E: Clone + From<Error>> Recent<Result<T, E>> {
    /// The recent answer, or else that of `ask`, which must keep to `deadline`. Other callers wait
    /// for it meanwhile. If this caller runs out of time, the next one asks for itself.
    pub async fn get(
        &self,
        fleet: &ResourceId,
        deadline: &Deadline,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.get_if(|time| Instant::now() < time.end, fleet, deadline, ask).await
    }

    /// The same, but an answer is shared only if it was asked for after this call.
    pub async fn get_fresh(
        &self,
        fleet: &ResourceId,
        deadline: &Deadline,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let called = Instant::now();
        self.get_if(|time| called < time.start, fleet, deadline, ask).await
    }

    async fn get_if(
        &self,
        serves: impl Fn(&Range<Instant>) -> bool,
        fleet: &ResourceId,
        deadline: &Deadline,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let slot = Arc::clone(self.answers.lock().await.entry(fleet.clone()).or_default());
        let mut slot = deadline.run(slot.lock()).await?;
        if let Some((_, answer)) = slot.as_ref().filter(|(time, _)| serves(time)) {
            return answer.clone();
        }
        let asked = Instant::now();
        let answer = ask.await;
        if answer.is_ok() || deadline.check().is_ok() {
            let expiry = Instant::now() + (self.lifetime)(asked.elapsed());
            *slot = Some((asked..expiry, answer.clone()));
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use tokio_util::sync::CancellationToken;

    use super::*;

    #[tokio::test]
    async fn a_refusal_is_shared_and_a_timeout_is_not() {
        let fleet = ResourceId::new("s", "rg", "Microsoft.ContainerService/fleets", "a");
        let patient = Deadline::new(Duration::MAX, CancellationToken::new());
        let hasty = patient.limited_to(Duration::from_millis(5));
        let recent = Recent::<Result<(), Error>>::default();
        let (first, second, third) = tokio::join!(
            biased;
            recent.get(&fleet, &hasty, hasty.run(pending())),
            recent.get(&fleet, &patient, ready(Err(Error::Setup("refused".into())))),
            recent.get(&fleet, &patient, ready(Ok(()))),
        );
        assert!(first.unwrap_err().is_timeout());
        assert_eq!([second, third].map(|it| it.unwrap_err().to_string()), ["refused"; 2]);
    }

    #[tokio::test]
    async fn those_who_need_a_fresh_answer_share_the_one_after_the_one_under_way() {
        let fleet = ResourceId::new("s", "rg", "Microsoft.ContainerService/fleets", "a");
        let deadline = Deadline::new(Duration::MAX, CancellationToken::new());
        let recent = Recent::<Result<u8, Error>>::default();
        let ask = |answer| {
            recent.get_fresh(&fleet, &deadline, async move {
                tokio::time::sleep(Duration::from_millis(2)).await;
                Ok(answer)
            })
        };
        let (first, second, third) = tokio::join!(biased; ask(1), ask(2), ask(3));
        assert_eq!([first, second, third, ask(4).await].map(Result::unwrap), [1, 2, 2, 4]);
    }
}
