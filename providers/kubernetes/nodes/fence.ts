// Making sure that an unreachable node's machine is off, before anything frees its volumes.
import { spawn } from "node:child_process";
import {
  type Address,
  applyCommand,
  CloudError,
  command,
  type Fact,
  type Hold,
  type Lookup,
  messageOf,
  type Options,
  protectionOf,
  sameCommand,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { isProvedOff, whyNotFound } from "../cloud/lookups.ts";
import { instanceOf, whyNoInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODES } from "../objects/resource-types.ts";
import { type Budget, idOf, type Node } from "../objects/shapes.ts";
import { hasDisk } from "../pods/spec.ts";
import type { ClosingGoal, NodeState } from "./emptying.ts";
import { describeReadiness, type Health, healthOf } from "./health.ts";
import { fencesByCloud, isMachineGone, type MachineFate } from "./machine-fate.ts";
import { hasOutOfServiceTaint, isBeingRemoved } from "./removal-marks.ts";

const FENCE_DEADLINE_MS = 10 * 60_000;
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

/** The user's program is no step on the machine, so nothing else would hold it to the machine's protection. */
export function programProtectionFacts(address: Address, machine: Lookup | undefined): Fact[] {
  const why = machine?.state === "found" && !machine.resource.poweredOff && protectionOf(machine.resource);
  if (!why) return [];
  const reason = `the fence program would power off ${machine.address}, but ${why}`;
  return [
    {
      type: "blocks",
      address,
      code: "protected",
      reason,
      remedy: "leave the node out, or stop protecting its machine",
    },
  ];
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
  const refuse = (hold: Hold): CloudError => new CloudError("fatal", hold.reason, { hold });
  if (fencesByCloud(context.options)) {
    // The `stopped` step also ends when the server vanishes, which in Nova does not mean that it stopped.
    const [machine] = (await lookUp(context, [instanceOf(context, known)])).values();
    if (machine?.state === "unknown") throw new CloudError("transient", whyNotFound(machine));
    if (!isProvedOff(machine) && !needsNoFence(state, machine)) throw refuse(unfenced(context, address, machine));
  }
  const node = (await context.client.get(context, NODES, [idOf(known)], { fresh: true })).get(idOf(known));
  if (node?.metadata.uid !== known.metadata.uid) throw new CloudError("gone", `${address} is gone.`);
  if (!mayFence((await healthOf([node], context))(node), context.options))
    throw refuse(cameBackHold(address, context.options));
  return node;
}

/** Runs the user's program, with no shell. Its output is dropped, since it may hold a management password. */
export function runFenceCommand(context: KubernetesContext, nodeName: string): Promise<void> {
  const { runtime } = context.client;
  const program = context.options.fenceCommand ?? "";
  const line = command(program, nodeName);
  const failure = (how: string): CloudError => {
    const reason = `the fence program ${how}`;
    const remedy = `run ${line} yourself to see why; it must exit 0, and only once the machine is off`;
    return new CloudError("fatal", reason, { hold: { code: "fence-failed", reason, remedy } });
  };
  const run = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      spawn(program, [nodeName], { env: runtime.env, stdio: "ignore", signal })
        .on("error", (error) => reject(failure(`did not run to its end: ${messageOf(error)}`)))
        .on("exit", (code, killedBy) => (code === 0 ? resolve() : reject(failure(`ended with ${code ?? killedBy}`))));
    });
  const limits = [{ name: "fence", burst: 20, perSecond: 20 }] as const;
  return runtime.call({ describe: `run ${line}`, write: true, limits, deadlineMs: FENCE_DEADLINE_MS }, ({ signal }) =>
    runtime.io(run(signal)),
  );
}
