// Cluster API's objects on the real API server. Their CRDs here check nothing, and no controller acts on them.
import { pathOf } from "../support/kubernetes-api.ts";
import type { OperatorLab } from "./lab.ts";
import { INFRASTRUCTURE } from "./objects.ts";

export const CLUSTERS = "cluster.x-k8s.io/v1beta2/clusters";
export const MACHINE_POOLS = "cluster.x-k8s.io/v1beta2/machinepools";
export const CONTROL_PLANES = "controlplane.cluster.x-k8s.io/v1beta2/kubeadmcontrolplanes";
export const OPENSTACK_CLUSTERS = `${INFRASTRUCTURE}/v1beta1/openstackclusters`;
export const OPENSTACK_MACHINES = `${INFRASTRUCTURE}/v1beta1/openstackmachines`;

export async function defineClusters({ lab, api, until }: OperatorLab, more: Record<string, string> = {}) {
  const kinds = {
    [CLUSTERS]: "Cluster",
    [MACHINE_POOLS]: "MachinePool",
    [CONTROL_PLANES]: "KubeadmControlPlane",
    [OPENSTACK_CLUSTERS]: "OpenStackCluster",
    ...more,
  };
  for (const [type, kind] of Object.entries(kinds)) {
    const [group, name, plural] = type.split("/");
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const versions = [{ name, served: true, storage: true, schema, subresources: { status: {} } }];
    const spec = { group, scope: "Namespaced", names: { plural, kind }, versions };
    await lab.object("customresourcedefinitions", { metadata: { name: `${plural}.${group}` }, spec });
    await until(`${plural} are served`, async () => (await api.send("GET", pathOf(type))).status === 200);
  }
}
