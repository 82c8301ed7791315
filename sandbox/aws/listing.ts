import type { Distortion } from "../core/wire.ts";
import { ApiError } from "./errors.ts";
import type { Row, Tags } from "./records.ts";
import type { Region } from "./region.ts";

export interface Page<T> {
  readonly rows: T[];
  readonly next?: string;
}

const TOKEN = /^after-(\d+)$/;

/** One page of rows that are in serial order, bent by the fault if there is one. */
export function pageOf<T extends Row>(
  region: Region,
  all: readonly T[],
  { token, size = Number.POSITIVE_INFINITY }: { readonly token?: string; readonly size?: number },
  distortion: Distortion | undefined,
): Page<T> {
  const after = token ? Number(TOKEN.exec(token)?.[1]) : 0;
  if (Number.isNaN(after)) throw new ApiError("InvalidPaginationToken", "The pagination token is not valid.");
  const remaining = all.filter((row) => row.serial > after);
  const rows = remaining.slice(0, size);
  const next = remaining.length > rows.length ? `after-${rows.at(-1)?.serial}` : undefined;
  const omitOne = (from: T[]): T[] => region.world.omitOne(from, (row) => row.id);
  if (distortion === "omit") return { rows: omitOne(rows), next };
  // A shifted page loses the row at its edge to the page before, which has already been read.
  if (distortion === "shift" && token) return { rows: [...omitOne(rows.slice(0, 1)), ...rows.slice(1)], next };
  return { rows, next };
}

export function operatorOf({ operator }: Row): { Managed: boolean; Principal?: string } {
  return { Managed: operator !== undefined, Principal: operator };
}

export function tagList({ tags }: Row): { Key: string; Value: string }[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

export function tagsFrom(list: readonly { Key?: string; Value?: string }[] = []): Tags {
  return Object.fromEntries(list.map(({ Key = "", Value = "" }) => [Key, Value]));
}

export function withoutTags(tags: Tags, doomed: readonly { Key?: string; Value?: string }[]): Tags {
  const stays = ([key, value]: [string, string]): boolean =>
    !doomed.some(({ Key, Value = value }) => Key === key && Value === value);
  return Object.fromEntries(Object.entries(tags).filter(stays));
}
