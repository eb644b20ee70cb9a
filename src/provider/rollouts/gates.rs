//! `aksfleet_gates`.

use async_trait::async_trait;

use super::blocks::arguments::RUN;
use crate::arm::Collection;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Path, Value};
use crate::provider::driver::blocks::gate::{self, DISPLAY_NAME, GROUP, STAGE, TIMING};
use crate::provider::driver::common::STATE;
use crate::provider::schema::formats::{ArmId, OneOf};
use crate::provider::schema::ids::{self, FLEET_ID, NAME};
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, Declared, Field, Fields, Timeout,
};
use crate::provider::session::Session;
use crate::provider::session::errors::failed_to;

const GATES: Attribute<Blocks> = Attribute::new("gates");
const STATES: OneOf = OneOf(&["Pending", "Completed", "Skipped"]);

pub struct Gates(Fields);

impl Gates {
    pub fn new() -> Self {
        let fields = Fields::new([
            Field::text(
                FLEET_ID,
                ArmId([ids::FLEET]),
                "The fleet. It may be left out when `update_run_id` is set.",
            ),
            Field::text(RUN, ArmId([ids::UPDATE_RUN]), "Only the gates of this run."),
            Field::text(STATE, STATES, "Only the gates in this state."),
            Field::blocks(GATES, "What was found, by run, stage and group name.", gate())
                .computed(),
            Timeout::block(&[Timeout::READ]),
        ]);
        Self(fields.rule(check_scope))
    }
}

fn gate() -> Fields {
    Fields::new(gate::outputs()).and([
        Field::output(NAME, "The name that the service gave it.").arm("name"),
        Field::output(STATE, "`Pending`, `Completed` or `Skipped`.").arm("properties.state"),
        Field::output(RUN, "Its run.").arm("properties.target.id"),
        Field::output(
            "last_modified_by",
            "Who approved it: a user's name or an application's client id. It is null until \
             someone does.",
        )
        .arm("systemData.lastModifiedBy"),
        Field::output("last_modified_at", "When it was approved.").arm("systemData.lastModifiedAt"),
        Field::output("scheduled_start_time", "When a scheduled gate lets the run go on.")
            .arm("properties.scheduledStartProperties.absoluteStartTime")
            .preview(),
    ])
}

fn check_scope(config: &Value, report: &mut BlockDiagnostics) {
    if FLEET_ID.of(config).is_null() && RUN.of(config).is_null() {
        report.refuse(Path::default(), format!("Set {FLEET_ID}, {RUN} or both."));
    }
    let both = ids::known(config, RUN).zip(ids::known(config, FLEET_ID));
    if let Some((run, fleet)) = both.filter(|(run, fleet)| run.root() != *fleet) {
        report.refuse(Path::to(RUN), format!("The run is in {}, not in {fleet}.", run.root()));
    }
}

impl Declared for Gates {
    fn description(&self) -> String {
        "Lists the gates of a fleet's update runs. A gate exists only once its run has reached it."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for Gates {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let run = ids::known(config, RUN);
        let fleet = match &run {
            Some(run) => run.root(),
            None => ids::required(config, FLEET_ID, ids::FLEET)?,
        };
        let mut collection = Collection::children(&fleet, ids::collection(ids::GATE));
        if let Some(state) = STATE.known(&self.0.clean(config)) {
            collection = collection.filter(format!("state eq {state}"));
        }
        let azure = session.azure(Timeout::READ.of(config))?;
        let bodies = azure.arm.list(&collection, &azure.deadline).await;
        let bodies = bodies.map_err(failed_to("list the gates of", &fleet))?;

        let fields = gate();
        let mut gates: Vec<_> = bodies.iter().map(|body| fields.read(body)).collect();
        gates.retain(|gate| run.is_none() || ids::known(gate, RUN) == run);
        gates.sort_by_cached_key(|gate| {
            [RUN, STAGE, GROUP, TIMING, DISPLAY_NAME, NAME]
                .map(|key| key.known(gate).map(str::to_lowercase))
        });
        Ok(self.0.answer(config, &Value::object([GATES.is(Value::List(gates))])))
    }
}
