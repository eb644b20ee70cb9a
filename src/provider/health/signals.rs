//! The arguments of a health check that say what it reads, and the exports that say what it found.

use jiff::SignedDuration;

use crate::arm::{Prometheus, Secret};
use crate::fleet::health_check::{AlertFilter, Bounds, Reading, Verdict};
use crate::fleet::keyword::Keyword;
use crate::plugin::{Path, Value};
use crate::provider::schema::formats::{Length, OneOf, Parsed, SUBSCRIPTION_ID};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Blocks, Field, Fields, Flag, Number, Text, Texts, duration,
};

const HEALTHY_FOR: Attribute<Text> = Attribute::new("healthy_for");
const RESOURCE_HEALTH: Attribute<Flag> = Attribute::new("resource_health");
const ALERTS: Attribute<Block> = Attribute::new("alerts");
const MAX_SEVERITY: Attribute<Text> = Attribute::new("max_severity");
const RULE_NAMES: Attribute<Texts> = Attribute::new("rule_names");
const SUBSCRIPTIONS: Attribute<Texts> = Attribute::new("subscription_ids");
const PROMETHEUS: Attribute<Blocks> = Attribute::new("prometheus");
const ENDPOINT: Attribute<Text> = Attribute::new("endpoint");
const QUERY: Attribute<Text> = Attribute::new("query");
const MIN: Attribute<Number> = Attribute::new("min");
const MAX: Attribute<Number> = Attribute::new("max");
const BEARER_TOKEN: Attribute<Text> = Attribute::new("bearer_token");
const CA_CERTIFICATE: Attribute<Text> = Attribute::new("ca_certificate");

pub const VERDICT: Attribute<Text> = Attribute::new("verdict");
pub const HEALTHY_SINCE: Attribute<Text> = Attribute::new("healthy_since");
pub const MESSAGE: Attribute<Text> = Attribute::new("message");

/// Azure keeps alerts for this long.
const LONGEST_SOAK: SignedDuration = SignedDuration::from_hours(720);

const SOAK: Parsed = Parsed {
    rule: "a duration from `1s` to `720h`, such as `90m`",
    clean: |text| {
        soak(text).map(|it| format!("{}s", it.as_secs_f64())).ok_or_else(|| {
            format!("{text:?} is not a duration from 1s to 720h, such as 90m or 48h.")
        })
    },
};
const URL: Parsed = Parsed {
    rule: "an `https://` or `http://` address",
    clean: |text| {
        Prometheus::parse_endpoint(text).map(|url| url.as_str().trim_end_matches('/').to_owned())
    },
};
const TOKEN: Parsed = Parsed {
    rule: "printable ASCII with no space",
    clean: |text| match text.trim() {
        token if !token.is_empty() && token.chars().all(|it| it.is_ascii_graphic()) => {
            Ok(token.to_owned())
        }
        _ => Err("A token is printable ASCII with no space. Leave out the word Bearer.".to_owned()),
    },
};
const PEM: Parsed = Parsed {
    rule: "one or more certificates in PEM",
    clean: |text| match Prometheus::is_certificate(text) {
        true => Ok(text.trim().to_owned()),
        false => Err("It holds no PEM certificate. For a path, use the function file.".to_owned()),
    },
};

/// What one check reads.
#[derive(Clone)]
pub struct Signals {
    pub soak: SignedDuration,
    pub(super) resource_health: bool,
    /// With the further subscriptions to look in.
    pub(super) alerts: Option<(AlertFilter, Vec<String>)>,
    pub(super) queries: Vec<Query>,
}

#[derive(Clone)]
pub(super) struct Query {
    pub server: Prometheus,
    pub text: String,
    pub bounds: Bounds,
    /// Where the text is, within the check.
    pub path: Path,
}

fn soak(text: &str) -> Option<SignedDuration> {
    let soak = SignedDuration::try_from(duration(text)?).ok()?;
    (SignedDuration::from_secs(1)..=LONGEST_SOAK).contains(&soak).then_some(soak)
}

/// `counted` says from when the soak counts.
pub fn fields(counted: &str) -> Fields {
    let alerts = [
        Field::text(
            MAX_SEVERITY,
            OneOf(&["Sev0", "Sev1", "Sev2", "Sev3", "Sev4"]),
            "The mildest severity that counts. `Sev0` is the worst. Without this, all count.",
        ),
        Field::list(RULE_NAMES, Length(1..=260), "Only the alerts of these rules count.")
            .never_empty(),
        Field::list(
            SUBSCRIPTIONS,
            SUBSCRIPTION_ID,
            "Where to look besides the subscriptions of the clusters and the fleet, such as that \
             of an Azure Monitor workspace.",
        )
        .at_most(50),
    ];
    let query = Fields::new([
        Field::text(
            ENDPOINT,
            URL,
            "An Azure Monitor workspace's `query_endpoint`, for which the provider needs the role \
             Monitoring Data Reader, or any other Prometheus, which gets no Azure token.",
        )
        .required(),
        Field::text(
            QUERY,
            Length(1..=20_000),
            "PromQL. `$clusters` stands for one regular expression of the clusters' names. A \
             series that has a gap or is NaN is not known to be healthy.",
        )
        .required(),
        Field::number(MIN, "The least value that is healthy."),
        Field::number(MAX, "The greatest value that is healthy."),
        Field::text(BEARER_TOKEN, TOKEN, "Sent to an HTTPS endpoint. It is kept in state.")
            .sensitive(),
        Field::text(CA_CERTIFICATE, PEM, "Trusted for this endpoint, besides the system's."),
    ]);
    Fields::new([
        Field::text(
            HEALTHY_FOR,
            SOAK,
            format!("The soak: how long the clusters must be healthy without a break, {counted}."),
        )
        .required(),
        Field::flag(
            RESOURCE_HEALTH,
            "Whether Azure Resource Health must show each cluster as available.",
        ),
        Field::block(
            ALERTS,
            "No Azure Monitor alert may fire on a cluster. It needs the role Monitoring Reader.",
            alerts,
        ),
        Field::blocks(
            PROMETHEUS,
            "Each series of a query must stay within bounds.",
            query.rule(check_query),
        )
        .at_most(20),
    ])
    .rule(check_some_signal)
}

