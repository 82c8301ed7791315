import { InputError } from "../../index.ts";
import { parseDuration } from "../../model/duration.ts";
import type { FilterKeys } from "../../model/filter/filter.ts";
import type { FilterFlags } from "../flags.ts";
import { durationFlag, joined, withTagFlags } from "./values.ts";

/** A filter's flags, added to a spec's keys. A key that neither gives is undefined. */
export function withFilterFlags(spec: FilterKeys = {}, flags: FilterFlags): FilterKeys {
  const ageMs = durationFlag("--older-than", flags.olderThan);
  // Any one selector may match, so one more would widen what the spec selects, where people expect it to narrow it.
  const widening =
    (spec.selectors && flags.selector && "--selector") ||
    (spec.names && flags.name && "--name") ||
    (spec.expired && flags.expired && flags.expired !== spec.expired && "--expired") ||
    (spec.olderThan && ageMs !== undefined && ageMs < parseDuration(spec.olderThan) && "--older-than");
  if (widening)
    throw new InputError(
      "bad-filter",
      `${widening} would add to what the spec selects, and not narrow it. Change the spec, or narrow it with --tag or --except.`,
    );
  return {
    tags: withTagFlags(spec.tags, flags.tag),
    selectors: flags.selector ?? spec.selectors,
    names: flags.name === undefined ? spec.names : [flags.name].flat(),
    olderThan: flags.olderThan ?? spec.olderThan,
    expired: flags.expired ?? spec.expired,
    except: joined(spec.except, flags.except),
  };
}
