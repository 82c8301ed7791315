// The annotations by which a workload asks autoscalers not to drain its node.
import { DURATION_PATTERN, type Fact, parseDuration } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { idOf, isDeleting, type Pod } from "../objects/shapes.ts";
import { SAFE_TO_EVICT } from "../pods/losses.ts";
import { canStillRun, isDaemonOrMirror } from "../pods/spec.ts";
import type { NodeState } from "./emptying.ts";

const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
const MOST_NAMED = 5;

/** Karpenter also takes a duration, which it counts from the pod's start. */
function asksKarpenter({ metadata, status }: Pod, context: KubernetesContext): boolean {
  const value = metadata.annotations?.[DO_NOT_DISRUPT] ?? "";
  if (!DURATION_PATTERN.test(value)) return value === "true";
  const ageMs = status?.startTime ? context.cloudTime() - Date.parse(status.startTime) : 0;
  return ageMs < parseDuration(value);
}

function requestOf(pod: Pod, context: KubernetesContext): string[] {
  if (!canStillRun(pod) || isDeleting(pod)) return [];
  if (asksKarpenter(pod, context)) return [`the pod ${idOf(pod)} has ${DO_NOT_DISRUPT}`];
  const isUnsafe = !isDaemonOrMirror(pod) && pod.metadata.annotations?.[SAFE_TO_EVICT] === "false";
  return isUnsafe ? [`the pod ${idOf(pod)} has ${SAFE_TO_EVICT}: "false"`] : [];
}

export function disruptionLock({ node, address, pods }: NodeState, context: KubernetesContext): Fact[] {
  const requests = [
    ...(node.metadata.annotations?.[DO_NOT_DISRUPT] === "true" ? [`the node has ${DO_NOT_DISRUPT}`] : []),
    ...pods.flatMap((pod) => requestOf(pod, context)).sort(),
  ];
  if (requests.length === 0) return [];
  const more = requests.length > MOST_NAMED ? `, and ${requests.length - MOST_NAMED} more pods ask the same` : "";
  const reason = `an annotation asks that it is not drained: ${requests.slice(0, MOST_NAMED).join("; ")}${more}`;
  const lock: Fact = { type: "lock", address, reason };
  if (!context.options.unlock) return [lock];
  return [lock, { type: "warns", address, code: "do-not-disrupt", message: `--unlock drains it, though ${reason}` }];
}
