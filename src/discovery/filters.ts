import type { Cloud } from "../access/cloud.ts";
import type { View } from "../access/view.ts";
import { hasClass } from "../model/cloud-error.ts";
import { formatDuration } from "../model/duration.ts";
import { filterOf } from "../model/filter/filter.ts";
import { hintOf } from "../model/filter/hint.ts";
import { matchOf } from "../model/filter/matching.ts";
import type { Kept } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import type { TeardownRequest } from "../model/request.ts";
import type { Seen } from "../model/seen.ts";
import type { Diagnosis, Selector } from "../model/selector.ts";
import { asOneGap, isSearchedForMarks, type Listing, listKinds } from "./listing.ts";
import { kindsSelected, type Target } from "./targets.ts";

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
