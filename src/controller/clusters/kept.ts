// A Machine's volumes may have the cluster's ownership markers, so the Cluster's plan would delete what a Machine kept.
// The Cluster outlives its Machines, and so has a note of what they kept.
import { CloudError, InputError } from "../../index.ts";
import { annotationOf, keyOf, listOf } from "../annotations.ts";
import type { Engine } from "../engines.ts";
import type { Informer } from "../informer.ts";
import type { Machine } from "../machines/hooks.ts";
import type { Cluster } from "./shape.ts";

/** The addresses that its former Machines kept, and that these ones keep. */
export function keptByMachines(cluster: Cluster, machines: readonly Machine[]): string[] {
  return [...new Set([...listOf(cluster, "kept"), ...machines.flatMap((each) => listOf(each, "keep"))])].sort();
}

export function noteOfKept(addresses: readonly string[]): string | null {
  return addresses.join() || null;
}

export async function noteKept(machine: Machine, cluster: Cluster, clusters: Informer<Cluster>): Promise<void> {
  const note = noteOfKept(keptByMachines(cluster, [machine]));
  if (note !== (annotationOf(cluster, "kept") ?? null))
    await clusters.merge(cluster, { metadata: { annotations: { [keyOf("kept")]: note } } });
}

/** Those that have since been deleted, which a plan would refuse to keep. */
export async function absentAmong(
  targets: readonly string[],
  cluster: Cluster,
  engine: Engine,
  signal: AbortSignal,
): Promise<string[]> {
  if (targets.length === 0) return [];
  // Without a state, this only plans.
  const { state, status } = await engine.advance(cluster, { targets }, undefined, { signal }).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    const where = `The annotation ${keyOf("keep")} of a Machine, or ${keyOf("kept")} of this Cluster, needs correcting.`;
    throw new InputError(error.code, `${where} ${error.message}`);
  });
  if (!state) throw new CloudError("transient", status.message);
  return state.plan.absent.map(({ target }) => target);
}
