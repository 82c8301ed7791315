import type { Cloud } from "../access/cloud.ts";
import type { Seen, View } from "../access/view.ts";
import { hasClass } from "../model/errors.ts";
import type { Incomplete } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import { type TeardownRequest, tagFilterOf } from "../model/request.ts";
import { matchesTags } from "../model/resource.ts";

export interface Listing {
  readonly found: Seen[];
  readonly incomplete: Incomplete[];
}

/** Lists several kinds. One that cannot be listed is reported, so that it does not look empty. */
export async function listKinds(
  cloud: Cloud,
  kinds: readonly Kind[],
  list: (kind: Kind) => Promise<Seen[]>,
): Promise<Listing> {
  const listOne = async (kind: Kind): Promise<Listing> => {
    try {
      return { found: await list(kind), incomplete: [] };
    } catch (error) {
      if (!hasClass(error, "forbidden", "transient", "fatal")) throw error;
      return { found: [], incomplete: [{ what: `${cloud.name}:${kind.name}`, reason: error.message }] };
    }
  };
  const listings = await Promise.all(kinds.map(listOne));
  return {
    found: listings.flatMap(({ found }) => found),
    incomplete: listings.flatMap(({ incomplete }) => incomplete),
  };
}

/** What `--tag`, `--stale` and `--volume` select. `tooYoung` is stale, but not yet for `--stale-after`. */
export async function selectByFilter(
  cloud: Cloud,
  kinds: readonly Kind[],
  request: TeardownRequest,
  view: View,
): Promise<Listing & { tooYoung: Seen[] }> {
  const tags = tagFilterOf(request);
  if (!request.stale)
    return { ...(await listKinds(cloud, kinds, (kind) => cloud.tagged(kind, tags ?? {}, view))), tooYoung: [] };
  const context = cloud.context(view);
  const { found, incomplete } = await listKinds(cloud, kinds, async (kind) =>
    cloud.seeAll((await kind.stale?.(context)) ?? [], view),
  );
  const matching = found.filter(({ resource: { id, name, aliases = [], tags: own } }) => {
    if (tags && !matchesTags(own, tags)) return false;
    return request.volume === undefined || [id, name, ...aliases].includes(request.volume);
  });
  const latest = context.clock.now() - view.options.staleAfterMs;
  const young = ({ resource }: Seen): boolean =>
    view.options.staleAfterMs > 0 && (resource.createdAt ?? latest) > latest;
  return { found: matching.filter((seen) => !young(seen)), tooYoung: matching.filter(young), incomplete };
}
