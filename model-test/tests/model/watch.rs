//! The invariants of time: no cluster starts in a freeze, and no check opens a gate before its
//! soak.

use jiff::Timestamp;
use model_test::fleet::engine::{Config, Step};

use crate::arm::time;
use crate::commit::SOAK_SECONDS;
use crate::oracle::{Breach, ensure};
use crate::service::Service;

/// What the signals showed when this apply last read them, unless it has waited since.
#[derive(Default)]
pub struct Watch(Option<Signals>);

struct Signals {
    at: i64,
    has_outage: bool,
    /// The clusters with an alert in the last soak.
    troubled: Vec<usize>,
}

pub fn judge_step(step: &Step, config: &Config, now: Timestamp) -> Result<(), Breach> {
    let is_frozen = config.freezes.iter().any(|it| (it.start..it.end).contains(&now));
    ensure!(
        !is_frozen || !matches!(step, Step::Start(_) | Step::Approve(..)),
        "A freeze lets a run go on."
    );
    Ok(())
}

/// Whether an apply that ends now must leave no run that goes on by itself.
pub fn is_freeze_near(config: &Config, service: &Service) -> bool {
    config
        .freezes
        .iter()
        .any(|it| it.start - it.lead < time(service.now) && time(service.now) < it.end)
}

impl Watch {
    pub fn note_measure(&mut self, Service { now, clusters, has_outage, .. }: &Service) {
        let is_recent =
            |(_, cleared): &(i64, Option<i64>)| cleared.is_none_or(|it| it > now - SOAK_SECONDS);
        let troubled = (0..clusters.len()).filter(|it| clusters[*it].alerts.iter().any(is_recent));
        self.0 = Some(Signals { at: *now, has_outage: *has_outage, troubled: troubled.collect() });
    }

    pub fn note_wait(
        &mut self,
        end: Option<Timestamp>,
        config: &Config,
        now: Timestamp,
    ) -> Result<(), Breach> {
        self.0 = None;
        let mut starts = config.freezes.iter().map(|it| it.start).filter(|it| *it > now);
        ensure!(
            starts.all(|start| end.is_some_and(|end| end <= start)),
            "A wait runs into a freeze."
        );
        Ok(())
    }

    /// `upgraded` has each cluster before the gate, with the end of its upgrade.
    pub fn judge_opening(&self, gate: &str, upgraded: &[(usize, i64)]) -> Result<(), Breach> {
        let signals = self.0.as_ref().filter(|it| !it.has_outage);
        let signals = signals.ok_or_else(|| format!("A check opens {gate} with no signal."))?;
        for (cluster, end) in upgraded {
            ensure!(signals.at - end >= SOAK_SECONDS, "A check opens {gate} before its soak.");
            ensure!(!signals.troubled.contains(cluster), "A check opens {gate} despite an alert.");
        }
        Ok(())
    }
}
