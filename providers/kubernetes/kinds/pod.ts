import {
  CloudError,
  type Fact,
  type Observation,
  type Options,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../../src/model/index.ts";
import { goesBefore } from "../../kit/index.ts";
import { reachableCloud } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { readersOf, withTombstones } from "../objects/reading.ts";
import { NODES, PODS, PODS_BY_NODE } from "../objects/resource-types.ts";
import { idOf } from "../objects/shapes.ts";
import { diagnoseOverdue, observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";
import { attachmentFacts, attachmentsOfPods } from "../pods/attachments.ts";
import { budgetAddress } from "../pods/budgets.ts";
import { inspectAttachmentDependents, inspectPodDependents } from "../pods/dependents.ts";
import { evict } from "../pods/eviction.ts";
import { lossWarnings } from "../pods/losses.ts";
import { isMirror } from "../pods/spec.ts";
import { abandonedAmong, describePods, type PodState } from "../pods/state.ts";
import { podsMovedOn } from "../pods/successors.ts";

const { read: readById, list, whyNoSuchId } = readersOf(PODS, describePods);

// A pod never changes nodes, so one list of its node's pods answers for all of them, whatever their namespaces.
async function read(refs: readonly ResourceRef[], context: KubernetesContext): Promise<Sighting<PodState>[]> {
  const nodeOf = new Map(refs.flatMap(({ id, planned }) => (planned?.node ? [[id, String(planned.node)]] : [])));
  const onNodes = [...(await context.client.find(context, PODS_BY_NODE, [...nodeOf.values()])).values()].flat();
  const placed = onNodes.filter((pod) => nodeOf.get(idOf(pod)) === pod.spec?.nodeName);
  const others = refs.filter(({ id }) => !nodeOf.has(id));
  return [
    ...withTombstones([...nodeOf.keys()], await describePods(placed, context)),
    ...(await readById(others, context)),
  ];
}

/** Deleting a mirror pod stops nothing, and its kubelet makes it again. */
function staticPodFacts({ pod, abandoned }: PodState, address: string, context: KubernetesContext): Fact[] {
  const nodeName = pod.spec?.nodeName;
  if (!isMirror(pod) || !nodeName || abandoned) return [];
  const reason = `${idOf(pod)} is only the mirror of a static pod, which the kubelet on ${nodeName} keeps running`;
  const remedy = "remove its manifest from that machine's static pod folder, usually /etc/kubernetes/manifests";
  return [
    { type: "blocks", address, passing: true, code: "static-pod", reason, remedy },
    { type: "warns", address, code: "static-pod-stays", message: reason, unless: context.address("node", nodeName) },
  ];
}

function observe({ raw, planned }: Resource<PodState>, { include }: Options): Observation {
  if (raw.isWorthAsking) return { state: "ready" };
  if (!raw.abandoned || raw.pod.metadata.deletionGracePeriodSeconds === 0) return observeDeletion(raw.pod, raw.hold);
  // A drained node's DaemonSet pods still run if its machine stays, so they are left to Kubernetes.
  const stillRuns = planned?.nodeReady === true && !raw.hasNode && !include.includes("machines");
  return stillRuns ? { state: "moving", detail: "Kubernetes collects it within a minute" } : { state: "ready" };
}

export const pod = defineObjectKind<PodState>(({ pod }) => ({ resource: PODS, object: pod }), {
  name: "pod",
  summary:
    "A pod. It is evicted within its disruption budget, and is force-deleted only once its node is out of service or its machine is gone.",
  testedOn: "real",
  // Even if it exists, since it may be the namesake of one whose ephemeral claim has gone.
  entrustsTo: reachableCloud,
  read,
  selectedBy: ["name"],
  list,
  whyNoSuchId,

  async inspect(pods, context) {
    const objects = pods.map(({ raw }) => raw.pod);
    const [attachmentsOf, dependents] = await Promise.all([
      attachmentsOfPods(objects, context),
      inspectPodDependents(objects, context),
    ]);
    const own = pods.map(({ id, raw }) => {
      const address = context.address("pod", id);
      const budgets = raw.budgets.map((budget) => budgetAddress(context, budget));
      const afterBudgets = goesBefore(budgets, address, "the budget would refuse the eviction");
      return {
        about: id,
        facts: [
          ...lossWarnings(raw.pod, context),
          ...staticPodFacts(raw, address, context),
          ...afterBudgets,
          ...attachmentsOf(raw.pod).flatMap((each) => attachmentFacts(raw.pod, each, context)),
        ],
      };
    });
    return [...own, ...dependents, ...(await inspectAttachmentDependents(objects, attachmentsOf, context))];
  },

  diagnose: diagnoseOverdue(({ pod }) => pod),
  freeing: { movedOn: podsMovedOn },

  goals: {
    deleted: {
      observe,
      async act({ raw }, context) {
        if (!raw.abandoned) return evict(raw.pod, context);
        // This frees the pod's volumes at once, so it does not rest on a watch that may lag.
        const nodeName = raw.pod.spec?.nodeName ?? "";
        const nodes = await context.client.get(context, NODES, [nodeName], { fresh: true });
        if (!(await abandonedAmong([raw.pod], nodes, context)).has(raw.pod))
          throw new CloudError("transient", `The node ${nodeName} is back in service.`);
        await deleteObject(context, PODS, raw.pod, { gracePeriodSeconds: 0 });
      },
      typicalMs: 5000,
      checkPermission: permissionTo(
        { verb: "create", resource: PODS, subresource: "eviction" },
        { verb: "delete", resource: PODS },
      ),
    },
  },
});
