// Reading servers, which ports and volumes need too.
import type { ResourceRef } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import type { Accepted, Query } from "./api/client.ts";
import { hasStatus } from "./api/errors.ts";
import { listPages } from "./api/paging.ts";
import { byIds, type Found, inProject, type Look, pathOf, present, remember, wouldList } from "./api/readers.ts";
import { SERVERS, type Server } from "./api/records.ts";

// Allows for Nova's clock being behind ours. What the list then lacks is asked for alone.
const CLOCK_SKEW_MS = 30_000;

const TASK_STATE_FILTER = 83;
// A detailed list has Nova ask Neutron about every server's ports. This one does not.
const BRIEF_SERVERS = { service: "compute", path: SERVERS.base, key: SERVERS.key } as const;

async function listIds(look: Look, project: string, filter: Query = {}): Promise<Set<string>> {
  const { client } = look;
  const query = { ...filter, ...SERVERS.bind(project, project === client.project.id) };
  const list = (): Promise<{ items: Server[] }> => listPages<Server>(client, BRIEF_SERVERS, query);
  const { items } = await look.once(`server ids ${JSON.stringify(query)}`, list);
  return new Set(items.map(({ id }) => id));
}

async function stillDeleting(look: Look, project: string): Promise<Set<string>> {
  const canFilter = (await look.client.microversion("compute")) >= TASK_STATE_FILTER;
  return canFilter ? listIds(look, project, { task_state: "deleting" }) : new Set();
}

/** Has this look see, as cheaply as it can, how the deletions that we asked for are getting on. */
async function watchDeletions(look: Look, project: string, leaving: readonly Accepted<Server>[]): Promise<void> {
  if (leaving.length < 2) return;
  const deleting = await stillDeleting(look, project);
  const unchanged = leaving.filter(({ record }) => deleting.has(record.id));
  await remember(
    look,
    SERVERS,
    unchanged.map(({ record }) => ({ ...record, "OS-EXT-STS:task_state": "deleting" })),
  );
  if (leaving.length - unchanged.length < 2) return;
  // This list shows deleted servers too, so one call proves many deletions.
  const earliest = leaving.reduce((least, { at }) => Math.min(least, at), look.clock.now());
  const since = new Date(earliest - CLOCK_SKEW_MS).toISOString().replace(/\.\d+/, "");
  await inProject(look, SERVERS, project, { "changes-since": since });
}

/** Every id gets an answer, since a list skips the servers of a cell that is down and those that are soft-deleted. */
export async function readServers(look: Look, refs: readonly ResourceRef[]): Promise<Found<Server>> {
  const ids = [...new Set(refs.map(({ id }) => id))];
  const leaving = ids.flatMap((id) => look.client.accepted<Server>(`delete ${id}`) ?? []);
  const byProject = groupBy(leaving, ({ record }) => record.tenant_id ?? look.client.project.id);
  await Promise.all([...byProject].map((group) => watchDeletions(look, ...group)));
  const found = await byIds(look, SERVERS, refs, { prove: true });
  return new Map([...found].map(([id, server]) => [id, server?.status === "DELETED" ? null : server]));
}

/** The ids of those that exist, and perhaps of others. Only what the brief list lacks is read in full. */
export async function existingServers(look: Look, refs: readonly ResourceRef[]): Promise<Set<string>> {
  const listed = (await wouldList(look, SERVERS, refs))
    ? await listIds(look, look.client.project.id)
    : new Set<string>();
  const unlisted = refs.filter(({ id }) => !listed.has(id));
  return new Set([...listed, ...present(await readServers(look, unlisted)).map(({ id }) => id)]);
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
