/**
 * A Kubernetes control plane, with kubelets and a CSI driver, that speaks the real REST protocol.
 *
 * It does not simulate:
 * - schemas, webhooks but two for evictions, what RBAC objects grant (see `denies`), protobuf, tables or deleting a collection;
 * - server-side apply, JSON Patch `move` and `copy`, or strategic merging (such a patch is taken as a merge patch);
 * - foreground deletion, the finalizer of an orphaning one, or conversion between the versions of a custom resource;
 * - the default ServiceAccount and ConfigMap of a namespace, or any Event but Multi-Attach;
 * - provisioning or taking snapshots, in-tree and inline volumes (they are only stored), or balancers for Services made through the API;
 * - Deployments, Jobs, scaling, a pod's affinity, or scheduling a pod that has no controller;
 * - the pace of tainting, the pause when every node is dead, or new nodes in place of those that a manager deletes;
 * - the controllers of custom resources, but for the deletion of a Machine or a NodeClaim that `add.record` made.
 *
 * Two things differ on purpose. An attachment that the controller has forgotten still causes a Multi-Attach error.
 * And a machine that its cloud has stopped is noticed at the next request, or within ten seconds if a watch is open.
 */
import { join } from "node:path";
import { formatAddress } from "../../src/model/address.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/transport.ts";
import type { ClientConfig, Endpoint, Item, SimulatedCloud } from "../core/cloud.ts";
import type { Infrastructure } from "../core/infrastructure.ts";
import type { Survey } from "../core/survey.ts";
import type { World } from "../core/world.ts";
import type { DeleteOptions } from "./api/registry.ts";
import type { Access } from "./api/request.ts";
import { ApiServer, type ServerOptions, TOKEN } from "./api/server.ts";
import type { Silence } from "./api/watches.ts";
import { Builder, NODE_POOLS } from "./builder.ts";
import { qualifiedName, type ResourceType } from "./catalog.ts";
import { type AddOn, Cluster, type Host } from "./cluster.ts";
import { AttachDetachController } from "./controllers/attach-detach.ts";
import { runAttacher } from "./controllers/attacher.ts";
import { runGarbageCollector } from "./controllers/garbage.ts";
import { Kubelets } from "./controllers/kubelets.ts";
import { runNamespaceController } from "./controllers/namespaces.ts";
import { runNodeLifecycle } from "./controllers/node-lifecycle.ts";
import { runNodeManagers } from "./controllers/node-managers.ts";
import { runServiceController } from "./controllers/services.ts";
import { CONTENTS, runSnapshotController } from "./controllers/snapshots.ts";
import { runStorage } from "./controllers/storage.ts";
import { runDisruptionController, runReplacement, runScheduler } from "./controllers/workloads.ts";
import { HarmMonitor } from "./harm.ts";
import { NODE_LEASES } from "./manifests.ts";
import { type KubeObject, keyOf, uidOf } from "./objects.ts";
import { HISTORY_MS } from "./store.ts";
import { surveyCluster } from "./survey.ts";

export type { Built } from "./builder.ts";

export interface KubernetesSandboxOptions extends ServerOptions {
  /** The cloud that holds its machines, disks and balancers. Default: none, as on bare metal. */
  readonly infrastructure?: Infrastructure;
}

const CONTEXT = "sandbox";
const ENDPOINT = "kubernetes";
const CATCH_UP_MS = 1000;
const LONG_DEAD_MS = 600_000;
const ADDRESS_KINDS: Readonly<Record<string, string>> = {
  nodes: "node",
  pods: "pod",
  volumeattachments: "volumeattachment",
  persistentvolumeclaims: "pvc",
  persistentvolumes: "pv",
  namespaces: "namespace",
  services: "service",
  [NODE_POOLS]: "nodepool",
  [CONTENTS]: "volumesnapshotcontent",
  "machines.cluster.x-k8s.io": "machine",
  "machines.machine.openshift.io": "machine",
};
// Made and removed with a node, by its kubelet or its manager.
const OF_A_NODE = /^(csinodes|nodeclaims\.)/;

