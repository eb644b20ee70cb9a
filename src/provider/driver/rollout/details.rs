//! The exports for policies and reports: `members`, `progress`, `health` and `approvals`.

use jiff::Timestamp;

use crate::fleet::engine::{
    Approval, CheckStatus, Config, Contract, MemberStatus, Opener, Snapshot,
};
use crate::fleet::health_check::Verdict;
use crate::fleet::keyword::Keyword;
use crate::fleet::upgrade::{MemberState, Tally};
use crate::plugin::Value;
use crate::provider::driver::blocks::approve::REFERENCE;
use crate::provider::driver::blocks::gate::{self, GROUP, STAGE};
use crate::provider::driver::blocks::target::TARGET;
use crate::provider::driver::common::STATE;
use crate::provider::health::signals::{self, HEALTHY_SINCE, MESSAGE, VERDICT};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{
    Attribute, Blocks, Field, Fields, Int, Object, ObjectMap, Text, Texts, ids,
};

pub const MEMBERS: Attribute<ObjectMap> = Attribute::new("members");
const CLUSTER_ID: Attribute<Text> = Attribute::new("cluster_id");
const FROM_VERSION: Attribute<Text> = Attribute::new("from_version");
pub const HOPS: Attribute<Texts> = Attribute::new("hops");
pub const REASON: Attribute<Text> = Attribute::new("reason");
const COMPLETED_AT: Attribute<Text> = Attribute::new("completed_at");

pub const PROGRESS: Attribute<Object> = Attribute::new("progress");
const TOTAL: Attribute<Int> = Attribute::new("total");
const COMPLETED: Attribute<Int> = Attribute::new("completed");
const FAILED: Attribute<Int> = Attribute::new("failed");
const SKIPPED: Attribute<Int> = Attribute::new("skipped");
pub const ESTIMATED_END: Attribute<Text> = Attribute::new("estimated_end");

pub const HEALTH: Attribute<Blocks> = Attribute::new("health");
pub const APPROVALS: Attribute<Blocks> = Attribute::new("approvals");
pub const APPROVED_AT: Attribute<Text> = Attribute::new("approved_at");
pub const OPENED_BY: Attribute<Text> = Attribute::new("opened_by");
pub const PERSON: Attribute<Text> = Attribute::new("person");

pub fn fields() -> [Field; 4] {
    let member = [
        Field::output(CLUSTER_ID, "Its cluster, with the names in lower case."),
        Field::output(STAGE, "Its stage, if it is in one."),
        Field::output(GROUP, "Its group there. A release has none."),
        Field::output(FROM_VERSION, "The version that it ran when a plan took it into an upgrade."),
        Field::list(HOPS, AnyText, "The targets of its hops, in order."),
        Field::output(
            STATE,
            "`Pending`, `Upgrading`, `BetweenHops`, `Completed`, `Failed` or `Skipped`.",
        ),
        Field::output(REASON, "Why it has failed or is skipped."),
        Field::output(COMPLETED_AT, "When its last hop ended."),
    ];
    let progress = [
        Field::count(TOTAL, "How many `members` there are."),
        Field::count(COMPLETED, "How many have made all their hops."),
        Field::count(FAILED, "How many have failed."),
        Field::count(SKIPPED, "How many are skipped."),
        Field::output(
            ESTIMATED_END,
            "When it ends if it waits for no person or window. It is null unless the `state` is \
             `Running` and some earlier run has finished a cluster.",
        ),
    ];
    let place = || {
        let [_, name, _, place @ ..] = gate::outputs();
        Fields::new(place).and([name])
    };
    let approval = place().led_by([Field::output(TARGET, "The target of its hop.")]).and([
        Field::output(APPROVED_AT, "When it was opened."),
        Field::output(
            OPENED_BY,
            "`Approve` (a block), `HealthCheck`, `Schedule` or `Person` (anything else).",
        ),
        Field::output(
            PERSON,
            "The name of that person, or the client id of that application. A hub keeps neither.",
        ),
        Field::output(REFERENCE, "The `reference` of that block."),
    ]);
    let verdict =
        signals::found_fields("The gate opens once it has been `Healthy` for the whole soak.");
    [
        Field::keyed(MEMBERS, "By name, each member of `changes`.", member).computed(),
        Field::object(PROGRESS, "How far the request has come.", progress),
        Field::blocks(
            HEALTH,
            "Each `health_check` with its gate, and its verdict in the present hop.",
            place().and(verdict),
        ),
        Field::blocks(APPROVALS, "The gates that the request has passed, in order.", approval),
    ]
}

