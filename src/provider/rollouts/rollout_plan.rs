//! `provider::aksfleet::rollout_plan`.

use super::blocks::stages::{self, STAGE};
use crate::fleet::Selector;
use crate::fleet::rollout::{self, Plan, Strategy};
use crate::plugin::{Function, FunctionError, Parameter, Signature, Type, Value};
use crate::provider::members::argument::{self as members, Needs};
use crate::provider::schema::functions::{
    argument, names_type, open_parameter, reasons, reasons_type,
};
use crate::provider::schema::{Fields, literal};

const DESCRIPTION: &str = "\
Works out who is in each stage and group, without asking Azure. The result is known at plan time \
even for members that do not exist yet, so a `precondition` can stop a bad rollout.

| Attribute | Holds |
|---|---|
| `stages` | In order, each with `name`, `max_concurrency` and `groups`. A group has `name`, \
`max_concurrency` and `members` |
| `unassigned_members` | The members that are in no group, or whose `kubernetes_cluster_id` is \
known to be an Arc-enabled cluster's: runs leave those out |
| `empty_groups` | The groups that match no member |
| `duplicate_members` | The members that several groups match. Each of those groups lists them |
| `undetermined` | By name, why a member may or may not be in a group. That group does not list it |

Names are sorted. `max_concurrency` is a number of clusters: at most 50, and a group's is at most \
its stage's. It is null when undetermined members could change it. A stage with a selector and no \
groups has one group with the stage's name and `max_concurrency`.

A member is undetermined when a selector needs a `fleet.azure.com/` label and its `labels_all` is \
not known, as in a plan that creates or changes it. The result then differs in the next plan, so \
build no resource on it unless a `precondition` finds `undetermined` empty.";

pub struct RolloutPlan;

impl Function for RolloutPlan {
    fn signature(&self) -> Signature {
        let members = "A list or map of objects with a `name`, and any of `group`, `labels` and \
            `labels_all`: `aksfleet_member` resources, the list in `aksfleet_members`, or \
            literals.";
        let stages = "The `stage` blocks of a strategy or a run, or literals that leave out what \
            is unset. With `[]`, every member is in one stage and group named `default`. On \
            OpenTofu a bare `null` makes the result unknown.";
        let scope = |name, parts| {
            let attributes =
                [("name", Type::String), ("max_concurrency", Type::Number), (name, parts)];
            Type::list(Type::object(attributes))
        };
        Signature {
            summary: "Says which members each stage and group of a rollout reaches.",
            description: DESCRIPTION,
            parameters: vec![
                open_parameter("members", members),
                Parameter { allow_null: true, ..open_parameter("stages", stages) },
            ],
            returns: Type::object([
                ("stages", scope("groups", scope("members", names_type()))),
                ("unassigned_members", names_type()),
                ("empty_groups", names_type()),
                ("duplicate_members", names_type()),
                ("undetermined", reasons_type()),
            ]),
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let declared = Fields::new([stages::blocks()]).rule(stages::check_names);
        let stages = argument(arguments, 1, |given| literal::blocks(declared, STAGE.name, given))?;
        let strategy = stages::read(&Value::object([STAGE.is(stages)]));
        let needs = strategy.as_ref().map(needs).unwrap_or_default();
        let members = argument(arguments, 0, |given| members::read(given, &needs))?;
        let Some((mut members, strategy)) = members.zip(strategy) else {
            return Ok(Value::Unknown);
        };

        let on_arc = arguments.first().map(members::on_arc).unwrap_or_default();
        members.retain(|member| !on_arc.contains(member.name.as_str()));
        let mut plan = rollout::plan(&members, &strategy.stages);
        plan.unassigned_members.extend(on_arc);
        plan.unassigned_members.sort();
        Ok(result(plan))
    }
}

fn needs(strategy: &Strategy) -> Needs<'_> {
    let mut groups = strategy.stages.iter().flat_map(|stage| &stage.groups);
    Needs {
        group: groups.any(|group| group.member_selector.is_none()),
        label_keys: strategy.selectors().flat_map(Selector::keys).collect(),
        ..Needs::default()
    }
}

fn result(plan: Plan) -> Value {
    let scope = |name: String, limit: Option<u64>, parts| {
        let limit = limit.and_then(|limit| i64::try_from(limit).ok());
        Value::object([("name", name.into()), ("max_concurrency", limit.into()), parts])
    };
    let stages = plan.stages.into_iter().map(|stage| {
        let groups = (stage.groups.into_iter())
            .map(|it| scope(it.name, it.max_concurrency, ("members", Value::list(it.members))));
        scope(stage.name, stage.max_concurrency, ("groups", Value::list(groups)))
    });
    Value::object([
        ("stages", Value::list(stages)),
        ("unassigned_members", Value::list(plan.unassigned_members)),
        ("empty_groups", Value::list(plan.empty_groups.into_iter().map(|group| group.name))),
        ("duplicate_members", Value::list(plan.duplicate_members.into_keys())),
        ("undetermined", reasons(plan.undetermined)),
    ])
}
