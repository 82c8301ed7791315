// Reading containers. A list gives only their names, and the rest is in the headers of each.

import { unescape as unescapeQuery } from "node:querystring";
import { CloudError, hasClass, type ResourceRef, type Tombstone, unlessGone } from "../../../src/model/index.ts";
import { allPages } from "../../kit/index.ts";
import { listedProject, type OpenStackContext } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import type { CloudRecord } from "../api/records.ts";
import { mayBeProjectId } from "../api/records.ts";
import { askSwift, listPage, swift } from "../services/swift.ts";

export interface Listed {
  /** `<project id>/<name>`, since each project has names of its own. */
  readonly id: string;
  readonly project_id: string;
  readonly name: string;
}

export interface Container extends Listed, Pick<CloudRecord, "metadata" | "ignoresCase"> {
  readonly bytes: number;
  readonly createdAt: number | undefined;
  /** It keeps old versions within itself, or has done so. */
  readonly hasVersions: boolean;
  /** The container in which it keeps old versions, in the older way. */
  readonly archive: string | undefined;
  /** Swift copies every change, deletions too, to a container elsewhere. */
  readonly isSynced: boolean;
}

const META = "x-container-meta-";

export function containerIn(project: string, name: string): Listed {
  return { id: `${project}/${name}`, project_id: project, name };
}

export async function projectContainers(
  context: OpenStackContext,
  project = listedProject(context),
): Promise<Listed[]> {
  if (!context.client.has(swift)) return [];
  const limit = context.client.pageSize?.toString();
  const list = (): Promise<Listed[]> =>
    allPages(async (marker) => {
      const page = await listPage(context, [project], { marker, limit });
      return [page.map(({ name }) => containerIn(project, name)), page.at(-1)?.name];
    });
  return context.once(`containers of ${project}`, list).catch((error: unknown) => {
    // An account is made when it is first written to, and is 410 once an operator has deleted it.
    if (hasClass(error, "gone") || (hasStatus(error, 410) && error.code)) return [];
    throw error;
  });
}

function metadataIn(headers: Readonly<Record<string, string | undefined>>): Record<string, string> {
  const pairs = Object.entries(headers)
    // The keys that sign temporary URLs are metadata too.
    .filter(([name]) => name.startsWith(META) && !name.startsWith(`${META}temp-url-key`))
    .map(([name, value = ""]) => [name.slice(META.length), Buffer.from(value, "latin1").toString()]);
  return Object.fromEntries(pairs);
}

export function readContainer(listed: Listed, context: OpenStackContext): Promise<Container | undefined> {
  const read = async (): Promise<Container> => {
    // Without this header, Swift answers from whichever replica is quickest.
    const newest = { "x-newest": "true" };
    // Some releases send a body after their answer to HEAD, which Node refuses. A short list has the same headers.
    const extras = { headers: newest, query: { format: "json", limit: "1" } };
    const { headers } = await askSwift(context, "GET", [listed.project_id, listed.name], extras);
    if (headers["x-container-object-count"] === undefined)
      throw new CloudError("transient", "object-store: the answer about a container is not Swift's own.");
    return {
      ...listed,
      metadata: metadataIn(headers),
      ignoresCase: true,
      bytes: Number(headers["x-container-bytes-used"] ?? 0),
      // Its replicas were made a moment apart.
      createdAt: Math.floor(Number(headers["x-timestamp"])) * 1000 || undefined,
      hasVersions: headers["x-versions-enabled"] !== undefined,
      archive: unescapeQuery(headers["x-versions-location"] ?? headers["x-history-location"] ?? "") || undefined,
      isSynced: Boolean(headers["x-container-sync-to"]),
    };
  };
  return context.once(`container ${listed.id}`, () => read().catch(unlessGone));
}

export async function containersByIds(
  refs: readonly ResourceRef[],
  context: OpenStackContext,
): Promise<(Listed | Tombstone)[]> {
  const answers = refs.map(async ({ id, planned }): Promise<(Listed | Tombstone)[]> => {
    const [, project, name] = /^([\w-]+)\/([^/]+)$/.exec(id) ?? [];
    const isPossible = project === context.client.project.id || mayBeProjectId(project ?? "");
    if (!project || !name || !isPossible || (!planned && !context.client.has(swift))) return [];
    return [(await readContainer(containerIn(project, name), context)) ?? { id, gone: true }];
  });
  return (await Promise.all(answers)).flat();
}
