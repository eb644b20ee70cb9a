//! `provider::aksfleet::select_members`.

use super::namespace_policy::{ANY_PROPERTY_NAME, rollout_fields};
use super::policy::PLACEMENT;
use super::workload::policy;
use crate::fleet::placement::{Placement, PlacementType, Selection, select};
use crate::plugin::{Function, FunctionError, Parameter, Signature, Type, Value};
use crate::provider::members::argument::{self as members, Needs};
use crate::provider::schema::functions::{
    argument, names_type, open_parameter, reasons, reasons_type,
};
use crate::provider::schema::{Fields, literal};

const HUB_ONLY: &str = "there is no placement, so the namespace stays on the hub";

const DESCRIPTION: &str = "\
Applies the hub scheduler's rules to a new placement, without asking Azure or the hub. The result \
is known at plan time even for members that do not exist yet.

| Attribute | Holds |
|---|---|
| `selected` | The members that are picked, sorted |
| `rejected` | By name, why a member does not. A name in `cluster_names` that is no member is \
here too |
| `undetermined` | By name, the fact that the answer needs and that was not given |

A member is undetermined when a test needs a property and it has no `properties` at all, or needs \
a `fleet.azure.com/` label and its `labels_all` is not known, as in a plan that creates or changes \
it. Under `PickN` one such member can leave every rank open. The result then differs in the next plan, so build no resource on `selected` unless a \
`precondition` finds `undetermined` empty.

Taints and health count only where they are given. `aksfleet_hub_members` gives every fact.";

pub struct SelectMembers;

impl Function for SelectMembers {
    fn signature(&self) -> Signature {
        let members = "A list or map of objects with a `name`, and any of `labels`, `labels_all`, \
            `properties` (a map of quantities) and `taints`: `aksfleet_member` resources, the list \
            in `aksfleet_members` or `aksfleet_hub_members`, or literals.";
        let placement = "The `placement` of an `aksfleet_placement` or of a managed namespace, as a \
            list or as its one item, or a literal that leaves out what is unset. With `[]`, no \
            member is selected. On OpenTofu a bare `null` makes the result unknown.";
        Signature {
            summary: "Says which members a placement selects, and why not the others.",
            description: DESCRIPTION,
            parameters: vec![
                open_parameter("members", members),
                Parameter { allow_null: true, ..open_parameter("placement", placement) },
            ],
            returns: Type::object([
                ("selected", names_type()),
                ("rejected", reasons_type()),
                ("undetermined", reasons_type()),
            ]),
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        // It takes all that the block of a namespace or of a workload does.
        let declared = Fields::new([policy::block_with(ANY_PROPERTY_NAME, rollout_fields())]);
        let block =
            argument(arguments, 1, |given| literal::blocks(declared, PLACEMENT.name, given))?;
        let placement = policy::read(block.at(0));
        let needs = placement.as_ref().map(needs).unwrap_or_default();
        let members = argument(arguments, 0, |given| members::read(given, &needs))?;
        let selection = match (members, placement) {
            (Some(members), Some(placement)) => select(&members, &placement),
            (Some(members), None) if block.is_empty() => Selection {
                rejected: members.into_iter().map(|it| (it.name, HUB_ONLY.to_owned())).collect(),
                ..Selection::default()
            },
            _ => return Ok(Value::Unknown),
        };
        Ok(Value::object([
            ("selected", Value::list(selection.selected)),
            ("rejected", reasons(selection.rejected)),
            ("undetermined", reasons(selection.undetermined)),
        ]))
    }
}

fn needs(placement: &Placement) -> Needs<'_> {
    Needs {
        group: false,
        label_keys: placement.label_keys(),
        properties: !placement.properties().is_empty(),
        taints: placement.placement_type != PlacementType::PickFixed,
        eligibility: true,
    }
}
