// What a Cluster's last Event says has been left in place.
import type { Plan } from "../../index.ts";
import { listSome, plural, printable } from "../../model/text.ts";
import { listOf } from "../annotations.ts";
import type { Engine } from "../engines.ts";
import { noteOfKept } from "./kept.ts";
import type { Cluster } from "./shape.ts";

export const MOST_NAMED = 10;
// All of an object's annotations together may take 256 KiB.
export const MOST_NOTED = 500;

/** Only the API server leads to a disk without a marker, so a later plan may not list all that this one keeps. */
export function noteOfListed({ kept }: Plan, provider: string): string | null {
  const inCloud = kept.flatMap(({ address }) => (address.startsWith(`${provider}@`) ? address : []));
  return noteOfKept(inCloud.slice(0, MOST_NOTED));
}

/** What a finished plan, or the first stage's, has left in place. */
export async function stillKept(
  plan: Plan,
  cluster: Cluster,
  provider: string,
  engine: Engine,
  signal: AbortSignal,
): Promise<string[]> {
  const all = [...new Set([...plan.kept.map(({ address }) => address), ...listOf(cluster, "listed")])];
  // A Machine's own hook, its cloud or a person may have deleted one since the plan.
  const gone = new Set(all.filter((each) => each.startsWith(`${provider}@`)));
  for (const { address } of await engine.read([...gone], { signal })) gone.delete(address);
  return all.filter((each) => !gone.has(each));
}

const copiesIn = ({ steps }: Plan): number => steps.filter(({ goal }) => goal === "snapshotted").length;

/** How many steps the first plan had, and how many of them were copies. */
export function noteOfPlanned(plan: Plan): string {
  return [plan.steps.length, copiesIn(plan)].join();
}

export function firstPlanOf(cluster: Cluster): { steps: number; copies: number } {
  const [steps = 0, copies = 0] = listOf(cluster, "planned").map(Number);
  return { steps, copies };
}

/** Sentences, each with a space before it. */
export function describeKept(kept: readonly string[], plan: Plan, cluster: Cluster): string {
  const copied = Math.max(copiesIn(plan), firstPlanOf(cluster).copies);
  return printable(
    (kept.length > 0 ? ` The operator kept ${listSome(kept, MOST_NAMED)}.` : "") +
      (kept.length > MOST_NAMED ? " Its log names them all." : "") +
      (copied > 0 ? ` What snapshotFirst copied of ${plural(copied, "resource")} stays as well.` : ""),
  );
}
