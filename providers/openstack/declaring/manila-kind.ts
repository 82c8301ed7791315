// What shares and their snapshots have in common: their states, and the way out of a bad one.

import type { Observation, Resource } from "../../../src/model/index.ts";
import { moving, READY } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import type { Collection } from "../api/collection.ts";
import { brokenIn, type CloudRecord, lastChange } from "../api/records.ts";
import type { OpenStackKind } from "./kind.ts";
import { answersIn, type RecordDeclaration, recordKind } from "./record-kind.ts";
import { backendFailed, type Observed, observed } from "./stored.ts";

const DELETABLE = ["available", "error", "inactive"];

const hasFailed = (status = ""): boolean => status.includes("error");

function observe(kind: string, { id, status = "" }: CloudRecord, context: OpenStackContext): Observation {
  if (DELETABLE.includes(status)) return READY;
  if (!hasFailed(status)) return moving(status);
  const reason = `the storage backend failed and left the status ${status}, in which Manila refuses to delete`;
  return backendFailed({ kind, id, reason, reset: `${kind.replace("-", " ")} set --status error` }, context);
}

export function manilaKind<R extends CloudRecord & { readonly size?: number }>(
  collection: Collection<R>,
  declaration: RecordDeclaration<NoInfer<R>, NoInfer<R> & Observed>,
): OpenStackKind {
  const { act = (resource: Resource, context: OpenStackContext) => collection.remove(context, resource) } =
    declaration.delete ?? {};
  return recordKind<R, R & Observed>(collection, {
    storesData: true,
    ...declaration,
    listing: {
      // Pages that go by offset skip a record when an earlier one is deleted.
      byIds: async (refs, context) => answersIn(await collection.byIds(context, refs, { prove: true })),
      complete: async (records, context) =>
        records.map((record) => observed(record, observe(declaration.name, record, context), context)),
      ...declaration.listing,
    },
    describe: (raw, self, context) => ({ ...declaration.describe?.(raw, self, context), sizeGiB: raw.size }),
    trouble: ({ status = "", raw }) => hasFailed(status) && brokenIn(status, lastChange(raw)),
    delete: {
      act,
      observe: ({ raw }) => raw.observation,
      escalations: [
        {
          describe: "as an administrator, reset its status and delete it again",
          applies: ({ raw }) => raw.isAdmin && raw.observation.state === "stuck",
          async act(resource, context) {
            await collection.action(context, resource.id, { reset_status: { status: "error" } });
            await act(resource, context);
          },
        },
      ],
    },
  });
}
