//! Carrying a request as far as it goes, hop by hop.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::fields::{self, BEHIND_MEMBERS, CHANGES, PAUSED, STAGES, TARGETS};
use super::record::{Hop, Order, Pause, Phase, Private, Record};
use super::survey::Survey;
use super::{account, directives, launch, plan, status};
use crate::arm::ResourceId;
use crate::fleet::run::{Run, Skip, SkipKind, Standing, State as RunState};
use crate::fleet::upgrade::Changes;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, State};
use crate::provider::rollouts::blocks::progress::{self, FAILED_MEMBERS};
use crate::provider::rollouts::run::arguments::TRIGGERS;
use crate::provider::rollouts::run::risks::by_cause;
use crate::provider::rollouts::run::scope::Scope;
use crate::provider::rollouts::run::{Consent, Rollout, Start, listed, why_failed};
use crate::provider::schema::ids::{self, FLEET_ID};

/// One apply of an upgrade.
struct Drive<'a, 'c> {
    call: &'c Call<'a>,
    value: &'c Value,
    /// Null in a create.
    prior: &'c Value,
    fleet: ResourceId,
    record: Record,
    changes: Changes,
    order: Order,
    begun: Instant,
    /// The current hop's run, as last read.
    run: Option<Run>,
    /// The fleet, unless clusters have been upgraded since it was read.
    survey: Option<Survey>,
    warnings: Diagnostics,
}

pub async fn apply(
    call: &mut Call<'_>,
    prior: &Value,
    planned: &State<Private>,
) -> Result<State<Private>, Failure> {
    let mut value = planned.value.clone();
    let (record, order) = match planned.private.clone() {
        Private { record: Some(record), order: Some(order), .. } => (record, order),
        private if value.is_wholly_known() => return Ok(State { value, private }),
        _ => {
            let detail = "Its fleet, its members or its stages cannot be read, so nothing was started. Plan again.";
            return Err(Diagnostic::error("The upgrade cannot be worked out", detail).into());
        }
    };
    if let Some(lines) = &order.changes {
        CHANGES.set(
            &mut value,
            Value::object(lines.iter().map(|(name, it)| (name, it.as_str().into()))),
        );
        TARGETS.set(&mut value, Value::list(record.targets()));
        STAGES.set(&mut value, fields::stages_value(&record.strategy));
    }
    let mut drive = Drive {
        call,
        value: &value,
        prior,
        fleet: ids::required(&value, FLEET_ID, ids::FLEET)?,
        changes: fields::changes_in(CHANGES.value(&value)),
        record,
        order,
        begun: Instant::now(),
        run: None,
        survey: None,
        warnings: Vec::new(),
    };
    let outcome = drive.advance().await;
    let mut value = planned.value.resolved_from(&drive.state().await);
    if outcome.is_err()
        && drive.order.lifts_stop
        && prior.is_set()
        && !call.azure.deadline.is_cancelled()
    {
        // The stop is still there, so the next plan must lift it again.
        TRIGGERS.set(&mut value, TRIGGERS.value(prior).clone());
    }
    let Drive { record, warnings, .. } = drive;
    call.warnings.extend(warnings);
    let state = State { value, private: Private { record: Some(record), ..Private::default() } };
    match outcome {
        // An error would taint a new upgrade, and lose its record.
        Err(diagnostic) if !call.azure.deadline.is_cancelled() => {
            Err(Failure::leaving(state, diagnostic))
        }
        _ => {
            let is_completed = Phase::of(&state.value) == Some(Phase::Completed);
            call.warnings.extend(if is_completed {
                plan::left_behind(&state.value)
            } else {
                plan::standing(&state.value)
            });
            Ok(state)
        }
    }
}

