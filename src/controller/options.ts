import type { TeardownOptions } from "../index.ts";

/** The API group of the Teardown resource, and the prefix of every label and annotation. */
export const GROUP = "teardown-orchestrator.internal";

/** What a spec may ask for only with the operator's leave. */
export const POWERS = ["force", "unlock", "assumeFenced", "dropFinalizers", "free", "hidden"] as const;
export type Power = (typeof POWERS)[number];

export type LogLevel = "debug" | "info" | "warn" | "error";
export type Log = (level: LogLevel, message: string, fields?: Readonly<Record<string, unknown>>) => void;

export interface LeaseOptions {
  /** Replicas with the same namespace and name share the work. */
  readonly namespace: string;
  readonly name: string;
  /** Unique to this process, and fit for an object's name. */
  readonly identity: string;
  readonly shards: number;
  /** How long the others wait for a silent replica. It stops acting after two thirds of this. */
  readonly durationMs: number;
}

export interface SweepOptions {
  readonly mode: "report" | "delete";
  readonly intervalMs: number;
  /** The most attachments to delete in one interval. */
  readonly limit: number;
  /** The least age of an attachment, such as `10m`. */
  readonly staleAfter: string;
}

export interface CredentialOptions {
  /** The namespaces whose Machines and Clusters use the login in their own Secret, or `*` for all. */
  readonly namespaces: readonly string[];
  /** The URLs and address ranges that such a Secret may point to. */
  readonly endpoints: readonly string[];
  /** Where the Secrets of AWSClusterStaticIdentities are. Default: `capa-system`. */
  readonly capaNamespace?: string;
}

/** Whether a list of namespaces, in which `*` stands for all, has this one. */
export function covers(namespaces: readonly string[], namespace: string | undefined): boolean {
  return namespaces.some((each) => each === "*" || each === namespace);
}

export interface ControllerOptions {
  readonly engine: Omit<TeardownOptions, "logger" | "journals" | "stateDir">;
  /** The clouds that objects may reach, as `provider@scope`, or `provider` for its default scope. */
  readonly allow: readonly string[];
  readonly permit?: readonly Power[];
  /** Every Teardown waits for approval, whatever its spec says. */
  readonly requireApproval?: boolean;
  /** The namespaces whose Machines are hooked, or `*` for all. Default: none. */
  readonly machineNamespaces?: readonly string[];
  /** The same for Clusters. Each must be among the namespaces of `credentials`. */
  readonly clusterNamespaces?: readonly string[];
  readonly credentials?: CredentialOptions;
  readonly sweep?: SweepOptions;
  readonly leases: LeaseOptions;
  /** Where to serve metrics and health. Default: nowhere. */
  readonly listen?: { readonly host: string; readonly port: number };
  readonly log: Log;
  /** Starts a graceful shutdown. */
  readonly signal: AbortSignal;
}
