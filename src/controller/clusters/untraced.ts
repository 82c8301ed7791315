// What may be a Cluster's or a namesake's. Once the Machines have gone, a new plan may no longer find all of it.
import type { Plan, Reconciled } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { UNTRACED, untracedIn } from "../../model/plan.ts";
import { listSome, printable } from "../../model/text.ts";
import { annotationOf, keyOf, listOf } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import { noteOfKept } from "./kept.ts";
import { MOST_NAMED, MOST_NOTED } from "./report.ts";
import type { Cluster } from "./shape.ts";
import { deletionsIn } from "./stages.ts";

/** Any later plan finds these by their own markers. */
const MACHINE_KINDS = ["server", "port"];
const FRONT_KINDS = ["load-balancer", "floating-ip"];
/** The operator asks about any beyond these. */
const MOST_CLEARED = 100;

/** It ends a note that could not hold every address. */
const MORE = "more";
/** The log's message for each address of such a note. */
export const TO_CHECK = "To be checked.";

/** With those of earlier plans, since only an external-dns that the first stage deletes leads to them. */
export function recordsLeftBy({ left = [] }: Plan, provider: string, cluster: Cluster): string[] {
  const own = left.filter(
    ({ code, address }) => code === "records-stay" && parseAddress(address).provider === provider,
  );
  return [...new Set([...listOf(cluster, "untraced"), ...own.map(({ address }) => address)])];
}

/** What else a later plan might overlook. */
export async function toRemember(plan: Plan, provider: string, engine: Engine, signal: AbortSignal): Promise<string[]> {
  // A load balancer takes no mark, and may be known only by its members.
  const balancers = deletionsIn(plan, provider).filter(
    ({ address, origin }) => origin === "filter" && parseAddress(address).kind === "load-balancer",
  );
  const addresses = [...balancers, ...untracedIn(plan)].map(({ address }) => address);
  const rest = addresses.filter((address) => !MACHINE_KINDS.includes(parseAddress(address).kind ?? ""));
  // The first stage has usually deleted most of the balancers.
  return rest.length > MOST_NOTED ? (await engine.read(rest, { signal })).map(({ address }) => address) : rest;
}

export function noteOfUntraced(addresses: readonly string[]): string | null {
  return noteOfKept(addresses.length > MOST_NOTED ? [...addresses.slice(0, MOST_NOTED), MORE] : addresses);
}

/** What the first plan saw away from the cluster's machines. A later one, which sees no machines, would doubt it. */
export function noteOfCleared({ kept }: Plan): string | null {
  const isFront = (address: string): boolean => FRONT_KINDS.includes(parseAddress(address).kind ?? "");
  const cleared = kept.flatMap(({ address, doubted }) => (doubted && isFront(address) ? address : []));
  return noteOfKept(cleared.slice(0, MOST_CLEARED));
}

/** What a later plan doubts, although the first one knew more and had no cause to delete it. */
export function clearedIn(plan: Plan, cluster: Cluster): string[] {
  const cleared = new Set(listOf(cluster, "cleared"));
  return untracedIn(plan).flatMap(({ address }) => (cleared.has(address) ? address : []));
}

/** Whether its last pass may have ended for the sake of such resources. */
export function wasStoppedByDoubt(cluster: Cluster, plan: Plan): boolean {
  return annotationOf(cluster, "phase") === "Stuck" && listOf(cluster, "untraced").length + untracedIn(plan).length > 0;
}

const OVERFLOWED =
  `The first plan had more than ${MOST_NOTED} resources that a later plan could overlook, which is more than the operator can remember. ` +
  `Its log names each one with the message "${TO_CHECK}" Delete those that remain and are this cluster's, and then remove the annotation ${keyOf("untraced")}.`;

/** A message, if such resources are all that keeps the Cluster from being done. */
export async function whyUntraced(
  { done, status: { stuck }, state }: Reconciled,
  cluster: Cluster,
  provider: Infrastructure["provider"],
  engine: Engine,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!done && (stuck.length === 0 || stuck.some(({ code }) => code !== UNTRACED))) return undefined;
  // A later plan knows less, so its doubt does not settle what the first one found.
  const kept = state?.plan.kept.filter(({ doubted }) => !doubted) ?? [];
  const planned = state ? [...kept, ...deletionsIn(state.plan, provider)] : [];
  const settled = new Set(planned.map(({ address }) => address));
  const note = listOf(cluster, "untraced");
  const noted = note.filter((address) => address !== MORE && !settled.has(address));
  const living = await engine.read(noted, { signal });
  const addresses = [...new Set([...stuck, ...living].map(({ address }) => address))];
  if (addresses.length === 0) return note.includes(MORE) ? OVERFLOWED : undefined;
  const { name } = cluster.metadata;
  const [id] = INFRASTRUCTURES[provider].clusterIds("NAMESPACE", name);
  const namesake = formatAddress({ provider, kind: "cluster", id });
  const example = stuck[0] ? ` As for ${stuck[0].address}, ${stuck[0].reason}.` : "";
  return printable(
    `The operator has left what it cannot trace to this cluster: ${listSome(addresses, MOST_NAMED)}.${example} ` +
      `If a resource is this cluster's, create a Teardown for it. Otherwise list it in the annotation ${keyOf("keep")}.` +
      (id === name ? "" : ` That list also takes a running cluster of this name in another namespace, as ${namesake}.`),
  );
}
