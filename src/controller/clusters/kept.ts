// A Machine's volume may be in its Cluster's plan too, so neither hook may delete what the other object keeps.
// The Cluster outlives its Machines, and so has a note of what they kept.
import { CloudError, InputError, type Plan, type Reconciled, type Step } from "../../index.ts";
import { formatAddress, idOf } from "../../model/address.ts";
import { OWN_TAG_PREFIX, RETAINED_MARK } from "../../model/mark-keys.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, checkSpelling, keyOf, listOf, meantToKeep } from "../annotations.ts";
import type { Engine } from "../engines.ts";
import type { Informer } from "../informer.ts";
import type { Machine } from "../machines/hooks.ts";
import { type Cluster, isHooked } from "./shape.ts";
import { deletionsIn } from "./stages.ts";

/** On what a Machine kept at a time when its Cluster could not be told. */
export const KEPT_TAG = `${OWN_TAG_PREFIX}kept`;

/** What a plan would delete in the cloud although it has that tag. */
export async function taggedIn(plan: Plan, provider: string, engine: Engine, signal: AbortSignal): Promise<string[]> {
  const doomed = deletionsIn(plan, provider).map(({ address }) => address);
  return (await engine.read(doomed, { signal })).flatMap(({ address, tags = {} }) => (KEPT_TAG in tags ? address : []));
}

/** The disks that were to go with their instances and did not, as when someone has since set one to survive. */
export function survivorsAmong({ status, state }: Reconciled): string[] {
  const refused = new Set(status.stuck.flatMap(({ address, code }) => (code === "precious" ? address : [])));
  return (state?.plan.steps ?? []).flatMap(({ address, implicit }) =>
    implicit && refused.has(address) ? address : [],
  );
}

/** What its owner retains, and the cloud refuses to tag as such. A note then serves the operator's own later plans. */
export function untaggedAmong({ status, state }: Reconciled): string[] {
  const stuck = new Set(status.stuck.map(({ address }) => address));
  return (state?.plan.steps ?? []).flatMap(({ address, marks }) =>
    marks?.[RETAINED_MARK] && stuck.has(address) ? address : [],
  );
}

/** The addresses that its former Machines kept, and that these ones keep. */
export function keptByMachines(cluster: Cluster, machines: readonly Machine[]): string[] {
  const ofFormer = [...listOf(cluster, "kept"), ...listOf(cluster, "keptUnchecked")];
  return [...new Set([...ofFormer, ...machines.flatMap((each) => listOf(each, "keep"))])].sort();
}

/** An object in the cluster may stand for a disk, and only its API server knows which. So not every one can be ignored. */
export function keptFromOutside(keep: readonly string[], mayIgnore: (address: string) => boolean): string[] {
  const isInside = (address: string): boolean => /^kubernetes[@:]/.test(address);
  const inside = keep.find((each) => isInside(each) && !mayIgnore(each));
  if (inside) {
    const message = `The annotation ${keyOf("keep")} lists ${inside}, but the operator is working without the cluster's API server. Take that off the list, and list anything that must stay by its address in the cloud.`;
    throw new InputError("bad-annotation", printable(message));
  }
  return keep.filter((each) => !isInside(each));
}

/** Without a scope, an address would mean the login's default region, which need not be the cluster's. */
export function inScope(address: string, provider: string, scope: string | undefined): string {
  return address.startsWith(`${provider}:`)
    ? formatAddress({ provider, scope }) + address.slice(provider.length)
    : address;
}

/** A Machine that still exists can be corrected, and ignoring its slip would delete what it was meant to keep. */
export function refuseSlips(machines: readonly Machine[], isAbsent: (address: string) => boolean): void {
  for (const machine of machines) {
    const whose = `the Machine ${machine.metadata.name}`;
    checkSpelling(machine, whose);
    const missing = listOf(machine, "keep").find(isAbsent);
    if (!missing) continue;
    const message = `The annotation ${keyOf("keep")} of ${whose} lists ${missing}, which was not found. Correct the address, or take it off that list.`;
    throw new InputError("keep-not-found", printable(message));
  }
}

/** An address that was never seen to exist may have been deleted since, but may just as well be a slip. */
export function refuseUnchecked(cluster: Cluster, isUnknown: (address: string) => boolean): void {
  const missing = listOf(cluster, "keptUnchecked").find(isUnknown);
  if (!missing) return;
  const message = `A former Machine of this Cluster was to keep ${missing}, which was not found. If that is a mistake, correct it in the Cluster's annotation ${keyOf("keptUnchecked")}. If the resource has been deleted, take it off that list.`;
  throw new InputError("keep-not-found", printable(message));
}

/** Whether a Cluster that is being deleted keeps a Machine's part. If in doubt it does, and its own plan then decides. */
export function isKeptBy(cluster: Cluster | undefined, { address, name }: Pick<Step, "address" | "name">): boolean {
  if (!cluster?.metadata.deletionTimestamp || !isHooked(cluster)) return false;
  return listOf(cluster, "keep").some((entry) => [idOf(address), name].includes(idOf(entry)));
}

export function noteOfKept(addresses: readonly string[]): string | null {
  return addresses.join() || null;
}

/** `kept` is for a list whose addresses a plan has found. */
export type KeptNote = "kept" | "keptUnchecked";

export async function noteKept(
  machine: Machine,
  name: KeptNote,
  cluster: Cluster,
  clusters: Informer<Cluster>,
): Promise<void> {
  const note = noteOfKept([...new Set([...listOf(cluster, name), ...meantToKeep(machine)])].sort());
  if (note !== (annotationOf(cluster, name) ?? null))
    await clusters.merge(cluster, { metadata: { annotations: { [keyOf(name)]: note } } });
}

/** Those that have since been deleted, which a plan would refuse to keep. */
export async function absentAmong(
  targets: readonly string[],
  cluster: Cluster,
  engine: Engine,
  signal: AbortSignal,
): Promise<string[]> {
  if (targets.length === 0) return [];
  // Without a state, this only plans.
  const { state, status } = await engine.advance(cluster, { targets }, undefined, { signal }).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    const where = `The annotation ${keyOf("keep")} of a Machine, or ${keyOf("kept")} or ${keyOf("keptUnchecked")} of this Cluster, needs correcting.`;
    throw new InputError(error.code, `${where} ${error.message}`);
  });
  if (!state) throw new CloudError("transient", status.message);
  return state.plan.absent.map(({ target }) => target);
}
