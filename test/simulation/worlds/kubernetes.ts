import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { ClaimOptions, NodeOptions } from "../../../sandbox/kubernetes/builder.ts";
import type { Include } from "../../../src/model/include.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import type { Meddling, WorldGenerator } from "../world.ts";

import { kindOf, PROTECTED, Site, uidsOf } from "./site.ts";

const DISPOSABLE = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" };
const BALANCER_PARTS = ["network-interface", "port"];

/** A stale attachment. It is doomed, unless its Node has been deleted and its machine runs on with the disk. */
function staleAttachment(site: Site, index: number) {
  const { cluster } = site;
  const where = site.weighted({ steady: 4, "deleted-off": 2, "deleted-running": 1, "never-seen": 1 });
  const isDeleted = where.startsWith("deleted");
  const node = isDeleted ? `${where}-${index}` : where;
  if (isDeleted) cluster.add.node(node);
  const claim = cluster.add.claim(`apps/stale-${index}`);
  const attachment = site.tracking(() => cluster.add.attachment(claim.volume.key, node));
  if (where === "deleted-off") cluster.powerOff(node);
  if (isDeleted) cluster.delete("nodes", node);
  if (where === "deleted-running") site.left.add(attachment.uid);
  else {
    site.doom(attachment.items);
    site.mustGo.add(attachment.uid);
    site.someoneDeletes("volumeattachments", attachment);
  }
  return { ...attachment, claim, node };
}

function putBackToUse(site: Site, stale: ReturnType<typeof staleAttachment>, asNamesake: boolean): Meddling {
  const { cluster } = site;
  return {
    name: asNamesake ? "an attachment is made again under its old name" : "a pod starts using the volume",
    type: "pods",
    happen() {
      if (!site.isUntouched("volumeattachments", stale) || cluster.get("pods", stale.claim.key)) return;
      site.excuse(uidsOf(stale.items));
      if (asNamesake) {
        cluster.edit("volumeattachments", stale.key, ({ metadata }) => delete metadata.finalizers);
        cluster.delete("volumeattachments", stale.key);
      }
      cluster.add.pod(stale.claim.key, { node: stale.node, claims: [stale.claim.key] });
      return { spared: [stale.uid] };
    },
  };
}

