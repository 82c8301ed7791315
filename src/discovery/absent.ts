// What a plan says about a target or a filter that found nothing.
import type { View } from "../access/view.ts";
import { formatAddress, parseAddress } from "../model/address.ts";
import { filterFlags, tagText } from "../model/filter/filter.ts";
import type { Absent, Blocker } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import { namesOf } from "../model/selector.ts";
import { command } from "../model/text.ts";
import { MOST_TYPED_TARGETS, withoutHint } from "./nothing-found.ts";
import { type Choice, lookedIn } from "./resolve.ts";
import { kindsSelected } from "./targets.ts";

const MOST_NEAR_MISSES = 8;
const GENERATED_ID = /[0-9a-f]{8}/;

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

/** The tags or the names that are nearly what was asked for. They cost a list, so ask only if nothing was found. */
export async function nearMissesOf(
  choice: Choice,
  request: TeardownRequest,
  view: View,
): Promise<string[] | undefined> {
  const near = await (choice.target.id === undefined ? nearTags : nearNames)(choice, request, view);
  return near.length > 0 ? near.slice(0, MOST_NEAR_MISSES) : undefined;
}

const loosely = (name: string): string => name.toLowerCase().replace(/[-_. ]/g, "");

/** The same name in another letter case, or with other separators. What nobody typed is spared the list. */
async function nearNames({ cloud, kind, target }: Choice, request: TeardownRequest, view: View): Promise<string[]> {
  const { id = "" } = target;
  const isTyped = !GENERATED_ID.test(id) && request.targets.length <= MOST_TYPED_TARGETS;
  // Where no name can have a capital, as in Kubernetes, such a slip has been refused already.
  if (!isTyped || !kind?.selectedBy?.includes("name") || kind.whyNoSuchId?.(id.toUpperCase())) return [];
  const all = (await cloud.select(kind, {}, view).catch(withoutHint)) ?? [];
  const names = new Set(all.flatMap(({ resource }) => namesOf(resource)));
  return [...names].filter((name) => name !== id && loosely(name) === loosely(id)).sort();
}

/** The same tag in another letter case first, and then the same key with other values. */
async function nearTags({ cloud, target }: Choice, request: TeardownRequest, view: View): Promise<string[]> {
  const wanted = Object.entries(request.tags ?? {});
  if (wanted.length === 0 || target.isOneOfMany || !cloud.session.tagsInUse) return [];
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
  return others.sort().sort((a, b) => Number(isSameWords(b)) - Number(isSameWords(a)));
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
