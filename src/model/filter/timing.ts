// Whether a resource's time has come, by `--older-than` and `--expired`. Reasons give moments and never ages, so that
// the same world gives the same plan.
import { formatDuration } from "../duration.ts";
import { formatMoment } from "../moment.ts";
import { tagCalled } from "../resource.ts";
import type { Seen } from "../seen.ts";
import { parseExpiry } from "./expiry.ts";
import type { Filter } from "./filter.ts";
import { expiriesOf, matchOf, valuesLike } from "./matching.ts";

/** When a resource's age began. */
export interface Birth {
  readonly at: number;
  /** Set where the resource has no creation time of its own: what it is as old as. */
  readonly like?: string;
}

export interface Timing {
  /**
   * - `due`: its time has come.
   * - `early`: its time comes at `dueAt`.
   * - `unreadable`: it has an expiry that cannot be read.
   * - `unset`: it has no expiry.
   * - `undated`: the answer depends on its age, which is not known.
   */
  readonly state: "due" | "early" | "unreadable" | "unset" | "undated";
  readonly reason: string;
  readonly dueAt?: number;
}

const UNDATED: Timing = {
  state: "undated",
  reason: "its age is unknown, since neither it nor anything selected in it has a creation time",
};

export function ownBirthOf({ resource: { createdAt } }: Seen): Birth | undefined {
  return createdAt ? { at: createdAt } : undefined;
}

/** What a plan worked out for a resource with no creation time. The resources that showed it may be gone by now. */
export function recordedBirthOf({ datesFrom }: { readonly datesFrom?: number } = {}): Birth | undefined {
  return datesFrom === undefined ? undefined : { at: datesFrom, like: "what the plan found in it" };
}

function sinceWhen({ at, like }: Birth): string {
  const since = `dates from ${formatMoment(at)}`;
  return like ? `it has no creation time, so it is as old as ${like}, which ${since}` : `it ${since}`;
}

export function byAge({ olderThanMs }: Filter, { at: now }: Seen, birth: Birth | undefined): Timing[] {
  if (olderThanMs === undefined) return [];
  if (!birth) return [UNDATED];
  const dueAt = birth.at + olderThanMs;
  const [state, comparison] = dueAt <= now ? (["due", "more"] as const) : (["early", "less"] as const);
  return [{ state, dueAt, reason: `${sinceWhen(birth)}, ${comparison} than ${formatDuration(olderThanMs)} ago` }];
}

/** One timing for each value, since someone who extends an expiry may add a tag and leave the old one. */
export function byExpiry({ expiryKey: key }: Filter, { resource, at: now }: Seen, birth: Birth | undefined): Timing[] {
  if (key === undefined) return [];
  const exact = expiriesOf(resource, key);
  const timings = [...new Set([...exact, ...valuesLike(resource, key)])].map((value): Timing => {
    const [tag, expiry] = [`${key}=${value.slice(0, 80)}`, parseExpiry(value)];
    if (!expiry)
      return { state: "unreadable", reason: `its expiry, ${tag}, is not an ISO date or time, or a duration` };
    const dueAt = "at" in expiry ? expiry.at : birth && birth.at + expiry.afterMs;
    if (dueAt === undefined) return UNDATED;
    const how = birth && "afterMs" in expiry ? `${tag}, and ${sinceWhen(birth)}` : tag;
    const [state, verb] = dueAt <= now ? (["due", "expired"] as const) : (["early", "expires"] as const);
    return { state, dueAt, reason: `it ${verb} at ${formatMoment(dueAt)} (${how})` };
  });
  return exact.length > 0 ? timings : [...timings, { state: "unset", reason: `it has no ${tagCalled(key, resource)}` }];
}

const GRAVEST_FIRST = ["unreadable", "unset", "early", "undated"] as const;

/** The timing that decides. With no condition on time, everything is due. */
export function timingOf(filter: Filter, seen: Seen, birth = ownBirthOf(seen)): Timing {
  const all = [...byExpiry(filter, seen, birth), ...byAge(filter, seen, birth)];
  const latestFirst = all.toSorted((a, b) => (b.dueAt ?? 0) - (a.dueAt ?? 0));
  const [against] = GRAVEST_FIRST.flatMap((state) => latestFirst.filter((each) => each.state === state));
  return against ?? { state: "due", reason: all.map(({ reason }) => reason).join(", and ") };
}

export function goesByTime({ olderThanMs, expiryKey }: Filter): boolean {
  return olderThanMs !== undefined || expiryKey !== undefined;
}

/** Whether the filter selects this resource. A request with named targets alone selects nothing in this way. */
export function selects(filter: Filter, seen: Seen, birth?: Birth): boolean {
  if (!filter.isSweep && !filter.tags) return false;
  return matchOf(filter, seen.resource) !== undefined && timingOf(filter, seen, birth).state === "due";
}
