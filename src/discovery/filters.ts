import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { parseAddress } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
import { formatDuration } from "../model/duration.ts";
import { filterOf } from "../model/filter/filter.ts";
import { hintOf } from "../model/filter/hint.ts";
import { matchOf } from "../model/filter/matching.ts";
import { timingOf } from "../model/filter/timing.ts";
import { type Incomplete, type Kept, type Warning, withoutGuests } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import type { TeardownRequest } from "../model/request.ts";
import type { Seen } from "../model/seen.ts";
import type { Diagnosis, Selector } from "../model/selector.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { readInside } from "./hosted-cluster.ts";
import { expandScopes } from "./scopes.ts";
import { hasMembers, kindsSelected, parseTargets, resolveMembers, type Target } from "./targets.ts";

const MANY_GAPS = 8;

export interface Listing {
  readonly found: Seen[];
  readonly incomplete: Incomplete[];
  readonly warnings?: Warning[];
}

/** Lists several kinds. One that cannot be listed is reported, so that it does not look empty. */
export async function listKinds(
  cloud: Cloud,
  kinds: readonly Kind[],
  { options }: View,
  list: (kind: Kind) => Promise<Seen[]>,
): Promise<Listing> {
  const listOne = async (kind: Kind): Promise<Listing> => {
    try {
      return { found: await list(kind), incomplete: [] };
    } catch (error) {
      if (!hasClass(error, "forbidden", "transient", "fatal")) throw error;
      // Whoever asks for one kind alone would get nothing of what they asked for.
      const message = error.errorClass === "forbidden" && kinds.length > 1 ? kind.ifForbidden?.(options) : undefined;
      if (message) return { found: [], incomplete: [], warnings: [{ code: "not-searched", message }] };
      return { found: [], incomplete: [{ what: `${cloud.name}:${kind.name}`, reason: error.message }] };
    }
  };
  const listings = await Promise.all(kinds.map(listOne));
  return {
    found: listings.flatMap(({ found }) => found),
    incomplete: listings.flatMap(({ incomplete }) => incomplete),
    warnings: listings.flatMap(({ warnings = [] }) => warnings),
  };
}

/** Whether every plan looks among this kind for what an earlier run marked. */
export function isSearchedForMarks({ mark, markedOnlyFor }: Kind): boolean {
  return mark !== undefined && !markedOnlyFor;
}

/** A region that refuses every list is named once, and not once for each kind. */
export function asOneGap(cloud: Cloud, listing: Listing): Listing {
  const { found, incomplete } = listing;
  if (found.length > 0 || incomplete.length < MANY_GAPS) return listing;
  const reason = `${incomplete.length} kinds could not be listed there. The first answer was: ${incomplete[0]?.reason}`;
  return { found, incomplete: [{ what: cloud.name, reason }] };
}

/** What the tags, names, `--stale` and `--volume` match. `passedOver` is stale, but not known to be old enough. */
export async function selectByFilter(
  cloud: Cloud,
  target: Target,
  request: TeardownRequest,
  view: View,
): Promise<Listing & { passedOver: Kept[] }> {
  const filter = filterOf(request);
  const selector: Selector = { knownAs: request.volume, trouble: request.stale ? "stale" : undefined };
  const list = async (kind: Kind): Promise<Seen[]> => {
    if (!filter.isSweep) return cloud.select(kind, { ...selector, tags: filter.tags }, view);
    // The search for marks reads the same list, if that is the whole one.
    const hint = isSearchedForMarks(kind) ? {} : hintOf(filter);
    return (await cloud.select(kind, { ...selector, hint }, view)).filter(({ resource }) => matchOf(filter, resource));
  };
  const listing = await listKinds(cloud, kindsSelected(cloud.provider, target, request), view, list).catch(
    (error: unknown): Listing => {
      // A region that has just been disabled may still let us log in.
      if (!target.isOneOfMany || !hasClass(error, "unauthenticated")) throw error;
      return { found: [], incomplete: [{ what: cloud.name, reason: error.message }] };
    },
  );
  const { found, ...unlisted } = filter.isSweep ? asOneGap(cloud, listing) : listing;
  const [old, passedOver]: [Seen[], Kept[]] = [[], []];
  for (const seen of found) {
    const reason = seen.diagnosis && whyTooYoung(seen.diagnosis, cloud.clock.now(), view.options.staleAfterMs);
    if (reason) passedOver.push({ address: seen.address, name: seen.resource.name, reason });
    else old.push(seen);
  }
  return { found: old, passedOver, ...unlisted };
}

function whyTooYoung({ since }: Diagnosis, now: number, staleAfterMs: number): string | undefined {
  if (staleAfterMs === 0) return undefined;
  if (since === undefined)
    return "it is stale, but teardown cannot tell for how long; --stale-after 0s would select it";
  if (now - since >= staleAfterMs) return undefined;
  const age = formatDuration(Math.max(0, now - since));
  return `it has been stale for ${age}, which is less than --stale-after (${formatDuration(staleAfterMs)})`;
}

/** What the filters and clusters of a plan's request select now, in the scopes that the plan was made for. */
export async function findSelected(clouds: Clouds, index: PlanIndex, view: View): Promise<Seen[]> {
  const { providers } = clouds.settings;
  const request = withoutGuests(index.plan);
  const { targets } = await expandScopes(clouds, parseTargets(providers, request).targets, view);
  const gates = (index.plan.hosted ?? []).flatMap(({ gate }) => (gate && !index.isOutOfSight(gate) ? [gate] : []));
  const selectInside = async (text: string): Promise<Seen[]> =>
    (await readInside(clouds, { ...parseAddress(text), text }, view)).found.map(({ seen }) => seen);
  const selectors = targets.filter((target) => target.id === undefined || hasMembers(providers, target));
  const select = async (target: Target): Promise<Seen[]> => {
    const scope = target.scope ?? view.scopes[target.provider];
    if (target.id !== undefined)
      return (await resolveMembers(clouds, { ...target, scope }, view)).members.map(({ seen }) => seen);
    const cloud = await clouds.open({ ...target, scope });
    const { found } = await selectByFilter(cloud, target, request, view);
    return found.filter((seen) => timingOf(index.filter, seen).state === "due");
  };
  return (await Promise.all([...selectors.map(select), ...gates.map(selectInside)])).flat();
}
