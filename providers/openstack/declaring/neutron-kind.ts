import type { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import { AT_ONCE_MS, type OpenStackKind } from "./kind.ts";
import { type RecordDeclaration, recordKind } from "./record-kind.ts";
import { byAnyTag, plainTags } from "./tags.ts";

export function neutronKind<R extends CloudRecord>(
  collection: Collection<R>,
  declaration: RecordDeclaration<NoInfer<R>>,
): OpenStackKind {
  return recordKind(collection, {
    ifUnlisted: "fail",
    // One at a time: replacing the whole list could drop a tag that someone has just added.
    async mark({ id, raw: { tags: had = [] } }, tags, context) {
      const missing = plainTags(tags).filter((tag) => !had.includes(tag));
      // A slash cannot be part of a path, even encoded.
      if (missing.some((tag) => tag.includes("/"))) {
        return collection.change(context, "PUT", [id, "tags"], { body: { tags: [...had, ...missing] } });
      }
      for (const tag of missing) await collection.change(context, "PUT", [id, "tags", tag]);
    },
    ...declaration,
    listing: {
      byTags: (tags, context) => byAnyTag(collection, tags, context),
      where: (field, values, context) => collection.where(context, field, values),
      ...declaration.listing,
    },
    delete: { typicalMs: AT_ONCE_MS, ...declaration.delete },
  });
}
