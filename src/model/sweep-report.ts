// What became of each environment in a sweep. It follows from the plan and the run alone.
import { type Address, cloudNameOf } from "./address.ts";
import { obtain } from "./collections.ts";
import type { Run, RunResult } from "./events.ts";
import { filterFlags } from "./filter/filter.ts";
import type { Blocker, Incomplete, Origin, Plan, PlanCloud, Warning } from "./plan.ts";
import { command, compareText } from "./text.ts";

export interface ReportEntry {
  readonly address: Address;
  readonly name?: string;
  readonly owner?: string;
  readonly sizeGiB?: number;
  readonly reason: string;
  /** For what the plan deletes: how it came into the plan. */
  readonly origin?: Origin;
  /** For what is stuck. */
  readonly remedy?: string;
  readonly heldBy?: Address;
  /** For what is next: when it will be selected, in ISO form. */
  readonly dueAt?: string;
}

/** Each resource is in one list. */
export interface EnvironmentReport {
  /** Null for the resources that are in no known environment. */
  readonly name: string | null;
  /** `<provider>@<scope>`. */
  readonly cloud: string;
  readonly owners: readonly string[];
  readonly deleted: readonly ReportEntry[];
  /** In the plan, and not seen to be gone. */
  readonly pending: readonly ReportEntry[];
  readonly stuck: readonly ReportEntry[];
  readonly kept: readonly ReportEntry[];
  /** Kept for now, and due within `expiringWithin`. */
  readonly next: readonly ReportEntry[];
}

export const REPORT_LISTS = ["deleted", "pending", "stuck", "kept", "next"] as const;
export type ReportList = (typeof REPORT_LISTS)[number];

export interface SweepReport {
  readonly version: 1;
  /** `planned` and `refused` are for a plan that has not run. An `unfinished` run is still going, or was killed. */
  readonly outcome: RunResult["outcome"] | "planned" | "refused" | "unfinished";
  readonly runId: string | null;
  /** The targets and the filter, as on a command line. */
  readonly selection: string;
  readonly clouds: readonly PlanCloud[];
  readonly totals: Readonly<Record<ReportList, number>>;
  readonly environments: readonly EnvironmentReport[];
  readonly blockers: readonly Blocker[];
  readonly incomplete: readonly Incomplete[];
  readonly warnings: readonly Warning[];
}

/** How far a run has come: its result, or else the events so far. */
export type RunProgress = Partial<Pick<Run, "id" | "events" | "result">>;

/** Someone changed their mind while the run was going, which is no fault. */
const SAVED = ["now-protected", "no-longer-selected"];

function entriesOf(plan: Plan, { events = [], result }: RunProgress): Map<Address, [ReportList, ReportEntry]> {
  const entries = new Map<Address, [ReportList, ReportEntry]>();
  const undone = new Set([...(result?.pending ?? []), ...(result?.stuck ?? []).map(({ step }) => step)]);
  const confirmed = new Set(events.flatMap((event) => (event.type === "step-done" ? event.step : [])));
  for (const { address, name, sizeGiB, reason } of plan.kept)
    entries.set(address, ["kept", { address, name, sizeGiB, reason }]);
  for (const { id, goal, address, name, sizeGiB, reason, origin } of plan.steps) {
    const isDone = result ? !undone.has(id) : confirmed.has(id);
    if (goal === "deleted")
      entries.set(address, [isDone ? "deleted" : "pending", { address, name, sizeGiB, reason, origin }]);
  }
  for (const { address, name, code, reason, remedy, heldBy } of result?.stuck ?? plan.left ?? []) {
    const entry = { address, name, reason };
    entries.set(address, SAVED.includes(code) ? ["kept", entry] : ["stuck", { ...entry, remedy, heldBy }]);
  }
  return entries;
}

/** Without `run`, it is the report of a plan that has not been applied. */
export function sweepReport(plan: Plan, run?: RunProgress): SweepReport {
  const labels = new Map(plan.labels?.map((label) => [label.address, label]));
  const none = (): Record<ReportList, ReportEntry[]> => ({ deleted: [], pending: [], stuck: [], kept: [], next: [] });
  const groups = new Map<string, Pick<EnvironmentReport, "name" | "cloud"> & ReturnType<typeof none>>();
  const totals = { deleted: 0, pending: 0, stuck: 0, kept: 0, next: 0 };
  for (const [address, [fate, entry]] of [...entriesOf(plan, run ?? {})].sort(([a], [b]) => compareText(a, b))) {
    const { environment: name = null, owner, dueAt } = labels.get(address) ?? {};
    const [cloud, list] = [cloudNameOf(address), fate === "kept" && dueAt ? ("next" as const) : fate];
    obtain(groups, JSON.stringify([name, cloud]), () => ({ name, cloud, ...none() }))[list].push({
      ...entry,
      owner,
      dueAt,
    });
    totals[list]++;
  }
  const inOrder = [...groups].sort(([a], [b]) => compareText(a, b));
  const { request, clouds, blockers, warnings } = plan;
  return {
    version: 1,
    outcome: run ? (run.result?.outcome ?? "unfinished") : blockers.length > 0 ? "refused" : "planned",
    runId: run?.result?.runId ?? run?.id ?? null,
    selection: command(...request.targets, ...filterFlags(request).flat()),
    clouds,
    totals,
    environments: inOrder.map(([, { name, cloud, ...lists }]) => {
      const owners = new Set(Object.values(lists).flatMap((list) => list.flatMap(({ owner }) => owner ?? [])));
      return { name, cloud, owners: [...owners].sort(), ...lists };
    }),
    blockers,
    incomplete: run?.result?.incomplete ?? plan.incomplete,
    warnings,
  };
}
