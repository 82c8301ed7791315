/** Adds to the list that a map holds under a key. */
export function addTo<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

/** One item for each key: the last, in the place of the first. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** The value under a key, made and stored on first use. */
export function obtain<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** These items, and all that `next` leads to from them. */
export function closure<T>(start: Iterable<T>, next: (item: T) => Iterable<T> | undefined): Set<T> {
  const reached = new Set(start);
  for (const item of reached) for (const each of next(item) ?? []) reached.add(each);
  return reached;
}

/** Shares one attempt among callers, and forgets it if it fails. */
export function remember<T>(memory: Map<string, Promise<T>>, key: string, attempt: () => Promise<T>): Promise<T> {
  return obtain(memory, key, () =>
    attempt().catch((error) => {
      memory.delete(key);
      throw error;
    }),
  );
}