/** Undefined for what no plan names: Events, and the records that follow a node. */
function addressOf(type: ResourceType, object: KubeObject): string | undefined {
  const kind = ADDRESS_KINDS[type.id];
  const scoped = { provider: "kubernetes", scope: CONTEXT };
  if (kind) return formatAddress({ ...scoped, kind, id: keyOf(object) });
  if (OF_A_NODE.test(type.id) || type.id === "events" || object.metadata.namespace === NODE_LEASES) return undefined;
  return formatAddress({ ...scoped, kind: "object", id: `${qualifiedName(type)}/${keyOf(object)}` });
}

/**
 * ```ts
 * const cluster = new KubernetesSandbox(world, { infrastructure: aws.infrastructure });
 * const { machineId } = cluster.add.node("worker-1");
 * const { volume, diskId } = cluster.add.claim("db/data");
 * cluster.add.pod("db/mysql-0", { node: "worker-1", claims: ["data"], controller: "StatefulSet" });
 * cluster.makeUnreachable("worker-1");
 * cluster.get("pods", "db/mysql-0")?.status?.phase;
 * ```
 * A `type` is the plural of a built-in kind, or `plural.group`. A `key` is `name`, or `namespace/name`.
 */
export class KubernetesSandbox implements SimulatedCloud {
  readonly endpoints: readonly Endpoint[];
  readonly add: Builder;
  /** The bearer token that requests need, except over plain HTTP on loopback. */
  readonly token = TOKEN;
  readonly #cluster: Cluster;
  readonly #kubelets: Kubelets;
  readonly #monitor: HarmMonitor;
  readonly #server: ApiServer;
  readonly #checkMachines: () => void;
  #caughtUpAt = -Infinity;
  #isServed = (): boolean => true;

