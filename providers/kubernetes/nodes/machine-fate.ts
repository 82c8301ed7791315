// What becomes of a node's machine when the node is removed, as facts.
import {
  type Address,
  applyCommand,
  cloudNameOf,
  deleted,
  type Fact,
  type Lookup,
  type Options,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { wants } from "../../kit/index.ts";
import { whyNotFound } from "../cloud/lookups.ts";
import { instanceOf, whyNoInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODES } from "../objects/resource-types.ts";
import { idOf, type Node } from "../objects/shapes.ts";
import { type ClosingGoal, type NodeState, wasEmptied } from "./emptying.ts";
import { isReporting } from "./health.ts";
import { isKarpenters, type Manager, replacerOf } from "./managers.ts";
import { isOutOfService } from "./removal-marks.ts";

export interface MachineFate {
  /** Undefined if the providerID names none, or if nothing that we do concerns it. */
  readonly machine: Lookup | undefined;
  readonly manager: Manager | undefined;
  /** The plan deletes it with the node. */
  readonly goes: boolean;
  /** How its cloud is to fence it. */
  readonly fence: "stopped" | "deleted" | undefined;
}

const PRECAUTIONS = ["preserved", "snapshotted", "marked"];

export function fencesByCloud({ fenceCommand, assumeFenced }: Options): boolean {
  return !fenceCommand && !assumeFenced;
}

export function machineFateOf(
  context: KubernetesContext,
  machine: Lookup | undefined,
  ownManager: Manager | undefined,
  isFenced: boolean,
): MachineFate {
  const { assumeFenced, fenceCommand } = context.options;
  const manager =
    ownManager ?? (isFenced && (fenceCommand || !assumeFenced) ? replacerOf(context, machine) : undefined);
  const goes = context.options.include.includes("machines") || manager?.isCertain === true;
  const mustEnd = goes && machine?.state === "found" && machine.resource.cannotBeStopped !== undefined;
  return {
    machine,
    manager,
    goes,
    fence: isFenced && fencesByCloud(context.options) ? (mustEnd ? "deleted" : "stopped") : undefined,
  };
}

/** What ends the machine when it is deleted, after the drain. A request may select `instance` in its own cloud. */
export function terminationsOf({ machine, manager, fence }: MachineFate, instance = machine?.address): Address[] {
  return [fence === "deleted" ? undefined : instance, manager?.through].filter((each) => each !== undefined);
}

/** Nothing in the plan stops the machine, and no controller is known to end it. */
export function runsOn({ node }: NodeState, closing: ClosingGoal | undefined, fate: MachineFate): boolean {
  return closing === "cordoned" && !fate.manager && !(fate.goes && fate.machine) && !isOutOfService(node);
}

/** A machine whose kubelet reports exists, whatever this account says. */
export function isMachineGone(state: NodeState, machine: Lookup | undefined): boolean {
  return machine?.state === "absent" && (machine.poweredOff || wasEmptied(state) || !isReporting(state.node));
}

function missingMachineFacts(context: KubernetesContext, state: NodeState, { machine, manager }: MachineFate): Fact[] {
  const { address } = state;
  if (machine?.state === "found" || (machine?.state === "absent" && (machine.poweredOff || wasEmptied(state))))
    return [];
  const why = machine ? whyNotFound(machine) : whyNoInstance(context);
  // Nobody else will delete it, so the run must not pass for having done so.
  if (!machine && !manager)
    return [
      {
        type: "gap",
        address,
        what: `the machine of ${idOf(state.node)}`,
        reason: `--include machines cannot delete it, since ${why}`,
      },
    ];
  // The Machine's own inspection says the same.
  if (!machine && manager?.through) return [];
  if (!machine || isMachineGone(state, machine)) {
    const outcome = manager ? `${manager.threat}, but that cannot be confirmed` : "no machine is deleted with it";
    return [{ type: "warns", address, code: "machine-not-found", message: `${outcome}: ${why}` }];
  }
  const orKeep = manager || !context.options.include.includes("machines") ? "" : ", or leave out --include machines";
  const orWait = machine.state === "absent" ? ". If the machine has just been deleted, try again in a minute" : "";
  const remedy = `give teardown the credentials of the node's own cloud account${orKeep}${orWait}`;
  const reason = `its machine would be deleted with it, so teardown must be able to read that machine first: ${why}`;
  return [{ type: "blocks", address, code: "machine-not-found", reason, remedy }];
}

/** The node goes by the deletion of its Machine. Karpenter's goes in any case, where its instance can be checked. */
function recordFacts({ node, address }: NodeState, { machine, manager, goes }: MachineFate): Fact[] {
  const { through, isCertain, replacer } = manager ?? {};
  const reason = "its controller deletes the instance and the Node";
  if (through && isCertain && machine) return [{ type: "part", part: through, owner: address, when: "before", reason }];
  if (through) return [{ type: "extra", extra: through, owner: address, include: "machines", when: "before", reason }];
  if (!replacer || !goes) return [];
  const message = `the Machine of ${idOf(node)} is not in this cluster, so it stays. Once it is deleted there, as a health check may do, ${replacer} will replace it`;
  return [{ type: "warns", address, code: "will-be-replaced", message }];
}

/** A machine that another controller would delete can be neither kept, nor lost without being in the plan. */
function managerFacts(context: KubernetesContext, state: NodeState, { machine, manager, goes }: MachineFate): Fact[] {
  if (!manager) return [];
  const { address } = state;
  const facts = wants(manager.record ?? [], address, "it is the Machine's node");
  const included = context.options.include.includes("machines");
  // Whether a machine that cannot be read may go is for `missingMachineFacts` to say.
  if (isMachineGone(state, machine) || (machine?.state !== "found" && (machine ? goes : included))) return facts;
  const consent = `delete the machine too with ${applyCommand(address, "--include", "machines")}`;
  const ways = goes && machine ? ["leave the node out, or stop keeping its machine"] : [consent, manager.advice];
  facts.push({
    type: "blocks",
    address,
    heldBy: manager.through ?? machine?.address,
    unlessHolderGoes: true,
    code: "machine-managed",
    reason: `its machine cannot be kept: ${manager.threat}`,
    remedy: ways.filter(Boolean).join(", or "),
  });
  return facts;
}

/** A manager may answer the stop by deleting the machine, so whatever must precede its deletion precedes the stop. */
function precautionsBeforeStop({ machine, manager, fence }: MachineFate): Fact[] {
  if (!manager || fence !== "stopped" || machine?.state !== "found") return [];
  const step = { address: machine.address, goal: "stopped" };
  const parts = (machine.resource.facts ?? []).flatMap((fact) => (fact.type === "part" ? [fact.part] : []));
  return parts.flatMap((address) =>
    PRECAUTIONS.map((goal): Fact => ({ type: "order", step, first: { address, goal }, reason: manager.threat })),
  );
}

function ownershipFacts(
  context: KubernetesContext,
  { address }: NodeState,
  instance: Address,
  fate: MachineFate,
): Fact[] {
  const { manager, fence } = fate;
  const when = fence === "deleted" ? "before" : "after";
  const reason = "a running kubelet would register the Node again";
  const facts: Fact[] = [
    manager?.isCertain && !context.options.include.includes("machines")
      ? { type: "part", part: instance, owner: address, when, implicit: true, reason: manager.threat }
      : { type: "extra", extra: instance, owner: address, include: "machines", when: "before", reason },
  ];
  if (fence !== "deleted") {
    const first = { address, goal: "drained" };
    facts.push({
      type: "order",
      step: deleted(instance),
      first,
      reason: "its pods must be evicted and its volumes detached first",
    });
  }
  return facts;
}

export function registersAgain(context: KubernetesContext, { node, address }: NodeState): Fact {
  const message = `the machine of ${idOf(node)} keeps running, and registers again, uncordoned, if its kubelet restarts`;
  return { type: "warns", address, code: "machine-stays", message, unless: instanceOf(context, node) };
}

/** The node's instance: kept, or deleted with `--include machines` or by its manager. */
export function machineFacts(context: KubernetesContext, state: NodeState, fate: MachineFate): Fact[] {
  const instance = instanceOf(context, state.node);
  // One that is gone is stated too, since its id leads to the ports that an earlier run left.
  const isUnseen = fate.goes
    ? fate.machine?.state === "unknown"
    : fate.manager?.through && fate.machine?.state !== "found";
  const isStated = instance && !isUnseen;
  return [
    ...(fate.goes ? missingMachineFacts(context, state, fate) : []),
    ...managerFacts(context, state, fate),
    ...recordFacts(state, fate),
    ...precautionsBeforeStop(fate),
    ...(isStated ? ownershipFacts(context, state, instance, fate) : []),
  ];
}

/** A machine that registered again under a new name leaves a dead Node behind, which must not take it down. */
export function sharedMachineFacts(
  context: KubernetesContext,
  { node, address, attachments }: NodeState,
  sameMachine: readonly Node[],
): Fact[] {
  const stops = [
    { address: instanceOf(context, node) ?? address, goal: "stopped" },
    { address, goal: "fenced" },
  ];
  return sameMachine
    .filter((other) => idOf(other) !== idOf(node) && isReporting(other))
    .flatMap((other): Fact[] => {
      const heldBy = context.address("node", idOf(other));
      const reason = `its machine is also the live node ${idOf(other)}`;
      // Freeing the dead Node's volumes would detach them from under the live one.
      const remedy =
        attachments.length > 0
          ? `drain the live node too: ${applyCommand(address, heldBy)}`
          : "to remove only this Node, add --assume-fenced and leave out --include machines";
      return [
        { type: "blocks", address, heldBy, unlessHolderGoes: true, code: "machine-shared", reason, remedy },
        ...stops.map((step): Fact => ({ type: "order", step, first: { address: heldBy, goal: "drained" }, reason })),
      ];
    });
}

/** One machine in each cloud that the cluster runs on, if this request could have deleted any. */
export async function machinesBeneath(context: KubernetesContext, isNamed = false): Promise<Lookup[]> {
  const nodes = await context.client.all(context, NODES);
  if (!isNamed && !context.options.include.includes("machines") && !nodes.some(isKarpenters)) return [];
  const instances = nodes.flatMap((node) => instanceOf(context, node) ?? []);
  const byCloud = new Map(instances.map((instance) => [cloudNameOf(instance), instance]));
  return [...(await lookUp(context, [...byCloud.values()])).values()];
}
