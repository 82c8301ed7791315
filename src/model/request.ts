import { z } from "zod";
import { isEveryScope } from "./address.ts";
import { digest } from "./digest.ts";
import { DURATION_PATTERN, parseDuration } from "./duration.ts";
import { InputError } from "./errors.ts";
import { type FilterKeys, filterOf, sweepingKeyIn } from "./filter/filter.ts";
import { NOT_FOR_FREE } from "./free-options.ts";
import { INCLUDES, type Include, selectingWords } from "./include.ts";
import { validate } from "./validate.ts";

export const MAX_ADDRESSES = 200_000;
const MAX_PATTERNS = 100;
export const DEFAULT_STALE_AFTER = "10m";
const DEFAULT_FORCE_AFTER = "1m";
const DEFAULT_MAX_UNAVAILABLE = "10%";

const text = z.string().min(1).max(2048);
const duration = z.string().regex(DURATION_PATTERN, "expected a duration such as 90s, 10m or 1h30m");
const patterns = z.array(text).min(1, "give at least one, or remove the key").max(MAX_PATTERNS);
const snapshotName = text.regex(
  /^[A-Za-z](-?[A-Za-z0-9]){0,254}$/,
  "expected a letter, and then letters, digits and single hyphens",
);
export const SHARE_PATTERN = /^([1-9]\d?|100)%$/;
const share = z.string().regex(SHARE_PATTERN) as z.ZodType<`${number}%`>;

/** What to delete. A spec file holds the same keys. */
export interface TeardownRequest extends FilterKeys {
  /** `free` deletes no target: it makes the least change that gets each one moving again. Default: `delete`. */
  readonly action?: "delete" | "free";
  /** Addresses or native ids. A provider or a kind alone selects by a filter, or by `stale`. */
  readonly targets: readonly string[];
  /** Never deleted, nor their parts, nor what they need. */
  readonly keep?: readonly string[];
  readonly include?: readonly Include[];
  /** For a sweep's report: also list what `expired` or `olderThan` will select within this time. */
  readonly expiringWithin?: string;
  /** For a sweep's report: the tag that says whose a resource is. Default: `owner`. */
  readonly ownerTag?: string;
  /** For a sweep's report: the tag that says which environment a resource is in. Default: from the filter, or `env`. */
  readonly environmentTag?: string;
  readonly stale?: boolean;
  /** The least age that `stale` selects. Default: `10m`. */
  readonly staleAfter?: string;
  /** Narrows `stale` to one PV, claim or disk id. */
  readonly volume?: string;
  /** A target or a filter that finds nothing is a blocker. */
  readonly mustExist?: boolean;
  /** Also delete what cannot live without a target. */
  readonly cascade?: boolean;
  readonly force?: boolean;
  /** How long each gentler attempt gets before the next is forced. Implies `force`. Default: `1m`. */
  readonly forceAfter?: string;
  /** Lift the cloud's own locks, as steps of the plan. */
  readonly unlock?: boolean;
  /** Take the caller's word that an unreachable node is powered off. */
  readonly assumeFenced?: boolean;
  /** A program that powers a node off. It is run without a shell, with the node's name as its argument. */
  readonly fenceCommand?: string;
  /** How many nodes are drained or fenced at once: a number, or a share of the cluster. Default: `10%`, and at least 1. */
  readonly maxUnavailable?: number | `${number}%`;
  /** Finalizers whose controllers are gone for good. They are removed from planned objects, as steps of the plan. */
  readonly dropFinalizers?: readonly string[];
  /** Snapshot each data volume and database, and wait for that, before it is deleted. */
  readonly snapshotFirst?: boolean;
  /** The same for these volumes or databases alone. Each must be a target too, written as a whole address with its scope and id. */
  readonly finalSnapshots?: readonly string[];
  /** For databases among `finalSnapshots`, by address: the name of the snapshot. */
  readonly finalSnapshotNames?: Readonly<Record<string, string>>;
  /** Targets that a Terraform state gave, each written as in `targets`. Data among them is kept, unless `include` has `data`. */
  readonly keepIfData?: readonly string[];
  /** Also keep the ordinary volumes and snapshots that a cluster's markers select, unless `include` covers them. */
  readonly keepClusterData?: boolean;
  /** A plan that deletes more resources than this has a blocker. */
  readonly maxDeletions?: number;
}

