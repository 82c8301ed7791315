// The order in which a node is emptied and removed, as facts.
import { type Address, deleted, type Fact, type StepRef } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type Attachment, idOf, isDeleting, type KubeObject, type Node, type Pod } from "../objects/shapes.ts";
import { hasReturned } from "../pods/returning.ts";
import { controllerOf, hasDisk, isDaemonOrMirror, isMirror, toleratesCordon } from "../pods/spec.ts";
import type { AttachmentState } from "../storage/attachment-state.ts";
import type { Health } from "./health.ts";
import { isBeingRemoved } from "./removal-marks.ts";

export interface NodeState {
  readonly node: Node;
  readonly address: Address;
  readonly health: Health;
  readonly pods: readonly Pod[];
  readonly attachments: readonly Attachment[];
}

/** `cordoned` for a drain, `tainted` after a fence. */
export type ClosingGoal = "cordoned" | "tainted";

export const CLOSING_REASONS: Readonly<Record<ClosingGoal, string>> = {
  cordoned: "a node that is not cordoned gets its evicted pods back",
  tainted: "without the out-of-service taint, Kubernetes waits six minutes before it detaches volumes",
};

/** An eviction would only bring it back. */
export function goesWithNode(pod: Pod, node: Node): boolean {
  return isDaemonOrMirror(pod) || hasReturned(pod, node);
}

export function occupants({ node, pods, attachments }: NodeState): KubeObject[] {
  return [...pods.filter((pod) => !goesWithNode(pod, node)), ...attachments];
}

/** Whether `free` has anything to gain by fencing it. A DaemonSet's pod that cannot end holds its namespace too. */
export function holdsAnything(state: NodeState): boolean {
  return occupants(state).length > 0 || state.pods.some(isDeleting);
}

/** An earlier run emptied it, and may have deleted its machine. It has no volume left to free. */
export function wasEmptied(state: NodeState): boolean {
  return isBeingRemoved(state.node) && occupants(state).length === 0;
}

function comebackWarning(address: Address, pod: Pod): Fact[] {
  if (!controllerOf(pod) || !toleratesCordon(pod)) return [];
  const outcome = hasDisk(pod)
    ? "It has a volume, so the node then stays until that toleration is removed"
    : "The replacement is not evicted, and is deleted with the node";
  const message = `the pod ${idOf(pod)} tolerates a cordon, so its replacement may come back to this node. ${outcome}`;
  return [{ type: "warns", address, code: "pod-may-return", message }];
}

function staticPodWarning(address: Address, pod: Pod): Fact {
  const message = `the static pod ${idOf(pod)} keeps running for as long as the machine does. Only its mirror pod is deleted with the Node`;
  return { type: "warns", address, code: "static-pod-stays", message };
}

/**
 * The cordon or the taint, then pods and attachments, then `drained`, then the Node. `staticPodsStay` keeps a plan from
 * listing as deleted what a machine goes on running.
 */
export function emptyingFacts(
  context: KubernetesContext,
  { node, address, pods }: NodeState,
  attachments: readonly AttachmentState[],
  closing: ClosingGoal | undefined,
  staticPodsStay: boolean,
): Fact[] {
  const drained = { address, goal: "drained" };
  const facts: Fact[] = [
    {
      type: "requires",
      step: deleted(address),
      first: drained,
      reason: "Kubernetes detaches a deleted Node's volumes without checking that they are unmounted",
    },
  ];
  if (closing)
    facts.push({
      type: "requires",
      step: drained,
      first: { address, goal: closing },
      reason: CLOSING_REASONS[closing],
    });
  const afterClosing = (step: StepRef): void => {
    if (closing)
      facts.push({ type: "order", step, first: { address, goal: closing }, reason: CLOSING_REASONS[closing] });
  };
  const leaves = (part: Address, reason: string): void => {
    facts.push({ type: "part", part, owner: address, when: "before", reason });
    facts.push({ type: "order", step: drained, first: deleted(part), reason });
    afterClosing(deleted(part));
  };
  for (const attachment of attachments) {
    leaves(attachment.address, "its volume must be detached from the node");
    afterClosing({ address: attachment.address, goal: "released" });
  }
  const diskUsers = new Set(attachments.flatMap(({ users }) => users.map((user) => user.address)));
  for (const pod of pods) {
    const part = context.address("pod", idOf(pod));
    if (!goesWithNode(pod, node) || (diskUsers.has(part) && closing === "tainted")) {
      leaves(part, "it runs on the node");
      if (!isDaemonOrMirror(pod)) facts.push(...comebackWarning(address, pod));
      continue;
    }
    if (staticPodsStay && isMirror(pod) && !diskUsers.has(part)) {
      facts.push(staticPodWarning(address, pod));
      continue;
    }
    const what = isDaemonOrMirror(pod) ? "a DaemonSet or mirror pod" : "a pod that comes back to a cordoned node";
    const reason = `${what} is not evicted, and is deleted with the node`;
    if (!diskUsers.has(part)) {
      facts.push({ type: "part", part, owner: address, when: "after", implicit: true, volatile: true, reason });
      continue;
    }
    facts.push({
      type: "blocks",
      address,
      heldBy: part,
      unlessHolderGoes: true,
      code: "daemon-holds-volume",
      reason: `the DaemonSet pod ${idOf(pod)} has a volume attached, and an eviction would only bring it back`,
      remedy: "change the DaemonSet's node selector or affinity so that it leaves this node, and plan again",
    });
  }
  return facts;
}
