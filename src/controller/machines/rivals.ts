// The hook tags on a Machine's instance. An OpenShift Machine needs none, because its cluster can have no twin.
import { RefusedError } from "../../index.ts";
import { annotationOf } from "../annotations.ts";
import { type Cluster, clusterOf } from "../clusters/shape.ts";
import type { Engine } from "../engines.ts";
import { rivalryOver, untagged } from "../hook-tags.ts";
import type { Objects } from "../objects.ts";
import { type Outcome, rejected } from "../outcome.ts";
import { AFTER_REJECTION_MS } from "../standing.ts";
import type { Machine } from "./hooks.ts";
import { accessTo, instanceOf, type MachineContext, scopeIn } from "./instance.ts";
import { type Objection, ofRival, unproven } from "./ownership.ts";

/** `refusal` says which permission is missing. With neither, the Cluster does not exist. */
async function lookUpCluster(machine: Machine, objects: Objects): Promise<{ cluster?: Cluster; refusal?: string }> {
  try {
    return { cluster: await clusterOf(machine, objects) };
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    return { refusal: error.message };
  }
}

/**
 * A copy manages nothing while its Cluster is paused or missing, so it must not hold up its original.
 * A move makes a paused copy, and Velero restores Clusters after their Machines.
 */
function isActive(cluster: Cluster | undefined): cluster is Cluster {
  return cluster !== undefined && !cluster.spec?.paused;
}

/** Whether its instance can get no hook tag until something changes about its Cluster. */
export async function awaitsCluster(machine: Machine, objects: Objects): Promise<boolean> {
  return Boolean(machine.spec?.clusterName) && !isActive((await lookUpCluster(machine, objects)).cluster);
}

/** Prepares for a move without a call to the cloud, since the operator may have started while the Machine was paused. */
export async function rememberInstance(machine: Machine, context: MachineContext): Promise<void> {
  const [providerID, seenIn] = [machine.spec?.providerID, annotationOf(machine, "seen-in")];
  if (!providerID || !seenIn) return;
  const cluster = await clusterOf(machine, context.objects);
  if (!cluster) return;
  const { engine } = await accessTo(machine, context);
  const instance = instanceOf(providerID, scopeIn(seenIn), context.providers);
  context.hookTags.remember(machine, { engine, addresses: [instance], uid: cluster.metadata.uid });
}

/** For an instance that is this Machine's by every other sign. That of a live Machine gets its own tag too. */
export async function objectionOfRivals(
  machine: Machine,
  address: string,
  engine: Engine,
  { objects, hookTags }: MachineContext,
  signal: AbortSignal,
): Promise<Objection | undefined> {
  if (!machine.spec?.clusterName) return undefined;
  const [found, { cluster, refusal }] = await Promise.all([
    engine.read([address], { signal }),
    lookUpCluster(machine, objects),
  ]);
  let failure: Outcome | undefined;
  if (!machine.metadata.deletionTimestamp) {
    if (refusal) return untagged(machine, `give ${address} a hook tag`, refusal, AFTER_REJECTION_MS);
    if (!isActive(cluster)) return undefined;
    const trail = { engine, addresses: [address], uid: cluster.metadata.uid };
    hookTags.remember(machine, trail);
    // The tag is written even beside a rival's: neither can tell who is right, so both must stop.
    failure = await hookTags.write(found, machine, trail, signal);
  }
  try {
    const rivalry = rivalryOver(found, [machine, cluster]);
    if (!rivalry) return failure;
    return refusal ? unproven(address, "its hook tag may be another Cluster's", `${refusal} `) : ofRival(rivalry);
  } catch (error) {
    // A slip in the annotation must not leave a twin's instance without the hook.
    return rejected(error);
  }
}
