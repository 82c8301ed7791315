// The keys of the tags that lead a later run back to a part. They stay in clouds between runs, so they must not change.
import { digest } from "./digest.ts";

/** Every tag of teardown's own begins with it: each mark, and the tag that protects. */
export const OWN_TAG_PREFIX = "teardown-";

export const OWNER_MARK = "teardown-owner";
/** For what `--include` brought in, so that a later run without that flag leaves it. */
export const WITH_MARK = "teardown-with";
/** For an owner that was given by name or by filter, since a later run cannot learn its id. */
export const SELECTION_MARK = "teardown-selection";
/** In a sweep: the selected resource that it goes with, as `<kind>.<id>`. */
export const ROOT_MARK = "teardown-for";
/** For what its owner asked to keep, since a later run cannot ask an owner that has gone. */
export const RETAINED_MARK = "teardown-retained";

/** An id as a mark has it: short and plain enough for every cloud's tags. */
export function markValue(id: string): string {
  return /^[\w.-]{1,40}$/.test(id) ? id : digest(id);
}

/** Other accounts may have a cluster of this name, and an administrator's search for marks covers those too. */
export function ownerIdOfSet(account: string, kind: string, id: string): string {
  return `${account}/${kind}/${id}`;
}
