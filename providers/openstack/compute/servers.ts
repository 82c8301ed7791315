// Reading servers, which ports and volumes need too.

import { applyCommand, type Hold, type Resource, type ResourceRef } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Accepted, OpenStackContext, Query } from "../api/client.ts";
import { type Found, present, within } from "../api/collection.ts";
import { hasStatus } from "../api/errors.ts";
import { listPages, type PagedList } from "../api/paging.ts";
import { distinct, idsOf, isRecent, nameOf, timeOf } from "../api/records.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";

// Allows for Nova's hosts disagreeing about the time. What the list then lacks is asked for alone.
const CLOCK_SKEW_MS = 30_000;

/** A server that shows as DELETED is dropped well within this time, unless its host has died. */
const RELEASE_MS = 60_000;

const TASK_STATE_FILTER = 83;
// A detailed list has Nova ask Neutron about every server's ports. This one does not.
const BRIEF_SERVERS = { service: nova, path: SERVERS.base, key: SERVERS.key };
// Alone, DELETED asks for the servers that Nova has dropped. Beside another status, it finds those that it has not.
const UNFINISHED = { status: ["DELETED", "ERROR"] };
// Even a list by this status leaves them out, unless it asks for changes.
const SOFT_DELETED = { status: "SOFT_DELETED", "changes-since": "1970-01-02T00:00:00Z" };

/** Without a project, it lists those of every project. */
async function listAfresh(
  context: OpenStackContext,
  project: string | undefined,
  filter: Query,
  list: PagedList = BRIEF_SERVERS,
): Promise<Server[]> {
  const place = project ? SERVERS.projectFilter(context, project) : { all_tenants: "1" };
  return (await listPages<Server>(context.client, list, { ...filter, ...place })).items;
}

function listBriefly(context: OpenStackContext, project: string | undefined, filter: Query = {}): Promise<Server[]> {
  return context.once(`brief servers ${project} ${JSON.stringify(filter)}`, () => listAfresh(context, project, filter));
}

/** Nova says DELETED before it frees a server's allocation. If that fails, the server comes back in ERROR. */
function isBeingReleased(server: Server): boolean {
  return server.status === "DELETED";
}

/** For a server that Nova has left DELETED, which only another DELETE finishes. */
export function halfDeletion(server: Server, context: OpenStackContext): Hold | undefined {
  if (!isBeingReleased(server) || isRecent(server.updated, RELEASE_MS, context)) return undefined;
  return {
    code: "server-half-deleted",
    reason: `Nova shows ${nameOf(server)} as DELETED, but has not finished deleting it`,
    remedy: `Finish deleting the server first: ${applyCommand(context.address("server", server.id))}`,
  };
}

/** Tells apart the servers that `changes-since` shows as DELETED: some are gone, and some only being released. */
async function sortOutDeleted(
  context: OpenStackContext,
  project: string,
  since: string,
  deleted: readonly Server[],
): Promise<void> {
  const idsWith = async (filter: Query): Promise<Set<string>> =>
    new Set(idsOf(await listAfresh(context, project, filter)));
  const unlisted = async (servers: readonly Server[]): Promise<Server[]> => {
    const unfinished = servers.length > 0 ? await idsWith(UNFINISHED) : new Set<string>();
    await SERVERS.remember(
      context,
      servers.filter(({ id }) => unfinished.has(id)),
    );
    return servers.filter(({ id }) => !unfinished.has(id));
  };
  const missedOnce = await unlisted(deleted);
  if (missedOnce.length === 0) return;
  // A list also leaves out a cell that has just gone down. Seeing a server's row again shows that its cell has not.
  const answering = await idsWith({ "changes-since": since });
  // As with any absence from a list, it takes two looks.
  const dropped = await unlisted(missedOnce.filter(({ id }) => answering.has(id)));
  await SERVERS.remember(context, idsOf(dropped));
}

async function readChanges(context: OpenStackContext, project: string, since: string): Promise<void> {
  const changed = await listAfresh(context, project, { "changes-since": since }, SERVERS);
  const live = changed.filter((server) => !isBeingReleased(server));
  await SERVERS.remember(context, live);
  await sortOutDeleted(context, project, since, changed.filter(isBeingReleased)).catch((error: unknown) => {
    // If a cloud will not filter so, each is asked for alone.
    if (!hasStatus(error, 400, 403)) throw error;
  });
}

