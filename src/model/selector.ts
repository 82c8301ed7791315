import { matchesTags, type Resource, type TagFilter } from "./resource.ts";

/** What is wrong with a resource, if anything is. */
export interface Diagnosis {
  /** The id of the resource. */
  readonly about: string;
  /**
   * - `stale`: it has outlived what it was for, so `--stale` selects it.
   * - `broken`: it is stuck or has failed, which only `scan` reports.
   * - `idle`: nothing uses it. `scan` reports that, unless a cluster or controller still knows the resource.
   */
  readonly trouble: "stale" | "broken" | "idle";
  readonly evidence: string;
  /** When the evidence began to hold, by the cloud's clock, if that is known. `--stale-after` and `scan` go by it. */
  readonly since?: number;
  /** The goal by which `free` ends the trouble, if there is one that loses nothing. Default for `stale`: `deleted`. */
  readonly cure?: string;
  /** The cure is for a target of `free` alone, and not for what merely holds one. */
  readonly onlyIfNamed?: boolean;
  /** Set if deleting it is not the answer: what is. */
  readonly instead?: string;
}

/** Which resources are wanted. Every key that is set must match. */
export interface Selector {
  /** Any one of these, as the name or an alias. */
  readonly names?: ReadonlySet<string>;
  /** This, as the id, the name or an alias. */
  readonly knownAs?: string;
  readonly tags?: TagFilter;
  /** `stale`, or any trouble at all. */
  readonly trouble?: "stale" | "any";
  /** Replaces the hint that follows from the other keys, and must cover all that they match. */
  readonly hint?: Hint;
}

/** How a listing may be narrowed. At most one key is set, and with none everything is wanted. */
export interface Hint {
  readonly names?: readonly string[];
  readonly tags?: TagFilter;
  /** Only what has this tag, with any value. */
  readonly tagKey?: string;
  /** Only what `diagnose` may find `stale`, or may find any trouble with. */
  readonly trouble?: "stale" | "any";
}

export function hintFor({ names, tags, trouble, hint }: Selector): Hint {
  if (trouble) return { trouble };
  if (hint) return hint;
  return names ? { names: [...names] } : { tags };
}

/** One hint that covers all of these, which differ only in their names or their tags' values. */
export function unionOf(hints: readonly Hint[]): Hint {
  const [first = {}] = hints;
  const all = (valuesOf: (hint: Hint) => readonly string[] | undefined): string[] => [
    ...new Set(hints.flatMap((hint) => valuesOf(hint) ?? [])),
  ];
  if (first.names) return { names: all(({ names }) => names) };
  const keys = Object.keys(first.tags ?? {}).sort();
  return first.tags ? { tags: Object.fromEntries(keys.map((key) => [key, all(({ tags }) => tags?.[key])])) } : first;
}

export function namesOf({ name, aliases = [] }: Resource): string[] {
  return [...new Set(name === undefined ? aliases : [name, ...aliases])];
}

/** Pure. Nothing is selected on a cloud's word, since some APIs answer a filter that they do not know with everything. */
export function matches(selector: Selector, resource: Resource, diagnosis?: Diagnosis): boolean {
  const { names, knownAs, tags, trouble } = selector;
  return (
    (!names || namesOf(resource).some((name) => names.has(name))) &&
    (knownAs === undefined || knownAs === resource.id || namesOf(resource).includes(knownAs)) &&
    (!tags || matchesTags(resource.tags, tags)) &&
    (!trouble || (trouble === "any" ? diagnosis !== undefined : diagnosis?.trouble === trouble))
  );
}
