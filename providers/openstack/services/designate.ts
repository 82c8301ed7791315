import { hasClass } from "../../../src/model/index.ts";
import { recordIn } from "../../../src/model/json.ts";
import type { OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import { listPages } from "../api/paging.ts";
import type { CloudRecord } from "../api/records.ts";
import type { Service } from "../api/service.ts";

const ALL_PROJECTS = { all_projects: "true" };

export const designate: Service = {
  name: "dns",
  title: "Designate",
  types: ["dns"],
  version: "v2",
  isOptional: true,
  mayBeSkipped: true,
  adminQuery: ALL_PROJECTS,
  // Its own default is 20.
  pageLimit: "max",
  nextLink: ({ links }) => (links as { next?: string } | undefined)?.next,
  omitsMissingId: true,
  faultOf(text) {
    const { type, message, code } = recordIn(text) ?? {};
    return typeof type === "string" && code ? { type, message: String(message ?? type) } : undefined;
  },
  classify(status, { type }) {
    if (status === 404 && !type.endsWith("_not_found")) return "fatal";
    return type === "zone_has_sub_zone" ? "blocked" : undefined;
  },
};

interface DnsRecord extends CloudRecord {
  /** In lower case or not, with a final dot. */
  readonly name: string;
  readonly type?: string;
  /** The change that has yet to reach the name servers. */
  readonly action?: string;
}

export interface Zone extends DnsRecord {
  readonly pool_id?: string;
  readonly shared?: boolean;
}

export interface RecordSet extends DnsRecord {
  readonly zone_id: string;
  readonly zone_name?: string;
}

// It has no filter by project.
const SHAPE = { isBare: true, projectFilter: (_: unknown, isOwn: boolean) => (isOwn ? {} : ALL_PROJECTS) };

export const ZONES = new Collection<Zone>(designate, "zone", SHAPE);
/** For lists alone: one record set is read through its zone. */
export const RECORD_SETS = new Collection<RecordSet>(designate, "recordset", SHAPE);

/** Designate makes these two with a zone, and they are no more than the zone itself. */
export function isUsersRecordSet({ type, name, zone_name }: RecordSet): boolean {
  return type !== "SOA" && !(type === "NS" && name === zone_name);
}

/** Null if Designate says that the zone is gone. */
export function recordSetsIn(zoneId: string, context: OpenStackContext): Promise<RecordSet[] | null> {
  const { client } = context;
  const list = { service: designate, path: `/zones/${zoneId}/recordsets`, key: RECORD_SETS.key };
  return context.once(list.path, () =>
    listPages<RecordSet>(client, list, client.isAdmin ? ALL_PROJECTS : {}).then(
      ({ items }) => items.filter(isUsersRecordSet),
      (error: unknown) => (hasClass(error, "gone") ? null : Promise.reject(error)),
    ),
  );
}

/** People leave the final dot out. */
export function aliasesOf({ name }: DnsRecord): string[] {
  return [name, name.toLowerCase()].flatMap((each) => [each, each.replace(/\.$/, "")]);
}
