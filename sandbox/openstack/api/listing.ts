import { compareText } from "../../../src/model/text.ts";
import type { Row } from "../cloud/records.ts";
import { type Call, refuse } from "./service.ts";

export interface Page<T> {
  readonly rows: readonly T[];
  /** The URL of the next page, if there may be one. */
  readonly next?: URL;
}

export interface Paging<T> {
  readonly order: (a: T, b: T) => number;
  /** Finds the marker's row, or refuses as this API does. */
  marked(marker: string): T;
}

export const newestFirst = (a: Row, b: Row): number => b.serial - a.serial;
export const byId = (a: Row, b: Row): number => compareText(a.id, b.id);

/** A full page has a next link even when nothing follows, so the last page may be empty. */
export function pageOf<T extends Row>(call: Call, matching: T[], { order, marked }: Paging<T>): Page<T> {
  const { query, distortion, state } = call;
  const asked = Number(query.get("limit") ?? 0);
  if (!Number.isInteger(asked) || asked < 0) refuse(400, "limit param must be an integer of 0 or more", "BadRequest");
  const marker = query.get("marker");
  const last = marker ? marked(marker) : undefined;
  // Pages that shift: a first page ends early, and a later one repeats the end of the page before it.
  const shifted = distortion === "shift";
  const ahead = last ? matching.filter((row) => order(row, last) >= (shifted ? 0 : 1)) : matching;
  const most = Math.min(asked || state.settings.pageSize, state.settings.pageSize);
  const size = shifted && !last && ahead.length > 1 ? Math.min(most, Math.ceil(ahead.length / 2)) : most;
  const rows = firstInOrder(ahead, size, order);
  const end = rows[size - 1];
  const next = end && new URL(call.url);
  if (end) next?.searchParams.set("marker", end.id);
  return { rows: omitting(call, rows), next };
}

/** Sorts only the rows that may still be among the first, since a page is a small part of a large list. */
function firstInOrder<T>(rows: readonly T[], count: number, order: (a: T, b: T) => number): T[] {
  const best: T[] = [];
  let bar: T | undefined;
  for (const row of rows) {
    if (bar !== undefined && order(row, bar) > 0) continue;
    if (best.push(row) < 2 * count) continue;
    best.sort(order).length = count;
    bar = best[count - 1];
  }
  return best.sort(order).slice(0, count);
}

/** Applies the `omit` fault. */
export function omitting<T extends Row>(call: Call, rows: readonly T[]): readonly T[] {
  return call.distortion === "omit" ? call.state.world.omitOne(rows, (row) => row.id) : rows;
}

/** `{ <key>: [...], <key>_links: [...] }`. */
export function linked<T>(key: string, { rows, next }: Page<T>, view: (row: T) => object): object {
  return { [key]: rows.map(view), [`${key}_links`]: next && [{ rel: "next", href: next.href }] };
}

export const TAG_FILTERS = ["tags", "tags-any", "not-tags", "not-tags-any"];

export function tagsIn(query: URLSearchParams, name: string): string[] | undefined {
  return query.has(name) ? query.getAll(name).flatMap((value) => value.split(",")) : undefined;
}

/** The four tag filters that Nova, Neutron and Octavia share. */
export function tagTest(query: URLSearchParams): (row: Row) => boolean {
  const [all, any, notAll, notAny] = TAG_FILTERS.map((name) => tagsIn(query, name));
  return ({ tags }) => {
    const has = (tag: string): boolean => tags.includes(tag);
    return (all?.every(has) ?? true) && (any?.some(has) ?? true) && !notAll?.every(has) && !notAny?.some(has);
  };
}

/** The values of those of these filters that the query has. */
export function wantedIn(query: URLSearchParams, names: readonly string[]): Record<string, string[]> {
  return Object.fromEntries(names.filter((name) => query.has(name)).map((name) => [name, query.getAll(name)]));
}

/** Tests fields for equality. One that a row does not store is read from its view. */
export function fieldTest<T extends Row>(
  wanted: Readonly<Record<string, readonly string[]>>,
  view: (row: T) => object,
): (row: T) => boolean {
  const filters = Object.entries(wanted).map(([name, values]) => [name, new Set(values)] as const);
  const among = (value: unknown, values: ReadonlySet<string>): boolean => {
    if (Array.isArray(value)) return value.some((each) => values.has(each));
    if (typeof value === "boolean") return [...values].some((each) => each.toLowerCase() === String(value));
    return value !== null && value !== undefined && values.has(String(value));
  };
  return (row) => filters.every(([name, values]) => among(Reflect.get(name in row ? row : view(row), name), values));
}
