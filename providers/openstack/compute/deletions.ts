// Servers that are being deleted, and the fewest reads that show when they are gone.

import { applyCommand, type Hold } from "../../../src/model/index.ts";
import { formatMoment } from "../../../src/model/moment.ts";
import type { Accepted, OpenStackContext, Query } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { idsOf, isRecent, nameOf } from "../api/records.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";
import { listAfresh, listBriefly } from "./server-lists.ts";

// Allows for Nova's hosts disagreeing about the time. What the list then lacks is asked for alone.
const CLOCK_SKEW_MS = 30_000;

/** A server that shows as DELETED is dropped well within this time, unless its host has died. */
const RELEASE_MS = 60_000;

const TASK_STATE_FILTER = 83;
// Alone, DELETED asks for the servers that Nova has dropped. Beside another status, it finds those that it has not.
const UNFINISHED = { status: ["DELETED", "ERROR"] };
/** `readChanges` makes this many requests, one after another. */
const READS_OF_CHANGES = 4;

/** Nova says DELETED before it frees a server's allocation. If that fails, the server comes back in ERROR. */
export function isBeingReleased(server: Server): boolean {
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
export async function watchDeletions(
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
  const changed = leaving.filter(({ record }) => !deleting.has(record.id));
  if (changed.length <= READS_OF_CHANGES)
    return SERVERS.fetchEach(
      context,
      changed.map(({ record }) => record),
    );
  // This list shows deleted servers too, so a few calls prove many deletions.
  const earliest = leaving.reduce((least, { at }) => Math.min(least, at), context.clock.now());
  const ago = context.clock.now() - earliest + CLOCK_SKEW_MS;
  const since = formatMoment(context.cloudTime() - ago);
  await context.once(`server changes ${project} ${since}`, () => readChanges(context, project, since));
}
