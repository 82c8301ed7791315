import { type Address, deleted, type Fact, formatAddress, parseAddress } from "../../src/model/index.ts";
import { instanceOf, lookUp, scalingGroupOf } from "./cloud.ts";
import type { Look } from "./cluster.ts";
import { claimIdsOf, idOf, isReady, isResident, type Pod } from "./objects.ts";
import { byNamespace, NODES, PODS } from "./types.ts";

const REASON = "the controllers that delete balancers and disks need somewhere to run";

// A pod with a claim may itself have to go before a volume.
function mayWait(pod: Pod): boolean {
  return !isResident(pod) && claimIdsOf(pod).length === 0;
}

/** The nodes, their instances, the groups that would take those along, and the pods of the cluster's controllers. */
async function groundOf(look: Look): Promise<Address[]> {
  const [nodes, system] = await Promise.all([
    look.client.all(look, NODES),
    look.client.find(look, byNamespace(PODS), ["kube-system"]),
  ]);
  const controllers = [...system.values()].flat().filter(mayWait);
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
  (await awaitingControllers(look)).add(first);
  const ground = await look.once("kubernetes ground", () => groundOf(look));
  return ground.map((address) => ({ type: "order", step: deleted(address), first: deleted(first), reason: REASON }));
}

function awaitingControllers(look: Look): Promise<Set<Address>> {
  return look.once("kubernetes awaiting controllers", async () => new Set<Address>());
}

/** Outside `kube-system`, as on OpenShift, the cluster's controllers are known by their priority. */
export async function afterWhatItServes(look: Look, pod: Pod): Promise<Fact[]> {
  if (!pod.spec?.priorityClassName?.startsWith("system-") || !mayWait(pod)) return [];
  if ((await inspectedNamespaces(look)).has(pod.metadata.namespace ?? "")) return [];
  const step = deleted(look.address("pod", idOf(pod)));
  return [...(await awaitingControllers(look))].map((first) => ({
    type: "order",
    step,
    first: deleted(first),
    reason: REASON,
  }));
}
