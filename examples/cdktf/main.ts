import { App, TerraformOutput, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { Fleet } from "./.gen/providers/aksfleet/fleet";
import { ManagedNamespace } from "./.gen/providers/aksfleet/managed-namespace";
import { Membership, type MembershipMembers } from "./.gen/providers/aksfleet/membership";
import { AksfleetProvider } from "./.gen/providers/aksfleet/provider";
import { UpdateRun } from "./.gen/providers/aksfleet/update-run";

interface Cluster {
  readonly name: string;
  readonly id: string;
  readonly env: "staging" | "prod";
}

interface FleetStackConfig {
  readonly resourceGroupName: string;
  readonly clusters: readonly Cluster[];
  readonly kubernetesVersion: string;
}

class FleetStack extends TerraformStack {
  constructor(scope: Construct, id: string, config: FleetStackConfig) {
    super(scope, id);
    new AksfleetProvider(this, "aksfleet");

    const fleet = new Fleet(this, "fleet", {
      name: id,
      resourceGroupName: config.resourceGroupName,
      location: "westeurope",
      identity: { type: "SystemAssigned" },
      hubProfile: { dnsPrefix: id },
    });

    const entries = config.clusters.map(
      ({ name, id, env }: Cluster): [string, MembershipMembers] => [
        name,
        { kubernetesClusterId: id, group: env, labels: { env } },
      ],
    );
    const members = new Membership(this, "members", {
      name: "all",
      kubernetesFleetManagerId: fleet.id,
      members: Object.fromEntries(entries),
    });

    const run = new UpdateRun(this, "upgrade", {
      name: `to-${config.kubernetesVersion.replaceAll(".", "-")}`,
      kubernetesFleetManagerId: fleet.id,
      managedClusterUpdate: {
        upgrade: { type: "Full", kubernetesVersion: config.kubernetesVersion },
      },
      stage: [
        { name: "first", group: [{ name: "staging" }], afterStageWaitInSeconds: 3600 },
        { name: "second", group: [{ name: "prod" }], beforeGate: [{ displayName: "Go ahead" }] },
      ],
      // A run fixes its members when it is written.
      dependsOn: [members],
    });

    new ManagedNamespace(this, "payments", {
      name: "payments",
      kubernetesFleetManagerId: fleet.id,
      defaultResourceQuota: { cpuLimit: "4", memoryLimit: "8Gi" },
      placement: { type: "PickAll", clusterSelector: [{ matchLabels: { env: "prod" } }] },
      dependsOn: [members],
    });

    new TerraformOutput(this, "hub", { value: fleet.hubProfile.fqdn });
    new TerraformOutput(this, "run_state", { value: run.state });
  }
}

// The emulator's subscription. Any cluster that is named in it exists.
const group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-shop";
const aks = `${group}/providers/Microsoft.ContainerService/managedClusters`;

const app = new App();
new FleetStack(app, "shop", {
  resourceGroupName: "rg-shop",
  kubernetesVersion: "1.33.2",
  clusters: [
    { name: "staging", id: `${aks}/aks-staging`, env: "staging" },
    { name: "dublin", id: `${aks}/aks-dublin`, env: "prod" },
    { name: "paris", id: `${aks}/aks-paris`, env: "prod" },
  ],
});
app.synth();