/** Has this look see, as cheaply as it can, how the deletions that we asked for are getting on. */
async function watchDeletions(
  context: OpenStackContext,
  project: string,
  leaving: readonly Accepted<Server>[],
): Promise<void> {
  if (leaving.length < 2) return;
  const canFilter = (await context.client.microversion(nova)) >= TASK_STATE_FILTER;
  const deleting = new Set(canFilter ? idsOf(await listBriefly(context, project, { task_state: "deleting" })) : []);
  const unchanged = leaving.filter(({ record }) => deleting.has(record.id));
  await SERVERS.remember(
    context,
    unchanged.map(({ record }) => ({ ...record, "OS-EXT-STS:task_state": "deleting" })),
  );
  if (leaving.length - unchanged.length < 2) return;
  // This list shows deleted servers too, so a few calls prove many deletions.
  const earliest = leaving.reduce((least, { at }) => Math.min(least, at), context.clock.now());
  const ago = context.clock.now() - earliest + CLOCK_SKEW_MS;
  const since = new Date(context.cloudTime() - ago).toISOString().replace(/\.\d+/, "");
  await context.once(`server changes ${project} ${since}`, () => readChanges(context, project, since));
}

/** Every id gets an answer, since a list skips the servers of a cell that is down and those that are soft-deleted. */
export async function readServers(context: OpenStackContext, refs: readonly ResourceRef[]): Promise<Found<Server>> {
  const ids = idsOf(distinct(refs));
  const leaving = ids.flatMap((id) => context.client.accepted<Server>(`delete ${id}`) ?? []);
  const byProject = groupBy(leaving, ({ record }) => record.tenant_id ?? context.client.project.id);
  await Promise.all([...byProject].map((group) => watchDeletions(context, ...group)));
  return SERVERS.byIds(context, refs, { prove: true });
}

/** The servers that can still be restored, which no ordinary list has. Without a project, those of every project. */
export async function softDeletedServers(
  context: OpenStackContext,
  project: string | undefined,
  { filter, names }: { readonly filter?: Query; readonly names?: ReadonlySet<string> } = {},
): Promise<Server[]> {
  if (!context.client.has(nova)) return [];
  const listed = await listBriefly(context, project, { ...filter, ...SOFT_DELETED });
  const refs = listed.filter(({ name }) => names?.has(name ?? "") ?? true).map(({ id }) => within(project, id));
  // One that was deleted while its host was down is gone, and yet stays in that list with this status.
  const servers = present(await readServers(context, refs));
  return servers.filter(({ tenant_id }) => project === undefined || tenant_id === project);
}

/** The ids of those that exist, and perhaps of others. Only what the brief list lacks is read in full. */
export async function existingServers(context: OpenStackContext, refs: readonly ResourceRef[]): Promise<Set<string>> {
  const isListed = await SERVERS.wouldList(context, refs);
  const listed = new Set(isListed ? idsOf(await listBriefly(context, context.client.project.id)) : []);
  const unlisted = refs.filter(({ id }) => !listed.has(id));
  return new Set([...listed, ...idsOf(present(await readServers(context, unlisted)))]);
}

/** An administrator can see every project's servers, and a member only their own. It may return more. */
export async function serversBuiltFrom(images: readonly Resource[], context: OpenStackContext): Promise<Server[]> {
  if (!context.client.isAdmin) return SERVERS.naming(context, "image", images);
  return (await Promise.all(images.map(({ id }) => SERVERS.inEveryProject(context, { image: id })))).flat();
}

export function imageOf({ image }: Server): string | undefined {
  return image ? image.id : undefined;
}

export function taskOf(server: Server): string | undefined {
  return server["OS-EXT-STS:task_state"] ?? (isBeingReleased(server) ? "deleting" : undefined);
}

export function volumesOf(server: Server): NonNullable<Server["os-extended-volumes:volumes_attached"]> {
  return server["os-extended-volumes:volumes_attached"] ?? [];
}

interface Action {
  readonly action: string;
  readonly message?: string | null;
  readonly request_id: string;
  readonly start_time?: string;
  readonly updated_at?: string | null;
}

/** Newest first. Nova keeps them for a while after the server has gone. */
async function actionsOf(context: OpenStackContext, serverId: string): Promise<readonly Action[]> {
  const path = [serverId, "os-instance-actions"];
  const { instanceActions = [] } = await context.once(path.join("/"), () =>
    SERVERS.request(context, "GET", path, { expect: "instanceActions" }).catch((error: unknown) => {
      // Policy may hide them, and the server may have gone since it was read.
      if (hasStatus(error, 403, 404)) return { instanceActions: [] };
      throw error;
    }),
  );
  return instanceActions as readonly Action[];
}

/** The request id of the latest action of this name, if it failed. Nova reports such a failure nowhere else. */
export async function failedAction(
  context: OpenStackContext,
  serverId: string,
  name: string,
): Promise<string | undefined> {
  const latest = (await actionsOf(context, serverId)).find(({ action }) => action === name);
  return latest?.message === "Error" ? latest.request_id : undefined;
}

/** The latest of these times and of the last thing that was done to the server, such as deleting it. */
export async function abandonedSince(
  context: OpenStackContext,
  serverId: string,
  ...times: readonly (string | null | undefined)[]
): Promise<number | undefined> {
  const [last] = await actionsOf(context, serverId);
  const known = [...times, last?.start_time, last?.updated_at].flatMap((time) => timeOf(time) ?? []);
  return known.length > 0 ? Math.max(...known) : undefined;
}
