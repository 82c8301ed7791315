// The chart's admission policy, against the real namespace controller and garbage collector. No operator runs here.
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { pathOf } from "../support/kubernetes-api.ts";
import { type OperatorLab, operatorLab } from "./lab.ts";
import {
  CLUSTERS,
  CONTROL_PLANES,
  defineClusters,
  MACHINE_POOLS,
  OPENSTACK_CLUSTERS,
  OPENSTACK_MACHINES,
} from "./lab-objects.ts";
import { annotated, CLUSTER_API, FOR_MOVE, GROUP, LABEL, typeOf } from "./machines.ts";
import { clusterManifest, ITS_FINALIZER, secret } from "./objects.ts";

const MACHINES = typeOf(CLUSTER_API);
const ofCluster = (name: string) => ({ labels: { "cluster.x-k8s.io/cluster-name": name } });
const PARTS: [type: string, kind: string, name: string, metadata?: object][] = [
  [MACHINE_POOLS, "MachinePool", "spot"],
  [CONTROL_PLANES, "KubeadmControlPlane", "blue"],
  [OPENSTACK_CLUSTERS, "OpenStackCluster", "blue"],
  [OPENSTACK_MACHINES, "OpenStackMachine", "worker", ofCluster("blue")],
  [OPENSTACK_MACHINES, "OpenStackMachine", "neighbour", ofCluster("green")],
  [MACHINES, "Machine", "worker"],
];

let site: OperatorLab;
let namespaces: string[];
beforeAll(async () => {
  site = await operatorLab();
  await defineClusters(site, { [OPENSTACK_MACHINES]: "OpenStackMachine", [MACHINES]: "Machine" });
  namespaces = await Promise.all([site.lab.namespace(), site.lab.namespace()]);
  await site.upgrade({ clusters: namespaces, credentials: { namespaces } });
});
afterAll(() => site.close());

/** A Cluster as the operator leaves it once it is hooked, with its objects. */
async function hooked(namespace: string) {
  const { api, lab } = site;
  const manifest = clusterManifest(namespace, undefined, {
    ...annotated({ infrastructure: JSON.stringify({ identity: { kind: "Secret", name: "cloud" } }) }).metadata,
  });
  manifest.metadata.finalizers.push(`${GROUP}/cluster`);
  const spec = { ...manifest.spec, controlPlaneRef: { kind: "KubeadmControlPlane", name: "blue" } };
  const { key } = await lab.object(CLUSTERS, { ...manifest, spec });
  // After a failure, the policy would refuse the clean-up.
  onTestFinished(async () => {
    if (!(await api.get(CLUSTERS, key))) return;
    await api.patch(CLUSTERS, key, { metadata: { finalizers: null } });
  });
  for (const [type, kind, name, metadata] of PARTS) {
    const apiVersion = type.slice(0, type.lastIndexOf("/"));
    await lab.object(type, { apiVersion, kind, metadata: { namespace, name, ...metadata }, spec: CLUSTER_API.spec });
  }
  for (const name of ["blue-kubeconfig", "cloud"]) await lab.object("secrets", secret(namespace, name, {}));
  const paths = new Map([
    ...PARTS.map(([type, kind, name]) => [`${kind} ${name}`, pathOf(type, `${namespace}/${name}`)] as const),
    ...["blue-kubeconfig", "cloud"].map((name) => [name, pathOf("secrets", `${namespace}/${name}`)] as const),
    ["binding", pathOf("rbac.authorization.k8s.io/v1/rolebindings", `${namespace}/${site.release}-secrets`)],
  ]);
  const answering = async (method: string, status: number) => {
    const replies = await Promise.all([...paths.values()].map((path) => api.send(method, `${path}?dryRun=All`)));
    return [...paths.keys()].filter((_, at) => replies[at]!.status === status);
  };
  const probe = ["annotate", "--dry-run=server", "-n", namespace, "clusters.cluster.x-k8s.io/blue", `${GROUP}/probe=`];
  await site.until("the policy is in force", () =>
    site
      .kubectl(...probe)
      .then(Boolean, () => false)
      .then((ok) => !ok),
  );
  return {
    key,
    patch: (patch: object) => api.patch(CLUSTERS, key, patch),
    holds: (names: string[]) => expect.poll(() => answering("DELETE", 422), { timeout: 20_000 }).toEqual(names),
    leaves: (names: string[]) => expect.poll(() => answering("GET", 200), { timeout: 60_000 }).toEqual(names),
  };
}

const INSIDE = [
  "MachinePool spot",
  "KubeadmControlPlane blue",
  "OpenStackCluster blue",
  "OpenStackMachine worker",
  "blue-kubeconfig",
];

it("holds nothing of a live Cluster, what each stage needs of a deleted one, and nothing that is being moved", async () => {
  const [namespace] = namespaces as [string];
  const { key, holds, patch } = await hooked(namespace);
  await holds([]);
  await site.api.delete(CLUSTERS, key);
  await holds([...INSIDE, "cloud"]);
  const moved = { metadata: { annotations: FOR_MOVE } };
  await site.api.patch(MACHINE_POOLS, `${namespace}/spot`, moved);
  await holds([...INSIDE.slice(1), "cloud"]);
  await patch(annotated({ released: "emptied" }));
  await holds(["cloud"]);
  await patch({ metadata: { finalizers: [ITS_FINALIZER], labels: { [LABEL]: null } } });
  await holds([]);
  await patch({ metadata: { finalizers: null } });
});

it("keeps the nodes, and the operator's right to read the Secrets, while the namespace is deleted", async () => {
  const [, namespace] = namespaces as [string, string];
  const { holds, leaves, patch } = await hooked(namespace);
  await site.api.delete("namespaces", namespace);
  // The namespace controller comes 5 s later. A Machine that went before its Cluster would pass for a rollout.
  await holds([...INSIDE.slice(0, -1), "Machine worker", "blue-kubeconfig", "cloud", "binding"]);
  await leaves([...INSIDE, "cloud", "binding"]);
  await site.kubectl("--kubeconfig", site.kubeconfig, "-n", namespace, "get", "secret", "cloud");
  await patch({ metadata: { finalizers: null } });
  await leaves([]);
});
