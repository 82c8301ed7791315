// Reading servers, which ports and volumes need too.

import type { Resource, ResourceRef } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { OpenStackContext, Query } from "../api/client.ts";
import { type Found, present, within } from "../api/collection.ts";
import { distinct, idsOf } from "../api/records.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";
import { isBeingReleased, watchDeletions } from "./deletions.ts";
import { listBriefly } from "./server-lists.ts";

// Even a list by this status leaves them out, unless it asks for changes.
const SOFT_DELETED = { status: "SOFT_DELETED", "changes-since": "1970-01-02T00:00:00Z" };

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
