// What a program that embeds the engine needs. The rest of the provider contract is in `teardown-orchestrator/provider`.
export type {
  ApplyOptions,
  Explanation,
  JournalStore,
  Logger,
  Reconciled,
  ReconcileState,
  ScanReport,
  Teardown,
  TeardownOptions,
} from "./model/api.ts";
export type { Clock } from "./model/clock.ts";
export { CloudError } from "./model/cloud-error.ts";
export { DriftError } from "./model/drift-error.ts";
export type { InputErrorCode, RefusedErrorCode } from "./model/error-codes.ts";
export { InputError, RefusedError, TeardownError } from "./model/errors.ts";
export type { RunEvent, RunResult } from "./model/events.ts";
export type { Fact } from "./model/facts.ts";
export type { Blocker, Plan, Step } from "./model/plan.ts";
export { defineKind, defineProvider, type Goal, type Kind, type Provider } from "./model/provider.ts";
export type { TeardownRequest } from "./model/request.ts";
export { type SweepReport, sweepReport } from "./model/sweep-report.ts";
export type { Transport } from "./model/transport.ts";
export { createTeardown } from "./teardown.ts";