/// The exports that [`found`] fills.
pub fn found_fields(verdict: &str) -> [Field; 3] {
    [
        Field::output(VERDICT, format!("`Healthy`, `Unhealthy` or `Unknown`. {verdict}")),
        Field::output(
            HEALTHY_SINCE,
            "From when the clusters are known to be healthy, at most one soak back. It is null \
             unless they are now.",
        ),
        Field::output(MESSAGE, "What was found, in one sentence."),
    ]
}

pub fn found(verdict: Verdict, reading: &Reading) -> [(&'static str, Value); 3] {
    let since = reading.soak_end().map(|_| format!("{:.0}", reading.since));
    [VERDICT.is(verdict.as_str()), HEALTHY_SINCE.is(since), MESSAGE.is(reading.to_string())]
}

fn check_some_signal(check: &Value, report: &mut BlockDiagnostics) {
    let has_none = RESOURCE_HEALTH.of(check).or_default() == Some(false)
        && ALERTS.value(check).is_empty()
        && PROMETHEUS.value(check).is_empty();
    if has_none {
        let why = format!(
            "A check needs a signal. Set {RESOURCE_HEALTH} = true, or add an \
            {ALERTS} or a {PROMETHEUS} block."
        );
        report.refuse(HEALTHY_FOR, why);
    }
}

fn check_query(query: &Value, report: &mut BlockDiagnostics) {
    let (min, max) = (MIN.of(query), MAX.of(query));
    if min.is_null() && max.is_null() {
        report.refuse(QUERY, format!("A query needs a {MAX}, a {MIN} or both."));
    } else if min.known().zip(max.known()).is_some_and(|(min, max)| min > max) {
        report.refuse(MIN, format!("{MIN} is above {MAX}, so no value is healthy."));
    }
    if ENDPOINT.known(query).is_some_and(|it| it.starts_with("http:")) {
        for secure in
            [BEARER_TOKEN, CA_CERTIFICATE].into_iter().filter(|it| it.of(query).is_known())
        {
            report.refuse(
                ENDPOINT,
                format!("With a {secure}, the {ENDPOINT} must begin with https://."),
            );
        }
    }
}

impl Signals {
    /// Reads a block that has the [`fields`]. `None` while its soak is unknown. A signal of which a
    /// part is unknown is left out, so only a plan may be given such a block.
    pub fn read(check: &Value) -> Option<Self> {
        let alerts = Some(ALERTS.of(check)).filter(|it| it.is_set()).and_then(|it| {
            let filter = AlertFilter {
                max_severity: MAX_SEVERITY.of(it).optional()?.map(|it| it.trim().to_owned()),
                rule_names: RULE_NAMES.of(it).or_default()?,
            };
            let subscriptions = SUBSCRIPTIONS.of(it).or_default()?;
            Some((
                filter,
                subscriptions.iter().filter_map(|id| (SUBSCRIPTION_ID.clean)(id).ok()).collect(),
            ))
        });
        let queries = PROMETHEUS.each(check).filter_map(|(path, it)| {
            let server = Prometheus {
                endpoint: Prometheus::parse_endpoint(ENDPOINT.known(it)?).ok()?,
                bearer_token: BEARER_TOKEN.of(it).optional()?.map(|it| Secret::new(it.trim())),
                ca_certificate: CA_CERTIFICATE.of(it).parse().optional()?,
            };
            let bounds = Bounds { min: MIN.of(it).optional()?, max: MAX.of(it).optional()? };
            Some(Query {
                server,
                text: QUERY.known(it)?.trim().to_owned(),
                bounds,
                path: path.attribute(QUERY),
            })
        });
        Some(Self {
            soak: soak(HEALTHY_FOR.known(check)?)?,
            resource_health: RESOURCE_HEALTH.is_true(check),
            alerts,
            queries: queries.collect(),
        })
    }

    /// What tells one check's readings from another's. A new token changes nothing.
    pub fn identity(&self) -> impl serde::Serialize {
        let alerts = self.alerts.as_ref().map(|(it, _)| (&it.max_severity, &it.rule_names));
        let queries = self
            .queries
            .iter()
            .map(|it| (it.server.endpoint.as_str(), &it.text, it.bounds.min, it.bounds.max));
        (self.soak, self.resource_health, alerts, queries.collect::<Vec<_>>())
    }
}
