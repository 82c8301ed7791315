import type { Cluster } from "../cluster.ts";
import { type KubeObject, keyOf, uidOf } from "../objects.ts";

/** Deletes, in the background, what has lost all its owners, and the objects of a definition that has gone. */
export function runGarbageCollector(cluster: Cluster): void {
  const { store, registry } = cluster;
  const living = new Set<string>();
  const isOrphan = ({ metadata }: KubeObject): boolean => !metadata.ownerReferences?.some(({ uid }) => living.has(uid));

  const collect = cluster.queue((uid) => {
    for (const { type, object } of store.find(`owner:${uid}`)) if (isOrphan(object)) registry.delete(type, object);
  });
  const undefine = cluster.queue((type) => {
    for (const object of store.list(type)) store.remove(type, object);
    registry.catalog.forget(type);
  });

  store.listen(({ after, object }) => {
    if (after) living.add(uidOf(object));
    else if (living.delete(uidOf(object))) collect(uidOf(object));
  });
  cluster.on("customresourcedefinitions", ({ after, object }) => {
    if (after) registry.catalog.define(after);
    else undefine(keyOf(object));
  });
}
