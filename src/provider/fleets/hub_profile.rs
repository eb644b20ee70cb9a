//! A fleet's `hub_profile` block. A hub can be added to a fleet, but never changed or removed.

use super::identity;
use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::Maybe::{Known, Null};
use crate::provider::schema::formats::{AnyCase, ArmId, Pattern};
use crate::provider::schema::{
    Api, Attribute, Block, BlockDiagnostics, Field, Fields, Flag, Maybe, Text, ids,
};

pub const HUB: Attribute<Block> = Attribute::new("hub_profile");
const AGENT: Attribute<Block> = Attribute::new("agent_profile");
const ACCESS: Attribute<Block> = Attribute::new("api_server_access_profile");
const PREFIX: Attribute<Text> = Attribute::new("dns_prefix");
const SUBNET: Attribute<Text> = Attribute::new("subnet_id");
const PRIVATE: Attribute<Flag> = Attribute::new("enable_private_cluster");
const INTEGRATION: Attribute<Flag> = Attribute::new("enable_vnet_integration");

const DNS_PREFIX: Pattern = Pattern {
    regex: "[a-zA-Z0-9]([a-zA-Z0-9-]{0,52}[a-zA-Z0-9])?",
    rule: "1 to 54 letters, digits or hyphens, with no hyphen at either end",
};
const VM_SIZE: Pattern =
    Pattern { regex: r"[\w-]{1,100}", rule: "a VM size, such as `Standard_D4s_v5`" };

pub fn block() -> Field {
    let agent = [
        Field::text(
            "vm_size",
            AnyCase(VM_SIZE),
            "The size of the hub's nodes. Without it the service chooses one.",
        )
        .arm("vmSize"),
        Field::text(
            SUBNET,
            ArmId([ids::SUBNET]),
            "The nodes' subnet. A private hub needs one, and a public hub takes none.",
        )
        .arm("subnetId"),
    ];
    let access = [
        Field::flag(PRIVATE, "Whether the API server has no public address.")
            .arm("enablePrivateCluster")
            .default(false),
        Field::flag(INTEGRATION, "Whether the API server is placed in the hub's network.")
            .arm("enableVnetIntegration")
            .since(Api::V2025)
            .default(false),
        Field::text(
            SUBNET,
            ArmId([ids::SUBNET]),
            "The API server's subnet, for VNet integration in your own network.",
        )
        .arm("subnetId")
        .since(Api::V2025),
    ];
    let fields = Fields::new([
        Field::text(
            PREFIX,
            AnyCase(DNS_PREFIX),
            "How the hub's host names begin. Without it the service chooses one.",
        )
        .arm("dnsPrefix"),
        Field::block(AGENT, "The hub's nodes.", agent).arm("agentProfile").blank_is_absent(),
        Field::block(ACCESS, "How the hub's API server is reached.", access)
            .arm("apiServerAccessProfile")
            .blank_is_absent(),
        Field::output("fqdn", "The host name of the hub's API server.").arm("fqdn").stable(),
        Field::output("portal_fqdn", "The host name that the Azure portal uses.")
            .arm("portalFqdn")
            .stable(),
        Field::output("kubernetes_version", "The hub's version. Microsoft upgrades it.")
            .arm("kubernetesVersion"),
    ]);
    let description = "Gives the fleet a hub cluster, which managed namespaces need. Even an empty \
                       block does. A hub can be added in place, but changing or removing one is \
                       an error unless `force_destroy` is set, and then replaces the fleet.";
    Field::block(HUB, description, fields.rule(check_network))
        .arm("properties.hubProfile")
        .only_added()
}

/// The hub's place in a network.
struct Network {
    node_subnet: Maybe<ResourceId>,
    api_subnet: Maybe<ResourceId>,
    is_private: Maybe<bool>,
    is_integrated: Maybe<bool>,
}

impl Network {
    fn read(hub: &Value) -> Self {
        let access = ACCESS.of(hub);
        Self {
            node_subnet: SUBNET.of(AGENT.of(hub)).parse(),
            api_subnet: SUBNET.of(access).parse(),
            is_private: PRIVATE.of(access),
            is_integrated: INTEGRATION.of(access),
        }
    }
}

