//! The fields of `aksfleet_release`, and its arguments as the engine takes them.

use crate::fleet::engine::{Config, RUNS_KEPT, Task};
use crate::fleet::upgrade::Request;
use crate::plugin::Value;
use crate::provider::driver::blocks::gate::{STAGE, TIMING};
use crate::provider::driver::blocks::health_check::HEALTH_CHECK;
use crate::provider::driver::blocks::{approve, freeze, target};
use crate::provider::driver::common::{PLACEMENT_ID, ROLL_BACK_TO};
use crate::provider::driver::rollout::fields::{self, REVISION, REVISION_TEXT};
use crate::provider::health::signals;
use crate::provider::lifecycle::{Address, HubId};
use crate::provider::placement::strategy::{PlacementStrategy, STAGE_NAME};
use crate::provider::placement::workload::Workload;
use crate::provider::schema::formats::{AnyText, Name, OneOf};
use crate::provider::schema::ids::{ID, NAME};
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Text, TextMap};

pub const STRATEGY_ID: Attribute<Text> = Attribute::new("placement_strategy_id");
pub const HISTORY: Attribute<TextMap> = Attribute::new("history");

pub fn all() -> Fields {
    let name = format!(
        "Its runs are named from this and their revision. The newest {RUNS_KEPT} runs of a \
         placement stay on the hub. A new name asks for no release."
    );
    let arguments = [
        Field::text(NAME, Name(50), name).required(),
        Field::text(
            PLACEMENT_ID,
            HubId::<Workload>::new(),
            "The `aksfleet_placement`, whose `rollout_strategy` must be `External`.",
        )
        .required()
        .forces_replacement(),
        Field::text(
            STRATEGY_ID,
            HubId::<PlacementStrategy>::new(),
            "The `aksfleet_placement_strategy`, which must have the placement's fleet and \
             `namespace`.",
        )
        .required(),
        Field::text(
            REVISION,
            REVISION_TEXT,
            "A new one, such as an image's tag, releases the objects that are on the hub, and \
             takes the place of a release that is under way.",
        )
        .required(),
        Field::text(
            ROLL_BACK_TO,
            REVISION_TEXT,
            "A revision in `history`, whose snapshot is released in place of `revision` while this \
             is set. It goes through the same stages and gates.",
        ),
    ];
    let id = Field::output(ID, "`<placement id>/releases/<name>`, which is also the id to import.");
    let history = Field::map(
        HISTORY,
        AnyText,
        AnyText,
        "By revision, the index of its snapshot, for each whose snapshot the hub still has.",
    );
    Fields::new(arguments)
        .and(fields::controls(
            "How many times later applies make a further run when the hub has failed one. After \
             that each apply fails, until `paused`, `triggers` or a new `revision` answers.",
        ))
        .and(blocks())
        .and([id.stable()])
        .and(fields::exports(
            "What the last request set out to do to each member, such as `v42, stage prod` or \
             `loses the objects, after the last stage`.",
            "The members that the placement picks, and that do not have the last release.",
        ))
        .and([history.computed()])
        .rule(check_scope)
}

fn blocks() -> [Field; 3] {
    let place = [
        Field::text(STAGE, STAGE_NAME, "The stage that has the gate.").required(),
        Field::text(TIMING, OneOf(&["Before", "After"]), "Its side of the stage.").required(),
    ];
    let target = target::fields("The `revision` that it counts for, or that of `roll_back_to`.");
    let about = "Opens one gate, in every release and rollback, once the clusters that have the \
        release have stayed healthy. Several on one gate must all pass.";
    let check = signals::fields("counted from when the last cluster before the gate was available");
    let check = Field::blocks(HEALTH_CHECK, about, check.led_by(place.clone()));
    [approve::with(target.and(place)), check, freeze::block()]
}

fn check_scope(release: &Value, report: &mut BlockDiagnostics) {
    let placement = Address::at::<Workload>(release, PLACEMENT_ID);
    if let Some((placement, strategy)) =
        placement.zip(Address::at::<PlacementStrategy>(release, STRATEGY_ID))
        && (&placement.fleet, &placement.namespace) != (&strategy.fleet, &strategy.namespace)
    {
        let why =
            format!("The {strategy} must have the same fleet and namespace as the {placement}.");
        report.refuse(STRATEGY_ID, why);
    }
}

pub fn config(value: &Value) -> Config {
    Config { task: Task::Release, request: request(value), ..fields::config(value) }
}

fn request(value: &Value) -> Option<Request> {
    let placement = Address::at::<Workload>(value, PLACEMENT_ID)?.name;
    Some(match ROLL_BACK_TO.of(value).optional()? {
        Some(earlier) => Request::of_release(&placement, earlier.trim(), true),
        None => Request::of_release(&placement, fields::revision(value)?, false),
    })
}
