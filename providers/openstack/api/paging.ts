import { CloudError } from "../../../src/model/index.ts";
import type { OpenStackClient, Query } from "./client.ts";
import { hasStatus } from "./errors.ts";
import type { Answer } from "./http.ts";
import type { Service } from "./service.ts";

export interface PagedList {
  readonly service: Service;
  readonly path: string;
  /** The key of the items in a reply. */
  readonly key: string;
  /** For lists that are cut short with no link, and so end only with an empty page. */
  readonly unlinked?: "marker" | "offset";
}

export interface Listed<T> {
  readonly items: T[];
  /** All of it came in one page. */
  readonly isShort: boolean;
}

const MOST_RESTARTS = 5;

export function nextAmong(links: unknown): string | undefined {
  return ((links ?? []) as readonly { rel?: string; href?: string }[]).find(({ rel }) => rel === "next")?.href;
}

/** Takes only the marker from a link, so that no link can lead to another host or drop a filter. */
function linkedMarker(body: Answer["body"], { service, key }: PagedList): string | undefined {
  const next = service.nextLink ? service.nextLink(body) : nextAmong(body[`${key}_links`]);
  if (!next || typeof next !== "string") return undefined;
  const marker = new URLSearchParams(next.slice(next.indexOf("?") + 1)).get("marker");
  if (!marker) throw new CloudError("fatal", `The link to the next page of ${key} has no marker.`);
  return marker;
}

/** Reads every page, or stops once `enough` says so. */
export async function listPages<T extends object>(
  client: OpenStackClient,
  list: PagedList,
  query: Query,
  enough?: (items: readonly T[], pages: number) => boolean,
): Promise<Listed<T>> {
  const { service, path, key, unlinked } = list;
  let items: T[] = [];
  let position: string | undefined;
  let restarts = 0;
  const visited = new Set<string>();
  for (let pages = 1; ; pages++) {
    const paging = { limit: client.pageSize?.toString() ?? service.pageLimit, [unlinked ?? "marker"]: position };
    let body: Answer["body"];
    try {
      body = await client.request(service, "GET", path, { query: { ...query, ...paging }, expect: key });
    } catch (error) {
      if (position === undefined || !hasStatus(error, 400, 404)) throw error;
      // The marker was deleted meanwhile. That says nothing about the rest.
      if (++restarts > MOST_RESTARTS) throw new CloudError("transient", `The list of ${key} keeps changing.`);
      [items, position] = [[], undefined];
      visited.clear();
      continue;
    }
    const page = body[key] as T[];
    items = items.concat(page);
    const last = page.at(-1) as { id?: string } | undefined;
    position = unlinked ? last && (unlinked === "offset" ? `${items.length}` : last.id) : linkedMarker(body, list);
    if (position === undefined) return { items, isShort: pages === 1 };
    if (enough?.(items, pages)) return { items, isShort: false };
    const step = last?.id ?? position;
    if (visited.has(step)) throw new CloudError("transient", `The pages of ${key} repeat without end.`);
    visited.add(step);
  }
}
