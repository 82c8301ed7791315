// Lists several kinds of one cloud, and says which could not be listed.
import type { Cloud } from "../access/cloud.ts";
import type { View } from "../access/view.ts";
import { hasClass } from "../model/cloud-error.ts";
import type { Incomplete, Warning } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import type { Seen } from "../model/seen.ts";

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
