import {
  defineKind,
  type Fact,
  type Finding,
  type Hold,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { describeAttachments } from "../attachment-state.ts";
import { instanceOf, lookUp } from "../cloud.ts";
import type { Cluster, Look } from "../cluster.ts";
import { cameBack, fenceFacts, proveFenced, runFenceCommand } from "../fence.ts";
import { emptyingFacts, type Gate, machineFacts, type NodeState, twinFacts } from "../node-order.ts";
import {
  hasOutOfServiceTaint,
  idOf,
  isDeleting,
  isReady,
  isResident,
  type KubeObject,
  type Node,
  OUT_OF_SERVICE,
} from "../objects.ts";
import { needs } from "../permissions.ts";
import {
  applyCommand,
  deleteObject,
  finalizerHold,
  identify,
  kubectl,
  observeDeletion,
  patchObject,
  readers,
} from "../resources.ts";
import { ATTACHMENTS_BY_NODE, type Index, NODES, PODS_BY_NODE } from "../types.ts";
import { retainedVolumes } from "../volume-state.ts";
import { describePods } from "./pod.ts";

type NodeResource = Resource<NodeState & { readonly hold: Hold | undefined }>;

/** Written with the cordon or the taint. It tells a later run why the node is empty and its machine gone. */
const REMOVING = "teardown-removing";
const annotations = { [REMOVING]: "true" };

const NODES_BY_MACHINE: Index<Node> = { name: "machine", type: NODES, keysOf: (node) => [instanceOf(node) ?? ""] };

async function describeNodes(nodes: readonly Node[], look: Look): Promise<NodeResource[]> {
  const [pods, attachments] = await Promise.all([
    look.client.find(look, PODS_BY_NODE, nodes.map(idOf)),
    look.client.find(look, ATTACHMENTS_BY_NODE, nodes.map(idOf)),
  ]);
  return nodes.map((node) => {
    const id = idOf(node);
    const state = { node, pods: pods.get(id) ?? [], attachments: attachments.get(id) ?? [] };
    const raw = { ...state, address: look.address("node", id), hold: finalizerHold(look, NODES, node) };
    const used = instanceOf(node);
    return {
      ...identify("node", node),
      status: isReady(node) ? "Ready" : "NotReady",
      facts: used ? [{ type: "wants", user: raw.address, used, reason: "the node runs on it" }] : [],
      data: { gate: gateOf(raw) },
      raw,
    };
  });
}

function occupants({ pods, attachments }: NodeState): KubeObject[] {
  return [...pods.filter((pod) => !isResident(pod)), ...attachments];
}

function isMarked({ metadata }: Node): boolean {
  return metadata.annotations?.[REMOVING] !== undefined;
}

/** An earlier run emptied it, and may have deleted its machine. It has no volume left to free. */
function wasEmptied(state: NodeState): boolean {
  const { node } = state;
  const isClosed = node.spec?.unschedulable || hasOutOfServiceTaint(node);
  return isMarked(node) && isClosed && occupants(state).length === 0;
}

function gateOf(state: NodeState): Gate | null {
  if (isReady(state.node)) return "cordoned";
  return wasEmptied(state) ? null : "tainted";
}

/** The way that was planned, since a drained node becomes unreachable too once its machine is deleted. */
function plannedGate({ planned, raw }: NodeResource): Gate | undefined {
  return ((planned ? planned.gate : gateOf(raw)) as Gate | null) ?? undefined;
}

async function inspect(nodes: readonly NodeResource[], look: Look): Promise<Finding[]> {
  const { assumeFenced, include } = look.options;
  const toFence = nodes.filter((node) => node.planned && plannedGate(node) === "tainted").map(({ id }) => id);
  const touchesMachine = (node: NodeResource): boolean =>
    include.includes("machines") || (plannedGate(node) === "tainted" && !assumeFenced);
  const touched = nodes.filter(touchesMachine).flatMap(({ raw }) => instanceOf(raw.node) ?? []);
  const [attachments, pods, machines, now, twins] = await Promise.all([
    describeAttachments(
      nodes.flatMap(({ raw }) => raw.attachments),
      look,
    ),
    describePods(
      nodes.flatMap(({ raw }) => raw.pods),
      look,
    ),
    lookUp(look, touched),
    look.client.get(look, NODES, toFence, { fresh: true }),
    look.client.find(look, NODES_BY_MACHINE, touched),
  ]);
  const attachmentsOn = groupBy(attachments, ({ raw }) => raw.attachment.spec.nodeName);
  const podsOn = groupBy(pods, ({ raw }) => raw.pod.spec?.nodeName);
  return nodes.map((resource) => {
    const { id, raw, planned } = resource;
    const instance = instanceOf(raw.node) ?? "";
    const machine = machines.get(instance);
    const isBack = plannedGate(resource) === "tainted" && isReady(now.get(id) ?? raw.node);
    const gate = isBack ? undefined : plannedGate(resource);
    const own = attachmentsOn.get(id) ?? [];
    const states = own.map((attachment) => attachment.raw);
    const facts: Fact[] = emptyingFacts(look, raw, states, gate);
    if (isBack) facts.push({ type: "blocks", address: raw.address, ...cameBack(raw.address) });
    if (gate === "tainted") facts.push(...fenceFacts(look, raw.address, machine, planned !== undefined));
    if (!planned) facts.push(...machineFacts(look, raw, machine, wasEmptied(raw)), ...controlPlaneFacts(raw));
    if (touchesMachine(resource)) facts.push(...twinFacts(look, raw, twins.get(instance) ?? []));
    return { about: id, resources: [...own, ...(podsOn.get(id) ?? [])], facts };
  });
}

/** A request for nodes may select their cloud too, where a retained disk has the cluster's tag like any other. */
async function retainedBeneath(nodes: readonly NodeResource[], look: Look): Promise<Finding[]> {
  const onCloud = nodes.find(({ raw, planned }) => !planned && instanceOf(raw.node));
  return onCloud ? [{ about: onCloud.id, resources: await retainedVolumes(look) }] : [];
}

function controlPlaneFacts({ node, address }: NodeState): Fact[] {
  if (node.metadata.labels?.["node-role.kubernetes.io/control-plane"] === undefined) return [];
  const message = `${idOf(node)} is a control-plane node: its etcd member is not removed, and the API may go with it`;
  return [{ type: "warns", address, code: "control-plane-node", message }];
}

function observeDrain({ raw, planned }: NodeResource): Observation {
  const left = occupants(raw);
  if (left.length === 0) return { state: "reached" };
  // The plan's own pods and attachments were seen gone before this step began.
  const newcomers = planned ? left.filter((object) => !isDeleting(object)) : [];
  if (newcomers.length === 0)
    return { state: "moving", detail: `waiting for ${left.slice(0, 3).map(idOf).join(", ")}` };
  const reason = `${newcomers.slice(0, 3).map(idOf).join(", ")} came to the node after the plan was made`;
  return { state: "stuck", hold: { code: "newcomer", reason, remedy: `plan again: ${applyCommand(raw.address)}` } };
}

function unlessBack({ raw }: NodeResource, otherwise: Observation): Observation {
  return isReady(raw.node) ? { state: "stuck", hold: cameBack(raw.address) } : otherwise;
}

const mayPatch = needs({ verb: "patch", resource: NODES });
const { read, tagged, whyNoSuchId } = readers(NODES, describeNodes);

export const node = defineKind<Cluster, NodeResource["raw"]>({
  name: "node",
  summary: "Drained if it is Ready, and otherwise powered off and tainted, before the Node is deleted.",
  testedOn: "real",
  read,
  tagged,
  whyNoSuchId,
  inspect: async (nodes, look) => (await Promise.all([inspect(nodes, look), retainedBeneath(nodes, look)])).flat(),

  async leaked(look) {
    const silent = (await look.client.all(look, NODES)).flatMap((each) => {
      const ready = each.status?.conditions?.find(({ type }) => type === "Ready");
      const forMs = look.cloudTime() - Date.parse(ready?.lastTransitionTime ?? each.metadata.creationTimestamp ?? "");
      return isReady(each) || forMs < look.options.staleAfterMs ? [] : [each];
    });
    return (await describeNodes(silent, look)).map((resource) => ({
      ...resource,
      evidence: `not Ready; pods on it: ${resource.raw.pods.length}, volumes attached: ${resource.raw.attachments.length}`,
    }));
  },

  goals: {
    cordoned: {
      observe: ({ raw }) => ({ state: raw.node.spec?.unschedulable && isMarked(raw.node) ? "reached" : "ready" }),
      act: ({ raw }, look) => patchObject(look, NODES, raw.node, { spec: { unschedulable: true }, annotations }),
      typicalMs: 200,
      checkPermission: mayPatch,
      native: ({ id }, scope) => ["kubectl", "--context", scope, "cordon", id],
    },
    fenced: {
      observe: (resource) => unlessBack(resource, { state: "ready" }),
      act: ({ id }, look) => runFenceCommand(look, id),
      provedByAct: true,
    },
    tainted: {
      observe: (resource) => {
        const { node: found } = resource.raw;
        return unlessBack(resource, { state: hasOutOfServiceTaint(found) && isMarked(found) ? "reached" : "ready" });
      },
      async act({ raw }, look) {
        const current = await proveFenced(look, raw.node);
        const taints = [...(current.spec?.taints ?? []), ...(hasOutOfServiceTaint(current) ? [] : [OUT_OF_SERVICE])];
        await patchObject(look, NODES, current, { spec: { taints }, annotations });
      },
      typicalMs: 200,
      checkPermission: mayPatch,
    },
    drained: {
      observe: observeDrain,
      // Never `ready`: the steps before it do the work, and this one only sees that nothing is left.
      act: async () => {},
      typicalMs: 200,
    },
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.node, raw.hold),
      act: ({ raw }, look) => deleteObject(look, NODES, raw.node),
      typicalMs: 200,
      checkPermission: needs({ verb: "delete", resource: NODES }),
      native: ({ raw }, scope) => kubectl(scope, "delete", NODES, raw.node.metadata),
    },
  },
});
