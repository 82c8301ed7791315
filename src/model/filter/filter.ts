// What a request selects by, besides ids.
import { isEveryScope } from "../address.ts";
import { parseDuration } from "../duration.ts";
import { parseEach } from "../parse-each.ts";
import type { TagFilter } from "../resource.ts";
import { type Expression, onlyExcludes, parseExpression, type Requirement } from "./expression.ts";
import { type Glob, parseGlob } from "./glob.ts";

/** The keys of a request that say which resources of a scope are meant. Every key that is set must match. */
export interface FilterKeys {
  /** Every key must match. An empty value matches a plain tag that has none. */
  readonly tags?: Readonly<Record<string, string>>;
  /** Tags or labels, in kubectl's selector grammar. Any one may match. */
  readonly selectors?: readonly string[];
  /** Patterns such as `ci-*`. Any one may match. */
  readonly names?: readonly string[];
  /** The least age, such as `7d`. An unknown age is never old. */
  readonly olderThan?: string;
  /** The tag that holds an expiry, which must have passed: an ISO date or time, or a duration from creation. */
  readonly expired?: string;
  /** Selectors. What any one matches is protected as by `keep`. */
  readonly except?: readonly string[];
}

export interface Filter {
  readonly tags: TagFilter | undefined;
  readonly selectors: readonly Expression[];
  readonly names: readonly Glob[];
  readonly olderThanMs: number | undefined;
  readonly expiryKey: string | undefined;
  readonly exceptions: readonly Expression[];
  /** Nobody is taken to have seen what it selects, so the stricter rules under `planner/sweep` hold. */
  readonly isSweep: boolean;
}

/** Providers give an annotation as a tag under this prefix. */
export const ANNOTATION = "annotation:";

export const tagText = (key: string, value: string): string => (value === "" ? key : `${key}=${value}`);

/** The first key in use that cannot go with a named target. */
export function sweepingKeyIn(keys: FilterKeys): "selectors" | "names" | "olderThan" | "expired" | undefined {
  return (["selectors", "names", "olderThan", "expired"] as const).find((key) => keys[key]?.length);
}

/** Throws InputError for a selector or a pattern that cannot be read. */
export function filterOf(keys: FilterKeys & { readonly targets?: readonly string[] }): Filter {
  const { targets = [], olderThan, except = [] } = keys;
  const tags = Object.entries(keys.tags ?? {});
  // A native id such as i-0abc has a digit, and an address has a slash before its id.
  const namesNothing = targets.every((text) => /^[a-z-]+(@[^:/]+)?(:[^:/]+)?$/.test(text));
  return {
    tags: tags.length > 0 ? Object.fromEntries(tags.map(([key, value]) => [key, [value]])) : undefined,
    selectors: parseEach("selectors", keys.selectors, parseExpression),
    names: parseEach("names", keys.names, parseGlob),
    olderThanMs: olderThan === undefined ? undefined : parseDuration(olderThan),
    expiryKey: keys.expired,
    exceptions: parseEach("except", keys.except, parseExpression),
    isSweep: sweepingKeyIn(keys) !== undefined || targets.some(isEveryScope) || (except.length > 0 && namesNothing),
  };
}

/** The same as flags, each with its value. */
export function filterFlags({ tags = {}, selectors, names, olderThan, expired, except }: FilterKeys): string[][] {
  const each = (flag: string, values: string | readonly string[] = []): string[][] =>
    [values].flat().map((value) => [flag, value]);
  return [
    ...Object.entries(tags).map(([key, value]) => ["--tag", tagText(key, value)]),
    ...each("--selector", selectors),
    ...each("--name", names),
    ...each("--older-than", olderThan),
    ...each("--expired", expired),
    ...each("--except", except),
  ];
}

/** Every resource that has a name has one of these, so to ask for the key alone is `--name '*'`. */
const NAME_KEYS = ["Name", "kubernetes.io/metadata.name", "kubernetes.io/hostname"];
/** Every node has these, and most clusters have only one value for each. */
const PLATFORM_KEY = /^(beta\.)?kubernetes\.io\/(os|arch)$/;

function narrows(requirement: Requirement): boolean {
  const { key, operator } = requirement;
  return !onlyExcludes(requirement) && !PLATFORM_KEY.test(key) && !(operator === "exists" && NAME_KEYS.includes(key));
}

/** Whether some tag or name is asked for, and not merely ruled out. */
export function hasPattern({ tags, selectors, names }: Filter): boolean {
  const asksForTag = ({ requirements }: Expression): boolean => requirements.some(narrows);
  return (
    tags !== undefined ||
    (selectors.length > 0 && selectors.every(asksForTag)) ||
    (names.length > 0 && !names.some(({ isUniversal }) => isUniversal))
  );
}
