// A machine that waits for a cluster's work is of no use to that work without its network, or without its peers.
import { type Address, cloudNameOf } from "../model/address.ts";
import { addTo } from "../model/collections.ts";
import { TERMINATING } from "../model/facts.ts";
import { stepId } from "../model/plan.ts";
import type { Draft, Unordered } from "./draft.ts";
import { deletionOf } from "./draft.ts";
import type { Scope } from "./scope.ts";

const REASON = "the machines need their network and each other until the work inside them is done";

/** What a doomed machine waits for in another cloud, the rest of its own cloud waits for too. */
export function keepHostsConnected(scope: Scope, draft: Draft): void {
  const machines = new Map<string, Address[]>();
  for (const address of scope.doomed.keys()) {
    const isHost = scope.graph.nodes.get(address)?.kind.hostsWork;
    if (isHost && gatesOf(draft, address).length > 0) addTo(machines, cloudNameOf(address), address);
  }
  for (const [cloud, gated] of machines) holdCloud(scope, draft, cloud, gated);
}

/** The steps in other clouds that its deletion waits for. */
function gatesOf(draft: Draft, address: Address): Unordered[] {
  return draft
    .firstsOf(deletionOf(address))
    .flatMap((id) => draft.steps.get(id) ?? [])
    .filter((first) => cloudNameOf(first.address) !== cloudNameOf(address));
}

function holdCloud({ graph, doomed }: Scope, draft: Draft, cloud: string, machines: readonly Address[]): void {
  const gates = new Map(machines.map((machine) => [machine, gatesOf(draft, machine)]));
  const everyGate = [...new Set([...gates.values()].flat())];
  // What a gate itself waits for is never held, so no cycle can arise.
  const needed = draft.withEarlier(everyGate.map(({ address, goal }) => stepId(address, goal)));

  const held = new Map<string, Unordered>();
  for (const [id, step] of draft.steps) {
    const deletes = step.goal === "deleted" || step.goal === TERMINATING;
    if (!deletes || step.implicit || needed.has(id) || cloudNameOf(step.address) !== cloud) continue;
    const isStorage = graph.nodes.get(step.address)?.kind.storesData;
    if (!isStorage && gatesOf(draft, step.address).length === 0) held.set(id, step);
  }
  // A machine's own parts wait only as it does, so that one stuck node holds up no other.
  const ownGates = new Map(gates);
  for (const { address, via } of doomed.values()) {
    const inherited = via && ownGates.get(via);
    if (inherited && !ownGates.has(address)) ownGates.set(address, inherited);
  }
  const waiting = new Set([...held.keys(), ...machines.map(deletionOf)]);
  for (const [id, step] of held) {
    if (draft.firstsOf(id).some((first) => waiting.has(first))) continue;
    for (const gate of ownGates.get(step.address) ?? everyGate) draft.order(gate, step, REASON);
  }
}
