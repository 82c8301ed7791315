// The rules that hold a step to what its plan recorded. A plan that is being made meets them by construction.
import { type Address, cloudNameOf, inSameCloud } from "../../model/address.ts";
import { matchOf } from "../../model/filter/matching.ts";
import { recordedBirthOf, timingOf } from "../../model/filter/timing.ts";
import type { Step } from "../../model/plan.ts";
import { firstMissing, tagCalled } from "../../model/resource.ts";
import type { Takes } from "../relations.ts";
import { isFollowed, isGrave, type Objection, type PlanRecord, type Situation, stays } from "./situation.ts";

type Recorded = Situation & { readonly record: PlanRecord };

export const NAMESAKE = {
  code: "namesake",
  reason: "it has been replaced by a new resource with the same name, which the plan does not cover",
};

const changed = (code: string, reason: string, heldBy?: Address, withdraws?: "all"): Objection => ({
  effect: "blocks",
  code,
  reason,
  heldBy,
  withdraws,
  remedy: "",
});

/** Whether the plan's reason for the step is gone, so that a fresh plan would not have it. */
export function reasonGone(step: Step, situation: Recorded): Objection | undefined {
  const { graph, filter } = situation;
  const { address, origin, via } = step;
  const seen = graph.nodes.get(address);
  const resource = seen?.resource;
  if (resource && resource.uid !== step.uid) return changed(NAMESAKE.code, NAMESAKE.reason, undefined, "all");
  if (origin === "filter" && resource && !matchOf(filter, resource))
    return changed("no-longer-selected", "it no longer matches the filter", undefined, "all");
  const timing = origin === "filter" && seen ? timingOf(filter, seen, recordedBirthOf(step)) : undefined;
  if (timing && timing.state !== "due")
    return changed("no-longer-selected", `it is no longer due, because ${timing.reason}`, undefined, "all");
  const lost = resource && firstMissing(step.matched, resource.tags);
  if (lost)
    return changed(
      "no-longer-selected",
      `it no longer has the ${tagCalled(lost.join("="), resource)}`,
      undefined,
      "all",
    );
  if (!via) return undefined;
  if (origin === "required" && !isStillRequired(step, situation)) {
    const reason = `${via} has changed since the plan, and no longer needs this resource to be ${step.goal}`;
    return { ...changed("no-longer-needed", reason, via, "all"), inheritedFrom: via };
  }
  if (!isLetGo(step, situation)) return undefined;
  const objection = changed(
    "no-longer-a-part",
    `it is no longer set to be deleted with ${graph.describe(via)}`,
    via,
    "all",
  );
  return stopsItsOwner(step, situation) ? { ...objection, inheritedFrom: via } : objection;
}

// A machine that is gone was not thereby stopped, but nothing is left to do to it. Whoever asked judges that.
function isStillRequired({ address, goal, via = address }: Step, { graph }: Recorded): boolean {
  if (!graph.has(address)) return true;
  if (!graph.inspected.has(via)) return !graph.gone.has(via);
  return graph.from(address, "precedes").some(({ as, first }) => as === "prerequisite" && first.goal === goal);
}

/** Detaching a disk, or clearing its delete-on-termination, is how one saves it. */
function isLetGo(step: Step, situation: Recorded): boolean {
  const { address, goal, origin, via = address, keepers = [] } = step;
  const { graph, record, dooms, options } = situation;
  if (goal !== "deleted" || (origin !== "part" && origin !== "included" && origin !== "cascade")) return false;
  if (!graph.has(address) || !graph.isWhollyKnown(via)) return false;
  const takers = graph.to(address, "takes");
  const isReason = (takes: Takes): boolean =>
    (takes.from === via || dooms(takes.from)) && isFollowed(takes, graph, situation);
  if (takers.some(isReason)) return false;
  if (takers.some(({ from, as }) => from === via && as === "extra")) return true;
  // It now follows an owner that this run has deleted, as a PersistentVolume does its PVC, whatever first led to it.
  const followsOwner = keepers.some((each) => each.owns && each.address !== via && record.isTouched(each.address));
  if (origin === "cascade" && step.implicit && followsOwner) return false;
  // What is being taken apart lets go of things by itself, so then a relation that is merely missing says nothing.
  const isIntact = (each: Address): boolean => {
    const { kind, resource } = graph.nodes.get(each) ?? {};
    const state = resource && kind?.goals.deleted?.observe?.(resource, options).state;
    return !record.isTouched(each) && state !== "moving";
  };
  // Another system that manages the owner, as Juju does an instance, takes it apart once we have set that system to work.
  const { implicit, via: manager = via } = record.step(via) ?? {};
  const isManaged = implicit && !inSameCloud(manager, via) && record.hasBegunIn(cloudNameOf(manager));
  return !isManaged && isIntact(via) && isIntact(address);
}

/** What has come, or has come loose, around a step since the plan. */
export function surroundingsChanged(step: Step, situation: Recorded): Objection[] {
  const ofAnyGraveStep = isGrave(step) ? [blindSpot, newlyRetained, newPrerequisite, newLock] : [];
  const rules =
    step.goal === "deleted"
      ? [blindSpot, savedPart, newlyRetained, newcomer, newlyCutOff, newPrerequisite, newLock, newCollateral]
      : ofAnyGraveStep;
  return rules.flatMap((rule) => rule(step, situation) ?? []);
}

