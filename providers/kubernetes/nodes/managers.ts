// The controllers that delete a node's machine in answer to what we do to the node.

import { type Address, applyCommand, command, type Lookup, protectionOf } from "../../../src/model/index.ts";
import { unlessForbidden } from "../api/errors.ts";
import { groupOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { CLUSTER_API, OPENSHIFT } from "../objects/resource-names.ts";
import { byNamespace, PODS } from "../objects/resource-types.ts";
import type { Node, Pod } from "../objects/shapes.ts";
import { CLAIM_PREFIX, machineObjectId, providerIdOf, readMachineObjects } from "./machine-objects.ts";
import type { Machine } from "./machine-traits.ts";
import type { NodeResource } from "./state.ts";

export interface Manager {
  /** What it does, as a clause. */
  readonly threat: string;
  /** It always does so. The others depend on settings that the cluster does not show. */
  readonly isCertain?: boolean;
  /** Its own object for the node, if that is in this cluster. */
  readonly record?: Address;
  /** The same, where deleting that is how the node is removed. */
  readonly through?: Address;
  /** What the Node says would replace its Machine. */
  readonly replacer?: string;
  /** The way to remove the node through it. */
  readonly advice?: string;
}

const NODE_GROUP_LABELS = [
  "eks.amazonaws.com/nodegroup",
  "alpha.eksctl.io/nodegroup-name",
  "kops.k8s.io/instancegroup",
  "magnum.openstack.org/nodegroup",
];

const OPENSHIFT_MACHINE = "machine.openshift.io/machine";
const AUTOSCALER_NAMESPACES = ["kube-system", "cluster-autoscaler"];

export function isKarpenters({ metadata }: Node): boolean {
  return metadata.finalizers?.includes("karpenter.sh/termination") ?? false;
}

/** The Machine or the NodeClaim that the Node says it belongs to. It may be in another cluster. */
export function recordIdOf(node: Node): string | undefined {
  const { annotations = {}, ownerReferences } = node.metadata;
  const claim = ownerReferences?.find(({ kind }) => kind === "NodeClaim");
  if (isKarpenters(node)) return claim && `${CLAIM_PREFIX}${claim.name}`;
  const { "cluster.x-k8s.io/machine": name, "cluster.x-k8s.io/cluster-namespace": namespace = "default" } = annotations;
  return annotations[OPENSHIFT_MACHINE] || (name && `${namespace}/${name}`);
}

function machineManager({ metadata: { annotations = {} } }: Node, id: string): Manager {
  const [namespace = "", name = ""] = id.split("/");
  const group = annotations[OPENSHIFT_MACHINE] ? OPENSHIFT : CLUSTER_API;
  const remove = command("kubectl", "-n", namespace, "delete", `machines.${group}`, name);
  const { "cluster.x-k8s.io/owner-kind": kind, "cluster.x-k8s.io/owner-name": owner } = annotations;
  return {
    threat: `it belongs to the Machine ${id}, whose machine a health check deletes once the Node is missing`,
    advice: `run ${remove} in the cluster that manages it`,
    replacer: kind && owner && `the ${kind} ${owner}`,
  };
}

function declaredManager(node: Node): Manager | undefined {
  const { annotations = {}, labels = {} } = node.metadata;
  if (isKarpenters(node))
    return { threat: "Karpenter terminates the instance of a Node that is deleted", isCertain: true };
  const id = recordIdOf(node);
  if (id) return machineManager(node, id);
  if (annotations["cluster.x-k8s.io/owner-kind"] === "MachinePool")
    return { threat: "its Cluster API MachinePool may replace a machine whose Node is missing" };
  if (labels["node.gardener.cloud/machine-name"])
    return { threat: "Gardener replaces a machine whose Node is missing" };
  return undefined;
}

/** Karpenter deletes a NodeClaim with its Node, so a user who may not read those can still remove the node. */
async function recordsOf(nodes: readonly Node[], context: KubernetesContext): Promise<Map<string, Machine>> {
  const idsOf = (some: readonly Node[]): string[] => some.flatMap((node) => recordIdOf(node) || []);
  const found = await Promise.all([
    readMachineObjects(idsOf(nodes.filter((node) => !isKarpenters(node))), context),
    unlessForbidden(readMachineObjects(idsOf(nodes.filter(isKarpenters)), context)),
  ]);
  return new Map(found.flatMap((each) => each ?? []).map(({ machine }) => [machineObjectId(machine), machine]));
}

/** A cluster that manages others may have a Machine of the same name for another's node, so the providerIDs must agree. */
function withRecord(
  manager: Manager,
  { raw, planned }: NodeResource,
  record: Machine,
  context: KubernetesContext,
): Manager {
  const address = context.address("machine", machineObjectId(record));
  // A plan that deletes the Node and the instance by themselves is carried out in that way.
  if (planned && !planned.record)
    return protectionOf({ ...identityOf("machine", record), raw }) ? { ...manager, record: address } : manager;
  const { providerID } = raw.node.spec ?? {};
  if (!providerID || providerID !== providerIdOf(record)) return { ...manager, record: address };
  return { ...manager, record: address, through: address, advice: `name the Machine with ${applyCommand(address)}` };
}

function isInNodeGroup({ metadata }: Node): boolean {
  return NODE_GROUP_LABELS.some((label) => metadata.labels?.[label] !== undefined);
}

function isAutoscaler({ metadata }: Pod): boolean {
  return metadata.name.includes("cluster-autoscaler");
}

/** Who would delete each node's machine once the Node is gone. */
export async function managersOf(
  resources: readonly NodeResource[],
  context: KubernetesContext,
): Promise<(resource: NodeResource) => Manager | undefined> {
  const nodes = resources.map(({ raw }) => raw.node);
  const [system, records] = await Promise.all([
    context.client.find(context, byNamespace(PODS), nodes.some(isInNodeGroup) ? AUTOSCALER_NAMESPACES : []),
    recordsOf(context.options.action === "free" ? [] : nodes, context),
  ]);
  const isAutoscaled = [...system.values()].flat().some(isAutoscaler);
  const autoscaler = { threat: "the cluster autoscaler deletes a machine of its node groups that has no Node" };
  return (resource) => {
    const { node } = resource.raw;
    const [manager, record] = [declaredManager(node), records.get(recordIdOf(node) ?? "")];
    if (manager) return record ? withRecord(manager, resource, record, context) : manager;
    return isAutoscaled && isInNodeGroup(node) ? autoscaler : undefined;
  };
}

/** Who would delete this machine if it were stopped. */
export function replacerOf(context: KubernetesContext, machine: Lookup | undefined): Manager | undefined {
  const group = machine?.state === "found" && !machine.resource.poweredOff ? groupOf(context, machine) : undefined;
  return group && { threat: `it must be stopped, and ${group.label} terminates an instance that has stopped` };
}
