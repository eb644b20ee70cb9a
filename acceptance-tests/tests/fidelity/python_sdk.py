"""Drives the emulator with Microsoft's SDKs, whose models come from the service's API definition."""

import json
import os
import ssl
import time
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any, TypeVar

from azure.core import MatchConditions
from azure.core.credentials import AccessToken
from azure.core.exceptions import HttpResponseError
from azure.mgmt.containerservice import ContainerServiceClient
from azure.mgmt.containerservicefleet import ContainerServiceFleetMgmtClient, models
from azure.mgmt.hybridkubernetes import ConnectedKubernetesClient

URL = os.environ["AKSFLEET_EMULATOR_URL"]
CA_FILE = os.environ["SSL_CERT_FILE"]
SUBSCRIPTION = os.environ["ARM_SUBSCRIPTION_ID"]
OTHER_SUBSCRIPTION = "00000000-0000-0000-0000-00000000000b"
GROUP = "rg-fleet"
FLEET = (GROUP, "sdk")
CLUSTERS = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{GROUP}/providers/Microsoft.ContainerService/managedClusters"

Reply = TypeVar("Reply")


class SecretCredential:
    """Signs in at the emulator. The SDK's own credentials may call Microsoft to discover an authority."""

    def get_token(self, *scopes: str, **_: object) -> AccessToken:
        form = {
            "grant_type": "client_credentials",
            "client_id": os.environ["ARM_CLIENT_ID"],
            "client_secret": os.environ["ARM_CLIENT_SECRET"],
            "scope": " ".join(scopes),
        }
        endpoint = f"{URL}/{os.environ['ARM_TENANT_ID']}/oauth2/v2.0/token"
        tls = ssl.create_default_context(cafile=CA_FILE)
        with urllib.request.urlopen(endpoint, urllib.parse.urlencode(form).encode(), context=tls) as reply:
            token = json.load(reply)
        return AccessToken(token["access_token"], int(time.time()) + token["expires_in"])


OPTIONS: dict[str, Any] = {
    "credential_scopes": [f"{URL}/.default"],
    "connection_verify": CA_FILE,
    "polling_interval": 0,
}
client = ContainerServiceFleetMgmtClient(SecretCredential(), SUBSCRIPTION, URL, **OPTIONS)
aks = ContainerServiceClient(SecretCredential(), SUBSCRIPTION, URL, **OPTIONS)
arc = ConnectedKubernetesClient(SecretCredential(), SUBSCRIPTION, URL, **OPTIONS)


def modelled(reply: Reply) -> Reply:
    """Returns a reply once every field in it, at any depth, has proved to be one that its model declares."""
    value: Any = reply
    if hasattr(value, "_attr_to_rest_field"):
        attributes = {field._rest_name: name for name, field in value._attr_to_rest_field.items()}
        for key in value:
            assert key in attributes, f"{type(value).__name__} has no field {key}"
            modelled(getattr(value, attributes[key]))
    elif isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            modelled(item)
    return reply


def notice_a_stray_field() -> None:
    """`modelled` rests on the SDK's private names, and would pass everything if those changed."""
    try:
        modelled(models.Fleet({"properties": {"hubProfile": {"stray": 1}}}))
    except AssertionError:
        return
    raise AssertionError("a field that no model declares went unnoticed")


def wait_for_run(state: str) -> models.UpdateRunStatus:
    deadline = time.monotonic() + 600
    while True:
        status: models.UpdateRunStatus = modelled(client.update_runs.get(*FLEET, "run")).status
        if status.status and status.status.state == state:
            return status
        assert time.monotonic() < deadline, status
        time.sleep(0.01)


def find_clusters() -> None:
    found = modelled(list(aks.managed_clusters.list()))
    assert [cluster.name for cluster in found] == ["found-0", "found-2", "found-4"]
    assert [cluster.location for cluster in found] == ["westeurope", "eastus", "eastus"]
    assert found[0].node_provisioning_profile.mode == "Auto"
    assert [cluster.name for cluster in aks.managed_clusters.list_by_resource_group("rg-b")] == ["found-4"]
    elsewhere = ContainerServiceClient(SecretCredential(), OTHER_SUBSCRIPTION, URL, **OPTIONS)
    assert len(list(elsewhere.managed_clusters.list())) == 3

    [edge] = modelled(list(arc.connected_cluster.list_by_subscription()))
    assert [cluster.id for cluster in arc.connected_cluster.list_by_resource_group(GROUP)] == [edge.id]
    assert modelled(arc.connected_cluster.get(GROUP, "edge")).kubernetes_version == "1.32.5"


