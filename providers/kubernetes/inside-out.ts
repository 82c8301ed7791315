import { type Address, deleted, type Fact, formatAddress, parseAddress } from "../../src/model/index.ts";
import { instanceOf, lookUp, scalingGroupOf } from "./cloud.ts";
import type { Look } from "./cluster.ts";
import { claimIdsOf, idOf, isReady, isResident } from "./objects.ts";
import { byNamespace, NODES, PODS } from "./types.ts";

/** The nodes, their instances, the groups that would take those along, and the pods of the cluster's controllers. */
async function groundOf(look: Look): Promise<Address[]> {
  const [nodes, system] = await Promise.all([
    look.client.all(look, NODES),
    look.client.find(look, byNamespace(PODS), ["kube-system"]),
  ]);
  // A pod with a claim may itself have to go before a volume.
  const controllers = [...system.values()].flat().filter((pod) => !isResident(pod) && claimIdsOf(pod).length === 0);
  const machines = await lookUp(look, nodes.map(instanceOf));
  const instances = nodes.flatMap((node) => {
    const machine = machines.get(instanceOf(node) ?? "");
    // A dead node that cannot be stopped is fenced by its machine's end, which then comes before that of its pods.
    return machine?.state === "found" && (isReady(node) || !machine.resource.cannotBeStopped) ? [machine] : [];
  });
  const groups = instances.flatMap((instance) => {
    const id = scalingGroupOf(instance);
    return id ? [formatAddress({ ...parseAddress(instance.address), kind: "auto-scaling-group", id })] : [];
  });
  return [
    ...nodes.map((node) => look.address("node", idOf(node))),
    ...controllers.map((pod) => look.address("pod", idOf(pod))),
    ...instances.map(({ address }) => address),
    ...new Set(groups),
  ];
}

/** The namespaces that this look has inspected. Each orders its own contents, with far fewer edges. */
export function inspectedNamespaces(look: Look): Promise<Set<string>> {
  return look.once("kubernetes inspected namespaces", async () => new Set<string>());
}

/**
 * Puts `first` before the machines that its controller runs on, where a request covers both. That is left to its
 * `namespace`, if that is in the request.
 */
export async function beforeItsControllers(look: Look, first: Address, namespace?: string): Promise<Fact[]> {
  if (look.phase !== "plan" || (await inspectedNamespaces(look)).has(namespace ?? "")) return [];
  const ground = await look.once("kubernetes ground", () => groundOf(look));
  const reason = "the controllers that delete balancers and disks need somewhere to run";
  return ground.map((address) => ({ type: "order", step: deleted(address), first: deleted(first), reason }));
}
