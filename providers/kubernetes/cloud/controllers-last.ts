import type { Address, Fact } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { goesBefore } from "../../kit/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace, NODES, PODS } from "../objects/resource-types.ts";
import { idOf, isReady, type Pod } from "../objects/shapes.ts";
import { claimIdsOf, isDaemonOrMirror } from "../pods/spec.ts";
import { groupOf, instanceOf } from "./machines.ts";

const REASON = "the controllers that delete load balancers and disks need somewhere to run";

function whileTheyRun(first: Address | Address[], runsOn: Address | Address[]): Fact[] {
  return goesBefore(first, runsOn, REASON).map((fact) => ({ ...fact, unlessMoved: true }));
}

// A pod with a claim may itself have to go before a volume.
function canOutliveVolumes(pod: Pod): boolean {
  return !isDaemonOrMirror(pod) && claimIdsOf(pod).length === 0;
}

/** The nodes, their instances, the groups that would take those along, and the pods of the cluster's controllers. */
async function whatControllersRunOn(context: KubernetesContext): Promise<Address[]> {
  const [nodes, system] = await Promise.all([
    context.client.all(context, NODES),
    context.client.find(context, byNamespace(PODS), ["kube-system"]),
  ]);
  const controllers = [...system.values()].flat().filter(canOutliveVolumes);
  const machines = await lookUp(
    context,
    nodes.map((node) => instanceOf(context, node)),
  );
  const instances = nodes.flatMap((node) => {
    const machine = machines.get(instanceOf(context, node) ?? "");
    // A dead node that cannot be stopped is fenced by its machine's end, which then comes before that of its pods.
    return machine?.state === "found" && (isReady(node) || !machine.resource.cannotBeStopped) ? [machine] : [];
  });
  const groups = instances.flatMap((instance) => groupOf(context, instance)?.address ?? []);
  return [
    ...nodes.map((node) => context.address("node", idOf(node))),
    ...controllers.map((pod) => context.address("pod", idOf(pod))),
    ...instances.map(({ address }) => address),
    ...new Set(groups),
  ];
}

/** The namespaces that this look has inspected. Each orders its own contents, with far fewer edges. */
export function inspectedNamespaces(context: KubernetesContext): Promise<Set<string>> {
  return context.once("kubernetes inspected namespaces", async () => new Set<string>());
}

/**
 * Puts `first` before the machines that its controller runs on, where a request covers both. That is left to its
 * `namespace`, if that is in the request.
 */
export async function beforeItsControllers(
  context: KubernetesContext,
  first: Address,
  namespace?: string,
): Promise<Fact[]> {
  if (context.phase !== "plan" || (await inspectedNamespaces(context)).has(namespace ?? "")) return [];
  (await awaitingControllers(context)).add(first);
  const runsOn = await context.once("kubernetes runsOn", () => whatControllersRunOn(context));
  return whileTheyRun(first, runsOn);
}

function awaitingControllers(context: KubernetesContext): Promise<Set<Address>> {
  return context.once("kubernetes awaiting controllers", async () => new Set<Address>());
}

/** Outside `kube-system`, as on OpenShift, the cluster's controllers are known by their priority. */
export async function afterWhatItServes(context: KubernetesContext, pod: Pod): Promise<Fact[]> {
  if (!pod.spec?.priorityClassName?.startsWith("system-") || !canOutliveVolumes(pod)) return [];
  if ((await inspectedNamespaces(context)).has(pod.metadata.namespace ?? "")) return [];
  return whileTheyRun([...(await awaitingControllers(context))], context.address("pod", idOf(pod)));
}
