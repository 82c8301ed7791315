import {
  type Address,
  defineKind,
  EMPTIED,
  type Interior,
  type JsonObject,
  PROTECT_TAG,
  printable,
  RefusedError,
  type Resource,
  type Tags,
} from "../../../src/model/index.ts";
import { stoppedBy } from "../api/errors.ts";
import { serverOf } from "../api/kubeconfig.ts";
import { inspectedNamespaces } from "../cloud/controllers-last.ts";
import { instanceOf } from "../cloud/machines.ts";
import { reachableCloud } from "../cloud/reach.ts";
import type { Cluster, KubernetesContext } from "../cluster/cluster.ts";
import { isControlPlane } from "../nodes/control-plane.ts";
import { LEASES } from "../nodes/health.ts";
import { timeOf } from "../objects/identity.ts";
import { LIFT_OWN_LOCK } from "../objects/locks.ts";
import { NODE_LEASES } from "../objects/resource-names.ts";
import { byNamespace, NODES, type ObjectType } from "../objects/resource-types.ts";
import { isReady, type KubeObject, type Node } from "../objects/shapes.ts";
import { type Contents, contentsOf, EVERY_NAMESPACE } from "../ownership/contents.ts";
import { blockerForAll, hiddenFacts } from "../ownership/hidden.ts";
import { addressesOf, isProtected } from "../ownership/members.ts";
import { protectedIn } from "../ownership/search.ts";
import { keptByPlatform } from "../whole/kept-addresses.ts";
import { lateChangeFacts, outlivingRecord } from "../whole/late-changes.ts";
import { isServerless, listOf, lossesWith, retainedData, unreclaimedData } from "../whole/losses.ts";
import { firstToGo, outwardObjects } from "../whole/outward.ts";
import { hostedControlPlanes } from "../whole/owners.ts";
import { neverFinalized, unknownMachines } from "../whole/stranded.ts";

type Everything = Pick<Contents, "members" | "ownersOf" | "unlisted" | "unavailable">;

const ROOT_CA = "kube-system/kube-root-ca.crt";
const CONFIG_MAPS: ObjectType<KubeObject & { readonly data?: Tags }> = {
  group: "",
  version: "v1",
  plural: "configmaps",
  namespaced: true,
  wakes: [],
};
const LEASE_DUE_MS = 10 * 60_000;

function everythingIn(context: KubernetesContext): Promise<Everything> {
  return context.once("kubernetes everything", async () => {
    const [outside, inside] = await Promise.all([contentsOf(context, undefined), contentsOf(context, EVERY_NAMESPACE)]);
    return {
      members: new Map([...outside.members, ...inside.members]),
      ownersOf: inside.ownersOf,
      unlisted: [...outside.unlisted, ...inside.unlisted],
      unavailable: inside.unavailable,
    };
  });
}

function whyProtected(...searched: readonly Everything[]): string | undefined {
  const kept = addressesOf(searched.flatMap(({ members }) => [...members.values()].filter(isProtected)));
  return kept.length > 0
    ? `these objects have ${PROTECT_TAG}, and would be deleted with the cluster: ${listOf(kept)}`
    : undefined;
}

async function currentProtection(context: KubernetesContext): Promise<string | undefined> {
  if (context.phase === "plan") return whyProtected(await everythingIn(context));
  return whyProtected(...(await Promise.all([protectedIn(context, undefined), protectedIn(context, EVERY_NAMESPACE)])));
}

/** A virtual cluster shows copies of its host's Nodes, which would lead to the host's own cloud. No kubelet renews those. */
async function refuseVirtual(nodes: readonly Node[], context: KubernetesContext): Promise<void> {
  const isDue = (node: Node): boolean =>
    isReady(node) && context.cloudTime() - (timeOf(node.metadata.creationTimestamp) ?? 0) > LEASE_DUE_MS;
  const isCopy = ({ metadata }: Node): boolean =>
    Object.keys({ ...metadata.labels, ...metadata.annotations }).some((key) => key.startsWith("vcluster.loft.sh/"));
  const leases = (await context.client.find(context, byNamespace(LEASES), [NODE_LEASES])).get(NODE_LEASES) ?? [];
  if (!nodes.some(isCopy) && (leases.length > 0 || !nodes.some(isDue))) return;
  const message = `No kubelet reports to the cluster ${context.scope}, so its Nodes look like copies of another cluster's, as in a virtual cluster. Nothing was changed. Delete it in the cluster that hosts it.`;
  throw new RefusedError("unknown-cluster", printable(message));
}

