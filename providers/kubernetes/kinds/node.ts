import { applyCommand, type Observation, type Options, parseAddress } from "../../../src/model/index.ts";
import { instanceOf } from "../cloud/machines.ts";
import { reachableCloudOnceDraining } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { hostFacts } from "../finalizers/outliving.ts";
import { diagnoseNode } from "../nodes/diagnosis.ts";
import { occupants, wasEmptied } from "../nodes/emptying.ts";
import { cameBackHold, mayFence, proveFenced, wasFenced } from "../nodes/fence.ts";
import { runFenceCommand } from "../nodes/fence-program.ts";
import { describeReadiness } from "../nodes/health.ts";
import { inspectNodes } from "../nodes/inspection.ts";
import { machinesBeneath } from "../nodes/machine-fate.ts";
import {
  cordoning,
  isBeingRemoved,
  notingTurn,
  ourClosures,
  reopening,
  tainting,
  turnNoteOf,
} from "../nodes/removal-marks.ts";
import { describeNodes, type NodeResource } from "../nodes/state.ts";
import { kubectl } from "../objects/kubectl.ts";
import { LIFT_OWN_LOCK } from "../objects/locks.ts";
import { refuseOtherNames } from "../objects/names.ts";
import { readersOf } from "../objects/reading.ts";
import { type Index, NODES, PODS_BY_NODE } from "../objects/resource-types.ts";
import { idOf, isDeleting, isReady, type Node } from "../objects/shapes.ts";
import { observeDeletion } from "../objects/terminating.ts";
import { deleteObject, patchObject } from "../objects/writing.ts";
import { haveRelocated } from "../pods/relocation.ts";
import { tracingStranded } from "../pods/stranded.ts";
import { podsMovedOn } from "../pods/successors.ts";

/** By its instance's id, or by its host name without the domain. */
function nodesByOtherName(context: KubernetesContext): Index<Node> {
  return {
    name: "other name",
    type: NODES,
    keysOf(node) {
      const instance = instanceOf(context, node);
      const names = [instance && parseAddress(instance).id, idOf(node).split(".")[0]];
      return names.flatMap((name) => (name && name !== idOf(node) ? [name] : []));
    },
  };
}

function observeDrain({ raw }: NodeResource): Observation {
  const left = occupants(raw);
  if (left.length === 0) return { state: "reached" };
  // The plan's own pods and attachments were seen gone before this step began.
  const newcomers = left.filter((object) => !isDeleting(object));
  if (newcomers.length === 0)
    return { state: "moving", detail: `waiting for ${left.slice(0, 3).map(idOf).join(", ")}` };
  const reason = `${newcomers.slice(0, 3).map(idOf).join(", ")} started on the node after the plan was made`;
  return { state: "stuck", hold: { code: "newcomer", reason, remedy: `plan again: ${applyCommand(raw.address)}` } };
}

/** Only a drain has anything to note. Someone may have uncordoned the node while it waited for its turn. */
function observeAdmission({ raw, planned }: NodeResource): Observation {
  if (!planned?.displaced || turnNoteOf(raw.node)) return { state: "reached" };
  if (isBeingRemoved(raw.node)) return { state: "ready" };
  const reason = "someone has uncordoned it while it waited for its turn";
  const remedy = "leave it out if it is to stay, and run the command again";
  return { state: "stuck", hold: { code: "node-reopened", reason, remedy } };
}

function unlessKubeletIsBack({ raw }: NodeResource, options: Options, otherwise: Observation): Observation {
  return mayFence(raw.health, options) ? otherwise : { state: "stuck", hold: cameBackHold(raw.address, options) };
}

/** The steps before it do the work. A pod that tolerates the taint and comes later is none of their business. */
function observeEmptying({ raw }: NodeResource): Observation {
  const leaving = occupants(raw).filter(isDeleting);
  if (!wasFenced(raw.node)) return { state: "moving", detail: "not yet out of service" };
  if (leaving.length === 0) return { state: "reached" };
  return { state: "moving", detail: `waiting for ${leaving.slice(0, 3).map(idOf).join(", ")}` };
}

