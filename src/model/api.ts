import type { Address } from "./address.ts";
import type { Clock, Random } from "./clock.ts";
import type { Run, RunEvent, RunList, RunResult, StuckStep } from "./events.ts";
import type { FilterKeys } from "./filter/filter.ts";
import type { Blocker, Incomplete, Plan, PlanCloud, Step, Warning } from "./plan.ts";
import type { Checked, Identity, Provider } from "./provider.ts";
import type { TeardownRequest } from "./request.ts";
import type { Resource, Tags } from "./resource.ts";
import type { Transport } from "./transport.ts";

export interface TeardownOptions {
  readonly providers: readonly Provider[];
  /** Where `apply` keeps journals and locks. Default: `$TEARDOWN_STATE_DIR`, or `teardown` in `$XDG_STATE_HOME`. */
  readonly stateDir?: string;
  /** Replaces the files in `stateDir`. */
  readonly journals?: JournalStore;
  /** The fraction of each published rate limit to use, above 0 and up to 1. Default: 0.5. */
  readonly apiShare?: number;
  readonly guards?: Guards;
  /** For a command line: flags to repeat in each command that a remedy suggests, such as `["--state-dir", dir]`. */
  readonly sharedFlags?: readonly (readonly string[])[];
  /** Whether advice names a request's keys, as in `include: [data]`, or flags, as in `--include data`. Default: `keys`. */
  readonly advice?: "keys" | "flags";
  readonly logger?: Logger;
  /** Where providers look for credentials and endpoints. Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Reads the providers' configuration files. Default: the disk. */
  readonly readFile?: (path: string) => string | undefined;
  readonly clock?: Clock;
  readonly random?: Random;
  readonly transport?: Transport;
}

/** Accounts, project ids, cluster uids and controller uuids, by provider. `doctor` prints them. */
export interface Guards {
  /** A provider that is listed here may be used only with these. */
  readonly allow?: Readonly<Record<string, readonly string[]>>;
  readonly forbid?: Readonly<Record<string, readonly string[]>>;
  /** Caps every request's own `maxDeletions`. */
  readonly maxDeletions?: number;
}

/** Gets a line for each request. No secret is ever passed to it. */
export interface Logger {
  debug(message: string, fields?: Readonly<Record<string, string | number | undefined>>): void;
}

/** Where journals are kept. Each is an append-only text. */
export interface JournalStore {
  /** The names of all journals. */
  list(): Promise<readonly string[]>;
  read(name: string): Promise<string>;
  create(name: string): Promise<JournalFile>;
  /** Only `pruneRuns` needs it. */
  remove?(name: string): Promise<void>;
  /** Claims the keys for this run and returns the release. Throws RefusedError if a live run holds any of them. */
  lock(keys: readonly string[], runId: string): Promise<() => Promise<void>>;
}

export interface JournalFile {
  /** Resolves once the text would survive a power cut. */
  append(text: string): Promise<void>;
  close(): Promise<void>;
}

export interface Cancellable {
  readonly signal?: AbortSignal;
}

export interface PlanOptions extends Cancellable {
  /** When to give up on a cloud that is slow to answer. Default: never. */
  readonly timeoutMs?: number;
}

export interface ApplyOptions extends Cancellable {
  /** Change nothing if the plan has drifted anywhere: throw DriftError. Otherwise only the steps concerned stop. */
  readonly strict?: boolean;
  readonly onEvent?: (event: RunEvent) => void;
  /** When to stop waiting and report what is left. Default: 30 min. */
  readonly timeoutMs?: number;
}

export interface ReconcileOptions extends Cancellable {
  /** The call returns after this long at the latest, with the progress that it has made. Default: no limit. */
  readonly timeoutMs?: number;
  /** A step for which this is true does not start in this call, and neither does any step that waits for it. */
  readonly withhold?: (step: Step) => boolean;
  readonly onEvent?: (event: RunEvent) => void;
}

export interface Teardown {
  /** Only reads. Blockers are part of the plan, not errors. */
  plan(request: TeardownRequest, options?: PlanOptions): Promise<Plan>;
  /** Throws, having changed nothing, if the plan may not run. Once it has begun, it resolves with what happened. */
  apply(plan: Plan, options?: ApplyOptions): Promise<RunResult>;
  /** Plans the request with the action `free`, and applies that plan. To see the plan first, call those two yourself. */
  free(request: Omit<TeardownRequest, "action">, options?: ApplyOptions): Promise<RunResult>;
  /**
   * Does what can be done now, and never sleeps. Store `state` and pass it back. It changes only what the state passed
   * in lists, so the first call only plans. It throws for bad input and refusals; a cloud's failure is a status.
   */
  reconcile(request: TeardownRequest, state?: ReconcileState | null, options?: ReconcileOptions): Promise<Reconciled>;
  /** Only reads: what holds the target, down to the root causes. */
  explain(target: string, options?: Cancellable): Promise<Explanation>;
  /** Only reads: what is stuck or leaked in each `provider[@scope]`. */
  scan(clouds: readonly string[], options?: ScanOptions): Promise<ScanReport>;
  /**
   * Only reads: those of these resources that exist, with their names and tags. Each address must have a scope and an id.
   * It shares its reads and logins with `reconcile`.
   */
  read(addresses: readonly Address[], options?: ReadOptions): Promise<Found[]>;
  /** Adds tags whose keys begin with `teardown-` to those of these resources that exist. It takes addresses as `read` does. */
  tag(addresses: readonly Address[], tags: Tags, options?: Cancellable): Promise<void>;
  /** Logs in to a `provider[@scope]`, and says whose cloud it is. */
  identify(
    cloud: string,
    options?: IdentifyOptions,
  ): Promise<Identity & PlanCloud & { readonly checks?: readonly Checked[] }>;
  /** Past runs, newest first. With an id, or the start of one, only those that match. */
  runs(id?: string): Promise<Run[]>;
  /** The latest runs in brief, newest first. It reads no more journals than it needs. Default: all. */
  listRuns(limit?: number): Promise<RunList>;
  /** Removes the journals of runs that ended at least this long ago, but none that a run would resume from. Gives their ids. */
  pruneRuns(olderThan: string): Promise<string[]>;
}

