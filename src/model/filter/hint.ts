import type { Hint } from "../selector.ts";
import { type Expression, onlyExcludes, type Requirement } from "./expression.ts";
import { ANNOTATION, type Filter, hasPattern } from "./filter.ts";

/** How one list of a kind may be narrowed, and still hold all that the filter matches. */
export function hintOf(filter: Filter): Hint {
  const { tags, selectors, expiryKey } = filter;
  if (tags) return { tags };
  const asked = ({ requirements }: Expression): Requirement[] =>
    requirements.filter((each) => !onlyExcludes(each) && !each.key.startsWith(ANNOTATION));
  const [first = []] = selectors.map(asked);
  const shared = first
    .map(({ key }) => selectors.flatMap((selector) => asked(selector).find((each) => each.key === key) ?? []))
    .filter(({ length }) => length === selectors.length);
  const exact = shared.find((all) => all.every(({ operator }) => operator === "in"));
  if (exact?.[0]) return { tags: { [exact[0].key]: [...new Set(exact.flatMap(({ values }) => values))] } };
  const tagKey = shared[0]?.[0]?.key ?? (hasPattern(filter) ? undefined : expiryKey);
  return tagKey === undefined ? {} : { tagKey };
}
