//! `aksfleet_managed_namespace`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::namespace_checks::{MEMORY_LIMIT, MEMORY_REQUEST};
use super::policy::DELETE_POLICY;
use super::removals::MAX_REMOVALS;
use super::{namespace_checks, namespace_policy, namespace_reach};
use crate::fleet;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{self, ArmState, ArmType, Definition, Parent, Put, ResourcePlan};
use crate::provider::schema::formats::{
    ANNOTATION_KEY, AnyText, LABEL_VALUE, Location, OWN_LABEL_KEY, OneOf, Quantity,
};
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, OWN_LABELS, Text, ids};
use crate::provider::session::errors::failed_to;
use crate::provider::session::{Azure, Session, tags};

const LOCATION: Attribute<Text> = Attribute::new("location");
const CPU_REQUEST: Attribute<Text> = Attribute::new("cpu_request");
const CPU_LIMIT: Attribute<Text> = Attribute::new("cpu_limit");

pub struct ManagedNamespace;

#[async_trait]
impl ArmType for ManagedNamespace {
    fn definition(&self) -> Definition {
        Definition {
            name: "managed_namespace",
            plural: "managed_namespaces",
            description: "A Kubernetes namespace that the fleet keeps on its hub, and on the \
                          members that `placement` selects. The fleet needs a hub.",
            resource_type: ids::MANAGED_NAMESPACE,
            longest_name: 63,
            parent: Parent::Fleet(ids::FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(
                LOCATION,
                Location,
                "The region of the Azure resource. Defaults to the fleet's.",
            )
            .arm("location")
            .chosen_at_create()
            .forces_replacement(),
            Field::text(
                "adoption_policy",
                OneOf(&["Never", "IfIdentical", "Always"]),
                "Whether to take over a namespace of this name that a cluster already has. \
                 `Never` fails on such a cluster, and `IfIdentical` fails unless the two match.",
            )
            .arm("properties.adoptionPolicy")
            .default("Never"),
            Field::text(
                DELETE_POLICY,
                OneOf(&["Keep", "Delete"]),
                "Whether destroying this also deletes the namespace, with all that is in it, from \
                 the clusters.",
            )
            .arm("properties.deletePolicy")
            .default("Keep"),
            Field::int(
                MAX_REMOVALS,
                0..=i64::from(i32::MAX),
                "The most clusters that one edit of `placement` may take the namespace off. Its \
                 contents may go with it, whatever the `delete_policy`.",
            )
            .default(0),
            Field::map("labels", OWN_LABEL_KEY, LABEL_VALUE, "The namespace's Kubernetes labels.")
                .arm_as("properties.managedNamespaceProperties.labels", OWN_LABELS)
                .service_may_fill()
                .checked_when_new(),
            Field::map(
                "annotations",
                ANNOTATION_KEY,
                AnyText,
                "The namespace's Kubernetes annotations.",
            )
            .arm("properties.managedNamespaceProperties.annotations")
            .service_may_fill()
            .checked_when_new(),
            quota().checked_when_new(),
            network_policy().checked_when_new(),
            namespace_policy::block().checked_when_new(),
            Field::output("portal_fqdn", "The host name that the Azure portal uses.")
                .arm("properties.portalFqdn")
                .stable(),
            lifecycle::last_operation_error(),
        ])
        .and(tags::fields())
        .rule(tags::check)
    }

    fn sending(&self, body: &mut Json, _live: &Json) {
        namespace_policy::name_its_type(body);
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        if plan.keeps_object() {
            namespace_policy::refuse_forbidden_change(plan)?;
        }
        namespace_checks::warn(plan).await;
        namespace_reach::review(plan).await
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &ArmState,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let prior = &prior.value;
        if DELETE_POLICY.known(prior).is_some_and(|policy| policy.eq_ignore_ascii_case("Delete")) {
            let detail = format!(
                "Its delete_policy is \"Delete\", so the namespace {:?} and all that is in it go \
                 from every cluster that has it, even where it was adopted. To keep the contents, \
                 first apply delete_policy = \"Keep\" on its own.",
                ids::NAME.known(prior).unwrap_or_default()
            );
            report.push(Diagnostic::warning("The namespace's contents will be deleted", detail));
        } else {
            let detail = format!(
                "Its delete_policy is \"Keep\", so Azure leaves the namespace {:?} and its \
                 contents on the clusters, and stops managing it.",
                ids::NAME.known(prior).unwrap_or_default()
            );
            report.push(Diagnostic::warning("The namespace stays on its clusters", detail));
        }
        Ok(())
    }

    async fn before_put(&self, put: &mut Put<'_>) -> Result<(), Diagnostic> {
        if LOCATION.of(&put.planned).is_unknown() {
            let (fleet, Azure { arm, deadline }) = (put.id.root(), put.azure);
            let body = arm.get(&fleet, deadline).await.map_err(failed_to("read", &fleet))?;
            LOCATION.set(&mut put.planned, &body["location"]);
        }
        Ok(())
    }
}

fn quota() -> Field {
    let fields = Fields::new([
        Field::text(CPU_REQUEST, Quantity, "The CPU that all its pods together may request.")
            .arm("cpuRequest"),
        Field::text(CPU_LIMIT, Quantity, "The most that their CPU limits may add up to.")
            .arm("cpuLimit"),
        Field::text(MEMORY_REQUEST, Quantity, "The memory that all its pods together may request.")
            .arm("memoryRequest"),
        Field::text(MEMORY_LIMIT, Quantity, "The most that their memory limits may add up to.")
            .arm("memoryLimit"),
    ]);
    Field::block(
        "default_resource_quota",
        "The namespace's quota on each cluster.",
        fields.rule(check_quota).rule(namespace_checks::check_memory),
    )
    .arm("properties.managedNamespaceProperties.defaultResourceQuota")
    .blank_is_absent()
    .service_may_fill()
}

fn check_quota(quota: &Value, report: &mut BlockDiagnostics) {
    for [request, limit] in [[CPU_REQUEST, CPU_LIMIT], [MEMORY_REQUEST, MEMORY_LIMIT]] {
        let amounts = [request, limit].map(|name| {
            let amount = name.of(quota).parse::<fleet::Quantity>().known()?;
            if amount.is_negative() {
                report.refuse(name, format!("{name} may not be negative."));
                return None;
            }
            Some(amount)
        });
        if let [Some(requested), Some(most)] = amounts
            && requested > most
        {
            let why =
                format!("{request} is {requested}, and may not be above {limit}, which is {most}.");
            report.refuse(request, why);
        }
    }
}

fn network_policy() -> Field {
    let rule = |name, description| {
        Field::text(name, OneOf(&["AllowAll", "DenyAll", "AllowSameNamespace"]), description)
            .arm(name)
    };
    let fields = [
        rule("ingress", "Which traffic may reach its pods."),
        rule("egress", "Which traffic its pods may send."),
    ];
    Field::block(
        "default_network_policy",
        "The namespace's network policy on each cluster. The service chooses what is left out.",
        fields,
    )
    .arm("properties.managedNamespaceProperties.defaultNetworkPolicy")
    .blank_is_absent()
    .service_may_fill()
}
