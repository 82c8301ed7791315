// All that holds a node or goes with it.
import type { Fact, Finding } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { lookUp } from "../../common/lookups.ts";
import { instanceOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODES } from "../objects/resource-types.ts";
import { idOf, type Node } from "../objects/shapes.ts";
import { claimsCollectedWith, isSolelyOwnedClaim } from "../ownership/collection.ts";
import { expectWideSearch, inspectDependents, prepareWideSearch } from "../ownership/dependents.ts";
import type { Member } from "../ownership/members.ts";
import { answersToBudgets } from "../pods/budgets.ts";
import { drainBlockers } from "../pods/losses.ts";
import { displacedBy } from "../pods/relocation.ts";
import { describePods } from "../pods/state.ts";
import { describeAttachments } from "../storage/attachment-state.ts";
import { retainedVolumes } from "../storage/volume-state.ts";
import { afterOtherDrains, controlPlaneLock, isControlPlane, quorumFacts } from "./control-plane.ts";
import { disruptionLock } from "./disruption-locks.ts";
import { emptyingFacts, goesWithNode } from "./emptying.ts";
import { cameBackHold, fenceFacts, isOffAlready, mayFence } from "./fence.ts";
import { freeingFacts, waitingFacts } from "./freeing.ts";
import { healthOf, outageOf } from "./health.ts";
import { localVolumeFacts, localVolumesOf } from "./local-volumes.ts";
import {
  machineFacts,
  machineFateOf,
  registersAgain,
  runsOn,
  sharedMachineFacts,
  terminationsOf,
} from "./machine-fate.ts";
import { managersOf } from "./managers.ts";
import { type NodeResource, plannedClosing } from "./state.ts";
import { nodeQueue, turnOf } from "./turns.ts";

/** Those that are to be fenced, but whose kubelet has spoken since. No watch is trusted with that. */
async function revivedAmong(nodes: readonly NodeResource[], context: KubernetesContext): Promise<Set<string>> {
  // A plan for `free` has a blocker of its own for a kubelet that is alive.
  if (context.options.action === "free" && context.phase === "plan") return new Set();
  const ids = nodes.filter((node) => plannedClosing(node) === "tainted").map(({ id }) => id);
  const now = [...(await context.client.get(context, NODES, ids, { fresh: true })).values()];
  const health = await healthOf(now, context);
  return new Set(now.filter((node) => !mayFence(health(node), context.options)).map(idOf));
}

