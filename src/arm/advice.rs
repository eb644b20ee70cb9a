//! What to do about the errors that people meet most.

use super::error::UNSERVED;
use super::{ConnectionFault, Error};

const FOR_ARM_CODES: &[(&[&str], &str)] = &[
    (
        &["ClusterAlreadyJoinedAnotherFleet"],
        "A cluster belongs to one fleet at a time. Remove its member from the other fleet, then \
         apply again.",
    ),
    (
        &["AuthorizationFailed"],
        "Give the signed-in identity a role that allows this action on this scope, such as Azure \
         Kubernetes Fleet Manager Contributor Role. A new role can take some minutes to work.",
    ),
    (
        &["LinkedAuthorizationFailed"],
        "The signed-in identity also needs rights on the cluster, subnet or identity that the \
         message names.",
    ),
    (
        &["MissingSubscriptionRegistration"],
        "Register the resource provider once for this subscription: \
         az provider register --namespace Microsoft.ContainerService",
    ),
    (
        &["MemberBelongsToClusterMesh"],
        "Take the member out of its cluster mesh first: change the mesh profile's selector, or the \
         member's labels together with the profile's reconcile_triggers, and apply that.",
    ),
    (
        &["ResourceGroupNotFound"],
        "Create the resource group first, or check its name and the subscription.",
    ),
    (
        &["SubscriptionNotFound", "InvalidAuthenticationTokenTenant"],
        "Check that the subscription belongs to the tenant that you signed in to: see \
         subscription_id and tenant_id.",
    ),
    (
        UNSERVED,
        "This cloud or region may not offer the API version. Set the provider's api_version to \
         one that it does, or its aks_api_version if an AKS cluster was being read.",
    ),
    (&["ScopeLocked"], "Remove the management lock that the message names, then apply again."),
    (
        &["DependentResourceNotFound"],
        "Check that the object which the message names exists, and that its id is right.",
    ),
    (
        &["ManagedClusterNotInExpectedState"],
        "The cluster must be running, with no operation under way. Start or repair it, then \
         apply again.",
    ),
];

const FOR_ENTRA_CODES: &[(&[&str], &str)] = &[
    (&["AADSTS7000215"], "Check client_secret: it takes the secret's value, not the secret's id."),
    (&["AADSTS7000222"], "The client secret has expired. Create a new one."),
    (&["AADSTS700016", "AADSTS90002"], "Check client_id, tenant_id and environment."),
    (&["AADSTS700027"], "Check that this certificate is registered with the application."),
    (
        &["AADSTS70021", "AADSTS700211", "AADSTS700212", "AADSTS700213"],
        "Add a federated credential to the application, with this token's issuer, subject and \
         audience.",
    ),
    (
        &["AADSTS700024"],
        "The OIDC token has expired. A fixed oidc_token cannot be renewed: use \
         oidc_request_url, or an oidc_token_file_path that is kept fresh.",
    ),
];

impl Error {
    /// What the user can do about it, where that is known.
    pub fn advice(&self) -> Option<&str> {
        for_error(self)
    }
}

fn for_error(error: &Error) -> Option<&str> {
    match error {
        Error::Api(error) | Error::OperationFailed(error) => {
            let known = FOR_ARM_CODES.iter().find(|(codes, _)| error.is_any(codes));
            error.advice.as_deref().or(known.map(|(_, advice)| *advice))
        }
        Error::SignIn { cause, .. } => {
            let text = cause.to_string();
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
            let known =
                words.find_map(|word| FOR_ENTRA_CODES.iter().find(|it| it.0.contains(&word)));
            known.map(|(_, advice)| *advice).or_else(|| for_error(cause))
        }
        Error::IdentityRefused(_) => Some(
            "Check that the machine has this managed identity: see client_id and msi_endpoint.",
        ),
        Error::NotAtRest(_) => Some(
            "Work on it may be under way, so nothing more was sent. Apply again once that state \
             has ended. If it is one that only a newer service has, upgrade the provider, or set \
             force_destroy where the resource has it.",
        ),
        Error::TimedOut { last, .. } => for_error(last.as_deref()?),
        Error::Connection { fault: ConnectionFault::Untrusted, .. } => Some(
            "If a proxy or an emulator signs this certificate, name its root certificate in the \
             provider's ca_certificate_path.",
        ),
        Error::Connection { fault: ConnectionFault::NeverReached, .. } => {
            Some("Check the address, the network, and HTTPS_PROXY and NO_PROXY.")
        }
        _ => None,
    }
}