def read_versions() -> None:
    def minors(region: str) -> dict[str | None, Any]:
        versions = modelled(aks.managed_clusters.list_kubernetes_versions(region)).values_property
        return {minor.version: minor for minor in versions or []}

    usual = minors("westeurope")
    assert usual["1.34"].is_preview and not usual["1.33"].is_preview
    assert usual["1.30"].capabilities.support_plan == ["AKSLongTermSupport"]
    assert usual["1.32"].patch_versions["1.32.5"].upgrades == ["1.32.7", "1.33.0", "1.33.2"]
    assert list(minors("eastus")) == ["1.32"]


def create_fleet() -> None:
    body = models.Fleet(
        location="West Europe",
        identity=models.ManagedServiceIdentity(type="SystemAssigned"),
        properties=models.FleetProperties(hub_profile=models.FleetHubProfile(dns_prefix="sdk")),
    )
    fleet = modelled(client.fleets.begin_create_or_update(*FLEET, body).result())
    assert (fleet.location, fleet.provisioning_state) == ("westeurope", "Succeeded")
    assert fleet.hub_profile.fqdn.startswith("sdk-") and fleet.identity and fleet.identity.principal_id
    [kubeconfig] = modelled(client.fleets.list_credentials(*FLEET)).kubeconfigs or []
    assert kubeconfig.value and b"kubelogin" in kubeconfig.value

    patch = models.FleetPatch(tags={"env": "test"})
    unchanged: dict[str, Any] = {"etag": fleet.e_tag, "match_condition": MatchConditions.IfNotModified}
    assert client.fleets.begin_update(*FLEET, patch, **unchanged).result().tags == {"env": "test"}
    try:
        client.fleets.begin_update(*FLEET, patch, **unchanged)
    except HttpResponseError as error:
        assert error.status_code == 412
    else:
        raise AssertionError("a stale ETag was accepted")
    assert [it.name for it in client.fleets.list_by_subscription()] == ["sdk"]
    assert [it.name for it in client.fleets.list_by_resource_group(GROUP)] == ["sdk"]


def join_members() -> None:
    for name in "abc":
        properties = models.FleetMemberProperties(cluster_resource_id=f"{CLUSTERS}/{name}", labels={"env": "test"})
        client.fleet_members.begin_create(*FLEET, name, models.FleetMember(properties=properties)).result()
        patch = models.FleetMemberUpdate(properties=models.FleetMemberUpdateProperties(group="all"))
        client.fleet_members.begin_update(*FLEET, name, patch).result()
    members = modelled(list(client.fleet_members.list_by_fleet(*FLEET)))
    assert [(it.name, it.group, it.labels["env"]) for it in members] == [(name, "all", "test") for name in "abc"]


def place_namespace() -> None:
    labels = models.LabelSelector(match_labels={"env": "test"})
    nodes = models.PropertySelectorRequirement(
        name="kubernetes-fleet.io/node-count", operator="Ge", values_property=["3"]
    )
    term = models.ClusterSelectorTerm(
        label_selector=labels, property_selector=models.PropertySelector(match_expressions=[nodes])
    )
    selector = models.ClusterSelector(cluster_selector_terms=[term])
    policy = models.PlacementPolicy(
        placement_type="PickAll",
        affinity=models.Affinity(
            cluster_affinity=models.ClusterAffinity(required_during_scheduling_ignored_during_execution=selector)
        ),
        tolerations=[models.Toleration(key="dedicated", operator="Exists")],
    )
    profile = models.PlacementProfile(
        default_cluster_resource_placement=models.ClusterResourcePlacementSpec(policy=policy)
    )
    properties = models.FleetManagedNamespaceProperties(
        adoption_policy="Never",
        delete_policy="Keep",
        managed_namespace_properties=models.ManagedNamespaceProperties(
            default_resource_quota=models.ResourceQuota(cpu_request="500m", cpu_limit="2"),
            default_network_policy=models.NetworkPolicy(ingress="DenyAll", egress="AllowAll"),
        ),
        propagation_policy=models.PropagationPolicy(type="Placement", placement_profile=profile),
    )
    namespaces = client.fleet_managed_namespaces
    body = models.FleetManagedNamespace(location="westeurope", properties=properties)
    created = modelled(namespaces.begin_create_or_update(*FLEET, "team", body).result())
    assert created.properties and created.properties.propagation_policy == properties.propagation_policy
    patch = models.FleetManagedNamespacePatch(tags={"team": "a"})
    assert namespaces.begin_update(*FLEET, "team", patch).result().tags == {"team": "a"}
    namespaces.begin_delete(*FLEET, "team").result()
    assert not list(namespaces.list_by_fleet(*FLEET))