/// Sets the [`fields`]. Only while the request is running is there an end to estimate.
pub fn export(
    value: &mut Value,
    contract: &Contract,
    config: &Config,
    snapshot: &Snapshot,
    is_running: bool,
) {
    let (members, mut tally) = (contract.member_statuses(snapshot), Tally::default());
    members.values().for_each(|it| tally.add(it.state));
    MEMBERS.set(value, Value::object(members.iter().map(|(name, it)| (*name, member(it)))));

    let now = Timestamp::now();
    let end = is_running.then(|| now.checked_add(contract.estimate(config, snapshot, now)?).ok());
    let counts = [
        (TOTAL, tally.total),
        (COMPLETED, tally.completed),
        (FAILED, tally.failed),
        (SKIPPED, tally.skipped),
    ];
    let counts = counts.map(|(attribute, number)| attribute.is(count(number)));
    PROGRESS.set(
        value,
        Value::object(counts.into_iter().chain([ESTIMATED_END.is(time(end.flatten()))])),
    );

    let health = contract.check_statuses(config).into_iter().map(|(check, status)| {
        let unread = |why: &str| {
            [VERDICT.is(Verdict::Unknown.as_str()), HEALTHY_SINCE.is(Value::Null), MESSAGE.is(why)]
        };
        let found = match status {
            CheckStatus::Read(reading) => signals::found(reading.verdict, reading),
            CheckStatus::NotReached => unread("No run has reached its gate in this hop."),
            CheckStatus::Overridden => unread("Its gate was opened without it."),
        };
        Value::object(
            gate::place(&check.gate.position, &check.gate.display_name).into_iter().chain(found),
        )
    });
    HEALTH.set(value, Value::list(health));
    let approvals = contract
        .hops
        .iter()
        .flat_map(|hop| hop.approvals.given().map(|it| approval(it, contract.target(hop))));
    APPROVALS.set(value, Value::list(approvals));
}

/// `members` in a plan: known but for what the apply may still change, so that policies can read it
/// and a finished member shows no change. `prior` is its value in the same request, or null.
pub fn planned_members(contract: &Contract, prior: &Value) -> Value {
    let none = Snapshot::default();
    Value::object(contract.member_statuses(&none).into_iter().map(|(name, status)| {
        let (before, mut planned) = (prior.get(name), member(&status));
        if STATE.of(before).keyword().known() == Some(MemberState::Completed) {
            planned = before.clone();
        } else if !status.hops.is_empty() {
            [STATE, REASON, COMPLETED_AT]
                .into_iter()
                .for_each(|it| it.set(&mut planned, Value::Unknown));
        }
        (name, planned)
    }))
}

fn member(status: &MemberStatus<'_>) -> Value {
    Value::object([
        CLUSTER_ID.is(status
            .cluster
            .filter(|id| id.parts().is_some())
            .map(|id| ids::of_cluster(id).to_string())),
        STAGE.is(status.place.map(|it| it.stage.as_str())),
        GROUP.is(status.place.and_then(|it| it.group.as_deref())),
        FROM_VERSION.is(status.from.map(String::from)),
        HOPS.is(Value::list(status.hops.iter().map(String::as_str))),
        STATE.is(status.state.as_str()),
        REASON.is(status.reason.as_deref()),
        COMPLETED_AT.is(time(status.completed_at)),
    ])
}

fn approval(
    Approval { position, display_name, opener, at, .. }: &Approval,
    target: String,
) -> Value {
    let (opened_by, person, reference) = match opener {
        Opener::Block(reference) => ("Approve", None, reference.as_deref()),
        Opener::HealthCheck => ("HealthCheck", None, None),
        Opener::Schedule => ("Schedule", None, None),
        Opener::Person(name) => ("Person", name.as_deref(), None),
    };
    let rest = [
        TARGET.is(target),
        APPROVED_AT.is(time(*at)),
        OPENED_BY.is(opened_by),
        PERSON.is(person),
        REFERENCE.is(reference),
    ];
    Value::object(gate::place(position, display_name).into_iter().chain(rest))
}

fn time(at: Option<Timestamp>) -> Option<String> {
    at.map(|it| format!("{it:.0}"))
}

pub fn count(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
