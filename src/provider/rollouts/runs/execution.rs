//! `aksfleet_update_run_execution`: starts a run, and follows it.

use async_trait::async_trait;

use super::follower::{Follower, Plan, Private};
use super::one_run::{OneRun, STOP_HOLDS, warning};
use super::preview;
use crate::arm::ResourceId;
use crate::fleet::engine::{Config, Consent, Scope, Task};
use crate::fleet::lists::some_of;
use crate::fleet::run::{Run, Skip, State as RunState};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::driver::blocks::skip::{self, SKIP};
use crate::provider::driver::common::{FAILED_MEMBERS, GUARANTEE, TRIGGERS};
use crate::provider::driver::words::failure::ASK_AGAIN;
use crate::provider::lifecycle::State;
use crate::provider::rollouts::blocks::arguments::{self, RESUME_STOPPED, RUN};
use crate::provider::rollouts::blocks::progress::SKIPPED_MEMBERS;
use crate::provider::rollouts::blocks::run_status::state_in;
use crate::provider::rollouts::blocks::scope::{self, SCOPE};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, Flag, Object};

const LAST_APPLY: Attribute<Object> = Attribute::new("last_apply");
const STARTED: Attribute<Flag> = Attribute::new("started");
const RESUMED_FAILURE: Attribute<Flag> = Attribute::new("resumed_failure");
const RESUMED_STOP: Attribute<Flag> = Attribute::new("resumed_stop");

const BLIND: &str = "A member, or the stages, are not known until apply, so this apply does not \
    start the run. If the CLI reports an inconsistent plan for that, it is no bug. The next plan \
    names the clusters, and its apply starts the run.";

pub struct Execution;

#[async_trait]
impl Follower for Execution {
    const DESCRIPTION: &str = "\
        Starts an update run and follows it. After a timeout or Ctrl-C the run goes on, and the \
        next apply attaches to it. A run that has failed shows as a change in the next plan, whose \
        apply resumes it. A person's stop holds, and a run that is deleted after its start is not \
        started again. Destroying the execution only forgets it.";

    fn fields(&self) -> Fields {
        let triggers = "Any change here attaches to the run again, and lifts a person's stop. It \
                        never repeats a completed run.";
        let last_apply = [
            Field::flag(STARTED, "Whether it started the run."),
            Field::flag(RESUMED_FAILURE, "Whether it resumed the run after a failure."),
            Field::flag(RESUMED_STOP, "Whether it resumed the run after a stop."),
        ];
        let about = format!(
            "What the last apply did. A plan shows `false` for what it will not do. {GUARANTEE}"
        );
        Fields::new([arguments::run_field("The run to start.")]).and(arguments::start_fields()).and(
            [
                Field::map(TRIGGERS, AnyText, AnyText, triggers),
                Field::output(ID, "The run's id.").stable(),
                scope::field(),
                Field::object(LAST_APPLY, about, last_apply).computed(),
            ],
        )
    }

    fn has_acted(&self, state: &Value) -> bool {
        state_in(state) != RunState::NotStarted
    }

    fn export(
        &self,
        id: &ResourceId,
        run: &Run,
        mut state: State<Private>,
    ) -> Option<State<Private>> {
        let value = &mut state.value;
        if !ID.of(value).is_known() {
            ID.set(value, id.to_string());
        }
        let own =
            Scope::of_run(run).or(Scope { strategy: Some(Default::default()), ..Scope::default() });
        let scope = match SCOPE.of(value) {
            planned if planned.is_set() => planned.resolved_from(&scope::to_value(&own)),
            _ => scope::to_value(&own),
        };
        SCOPE.set(value, scope);
        Some(state)
    }

    fn is_due(&self, plan: &mut Plan<'_>) -> bool {
        let state = state_in(plan.prior);
        if state == RunState::Stopped && !RESUME_STOPPED.is_true(&plan.planned) {
            let id = ids::known(plan.prior, RUN)
                .filter(|_| plan.planned == *plan.prior && !plan.private.unfinished);
            plan.report.extend(id.map(|id| warning(&id, "stays stopped", STOP_HOLDS)));
            return false;
        }
        let hides_failures = state.has_ended() && !FAILED_MEMBERS.value(plan.prior).is_empty();
        state.needs_start()
            || (hides_failures && !arguments::to_start(&plan.planned).allows_failed_members)
    }

