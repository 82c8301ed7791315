// The order in which a node is emptied and removed, as facts.
import { type Address, deleted, type Fact, type Lookup, type StepRef } from "../../src/model/index.ts";
import type { AttachmentState } from "./attachment-state.ts";
import { instanceOf, whyNotFound } from "./cloud.ts";
import type { Look } from "./cluster.ts";
import { type Attachment, idOf, isReady, isResident, type Node, type Pod } from "./objects.ts";

export interface NodeState {
  readonly node: Node;
  readonly address: Address;
  readonly pods: readonly Pod[];
  readonly attachments: readonly Attachment[];
}

/** `cordoned` for a drain, `tainted` after a fence. */
export type Gate = "cordoned" | "tainted";

const GATE_REASONS: Readonly<Record<Gate, string>> = {
  cordoned: "a node that is not cordoned gets its evicted pods back",
  tainted: "without the out-of-service taint, Kubernetes waits six minutes before it detaches",
};

/** Gate, then pods and attachments, then `drained`, then the Node. */
export function emptyingFacts(
  look: Look,
  { address, pods }: NodeState,
  attachments: readonly AttachmentState[],
  gate: Gate | undefined,
): Fact[] {
  const drained = { address, goal: "drained" };
  const facts: Fact[] = [
    { type: "requires", step: deleted(address), first: drained, reason: "a deleted Node frees its volumes unchecked" },
  ];
  if (gate) facts.push({ type: "requires", step: drained, first: { address, goal: gate }, reason: GATE_REASONS[gate] });
  const afterGate = (step: StepRef): void => {
    if (gate) facts.push({ type: "order", step, first: { address, goal: gate }, reason: GATE_REASONS[gate] });
  };
  const leaves = (part: Address, reason: string): void => {
    facts.push({ type: "part", part, owner: address, when: "before", reason });
    facts.push({ type: "order", step: drained, first: deleted(part), reason });
    afterGate(deleted(part));
  };
  for (const attachment of attachments) {
    leaves(attachment.address, "its volume must be detached from the node");
    afterGate({ address: attachment.address, goal: "released" });
  }
  const diskUsers = new Set(attachments.flatMap(({ users }) => users.map((user) => user.address)));
  for (const pod of pods) {
    const part = look.address("pod", idOf(pod));
    if (!isResident(pod) || (diskUsers.has(part) && gate === "tainted")) {
      leaves(part, "it runs on the node");
      continue;
    }
    const reason = "a DaemonSet or mirror pod is not evicted, and goes with the node";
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

function missingMachineFacts({ node, address }: NodeState, machine: Lookup | undefined, wasEmptied: boolean): Fact[] {
  if (machine?.state === "found" || (machine?.state === "absent" && (machine.poweredOff || wasEmptied))) return [];
  const why = machine ? whyNotFound(machine) : "its providerID names no EC2 or Nova instance";
  // A Ready node's machine exists, whatever this account says.
  if (!machine || (machine.state === "absent" && !isReady(node))) {
    return [{ type: "warns", address, code: "machine-not-found", message: `no machine is deleted with it: ${why}` }];
  }
  const remedy = "give teardown the credentials of the node's own cloud account, or leave out --include machines";
  return [
    { type: "blocks", address, code: "machine-not-found", reason: `its machine cannot be deleted: ${why}`, remedy },
  ];
}

/** The node's instance: kept, or with `--include machines` deleted between the drain and the Node. */
export function machineFacts(look: Look, state: NodeState, machine: Lookup | undefined, wasEmptied: boolean): Fact[] {
  const { node, address } = state;
  const included = look.options.include.includes("machines");
  const facts = included ? missingMachineFacts(state, machine, wasEmptied) : [];
  // One that is gone is stated too, since its id leads to the ports that an earlier run left.
  const extra = instanceOf(node);
  if (!extra || (included && machine?.state === "unknown")) return facts;
  const reason = "a running kubelet would register the Node again";
  facts.push(
    { type: "extra", extra, owner: address, include: "machines", when: "before", reason },
    {
      type: "order",
      step: deleted(extra),
      first: { address, goal: "drained" },
      reason: "its pods and volumes leave first",
    },
  );
  if (included || !isReady(node)) return facts;
  const message = `the machine of ${idOf(node)} keeps running, and registers again if its kubelet restarts`;
  return [...facts, { type: "warns", address, code: "machine-stays", message, unless: extra }];
}

/** A machine that registered again under a new name leaves a dead Node behind, which must not take it down. */
export function twinFacts(look: Look, { node, address }: NodeState, sameMachine: readonly Node[]): Fact[] {
  return sameMachine
    .filter((other) => idOf(other) !== idOf(node) && isReady(other))
    .map((other) => ({
      type: "blocks",
      address,
      heldBy: look.address("node", idOf(other)),
      unlessHolderGoes: true,
      code: "machine-shared",
      reason: `its machine is also the Ready node ${idOf(other)}`,
      remedy: "to remove only this Node, add --assume-fenced and leave out --include machines",
    }));
}
