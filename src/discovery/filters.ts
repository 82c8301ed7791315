import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { parseAddress } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
import { formatDuration } from "../model/duration.ts";
import { type Incomplete, type Kept, type Warning, withoutGuests } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import { type TeardownRequest, tagFilterOf } from "../model/request.ts";
import type { Seen } from "../model/seen.ts";
import type { Diagnosis, Selector } from "../model/selector.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { readInside } from "./hosted-cluster.ts";
import { hasMembers, kindsSelected, parseTargets, resolveMembers, type Target } from "./targets.ts";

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

/** What `--tag`, `--stale` and `--volume` select. `passedOver` is stale, but not known to be old enough. */
export async function selectByFilter(
  cloud: Cloud,
  kinds: readonly Kind[],
  request: TeardownRequest,
  view: View,
): Promise<Listing & { passedOver: Kept[] }> {
  const trouble = request.stale ? "stale" : undefined;
  const selector: Selector = { tags: tagFilterOf(request), knownAs: request.volume, trouble };
  const { found, ...unlisted } = await listKinds(cloud, kinds, view, (kind) => cloud.select(kind, selector, view));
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
  const { targets } = parseTargets(providers, request);
  const gates = (index.plan.hosted ?? []).flatMap(({ gate }) => (gate && !index.isOutOfSight(gate) ? [gate] : []));
  const selectInside = async (text: string): Promise<Seen[]> =>
    (await readInside(clouds, { ...parseAddress(text), text }, view)).found.map(({ seen }) => seen);
  const selectors = targets.filter((target) => target.id === undefined || hasMembers(providers, target));
  const select = async (target: Target): Promise<Seen[]> => {
    const scope = target.scope ?? view.scopes[target.provider];
    if (target.id !== undefined)
      return (await resolveMembers(clouds, { ...target, scope }, view)).members.map(({ seen }) => seen);
    const cloud = await clouds.open({ ...target, scope });
    return (await selectByFilter(cloud, kindsSelected(cloud.provider, target, request), request, view)).found;
  };
  return (await Promise.all([...selectors.map(select), ...gates.map(selectInside)])).flat();
}
