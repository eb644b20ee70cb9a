use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{stable_guid, stable_suffix};
use crate::api::id::ResourceId;
use crate::arm::Arm;
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;
use crate::sign_in::{HUB_APPLICATION, TENANT_ID};

const HUB: &str = "/properties/hubProfile";
const FQDN: &str = "/properties/hubProfile/fqdn";
const HUB_VERSION: &str = "1.35.5";
/// The public client that kubelogin signs in as.
const KUBELOGIN_APPLICATION: &str = "80faf920-1908-4b52-b5ef-a8e7bedfc67a";

pub(super) fn hub_is_built(fleet: &Value) -> bool {
    fleet.has(FQDN)
}

pub(super) fn prepare(id: &ResourceId, body: &mut Value, stored: Option<&Value>) -> ArmResult<()> {
    if stored.is_some_and(|stored| stored.has(HUB)) && !body.has(HUB) {
        return Err(ArmError::new(
            400,
            "PropertyChangeNotAllowed",
            "A fleet's hub cannot be removed.",
        ));
    }
    if let Some(access) = body.pointer(&format!("{HUB}/apiServerAccessProfile")) {
        require(
            !access.has("/subnetId") || access["enableVnetIntegration"] == true,
            "apiServerAccessProfile.subnetId needs enableVnetIntegration.",
        )?;
    }
    body.get_mut("identity").map_or(Ok(()), |identity| prepare_identity(id, identity))
}

fn prepare_identity(id: &ResourceId, identity: &mut Value) -> ArmResult<()> {
    let kinds = identity.text("/type").unwrap_or_default();
    let (system, user) = (kinds.contains("SystemAssigned"), kinds.contains("UserAssigned"));
    require(
        user == identity.has("/userAssignedIdentities"),
        "identity.userAssignedIdentities goes with a type that includes UserAssigned, \
         and only with that.",
    )?;
    identity.merge(&json!({
        "principalId": system.then(|| stable_guid(id.key())),
        "tenantId": system.then_some(TENANT_ID),
    }));
    if let Some(Value::Object(assigned)) = identity.get_mut("userAssignedIdentities") {
        for (id, entry) in assigned {
            let guid = |purpose| stable_guid(&format!("{purpose}{}", id.to_lowercase()));
            *entry = json!({ "principalId": guid("principal"), "clientId": guid("client") });
        }
    }
    Ok(())
}

impl Arm {
    pub(super) fn has_hub(&self, id: &ResourceId) -> bool {
        self.store.get(&id.fleet()).is_some_and(|fleet| fleet.has(HUB))
    }

    pub(super) fn require_hub(&self, id: &ResourceId) -> ArmResult<()> {
        if self.has_hub(id) {
            return Ok(());
        }
        Err(ArmError::new(
            400,
            "FleetHubRequired",
            format!("The fleet '{}' has no hub.", id.fleet_name),
        ))
    }

    pub(in crate::arm) fn fleet_location(&self, id: &ResourceId) -> &str {
        self.store
            .get(&id.fleet())
            .and_then(|fleet| fleet.text("/location"))
            .unwrap_or("westeurope")
    }

    pub(super) fn finish_fleet(&mut self, id: &ResourceId) {
        let location = self.fleet_location(id).to_owned();
        self.store.update(id, |fleet| {
            let Some(hub) = fleet.pointer_mut(HUB) else { return };
            let generated = || format!("hub-{}", stable_suffix(&id.name, 6));
            let prefix = hub.text("/dnsPrefix").map_or_else(generated, str::to_lowercase);
            let host = format!("{prefix}-{}", stable_suffix(id.key(), 8));
            hub.set_default("/fqdn", format!("{host}.hcp.{location}.azmk8s.io"));
            hub.set_default("/portalFqdn", format!("{host}.portal.hcp.{location}.azmk8s.io"));
            hub.set_default("/kubernetesVersion", HUB_VERSION);
        });
    }

    pub(in crate::arm) fn list_credentials(&self, id: &ResourceId) -> ArmResult<Value> {
        self.stored(id)?;
        self.require_hub(id)?;
        let hub = &self.settings.hub;
        // The hub's own name is under a real domain, where no client should be sent.
        let server = json!(hub.server.as_ref().unwrap_or(&self.origin));
        let ca = STANDARD.encode(hub.ca.as_deref().unwrap_or(self.ca_pem.as_bytes()));
        let user = json!(format!("clusterUser_FL_{}_{}_hub", id.group, id.name));
        let kubeconfig = format!(
            "apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: {ca}
    server: {server}
  name: hub
contexts:
- context:
    cluster: hub
    user: {user}
  name: hub
current-context: hub
kind: Config
preferences: {{}}
users:
- name: {user}
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args:
      - get-token
      - --environment
      - AzurePublicCloud
      - --server-id
      - {HUB_APPLICATION}
      - --client-id
      - {KUBELOGIN_APPLICATION}
      - --tenant-id
      - {TENANT_ID}
      - --login
      - devicecode
      command: kubelogin
      env: null
      provideClusterInfo: false
"
        );
        Ok(json!({ "kubeconfigs": [
            { "name": "clusterUser", "value": STANDARD.encode(kubeconfig) },
            ] }))
    }
}