export const requestSchema = z.strictObject({
  action: z.enum(["delete", "free"]).optional(),
  targets: z.array(text).min(1, "name at least one target").max(MAX_ADDRESSES),
  keep: z.array(text).max(MAX_ADDRESSES).optional(),
  include: z.array(z.enum(INCLUDES)).optional(),
  tags: z.record(text, z.string().max(2048)).optional(),
  selectors: patterns.optional(),
  names: patterns.optional(),
  olderThan: duration.optional(),
  expired: text.optional(),
  except: patterns.optional(),
  expiringWithin: duration.optional(),
  ownerTag: text.optional(),
  environmentTag: text.optional(),
  stale: z.boolean().optional(),
  staleAfter: duration.optional(),
  volume: text.optional(),
  mustExist: z.boolean().optional(),
  cascade: z.boolean().optional(),
  force: z.boolean().optional(),
  forceAfter: duration.optional(),
  unlock: z.boolean().optional(),
  assumeFenced: z.boolean().optional(),
  fenceCommand: text.optional(),
  maxUnavailable: z
    .union([z.int().min(1), share], "expected a number from 1 up, or a share from 1% to 100%")
    .optional(),
  dropFinalizers: z.array(text).max(100).optional(),
  snapshotFirst: z.boolean().optional(),
  finalSnapshots: z.array(text).max(MAX_ADDRESSES).optional(),
  finalSnapshotNames: z.record(text, snapshotName).optional(),
  keepIfData: z.array(text).max(MAX_ADDRESSES).optional(),
  keepClusterData: z.boolean().optional(),
  maxDeletions: z.int().min(0).optional(),
}) satisfies z.ZodType<TeardownRequest>;

/** The part of a request that providers may go by, with the defaults filled in. */
export interface Options {
  readonly action: "delete" | "free";
  /** The words that select something, so never `hidden`. */
  readonly include: readonly Include[];
  /** `--include hidden`: a deletion may take along what cannot be seen. */
  readonly hidden: boolean;
  readonly stale: boolean;
  readonly staleAfterMs: number;
  readonly cascade: boolean;
  readonly force: boolean;
  readonly forceAfterMs: number;
  readonly unlock: boolean;
  readonly assumeFenced: boolean;
  readonly fenceCommand: string | undefined;
  readonly maxUnavailable: number | `${number}%`;
  readonly dropFinalizers: readonly string[];
  readonly snapshotFirst: boolean;
  readonly finalSnapshots: readonly string[];
  /** The targets whose scope is `*`, such as `aws@*`. What all their scopes share need only be listed in one. */
  readonly wildcards: readonly string[];
  readonly finalSnapshotNames: Readonly<Record<string, string>>;
  /** A target is a whole cluster. Such a run fails while any list is refused, and is repeated until none is. */
  readonly isForCluster: boolean;
  readonly keepClusterData: boolean;
}

/** What `--include data` stands for. */
const DATA: readonly Include[] = ["volumes", "snapshots"];

