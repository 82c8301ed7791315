// A sweep runs every night under the same marks. What it once marked must not go after its owner has been saved.
import type { Cloud } from "../access/cloud.ts";
import type { Discovery } from "../discovery/discovery.ts";
import { Interest } from "../discovery/walk.ts";
import type { Address } from "../model/address.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { leadOnMarks } from "./marks.ts";

function rootOn({ resource }: Seen, cloud: Cloud): Address | undefined {
  const [, kind = "", id = ""] = /^([^.]+)\.(.+)$/.exec(leadOnMarks(resource.tags).root ?? "") ?? [];
  return cloud.provider.kinds.some(({ name }) => name === kind) ? cloud.address(kind, id) : undefined;
}

/** Leaves out what was marked for the sake of a resource that still exists, and is no longer selected. */
export async function withoutReprieved(
  marked: readonly Seen[],
  cloud: Cloud,
  { clouds, view, walk }: Discovery,
): Promise<Seen[]> {
  const roots = marked.map((seen) => rootOn(seen, cloud));
  const unselected = roots.flatMap((root) => (root && !walk.has(root, Interest.candidate) ? root : []));
  const answers = await clouds.readAll(new Set(unselected), view);
  return marked.filter((_, index) => !isSeen(answers.get(roots[index] ?? "")));
}
