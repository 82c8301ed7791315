// What `free` does to a node that is not Ready: it fences, taints and empties it, and keeps the Node.
import { applyCommand, deleted, type Fact, freeCommand, type StepRef } from "../../../src/model/index.ts";
import { isProvedOff } from "../cloud/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";

import { idOf, isDeleting, isReady, type Pod } from "../objects/shapes.ts";

import type { AttachmentState } from "../storage/attachment-state.ts";
import { CLOSING_REASONS, goesWithNode, type NodeState } from "./emptying.ts";
import { mayFence } from "./fence.ts";
import { describeReadiness } from "./health.ts";
import type { MachineFate } from "./machine-fate.ts";
import { replacerOf } from "./managers.ts";
import { outlastsOutOfService } from "./removal-marks.ts";

/** A health check goes by the Node, which is not Ready already, so only these answer the fence itself. */
function machineLossFacts(
  context: KubernetesContext,
  { address }: NodeState,
  { machine, manager }: MachineFate,
): Fact[] {
  const { assumeFenced, fenceCommand } = context.options;
  if ((assumeFenced && !fenceCommand) || isProvedOff(machine)) return [];
  const threat = manager?.isCertain
    ? "it must be stopped, and Karpenter terminates an instance that has stopped"
    : replacerOf(context, machine)?.threat;
  if (!threat) return [];
  const reason = `free deletes no machine, and this one cannot be kept: ${threat}`;
  const remedy = `remove the node with its machine: ${applyCommand(address, "--include", "machines")}`;
  return [{ type: "blocks", address, code: "machine-managed", reason, remedy }];
}

function liveKubeletFacts({ node, address, health }: NodeState, context: KubernetesContext): Fact[] {
  if (health !== "ailing" || mayFence(health, context.options)) return [];
  const reason = `its kubelet is alive and its pods may be running, though ${describeReadiness(node)}`;
  const remedy = `repair the node, or have it powered off with ${freeCommand(address, "--force")}`;
  return [{ type: "blocks", address, code: "kubelet-unhealthy", reason, remedy }];
}

function haltedPodFacts({ address }: NodeState, pods: readonly Pod[]): Fact[] {
  if (pods.length === 0) return [];
  const message = `these DaemonSet or static pods stop with its machine, and are not deleted: ${pods.map(idOf).join(", ")}`;
  return [{ type: "warns", address, code: "pods-stopped", message }];
}

/** The taint, then its pods and attachments, then `emptied`. The fence that comes first is stated with the taint. */
export function freeingFacts(
  context: KubernetesContext,
  state: NodeState,
  attachments: readonly AttachmentState[],
  fate: MachineFate,
): Fact[] {
  const { node, address, pods } = state;
  const [emptied, tainted] = [
    { address, goal: "emptied" },
    { address, goal: "tainted" },
  ];
  const afterTaint = (step: StepRef): Fact => ({
    type: "order",
    step,
    first: tainted,
    reason: CLOSING_REASONS.tainted,
  });
  const leaves = (part: string, reason: string): Fact[] => [
    { type: "requires", step: emptied, first: deleted(part), reason },
    afterTaint(deleted(part)),
  ];
  const diskUsers = new Set(attachments.flatMap(({ users }) => users.map(({ pod }) => idOf(pod))));
  const stays = (pod: Pod): boolean =>
    goesWithNode(pod, node) && outlastsOutOfService(pod) && !isDeleting(pod) && !diskUsers.has(idOf(pod));
  return [
    { type: "requires", step: emptied, first: tainted, reason: CLOSING_REASONS.tainted },
    ...pods
      .filter((pod) => !stays(pod))
      .flatMap((pod) => leaves(context.address("pod", idOf(pod)), "it is on the node that is fenced")),
    ...attachments.flatMap((attachment) => [
      ...leaves(attachment.address, "its volume must be detached from the node"),
      afterTaint({ address: attachment.address, goal: "released" }),
    ]),
    ...haltedPodFacts(state, pods.filter(stays)),
    ...liveKubeletFacts(state, context),
    ...machineLossFacts(context, state, fate),
  ];
}

/** On a node that works, only what is already on its way out can be stuck. */
export function waitingFacts(context: KubernetesContext, { node, address, pods, attachments }: NodeState): Fact[] {
  if (!isReady(node)) return [];
  const leaving = [
    ...pods.filter(isDeleting).map((pod) => context.address("pod", idOf(pod))),
    ...attachments.filter(isDeleting).map((each) => context.address("volumeattachment", idOf(each))),
  ];
  return leaving.map((on) => ({ type: "waits", address, on, reason: "it is still on the node" }));
}
