//! The actions on one run. They leave no state, and report each change in the run as it happens.

use async_trait::async_trait;

use super::one_run::{OneRun, warning};
use super::preview;
use crate::fleet::engine::{Config, Consent, Task};
use crate::plugin::{Action, Diagnostic, Diagnostics, Progress, Provider, Value};
use crate::provider::driver::blocks::skip;
use crate::provider::driver::common::DAY;
use crate::provider::driver::words::failure::ASK_AGAIN;
use crate::provider::rollouts::blocks::arguments::{self, RUN};
use crate::provider::schema::{Declared, Fields, Timeout, ids};
use crate::provider::session::Session;
use crate::provider::session::errors::named;
use crate::provider::session::pending::Origin;

const INVOKE: Timeout = Timeout::new("invoke", DAY);

pub fn register(provider: &mut Provider<Session>) {
    let mut add = |name: &str, description, fields: Fields, config| {
        let fields = fields.and([Timeout::block(&[INVOKE])]);
        provider.actions.add(name, Box::new(OnRun { description, fields, config }));
    };
    add(
        "aksfleet_approve_gate",
        "Waits until an update run reaches a gate, and approves it unless that is done. It then \
         follows the run, and reports each stage, gate and cluster.",
        Fields::new(arguments::gate_fields()).and(arguments::after_approval_fields()),
        arguments::to_approve as fn(&Value) -> Config,
    );
    add(
        "aksfleet_skip_update_run",
        "Skips members, groups, stages or waits of an update run. It neither starts the run nor \
         waits for it.",
        Fields::new([arguments::run_field("The run."), skip::of_run().required()]),
        |value| Config { task: Task::Skip, skips: skip::read(value), ..Config::default() },
    );
    add(
        "aksfleet_start_update_run",
        "Starts an update run, resumes one that has failed, or attaches to one that is under way. \
         It then follows the run, and reports each stage, gate and cluster.",
        Fields::new([arguments::run_field("The run to start.")]).and(arguments::start_fields()),
        arguments::to_start,
    );
    add(
        "aksfleet_stop_update_run",
        "Stops an update run, and waits for the clusters in mid-upgrade to finish. It does nothing \
         to a run that is not under way.",
        Fields::new([arguments::run_field("The run to stop.")]),
        |_| arguments::to_stop(),
    );
}

struct OnRun {
    description: &'static str,
    fields: Fields,
    config: fn(&Value) -> Config,
}

impl Declared for OnRun {
    fn description(&self) -> String {
        self.description.to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

#[async_trait]
impl Action<Session> for OnRun {
    async fn plan(&self, session: &Session, value: &Value, report: &mut Diagnostics) {
        let config = (self.config)(value);
        match config.task {
            Task::Start(goal) => {
                session.pending.note_start(ids::known(value, RUN));
                report.extend(preview::of_start(session, value, &config, !goal.accepts_stop).await);
            }
            Task::Approve(_) => report.extend(preview::of_approval(session, value).await),
            _ => {}
        }
    }

    async fn invoke(
        &self,
        session: &Session,
        value: &Value,
        progress: Progress<'_>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let (config, id) = ((self.config)(value), arguments::run_id(value)?);
        let mut run = OneRun::open(session, session.azure(INVOKE.of(value))?, &id).await?;
        progress(format!("{} is {}", named(&id), run.run().state()));
        run.executor.progress = progress;
        let (written, mut consent) = (session.pending.run(&id), Consent::default());
        if let Task::Start(goal) = config.task {
            if written.as_ref().is_some_and(|run| run.origin == Origin::Restored) {
                let detail = format!(
                    "It was deleted outside Terraform, perhaps after it had run. {ASK_AGAIN}"
                );
                report.push(warning(&id, "is not started again", detail));
                return Ok(());
            }
            // An action has no state, and setting the run going is its whole purpose.
            consent = Consent {
                start: true,
                resume_failure: true,
                resume_stop: !goal.accepts_stop,
                ..consent
            };
        }
        let outcome =
            run.execute(&config, written.map(|run| run.scope).unwrap_or_default(), &consent).await;
        report.extend(run.warnings);
        outcome
    }
}