// A list that failed looks like one with no newcomer in it.
function blindSpot({ address }: Step, { graph, record }: Recorded): Objection | undefined {
  for (const remark of graph.to(address, "remarks")) {
    if (remark.as !== "gap" || record.lacks(remark.what)) continue;
    const reason = `${remark.what} could not be listed, so teardown cannot check what holds this resource now: ${remark.reason}`;
    return {
      ...changed("unchecked", reason),
      remedy: "Fix the cause of the failed listing, then run the same command again.",
    };
  }
  return undefined;
}

// Once the owner is gone, nothing would show that its part had been saved.
function stopsItsOwner(part: Step, { record }: Recorded): boolean {
  return part.origin !== "cascade" && !record.isContent(part);
}

function savedPart({ address }: Step, situation: Recorded): Objection | undefined {
  const { graph, record } = situation;
  if (!graph.isWhollyKnown(address)) return undefined;
  const saved = record.stepsVia(address).find((part) => stopsItsOwner(part, situation) && isLetGo(part, situation));
  if (!saved) return undefined;
  const reason = `${graph.describe(saved.address)} has been detached from it, or set to survive its deletion, since the plan was made`;
  return changed("no-longer-a-part", reason, saved.address);
}

/** A cluster's plan deletes what has its markers, whatever the owner does. */
function newlyRetained({ address }: Step, { graph, record, options }: Recorded): Objection | undefined {
  const isAtRisk = ({ retained, include, to }: Takes): boolean =>
    retained === true && record.step(to)?.origin === "filter" && !options.include.some((each) => each === include);
  const saved = graph.from(address, "takes").find(isAtRisk)?.to;
  return saved
    ? changed("no-longer-a-part", `it has asked to keep ${graph.describe(saved)} since the plan was made`, saved)
    : undefined;
}

/** What has a stake in a resource, and came after the plan or was missing from a list that it was made from. */
function newcomer(step: Step, situation: Recorded): Objection | undefined {
  const { graph, record } = situation;
  const known = new Set(step.neighbours);
  for (const { other, takes } of stakesIn(step.address, situation)) {
    if (known.has(other) || !graph.has(other) || situation.dooms(other)) continue;
    // An owner that has been replaced is refused as a namesake, and its parts with it.
    if (other === step.via && record.step(other) && takes.to === step.address) continue;
    // What `--include` covers would be left for good, since only its owner leads to it.
    if (takes.as === "extra" && (!isFollowed(takes, graph, situation) || record.keeps(other))) continue;
    const reason = `${graph.describe(other)} is not in the plan, and deleting ${step.address} would now affect it: ${takes.reason}`;
    return changed("newcomer", reason, other);
  }
  return undefined;
}

/** The owners that it would outlive, and whatever would be taken or cut with it. The plan records those of them that stay. */
export function stakesIn(address: Address, { graph }: Pick<Situation, "graph">): { other: Address; takes: Takes }[] {
  const owners = graph.to(address, "takes").filter(({ as }) => as === "part");
  const taken = graph.from(address, "takes").filter(({ volatile }) => !volatile);
  return [
    ...owners.map((takes) => ({ other: takes.from, takes })),
    ...taken.map((takes) => ({ other: takes.to, takes })),
  ];
}

/** What the plan does not delete, and would lose its way without this resource. */
export function cutOffBy(address: Address, { graph, dooms }: Pick<Situation, "graph" | "dooms">): Address[] {
  const all = graph.to(address, "remarks").flatMap((remark) => (remark.as === "warning" && remark.cutsOff) || []);
  return all.filter((other) => !dooms(other));
}

function newlyCutOff({ address, cutsOff }: Step, situation: Recorded): Objection | undefined {
  const known = new Set(cutsOff);
  const other = cutOffBy(address, situation).find((each) => !known.has(each));
  if (!other) return undefined;
  const reason = `${situation.graph.describe(other)} is not in the plan, and deleting ${address} would now cut it off`;
  return changed("newcomer", reason, other);
}

function newPrerequisite({ address }: Step, { graph, record, options }: Recorded): Objection | undefined {
  for (const { as, first, step, optional, reason } of graph.to(address, "precedes")) {
    if (optional) continue;
    if (as !== "prerequisite" || !record.step(address, step.goal) || record.step(first.address, first.goal)) continue;
    const node = graph.nodes.get(first.address);
    if (!node || node.kind.goals[first.goal]?.observe?.(node.resource, options).state === "reached") continue;
    const because = `${graph.describe(first.address)} must now be ${first.goal} first: ${reason}`;
    return changed("new-prerequisite", because, first.address);
  }
  return undefined;
}

function newLock({ address }: Step, { graph, record }: Recorded): Objection | undefined {
  const lock = graph.to(address, "holds").find(({ as, from = "" }) => as === "lock" && !record.step(from, "unlocked"));
  if (!lock) return undefined;
  const heldBy = lock.from === address ? undefined : lock.from;
  return { ...changed("locked", lock.reason, heldBy), remedy: "Plan again with --unlock to lift the lock." };
}

/** All that the cloud would delete along with it must be in the plan, or be about to be preserved. */
function newCollateral({ address }: Step, situation: Recorded): Objection | undefined {
  const { graph, record, protections } = situation;
  for (const { as, to, automatic, volatile, preservedBy } of graph.from(address, "takes")) {
    if (as === "link" || !automatic || !stays(situation, to) || (volatile && !protections.has(to))) continue;
    const preserving = preservedBy && record.step(preservedBy.address, preservedBy.goal);
    if (preserving && !record.isDone(preserving)) continue;
    const reason = `${graph.describe(to)} would be deleted with it, and the plan does not delete that`;
    return changed("new-collateral", reason, to);
  }
  return undefined;
}
