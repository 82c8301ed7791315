// What a Cluster's later plans must know, since each sees less of the cluster. The log has what does not fit in a note.
import type { Plan } from "../../index.ts";
import { annotationOf } from "../annotations.ts";
import type { Engine } from "../engines.ts";
import type { Outcome } from "../outcome.ts";
import { MOST_NOTED, noteOfListed, noteOfPlanned } from "./report.ts";
import type { Cluster } from "./shape.ts";
import { LEFT_OUTSIDE, noteOfStranded, strandedIn } from "./stranded.ts";
import { noteOfCleared, noteOfUntraced, recordsLeftBy, TO_CHECK, toRemember } from "./untraced.ts";

export interface Details {
  readonly address: string;
  readonly reason?: string;
}

interface Taker {
  readonly cluster: Cluster;
  readonly provider: string;
  readonly signal: AbortSignal;
  engine(): Promise<Engine>;
  log(message: string, details: Details): void;
}

/** `releases` is true once the plan has finished the first stage. */
export async function notesOfPlan(plan: Plan, releases: boolean, taker: Taker): Promise<Outcome["notes"]> {
  const { cluster, provider, signal, engine, log } = taker;
  const rest = releases ? await toRemember(plan, provider, await engine(), signal) : [];
  const doubted = [...recordsLeftBy(plan, provider, cluster), ...rest];
  const always = { stranded: noteOfStranded(plan), untraced: noteOfUntraced(doubted) };
  // A blocked plan is made again and again.
  const isNew = (name: keyof typeof always): boolean => releases || always[name] !== annotationOf(cluster, name);
  if (doubted.length > MOST_NOTED && isNew("untraced")) for (const address of doubted) log(TO_CHECK, { address });
  if (isNew("stranded")) for (const { address, reason } of strandedIn(plan)) log(LEFT_OUTSIDE, { address, reason });
  if (!releases) return always;
  for (const { address } of plan.kept) log("To be kept.", { address });
  return {
    ...always,
    released: plan.hosted ? "emptied" : "unemptied",
    listed: noteOfListed(plan, provider),
    cleared: noteOfCleared(plan),
    planned: noteOfPlanned(plan),
  };
}
