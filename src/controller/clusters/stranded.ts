// What a cluster leaves outside its cloud, such as DNS records. Only the plan that had its API server knows of that.
import type { Plan } from "../../index.ts";
import { cloudNameOf } from "../../model/address.ts";
import type { Blocker } from "../../model/plan.ts";
import { listSome, printable } from "../../model/text.ts";
import { keyOf, listOf } from "../annotations.ts";
import { noteOfKept } from "./kept.ts";
import { MOST_NAMED } from "./report.ts";
import type { Cluster } from "./shape.ts";

/** The log's message for each of them. */
export const LEFT_OUTSIDE = "Leaves something outside.";
const MOST_STRANDED = 100;

export function strandedIn({ hosted = [], left = [] }: Plan): Blocker[] {
  return left.filter(({ address }) => hosted.some(({ guest }) => guest === cloudNameOf(address)));
}

/** Undefined for a plan without the API server, so that what an earlier one found stands. */
export function noteOfStranded(plan: Plan): string | null | undefined {
  if (!plan.hosted?.some(({ gate }) => gate)) return undefined;
  return noteOfKept([...new Set(strandedIn(plan).map(({ address }) => address))].slice(0, MOST_STRANDED));
}

/** Whatever scope it is written with. */
function keyOfObject(address: string): string {
  return address.replace(/^kubernetes@[^:]*:/, "kubernetes:");
}

export function isStranded(address: string, cluster: Cluster): boolean {
  return listOf(cluster, "stranded").map(keyOfObject).includes(keyOfObject(address));
}

/** A message, while `keep` does not accept all of them. */
export function whyStranded(cluster: Cluster): string | undefined {
  const accepted = new Set(listOf(cluster, "keep").map(keyOfObject));
  const open = listOf(cluster, "stranded").filter((address) => !accepted.has(keyOfObject(address)));
  if (open.length === 0) return undefined;
  return printable(
    `These objects of the cluster have left something outside its cloud, such as DNS records: ${listSome(open, MOST_NAMED)}. ` +
      `The operator's log describes each with the message "${LEFT_OUTSIDE}" Once you have dealt with one, list it in the annotation ${keyOf("keep")}.`,
  );
}
