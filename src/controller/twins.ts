// A twin is a cluster with this one's name and namespace in another management cluster. The two have the same ownership
// markers, and Cluster API's providers adopt networks and instances by name. So only ids and times tell them apart.
import type { InfrastructureProvider, ReadResources } from "../../providers/common/infrastructure-provider.ts";
import type { Plan } from "../index.ts";
import { type AddressParts, formatAddress, parseAddress } from "../model/address.ts";
import type { Found } from "../model/api.ts";
import type { Resource } from "../model/resource.ts";
import { listSome } from "../model/text.ts";
import { annotationOf } from "./annotations.ts";
import type { Engine } from "./engines.ts";
import type { Watched } from "./informer.ts";
import type { Machine } from "./machines/hooks.ts";
import { madeUpFor } from "./machines/random-names.ts";
import type { Outcome } from "./outcome.ts";

/** With this tag, whoever has a login to the cloud says whose a resource is. A twin has the same names, but other uids. */
export const VOUCHER = "teardown-machine";
/** How far the cloud's clock may be behind the API server's. AWS refuses a request whose time is further off. */
const CLOCK_SKEW_MS = 300_000;
const MOST_NAMED = 10;

/** Goes after "give it". */
export function voucherOf(value: string): string {
  return `the tag (on an OpenStack server or volume, the property) ${VOUCHER}=${value}`;
}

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

/** Whether a cluster also goes by a name with its namespace, so that a plan can spare what a namesake has. */
export function marksNamespaces(rules: InfrastructureProvider): boolean {
  return rules.clusterIds("namespace", "name").length > 1;
}

export function idInProviderID(providerID: string | undefined): string | undefined {
  return providerID?.split("/").at(-1)?.toLowerCase();
}

export function readerIn({ provider, scope }: AddressParts, engine: Engine, signal: AbortSignal): ReadResources {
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
  /** The Cluster's, if the operator may read it. */
  readonly uid?: string;
  readonly machines: readonly Machine[];
  /** The instances of its nodes, if its API server has been asked. */
  readonly nodeIds?: ReadonlySet<string>;
}

/** The addresses in a cluster's plan. A twin's instance may be protected or kept, while its load balancers are not. */
export function mentionedIn({ steps, kept, blockers, left = [] }: Plan): string[] {
  return [...new Set([...steps, ...kept, ...blockers, ...left].map(({ address }) => address))];
}

/** Whether a resource has what no twin's can have: the uid of an object here in its tag, or a name that was made up here. */
export function surelyOf(
  { namespace, cluster, uid, machines }: Roster,
  rules: InfrastructureProvider,
): (resource: Resource) => boolean {
  const uids = new Set([uid ?? [], ...machines.map(({ metadata }) => metadata.uid)].flat());
  const isMadeUpHere = madeUpFor(machines);
  return (resource) => {
    const name = resource.kind === rules.instanceKind ? rules.machineNameOf(resource, namespace, cluster) : undefined;
    return uids.has(resource.tags?.[VOUCHER] ?? "") || (name !== undefined && isMadeUpHere(name));
  };
}

/** Those of these instances, from a cluster's plan, that were made for Machines which this management cluster does not have. */
export async function findStrays(
  instances: readonly Found[],
  plan: Plan,
  roster: Roster,
  rules: InfrastructureProvider,
  engine: Engine,
  signal: AbortSignal,
): Promise<Found[]> {
  const { namespace, cluster, machines, nodeIds = new Set() } = roster;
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
  const isSurelyOwn = surelyOf(roster, rules);
  const doomed = new Set(plan.steps.flatMap(({ goal, address }) => (goal === "deleted" ? address : [])));
  const isStray = async (instance: Found): Promise<boolean> => {
    const { id, address } = instance;
    const name = rules.machineNameOf(instance, namespace, cluster);
    if (name === undefined || claimed.has(id) || (areNodesOwn && nodeIds.has(id)) || isSurelyOwn(instance))
      return false;
    const machine = waiting.get(name);
    if (machine && !predates(instance, beginningOf(machine), rules)) return false;
    if (doomed.has(address)) return true;
    // One that stays may be in the plan only because it is near the cluster.
    const names = { namespace, name, instanceName: name, cluster, isOpenShift: false, reportedId: id };
    const evidence = await rules.readEvidence(id, readerIn(parseAddress(address), engine, signal));
    return !rules.isNeighbour?.(evidence) && !rules.doubtAbout(instance, evidence, names);
  };
  const verdicts = await Promise.all(instances.map(isStray));
  return instances.filter((_, at) => verdicts[at]);
}

export function describeStray({ address, name }: Found): string {
  return `${address}${name ? ` (${name})` : ""} has the cluster's ownership markers, but no Machine here accounts for it`;
}

/** A sentence, with a space before it, so that all of them can be dealt with at once. Empty if there are none. */
export function alsoInDoubt(others: readonly Pick<Found, "address">[]): string {
  const addresses = others.map(({ address }) => address);
  return others.length > 0 ? ` The operator also doubts ${listSome(addresses, MOST_NAMED)}.` : "";
}