  constructor(world: World, options: KubernetesSandboxOptions = {}) {
    const cluster = new Cluster(world, options.infrastructure);
    this.#cluster = cluster;
    this.#kubelets = new Kubelets(cluster);
    this.#monitor = new HarmMonitor(cluster);
    this.add = new Builder(cluster, this.#kubelets, new AttachDetachController(cluster));
    runGarbageCollector(cluster);
    runNodeLifecycle(cluster);
    this.#checkMachines = runNodeManagers(cluster);
    runAttacher(cluster);
    runStorage(cluster);
    runSnapshotController(cluster);
    runServiceController(cluster);
    runNamespaceController(cluster);
    runReplacement(cluster);
    runScheduler(cluster);
    runDisruptionController(cluster);
    this.#server = new ApiServer(
      cluster,
      { catchUp: () => this.#catchUp(), supervise: (request) => this.#monitor.supervise(request) },
      options,
    );
    this.endpoints = [{ name: ENDPOINT, http: (request) => this.#handle(request) }];
    for (const name of ["default", "kube-system", NODE_LEASES]) this.add.namespace(name);
  }

  get harm(): readonly string[] {
    return this.#monitor.all();
  }

  get openWatches(): number {
    return this.#server.watches.count;
  }

  clientConfig(originOf: (endpoint: string) => string, dir: string): ClientConfig {
    const server = originOf(ENDPOINT);
    const path = join(dir, "kubeconfig");
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": CONTEXT,
      contexts: [{ name: CONTEXT, context: { cluster: CONTEXT, user: CONTEXT } }],
      // Clients refuse plain HTTP without this.
      clusters: [{ name: CONTEXT, cluster: { server, "insecure-skip-tls-verify": server.startsWith("http:") } }],
      users: [{ name: CONTEXT, user: { token: TOKEN } }],
    };
    return { env: { KUBECONFIG: path }, files: { [path]: JSON.stringify(config, undefined, 2) } };
  }

  survey(into: Survey): void {
    surveyCluster(this.#cluster, into);
  }

  items(): Item[] {
    return this.#cluster.registry.catalog.all().flatMap((type) =>
      this.list(type.id).flatMap((object) => {
        const address = addressOf(type, object);
        return address ? [{ address, uid: uidOf(object), name: object.metadata.name }] : [];
      }),
    );
  }

  /** The stored object itself: change it only through `edit`. */
  get(type: string, key: string): KubeObject | undefined {
    return this.#cluster.store.get(this.#cluster.registry.catalog.type(type).id, key);
  }

  list(type: string): KubeObject[] {
    return this.#cluster.store.list(this.#cluster.registry.catalog.type(type).id);
  }

  /** Changes any part of an object, as someone else might: no API call, no harm, and nothing if it is gone. */
  edit(type: string, key: string, change: (draft: KubeObject) => void): void {
    this.#cluster.transact(() => this.#cluster.registry.edit(type, key, change));
  }

  /** Deletes as someone else might. Finalizers and grace periods apply. */
  delete(type: string, key: string, options?: DeleteOptions): void {
    const object = this.get(type, key);
    if (object) this.#cluster.transact(() => this.#cluster.registry.delete(type, object, options));
  }

  /** The machine and its containers run on. The node turns unreachable 50 seconds later. */
  killKubelet(node: string): void {
    this.#cluster.transact(() => this.#kubelets.kill(this.#host(node)));
  }

  /** As if its kubelet had died ten minutes ago, except that its pods are not yet Terminating. */
  makeUnreachable(node: string): void {
    this.#cluster.transact(() => this.#kubelets.kill(this.#host(node), LONG_DEAD_MS));
  }

  /** Its pods run on, and no eviction finishes. The node looks Ready for 33 seconds, and then as after `breakRuntime`. */
  killRuntime(node: string): void {
    this.#cluster.transact(() => this.#kubelets.killRuntime(this.#host(node)));
  }

  /** Its kubelet posts Ready=False and keeps renewing its Lease. Its pods run on, and no eviction finishes. */
  breakRuntime(node: string): void {
    this.#cluster.transact(() => this.#kubelets.breakRuntime(this.#host(node)));
  }

  /** The node comes back to health, unless its machine is off. A Node that was deleted is registered again. */
  reviveKubelet(node: string): void {
    this.#cluster.transact(() => this.#kubelets.revive(this.#host(node)));
  }

  /** Cuts the power to its machine at once, whether or not the Node still exists. */
  powerOff(node: string): void {
    const host = this.#host(node);
    if (host.machineId) this.#cluster.infrastructure?.stopMachine(host.machineId);
    else host.poweredOff = true;
    this.#cluster.transact(() => this.#kubelets.catchUp());
  }

  /** The nodes whose machines have this disk open, whatever the API says. */
  writersOf(disk: string): string[] {
    const hosts = [...this.#cluster.hosts.values()];
    return hosts.filter((host) => host.mounted.has(disk) && this.#cluster.isPoweredOn(host)).map(({ name }) => name);
  }

  /** All are on at first. The provisioner and the service controller also stop when the last kubelet does. */
  switch(addOn: AddOn, state: "on" | "off"): void {
    this.#cluster.switchedOff[state === "off" ? "add" : "delete"](addOn);
    this.#cluster.transact(() => this.#cluster.wake());
  }

  /** Stands in for RBAC: what this is true for gets a 403, and fails its access review. */
  denies(rule: ((access: Access) => boolean) | undefined): void {
    this.#server.denies = rule;
  }

  /** While this is false, the API server refuses every connection, as when its control plane has gone. */
  servesWhile(isServed: () => boolean): void {
    this.#isServed = isServed;
  }

  /** Expires every page token, and every revision that has been superseded: using one then gives a 410. */
  compact(): void {
    this.#cluster.store.compact();
  }

  /** Ends every open watch, as a restarting API server does. */
  closeWatches(): void {
    this.#server.watches.closeAll();
  }

  /** From now on, no watch of this type, or of any type, delivers an event. Lists still tell the truth. */
  silenceWatches(type = "*", silence: Silence = "connection"): void {
    this.#server.watches.silences.set(type, silence);
  }

  /** Watches that are opened from now on work again. */
  endSilence(): void {
    this.#server.watches.silences.clear();
  }

  async #handle(request: HttpRequest): Promise<HttpResponse> {
    if (this.#isServed()) return this.#server.handle(request);
    this.closeWatches();
    throw Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
  }

  #host(node: string): Host {
    const host = this.#cluster.hosts.get(node);
    if (!host) throw new Error(`no node named "${node}" was built with add.node`);
    return host;
  }

  #catchUp(): void {
    const now = this.#cluster.now();
    if (now - this.#caughtUpAt < CATCH_UP_MS) return;
    this.#caughtUpAt = now;
    this.#cluster.store.forgetHistory(now - HISTORY_MS);
    this.#cluster.transact(() => {
      this.#kubelets.catchUp();
      this.#checkMachines();
    });
  }
}
