// Under `free`, the machine of a deleted Node is fenced, so that the disk which it still holds can be let go of.

import { type Address, type Blocks, deleted, type Fact, type Lookup, type Options } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { stoppedBy } from "../api/errors.ts";
import { driversIdOf, instanceOf, notedNodeId, sampleInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { programProtectionFacts, runFenceCommandOnce } from "../nodes/fence-program.ts";
import { replacerOf } from "../nodes/managers.ts";
import { type NodeQueue, nodeQueue, RANKS } from "../nodes/turns.ts";
import { NODES } from "../objects/resource-types.ts";
import { idOf, type Node } from "../objects/shapes.ts";
import { isForProgram, machineFinder, unprovedAmong } from "./attachment-proof.ts";
import type { AttachmentState } from "./attachment-state.ts";

const CONTROL_PLANE_WORD = /\b(master|control-?plane|etcd)\b/i;

/** The machine may have registered again under another name, and then it is no dead node's. */
function nodeOnSameMachine(
  context: KubernetesContext,
  { attachment }: AttachmentState,
  machine: Lookup | undefined,
  nodes: readonly Node[],
): Node | undefined {
  const noted = notedNodeId(attachment);
  return nodes.find(
    (node) =>
      (machine && instanceOf(context, node) === machine.address) || (noted && noted === driversIdOf(node, attachment)),
  );
}

/** The Node's labels have gone with it, so only names and the machine's tags can show that the cluster runs there. */
function lockOf({ attachment }: AttachmentState, machine: Lookup | undefined, { unlock }: Options): string | undefined {
  const { name, tags = {} } = machine?.state === "found" ? machine.resource : {};
  const roles = Object.entries(tags).flatMap(([key, value]) => (/role/i.test(key) ? `${key}=${value}` : []));
  const sign = [attachment.spec.nodeName, name ?? "", ...roles].find((each) => CONTROL_PLANE_WORD.test(each));
  return sign && !unlock ? `${sign} suggests a control-plane machine, which needs --unlock` : undefined;
}

function fenceFor(
  context: KubernetesContext,
  state: AttachmentState,
  machine: Lookup | undefined,
  queue: NodeQueue,
): Fact[] | undefined {
  const { address, attachment, users } = state;
  const byProgram = isForProgram(state, context.options);
  const canStop = !context.options.fenceCommand && machine?.state === "found" && !machine.resource.cannotBeStopped;
  if (!byProgram && !canStop) return undefined;
  const fence = canStop ? { address: machine.address, goal: "stopped" } : { address, goal: "fenced" };
  const reason = "its machine may still be writing to the disk, so it must be off first";
  const message = `the node ${attachment.spec.nodeName} has been deleted, but its machine may be running. It is powered off, with all that runs on it`;
  return [
    { type: "requires", step: deleted(address), first: fence, reason },
    { type: "order", step: { address, goal: "released" }, first: fence, reason },
    ...users.map((user): Fact => ({ type: "order", step: deleted(user.address), first: fence, reason })),
    ...(byProgram ? programProtectionFacts(address, machine) : []),
    { ...queue, address, rank: RANKS.dead, steps: [], last: fence, afterwards: [deleted(address)] },
    { type: "warns", address, code: "node-fenced", message },
  ];
}

/** What takes the place of each blocker in `unproved`: a fence, or the same blocker if there can be none. */
export async function orphanFences(
  states: readonly AttachmentState[],
  unproved: ReadonlyMap<Address, Blocks>,
  context: KubernetesContext,
): Promise<Map<Address, Fact[]>> {
  const orphans = context.options.action === "free" ? states.filter(({ address }) => unproved.has(address)) : [];
  const facts = new Map<Address, Fact[]>([...unproved].map(([address, blocker]) => [address, [blocker]]));
  if (orphans.length === 0) return facts;
  const [sample, nodes] = await Promise.all([sampleInstance(context), context.client.all(context, NODES)]);
  const machineOf = machineFinder(context, sample);
  const machines = await lookUp(context, orphans.map(machineOf));
  const queue = nodeQueue(context, nodes);
  for (const state of orphans) {
    const blocker = unproved.get(state.address) as Blocks;
    const machine = machines.get(machineOf(state) ?? "");
    const twin = nodeOnSameMachine(context, state, machine, nodes);
    const whyNot = twin
      ? `its machine is now the node ${idOf(twin)}`
      : (replacerOf(context, machine)?.threat ?? lockOf(state, machine, context.options));
    const remedy = state.node ? blocker.remedy : `add --fence-command PROGRAM to power it off; or ${blocker.remedy}`;
    const refusal = whyNot ? { reason: `${blocker.reason}. It is not powered off for you: ${whyNot}` } : { remedy };
    const unfenced = context.options.assumeFenced ? [] : [{ ...blocker, ...refusal }];
    facts.set(state.address, (!whyNot && fenceFor(context, state, machine, queue)) || unfenced);
  }
  return facts;
}

/** Until Kubernetes has collected a deleted Node's pod, it would make the attachment again. */
export function orphanedUserFacts({ address, node, users }: AttachmentState, context: KubernetesContext): Fact[] {
  if (node || context.options.action !== "free") return [];
  const reason = "Kubernetes collects the pods of a deleted Node within a minute";
  return users.map((user) => ({
    type: "requires",
    step: deleted(address),
    first: deleted(user.address),
    standby: true,
    reason,
  }));
}

export async function fenceOrphan({ attachment }: AttachmentState, context: KubernetesContext): Promise<void> {
  const { nodeName } = attachment.spec;
  if ((await context.client.get(context, NODES, [nodeName], { fresh: true })).size > 0) {
    const reason = `the node ${nodeName} has registered again since the plan`;
    throw stoppedBy({ code: "node-came-back", reason, remedy: "run the same command again" });
  }
  await runFenceCommandOnce(context, nodeName);
}

/** A machine that was stopped for this may have been started again, or have vanished without stopping. */
export async function proveOrphanStopped(state: AttachmentState, context: KubernetesContext): Promise<void> {
  if (context.options.action !== "free" || isForProgram(state, context.options)) return;
  const hold = (await unprovedAmong([state], context)).get(state.address);
  if (hold) throw stoppedBy(hold);
}
