import type { Clock } from "../../../src/model/clock.ts";
import { obtain } from "../../../src/model/collections.ts";
import type { Row } from "./records.ts";

/** Field names with the values wanted of each. Any one value matches. */
export type Wanted = Readonly<Record<string, readonly string[] | undefined>>;

/** Rows by id, with an index on each field that lists are filtered by. An array is indexed by each element. */
export class Table<T extends Row> {
  readonly #rows = new Map<string, T>();
  readonly #indexes = new Map<string, Map<unknown, Set<T>>>();
  readonly #clock: Clock;

  constructor(clock: Clock, indexed: readonly (keyof T & string)[] = []) {
    this.#clock = clock;
    for (const field of ["project_id", "name", "tags", ...indexed]) this.#indexes.set(field, new Map());
  }

  get size(): number {
    return this.#rows.size;
  }

  get(id: string | null | undefined): T | undefined {
    return id ? this.#rows.get(id) : undefined;
  }

  has(id: string): boolean {
    return this.#rows.has(id);
  }

  all(): T[] {
    return [...this.#rows.values()];
  }

  /** The rows whose field is, or holds, this value. Oldest first. */
  where(field: keyof T & string, value: string): T[] {
    const index = this.#indexes.get(field);
    const rows = index ? [...(index.get(value) ?? [])] : this.all().filter((row) => keysOf(row, field).includes(value));
    return rows.sort((a, b) => a.serial - b.serial);
  }

  /** The fewest rows that any one index can narrow a query to. The caller still applies every filter. */
  candidates(wanted: Wanted): T[] {
    if (wanted.id) return [...new Set(wanted.id)].flatMap((id) => this.#rows.get(id) ?? []);
    let best: Set<T>[] | undefined;
    let bestSize = this.#rows.size;
    for (const [field, values] of Object.entries(wanted)) {
      const index = this.#indexes.get(field);
      if (!index || !values) continue;
      const sets = values.map((value) => index.get(value) ?? new Set<T>());
      const size = sets.reduce((sum, set) => sum + set.size, 0);
      if (size < bestSize) [best, bestSize] = [sets, size];
    }
    if (best?.length === 1) return [...(best[0] ?? [])];
    return best ? [...new Set(best.flatMap((set) => [...set]))] : this.all();
  }

  /** Returns the stored row, which later changes show through. */
  add(fields: T): T {
    // Objects built by spreading each get a shape of their own, which makes every scan several times slower.
    const row = Object.assign({}, fields);
    this.#rows.set(row.id, row);
    this.#index(row, this.#indexes.keys());
    return row;
  }

  /** The only way to change a row, since it keeps the indexes and the revision right. */
  update(row: T, change: Partial<T>): void {
    if (this.#rows.get(row.id) !== row) return;
    this.#unindex(row, Object.keys(change));
    Object.assign(row, change, { revision_number: row.revision_number + 1, updatedAt: this.#clock.now() });
    this.#index(row, Object.keys(change));
  }

  remove(row: T): void {
    if (this.#rows.delete(row.id)) this.#unindex(row, this.#indexes.keys());
  }

  #index(row: T, fields: Iterable<string>): void {
    for (const field of fields) {
      const index = this.#indexes.get(field);
      if (index) for (const key of keysOf(row, field)) obtain(index, key, () => new Set<T>()).add(row);
    }
  }

  #unindex(row: T, fields: Iterable<string>): void {
    for (const field of fields) for (const key of keysOf(row, field)) this.#indexes.get(field)?.get(key)?.delete(row);
  }
}

function keysOf(row: Row, field: string): readonly unknown[] {
  const value = row[field as keyof Row];
  return Array.isArray(value) ? value : [value];
}
