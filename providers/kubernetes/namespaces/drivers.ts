// Claims in other namespaces cannot work without a CSI driver that runs in this one.
import { type Address, deleted, type Fact } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace, type Index, PODS, VOLUMES } from "../objects/resource-types.ts";
import { idOf, type Pod, type Volume } from "../objects/shapes.ts";
import type { Contents } from "../ownership/contents.ts";
import { isWorkload } from "../ownership/members.ts";

// A node plugin keeps its socket in a folder that is named after its driver.
const PLUGIN_FOLDER = /\/plugins\/([^/]+)\/?$/;

const BOUND_BY_DRIVER: Index<Volume> = {
  name: "driver",
  type: VOLUMES,
  keysOf: ({ spec, status }) => (spec.csi && status?.phase === "Bound" ? [spec.csi.driver] : []),
};

function driversOf({ spec }: Pod): string[] {
  return (spec?.volumes ?? []).flatMap(({ hostPath }) => PLUGIN_FOLDER.exec(hostPath?.path ?? "")?.[1] ?? []);
}

export async function driverFacts(
  address: Address,
  namespace: string,
  { members }: Contents,
  context: KubernetesContext,
): Promise<Fact[]> {
  const workloads = [...members.values()].filter(({ resource }) => isWorkload(resource));
  if (!workloads.some(({ resource }) => resource.plural === "daemonsets")) return [];
  const pods = (await context.client.find(context, byNamespace(PODS), [namespace])).get(namespace) ?? [];
  const served = await context.client.find(context, BOUND_BY_DRIVER, pods.flatMap(driversOf));
  const roots = workloads.filter(({ object }) => !object.metadata.ownerReferences?.length);
  return [...served.values()].flat().flatMap((volume): Fact[] => {
    const { claimRef, csi } = volume.spec;
    if (!claimRef || claimRef.namespace === namespace) return [];
    const heldBy = context.address("pvc", idOf({ metadata: claimRef }));
    const reason = `the PVC ${idOf({ metadata: claimRef })} cannot work without the storage driver ${csi?.driver}, which runs in ${namespace}`;
    const remedy = `move that data to other storage, or name ${heldBy} too; if the driver also runs elsewhere, delete this namespace's DaemonSet first`;
    const first = deleted(context.address("pv", idOf(volume)));
    return [
      { type: "blocks", address, heldBy, unlessHolderGoes: true, code: "driver-in-use", reason, remedy },
      ...roots.map((root): Fact => ({ type: "order", step: deleted(root.address), first, reason })),
    ];
  });
}
