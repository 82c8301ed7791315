// Lists runs without holding their plans and events, so that thousands of journals cost no more than the few that are shown.
import type { JournalStore } from "../model/api.ts";
import { type RunList, type RunSummary, summaryOf } from "../model/events.ts";
import { newestFirst } from "./read.ts";

export async function listRuns(store: JournalStore, limit = Number.POSITIVE_INFINITY): Promise<RunList> {
  const names = await store.list();
  const runs: RunSummary[] = [];
  for await (const { run, older } of newestFirst(store, names)) {
    if (runs.length === limit) return { runs, more: older + 1 };
    runs.push(summaryOf(run));
  }
  return { runs, more: 0 };
}