async function interior(context: KubernetesContext): Promise<Interior> {
  const nodes = await context.client.all(context, NODES);
  await refuseVirtual(nodes, context);
  const all = await everythingIn(context);
  // One step parts all of these from the machines, so they need no edges of their own to each.
  const ordered = await inspectedNamespaces(context);
  for (const { kind, id } of all.members.values()) if (kind === "namespace") ordered.add(id);
  const first = await firstToGo(context.address("cluster", context.scope), all, context);
  return {
    ...first,
    facts: [...first.facts, ...(await keptByPlatform(context))],
    machines: nodes.flatMap((node) => instanceOf(context, node) ?? []),
    runsOwnControlPlane: nodes.some((node) => isControlPlane({ node, pods: [] })),
    apiServer: context.address("service", "default/kubernetes"),
    authority: (await context.client.get(context, CONFIG_MAPS, [ROOT_CA])).get(ROOT_CA)?.data?.["ca.crt"] ?? "",
    stranded: [...neverFinalized([...all.members.values()], context), ...unknownMachines(nodes, context)],
    retained: await retainedData(context),
    unreclaimed: await unreclaimedData(context),
  };
}

/** Each stands for a machine. Fargate makes a Node for every pod, and has none. */
function machineRecordsIn({ members }: Everything): { address: Address; madeAt: number }[] {
  return [...members.values()]
    .filter(
      ({ kind, resource, object }) => (kind === "node" && !isServerless(object)) || resource.plural === "nodeclaims",
    )
    .map(({ address, object }) => ({ address, madeAt: timeOf(object.metadata.creationTimestamp) ?? 0 }));
}

async function recordForChecks(context: KubernetesContext): Promise<JsonObject> {
  const all = await everythingIn(context);
  return {
    newestNodeAt: machineRecordsIn(all).reduce((latest, { madeAt }) => Math.max(latest, madeAt), 0),
    ...(await outlivingRecord([...all.members.values()], context)),
  };
}

/** The last look inside, and the only thing that this goal does. */
async function proveEmpty({ planned }: Resource, context: KubernetesContext): Promise<void> {
  const [all, objects] = await Promise.all([everythingIn(context), outwardObjects(context)]);
  // Such a machine would outlive the API server, and a later run would then take it for a later cluster's.
  const launched = machineRecordsIn(all).filter(({ madeAt }) => madeAt > Number(planned?.newestNodeAt));
  const outward = [...objects, ...launched];
  const [protection, [unlisted], [newcomer]] = [whyProtected(all), all.unlisted, outward];
  if (protection)
    throw stoppedBy({ code: "now-protected", reason: protection, remedy: "plan again to see what has changed" });
  if (unlisted) throw unlisted.error;
  if (!newcomer) return;
  const reason = `${listOf(outward.map(({ address }) => address))} appeared after the plan was made, or was recreated`;
  const remedy =
    "stop the controller that creates these, and run the same command again. Nothing more in the cloud has been touched";
  throw stoppedBy({ code: "newcomer", heldBy: newcomer.address, reason, remedy });
}

export const cluster = defineKind<Cluster, undefined>({
  name: "cluster",
  summary:
    "A whole cluster by its context: its load balancers, PVCs and node pools, and then its cluster in the cloud.",
  testedOn: "real",
  ignores: ["--assume-fenced", "--fence-command", "--include pods", "--max-unavailable"],
  guest: { serverOf, interior },
  entrustsTo: reachableCloud,

  async read(refs, context) {
    const { scope: id } = context;
    if (!refs.some((ref) => ref.id === id)) return [];
    const data = context.phase === "plan" ? await recordForChecks(context) : {};
    return [
      { kind: "cluster", id, name: id, protectedBecause: await currentProtection(context), data, raw: undefined },
    ];
  },

  async inspect([self], context) {
    const { scope: about } = context;
    const [address, { members, unlisted, unavailable }] = [
      context.address("cluster", about),
      await everythingIn(context),
    ];
    const unseen = unlisted
      .slice(0, 1)
      .map((each) =>
        blockerForAll(address, each, unlisted, "whether something protected would be deleted with the cluster"),
      );
    // Emptying the cluster may itself take an aggregated API down.
    const hidden = self?.planned ? [] : hiddenFacts(address, { unlisted: [], unavailable }, context);
    const { resources, facts } = await lossesWith(address, members, context);
    const late = self?.planned ? await lateChangeFacts(address, self.planned, [...members.values()], context) : [];
    return [
      { about, resources, facts: [...unseen, ...hidden, ...facts, ...late, ...hostedControlPlanes(address, members)] },
    ];
  },

  goals: {
    [EMPTIED]: { act: proveEmpty, provedByAct: true, disrupts: true },
    unlocked: LIFT_OWN_LOCK,
  },
});
