//! `aksfleet_update_run_execution`: starts a run, and follows it.

use async_trait::async_trait;

use super::blocks::progress::{self, FAILED_MEMBERS, SKIPPED_MEMBERS};
use super::blocks::run_status::{is_deleted, state_in};
use super::run::arguments::{self, RUN, SKIP, TRIGGERS};
use super::run::scope::{self, GUARANTEE, SCOPE, Scope};
use super::run::{ASK_AGAIN, Consent, Rollout, STOP_HOLDS, Start, preview};
use super::step::{Step, StepPlan};
use crate::arm::ResourceId;
use crate::fleet::run::{Skip, State};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, Flag, Object};
use crate::provider::session::errors::{named, some_of};

const LAST_APPLY: Attribute<Object> = Attribute::new("last_apply");
const STARTED: Attribute<Flag> = Attribute::new("started");
const RESUMED_FAILURE: Attribute<Flag> = Attribute::new("resumed_failure");
const RESUMED_STOP: Attribute<Flag> = Attribute::new("resumed_stop");

pub struct Execution;

#[async_trait]
impl Step for Execution {
    const DESCRIPTION: &str = "\
        Starts an update run and follows it. After a timeout or Ctrl-C the run goes on, and the \
        next apply attaches to it. A run that has failed or was stopped shows as a change in the \
        next plan, whose apply resumes it. A run that is deleted after its start is not started \
        again. Destroying the execution only forgets it.";

    fn fields(&self) -> Fields {
        let triggers = "Any change here attaches to the run again, and lifts a stop that \
                        `resume_stopped = false` holds. It never repeats a completed run.";
        let last_apply = [
            Field::flag(STARTED, "Whether it started the run."),
            Field::flag(RESUMED_FAILURE, "Whether it resumed the run after a failure."),
            Field::flag(RESUMED_STOP, "Whether it resumed the run after a stop."),
        ];
        let about = format!(
            "What the last apply did. A plan shows `false` for what it will not do. {GUARANTEE}"
        );
        Fields::new([arguments::run_field("The run to start.").forces_replacement()])
            .and(arguments::start_fields())
            .and([
                Field::map(TRIGGERS, AnyText, AnyText, triggers).forces_replacement(),
                Field::output(ID, "The run's id.").stable(),
                scope::field(),
                Field::object(LAST_APPLY, about, last_apply).computed(),
            ])
    }

    fn export(&self, rollout: &Rollout<'_>, mut state: Value) -> Option<Value> {
        if !ID.of(&state).is_known() {
            ID.set(&mut state, rollout.id().to_string());
        }
        let scope = Scope::from_value(SCOPE.of(&state)).or(Scope::of_run(rollout.body()));
        SCOPE.set(&mut state, scope.to_value());
        if !LAST_APPLY.of(&state).is_wholly_known() {
            let done = rollout.started_from().map(Consent::shown_by).unwrap_or_default();
            LAST_APPLY.set(&mut state, last_apply(done, Value::Bool(true)));
        }
        Some(state)
    }

    fn is_due(&self, plan: &mut StepPlan<'_>) -> bool {
        let (state, goal) = (state_in(plan.prior), arguments::start_goal(plan.config));
        if goal.accepts_stop {
            // Only an update can tell that they have changed.
            plan.replace.retain(|path| *path != Path::from(TRIGGERS));
        }
        if state == State::Stopped && goal.accepts_stop {
            if plan.planned == *plan.prior && !plan.private.unfinished {
                plan.warn(Path::default(), &summary(plan.prior, "stays stopped"), STOP_HOLDS);
            }
            return false;
        }
        let hides_failures = state.has_ended() && !FAILED_MEMBERS.value(plan.prior).is_empty();
        state.needs_start() || (hides_failures && !goal.allow_failed_members)
    }

