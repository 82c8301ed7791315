// The cloud in which to look for what the cluster's controllers have yet to delete.

import type { Address, Options } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { unlessForbidden } from "../api/errors.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { isBeingRemoved } from "../nodes/removal-marks.ts";
import { NODES } from "../objects/resource-types.ts";
import { sampleInstance } from "./machines.ts";

const ofRequest = new WeakMap<Options, Map<string, Promise<unknown>>>();

/** `entrustsTo` is asked for each target, and under `reconcile` each time with a look of its own. */
function oncePerPlan<T>({ options, scope }: KubernetesContext, key: string, load: () => Promise<T>): Promise<T> {
  const known = ofRequest.get(options) ?? new Map<string, Promise<unknown>>();
  const answer = known.get(`${scope} ${key}`) ?? load();
  ofRequest.set(options, known.set(`${scope} ${key}`, answer));
  return answer as Promise<T>;
}

/** That instance, if this user may list nodes and reach their cloud. Without either, the cluster's word is taken. */
export function reachableCloud(context: KubernetesContext): Promise<Address[]> {
  return oncePerPlan(context, "reachable cloud", async () => {
    const instance = await unlessForbidden(sampleInstance(context));
    const answers = [...(await lookUp(context, [instance])).values()];
    return answers.flatMap((answer) => (answer.state === "unknown" && !answer.passing ? [] : [answer.address]));
  });
}

/** For an object that itself leads to what its controller deletes, for as long as it exists. */
export async function reachableCloudOnceGone(context: KubernetesContext, exists: boolean): Promise<Address[]> {
  return exists ? [] : reachableCloud(context);
}

/** For a node, whose pods' ephemeral claims may go long before it does. */
export async function reachableCloudOnceDraining(context: KubernetesContext, exists: boolean): Promise<Address[]> {
  const isAnyDraining = async (): Promise<boolean> => (await context.client.all(context, NODES)).some(isBeingRemoved);
  return !exists || (await oncePerPlan(context, "draining", isAnyDraining)) ? reachableCloud(context) : [];
}
