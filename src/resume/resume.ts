// All that an earlier run left, from its marks, its journal or its reconcile state, as one list.

import type { Cloud } from "../access/cloud.ts";
import type { Discovery } from "../discovery/discovery.ts";
import type { Choice } from "../discovery/resolve.ts";
import { Interest } from "../discovery/walk.ts";
import { type Address, cloudNameOf, idOf } from "../model/address.ts";
import { addTo } from "../model/collections.ts";
import { OWNER_MARK } from "../model/mark-keys.ts";
import type { Blocker, HalfCut, Incomplete, Plan, Warning } from "../model/plan.ts";
import type { Kind, Lookup } from "../model/provider.ts";
import type { Seen } from "../model/seen.ts";
import { findEntrusted } from "./entrusted.ts";
import { findLeftovers } from "./leftovers.ts";
import { findMarked, findWithheld, type Lead, leadOf, leadOnMarks, leadThrough, marksFor } from "./marks.ts";
import { namesakeBlockers } from "./namesakes.ts";
import { withoutReprieved } from "./reprieved.ts";
import type { Unfinished } from "./unfinished.ts";

export interface Resumption {
  /** Whether an earlier run of this request is being finished, so that a target may be gone by our own doing. */
  isResumed: boolean;
  /** How a later run would come to each root of the plan. */
  readonly leads: Map<Address, Lead>;
  readonly blockers: Blocker[];
  readonly warnings: Warning[];
  readonly incomplete: Incomplete[];
  readonly halfCut: HalfCut[];
}

export function nothingResumed(): Resumption {
  return { isResumed: false, leads: new Map(), blockers: [], warnings: [], incomplete: [], halfCut: [] };
}

/** Adds what earlier runs left to the roots of an explored discovery. */
export async function resume(discovery: Discovery, unfinished: Unfinished | undefined): Promise<Resumption> {
  const found = await adoptLeftovers(discovery, unfinished && inSight(unfinished, discovery));
  const { awaited, warnings } = await findEntrusted(discovery);
  const reason = "an earlier run expected a controller to delete it, and the cloud is now doing so";
  for (const seen of awaited) discovery.addRoot(seen, { origin: "awaited", reason });
  return { ...found, isResumed: found.isResumed || awaited.length > 0, warnings: [...found.warnings, ...warnings] };
}

/** All that a run had to do in a cluster that has since been emptied is done, whatever its own journal says. */
function inSight(unfinished: Unfinished, { hosted }: Discovery): Unfinished {
  const emptied = new Set(hosted.flatMap(({ record }) => (record.gate ? [] : [record.guest])));
  if (emptied.size === 0) return unfinished;
  const steps = unfinished.plan.steps.filter(({ address }) => !emptied.has(cloudNameOf(address)));
  return { ...unfinished, plan: { ...unfinished.plan, steps } };
}

/** A cluster without members is not called absent while something is in doubt, but it leads nowhere either. */
const isEmpty = ({ found }: Choice): boolean => found.length === 0;

async function adoptLeftovers(discovery: Discovery, unfinished: Unfinished | undefined): Promise<Resumption> {
  const { clouds, view, walk, choices, targets, request } = discovery;
  const { isSweep } = discovery.filter;
  const found = nothingResumed();
  const lead = (address: Address, by: Lead): void => void (found.leads.has(address) || found.leads.set(address, by));
  const set = choices.find(({ kind }) => kind?.members)?.target;
  const memberOf = set && `${set.kind} ${set.id}`;
  const adopt = (seen: Seen, by: Lead, how: string): void => {
    found.isResumed = true;
    lead(seen.address, by);
    discovery.addRoot(seen, { origin: "leftover", reason: `an earlier run ${how}, and did not finish`, memberOf });
  };
  // The parts of a confirmed machine get its cluster's mark, which also vouches for what works for them.
  for (const choice of choices.filter(({ kind }) => kind?.members))
    for (const { address } of choice.found)
      if (discovery.confirmed.has(address)) lead(address, leadOf(choice, request));
  // A cloud's cluster may have several names. The one that the request gives goes into the marks.
  const isGiven = ({ target }: Choice): number => Number(targets.includes(target));
  const hosts = choices.filter((choice) => choice.kind?.members && !isGiven(choice));
  const byNodes = new Set(hosts.flatMap((choice) => choice.found.map(({ address }) => address)));
  for (const choice of choices.toSorted((a, b) => isGiven(b) - isGiven(a))) {
    const by = leadOf(choice, request);
    const vouched = choice.doubtful?.filter(({ address }) => byNodes.has(address)) ?? [];
    for (const seen of [...choice.found, ...vouched]) lead(seen.address, isSweep ? leadThrough(seen, by) : by);
  }

  const searches = await searchesFor(discovery, found.incomplete);
  const mayReach = (kind: string): boolean =>
    request.cascade === true || targets.some((target) => (target.kind ?? kind) === kind);
  const marks = new Map<Address, string | undefined>();
  for (const [cloud, { leads, isOnlyWay }] of searches) {
    if (discovery.cannotList(cloud)) continue;
    const isListed = isSweep && !request.stale && targets.some(({ kind }) => kind === undefined);
    const { found: marked, incomplete } = await findMarked(cloud, { leads, isOnlyWay, isListed, mayReach }, view);
    if (isOnlyWay) found.incomplete.push(...incomplete);
    for (const seen of await withoutReprieved(marked, cloud, discovery)) {
      adopt(seen, leadOnMarks(seen.resource.tags), "marked it for deletion");
      marks.set(seen.address, seen.resource.tags?.[OWNER_MARK]);
    }
  }

  adoptUnmarkable(discovery, marks, found.leads);

  // Nothing else may be left that ties this data to its cluster.
  for (const choice of choices.filter((each) => each.kind?.members && (isEmpty(each) || request.keepClusterData))) {
    for (const seen of await findWithheld(choice.cloud, leadOf(choice, request), view))
      if (!walk.has(seen.address, Interest.candidate))
        discovery.passOver(seen, `an earlier run kept it as data of ${memberOf}; --include data would delete it`);
  }

  const used = [...searches.keys()];
  if (!unfinished || !ranIn(unfinished.plan, used)) return found;
  found.isResumed = true;
  found.blockers.push(...namesakeBlockers(unfinished, choices, clouds.clock.now()));
  const planned = new Set(
    unfinished.plan.steps.flatMap(({ goal, address, uid }) => (goal === "deleted" ? `${address} ${uid}` : [])),
  );
  for (const { seen, root } of discovery.untraced)
    if (planned.has(`${seen.address} ${seen.resource.uid}`)) discovery.addRoot(seen, root);
  const { leftovers, warnings, halfCut } = await findLeftovers(clouds, view, unfinished, {
    targets,
    cloudNames: used.map(({ name }) => name),
    isCandidate: (address) => walk.has(address, Interest.candidate),
  });
  // An owner that no longer shows its part may have let it go, or a list may have left it out.
  for (const { step } of leftovers) if (step.via) walk.inspectAgain(step.via);
  for (const { seen } of leftovers) adopt(seen, {}, "planned to delete it");
  return { ...found, warnings, halfCut };
}

