// Whether a resource's tags and name meet a filter. Whether its time has come is in timing.ts.

import { OWN_TAG_PREFIX } from "../mark-keys.ts";
import type { Resource } from "../resource.ts";
import { isSelectable, type Seen } from "../seen.ts";
import { type Expression, isMet, onlyExcludes } from "./expression.ts";
import { ANNOTATION, type Filter, hasPattern, tagText } from "./filter.ts";
import { matchesGlob } from "./glob.ts";

function valuesOf({ tags = {}, valuesOfTag }: Resource, key: string): readonly string[] {
  return valuesOfTag?.(key) ?? (Object.hasOwn(tags, key) ? [tags[key] ?? ""] : []);
}

/** For what saves a resource, a key counts in any letter case, and as an annotation too. */
export function valuesLike(resource: Resource, key: string): string[] {
  const wanted = [key.toLowerCase(), `${ANNOTATION}${key}`.toLowerCase()];
  const keys = Object.keys(resource.tags ?? {}).filter((each) => wanted.includes(each.toLowerCase()));
  return keys.flatMap((each) => valuesOf(resource, each));
}

export function expiriesOf(resource: Resource, key: string): string[] {
  return [key, `${ANNOTATION}${key}`].flatMap((each) => valuesOf(resource, each));
}

function meets(resource: Resource, { requirements }: Expression): boolean {
  return requirements.every((requirement) => isMet(requirement, valuesOf(resource, requirement.key)));
}

/** The flags that its tags and name match, whatever its age. Undefined if it fails any. */
export function matchOf(filter: Filter, resource: Resource): string[] | undefined {
  const { tags, selectors, names, expiryKey } = filter;
  const has = ([key, values]: [string, readonly string[]]): boolean =>
    isMet({ key, operator: "in", values }, valuesOf(resource, key));
  if (!Object.entries(tags ?? {}).every(has)) return undefined;
  if (expiryKey && !hasPattern(filter) && expiriesOf(resource, expiryKey).length === 0) return undefined;
  const selector = selectors.find((each) => meets(resource, each));
  const glob = names.find((each) => !!resource.name && matchesGlob(each, resource.name));
  if ((selectors.length > 0 && !selector) || (names.length > 0 && !glob)) return undefined;
  return [
    ...Object.entries(tags ?? {}).map(([key, [value = ""]]) => `--tag ${tagText(key, value)}`),
    ...(selector ? [`--selector ${selector.text}`] : []),
    ...(glob ? [`--name ${glob.text}`] : []),
  ];
}

/** Why `--except` protects it, if it does. Whoever tags something `Keep=True` means `keep=true`. */
export function exceptionFor(
  filter: Filter,
  seen: Pick<Seen, "kind" | "resource">,
  isPart = (): boolean => false,
): string | undefined {
  const { resource } = seen;
  const lower = (texts: readonly string[]): string[] => texts.map((text) => text.trim().toLowerCase());
  const meetsInAnyCase = ({ requirements }: Expression): boolean =>
    requirements.every((each) => isMet({ ...each, values: lower(each.values) }, lower(valuesLike(resource, each.key))));
  // Every attachment, and every untagged part such as a root disk, would meet `team!=web`. Those follow their owners.
  const isUntagged = (): boolean => Object.keys(resource.tags ?? {}).every((key) => key.startsWith(OWN_TAG_PREFIX));
  const applies = ({ requirements }: Expression): boolean =>
    !requirements.every(onlyExcludes) || (isSelectable(seen) && !(isUntagged() && isPart()));
  const exception = filter.exceptions.find((each) => (meets(resource, each) || meetsInAnyCase(each)) && applies(each));
  return exception && `it matches --except ${exception.text}`;
}
