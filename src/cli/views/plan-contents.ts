// Sorts what a plan touches into what a person asks about: what goes, what is changed, and what is kept.
import type { Plan, Provider, Step } from "../../index.ts";
import { inSameCloud } from "../../model/address.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import { type Kept, stepId } from "../../model/plan.ts";
import type { Kind } from "../../model/provider.ts";
import { kindOf, type Named } from "./words.ts";

/** A resource that the plan does not delete. It is either changed or kept, and never both. */
export interface Survivor {
  readonly address: string;
  kept?: Kept;
  /** What teardown does to it. */
  readonly steps: Step[];
  /** The deletions that take something from it. */
  readonly losses: Step[];
}

export interface Contents {
  /** All but the bookkeeping and the watching. */
  readonly steps: readonly Step[];
  readonly deletions: readonly Step[];
  /** The steps that come before a deletion, on the same resource. */
  readonly preparations: readonly Step[];
  /** The links that vanish by themselves, each with the address of the deleted resource that takes it along. */
  readonly passengers: ReadonlyMap<Step, string>;
  /** The stores that only stand for another in the plan, as a PV does for its cloud disk. Their data must count once. */
  readonly backings: ReadonlyMap<string, Step>;
  readonly changed: readonly Survivor[];
  readonly kept: readonly Survivor[];
  named(address: string): Named & { readonly sizeGiB?: number };
  isMachine(address: string): boolean;
  holdsData(resource: { readonly address: string; readonly sizeGiB?: number }): boolean;
}

/** A link that needs a call, that may be forced, or that the plan has anything else to say about, stands on its own. */
function passengersIn(plan: Plan, steps: readonly Step[], deletions: readonly Step[]): Map<Step, string> {
  const others = steps.filter(({ goal }) => goal !== "deleted");
  const notable = new Set([...others, ...plan.blockers, ...plan.warnings].map(({ address }) => address));
  const isPassenger = ({ address, origin, implicit, standby, escalations, sizeGiB }: Step): boolean =>
    origin === "link" && !!implicit && !standby && !escalations && sizeGiB === undefined && !notable.has(address);
  const carriers = new Map(deletions.filter((step) => !isPassenger(step)).map(({ address }) => [address, address]));
  const passengers = new Map<Step, string>();
  // A link may hang on another link, as a listener's rule does, and then comes after it in the plan.
  for (const step of deletions.filter(isPassenger)) {
    const carrier = carriers.get(step.via ?? "");
    carriers.set(step.address, carrier ?? step.address);
    if (carrier) passengers.set(step, carrier);
  }
  return passengers;
}

function backingsIn(deletions: readonly Step[]): Map<string, Step> {
  const stores = new Map(deletions.filter(({ sizeGiB }) => sizeGiB !== undefined).map((step) => [step.id, step]));
  const backings = new Map<string, Step>();
  for (const disk of stores.values()) {
    // A disk that was selected in its own right has no `via`, but still waits for its PV.
    const twins = disk.after.map(({ step }) => stores.get(step)).filter((each) => each?.sizeGiB === disk.sizeGiB);
    const front = [stores.get(stepId(disk.via ?? "", "deleted")), ...twins].find(
      (each) => each && !inSameCloud(each.address, disk.address) && !backings.has(each.address),
    );
    if (front) backings.set(front.address, disk);
  }
  return backings;
}

function survivorsOf(plan: Plan, steps: readonly Step[], doomed: ReadonlySet<string>): Survivor[] {
  const survivors = new Map<string, Survivor>();
  const at = (address: string): Survivor => obtain(survivors, address, () => ({ address, steps: [], losses: [] }));
  for (const step of steps) if (!doomed.has(step.address)) at(step.address).steps.push(step);
  for (const kept of plan.kept) at(kept.address).kept = kept;
  for (const step of steps)
    if (step.goal === "deleted") for (const end of step.changes ?? []) at(end).losses.push(step);
  return [...survivors.values()];
}

// Being released, or being saved from its owner's deletion, is all part of being kept.
const isOnlyKept = ({ kept, steps }: Survivor): boolean => !!kept && steps.every(({ goal }) => goal === "preserved");

export function contentsOf(plan: Plan, providers: readonly Provider[]): Contents {
  const steps = plan.steps.filter(({ goal }) => goal !== "marked" && goal !== "freed");
  const deletions = steps.filter(({ goal }) => goal === "deleted");
  const gates = plan.hosted?.flatMap(({ gate }) => gate ?? []) ?? [];
  const doomed = new Set([...deletions.map(({ address }) => address), ...gates]);
  const survivors = survivorsOf(plan, steps, doomed);
  const names = Object.entries(plan.names ?? {}).map(([address, name]) => ({ address, name }));
  const mentions = [...names, ...plan.blockers, ...(plan.left ?? []), ...steps, ...plan.kept];
  const known = new Map<string, Named>(mentions.map((each) => [each.address, each]));
  const kinds = new Map(providers.flatMap(({ name, kinds }) => kinds.map((kind) => [`${name}:${kind.name}`, kind])));
  const kindAt = (address: string): Kind | undefined => kinds.get(`${address.split(/[@:]/, 1)}:${kindOf(address)}`);
  return {
    steps,
    deletions,
    preparations: steps.filter(({ goal, address }) => goal !== "deleted" && doomed.has(address)),
    passengers: passengersIn(plan, steps, deletions),
    backings: backingsIn(deletions),
    changed: survivors.filter((each) => !isOnlyKept(each)),
    kept: survivors.filter(isOnlyKept),
    named: (address) => known.get(address) ?? { address },
    isMachine: (address) => kindAt(address)?.hostsWork === true,
    // A bucket, say, holds data although no API gives its size.
    holdsData: ({ address, sizeGiB }) =>
      sizeGiB !== undefined || (kindAt(address)?.storesData === true && kindAt(address)?.category === "data"),
  };
}

/** The links that each deleted resource takes along, by its address. */
export function passengersByCarrier({ passengers }: Contents): Map<string | undefined, Step[]> {
  return groupBy(passengers.keys(), (step) => passengers.get(step));
}