function staleAttachments(site: Site, extra: Partial<TeardownRequest>) {
  const { cluster } = site;
  for (const index of site.times(1, 4)) {
    const stale = staleAttachment(site, index);
    if (index > 0 && site.chance(0.4)) {
      site.spare(stale.items);
      if (site.chance(0.5)) site.keep.push(`kubernetes:volumeattachment/${stale.key}`);
      else
        cluster.edit("volumeattachments", stale.key, ({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    } else if (stale.node === "steady") site.meddling.push(putBackToUse(site, stale, site.chance(0.5)));
  }
  return site.asking({ targets: ["kubernetes:volumeattachment"], stale: true, ...extra });
}

const answeringAttacher: WorldGenerator = (world) => staleAttachments(new Site(world), {});

const silentAttacher: WorldGenerator = (world) => {
  const site = new Site(world);
  site.cluster.switch("attacher", "off");
  // Longer than a healthy detach: one that outlasts --force-after on a running machine is rightly left alone.
  return staleAttachments(site, { force: true, forceAfter: "20s" });
};

interface NodeShape {
  bareMetal?: boolean;
  isDead?: boolean;
  manager?: NodeOptions["manager"];
  includesMachine?: boolean;
  /** `--include volumes` is refused while the disk of a claim that stays is on the machine. */
  hasNoDisks?: boolean;
}

/**
 * A doomed node and its pods. Their claims, disks and controllers stay. So does the machine, unless it is included or
 * Karpenter ends it with the Node.
 */
function doomedNode(site: Site, shape: NodeShape = {}): TeardownRequest {
  const { add } = site.cluster;
  const { bareMetal, isDead, manager, includesMachine = !bareMetal && site.chance(0.5) } = shape;
  const withMachine = includesMachine || manager === "karpenter";
  const node = site.tracking(() => add.node("leaving", { machine: bareMetal ? false : undefined, manager }));
  site.doom(withMachine ? node.items : node.items.filter(({ uid }) => uid === node.uid));
  const machine = uidsOf(node.items).filter((uid) => uid !== node.uid);
  if (node.machineId)
    site.someoneProtectsInCloud(node.machineId, machine, isDead || (manager && manager !== "cloud-controller"));
  const include = new Set<Include>(includesMachine ? ["machines"] : []);
  for (const index of site.times(1, 3)) {
    const controller = site.pick(["StatefulSet", "ReplicaSet", undefined] as const);
    if (!controller) include.add("pods");
    const claims = !shape.hasNoDisks && (index === 0 || site.chance(0.5)) ? [add.claim(`other/app${index}`).key] : [];
    const pod = site.tracking(() => add.pod(`other/app${index}-0`, { node: node.key, claims, controller }));
    site.doom(pod.items, ["object"]);
    if (!controller) site.someoneDeletes("pods", pod);
    if (index === 0) site.someoneProtects("pods", pod);
  }
  site.someoneProtects("nodes", node);
  site.meddling.push({
    name: "someone binds a new pod to the node",
    type: "pods",
    happen() {
      if (!site.isUntouched("nodes", node)) return;
      site.latecomer(() => add.pod("other/latecomer", { node: node.key, annotations: DISPOSABLE }));
      // If its server has just been deleted, then for a minute it looks like a live node in another project.
      return includesMachine && !(site.cloud instanceof AwsSandbox) ? { setback: "machine-not-found" } : undefined;
    },
  });
  if (site.chance(0.4)) {
    const { uid } = add.pod("kube-system/agent-a", { node: node.key, controller: "DaemonSet" });
    for (const set of [site.mustGo, site.handedOver]) set.add(uid);
  }
  return { targets: [`kubernetes:node/${node.key}`], include: [...include] };
}

const healthyDrain: WorldGenerator = (world) => {
  const site = new Site(world);
  return site.asking(doomedNode(site));
};

const deadNode: WorldGenerator = (world) => {
  const site = new Site(world);
  const bareMetal = site.chance(0.2);
  const request = doomedNode(site, { bareMetal, isDead: true });
  site.cluster.makeUnreachable("leaving");
  if (bareMetal) site.cluster.powerOff("leaving");
  site.meddling.push({
    name: "the node comes back",
    type: "nodes",
    happen() {
      site.cluster.reviveKubelet("leaving");
      // If its machine has just been told to stop, it looks Ready for a minute and then dies in the middle of a drain.
      return { setback: "node-unreachable" };
    },
  });
  return site.asking({ ...request, assumeFenced: bareMetal });
};

/** A node whose manager deletes its machine once the Node has gone, or the Node once its machine has. */
const managedNode: WorldGenerator = (world) => {
  const site = new Site(world);
  const manager = site.weighted({ karpenter: 3, "cluster-api": 1, "cloud-controller": 1 });
  const isDead = site.chance(0.4);
  const request = doomedNode(site, { manager, isDead, includesMachine: manager !== "karpenter" || site.chance(0.3) });
  if (manager !== "cloud-controller" && site.chance(0.6)) {
    const { uid } = site.cluster.add.record("leaving");
    // A health check or Karpenter deletes it too, so a run that has lost its journal may find it on its way out.
    if (manager !== "karpenter") for (const set of [site.mustGo, site.handedOver]) set.add(uid);
  }
  if (isDead) site.cluster.makeUnreachable("leaving");
  return site.asking(request);
};

/** A local volume stays if its machine does. It goes only if its policy and the request both say so. */
const localVolume: WorldGenerator = (world) => {
  const site = new Site(world);
  const includesMachine = site.chance(0.6);
  const request = doomedNode(site, { includesMachine, hasNoDisks: includesMachine });
  const claim = site.tracking(() => site.cluster.add.localClaim("other/scratch", "leaving"));
  if (!includesMachine) return site.asking(request);
  site.doom(claim.items);
  site.someoneProtects("persistentvolumes", claim.volume);
  return site.asking({ ...request, include: [...request.include!, "volumes"] });
};

/** A volume and its disk go with their claim only if the reclaim policy says so. */
function doomedClaim(site: Site, key: string) {
  const reclaimPolicy = site.pick(["Delete", "Retain"] as const);
  const claim = site.tracking(() => site.cluster.add.claim(key, { reclaimPolicy }));
  site.doom(claim.items, reclaimPolicy === "Retain" ? ["pv", "volume"] : []);
  site.someoneDeletes("persistentvolumeclaims", claim);
  site.someoneProtects("persistentvolumeclaims", claim);
  if (reclaimPolicy === "Retain") return claim;
  const storage = [claim.volume.uid, claim.diskId];
  for (const uid of storage) site.handedOver.add(uid);
  if (site.chance(0.5)) site.someoneProtects("persistentvolumes", claim.volume, storage);
  else site.someoneProtectsInCloud(claim.diskId, storage);
  return claim;
}

const podAndClaim: WorldGenerator = (world) => {
  const site = new Site(world);
  const { add } = site.cluster;
  site.someoneProtects("namespaces", add.namespace("ci"));
  const claim = doomedClaim(site, "ci/data");
  const pod = site.tracking(() => add.pod("ci/job", { node: "steady", claims: [claim.key] }));
  site.doom(pod.items);
  site.someoneProtects("pods", pod);
  return site.asking(site.withCopies({ targets: [`kubernetes:pod/${pod.key}`, `kubernetes:pvc/${claim.key}`] }));
};

/** Its balancer goes with it, and so does a floating IP that its controller allocated. */
function doomedService(site: Site) {
  const { add } = site.cluster;
  const allocatedBy =
    site.cloud instanceof AwsSandbox ? undefined : site.pick([undefined, "controller", "user"] as const);
  const { items } = site.tracking(() =>
    allocatedBy ? add.publicLoadBalancer("ci/preview", allocatedBy) : add.loadBalancer("ci/preview"),
  );
  site.doom(items, allocatedBy === "user" ? ["floating-ip"] : []);
  site.excuse(uidsOf(items.filter((item) => BALANCER_PARTS.includes(kindOf(item)))));
}

/** The snapshot controller deletes the cloud's snapshot if the policy says so. Its disk is outside the namespace. */
function doomedSnapshot(site: Site) {
  const { add } = site.cluster;
  const policy = site.pick(["Delete", "Delete", "Retain"] as const);
  const snapshot = add.snapshot("ci/nightly", add.claim("other/source").diskId, { policy });
  site.mustGo.add(snapshot.uid);
  if (policy === "Retain" || (site.chance(0.3) && site.protectInCloud(snapshot.snapshotId))) return;
  const storage = [snapshot.content.uid, snapshot.snapshotId];
  for (const uid of storage) for (const set of [site.mustGo, site.handedOver]) set.add(uid);
  site.someoneProtectsInCloud(snapshot.snapshotId, storage);
}

function doomedNamespace(site: Site): TeardownRequest {
  const { add } = site.cluster;
  const namespace = add.namespace("ci");
  site.mustGo.add(namespace.uid);
  site.mustGo.add(add.object("configmaps", { metadata: { name: "settings", namespace: "ci" } }).uid);
  site.someoneProtects("namespaces", namespace);
  site.meddling.push({
    name: "someone makes a new claim in the namespace",
    type: "persistentvolumeclaims",
    happen() {
      if (site.isUntouched("namespaces", namespace)) site.latecomer(() => add.claim("ci/latecomer"));
    },
  });
  for (const index of site.times(1, 3)) {
    const claim = doomedClaim(site, `ci/data-${index}`);
    if (site.chance(0.3)) continue;
    const controller = site.pick(["StatefulSet", undefined] as const);
    const pod = site.tracking(() => add.pod(`ci/job${index}-0`, { node: "steady", claims: [claim.key], controller }));
    site.doom(pod.items);
    if (index === 0) site.someoneProtects("pods", pod);
  }
  if (site.chance(0.4)) doomedService(site);
  if (site.chance(0.25)) doomedSnapshot(site);
  return { targets: ["kubernetes:namespace/ci"] };
}

export const namespaceWithClaims: WorldGenerator = (world) => {
  const site = new Site(world);
  const request = doomedNamespace(site);
  for (const { uid } of site.cloud.items()) if (site.mustGo.has(uid)) site.handedOver.add(uid);
  return site.asking(site.withCopies(request));
};

const REFUSALS: Record<string, (site: Site) => TeardownRequest> = {
  "an attachment in use"({ cluster }) {
    return { targets: [`kubernetes:volumeattachment/${cluster.list("volumeattachments")[0]!.metadata.name}`] };
  },
  "a dead node that nothing can fence"(site) {
    const request = doomedNode(site, { bareMetal: true });
    site.cluster.makeUnreachable("leaving");
    return request;
  },
  "a Karpenter node whose machine is kept"(site) {
    const request = doomedNode(site, { manager: "karpenter", includesMachine: false });
    const id = site.cluster.get("nodes", "leaving")!.spec!.providerID!.split("/").at(-1);
    return { ...request, keep: [site.cloud.items().find(({ uid }) => uid === id)!.address] };
  },
  "a node whose Machine would be deleted, though machines are not included"(site) {
    return doomedNode(site, { manager: site.pick(["cluster-api", "openshift"] as const), includesMachine: false });
  },
  "a machine with a local volume that may not go"(site) {
    const request = doomedNode(site, { includesMachine: true, hasNoDisks: true });
    const [include, options] = site.pick<[Include[], ClaimOptions]>([
      [[], {}],
      [["volumes"], { reclaimPolicy: "Retain" }],
      [["volumes"], { labels: PROTECTED }],
    ]);
    site.cluster.add.localClaim("other/scratch", "leaving", options);
    return { ...request, include: [...request.include!, ...include] };
  },
  "a drain that would destroy a pod or its emptyDir"(site) {
    const request = doomedNode(site, { includesMachine: false });
    const scratch = { controller: "ReplicaSet", spec: { volumes: [{ name: "cache", emptyDir: {} }] } } as const;
    site.cluster.add.pod("other/lost-0", { node: "leaving", ...site.pick([{}, scratch]) });
    return { ...request, include: [] };
  },
  "a protected node"(site) {
    const request = doomedNode(site);
    site.cluster.edit("nodes", "leaving", ({ metadata }) => Object.assign(metadata.labels!, PROTECTED));
    return request;
  },
  "a namespace with a protected claim"(site) {
    const request = doomedNamespace(site);
    site.cluster.add.claim("ci/precious", { labels: PROTECTED });
    return request;
  },
  "a namespace with a claim that is kept"(site) {
    return { ...doomedNamespace(site), keep: ["kubernetes:pvc/ci/data-0"] };
  },
};

const refused: WorldGenerator = (world) => {
  const site = new Site(world);
  return site.refusing(site.pick(Object.values(REFUSALS))(site));
};

export const generators: WorldGenerator[] = [
  answeringAttacher,
  silentAttacher,
  healthyDrain,
  deadNode,
  managedNode,
  localVolume,
  podAndClaim,
  namespaceWithClaims,
  refused,
];
