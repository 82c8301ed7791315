import type { Hint, Resource, ResourceRef, Sighting, TagFilter } from "../../../src/model/index.ts";
import type { Selection } from "../api/paths.ts";
import { isValidId, type KubernetesContext } from "../cluster/cluster.ts";
import type { Member } from "../ownership/members.ts";
import { refuseOtherNamespaces, whyNoSuchObject } from "./names.ts";
import { type ObjectType, typeOf } from "./resource-types.ts";
import { idOf, type KubeObject, trimMetadata } from "./shapes.ts";
import { isOverdue } from "./terminating.ts";

export type Describe<T, Raw> = (
  objects: readonly T[],
  context: KubernetesContext,
) => Promise<Resource<Raw>[]> | Resource<Raw>[];

const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

/** Adds a tombstone for each id that a consistent list lacks. */
export function withTombstones<Raw>(ids: readonly string[], found: readonly Resource<Raw>[]): Sighting<Raw>[] {
  const live = new Set(found.map(({ id }) => id));
  return [...found, ...ids.filter((id) => !live.has(id)).map((id) => ({ id, gone: true as const }))];
}

/** The whole of an object of which a search has only the metadata. Undefined if it has gone since. */
export async function wholeObjectOf<T extends KubeObject>(
  member: Member,
  context: KubernetesContext,
): Promise<T | undefined> {
  const id = idOf(member.object);
  return (await context.client.get(context, typeOf<T>(member.resource, [member]), [id])).get(id);
}

/** Undefined if it can match nothing. What cannot be a label must not reach the selector's syntax. */
export function labelSelectorFor(filter: TagFilter): string | undefined {
  const terms = Object.entries(filter).map(([key, values]) => ({
    key,
    values: values.filter((value) => LABEL_VALUE.test(value)),
  }));
  if (terms.length === 0 || terms.some(({ key, values }) => !LABEL_KEY.test(key) || values.length === 0))
    return undefined;
  return terms
    .map(({ key, values }) => (values.length === 1 ? `${key}=${values[0]}` : `${key} in (${values.join(",")})`))
    .join(",");
}

/** Undefined if nothing can match. Outside any namespace a name is an id, which has been read already. */
function selectionFor(
  { namespaced }: { readonly namespaced: boolean },
  { names, tags = {} }: Hint,
): Selection | undefined {
  if (!names) {
    const labelSelector = labelSelectorFor(tags);
    return labelSelector ? { labelSelector } : undefined;
  }
  const [name, ...others] = names.filter((each) => namespaced && isValidId({ namespaced: false }, each));
  if (name === undefined) return undefined;
  return others.length > 0 ? {} : { fields: { "metadata.name": name } };
}

/** A kind's `read`, `list` and `whyNoSuchId`. `isSuspect` spares describing what `diagnose` would find in order. */
export function readersOf<T extends KubeObject, Raw>(
  type: ObjectType<T>,
  describe: Describe<T, Raw>,
  isSuspect: (object: T, context: KubernetesContext) => boolean = isOverdue,
): {
  read(refs: readonly ResourceRef[], context: KubernetesContext): Promise<Sighting<Raw>[]>;
  list(hint: Hint, context: KubernetesContext): Promise<Resource<Raw>[]>;
  whyNoSuchId(id: string): string | undefined;
} {
  return {
    whyNoSuchId: (id) => whyNoSuchObject(type, id),
    async read(refs, context) {
      const ids = refs.map(({ id }) => id).filter((id) => isValidId(type, id));
      return withTombstones(ids, await describe([...(await context.client.get(context, type, ids)).values()], context));
    },
    async list(hint, context) {
      if (!hint.names && !hint.tags) {
        const all = await context.client.all(context, type);
        return describe(hint.trouble ? all.filter((object) => isSuspect(object, context)) : all, context);
      }
      const selection = selectionFor(type, hint);
      if (!selection) return [];
      const { items } = await context.client.api.list<T>(type, { ...selection, trim: trimMetadata });
      refuseOtherNamespaces(context, items, hint);
      return describe(items, context);
    },
  };
}
