import type { JournalStore } from "../model/api.ts";
import { groupBy } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import { hasActed, newestFirst } from "./read.ts";

/** A run with no result that has written nothing for this long was killed. */
const DEAD_AFTER_MS = 86_400_000;

/** Of one selection's journals, those that no later run could need. Oldest first. */
async function prunable(store: JournalStore, names: readonly string[], before: number, now: number): Promise<string[]> {
  const unneeded: string[] = [];
  /** The journal by which the next run decides whether it is resuming. */
  let latest: string | undefined;
  for await (const { name, run } of newestFirst(store, names)) {
    const [isDone, endedAt] = [run.result?.outcome === "done", run.events.at(-1)?.at ?? run.startedAt];
    const isOver = run.result !== undefined || now - endedAt > DEAD_AFTER_MS;
    const isResumable = latest === undefined && !isDone && hasActed(run);
    if (isOver && endedAt <= before && !isResumable) unneeded.push(name);
    // Without the newer journal, this one would pass for a run to resume.
    else if (latest !== undefined && !isDone && unneeded.includes(latest)) unneeded.splice(unneeded.indexOf(latest), 1);
    if (isDone || hasActed(run)) latest ??= name;
  }
  return unneeded.reverse();
}

/** Removes the journals of runs that ended at least this long ago. Resolves with their ids. */
export async function pruneRuns(store: JournalStore, olderThanMs: number, now: number): Promise<string[]> {
  if (!store.remove)
    throw new InputError("bad-options", "This journal store cannot remove journals. Give it a remove method.");
  const removed: string[] = [];
  for (const names of groupBy(await store.list(), (name) => name.slice(name.indexOf("."))).values()) {
    for (const name of await prunable(store, names, now - olderThanMs, now)) {
      await store.remove(name);
      removed.push(name.slice(0, name.indexOf(".")));
    }
  }
  return removed.sort();
}