impl<'a> Drive<'a, '_> {
    async fn advance(&mut self) -> Result<(), Diagnostic> {
        loop {
            let survey = Survey::read(&self.call.azure, &self.fleet).await?;
            let found = status::current_run(
                self.call,
                &self.fleet,
                &mut self.record,
                &self.changes,
                &survey,
            )
            .await?;
            self.run = found.as_ref().map(|it| it.run().clone());
            if status::is_spoiled(self.value, &self.record) {
                return Err(Diagnostic::error(
                    "The upgrade has failed members",
                    status::spoiled(&self.record),
                ));
            }
            let is_held = |hop: &&Hop| match hop.has_started {
                true => found.is_none(),
                false => PAUSED.is_true(self.value),
            };
            let Some(hop) = self.record.current().filter(|hop| !is_held(hop)).cloned() else {
                self.survey = Some(survey);
                return Ok(());
            };
            let Some((mut rollout, skips)) = self.prepare(&hop, found, &survey).await? else {
                self.record.end_hop();
                continue;
            };
            let outcome = self.move_on(&mut rollout, &hop, &skips).await;
            status::note(&mut self.record, &self.changes, rollout.run());
            if rollout.is_gone() {
                self.run = None;
                return Ok(());
            }
            let run = self.run.insert(rollout.run().clone());
            let (has_ended, failures) = (run.state().has_ended(), listed(run.failed_members()));
            self.warnings.extend(rollout.into_warnings());
            outcome?;
            if has_ended && status::is_spoiled(self.value, &self.record) {
                return Err(Diagnostic::error("The upgrade has failed members", failures)
                    .and(status::spoiled(&self.record)));
            }
            if !has_ended || self.time_left().is_zero() {
                return Ok(());
            }
        }
    }

    /// The hop's run, and what is to be skipped in it. `None` if the hop has nobody to upgrade.
    async fn prepare(
        &mut self,
        hop: &Hop,
        found: Option<Rollout<'a>>,
        survey: &Survey,
    ) -> Result<Option<(Rollout<'a>, Vec<Skip>)>, Diagnostic> {
        let (session, target) = (self.call.session, self.record.target(hop));
        let mut skips = directives::skips(self.value, &target);
        let (mut ahead, mut left_out) =
            survey.ahead(&self.record, hop, &self.changes, self.run.as_ref());
        launch::spare(&mut ahead, &skips, survey, &self.record.strategy);
        let stays_stopped = self.run.as_ref().is_some_and(|run| *run.state() == RunState::Stopped)
            && !self.resumes_stop();
        let mut blocked = BTreeMap::new();
        if !PAUSED.is_true(self.value) && !stays_stopped {
            blocked = survey.blocked(&ahead, |name| {
                launch::minds_busy(session, &self.fleet, &self.record, name)
            });
            self.warnings.extend(account::blocked(self.value, &blocked, &target)?);
            ahead.retain(|name| !blocked.contains_key(*name));
        }
        let rollout = match found {
            Some(rollout) if hop.has_started => {
                skips.extend(blocked.into_keys().map(|name| Skip { kind: SkipKind::Member, name }));
                left_out.clear();
                Some(rollout)
            }
            _ if ahead.is_empty() => None,
            written => {
                let id = hop.run_id(&self.fleet);
                let (rollout, strategy) =
                    launch::write(self.call, self.value, &id, &self.record, hop, written).await?;
                let stage_of =
                    |name: &str| Some(self.changes.get(name)?.stage_in(hop.version)?.to_owned());
                let (more, moved) =
                    launch::confine(rollout.run(), &strategy, survey, &ahead, stage_of);
                let has_work = moved.len() < ahead.len();
                skips.retain(|skip| !more.contains(skip));
                skips.extend(more);
                left_out.extend(moved);
                has_work.then_some(rollout)
            }
        };
        if !left_out.is_empty() {
            self.warnings.push(Diagnostic::warning(
                format!("Members are left out of {target}"),
                by_cause(&left_out),
            ));
        }
        if let Some(rollout) = &rollout {
            // The plan has refused a misspelt name, so such a member has left the fleet.
            skips.retain(|skip| !matches!(rollout.run().standing(skip), Standing::Absent(_)));
        } else if let Some(hop) = self.record.current_mut() {
            let listed =
                self.changes.iter().filter(|(_, change)| change.stage_in(hop.version).is_some());
            hop.missed = listed.map(|(name, _)| name.clone()).collect();
        }
        Ok(rollout.map(|rollout| (rollout, skips)))
    }

    /// Pauses the run, or else sets it going and follows it for as long as nobody is needed.
    async fn move_on(
        &mut self,
        rollout: &mut Rollout<'_>,
        hop: &Hop,
        skips: &[Skip],
    ) -> Result<(), Diagnostic> {
        if PAUSED.is_true(self.value) && rollout.run().state().is_moving() {
            self.record.pause = Some(Pause::default());
            rollout.ask_to_stop().await?;
            rollout.settle_until(|run| !run.state().is_moving()).await?;
        }
        if !rollout.wait_within(self.time_left(), |run| *run.state() != RunState::Stopping).await? {
            return Ok(());
        }
        status::note(&mut self.record, &self.changes, rollout.run());
        if PAUSED.is_true(self.value)
            || (*rollout.run().state() == RunState::Stopped && !self.resumes_stop())
        {
            return rollout.skip(skips).await;
        }
        let seen = FAILED_MEMBERS.of(self.prior).known().filter(|_| self.order.changes.is_none());
        let is_as_seen = seen.is_none_or(|seen| {
            progress::names(rollout.run().failed_members()).iter().all(|it| seen.contains(it))
        });
        let resume_failed = std::mem::take(&mut self.order.resumes_failure) && is_as_seen;
        if *rollout.run().state() != RunState::Failed || resume_failed {
            let consent = Consent {
                start: !hop.has_started,
                resume_failed,
                resume_stopped: self.resumes_stop(),
            };
            let scope = Scope::of_run(rollout.body());
            rollout.start(Start { consent, scope, skips, catches_up: false }).await?;
            (self.record.pause, self.order.lifts_stop) = (None, false);
            self.follow(rollout, hop).await?;
        }
        match rollout.run().state() {
            RunState::Failed => Err(rollout.error("failed", why_failed(rollout.run())).and(format!(
                "Mend the cause, or add a skip block for the member with target = {:?}. The next \
                 apply resumes the run, and does not redo the clusters that are finished.",
                self.record.target(hop)
            ))),
            _ => Ok(()),
        }
    }

    async fn follow(&self, rollout: &mut Rollout<'_>, hop: &Hop) -> Result<(), Diagnostic> {
        let approvals = directives::approvals(self.value, &self.record, &self.record.target(hop));
        let needs_us = |run: &Run| {
            !run.state().is_under_way()
                || run.needs_approval()
                || directives::due(&approvals, run).is_some()
        };
        while rollout.wait_within(self.time_left(), needs_us).await? {
            let Some((address, gate)) = directives::due(&approvals, rollout.run()) else { break };
            rollout.pass(&gate, address).await?;
        }
        Ok(())
    }

    /// Only our own pause, or a stop that the plan showed as lifted, is undone.
    fn resumes_stop(&self) -> bool {
        self.order.lifts_stop || self.record.pause.is_some()
    }

    fn time_left(&self) -> Duration {
        fields::max_wait(self.value)
            .map_or(Duration::MAX, |most| most.saturating_sub(self.begun.elapsed()))
    }

    async fn state(&mut self) -> Value {
        let mut state = self.value.clone();
        status::export(&mut state, &self.fleet, &self.record, self.run.as_ref());
        let azure = &self.call.azure;
        let azure = if azure.deadline.check().is_ok() { azure.clone() } else { azure.aftermath() };
        let survey = match self.survey.take() {
            None if self.record.request.version.is_some() => {
                Survey::read(&azure, &self.fleet).await.ok()
            }
            survey => survey,
        };
        // Until the next refresh, whoever is not known to be there counts as behind.
        let listed = || {
            self.changes.keys().filter(|_| self.record.request.version.is_some()).cloned().collect()
        };
        BEHIND_MEMBERS.set(
            &mut state,
            Value::list(survey.map_or_else(listed, |it| it.behind(&self.record.request))),
        );
        state
    }
}
