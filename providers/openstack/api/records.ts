import { type Context, type Diagnosis, printable, type Resource, type ResourceRef } from "../../../src/model/index.ts";
import { uniqueBy } from "../../common/collections.ts";

/** The fields that the records of every service may have. */
export interface CloudRecord {
  readonly id: string;
  readonly name?: string | null;
  readonly description?: string | null;
  readonly status?: string;
  readonly tags?: readonly string[];
  readonly metadata?: Readonly<Record<string, string>> | null;
  readonly created_at?: string;
  readonly updated_at?: string | null;
  readonly project_id?: string;
  readonly revision_number?: number;
  /** Ours: the keys of its metadata are in lower case, and stand for any spelling. */
  readonly ignoresCase?: boolean;
}

/** Cinder and Octavia leave out the zone, and mean UTC. */
export function timeOf(text: string | null | undefined): number | undefined {
  const time = text ? Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(text) ? text : `${text}Z`) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** Whether the cloud wrote this timestamp within the last `ms`, by its own clock. */
export function isRecent(text: string | null | undefined, ms: number, context: Context): boolean {
  return context.cloudTime() - (timeOf(text) ?? 0) < ms;
}

/** No record says when its state began, but that cannot be later than its last change. */
export function lastChange({ updated_at, created_at }: CloudRecord): number | undefined {
  return timeOf(updated_at ?? created_at);
}

/** The diagnosis of a record whose status says that it has failed. */
export function brokenIn(status: string, since: number | undefined): Omit<Diagnosis, "about"> {
  return { trouble: "broken", evidence: `its status is ${status}`, since };
}

/** For messages. */
export function nameOf(record: Pick<CloudRecord, "id" | "name">): string {
  return printable(record.name || record.id);
}

export function isUuid(id: string): boolean {
  return /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/.test(id);
}

/** With its dashes, as every API writes it. */
export function isWrittenUuid(id: string): boolean {
  return id.length === 36 && isUuid(id);
}

/** Keystone's own ids have 32 digits, and those that it takes from another system may be longer. */
export function mayBeProjectId(text: string): boolean {
  return /^[0-9a-f-]{32,64}$/.test(text);
}

export function recordsOf<Raw>(resources: readonly Resource<Raw>[]): Raw[] {
  return resources.map(({ raw }) => raw);
}

export function distinct<R extends ResourceRef>(records: readonly R[]): R[] {
  return uniqueBy(records, ({ id }) => id);
}

export { idsOf } from "../../common/collections.ts";
