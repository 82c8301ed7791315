// What volumes, snapshots and backups share: their states, and the ways out of a bad one.

import type { Escalation, Observation, TagFilter } from "../../../src/model/index.ts";
import { moving, READY } from "../../kit/index.ts";
import type { OpenStackClient, OpenStackContext } from "../api/client.ts";
import type { Collection } from "../api/collection.ts";
import { brokenIn, type CloudRecord, lastChange } from "../api/records.ts";
import type { OpenStackKind } from "./kind.ts";
import { type RecordDeclaration, recordKind } from "./record-kind.ts";
import { backendFailed, type Observed, observed } from "./stored.ts";
import { spansProjects } from "./tags.ts";

interface Sized extends CloudRecord {
  readonly size?: number;
}

/** How a deletion stands, by the status alone. */
export function observeStatus(kind: string, { id, status = "" }: CloudRecord, context: OpenStackContext): Observation {
  if (status !== "error_deleting") return status === "available" || status.startsWith("error") ? READY : moving(status);
  const reason = `the storage backend failed to delete the ${kind}, and left it in error_deleting`;
  return backendFailed({ kind, id, reason, reset: `${nounOf(kind)} set --state error` }, context);
}

function nounOf(kind: string): string {
  return kind === "volume" ? kind : `volume ${kind}`;
}

/** Our own project's records that may match. */
async function byMetadata<R extends CloudRecord>(
  collection: Collection<R>,
  filter: TagFilter,
  context: OpenStackContext,
): Promise<R[]> {
  const [key = "", values = []] = Object.entries(filter)[0] ?? [];
  const wanted = values.map((value) => JSON.stringify({ [key]: value }));
  const records = spansProjects(filter, context)
    ? (await Promise.all(wanted.map((metadata) => collection.inEveryProject(context, { metadata })))).flat()
    : await collection.byEach(context, "metadata", wanted).catch((error: unknown) => {
        // The operator chooses which filters a member may use.
        if (error instanceof Error && /Invalid filters/i.test(error.message)) return collection.inProject(context);
        throw error;
      });
  return records.filter(({ metadata }) => metadata && key in metadata);
}

/** `Raw` may add to `Observed` only if the declaration's listing has a `complete` of its own. */
export function cinderKind<R extends Sized, Raw extends R & Observed = R & Observed>(
  collection: Collection<R>,
  declaration: RecordDeclaration<NoInfer<R>, Raw>,
): OpenStackKind {
  const resetAndDelete: Escalation<OpenStackClient, Raw> = {
    describe: "as an administrator, reset error_deleting and delete it again",
    applies: ({ status, raw }) => raw.isAdmin && status === "error_deleting",
    async act({ id }, context) {
      await collection.action(context, id, { "os-reset_status": { status: "error" } });
      await collection.change(context, "DELETE", [id]);
    },
  };
  return recordKind<R, Raw>(collection, {
    noun: nounOf(declaration.name),
    storesData: true,
    ifUnlisted: "fail",
    // Cinder merges what is posted with what is there.
    mark: ({ id }, metadata, context) => collection.change(context, "POST", [id, "metadata"], { body: { metadata } }),
    ...declaration,
    listing: {
      byTags: (tags, context) => byMetadata(collection, tags, context),
      complete: async (records, context) =>
        records.map((record) => observed(record, observeStatus(declaration.name, record, context), context) as Raw),
      ...declaration.listing,
    },
    describe: (raw, self, context) => ({ sizeGiB: raw.size, ...declaration.describe?.(raw, self, context) }),
    trouble: (resource, context) =>
      resource.status?.startsWith("error")
        ? brokenIn(resource.status, lastChange(resource.raw))
        : declaration.trouble?.(resource, context),
    delete: {
      observe: ({ raw }) => raw.observation,
      ...declaration.delete,
      escalations: [...(declaration.delete?.escalations ?? []), resetAndDelete],
    },
  });
}
