// Filtered lists of servers, whose records a look does not keep.

import type { OpenStackContext, Query } from "../api/client.ts";
import { listPages, type PagedList } from "../api/paging.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";

// A detailed list has Nova ask Neutron about every server's ports. This one does not.
const BRIEF_SERVERS = { service: nova, path: SERVERS.base, key: SERVERS.key };

/** Without a project, it lists those of every project. */
export async function listAfresh(
  context: OpenStackContext,
  project: string | undefined,
  filter: Query,
  list: PagedList = BRIEF_SERVERS,
): Promise<Server[]> {
  const place = project ? SERVERS.projectFilter(context, project) : { all_tenants: "1" };
  return (await listPages<Server>(context.client, list, { ...filter, ...place })).items;
}

export function listBriefly(
  context: OpenStackContext,
  project: string | undefined,
  filter: Query = {},
): Promise<Server[]> {
  return context.once(`brief servers ${project} ${JSON.stringify(filter)}`, () => listAfresh(context, project, filter));
}
