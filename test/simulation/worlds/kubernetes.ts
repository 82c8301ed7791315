import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { Item, SimulatedCloud } from "../../../sandbox/core/cloud.ts";
import type { World } from "../../../sandbox/core/world.ts";
import { type Built, KubernetesSandbox } from "../../../sandbox/kubernetes/index.ts";
import { isDeleting } from "../../../sandbox/kubernetes/objects.ts";
import { OpenStackSandbox } from "../../../sandbox/openstack/index.ts";
import { parseAddress } from "../../../src/model/address.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import type { Meddling, WorldGenerator } from "../world.ts";
import { Fates } from "./fates.ts";

const PROTECTED = { "teardown-protect": "true" };
const LINKS = ["volumeattachment", "volume-attachment", "network-interface-attachment", "floating-ip-association"];
const BALANCER_PARTS = ["network-interface", "port"];

const uidsOf = (items: readonly Item[]) => items.map(({ uid }) => uid);
const kindOf = ({ address }: Item) => parseAddress(address).kind!;

/** A cluster on either cloud, with a healthy node, a database and a balancer that no request is about. */
class Site extends Fates {
  readonly cluster: KubernetesSandbox;
  readonly cloud: AwsSandbox | OpenStackSandbox;
  readonly clouds: SimulatedCloud[];

  constructor(world: World) {
    super(world);
    this.cloud = this.chance(0.3) ? new AwsSandbox(world) : new OpenStackSandbox(world);
    const maxPageSize = this.pick([2, 500]);
    this.cluster = new KubernetesSandbox(world, { infrastructure: this.cloud.infrastructure, maxPageSize });
    this.clouds = [this.cluster, this.cloud];
    const { add } = this.cluster;
    add.node("steady");
    add.pod("other/db-0", { node: "steady", claims: [add.claim("other/data").key], controller: "StatefulSet" });
    add.loadBalancer("other/web");
  }

  times(least: number, most: number) {
    return [...Array(least + this.below(most - least + 1)).keys()];
  }

  /** Links may go; whatever is not of a kind in `except` must. */
  doom(items: readonly Item[], except: readonly string[] = []) {
    for (const item of items.filter((each) => !except.includes(kindOf(each)))) {
      (LINKS.includes(kindOf(item)) ? this.mayGo : this.mustGo).add(item.uid);
    }
  }

  spare(items: readonly Item[]) {
    for (const { uid } of items) for (const set of [this.mustGo, this.mayGo]) set.delete(uid);
  }

  /** It is still the object that was built, and nobody has begun to delete it. */
  isUntouched(type: string, { key, uid }: Built) {
    const object = this.cluster.get(type, key);
    return object?.metadata.uid === uid && !isDeleting(object);
  }

  someoneDeletes(type: string, built: Built) {
    const happen = () => {
      if (this.mustGo.has(built.uid) && this.isUntouched(type, built)) this.cluster.delete(type, built.key);
    };
    this.meddling.push({ name: `someone deletes ${type} ${built.key}`, happen });
  }

  /** That blocks the request, unless `keeps` says what is kept instead while the rest goes ahead. */
  someoneProtects(type: string, built: Built, keeps?: readonly string[]) {
    const happen = () => {
      if (!this.isUntouched(type, built)) return;
      // The sandbox's controllers copy a pod's labels to its replacement, which a real template would not have.
      const field = type === "pods" ? "annotations" : "labels";
      this.cluster.edit(type, built.key, ({ metadata }) => {
        metadata[field] = { ...metadata[field], ...PROTECTED };
      });
      this.excuse(keeps ?? []);
      return { spared: [built.uid], obstacle: keeps ? undefined : built.uid };
    };
    this.meddling.push({ name: `someone protects ${type} ${built.key}`, happen });
  }

  /** A disk or a machine. What is in `keeps` may then stay. */
  someoneProtectsInCloud(id: string, keeps: readonly string[], blocks = false) {
    const happen = () => {
      if (!this.protectInCloud(id)) return;
      this.excuse(keeps);
      return { spared: [id], obstacle: blocks ? id : undefined };
    };
    this.meddling.push({ name: `someone protects ${id}`, happen });
  }

  /** False if it has gone. */
  protectInCloud(id: string) {
    const { cloud } = this;
    if (!cloud.items().some(({ uid }) => uid === id)) return false;
    if (cloud instanceof AwsSandbox) cloud.build.tag(id, PROTECTED);
    else
      cloud.tag(
        [cloud.state.servers, cloud.state.volumes, cloud.state.snapshots].find((table) => table.has(id))!.get(id)!,
        PROTECTED,
      );
    return true;
  }
}

/** A doomed attachment, on the Ready node or on one that is gone, which may have left its machine behind. */
function staleAttachment(site: Site, index: number) {
  const { cluster } = site;
  const node = site.pick(["steady", "steady", `deleted-${index}`, "never-seen"]);
  if (node.startsWith("deleted")) cluster.add.node(node);
  const claim = cluster.add.claim(`apps/stale-${index}`);
  const attachment = site.tracking(() => cluster.add.attachment(claim.volume.key, node));
  if (node.startsWith("deleted")) cluster.delete("nodes", node);
  site.doom(attachment.items);
  site.mustGo.add(attachment.uid);
  site.mayGo.delete(attachment.uid);
  site.someoneDeletes("volumeattachments", attachment);
  return { ...attachment, claim, node };
}

function putBackToUse(site: Site, stale: ReturnType<typeof staleAttachment>, asNamesake: boolean): Meddling {
  const { cluster } = site;
  return {
    name: asNamesake ? "an attachment is made again under its old name" : "a pod starts using the volume",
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

/** A doomed node and its pods. Their claims, disks and controllers stay, and so does the machine unless included. */
function doomedNode(site: Site, { bareMetal = false, isDead = false } = {}): TeardownRequest {
  const { add } = site.cluster;
  const withMachine = !bareMetal && site.chance(0.5);
  const node = site.tracking(() => add.node("leaving", { machine: bareMetal ? false : undefined }));
  site.doom(withMachine ? node.items : node.items.filter(({ uid }) => uid === node.uid));
  const machine = uidsOf(node.items).filter((uid) => uid !== node.uid);
  if (node.machineId) site.someoneProtectsInCloud(node.machineId, machine, isDead);
  for (const index of site.times(1, 3)) {
    const controller = site.pick(["StatefulSet", "ReplicaSet", undefined] as const);
    const claims = index === 0 || site.chance(0.5) ? [add.claim(`other/app${index}`).key] : [];
    const pod = site.tracking(() => add.pod(`other/app${index}-0`, { node: node.key, claims, controller }));
    site.doom(pod.items, ["object"]);
    if (!controller) site.someoneDeletes("pods", pod);
    if (index === 0) site.someoneProtects("pods", pod);
  }
  site.someoneProtects("nodes", node);
  site.meddling.push({
    name: "someone binds a new pod to the node",
    happen() {
      if (site.isUntouched("nodes", node)) site.latecomer(() => add.pod("other/latecomer", { node: node.key }));
    },
  });
  if (site.chance(0.4)) {
    const { uid } = add.pod("kube-system/agent-a", { node: node.key, controller: "DaemonSet" });
    for (const set of [site.mustGo, site.handedOver]) set.add(uid);
  }
  return { targets: [`kubernetes:node/${node.key}`], include: withMachine ? ["machines"] : [] };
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
    happen() {
      site.cluster.reviveKubelet("leaving");
      return {};
    },
  });
  return site.asking({ ...request, assumeFenced: bareMetal });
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
  podAndClaim,
  namespaceWithClaims,
  refused,
];
