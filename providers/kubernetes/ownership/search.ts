// For checks: the few objects of any resource that concern a step, from lists that are current and that all checks share.
import { hasProtectTag, PROTECT_TAG } from "../../../src/model/index.ts";
import type { ApiResource } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type Keys, MOST_CHECK_AGE_MS } from "../cluster/watched-list.ts";
import type { KubeObject } from "../objects/shapes.ts";
import { type Contents, contentsFrom, EVERY_NAMESPACE, type Place, unlessUndefined } from "./contents.ts";

const ownerUidsOf = ({ metadata }: KubeObject): string[] => (metadata.ownerReferences ?? []).map(({ uid }) => uid);

const BY_FAMILY: Keys<KubeObject> = {
  name: "own or owner's uid",
  keysOf: (object) => [object.metadata.uid, ...ownerUidsOf(object)],
};
const BY_PROTECTION: Keys<KubeObject> = {
  name: "protection",
  keysOf: ({ metadata }) =>
    hasProtectTag(metadata.labels) || hasProtectTag(metadata.annotations) ? [PROTECT_TAG] : [],
};

async function search(
  context: KubernetesContext,
  place: Place,
  index: Keys<KubeObject>,
  keys: readonly string[],
): Promise<Contents> {
  const namespace = place === EVERY_NAMESPACE ? undefined : place;
  const find = async (resource: ApiResource): Promise<KubeObject[]> => {
    const list = await context.client.currentMetadata(context, resource, namespace);
    return [...new Set(keys.flatMap((key) => list.find(index, key)))];
  };
  const discovery = await context.client.discoveryWithin(context, MOST_CHECK_AGE_MS);
  return contentsFrom(context, discovery, place, (resource) => unlessUndefined(find(resource)));
}

/** These owners' dependents, and the other owners that those have. */
export async function familiesIn(context: KubernetesContext, place: Place, uids: readonly string[]): Promise<Contents> {
  const found = await search(context, place, BY_FAMILY, uids);
  const dependents = uids.flatMap((uid) => found.dependents.get(uid) ?? []);
  const all = new Set([...uids, ...dependents.flatMap(({ object }) => ownerUidsOf(object))]);
  return all.size > new Set(uids).size ? search(context, place, BY_FAMILY, [...all]) : found;
}

export function protectedIn(context: KubernetesContext, place: Place): Promise<Contents> {
  return search(context, place, BY_PROTECTION, [PROTECT_TAG]);
}