/** Plain JSON. */
export interface ReconcileState {
  readonly version: 1;
  /** A digest of what the plan would do: the name to approve it by. */
  readonly planId: string;
  readonly plan: Plan;
  /** By the step's index in the plan: `true` once done, or its attempts and deadlines. */
  readonly progress: Readonly<Record<string, true | StepRecord>>;
}

/** What a step remembers between looks. Times are milliseconds since 1970. */
export interface StepRecord {
  readonly startedAt: number;
  /** Calls sent, and how many in a row have failed. */
  readonly attempts: number;
  readonly failures: number;
  /** When the first gentle call got through to the cloud, and when the latest was accepted. */
  readonly firstActedAt?: number;
  readonly actedAt?: number;
  /** The next escalation to try, those already tried, and when the last one was. */
  readonly rung: number;
  readonly forced?: readonly string[];
  readonly forcedAt?: number;
  /** No call before this. */
  readonly notBefore?: number;
}

export type Reconciled =
  | {
      readonly done: true;
      readonly requeueAfterMs?: undefined;
      readonly state: ReconcileState;
      readonly status: ReconcileStatus;
    }
  | {
      readonly done: false;
      readonly requeueAfterMs: number;
      /** Undefined only while no plan could be made. */
      readonly state: ReconcileState | undefined;
      readonly status: ReconcileStatus;
    };

/** `reason` and `message` fit a Kubernetes condition. */
export interface ReconcileStatus {
  readonly reason: "Planned" | "Deleting" | "Blocked" | "Stuck" | "CloudError" | "Done";
  readonly message: string;
  readonly steps: number;
  readonly stepsDone: number;
  readonly blockers: readonly Blocker[];
  readonly stuck: readonly StuckStep[];
}

export interface Explanation {
  readonly target: string;
  /** Set instead of `holders` when the target is already gone. */
  readonly lookedIn?: string;
  /** The target first, then what holds it, depth first. Each resource appears once. */
  readonly holders: readonly Holder[];
}

export interface Holder {
  readonly address: Address;
  readonly name?: string;
  readonly status?: string;
  /** 0 for the target. */
  readonly depth: number;
  /** What it holds, and how. Absent on the target. */
  readonly holds?: Address;
  readonly because?: string;
  /** Set on a root cause. */
  readonly cause?: Cause;
}

export interface Cause {
  readonly code: string;
  readonly evidence: string;
  readonly remedy: string;
  /** The same with the cloud's own CLI. */
  readonly native?: string;
  /** What could not be listed, and so may hold the resource unseen. */
  readonly unlisted?: readonly string[];
}

export interface ReadOptions extends Cancellable {
  /** Also give what is attached to each of them, such as a server's ports. */
  readonly withNeighbours?: boolean;
}

export interface Found extends Pick<Resource, "kind" | "id" | "name" | "status" | "tags" | "createdAt" | "raw"> {
  readonly address: Address;
}

export interface IdentifyOptions extends Cancellable {
  /** Also make each read that the provider relies on, and say what differs. Only Juju's provider can. */
  readonly check?: boolean;
}

/** For `olderThan`, the age of a resource that has been loose for a known time is that time. */
export interface ScanOptions extends Cancellable, FilterKeys {
  /** The least age to report. What has no known age is always reported. Default: `10m`. */
  readonly staleAfter?: string;
}

export interface ScanReport {
  readonly version: 1;
  readonly clouds: readonly PlanCloud[];
  readonly leaks: readonly Leak[];
  readonly incomplete: readonly Incomplete[];
  /** What was not searched, because an older policy does not allow it. */
  readonly warnings?: readonly Warning[];
}

export interface Leak {
  readonly address: Address;
  readonly name?: string;
  readonly evidence: string;
  /** How long the evidence has held. Null when unknown. */
  readonly ageMs: number | null;
  /** Why it is not to be offered for deletion without a second thought, if that is so. */
  readonly doubt?: string;
  readonly sizeGiB?: number;
}