export function optionsOf(request: Partial<TeardownRequest>): Options {
  const include = selectingWords(request.include);
  return {
    action: request.action ?? "delete",
    include: INCLUDES.filter((word) => include.includes(word) || (DATA.includes(word) && include.includes("data"))),
    hidden: request.include?.includes("hidden") ?? false,
    stale: request.stale ?? false,
    staleAfterMs: parseDuration(request.staleAfter ?? DEFAULT_STALE_AFTER),
    cascade: request.cascade ?? false,
    force: request.force ?? request.forceAfter !== undefined,
    forceAfterMs: parseDuration(request.forceAfter ?? DEFAULT_FORCE_AFTER),
    unlock: request.unlock ?? false,
    assumeFenced: request.assumeFenced ?? false,
    fenceCommand: request.fenceCommand,
    maxUnavailable: request.maxUnavailable ?? DEFAULT_MAX_UNAVAILABLE,
    dropFinalizers: request.dropFinalizers ?? [],
    snapshotFirst: request.snapshotFirst ?? false,
    finalSnapshots: request.finalSnapshots ?? [],
    wildcards: request.targets?.filter(isEveryScope) ?? [],
    finalSnapshotNames: request.finalSnapshotNames ?? {},
    isForCluster: request.targets?.some((target) => /^[^:/]+:cluster\//.test(target)) ?? false,
    keepClusterData: request.keepClusterData ?? false,
  };
}

/** Whether the request asks for a snapshot of this volume or database before it is deleted. */
export function isCopiedFirst({ snapshotFirst, finalSnapshots }: Options, address: string): boolean {
  return snapshotFirst || finalSnapshots.includes(address);
}

/** Checks a request that came from a file or another program. Throws InputError. */
export function parseRequest(value: unknown): TeardownRequest {
  const request = validate(requestSchema, value, "request", Object.keys(requestSchema.shape));
  // The schema drops this key silently, which would widen the filter.
  if (Object.hasOwn((value as TeardownRequest).tags ?? {}, "__proto__")) {
    throw new InputError("bad-request", 'The tag key "__proto__" is not supported. Select by another tag.', ["tags"]);
  }
  const stray = request.action === "free" ? NOT_FOR_FREE.find((key) => request[key] !== undefined) : undefined;
  if (stray) {
    const message = `teardown free deletes no data and works only on named targets, so "${stray}" has no effect. Leave out that option.`;
    throw new InputError("idle-flag", message, [stray]);
  }
  if (request.action === "free" && selectingWords(request.include).length > 0) {
    const message =
      'teardown free deletes no data, so "include" has no effect with any word but hidden. Leave out the others.';
    throw new InputError("idle-flag", message, ["include"]);
  }
  if (request.volume !== undefined && !request.stale) {
    throw new InputError("bad-request", "--volume only narrows what --stale selects. Add --stale.", ["volume"]);
  }
  if (request.keepClusterData && !optionsOf(request).isForCluster) {
    const message =
      "--keep-cluster-data applies only to a target such as aws:cluster/NAME, so it would keep nothing here. Leave it out, and list the data with --keep.";
    throw new InputError("idle-flag", message, ["keepClusterData"]);
  }
  if (request.force === false && request.forceAfter !== undefined) {
    throw new InputError("bad-request", "forceAfter implies force, but force is false. Remove one of the two keys.", [
      "forceAfter",
    ]);
  }
  checkFilter(request);
  return request;
}

function checkFilter(request: TeardownRequest): void {
  filterOf(request);
  const fail = (key: string, message: string): never => {
    throw new InputError("bad-filter", message, [key]);
  };
  if (request.expired !== undefined && /^\s|\s$|[=<>,!$]/.test(request.expired))
    fail("expired", "--expired takes only the key of the tag that holds the expiry, as in --expired expires.");
  if (request.stale && request.olderThan !== undefined)
    fail("olderThan", "--stale selects by how long a resource has been stale. Use --stale-after, not --older-than.");
}

/** The same for requests that select the same things, whatever they keep or force. */
export function selectionKey(request: TeardownRequest): string {
  const {
    action,
    targets,
    tags,
    include,
    cascade,
    stale,
    volume,
    selectors = [],
    names = [],
    olderThan,
    expired,
  } = request;
  const selection = [[...targets].sort(), tags ?? {}, selectingWords(include).sort(), !!cascade, !!stale, volume ?? ""];
  // Marks and journals hold these digests, so a request without the later keys must keep the one that it has.
  if (sweepingKeyIn(request)) {
    const age = olderThan === undefined ? "" : parseDuration(olderThan);
    return digest([...selection, [...selectors].sort(), [...names].sort(), age, expired ?? ""]);
  }
  return digest(action === "free" ? [...selection, action] : selection);
}
