import { createTeardown, type Logger, type TeardownOptions } from "../index.ts";
import { formatAddress } from "../model/address.ts";
import { systemClock } from "../model/clock.ts";
import { type Advance, advanceWith } from "./advance.ts";
import { Election } from "./election.ts";
import { serveEndpoints } from "./endpoints.ts";
import { MACHINE_APIS } from "./machine-hooks.ts";
import { Machines } from "./machines.ts";
import { Metrics } from "./metrics.ts";
import type { ControllerOptions } from "./options.ts";
import { openOwnCluster } from "./own-cluster.ts";
import { confine } from "./policy.ts";
import { createRecorder } from "./recorder.ts";
import { Sweep } from "./sweep.ts";
import { Teardowns } from "./teardowns.ts";
import { Worker } from "./worker.ts";

export type { ControllerOptions } from "./options.ts";

const API_DEADLINE_MS = 20_000;
const SHUTDOWN_GRACE_MS = 10_000;
const WEDGED_AFTER_MS = 120_000;

function openEngine(options: ControllerOptions, metrics: Metrics, overrides: Partial<TeardownOptions> = {}): Advance {
  const { engine, allow, log } = options;
  const logger: Logger = {
    debug(message, fields = {}) {
      if (fields.outcome) metrics.requests.inc({ cloud: fields.cloud ?? "", outcome: fields.outcome });
      log("debug", message, fields);
    },
  };
  const teardown = createTeardown({
    ...engine,
    providers: confine(engine.providers, allow),
    logger,
    advice: "flags",
    ...overrides,
  });
  return advanceWith(teardown, log, metrics);
}

/** Runs the operator until `signal` aborts. It resolves once its leases are released and its sockets closed. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { engine, allow, leases, log, listen, signal, machineNamespaces: namespaces = [] } = options;
  const { clock = systemClock, random = Math.random, providers } = engine;
  const metrics = new Metrics();
  const advance = openEngine(options, metrics);
  const { api, context: scope } = openOwnCluster(engine, API_DEADLINE_MS);
  // A renewal must not queue behind hundreds of other writes.
  const { api: leaseApi } = openOwnCluster(engine, leases.durationMs / 2);
  const election = new Election(leaseApi, clock, log, leases);
  const record = createRecorder(api, clock, log, leases.identity);
  const context = { api, clock, random, log, metrics, election, record, advance, providers, namespaces };

  const teardowns = new Teardowns(context, advance, record, options);
  const machines = namespaces.length > 0 ? MACHINE_APIS.map((machineApi) => new Machines(context, machineApi)) : [];
  const informers = [teardowns, ...machines].map(({ informer }) => informer);
  const worker = new Worker(context);
  worker.add(teardowns);
  for (const handler of machines) worker.add(handler);

  const sweepOf = (settings: NonNullable<ControllerOptions["sweep"]>): Sweep => {
    // The sweep may use this cluster though objects may not, and has its own cap on deletions.
    const cluster = formatAddress({ provider: "kubernetes", scope });
    const guards = { ...engine.guards, maxDeletions: undefined };
    const own = openEngine(options, metrics, {
      guards,
      providers: confine(providers, [...allow, cluster], "unreachable"),
    });
    return new Sweep({ ...context, advance: own, cluster }, settings);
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

  const drained = new AbortController();
  const updateGauges = (): void => {
    metrics.leader.set(election.leadership() ? 1 : 0);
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
      ...informers.map((informer) => informer.run(drained.signal)),
    ]);
  } finally {
    endpoints?.close();
    await Promise.all([api.close(), leaseApi.close()]);
  }
  log("info", "Stopped.");
}