    async fn plan(&self, plan: &mut StepPlan<'_>, earlier: &Value) {
        let (session, config) = (plan.session, plan.config);
        let is_running = earlier.is_set() && state_in(earlier) != State::NotStarted;
        let outlook = match is_running && plan.keeps_object() {
            true => None,
            false => preview::outlook(session, config).await,
        };
        let replaced = plan.private.replaced_in.clone().filter(|_| RUN.of(config).is_unknown());
        let mut consent = match (&outlook, earlier.is_set()) {
            (_, true) => Consent::shown_by(&state_in(earlier)),
            (Some(outlook), _) => Consent::shown_by(&outlook.state),
            (None, _) => Consent {
                start: true,
                ..Consent::shown_by(&replaced.map(State::from).unwrap_or_default())
            },
        };
        let has_new_triggers =
            earlier.is_set() && TRIGGERS.value(earlier) != TRIGGERS.value(&plan.planned);
        let resumes_stop = !arguments::start_goal(config).accepts_stop || has_new_triggers;
        consent.resume_stopped &= resumes_stop;
        LAST_APPLY.set(&mut plan.planned, last_apply(consent, Value::Unknown));
        if !(is_running && plan.keeps_object()) {
            SCOPE.set(&mut plan.planned, outlook.map_or(Value::Unknown, |it| it.scope.to_value()));
        }
        if consent.start {
            session.pending.note_start();
        }
        plan.report.extend(preview::of_start(session, config, resumes_stop).await);
        plan.report.extend(lasting_skips(earlier, &plan.planned));
    }

    fn carries_over(&self, before: &Value, planned: &Value) -> Option<Diagnostic> {
        let before = known_skips(before);
        let kept = some_of(known_skips(planned).iter().filter(|skip| before.contains(skip)));
        let detail = format!(
            "The run before skipped these, and the new run skips them too: {kept}. To upgrade \
             them this time, remove their skip blocks."
        );
        (!kept.is_empty())
            .then(|| Diagnostic::warning("A skip carries over to another run", detail))
    }

    fn presumed(&self, run_id: &ResourceId, scope: Scope) -> Option<Value> {
        Some(Value::object([
            ID.is(run_id.to_string()),
            SCOPE.is(scope.upgrade_only()),
            FAILED_MEMBERS.is(Value::List(Vec::new())),
            SKIPPED_MEMBERS.is(Value::List(Vec::new())),
        ]))
    }

    fn plan_without_run(&self, plan: &mut StepPlan<'_>) {
        if plan.prior.is_null() {
            LAST_APPLY.set(&mut plan.planned, last_apply(Consent::default(), Value::Null));
        }
        let detail =
            format!("It was deleted outside Terraform, and may have started by then. {ASK_AGAIN}");
        plan.warn(Path::default(), &summary(plan.config, "is not started again"), detail);
    }

    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic> {
        let may = |flag: Attribute<Flag>| flag.of(LAST_APPLY.of(planned)).is_unknown();
        let failures = progress::names(rollout.run().failed_members());
        let seen = FAILED_MEMBERS.of(prior).known().filter(|_| !is_deleted(prior));
        let has_new_failure = seen.is_some_and(|seen| failures.iter().any(|it| !seen.contains(it)));
        let consent = Consent {
            start: may(STARTED),
            resume_failed: may(RESUMED_FAILURE) && !has_new_failure,
            resume_stopped: may(RESUMED_STOP),
        };
        let (scope, skips) = (Scope::from_value(SCOPE.of(planned)), &arguments::skips(planned)?);
        let start = Start { consent, scope, skips, catches_up: true };
        rollout.execute(start, arguments::start_goal(planned)).await
    }

    /// New triggers lift one stop, and not a later one too.
    fn after_failure(&self, rollout: &Rollout<'_>, prior: &Value, planned: &Value) -> Value {
        let mut kept = prior.clone();
        if rollout.started_from().is_some() {
            TRIGGERS.set(&mut kept, TRIGGERS.value(planned).clone());
            SCOPE.set(&mut kept, SCOPE.of(planned).clone());
        }
        kept
    }
}

/// `yes` for each thing that `consent` covers, and `false` for the rest.
fn last_apply(consent: Consent, yes: Value) -> Value {
    let flag = |is_covered| if is_covered { yes.clone() } else { Value::Bool(false) };
    Value::object([
        STARTED.is(flag(consent.start)),
        RESUMED_FAILURE.is(flag(consent.resume_failed)),
        RESUMED_STOP.is(flag(consent.resume_stopped)),
    ])
}

fn summary(execution: &Value, predicate: &str) -> String {
    format!("The {} {predicate}", ids::known(execution, RUN).as_ref().map_or("run".into(), named))
}

fn known_skips(execution: &Value) -> Vec<Skip> {
    SKIP.each(execution).filter_map(|(_, block)| arguments::skip(block)).collect()
}

fn lasting_skips(earlier: &Value, planned: &Value) -> Option<Diagnostic> {
    let kept = arguments::skips(planned).ok()?;
    let removed = some_of(known_skips(earlier).iter().filter(|skip| !kept.contains(skip)));
    let detail = format!("In this run, these stay skipped: {removed}.");
    (!removed.is_empty()).then(|| Diagnostic::warning("A skip cannot be undone", detail).at(SKIP))
}
