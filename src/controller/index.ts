import { formatAddress } from "../model/address.ts";
import { systemClock } from "../model/clock.ts";
import { Clusters } from "./clusters/handler.ts";
import { ClusterHolds } from "./clusters/holds.ts";
import { Logins } from "./credentials/logins.ts";
import { Election } from "./election.ts";
import { serveEndpoints } from "./endpoints.ts";
import { Engines } from "./engines.ts";
import type { HookContext } from "./hooked-objects.ts";
import type { Informer, Watched } from "./informer.ts";
import { Machines } from "./machines/handler.ts";
import { clusterApi, openShift } from "./machines/hooks.ts";
import { Metrics } from "./metrics.ts";
import { Objects } from "./objects.ts";
import type { ControllerOptions } from "./options.ts";
import { openOwnCluster } from "./own-cluster.ts";
import { confine } from "./policy.ts";
import { createRecorder } from "./recorder.ts";
import { States } from "./state/store.ts";
import { Sweep } from "./sweep.ts";
import { Teardowns } from "./teardowns.ts";
import { Worker } from "./worker.ts";

export type { ControllerOptions } from "./options.ts";

const API_DEADLINE_MS = 20_000;
const SHUTDOWN_GRACE_MS = 10_000;
const WEDGED_AFTER_MS = 120_000;

type Watch = Pick<Informer<Watched>, "name" | "state" | "objects" | "run">;

/** Adds the handlers of Machines and Clusters to the worker. Returns their informers. */
function addHooks(worker: Worker, context: HookContext, options: ControllerOptions): Watch[] {
  const { machineNamespaces = [], clusterNamespaces = [] } = options;
  const ofClusterApi = new Machines(context, clusterApi, machineNamespaces);
  const machines = [
    ...(machineNamespaces.length + clusterNamespaces.length > 0 ? [ofClusterApi] : []),
    ...(machineNamespaces.length > 0 ? [new Machines(context, openShift, machineNamespaces)] : []),
  ];
  for (const handler of machines) worker.add(handler);
  const informers = machines.map(({ informer }) => informer);
  if (clusterNamespaces.length === 0) return informers;
  const clusters = new Clusters(context, ofClusterApi.informer, clusterNamespaces);
  ofClusterApi.holds = new ClusterHolds(ofClusterApi.informer, clusters.informer, context.objects, clusterNamespaces);
  worker.add(clusters, (cluster) => {
    for (const machine of clusters.machinesOf(cluster)) worker.wake(ofClusterApi, machine);
  });
  clusters.onPoolsChange((cluster) => worker.wake(clusters, cluster));
  return [...informers, clusters.informer, clusters.pools];
}

/** Runs the operator until `signal` aborts. It resolves once its leases are released and its sockets closed. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { engine, allow, leases, log, listen, signal, permit = [] } = options;
  const { clock = systemClock, random = Math.random, providers } = engine;
  const metrics = new Metrics();
  const engines = new Engines(options, metrics);
  const { api, context: scope } = openOwnCluster(engine, API_DEADLINE_MS);
  // A renewal must not queue behind hundreds of other writes.
  const { api: leaseApi } = openOwnCluster(engine, leases.durationMs / 2);
  const election = new Election(leaseApi, clock, log, leases);
  const record = createRecorder(api, clock, log, leases.identity);
  const objects = new Objects(api, clock);
  const states = new States(api, log, leases, clock);
  const logins = new Logins(objects, engines, options.credentials);
  const shared = { engines, logins, objects, states, providers, permit };
  const context = { api, clock, random, log, metrics, election, record, stopping: signal, ...shared };

  const teardowns = new Teardowns(context, options.requireApproval ?? false);
  const worker = new Worker(context);
  worker.add(teardowns);
  const informers = [teardowns.informer, ...addHooks(worker, context, options)];

  const sweepOf = (settings: NonNullable<ControllerOptions["sweep"]>): Sweep => {
    // The sweep may use this cluster though objects may not, and has its own cap on deletions.
    const cluster = formatAddress({ provider: "kubernetes", scope });
    const guards = { ...engine.guards, maxDeletions: undefined };
    const { advance } = engines.open({ guards, providers: confine(providers, [...allow, cluster], "unreachable") });
    return new Sweep({ ...context, advance, cluster, permit }, settings);
  };
  const sweep = options.sweep && sweepOf(options.sweep);

  const unready = (): string[] => [
    ...(signal.aborted ? ["shutting down"] : []),
    ...(election.fault ? [election.fault] : []),
    // A cluster has one kind of Machine at most, but the Teardown CRD is part of the installation.
    ...informers
      .filter((each) => each.state !== "synced" && (each.state !== "not-served" || each === teardowns.informer))
      .map(({ name, state }) => `${name}: ${state}`),
  ];
  const unhealthy = (): string[] => (clock.now() - worker.aliveAt > WEDGED_AFTER_MS ? ["the worker has stopped"] : []);
  const endpoints = listen && (await serveEndpoints(listen, { registry: metrics.registry, unready, unhealthy }));
  log("info", "Started.", { identity: leases.identity, context: scope, allow, port: endpoints?.port });

  const mayExist = (uid: string): boolean =>
    informers.some((each) => each.objects.has(uid) || (each.state !== "synced" && each.state !== "not-served"));
  const drained = new AbortController();
  const updateGauges = (): void => {
    metrics.leader.set(election.leadership() ? 1 : 0);
    metrics.ready.set(unready().length === 0 ? 1 : 0);
    metrics.shards.set(election.heldShards.length);
    worker.count();
  };
  // The leases are kept until the passes under way have stored their state. Releasing them aborts what is left.
  const work = async (): Promise<void> => {
    try {
      await worker.run(signal);
      await worker.drain(SHUTDOWN_GRACE_MS);
    } finally {
      drained.abort();
    }
  };
  try {
    await Promise.all([
      work(),
      election.run(drained.signal, updateGauges),
      sweep?.run(signal),
      states.run(mayExist, signal),
      ...informers.map((informer) => informer.run(drained.signal)),
    ]);
  } finally {
    endpoints?.close();
    await Promise.all([api.close(), leaseApi.close()]);
  }
  log("info", "Stopped.");
}
