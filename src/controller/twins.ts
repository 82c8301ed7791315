// A twin is a cluster with this one's name and namespace in another management cluster. The two have the same ownership
// markers, and Cluster API's providers adopt networks and instances by name. So only ids and times tell them apart.
import type { InfrastructureProvider, ReadResources } from "../../providers/common/infrastructure-provider.ts";
import type { Plan } from "../index.ts";
import { formatAddress, parseAddress } from "../model/address.ts";
import type { Found } from "../model/api.ts";
import type { Resource } from "../model/resource.ts";
import { annotationOf } from "./annotations.ts";
import type { Engine } from "./engines.ts";
import type { Watched } from "./informer.ts";
import type { Machine } from "./machines/hooks.ts";
import type { Outcome } from "./outcome.ts";

/** With this tag, whoever has a login to the cloud says which Machine, or which namespace, an instance belongs to. */
export const VOUCHER = "teardown-machine";
/** How far the cloud's clock may be behind the API server's. AWS refuses a request whose time is further off. */
const CLOCK_SKEW_MS = 300_000;

/** For an object that has nothing in the cloud yet. A move or a restore resets its creationTimestamp, but keeps this note. */
export function noteOfCreation(object: Watched): Outcome["notes"] {
  return { created: annotationOf(object, "created") ?? object.metadata.creationTimestamp };
}

/** Nothing older was made for it. Undefined if it may have come here by a move or a restore, with its instance. */
export function beginningOf(machine: Machine): string | undefined {
  const own = machine.spec?.providerID ? undefined : machine.metadata.creationTimestamp;
  return annotationOf(machine, "created") ?? own;
}

export function predates(resource: Resource, time: string | undefined, rules: InfrastructureProvider): boolean {
  const createdAt = rules.creationOf?.(resource) ?? resource.createdAt;
  return createdAt !== undefined && createdAt < Date.parse(time ?? "") - CLOCK_SKEW_MS;
}

export function idInProviderID(providerID: string | undefined): string | undefined {
  return providerID?.split("/").at(-1)?.toLowerCase();
}

/** Reads in the cloud of this address. */
export function readerBeside(address: string, engine: Engine, signal: AbortSignal): ReadResources {
  const { provider, scope } = parseAddress(address);
  return (kind, ids, withNeighbours) =>
    engine.read(
      ids.map((id) => formatAddress({ provider, scope, kind, id })),
      { signal, withNeighbours },
    );
}

export interface Roster {
  readonly namespace: string | undefined;
  /** The name in its instances' markers. */
  readonly cluster: string;
  readonly machines: readonly Machine[];
  /** The instances of its nodes, if its API server has been asked. */
  readonly nodeIds?: ReadonlySet<string>;
}

/** The addresses in a cluster's plan. A twin's instance may be protected or kept, while its load balancers are not. */
export function mentionedIn({ steps, kept, blockers, left = [] }: Plan): string[] {
  return [...new Set([...steps, ...kept, ...blockers, ...left].map(({ address }) => address))];
}

/** One of these instances, from a cluster's plan, that was made for a Machine which this management cluster does not have. */
export async function findStray(
  instances: readonly Found[],
  plan: Plan,
  { namespace, cluster, machines, nodeIds = new Set() }: Roster,
  rules: InfrastructureProvider,
  engine: Engine,
  signal: AbortSignal,
): Promise<Found | undefined> {
  const claimed = new Set(machines.map(({ spec }) => idInProviderID(spec?.providerID)));
  // A kubeconfig that leads to none of the Machines' instances may be the twin's.
  const areNodesOwn = [...nodeIds].some((id) => claimed.has(id));
  const waiting = new Map(
    machines.flatMap((machine) => {
      const { metadata, spec } = machine;
      return spec?.providerID
        ? []
        : [metadata.name, spec?.infrastructureRef?.name].map((name) => [name, machine] as const);
    }),
  );
  const vouchers = new Set([namespace, ...machines.map(({ metadata }) => metadata.uid)]);
  const doomed = new Set(plan.steps.flatMap(({ goal, address }) => (goal === "deleted" ? address : [])));
  for (const instance of instances) {
    const { id, address, tags } = instance;
    const name = rules.machineNameOf(instance, namespace, cluster);
    if (name === undefined || claimed.has(id) || (areNodesOwn && nodeIds.has(id))) continue;
    if (vouchers.has(tags?.[VOUCHER]?.split("/")[0] ?? "")) continue;
    const machine = waiting.get(name);
    if (machine && !predates(instance, beginningOf(machine), rules)) continue;
    if (doomed.has(address)) return instance;
    // One that stays may be a mere neighbour.
    const names = { namespace, name, instanceName: name, cluster, isOpenShift: false, reportedId: id };
    const evidence = await rules.readEvidence(id, readerBeside(address, engine, signal));
    if (!rules.doubtAbout(instance, evidence, names)) return instance;
  }
  return undefined;
}

export function describeStray({ address, name }: Found): string {
  return `${address}${name ? ` (${name})` : ""} has the cluster's ownership markers, but no Machine here accounts for it`;
}