function observeRestoring({ raw }: NodeResource): Observation {
  if (ourClosures(raw.node).length === 0) return { state: "reached" };
  if (isReady(raw.node)) return { state: "ready" };
  const reason = `it is no longer Ready: ${describeReadiness(raw.node)}`;
  return {
    state: "stuck",
    hold: { code: "node-unreachable", reason, remedy: "run the same command once it is Ready" },
  };
}

const mayPatch = permissionTo({ verb: "patch", resource: NODES });
const describe = async (nodes: readonly Node[], context: KubernetesContext): Promise<NodeResource[]> =>
  tracingStranded(await describeNodes(nodes, context), PODS_BY_NODE, context);
const readers = readersOf(NODES, describe, (each) => !isReady(each) || isBeingRemoved(each));

export const node = defineObjectKind<NodeResource["raw"]>(({ node }) => ({ resource: NODES, object: node }), {
  name: "node",
  summary: "Drained if its kubelet is alive, and otherwise powered off and tainted, before the Node is deleted.",
  testedOn: "real",
  selectedBy: ["name", "tag"],
  ...readers,
  async list(hint, context) {
    const advice = (name: string, meant: string): string => `No node is called ${name}. That machine is node/${meant}.`;
    await refuseOtherNames(context, nodesByOtherName(context), hint, advice);
    return readers.list(hint, context);
  },
  async inspect(nodes, context) {
    const hosting = await hostFacts(
      nodes.map(({ raw }) => raw),
      context,
    );
    return [...(await inspectNodes(nodes, context)), { about: nodes[0]?.id ?? "", facts: hosting }];
  },

  entrustsTo: reachableCloudOnceDraining,
  beneath: (context) => context.once("kubernetes clouds beneath", () => machinesBeneath(context)),

  diagnose: async (nodes, context) => nodes.flatMap(({ raw }) => diagnoseNode(raw, context)),
  freeing: { movedOn: podsMovedOn },

  goals: {
    unlocked: LIFT_OWN_LOCK,
    cordoned: {
      observe: ({ raw }) => ({ state: raw.node.spec?.unschedulable && isBeingRemoved(raw.node) ? "reached" : "ready" }),
      act: ({ raw }, context) => patchObject(context, NODES, raw.node, cordoning(raw.node, context.cloudTime())),
      typicalMs: 200,
      checkPermission: mayPatch,
      native: ({ id }, scope) => ["kubectl", "--context", scope, "cordon", id],
    },
    admitted: {
      observe: observeAdmission,
      act: ({ raw, planned }, context) => patchObject(context, NODES, raw.node, notingTurn(planned?.displaced)),
      typicalMs: 200,
    },
    settled: { watch: haveRelocated, act: async () => {} },
    fenced: {
      observe: (resource, options) => unlessKubeletIsBack(resource, options, { state: "ready" }),
      act: ({ id }, context) => runFenceCommand(context, id),
      provedByAct: true,
    },
    tainted: {
      observe: (resource, options) =>
        unlessKubeletIsBack(resource, options, { state: wasFenced(resource.raw.node) ? "reached" : "ready" }),
      async act({ raw }, context) {
        const current = await proveFenced(context, raw);
        await patchObject(context, NODES, current, tainting(current, context.cloudTime()));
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
    emptied: { observe: observeEmptying, act: async () => {}, disrupts: true, typicalMs: 200 },
    restored: {
      observe: observeRestoring,
      act: ({ raw }, context) => patchObject(context, NODES, raw.node, reopening(raw.node)),
      typicalMs: 200,
      checkPermission: mayPatch,
    },
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.node, raw.hold),
      act: ({ raw }, context) => deleteObject(context, NODES, raw.node),
      typicalMs: 200,
      checkPermission: permissionTo({ verb: "delete", resource: NODES }),
      native: ({ raw }, scope) => (wasEmptied(raw) ? kubectl(scope, "delete", NODES, raw.node.metadata) : []),
    },
  },
});
