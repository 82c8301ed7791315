// Servers whose cell is down. A list with any filter or limit skips them without a word.
import { CloudError, type Hold } from "../../../src/model/index.ts";
import { openstackCommand } from "../api/cli.ts";
import { listedProject, type OpenStackContext } from "../api/client.ts";
import { distinct } from "../api/records.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";
import { softDeletedServers } from "./servers.ts";

/** All that Nova shows of such a server. It has no name and no tags. */
export function isStub({ status, name }: Server): boolean {
  return status === "UNKNOWN" && name === undefined;
}

export function unknownState(context: OpenStackContext): Hold {
  return {
    code: "server-unknown",
    reason:
      "Nova cannot reach the server's cell or host, so Nova cannot say what the server has or whether the server is gone",
    remedy: `Ask an administrator to check: ${openstackCommand(context.scope, "compute service list")}`,
  };
}

/** Only a plain list has the stubs, at the start of its first page. */
async function plainList(context: OpenStackContext, path: string, everyProject: boolean): Promise<Server[]> {
  const query = { all_tenants: everyProject ? "1" : undefined };
  const body = await context.once(`plain ${path} ${everyProject}`, () =>
    context.client.request(nova, "GET", path, { query, expect: SERVERS.key }),
  );
  return body[SERVERS.key] as Server[];
}

/** For an administrator. */
export async function isAnyCellDown(context: OpenStackContext): Promise<boolean> {
  return (await plainList(context, SERVERS.base, true)).some(isStub);
}

async function stubsIn(context: OpenStackContext, project: string): Promise<Server[]> {
  if (!context.client.has(nova)) return [];
  if (project === context.client.project.id) return (await plainList(context, SERVERS.base, false)).filter(isStub);
  if (!(await isAnyCellDown(context))) return [];
  const page = await plainList(context, SERVERS.path, true);
  const stubs = page.filter((server) => isStub(server) && server.tenant_id === project);
  // A page of other projects' stubs may have had no room for this one's.
  if (stubs.length === 0 && page.every(isStub)) throw cellDown(context);
  return stubs;
}

/** All of a project's servers, with those that are soft-deleted, and a stub for each whose cell is down. */
export async function projectServers(
  context: OpenStackContext,
  project: string = listedProject(context),
): Promise<Server[]> {
  const listed = await SERVERS.inProject(context, project);
  // In this order, one that is soft-deleted between the two lists is in both.
  const restorable = await softDeletedServers(context, project);
  const wasPlain = project === context.client.project.id && context.client.pageSize === undefined;
  return distinct([...(wasPlain ? [] : await stubsIn(context, project)), ...listed, ...restorable]);
}

function cellDown(context: OpenStackContext): CloudError {
  const why =
    "A Nova cell is down, and the servers in it show no name or tags, so any of them may be one that you asked for.";
  return new CloudError("fatal", `${why} ${unknownState(context).remedy}`, { code: "cell-down" });
}

/** For a search by tags, which any stub might match. */
export async function searchableServers(context: OpenStackContext): Promise<Server[]> {
  const servers = await projectServers(context);
  if (servers.some(isStub)) throw cellDown(context);
  return servers;
}

/** Call it before saying that no server has a name. */
export async function demandEveryCell(context: OpenStackContext): Promise<void> {
  if ((await stubsIn(context, context.client.project.id)).length > 0) throw cellDown(context);
}
