import { addTo } from "../../src/model/collections.ts";

export function chunks<T>(items: readonly T[], size: number): T[][] {
  const result: T[][] = [];
  for (let start = 0; start < items.length; start += size) result.push(items.slice(start, start + size));
  return result;
}

/** Reads in batches of at most `size` distinct values. No values means no request: to most APIs it means everything. */
export async function inChunks<T, R>(
  items: readonly T[],
  size: number,
  read: (chunk: T[]) => Promise<readonly R[]>,
): Promise<R[]> {
  return (await Promise.all(chunks([...new Set(items)], size).map(read))).flat();
}

export { addTo, groupBy, obtain, uniqueBy } from "../../src/model/collections.ts";

/** Groups values under every key that they have, and answers with an empty list for any other key. */
export function indexBy<T>(
  values: readonly T[],
  keysOf: (value: T) => readonly (string | null | undefined)[],
): (key: string) => T[] {
  const index = new Map<string | null | undefined, T[]>();
  for (const value of values) for (const key of new Set(keysOf(value))) addTo(index, key, value);
  return (key) => index.get(key) ?? [];
}

export function idsOf(records: readonly { readonly id: string }[]): string[] {
  return records.map(({ id }) => id);
}

export function mapValues<T, U>(record: Readonly<Record<string, T>>, map: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}
