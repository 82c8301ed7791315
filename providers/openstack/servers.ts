// Reading servers, which ports and volumes need too.
import type { ResourceRef } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import { hasStatus } from "./api/errors.ts";
import { byIds, type Found, inProject, type Look, pathOf, projectOfRef } from "./api/readers.ts";
import { SERVERS, type Server } from "./api/records.ts";

// Allows for Nova's clock being behind ours. What the list then lacks is asked for alone.
const CLOCK_SKEW_MS = 30_000;

/** Every id gets an answer, since a list skips the servers of a cell that is down and those that are soft-deleted. */
export async function readServers(look: Look, refs: readonly ResourceRef[]): Promise<Found<Server>> {
  const deletedAt = ({ id }: ResourceRef): number | undefined => look.client.acceptedAt(`delete ${id}`);
  const leaving = refs.filter((ref) => deletedAt(ref) !== undefined);
  // This list shows deleted servers too, so one call proves many deletions.
  const watch = async (project: string, some: readonly ResourceRef[]): Promise<void> => {
    if (some.length < 2) return;
    const earliest = some.reduce((least, ref) => Math.min(least, deletedAt(ref) ?? least), look.clock.now());
    const since = new Date(earliest - CLOCK_SKEW_MS).toISOString().replace(/\.\d+/, "");
    await inProject(look, SERVERS, project, { "changes-since": since });
  };
  await Promise.all([...groupBy(leaving, (ref) => projectOfRef(ref, look))].map((group) => watch(...group)));
  const found = await byIds(look, SERVERS, refs, { prove: true });
  return new Map([...found].map(([id, server]) => [id, server?.status === "DELETED" ? null : server]));
}

export function taskOf(server: Server): string | undefined {
  return server["OS-EXT-STS:task_state"] ?? undefined;
}

export function volumesOf(server: Server): NonNullable<Server["os-extended-volumes:volumes_attached"]> {
  return server["os-extended-volumes:volumes_attached"] ?? [];
}

/** The request id of the latest action of this name, if it failed. Nova reports such a failure nowhere else. */
export async function failedAction(look: Look, serverId: string, name: string): Promise<string | undefined> {
  const path = `${pathOf(SERVERS, serverId)}/os-instance-actions`;
  const { instanceActions = [] } = await look.once(path, () =>
    look.client.request("compute", "GET", path, { expect: "instanceActions" }).catch((error: unknown) => {
      // Policy may hide them, and the server may have gone since it was read.
      if (hasStatus(error, 403, 404)) return { instanceActions: [] };
      throw error;
    }),
  );
  const newestFirst = instanceActions as readonly { action: string; message?: string | null; request_id: string }[];
  const latest = newestFirst.find(({ action }) => action === name);
  return latest?.message === "Error" ? latest.request_id : undefined;
}