/** Some kinds take no mark. One of those is a cluster's after all if what it works for has that cluster's mark. */
function adoptUnmarkable(
  discovery: Discovery,
  marks: ReadonlyMap<Address, string | undefined>,
  roots: ReadonlyMap<Address, Lead>,
): void {
  const { choices, request, untraced } = discovery;
  const sets = choices.filter(({ kind }) => kind?.members);
  const ofSets = new Set(sets.map((choice) => marksFor(leadOf(choice, request), false)[OWNER_MARK]));
  for (const { seen, root } of untraced.filter((each) => !each.seen.kind.mark)) {
    const { witnesses = [] } = root;
    const isProved =
      witnesses.some((each) => ofSets.has(marks.get(each))) && witnesses.every((each) => roots.has(each));
    if (isProved) discovery.addRoot(seen, root);
  }
}

/** The marks to look for in each cloud. Where an owner is gone they may be the only way to something. */
async function searchesFor(
  discovery: Discovery,
  incomplete: Incomplete[],
): Promise<Map<Cloud, { leads: Lead[]; isOnlyWay: boolean }>> {
  const { clouds, choices, crossings, request } = discovery;
  const { graph } = discovery.walk;
  const leads = new Map<Cloud, Lead[]>();
  const bereft = new Set<Cloud>();
  for (const choice of choices) {
    // A container that stays keeps leading to its parts, so they are never marked.
    const isEmptied = choice.kind && !choice.kind.goals.deleted && !choice.kind.members;
    addTo(leads, choice.cloud, isEmptied ? {} : leadOf(choice, request));
    if (choice.kind && isEmpty(choice)) bereft.add(choice.cloud);
  }
  for (const address of crossings) {
    if (!graph.gone.has(address) && !graph.has(address)) continue;
    const { cloud } = await clouds.place(address);
    addTo(leads, cloud, { ownerId: idOf(address) });
    if (graph.gone.has(address)) bereft.add(cloud);
  }
  for (const choice of choices) {
    for (const beneath of await lookBeneath(choice, discovery)) {
      if (beneath.state === "unknown") {
        const what = `what an earlier run left of ${choice.target.text} in ${cloudNameOf(beneath.address)}`;
        incomplete.push({ what, reason: beneath.why });
        continue;
      }
      const { cloud } = await clouds.place(beneath.address);
      addTo(leads, cloud, { selection: leadOf(choice, request).selectionBeneath });
      if (choice.isAbsent) bereft.add(cloud);
    }
  }
  return new Map([...leads].map(([cloud, each]) => [cloud, { leads: each, isOnlyWay: bereft.has(cloud) }]));
}

/** The other clouds where a target that no longer shows may have left something. */
async function lookBeneath({ target, cloud, isAbsent }: Choice, { view }: Discovery): Promise<readonly Lookup[]> {
  if (target.id !== undefined && !isAbsent) return [];
  const isMeant = ({ name }: Kind): boolean => (target.kind ? name === target.kind : view.options.include.length > 0);
  const kinds = cloud.provider.kinds.filter(isMeant);
  return (await Promise.all(kinds.map((kind) => kind.beneath?.(cloud.context(view)) ?? []))).flat();
}

// The same command may since have been pointed at another account.
function ranIn({ clouds }: Plan, used: readonly Cloud[]): boolean {
  const open = used.map((cloud) => cloud.record);
  const moved = clouds.some(({ provider, scope, id }) =>
    open.some((now) => now.provider === provider && now.scope === scope && now.id !== id),
  );
  return !moved && clouds.some(({ id }) => open.some((now) => now.id === id));
}
