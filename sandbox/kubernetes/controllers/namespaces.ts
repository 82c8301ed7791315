import { groupBy } from "../../../src/model/collections.ts";
import { unavailableApis } from "../api/discovery.ts";
import type { Cluster } from "../cluster.ts";
import { type Condition, isDeleting, keyOf } from "../objects.ts";

function tally(names: readonly string[], word: (name: string, count: number) => string): string {
  return [...groupBy(names, (name) => name)]
    .map(([name, { length }]) => word(name, length))
    .sort()
    .join(", ");
}

function condition(type: string, problem: string, bad: [reason: string, lead: string], good: string): Condition {
  const [reason, lead] = bad;
  return problem
    ? { type, status: "True", reason, message: `${lead}: ${problem}` }
    : { type, status: "False", reason: good };
}

/** Empties each Terminating namespace, says what is left, and lets it go only when nothing can be. */
export function runNamespaceController(cluster: Cluster): void {
  const { store, registry } = cluster;

  const empty = (name: string): void => {
    if (!isDeleting(store.get("namespaces", name))) return;
    for (const { type, object } of store.find(`namespace:${name}`)) registry.delete(type, object);
    const left = store.find(`namespace:${name}`);
    const content = tally(
      left.map(({ type }) => registry.catalog.type(type)).map(({ plural, group }) => `${plural}.${group}`),
      (resource, count) => `${resource} has ${count} resource instances`,
    );
    const finalizers = tally(
      left.flatMap(({ object }) => object.metadata.finalizers ?? []),
      (finalizer, count) => `${finalizer} in ${count} resource instances`,
    );
    const apis = unavailableApis(registry);
    const failures = tally(apis, (api) => `${api}: stale GroupVersion discovery: ${api}`);
    const undiscovered = `Discovery failed for some groups, ${apis.length} failing: unable to retrieve the complete list of server APIs`;
    const held = "Some content in the namespace has finalizers remaining";
    const conditions = [
      condition(
        "NamespaceDeletionDiscoveryFailure",
        failures,
        ["DiscoveryFailed", undiscovered],
        "ResourcesDiscovered",
      ),
      condition(
        "NamespaceContentRemaining",
        content,
        ["SomeResourcesRemain", "Some resources are remaining"],
        "ContentRemoved",
      ),
      condition("NamespaceFinalizersRemaining", finalizers, ["SomeFinalizersRemain", held], "ContentHasNoFinalizers"),
    ];
    registry.edit("namespaces", name, (draft) => {
      draft.status = { ...draft.status, conditions };
      if (!content && !failures)
        draft.spec = { finalizers: draft.spec?.finalizers?.filter((each) => each !== "kubernetes") };
    });
  };

  const sync = cluster.queue((name) => {
    if (isDeleting(store.get("namespaces", name))) cluster.operate("empty-namespace", name, () => empty(name));
  });
  store.listen(({ type, key, before, object }) => {
    if (type === "namespaces" && !isDeleting(before)) sync(key);
    else if (type === "apiservices") store.list("namespaces").map(keyOf).forEach(sync);
    else sync(object.metadata.namespace);
  });
}
