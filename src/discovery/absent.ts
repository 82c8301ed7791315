// What a plan says about a target or a filter that found nothing.
import type { View } from "../access/view.ts";
import { formatAddress, parseAddress } from "../model/address.ts";
import { filterFlags, tagText } from "../model/filter/filter.ts";
import type { Absent, Blocker } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import { command } from "../model/text.ts";
import { withoutHint } from "./nothing-found.ts";
import { type Choice, lookedIn } from "./resolve.ts";
import { kindsSelected } from "./targets.ts";

const MOST_NEAR_MISSES = 8;

function filterText(request: TeardownRequest): string {
  const { stale, volume } = request;
  return command(
    ...filterFlags(request).flat(),
    ...(stale ? ["--stale"] : []),
    ...(volume ? ["--volume", volume] : []),
  );
}

/** Where a target was looked for, and with what filter. */
export function absentOf({ target, cloud }: Choice, all: readonly Choice[], request: TeardownRequest): Absent {
  const filter = target.id === undefined ? filterText(request) : undefined;
  const places = target.isOneOfMany ? all.map((each) => each.cloud.name).join(", ") : lookedIn(cloud);
  return { target: target.text, lookedIn: places, filter };
}

/** For a filter, the same tag in another letter case first, and then the same key with other values. */
export async function nearMissesOf(
  { cloud, target }: Choice,
  request: TeardownRequest,
  view: View,
): Promise<string[] | undefined> {
  const wanted = Object.entries(request.tags ?? {});
  if (target.id !== undefined || wanted.length === 0 || target.isOneOfMany || !cloud.session.tagsInUse)
    return undefined;
  const kinds = kindsSelected(cloud.provider, target, request).map(({ name }) => name);
  const inUse = await cloud.session
    .tagsInUse(Object.keys(request.tags ?? {}), kinds, cloud.context(view))
    .catch(withoutHint);
  const keys = new Set(wanted.map(([key]) => key.toLowerCase()));
  const asked = new Set(wanted.map(([key, value]) => tagText(key, value)));
  const askedInAnyCase = new Set([...asked].map((text) => text.toLowerCase()));
  const pairs = (inUse ?? []).flatMap((tags) => Object.entries(tags).filter(([key]) => keys.has(key.toLowerCase())));
  const others = [...new Set(pairs.map(([key, value]) => tagText(key, value)))].filter((text) => !asked.has(text));
  const isSameWords = (text: string): boolean => askedInAnyCase.has(text.toLowerCase());
  const ranked = others.sort().sort((a, b) => Number(isSameWords(b)) - Number(isSameWords(a)));
  return ranked.length > 0 ? ranked.slice(0, MOST_NEAR_MISSES) : undefined;
}

/** What `--must-exist` makes of a target that found nothing. */
export function mustExistBlocker({ target, cloud }: Choice, { filter, lookedIn: place }: Absent): Blocker {
  return {
    address: formatAddress({ ...target, scope: target.isOneOfMany ? parseAddress(target.text).scope : cloud.scope }),
    code: "not-found",
    reason: filter ? `nothing matches ${filter} in ${place}` : `it was not found in ${place}`,
    remedy: "Check the spelling, the scope and the credentials, or leave out --must-exist.",
  };
}
