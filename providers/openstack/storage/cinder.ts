// What volumes, snapshots and backups share: their states, and the ways out of a bad one.
import type { Escalation, Observation, Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Look, pathOf } from "../api/readers.ts";
import type { CloudRecord, Collection } from "../api/records.ts";
import { forceCommand, openstackCommand } from "../resource.ts";

/** A record with what `observe` needs, since that has no client to ask. */
export interface Observed<R> {
  readonly record: R;
  readonly observation: Observation;
  readonly isAdmin: boolean;
}

export async function cinderAction<R extends CloudRecord>(
  { client }: Look,
  collection: Collection<R>,
  id: string,
  body: object,
): Promise<void> {
  await client.request("volume", "POST", `${pathOf(collection, id)}/action`, { body });
}

/** How a deletion stands, by the status alone. */
export function observeStatus(kind: string, { id, status = "" }: CloudRecord, look: Look): Observation {
  if (status === "error_deleting") {
    const noun = kind === "volume" ? [kind] : ["volume", kind];
    const reset = openstackCommand(look.scope, ...noun, "set", "--state", "error", id);
    const remedy = look.client.isAdmin
      ? `Once the storage is well, reset it and delete it again: ${forceCommand(look.address(kind, id))}`
      : `Ask an administrator to run: ${reset}. Then run the same command again.`;
    const reason = `the storage failed to delete the ${kind}, and left it in error_deleting`;
    return { state: "stuck", hold: { code: `${kind}-error-deleting`, reason, remedy } };
  }
  return status === "available" || status.startsWith("error")
    ? { state: "ready" }
    : { state: "moving", detail: status };
}

export function resetAndDelete<R extends CloudRecord, Raw extends Observed<R>>(
  collection: Collection<R>,
): Escalation<Client, Raw> {
  return {
    describe: "as an administrator, reset error_deleting and delete it again",
    applies: ({ status, raw }) => raw.isAdmin && status === "error_deleting",
    async act({ id }, look) {
      await cinderAction(look, collection, id, { "os-reset_status": { status: "error" } });
      await look.client.request("volume", "DELETE", pathOf(collection, id));
    },
  };
}

export function observed<R extends CloudRecord>(base: Resource<R>, look: Look): Resource<Observed<R>> {
  const observation = observeStatus(base.kind, base.raw, look);
  return { ...base, raw: { record: base.raw, observation, isAdmin: look.client.isAdmin } };
}

export function errorEvidence({ status }: CloudRecord): string | undefined {
  return status?.startsWith("error") ? `its status is ${status}` : undefined;
}
