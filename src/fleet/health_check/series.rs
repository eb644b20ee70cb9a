//! A Prometheus query as a signal.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Incident, Verdict, Window};
use crate::fleet::cluster::ClusterId;

/// What a query writes for the clusters' names.
pub const CLUSTERS: &str = "$clusters";

/// The values that are healthy, ends included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// The times at which a query is evaluated, in Unix milliseconds. The last is the window's end.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub start: i64,
    pub step: i64,
    pub end: i64,
}

/// The query with one regular expression for the window's clusters. It has no backslash or quote,
/// so it means the same in each of PromQL's kinds of string.
pub fn with_clusters(query: &str, window: &Window) -> String {
    let escaped = |letter: char| match letter {
        _ if letter.is_alphanumeric() || "-_".contains(letter) => letter.to_string(),
        _ if "$()*+.?{|}".contains(letter) => format!("[{letter}]"),
        _ => ".".to_owned(),
    };
    let name = |id: &ClusterId| id.name().chars().map(escaped).collect();
    let names: BTreeSet<String> = window.clusters.values().map(name).collect();
    query.replace(CLUSTERS, &format!("(?i:{})", Vec::from_iter(names).join("|")))
}

impl Range {
    /// A step is at most a twentieth of the soak, so a spike of a tenth holds a sample. It is a
    /// minute if that gives no more than 200 samples for each series.
    pub fn of(window: &Window) -> Self {
        let soak = window.soak;
        let step = SignedDuration::from_mins(1).clamp(soak / 200, soak / 20);
        let step = i64::try_from(step.as_millis()).unwrap_or(i64::MAX).max(1);
        let end = window.to.as_millisecond();
        let steps = (end - window.from.as_millisecond()).max(0) / step;
        Self { start: end - steps * step, step, end }
    }

    fn points(&self) -> usize {
        usize::try_from((self.end - self.start) / self.step).unwrap_or_default() + 1
    }

    fn time(&self, index: usize) -> Timestamp {
        let offset = self.step.saturating_mul(index.try_into().unwrap_or(i64::MAX));
        Timestamp::from_millisecond(self.start.saturating_add(offset)).unwrap_or(Timestamp::MAX)
    }

    /// A series' value at each of the times. It is NaN where the series has none.
    fn values(&self, series: &Value) -> Vec<f64> {
        let mut values = vec![f64::NAN; self.points()];
        for sample in series["values"].as_array().into_iter().flatten() {
            let at =
                sample[0].as_f64().map(|at| (at * 1000.0 - self.start as f64) / self.step as f64);
            let slot =
                at.filter(|at| *at > -0.5).and_then(|at| values.get_mut(at.round() as usize));
            let value = sample[1].as_str().and_then(|text| text.parse().ok());
            slot.into_iter().zip(value).for_each(|(slot, value)| *slot = value);
        }
        values
    }
}

impl Bounds {
    /// The incidents in the body of a successful range query. `query` is as the user wrote it.
    pub fn incidents(&self, body: &Value, query: &str, window: &Window) -> Vec<Incident> {
        let unknown = |cause| Incident { from: window.from, ..window.unread(cause) };
        if let Some(warning) = body["warnings"][0].as_str() {
            return vec![window.unread(format!("Prometheus may have left data out: {warning}"))];
        }
        let all = body["data"]["result"].as_array().map_or(&[][..], Vec::as_slice);
        if all.is_empty() {
            return vec![unknown(format!("the query {query:?} gives no series"))];
        }
        let range = Range::of(window);
        let mut incidents: Vec<_> =
            all.iter().flat_map(|it| self.lapses_of(it, query, range)).collect();
        // In a result that is by cluster, a cluster that is missing is out of sight.
        let labels = all.iter().map(|it| Some(it["metric"]["cluster"].as_str()?.to_lowercase()));
        if let Some(seen) =
            labels.collect::<Option<BTreeSet<_>>>().filter(|_| query.contains(CLUSTERS))
        {
            let unseen = window.clusters.iter().filter(|(_, id)| !seen.contains(id.name()));
            incidents.extend(unseen.map(|(member, id)| {
                unknown(format!(
                    "the query {query:?} gives no series for {}",
                    Window::name(member, id)
                ))
            }));
        }
        incidents
    }

    /// The last stretch of each kind in one series.
    fn lapses_of(&self, series: &Value, query: &str, range: Range) -> Vec<Incident> {
        let values = range.values(series);
        let labels = series["metric"].as_object().into_iter().flatten();
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={value}")).collect();
        let of =
            if labels.is_empty() { String::new() } else { format!(" for {}", labels.join(", ")) };
        let incident = |verdict| {
            let last = values.iter().rposition(|it| self.judge(*it).0 == verdict)?;
            let before = values[..last].iter().rposition(|it| self.judge(*it).0 != verdict);
            Some(Incident {
                verdict,
                from: range.time(before.map_or(0, |index| index + 1)),
                until: (last + 1 < values.len()).then(|| range.time(last + 1)),
                cause: format!(
                    "Prometheus gives {}{of} from the query {query:?}",
                    self.describe(values[last])
                ),
            })
        };
        [Verdict::Unhealthy, Verdict::Unknown].into_iter().filter_map(incident).collect()
    }

    /// With the bound that the value breaks.
    fn judge(&self, value: f64) -> (Verdict, Option<(&'static str, f64)>) {
        let above = self.max.filter(|max| value > *max).map(|max| ("above", max));
        match above.or(self.min.filter(|min| value < *min).map(|min| ("below", min))) {
            _ if value.is_nan() => (Verdict::Unknown, None),
            None => (Verdict::Healthy, None),
            broken => (Verdict::Unhealthy, broken),
        }
    }

    fn describe(&self, value: f64) -> String {
        let broken = self.judge(value).1;
        broken.map_or("no number".to_owned(), |(side, bound)| {
            format!("{value}, which is {side} {bound},")
        })
    }
}