fn check_network(hub: &Value, report: &mut BlockDiagnostics) {
    let Network { node_subnet, api_subnet, is_integrated, .. } = Network::read(hub);
    if api_subnet.is_known() && is_integrated == Known(false) {
        let why = "The API server has a subnet only with enable_vnet_integration = true.";
        report.refuse(ACCESS.then(SUBNET), why);
    }
    match (&api_subnet, &node_subnet) {
        (Known(_), Null) => report.refuse(
            ACCESS.then(SUBNET),
            "An API server in your own network needs agent_profile.subnet_id too.",
        ),
        (Null, Known(_)) if is_integrated == Known(true) => report.refuse(
            ACCESS.then(INTEGRATION),
            "VNet integration in your own network needs subnet_id here, for the API server.",
        ),
        (Known(api), Known(nodes)) if api == nodes || api.parent() != nodes.parent() => report
            .refuse(
                ACCESS.then(SUBNET),
                "The API server needs a subnet of its own, in the virtual network of the nodes' \
             subnet.",
            ),
        _ => {}
    }
}

pub fn may_exist(fleet: &Value) -> bool {
    !HUB.of(fleet).is_null()
}

/// Checks a hub that this plan builds. One that exists has passed whatever rules held in its day.
pub fn check_new(plan: &mut ResourcePlan) {
    if plan.keeps_object() && may_exist(plan.prior) {
        return;
    }
    let hub = HUB.of(&plan.planned);
    let Network { node_subnet, is_private, is_integrated, .. } = Network::read(hub);
    let at = |setting| HUB.then(ACCESS.then(setting));
    if node_subnet.is_known() && is_private.or_default() == Some(false) {
        let why = "Only a private hub can have its nodes in your subnet, and the service refuses a \
                   public one. Set enable_private_cluster = true in api_server_access_profile, or \
                   remove subnet_id.";
        let error = Diagnostic::error("A public hub cannot have a subnet", why);
        plan.report.push(error.at(HUB.then(AGENT.then(SUBNET))));
    }
    if is_private == Known(true) && node_subnet.is_null() {
        let why = "Set agent_profile.subnet_id to the subnet for the hub's nodes.";
        plan.report.push(Diagnostic::error("A private hub needs a subnet", why).at(at(PRIVATE)));
    }
    if is_private == Known(true) && PREFIX.of(hub).is_known() {
        let why = "Microsoft's documentation says that a private hub takes no domain name, so the \
                   service may refuse it. Remove dns_prefix to be safe.";
        plan.warn(HUB.then(PREFIX), "A private hub may not take dns_prefix", why);
    }
    if is_integrated == Known(true) && identity::lacks_user_assigned(&plan.planned) {
        let why = "The Azure CLI refuses VNet integration without one, and the service may too. \
                   Add an identity block with type = \"UserAssigned\".";
        plan.warn(at(INTEGRATION), "VNet integration needs a user-assigned identity", why);
    }
}

pub fn modify_plan(plan: &mut ResourcePlan) -> Result<(), Diagnostic> {
    if !plan.changes(HUB) {
        return Ok(());
    }
    let planned = HUB.value(&plan.planned);
    let at = if planned.is_empty() { Path::default() } else { Path::to(HUB).index(0) };
    if HUB.of(plan.prior).is_null() {
        let verb = if planned.is_unknown() { "may add" } else { "adds" };
        let mut detail = format!(
            "This plan {verb} a hub cluster, which is billed. It can never be changed or removed \
             without replacing the fleet. Members that joined earlier attach to it only when they \
             are sent again: change their reconcile_triggers."
        );
        if plan.private.from_azurerm {
            detail += "\n\nazurerm never sent hub_profile to Azure, so the fleet has no hub. To \
                       keep it so, and move with no change, remove the hub_profile block.";
        }
        plan.warn(at, "Adding a hub is one-way", detail);
    } else if plan.is_forced() {
        plan.replace.push(HUB.into());
    } else if plan.surely_changes(HUB) {
        let cause = match plan.private.from_azurerm {
            true => {
                "The fleet has a hub, which azurerm never read, and the service cannot change or \
                 remove it."
            }
            false => {
                "The service cannot change or remove a hub, which may also have been added \
                 outside Terraform."
            }
        };
        let why = format!("{cause} This block matches the one that the fleet has:");
        return Err(Diagnostic::error("The hub cannot be changed", why)
            .and(plan.prior_hcl(HUB))
            .and("To replace the fleet, and lose all that is in it, set force_destroy = true.")
            .at(at));
    }
    Ok(())
}