    async fn plan(&self, plan: &mut Plan<'_>, earlier: &Value) {
        let (session, value) = (plan.session, plan.config);
        let is_running = earlier.is_set() && self.has_acted(earlier) && plan.keeps_object();
        let outlook = if is_running { None } else { preview::outlook(session, value).await };
        let mut consent = match &outlook {
            _ if earlier.is_set() => Consent {
                failed_members: FAILED_MEMBERS.of(earlier).known().filter(|_| plan.keeps_object()),
                ..Consent::shown_by(&state_in(earlier))
            },
            Some((state, _)) if plan.prior.is_null() => Consent::shown_by(state),
            // Nothing pins the state of another run, which the plan may not have seen.
            _ => Consent::shown_by(&RunState::NotStarted),
        };
        let has_new_triggers =
            earlier.is_set() && TRIGGERS.value(earlier) != TRIGGERS.value(&plan.planned);
        let resumes_stop = RESUME_STOPPED.is_true(&plan.planned) || has_new_triggers;
        consent.resume_stop &= resumes_stop;
        let is_blind = match &outlook {
            Some((_, scope)) => scope.members.is_none(),
            None => RUN.of(value).is_unknown() && session.pending.has_blind_run(),
        };
        if is_blind && consent.start {
            consent.start = false;
            plan.warn(
                Path::default(),
                "The plan cannot say which clusters the run upgrades",
                BLIND,
            );
        }
        // An id that is unknown may turn out to be the same, and then the refreshed state decides.
        if plan.prior.is_null() || is_blind || !RUN.of(value).is_unknown() {
            LAST_APPLY.set(&mut plan.planned, last_apply(&consent, Value::Unknown));
        }
        if !is_running {
            SCOPE.set(
                &mut plan.planned,
                outlook.as_ref().map_or(Value::Unknown, |it| scope::to_value(&it.1)),
            );
        }
        if earlier.is_null() && plan.prior.is_set() {
            ID.set(&mut plan.planned, Value::Unknown);
            if self.has_acted(plan.prior) {
                plan.private.spent_skips = skips_in(plan.prior);
            }
        }
        if consent.start || consent.resume_failure || consent.resume_stop {
            session.pending.note_start(ids::known(value, RUN));
        }
        let skips = skips_in(&plan.planned);
        plan.private.spent_skips.retain(|skip| skips.contains(skip));
        let config = config(&plan.planned, &plan.private);
        plan.report.extend(preview::of_start(session, value, &config, resumes_stop).await);
        plan.report.extend(about_skips(earlier, &skips, &plan.private.spent_skips));
        plan.private.promise = Some((outlook.map(|it| it.1).unwrap_or_default(), consent));
    }

    fn repeats(&self, before: &Value, planned: &Value) -> Option<String> {
        let before = skips_in(before);
        let kept = some_of(skips_in(planned).iter().filter(|skip| before.contains(skip)));
        (!kept.is_empty()).then(|| format!("the skip of {kept}"))
    }

    fn presumed(&self, run_id: &ResourceId, scope: Scope) -> Option<Value> {
        // It says what the run is for, with no claim about whom it has reached.
        let scope = Scope {
            strategy: Some(Default::default()),
            members: Some(Default::default()),
            ..scope
        };
        Some(Value::object([
            ID.is(run_id.to_string()),
            SCOPE.is(scope::to_value(&scope)),
            FAILED_MEMBERS.is(Value::List(Vec::new())),
            SKIPPED_MEMBERS.is(Value::List(Vec::new())),
        ]))
    }

    fn plan_without_run(&self, plan: &mut Plan<'_>) {
        if plan.prior.is_null() {
            LAST_APPLY.set(&mut plan.planned, last_apply(&Consent::default(), Value::Null));
        }
        let detail =
            format!("It was deleted outside Terraform, and may have started by then. {ASK_AGAIN}");
        let id = ids::known(plan.config, RUN);
        plan.report.extend(id.map(|id| warning(&id, "is not started again", detail)));
    }

    async fn apply(
        &self,
        run: &mut OneRun<'_>,
        prior: &Value,
        state: &mut State<Private>,
    ) -> Result<(), Diagnostic> {
        let (scope, consent) = state.private.promise.clone().unwrap_or_default();
        let mut config = config(&state.value, &state.private);
        if scope.members.is_none()
            && scope.update.is_some()
            && *run.run().state() == RunState::NotStarted
        {
            config = Config { task: Task::Skip, ..Config::default() };
        }
        let outcome = run.execute(&config, scope, &consent).await;
        let done = run.started_from().map(Consent::shown_by).unwrap_or_default();
        LAST_APPLY.set(&mut state.value, last_apply(&done, Value::Bool(true)));
        if outcome.is_err() && prior.is_set() && run.started_from().is_none() {
            // New triggers lift one stop, so they count as used only once they have.
            TRIGGERS.set(&mut state.value, TRIGGERS.value(prior).clone());
        }
        outcome
    }
}

fn config(value: &Value, private: &Private) -> Config {
    let mut config = arguments::to_start(value);
    config.skips.retain(|block| !private.spent_skips.contains(&block.item));
    config
}

/// `yes` for each thing that `consent` covers, and `false` for the rest.
fn last_apply(consent: &Consent, yes: Value) -> Value {
    let flag = |is_covered| if is_covered { yes.clone() } else { Value::Bool(false) };
    Value::object([
        STARTED.is(flag(consent.start)),
        RESUMED_FAILURE.is(flag(consent.resume_failure)),
        RESUMED_STOP.is(flag(consent.resume_stop)),
    ])
}

fn skips_in(execution: &Value) -> Vec<Skip> {
    skip::read(execution).into_iter().map(|block| block.item).collect()
}

fn about_skips(
    earlier: &Value,
    skips: &[Skip],
    spent: &[Skip],
) -> impl Iterator<Item = Diagnostic> {
    let removed = some_of(skips_in(earlier).iter().filter(|skip| !skips.contains(skip)));
    let lasting = format!("Whatever this run has skipped of these stays skipped: {removed}.");
    let unused = format!(
        "These were skipped in the run before, and are not in this one: {}. To skip them again, \
         remove their blocks and apply that before the new run, and then add them with it.",
        some_of(spent)
    );
    [
        (!removed.is_empty())
            .then(|| Diagnostic::warning("A skip cannot be undone", lasting).at(SKIP)),
        (!spent.is_empty())
            .then(|| Diagnostic::warning("A skip does not count for the new run", unused).at(SKIP)),
    ]
    .into_iter()
    .flatten()
}
