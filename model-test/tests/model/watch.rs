//! The invariants of time: no cluster starts in a freeze, and no check opens a gate before its
//! soak.

use jiff::Timestamp;
use model_test::fleet::engine::{Config, Step};
use model_test::fleet::health_check::{Incident, Reading, Verdict, Window};

use crate::commit::SOAK_SECONDS;
use crate::world::{Breach, cluster_id, ensure, time};

#[derive(Default)]
pub struct Signals {
    pub has_outage: bool,
    /// Each alert's cluster, when it fired, and when it cleared.
    alerts: Vec<(usize, i64, Option<i64>)>,
}

/// What the signals showed when this apply last read them, unless it has waited since.
#[derive(Default)]
pub struct Watch(Option<Seen>);

struct Seen {
    at: i64,
    has_outage: bool,
    /// The clusters with an alert in the last soak.
    troubled: Vec<usize>,
}

impl Signals {
    pub fn toggle_alert(&mut self, cluster: usize, now: i64) {
        match self.alerts.iter_mut().find(|it| it.0 == cluster && it.2.is_none()) {
            Some((_, _, cleared)) => *cleared = Some(now),
            None => self.alerts.push((cluster, now, None)),
        }
    }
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
pub fn is_freeze_near(config: &Config, now: i64) -> bool {
    config.freezes.iter().any(|it| it.start - it.lead < time(now) && time(now) < it.end)
}

impl Watch {
    pub fn measure(
        &mut self,
        Signals { has_outage, alerts }: &Signals,
        now: i64,
        window: &Window,
    ) -> Reading {
        let recent =
            alerts.iter().filter(|it| it.2.is_none_or(|cleared| cleared > now - SOAK_SECONDS));
        self.0 = Some(Seen {
            at: now,
            has_outage: *has_outage,
            troubled: recent.map(|it| it.0).collect(),
        });
        let watched =
            alerts.iter().filter(|it| window.clusters.values().any(|id| *id == cluster_id(it.0)));
        let incidents = watched.map(|&(_, from, until)| Incident {
            verdict: Verdict::Unhealthy,
            from: time(from),
            until: until.map(time),
            cause: String::new(),
        });
        Reading::new(
            window,
            if *has_outage { vec![window.unread(String::new())] } else { incidents.collect() },
        )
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
