//! A fleet's `hub_profile` block. A hub can be added to a fleet, but never changed or removed.

use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::Maybe::{Known, Null};
use crate::provider::schema::formats::{AnyCase, ArmId, Pattern};
use crate::provider::schema::{
    Attribute, Block, BlockDiagnostics, Field, Fields, Flag, Maybe, Text, ids,
};

const HUB: Attribute<Block> = Attribute::new("hub_profile");
const AGENT: Attribute<Block> = Attribute::new("agent_profile");
const ACCESS: Attribute<Block> = Attribute::new("api_server_access_profile");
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
            "The nodes' subnet. Without it the service makes a network.",
        )
        .arm("subnetId"),
    ];
    let access = [
        Field::flag(PRIVATE, "Whether the API server has no public address.")
            .arm("enablePrivateCluster")
            .default(false),
        Field::flag(INTEGRATION, "Whether the API server is placed in the hub's network.")
            .arm("enableVnetIntegration")
            .default(false),
        Field::text(
            SUBNET,
            ArmId([ids::SUBNET]),
            "The API server's subnet, for VNet integration in your own network.",
        )
        .arm("subnetId"),
    ];
    let fields = Fields::new([
        Field::text(
            "dns_prefix",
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
    let Network { node_subnet, api_subnet, is_private, is_integrated } = Network::read(hub);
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
    if is_private == Known(true) && node_subnet.is_null() {
        report.warn(
            ACCESS.then(PRIVATE),
            "The private hub gets a network of its own",
            "Without agent_profile.subnet_id, none of your networks reaches it until you connect \
             one.",
        );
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
                "The fleet has a hub, which azurerm never read, and the service cannot change \
                     or remove it."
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
