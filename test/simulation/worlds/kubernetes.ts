import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { Item, SimulatedCloud } from "../../../sandbox/core/cloud.ts";
import type { World } from "../../../sandbox/core/world.ts";
import { type Built, KubernetesSandbox } from "../../../sandbox/kubernetes/index.ts";
import { isDeleting } from "../../../sandbox/kubernetes/objects.ts";
import { OpenStackSandbox } from "../../../sandbox/openstack/index.ts";
import { parseAddress } from "../../../src/model/address.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import type { GeneratedWorld, Meddling, WorldGenerator } from "../world.ts";

const PROTECTED = { "teardown-protect": "true" };
const LINKS = ["volumeattachment", "volume-attachment", "network-interface-attachment"];
const BALANCER_PARTS = ["network-interface", "port"];

const kindOf = ({ address }: Item) => parseAddress(address).kind!;

/** A cluster on either cloud, with a healthy node, a database and a balancer that no request is about. */
class Site {
  readonly cluster: KubernetesSandbox;
  readonly clouds: SimulatedCloud[];
  readonly mustGo = new Set<string>();
  readonly mayGo = new Set<string>();
  readonly handedOver = new Set<string>();
  readonly meddling: Meddling[] = [];

  constructor(private readonly world: World) {
    const cloud = this.chance(0.25) ? new AwsSandbox(world) : new OpenStackSandbox(world);
    const maxPageSize = this.pick([2, 500]);
    this.cluster = new KubernetesSandbox(world, { infrastructure: cloud.infrastructure, maxPageSize });
    this.clouds = [this.cluster, cloud];
    const { add } = this.cluster;
    add.node("steady");
    add.pod("other/db-0", { node: "steady", claims: [add.claim("other/data").key], controller: "StatefulSet" });
    add.loadBalancer("other/web");
  }

  chance(probability: number) {
    return this.world.random() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.world.random() * choices.length)]!;
  }

  times(least: number, most: number) {
    return [...Array(least + Math.floor(this.world.random() * (most - least + 1))).keys()];
  }

  /** Builds something, and says what appeared with it, in the cluster and in the cloud. */
  tracking<T>(build: () => T): T & { items: Item[] } {
    const all = () => this.clouds.flatMap((cloud) => cloud.items());
    const before = new Set(all().map(({ uid }) => uid));
    return { ...build(), items: all().filter(({ uid }) => !before.has(uid)) };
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
    this.meddling.push({ name: `someone deletes ${type} ${built.key}`, anyTime: true, happen });
  }

  asking(request: TeardownRequest): GeneratedWorld {
    const { clouds, mustGo, mayGo, handedOver, meddling } = this;
    return { clouds, request, mustGo, mayGo, handedOver, meddling };
  }

  refusing(request: TeardownRequest): GeneratedWorld {
    return { clouds: this.clouds, request, mustGo: new Set(), mayGo: new Set(), meddling: [], refused: true };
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
      site.spare(stale.items);
      if (asNamesake) {
        site.mustGo.add(stale.uid);
        cluster.edit("volumeattachments", stale.key, ({ metadata }) => delete metadata.finalizers);
        cluster.delete("volumeattachments", stale.key);
      }
      cluster.add.pod(stale.claim.key, { node: stale.node, claims: [stale.claim.key] });
    },
  };
}

function staleAttachments(site: Site, extra: Partial<TeardownRequest>) {
  const { cluster } = site;
  const keep: string[] = [];
  for (const index of site.times(1, 4)) {
    const stale = staleAttachment(site, index);
    if (index > 0 && site.chance(0.4)) {
      site.spare(stale.items);
      if (site.chance(0.5)) keep.push(`kubernetes:volumeattachment/${stale.key}`);
      else
        cluster.edit("volumeattachments", stale.key, ({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    } else if (stale.node === "steady") site.meddling.push(putBackToUse(site, stale, site.chance(0.5)));
  }
  return site.asking({ targets: ["kubernetes:volumeattachment"], stale: true, keep, ...extra });
}

const answeringAttacher: WorldGenerator = (world) => staleAttachments(new Site(world), {});

const silentAttacher: WorldGenerator = (world) => {
  const site = new Site(world);
  site.cluster.switch("attacher", "off");
  // Longer than a healthy detach: one that outlasts --force-after on a running machine is rightly left alone.
  return staleAttachments(site, { force: true, forceAfter: "20s" });
};

/** A doomed node and its pods. Their claims, disks and controllers stay, and so does the machine unless included. */
function doomedNode(site: Site, { bareMetal = false } = {}): TeardownRequest {
  const { add } = site.cluster;
  const withMachine = !bareMetal && site.chance(0.5);
  const node = site.tracking(() => add.node("leaving", { machine: bareMetal ? false : undefined }));
  site.doom(withMachine ? node.items : node.items.filter(({ uid }) => uid === node.uid));
  for (const index of site.times(1, 3)) {
    const controller = site.pick(["StatefulSet", "ReplicaSet", undefined] as const);
    const claims = index === 0 || site.chance(0.5) ? [add.claim(`other/app${index}`).key] : [];
    const pod = site.tracking(() => add.pod(`other/app${index}-0`, { node: node.key, claims, controller }));
    site.doom(pod.items, ["object"]);
    if (!controller) site.someoneDeletes("pods", pod);
  }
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
  const request = doomedNode(site, { bareMetal });
  site.cluster.makeUnreachable("leaving");
  if (bareMetal) site.cluster.powerOff("leaving");
  site.meddling.push({ name: "the node comes back", happen: () => site.cluster.reviveKubelet("leaving") });
  return site.asking({ ...request, assumeFenced: bareMetal });
};

/** A doomed namespace. A volume and its disk go with their claim only if the reclaim policy says so. */
function doomedNamespace(site: Site): TeardownRequest {
  const { add } = site.cluster;
  site.mustGo.add(add.namespace("ci").uid);
  site.mustGo.add(add.object("configmaps", { metadata: { name: "settings", namespace: "ci" } }).uid);
  for (const index of site.times(1, 3)) {
    const reclaimPolicy = site.pick(["Delete", "Retain"] as const);
    const claim = site.tracking(() => add.claim(`ci/data-${index}`, { reclaimPolicy }));
    site.doom(claim.items, reclaimPolicy === "Retain" ? ["pv", "volume"] : []);
    site.someoneDeletes("persistentvolumeclaims", claim);
    if (site.chance(0.3)) continue;
    const controller = site.pick(["StatefulSet", undefined] as const);
    site.doom(
      site.tracking(() => add.pod(`ci/job${index}-0`, { node: "steady", claims: [claim.key], controller })).items,
    );
  }
  if (site.chance(0.4)) {
    const { items } = site.tracking(() => add.loadBalancer("ci/preview"));
    site.doom(items, BALANCER_PARTS);
    for (const part of items) if (BALANCER_PARTS.includes(kindOf(part))) site.mayGo.add(part.uid);
  }
  return { targets: ["kubernetes:namespace/ci"] };
}

export const namespaceWithClaims: WorldGenerator = (world) => {
  const site = new Site(world);
  const request = doomedNamespace(site);
  for (const { uid } of site.clouds[1]!.items()) if (site.mustGo.has(uid)) site.handedOver.add(uid);
  return site.asking(request);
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
  namespaceWithClaims,
  refused,
];