async function inspectRemoval(nodes: readonly NodeResource[], context: KubernetesContext): Promise<Finding[]> {
  const states = nodes.map(({ raw }) => raw);
  const [attachments, pods, localVolumes, managerOf, revived] = await Promise.all([
    describeAttachments(
      states.flatMap((state) => state.attachments),
      context,
    ),
    describePods(
      states.flatMap((state) => state.pods),
      context,
    ),
    localVolumesOf(states, context),
    managersOf(nodes, context),
    revivedAmong(nodes, context),
  ]);
  const isFreeing = context.options.action === "free";
  const isFenced = (node: NodeResource): boolean => plannedClosing(node) === "tainted";
  const touchesMachine = (node: NodeResource): boolean =>
    context.options.include.includes("machines") ||
    managerOf(node) !== undefined ||
    (isFenced(node) && (!context.options.assumeFenced || context.options.fenceCommand !== undefined));
  // A survey reads as a plan does, but of nodes that have been planned for.
  const isPlanning = (node: NodeResource): boolean => context.phase === "plan" && !node.planned;
  const takesTurns = (node: NodeResource): boolean => isPlanning(node) && (!isFreeing || isFenced(node));
  const needsPeers = nodes.some(
    (node) => touchesMachine(node) || isFenced(node) || isControlPlane(node.raw) || takesTurns(node),
  );
  const [machines, cluster] = await Promise.all([
    lookUp(
      context,
      nodes.filter(touchesMachine).map(({ raw }) => instanceOf(context, raw.node)),
    ),
    needsPeers ? context.client.all(context, NODES) : [],
  ]);
  const toDrain = nodes.filter((node) => takesTurns(node) && plannedClosing(node) === "cordoned").map(({ raw }) => raw);
  const [displaced, quorumOf] = await Promise.all([
    displacedBy(toDrain, cluster, context),
    states.some(isControlPlane) ? quorumFacts(context, cluster) : undefined,
  ]);
  const [outage, queue] = [outageOf(cluster), nodeQueue(context, cluster)];
  // A fence program reaches a machine that no provider knows, so there the providerID itself tells two Nodes' machines apart.
  const machineKeyOf = (node: Node): string | undefined => instanceOf(context, node) ?? node.spec?.providerID;
  const nodesOn = groupBy(cluster, machineKeyOf);
  const attachmentsOn = groupBy(attachments, ({ raw }) => raw.attachment.spec.nodeName);
  const podsOn = groupBy(pods, ({ raw }) => raw.pod.spec?.nodeName);
  return nodes.map((resource) => {
    const { id, raw } = resource;
    const instance = instanceOf(context, raw.node);
    const closing = plannedClosing(resource);
    const machine = touchesMachine(resource) ? machines.get(instance ?? "") : undefined;
    const fate = machineFateOf(context, machine, managerOf(resource), closing === "tainted");
    const [ownAttachments, ownPods, volumes] = [attachmentsOn.get(id) ?? [], podsOn.get(id) ?? [], localVolumes(raw)];
    const attached = ownAttachments.map((attachment) => attachment.raw);
    const ownFacts = (): Fact[] => {
      if (isFreeing && !closing) return waitingFacts(context, raw);
      const staysOn = isPlanning(resource) && runsOn(raw, closing, fate);
      const steps = isFreeing
        ? freeingFacts(context, raw, attached, fate)
        : [...emptyingFacts(context, raw, attached, closing, staysOn), ...machineFacts(context, raw, fate)];
      if (staysOn) steps.push(registersAgain(context, raw));
      if (closing === "cordoned") steps.push(...disruptionLock(raw, context));
      // A Node looks Ready for a minute after its machine has gone, and its pods with it.
      if (closing === "cordoned" && machine?.state !== "absent") {
        const evicted = raw.pods.filter((pod) => !goesWithNode(pod, raw.node));
        steps.push(...evicted.flatMap((pod) => drainBlockers(pod, raw.address, context)));
      }
      if (quorumOf && closing && !isOffAlready(context, raw, closing, fate)) steps.push(...quorumOf(raw));
      if (takesTurns(resource))
        steps.push({ ...queue, ...turnOf(context, raw, closing, fate, displaced.get(raw) ?? []) });
      return [...steps, ...localVolumeFacts(context, raw, volumes, fate), ...controlPlaneLock(raw)];
    };
    const facts = ownFacts();
    if (revived.has(id))
      facts.push({ type: "blocks", address: raw.address, ...cameBackHold(raw.address, context.options) });
    if (closing === "tainted") {
      const budgets = ownPods.flatMap((pod) => (answersToBudgets(pod.raw.pod) ? pod.raw.budgets : []));
      facts.push(...fenceFacts(context, raw, fate, { outage, budgets }));
    }
    const machineKey = machineKeyOf(raw.node);
    if (machineKey && touchesMachine(resource))
      facts.push(...sharedMachineFacts(context, raw, nodesOn.get(machineKey) ?? []));
    if (isControlPlane(raw)) facts.push(...afterOtherDrains(context, terminationsOf(fate, instance), cluster));
    return { about: id, resources: [...ownAttachments, ...ownPods, ...volumes.map(({ volume }) => volume)], facts };
  });
}

/** A request for nodes may select their cloud too, where a retained disk has the cluster's tag like any other. */
async function retainedBeneath(nodes: readonly NodeResource[], context: KubernetesContext): Promise<Finding[]> {
  const onCloud = nodes.find(({ raw }) => instanceOf(context, raw.node));
  return onCloud && context.phase === "plan" ? [{ about: onCloud.id, resources: await retainedVolumes(context) }] : [];
}

/** Its own pods, attachments and local volumes are among `findings`, each with an order and safeguards of its own. */
function inspectOwned(
  nodes: readonly NodeResource[],
  findings: readonly Finding[],
  context: KubernetesContext,
): Promise<Finding[]> {
  const neighbours = new Map(
    findings.map(({ about, resources }) => [about, new Set(resources?.map(({ uid }) => uid))]),
  );
  const owners = nodes.map(({ id, raw }) => ({
    id,
    address: raw.address,
    object: raw.node,
    accountsFor: (member: Member) =>
      isSolelyOwnedClaim(member) || neighbours.get(id)?.has(member.object.metadata.uid) === true,
  }));
  return inspectDependents(owners, context);
}

function inspectClaims(nodes: readonly NodeResource[], context: KubernetesContext): Promise<Finding[]> {
  return Promise.all(
    nodes.map(async (each) => ({ about: each.id, facts: await claimsCollectedWith(each.raw.address, each, context) })),
  );
}

export async function inspectNodes(nodes: readonly NodeResource[], context: KubernetesContext): Promise<Finding[]> {
  await expectWideSearch(context);
  if (context.options.action === "free") return inspectRemoval(nodes, context);
  const [own, claims, retained] = await Promise.all([
    inspectRemoval(nodes, context),
    inspectClaims(nodes, context),
    retainedBeneath(nodes, context),
    prepareWideSearch(context),
  ]);
  return [...own, ...claims, ...retained, ...(await inspectOwned(nodes, own, context))];
}
