//! The whole emulated cloud, and the way of one request through it.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::arm::{self, Arm, Call};
use crate::faults::{Effect, Faults};
use crate::holds::{Point, Subject};
use crate::http::{Kind, Reply, Request};
use crate::json::Json;
use crate::request_log::RequestLog;
use crate::scenario::Scenario;
use crate::settings::Settings;
use crate::sign_in::{Entra, Tokens};
use crate::throttle::{Buckets, Meter};

pub struct Emulator {
    pub arm: Arm,
    pub tokens: Tokens,
    pub faults: Faults,
    pub log: RequestLog,
    buckets: Buckets,
    /// Every scenario's settings so far, merged.
    settings_document: Value,
}

/// What was decided about a request when it arrived.
pub struct Ticket {
    kind: Kind,
    /// Its number in the log. A test's own calls have none.
    sequence: Option<u64>,
    pub effect: Option<Effect>,
}

impl Ticket {
    pub fn is_exempt(&self) -> bool {
        self.sequence.is_none()
    }
}

impl Emulator {
    pub fn new(origin: String, ca_pem: String, now: Timestamp) -> Self {
        Self {
            arm: Arm::new(origin, ca_pem, now),
            tokens: Tokens::default(),
            faults: Faults::default(),
            log: RequestLog::default(),
            buckets: Buckets::default(),
            settings_document: json!({}),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.arm.settings
    }

    /// Lays a scenario over the current one.
    pub fn apply(&mut self, scenario: Scenario) -> Result<(), String> {
        let mut document = self.settings_document.clone();
        document.merge(&scenario.settings);
        self.arm.settings = Settings::load(document.clone())?;
        self.settings_document = document;
        self.arm.clock.lag = SignedDuration::from_secs(self.settings().clock_lag_seconds.into());
        self.arm.monitor.add(scenario.alerts, scenario.resource_health, self.arm.clock.now());
        self.faults.add(scenario.faults, scenario.chaos);
        self.arm.holds.add(scenario.holds);
        let moves_versions =
            scenario.settings.has("/regions") || scenario.settings.has("/kubernetes_versions");
        if moves_versions || !scenario.clusters.is_empty() {
            self.arm.change_clusters(scenario.clusters);
        }
        for seed in &scenario.existing_clusters {
            self.arm.clusters.seed(seed).map_err(|why| format!("existing_clusters: {why}"))?;
        }
        scenario.fleets.iter().try_for_each(|fleet| self.arm.seed(fleet))
    }

    pub fn entra(&mut self) -> Entra<'_> {
        Entra {
            tokens: &mut self.tokens,
            settings: &self.arm.settings,
            origin: &self.arm.origin,
            now: self.arm.clock.now(),
        }
    }

    /// Logs a request and draws its fault.
    pub fn admit(&mut self, request: &Request) -> Ticket {
        let kind = Kind::of(&request.path);
        let grant = self.tokens.presented(request);
        if grant.is_some_and(|grant| grant.exempt) {
            return Ticket { kind, sequence: None, effect: None };
        }
        let client_id = match kind {
            Kind::Token => request.field("client_id"),
            Kind::Msi => request.parameter("client_id"),
            _ => grant.map(|grant| grant.client_id.clone()),
        };
        let effect = self.faults.draw(request, kind, arm::is_list(&request.path));
        let fault = effect.as_ref().map(Effect::name);
        let sequence = self.log.add(request, self.arm.clock.elapsed_ms(), client_id, fault);
        Ticket { kind, sequence: Some(sequence), effect }
    }

    /// What the request must wait for at `point`, if a hold stops it there.
    pub fn hold(&mut self, point: Point, request: &Request) -> Option<oneshot::Receiver<()>> {
        self.arm.holds.stop_request(Subject::new(point, request.method.as_str(), &request.path))
    }

    /// Answers a request, or gives nothing if its connection is to be dropped.
    pub fn answer(&mut self, request: &Request, ticket: &Ticket) -> Option<Reply> {
        let effect = ticket.effect.as_ref();
        let served =
            effect.is_none_or(Effect::reaches_service).then(|| self.serve(request, ticket));
        if let Some(Effect::Drop { .. }) = effect {
            return None;
        }
        let reply = effect.and_then(|effect| effect.substitute(request)).or(served)?;
        if let Some(sequence) = ticket.sequence {
            self.log.set_status(sequence, reply.status);
        }
        // A proxy's page has not come from ARM, and carries none of its headers.
        if let Some(Effect::Html { .. }) = effect {
            return Some(reply);
        }
        let ids = ["x-ms-request-id", "x-ms-correlation-request-id"];
        Some(ids.into_iter().fold(reply, |reply, name| reply.header(name, Uuid::new_v4())))
    }

    fn serve(&mut self, request: &Request, ticket: &Ticket) -> Reply {
        if !ticket.kind.is_arm() {
            return self.entra().serve(request, ticket.kind);
        }
        let client_id = match self.entra().authorize(request) {
            Ok(client_id) => client_id,
            Err(refusal) => return refusal,
        };
        let exempt = ticket.is_exempt();
        let call = Call { request, client_id: &client_id, exempt, effect: ticket.effect.as_ref() };
        if exempt {
            return self.arm.serve(call);
        }
        let meter = Meter::new(&self.settings().throttle, &request.method, self.arm.clock.now());
        self.buckets.spend(request, &client_id, meter, || self.arm.serve(call))
    }
}
