import { onTestFinished } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import {
  AwsSandbox,
  connectInProcess,
  KubernetesSandbox,
  OpenStackSandbox,
  type VirtualClock,
} from "../../sandbox/index.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { type ControllerOptions, runController } from "../../src/controller/index.ts";
import type { Transport } from "../../src/index.ts";
import { obtain } from "../../src/model/collections.ts";
import type { HttpRequest } from "../../src/model/transport.ts";
import { virtualWorld } from "../support/engine.ts";
import { KubernetesApi } from "../support/kubernetes-api.ts";
import { GROUP, type MachineKind, machineManifest, teardownManifest, typeOf, vouchedFor } from "./machines.ts";
import { secret } from "./objects.ts";

type Overrides = Partial<Omit<ControllerOptions, "engine" | "leases">> & {
  shards?: number;
  env?: Record<string, string>;
  others?: SimulatedCloud[];
  guards?: ControllerOptions["engine"]["guards"];
};

/** Older than what the clouds' builders make, as an object is older than what its controller made for it. */
const OBJECT_AGE_MS = 30 * 86_400_000;
const FORBIDDEN = JSON.stringify({ kind: "Status", status: "Failure", reason: "Forbidden", code: 403 });
const KEYSTONE = "https://openstack.invalid:8443/identity";

export const loginOf = (account: string) => ({
  auth_url: `${KEYSTONE}/v3`,
  username: account,
  password: PASSWORD,
  project_name: account,
});
/** An operator without a login of its own. */
export const OWN_LOGINS = { allow: [], credentials: { namespaces: ["fleet"], endpoints: [KEYSTONE] } };

const WORKLOAD = "https://workload.invalid:8443";
export const FOR_CLUSTERS = {
  allow: [],
  credentials: { namespaces: ["*"], endpoints: [KEYSTONE, WORKLOAD] },
  machineNamespaces: [],
  clusterNamespaces: ["*"],
};

/** Makes this the cluster of the Cluster `fleet/blue`. */
export function asWorkload(box: ReturnType<typeof operatorSandbox>, workload: KubernetesSandbox) {
  const [value] = Object.values(workload.clientConfig(() => WORKLOAD, "/").files);
  const endpoints = workload.endpoints.map((endpoint) => ({ ...endpoint, name: "workload" }));
  return {
    kubeconfig: box.put(secret("fleet", "blue-kubeconfig", { value: value! })),
    others: [{ endpoints, clientConfig: () => ({ env: {}, files: {} }) }] as never as SimulatedCloud[],
  };
}

function simulatedClouds() {
  const world = virtualWorld();
  /** The text of each request that writes a hook tag. */
  const hookTagging: string[] = [];
  return { world, cloud: new OpenStackSandbox(world), account: new AwsSandbox(world), hookTagging };
}

