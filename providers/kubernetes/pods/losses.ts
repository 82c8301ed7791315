// What is lost with a pod that no replacement brings back.

import type { Address, Fact } from "../../../src/model/index.ts";
import { groupIn } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { idOf, isDeleting, type Pod, type PodVolume } from "../objects/shapes.ts";
import { memberOf } from "../ownership/members.ts";
import { canStillRun, controllerOf } from "./spec.ts";

export const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SAFE_VOLUMES = `${SAFE_TO_EVICT}-local-volumes`;

interface Loss {
  readonly code: string;
  readonly message: string;
}

function lossesOf(pod: Pod, counts: (emptyDir: PodVolume) => boolean): Loss[] {
  if (!canStillRun(pod)) return [];
  const losses: Loss[] = [];
  if (!controllerOf(pod)) {
    const message = `the pod ${idOf(pod)} has no controller, so nothing will start it again`;
    losses.push({ code: "pod-without-controller", message });
  }
  const local = (pod.spec?.volumes ?? []).filter((volume) => volume.emptyDir && counts(volume));
  if (local.length > 0) {
    const names = local.map(({ name }) => name).join(", ");
    const message = `the pod ${idOf(pod)} has local data, which is lost with it: emptyDir ${names}`;
    losses.push({ code: "pod-with-local-data", message });
  }
  return losses;
}

export function lossWarnings(pod: Pod, context: KubernetesContext): Fact[] {
  const address = context.address("pod", idOf(pod));
  const unless = context.address("namespace", pod.metadata.namespace ?? "");
  return lossesOf(pod, () => true).map((loss) => ({ type: "warns", address, unless, ...loss }));
}

/** Whoever deletes one of these has asked for the pod's end. A plural that is guessed wrong only leaves the blocker. */
function holdersOf({ metadata: { namespace = "", ownerReferences = [] } }: Pod, context: KubernetesContext): Address[] {
  const owners = ownerReferences.map(({ apiVersion = "", kind, name, uid }) => {
    const resource = { group: groupIn(apiVersion), version: "", plural: `${kind.toLowerCase()}s` };
    return memberOf(context, resource, { metadata: { namespace, name, uid } }).address;
  });
  return [context.address("namespace", namespace), ...owners];
}

/** A drain is meant to move pods, so like `kubectl drain` it destroys none unasked. The exceptions are the autoscaler's. */
export function drainBlockers(pod: Pod, node: Address, context: KubernetesContext): Fact[] {
  const { include } = context.options;
  const { annotations = {} } = pod.metadata;
  if (include.includes("pods") || isDeleting(pod) || annotations[SAFE_TO_EVICT] === "true") return [];
  const disposable = (annotations[SAFE_VOLUMES] ?? "").split(",").map((name) => name.trim());
  const isWorthKeeping = ({ name, emptyDir }: PodVolume): boolean =>
    !include.includes("data") && emptyDir?.medium !== "Memory" && !disposable.includes(name);
  return lossesOf(pod, isWorthKeeping).map(({ code, message }) => ({
    type: "blocks",
    address: context.address("pod", idOf(pod)),
    code,
    reason: message,
    remedy: "If that loss is acceptable, add --include pods, or name the pod as a target too.",
    unlessNamed: true,
    onlyWith: [node],
    unlessAnyGoes: holdersOf(pod, context),
  }));
}