def roll_out() -> None:
    stage = models.UpdateStage(
        name="only",
        groups=[models.UpdateGroup(name="all", max_concurrency="50%")],
        before_gates=[models.GateConfiguration(type="Approval", display_name="Go")],
        after_stage_wait_in_seconds=60,
    )
    stages = models.FleetUpdateStrategyProperties(strategy=models.UpdateRunStrategy(stages=[stage]))
    strategies = client.fleet_update_strategies
    strategy = strategies.begin_create_or_update(
        *FLEET, "staged", models.FleetUpdateStrategy(properties=stages)
    ).result()

    *_, offer, preview = modelled(aks.managed_clusters.get_upgrade_profile(GROUP, "a")).control_plane_profile.upgrades
    assert preview.is_preview and not offer.is_preview
    update = models.ManagedClusterUpdate(
        upgrade=models.ManagedClusterUpgradeSpec(type="Full", kubernetes_version=offer.kubernetes_version),
        node_image_selection=models.NodeImageSelection(type="Consistent"),
    )
    run = models.UpdateRunProperties(update_strategy_id=modelled(strategy).id, managed_cluster_update=update)
    client.update_runs.begin_create_or_update(*FLEET, "run", models.UpdateRun(properties=run)).result()
    client.update_runs.begin_start(*FLEET, "run").result()
    wait_for_run("Pending")
    skip = models.SkipProperties(targets=[models.SkipTarget(type="Member", name="c")])
    client.update_runs.begin_skip(*FLEET, "run", skip).result()
    assert client.update_runs.begin_stop(*FLEET, "run").result().status.status.state == "Stopped"
    client.update_runs.begin_start(*FLEET, "run").result()

    [gate] = modelled(list(client.gates.list_by_fleet(*FLEET, filter="state eq Pending")))
    approval = models.GatePatch(properties=models.GatePatchProperties(state="Completed"))
    client.gates.begin_update(*FLEET, gate.name, approval).result()
    images = wait_for_run("Completed").node_image_selection
    assert images and images.selected_node_image_versions

    cluster = modelled(aks.managed_clusters.get(GROUP, "a"))
    assert cluster.current_kubernetes_version == offer.kubernetes_version
    assert cluster.agent_pool_profiles[0].current_orchestrator_version == offer.kubernetes_version
    assert (cluster.power_state.code, cluster.auto_upgrade_profile.upgrade_channel) == ("Running", "patch")


def generate_run() -> None:
    profile = models.AutoUpgradeProfile(properties=models.AutoUpgradeProfileProperties(channel="NodeImage"))
    client.auto_upgrade_profiles.begin_create_or_update(*FLEET, "images", profile).result()
    generated = modelled(client.auto_upgrade_profile_operations.begin_generate_update_run(*FLEET, "images").result())
    assert generated.id in [run.id for run in modelled(list(client.update_runs.list_by_fleet(*FLEET)))]
    status = modelled(client.auto_upgrade_profiles.get(*FLEET, "images")).auto_upgrade_profile_status
    assert status.last_trigger_status == "Succeeded"


def delete_everything() -> None:
    client.auto_upgrade_profiles.begin_delete(*FLEET, "images").result()
    client.update_runs.begin_delete(*FLEET, "run").result()
    client.fleet_update_strategies.begin_delete(*FLEET, "staged").result()
    client.fleet_members.begin_delete(*FLEET, "a").result()
    client.fleets.begin_delete(*FLEET).result()


if __name__ == "__main__":
    notice_a_stray_field()
    find_clusters()
    read_versions()
    for step in (create_fleet, join_members, place_namespace, roll_out, generate_run, delete_everything):
        step()