/** A simulated cluster, OpenStack and AWS, and any number of replicas of the real operator, on a virtual clock. */
export function operatorSandbox(kind?: MachineKind, clusterOn?: "aws", clouds = simulatedClouds()) {
  const { world, cloud, account, hookTagging } = clouds;
  const clock = world.clock as VirtualClock;
  const cluster = new KubernetesSandbox(world, { infrastructure: clusterOn && account.infrastructure });
  const api = KubernetesApi.ofSandbox(cluster);
  const teardowns = cluster.add.definition(`${GROUP}/v1alpha1`, "Teardown", "Cluster");
  const machines = kind ? cluster.add.definition(kind.apiVersion, "Machine") : "";
  cluster.add.namespace("teardown-system");
  const stops: (() => Promise<void>)[] = [];
  onTestFinished(async () => {
    for (const stop of stops) await stop();
  });

  const defined = new Map<string, string>();
  function define(apiVersion: string, kind: string, namespace?: string) {
    const [group, version] = apiVersion.split("/");
    const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
    const versions = [{ name: version, served: true, storage: true, subresources: { status: {} } }];
    const spec = { group, scope: namespace ? "Namespaced" : "Cluster", names: { plural, kind }, versions };
    const definition = { metadata: { name: `${plural}.${group}` }, spec };
    return obtain(defined, kind, () => cluster.add.object("customresourcedefinitions", definition).key);
  }

  function start({ shards = 1, others = [], env, guards, ...overrides }: Overrides = {}) {
    const connection = connectInProcess(world, [cluster, cloud, account, ...others]);
    const stopping = new AbortController();
    const replica = {
      identity: `replica-${stops.length + 1}`,
      logs: [] as Record<string, any>[],
      /** What this is true for never leaves the replica. */
      cutOff: (_request: HttpRequest) => false,
      /** What this is true for is never answered, as behind a firewall that drops it. */
      drop: (_request: HttpRequest) => false,
      /** What this is true for is refused, as by a role that lacks a rule. */
      forbid: (_request: HttpRequest) => false,
      /** What this gives a body for is answered with that. */
      answer: (_request: HttpRequest): string | undefined => undefined,
      acted: () => replica.logs.filter(({ message }) => message === "Acting."),
      stop: () => {
        stopping.abort();
        return clock.run(running);
      },
    };
    const transport: Transport = {
      ...connection.transport,
      async http(request) {
        if (replica.cutOff(request)) throw new Error("unreachable");
        if (replica.drop(request)) return new Promise(() => {});
        if (replica.forbid(request)) return { status: 403, headers: {}, body: FORBIDDEN };
        const text = `${request.url} ${request.body}`;
        if (request.method !== "GET" && /teardown-(hooked|moved)-/.test(text)) hookTagging.push(text);
        const body = replica.answer(request);
        return body === undefined ? connection.transport.http(request) : { status: 200, headers: {}, body };
      },
    };
    const running = runController({
      engine: {
        ...connection,
        env: { ...connection.env, ...env },
        transport,
        guards,
        providers: [aws(), openstack(), kubernetes()],
      },
      allow: ["openstack", "aws@eu-west-1"],
      machineNamespaces: kind ? ["fleet"] : [],
      leases: {
        namespace: "teardown-system",
        name: "teardown",
        identity: replica.identity,
        shards,
        durationMs: 15_000,
      },
      log: (level, message, fields) =>
        void (level === "debug" || replica.logs.push({ at: clock.now(), level, message, ...fields })),
      signal: stopping.signal,
      ...overrides,
    });
    stops.push(replica.stop);
    return replica;
  }

  async function until(holds: () => unknown, limitS = 600) {
    for (let waited = 0; !holds(); waited++) {
      if (waited > limitS * 4) throw new Error(`it never came true: ${holds}`);
      await clock.advance(250);
    }
  }

  return {
    world,
    clock,
    cluster,
    cloud,
    account,
    start,
    until,
    wait: (seconds: number) => clock.advance(seconds * 1000),
    /** For a second management cluster. */
    clouds,
    /** Every write to a cloud, other than those of hook tags. */
    changes() {
      const unmatched = [...hookTagging];
      return world.wire.log.filter(({ write, cloud: where, action, targets = [] }) => {
        if (!write || where === "kubernetes") return false;
        const at = unmatched.findIndex((text) => /tags$/i.test(action) && targets.every((id) => text.includes(id)));
        return at < 0 || !unmatched.splice(at, 1);
      });
    },
    events: () => cluster.list("events").map((event: any) => `${event.involvedObject.name} ${event.reason}`),
    /** The names of the servers, ports and trunks that start so. */
    left: (prefix: string) =>
      cloud
        .items()
        .filter(({ address, name }) => /:(server|port|trunk)\//.test(address) && name?.startsWith(prefix))
        .map(({ name }) => name)
        .sort(),

    /** A server with its parts, which any one Machine in `fleet` may claim. */
    server: (name: string, spec?: Parameters<typeof cloud.build.machine>[1]) =>
      cloud.build.machine(name, { metadata: vouchedFor("fleet"), ...spec }),

    /** Makes an object of a kind that need not be defined yet, or replaces one. */
    put({ apiVersion, kind, ...object }: any, ageMs = OBJECT_AGE_MS) {
      const { namespace, name } = object.metadata;
      const type = apiVersion === "v1" ? "secrets" : define(apiVersion, kind, namespace);
      const key = namespace ? `${namespace}/${name}` : name;
      if (cluster.get(type, key))
        cluster.edit(type, key, (draft) => Object.assign(draft, { ...object, metadata: draft.metadata }));
      else cluster.add.object(type, object, ageMs);
      return { type, key };
    },

    teardown(name: string, spec: object, ageMs?: number) {
      cluster.add.object(teardowns, teardownManifest(name, spec) as any, ageMs);
      return {
        get status(): any {
          return cluster.get(teardowns, name)?.status ?? {};
        },
        edit: (change: (draft: any) => void) => cluster.edit(teardowns, name, change),
        set: (fields: object) => cluster.edit(teardowns, name, (draft: any) => Object.assign(draft.spec, fields)),
        remove: () => cluster.delete(teardowns, name),
      };
    },

    machine(
      key: string,
      providerID: string | undefined,
      hook: string | null = "pre-terminate",
      extra?: Parameters<typeof machineManifest>[4],
      ageMs = OBJECT_AGE_MS,
    ) {
      cluster.add.object(machines, machineManifest(kind!, key, providerID, hook, extra) as any, ageMs);
      return {
        get object(): any {
          return cluster.get(machines, key);
        },
        patch: (patch: object) => clock.run(api.patch(typeOf(kind!), key, patch)),
        /** Deletes it, and has its controller get this far. */
        reach(stage: Parameters<MachineKind["statusAt"]>[0]) {
          cluster.delete(machines, key);
          cluster.edit(machines, key, (draft) => Object.assign(draft, { status: kind!.statusAt(stage) }));
        },
      };
    },
  };
}
