// Making sure that an unreachable node's machine is off, before anything frees its volumes.

import {
  type Address,
  applyCommand,
  CloudError,
  type Fact,
  type Hold,
  type Lookup,
  type Options,
  sameCommand,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { stoppedBy } from "../api/errors.ts";
import { isProvedOff, whyNotFound } from "../cloud/lookups.ts";
import { instanceOf, whyNoInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODES } from "../objects/resource-types.ts";
import { type Budget, idOf, type Node } from "../objects/shapes.ts";
import { hasDisk } from "../pods/spec.ts";
import type { ClosingGoal, NodeState } from "./emptying.ts";
import { programProtectionFacts } from "./fence-program.ts";
import { describeReadiness, type Health, healthOf } from "./health.ts";
import { fencesByCloud, isMachineGone, type MachineFate } from "./machine-fate.ts";
import { hasOutOfServiceTaint, isBeingRemoved } from "./removal-marks.ts";

const WHY_FENCE = "the taint frees the node's volumes, so the machine must be off first";

/** A kubelet that is alive can be asked to stop its pods, so only `--force` cuts its power. */
export function mayFence(health: Health, { force }: Options): boolean {
  return health !== "ready" && (health !== "ailing" || force);
}

function otherFences(address: Address, options: Options): string {
  return (
    "add --fence-command PROGRAM to power it off; " +
    `or power it off yourself and run ${sameCommand(options, address, "--assume-fenced")}`
  );
}

function unfenced(context: KubernetesContext, address: Address, machine: Lookup | undefined): Hold {
  const running = machine?.state === "found" ? `${machine.address} is running` : undefined;
  const why = running ?? (machine ? whyNotFound(machine) : whyNoInstance(context));
  const useCloud = machine ? "give teardown the credentials of the node's own cloud account; or " : "";
  return {
    code: "not-fenced",
    reason: `the node is not Ready and may still be writing to its volumes, and nothing proves that it is off: ${why}`,
    remedy: `${useCloud}${otherFences(address, context.options)}`,
  };
}

export function wasFenced(node: Node): boolean {
  return isBeingRemoved(node) && hasOutOfServiceTaint(node);
}

/** The plan takes nothing down that still runs, by the cloud's word or the user's. */
export function isOffAlready(
  { options }: KubernetesContext,
  state: NodeState,
  closing: ClosingGoal,
  { machine }: MachineFate,
): boolean {
  const isSaidToBe = closing === "tainted" && options.assumeFenced && !options.fenceCommand;
  return isSaidToBe || wasFenced(state.node) || isProvedOff(machine) || isMachineGone(state, machine);
}

/** An earlier run closed it and may have deleted its machine. Whatever has come since holds no volume to free. */
function needsNoFence({ node, pods, attachments }: NodeState, machine: Lookup | undefined): boolean {
  return machine?.state === "absent" && isBeingRemoved(node) && attachments.length === 0 && !pods.some(hasDisk);
}

function powerOffFacts(context: KubernetesContext, state: NodeState, { machine, fence }: MachineFate): Fact[] {
  const { node, address } = state;
  const requires = (first: Address, goal: string): Fact[] => [
    { type: "requires", step: { address, goal: "tainted" }, first: { address: first, goal }, reason: WHY_FENCE },
  ];
  if (!fence)
    return context.options.fenceCommand
      ? [...requires(address, "fenced"), ...programProtectionFacts(address, machine)]
      : [];
  if (machine?.state !== "found") {
    const isOff = isProvedOff(machine) || (machine?.state === "absent" && wasFenced(node));
    return isOff || needsNoFence(state, machine)
      ? []
      : [{ type: "blocks", address, ...unfenced(context, address, machine) }];
  }
  const { cannotBeStopped, poweredOff } = machine.resource;
  if (!cannotBeStopped || poweredOff || fence === "deleted") return requires(machine.address, fence);
  const reason = `its machine must be off first, and ${machine.address} can only be deleted: ${cannotBeStopped}`;
  const remedy = `delete the machine too with ${applyCommand(address, "--include", "machines")}`;
  return [{ type: "blocks", address, code: "cannot-stop", reason, remedy }];
}

/** Reasons to doubt that the node is dead. They are moot once it is off. */
function doubtFacts({ address, health }: NodeState, outage: string | undefined, options: Options): Fact[] {
  const facts: Fact[] = [];
  if (health === "unchecked" && !options.assumeFenced) {
    facts.push({
      type: "blocks",
      address,
      code: "lease-unreadable",
      reason: "only the node's Lease can show whether its kubelet is alive, and this user may not read Leases",
      remedy: "grant list on leases in the API group coordination.k8s.io, as deploy/cli-rbac.yaml does",
    });
  }
  if (outage) {
    facts.push({
      type: "blocks",
      address,
      unlessNamed: true,
      code: "cluster-partitioned",
      reason: `${outage}, which looks like a fault of the network or the control plane, so only a node that you name is fenced`,
      remedy: `repair that fault; or, if this node is really dead, name it: ${sameCommand(options, address)}`,
    });
  }
  return facts;
}

function fenceWarning({ node, address, health }: NodeState, budgets: readonly Budget[], options: Options): Fact {
  const verdict =
    health === "ailing" ? "is fenced because of --force, though its kubelet is alive" : "is treated as dead";
  const lease = health === "silent" ? ", and its kubelet does not renew its Lease" : "";
  const names = [...new Set(budgets.map(idOf))].sort();
  const overridden = names.length > 0 ? `, which overrides the disruption budget ${names.join(", ")}` : "";
  const message =
    `${idOf(node)} ${verdict}: ${describeReadiness(node)}${lease}. ` +
    `Its pods are deleted without eviction${overridden}`;
  if (!options.assumeFenced || options.fenceCommand) return { type: "warns", address, code: "node-fenced", message };
  const risk = "--assume-fenced: if this node is in fact running, freeing its volumes can corrupt them";
  return { type: "warns", address, code: "assumed-fenced", message: `${message}. ${risk}` };
}

/** What must come before a node is tainted. `budgets` are those over its pods. */
export function fenceFacts(
  context: KubernetesContext,
  state: NodeState,
  fate: MachineFate,
  { outage, budgets }: { readonly outage: string | undefined; readonly budgets: readonly Budget[] },
): Fact[] {
  const isOff = isProvedOff(fate.machine) || wasFenced(state.node);
  return [
    ...powerOffFacts(context, state, fate),
    ...(isOff ? [] : doubtFacts(state, outage, context.options)),
    fenceWarning(state, budgets, context.options),
  ];
}

export function cameBackHold(address: Address, { action }: Options): Hold {
  return {
    code: "node-came-back",
    reason: "the plan took the node for dead, but its kubelet is alive",
    remedy:
      action === "free"
        ? "run the same command again, to see whether anything is still stuck"
        : `plan again, to drain it instead: ${applyCommand(address)}`,
  };
}

/** The node as it is now. Throws if its kubelet is back, or if its cloud does not show it off at this moment. */
export async function proveFenced(context: KubernetesContext, state: NodeState): Promise<Node> {
  const known = state.node;
  const address = context.address("node", idOf(known));
  if (fencesByCloud(context.options)) {
    // The `stopped` step also ends when the server vanishes, which in Nova does not mean that it stopped.
    const [machine] = (await lookUp(context, [instanceOf(context, known)])).values();
    if (machine?.state === "unknown") throw new CloudError("transient", whyNotFound(machine));
    if (!isProvedOff(machine) && !needsNoFence(state, machine)) throw stoppedBy(unfenced(context, address, machine));
  }
  const node = (await context.client.get(context, NODES, [idOf(known)], { fresh: true })).get(idOf(known));
  if (node?.metadata.uid !== known.metadata.uid) throw new CloudError("gone", `${address} is gone.`);
  if (!mayFence((await healthOf([node], context))(node), context.options))
    throw stoppedBy(cameBackHold(address, context.options));
  return node;
}
