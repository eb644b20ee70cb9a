//! Serves many creates under one object, such as a fleet's joins, from passes over their list.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::cache::{Batch, Pass};
use super::list::named_text;
use super::{Client, Collection, Deadline, Error, Pages, ResourceId};

/// So many creates at once, which is the CLI's default, are followed singly.
const FEW: usize = 10;
/// The time from one pass to the next, for each page of the list.
const GAP_PER_PAGE: Duration = Duration::from_millis(150);
/// A caller that waits for a pass looks this often at whether that still pays.
const RECHECK: Duration = Duration::from_millis(50);
/// When no create has begun for so long, the last ones are followed without delay.
const LULL: Duration = Duration::from_secs(1);
/// So many creates in all use up half of the reads, if each is polled.
const MANY: usize = 25;
/// A pass this young may say that a name is free. A write waits longer than that for its turn.
const FRESH: Duration = Duration::from_secs(5);
/// A list that is longer or slower is given up.
const MOST_PAGES: usize = 30;
const PASS_TIMEOUT: Duration = Duration::from_secs(20);

/// What a caller that wants a new look at its object does next.
enum Step {
    Done(Option<Value>),
    Wait,
    MakePass,
}

impl Client {
    /// Whether a pass that was just made, for other creates, shows that nothing has this id. It
    /// sends nothing. The create must still be conditional, since a list can leave an object out.
    pub fn is_known_to_be_free(&self, id: &ResourceId) -> bool {
        let Some(batch) = self.batch(id) else { return false };
        let (mut state, name) = (batch.state.lock(), id.name().to_lowercase());
        let lacks = |pass: &Pass| pass.begun.elapsed() < FRESH && !pass.objects.contains_key(&name);
        let is_free = state.last.as_ref().is_some_and(lacks);
        state.last_asked = Some(Instant::now());
        state.asked.insert(name) && is_free
    }

    /// Whether `id` is one of many creates under its parent.
    pub(super) fn is_one_of_many(&self, id: &ResourceId) -> bool {
        self.batch(id).is_some_and(|batch| batch.state.lock().asked.len() > MANY)
    }

    /// The batch that `id` is created in. The caller counts as one of it while it holds the result.
    pub(super) fn batch(&self, id: &ResourceId) -> Option<Arc<Batch>> {
        let key = (id.parent()?, id.collection().to_owned(), self.api_version.clone());
        Some(Arc::clone(self.shared.cache.batches.lock().entry(key).or_default()))
    }

    /// The object as a pass that begins from now on shows it. `None` if the caller is to read it
    /// singly, because a pass would not pay, has failed, or lacks it.
    pub(super) async fn listed_with(
        &self,
        batch: &Arc<Batch>,
        id: &ResourceId,
        deadline: &Deadline,
    ) -> Result<Option<Value>, Error> {
        let asked = Instant::now();
        loop {
            let turn = batch.turn.try_lock().ok();
            match self.next_step(batch, id, asked) {
                Step::Done(object) => return Ok(object),
                Step::MakePass if turn.is_some() => {
                    let pass = Box::pin(self.pass(id, &deadline.limited_to(PASS_TIMEOUT))).await;
                    let mut state = batch.state.lock();
                    (state.is_given_up, state.last) = (pass.is_none(), pass);
                }
                Step::MakePass | Step::Wait => {
                    drop(turn);
                    deadline.sleep(RECHECK).await?;
                }
            }
        }
    }

    fn next_step(&self, batch: &Arc<Batch>, id: &ResourceId, asked: Instant) -> Step {
        let mut state = batch.state.lock();
        if let Some(pass) = state.last.as_ref().filter(|pass| pass.begun >= asked) {
            let text = pass.objects.get(&id.name().to_lowercase());
            return Step::Done(text.and_then(|text| serde_json::from_str(text).ok()));
        }
        let pages = state.last.as_ref().map_or(0, |pass| pass.pages);
        let followed = Arc::strong_count(batch) - 1;
        // A create that ends later delays no other while writes queue for their turn, nor while
        // more creates keep coming and the CLI has shown that it has slots to spare.
        let has_slots = state.most_followed > (FEW + 2 * pages).max(followed)
            && state.last_asked.is_some_and(|at| at.elapsed() < LULL);
        let has_slack = has_slots || self.shared.pacer.queued_writes(id.subscription()) > FEW;
        state.most_followed = state.most_followed.max(followed);
        if state.is_given_up || !(has_slack || followed > FEW + pages) {
            return Step::Done(None);
        }
        let gap = GAP_PER_PAGE * pages as u32 * if has_slack { 2 } else { 1 };
        let is_due = state.last.as_ref().is_none_or(|pass| pass.begun.elapsed() >= gap);
        if is_due { Step::MakePass } else { Step::Wait }
    }

    async fn pass(&self, id: &ResourceId, deadline: &Deadline) -> Option<Pass> {
        let mut pages = Pages::new(Collection::children(&id.parent()?, id.collection()));
        let (begun, mut objects) = (Instant::now(), HashMap::new());
        while !pages.is_done() && pages.count() < MOST_PAGES {
            let keep = |item: Value| objects.extend(named_text(&item));
            let read = pages.read_next(self, deadline, keep).await;
            read.inspect_err(|error| tracing::info!("following creates singly: {error}")).ok()?;
        }
        pages.is_done().then(|| Pass { begun, pages: pages.count(), objects })
    }
}
