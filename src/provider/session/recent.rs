//! What was just learnt about a fleet, so that a thousand resources ask for it once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use crate::arm::ResourceId;

/// Shorter than what is left of any token, and than it takes to build a hub again.
const LIFETIME: Duration = Duration::from_secs(30);

type Slot<T> = Arc<Mutex<Option<(Instant, T)>>>;

/// One answer for each fleet. A failure is an answer too, so that only one caller waits for it.
pub struct Recent<T>(Mutex<HashMap<ResourceId, Slot<T>>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Recent<T> {
    /// The recent answer, or else that of `ask`. Other callers wait for it meanwhile.
    pub async fn get(&self, fleet: &ResourceId, ask: impl Future<Output = T>) -> T {
        let slot = Arc::clone(self.0.lock().await.entry(fleet.clone()).or_default());
        let mut slot = slot.lock().await;
        if let Some((_, answer)) = slot.as_ref().filter(|(at, _)| at.elapsed() < LIFETIME) {
            return answer.clone();
        }
        let answer = ask.await;
        *slot = Some((Instant::now(), answer.clone()));
        answer
    }
}
