// Making sure that an unreachable node's machine is off, before anything frees its volumes.
import { spawn } from "node:child_process";
import {
  type Address,
  CloudError,
  command,
  type Fact,
  type Hold,
  type Lookup,
  messageOf,
} from "../../src/model/index.ts";
import { instanceOf, isProvedOff, lookUp, scalingGroupOf, whyNotFound } from "./cloud.ts";
import type { Look } from "./cluster.ts";
import { idOf, isReady, type Node } from "./objects.ts";
import { applyCommand } from "./resources.ts";
import { NODES } from "./types.ts";

const FENCE_DEADLINE_MS = 10 * 60_000;
const WHY_FENCE = "the taint frees the node's volumes, so the machine must be off first";

function unfenced(address: Address, machine: Lookup | undefined): Hold {
  const running = machine?.state === "found" ? `${machine.address} is running` : undefined;
  const why = running ?? (machine ? whyNotFound(machine) : "its providerID names no EC2 or Nova instance");
  const useCloud = machine ? "give teardown the credentials of the node's own cloud account; or " : "";
  return {
    code: "not-fenced",
    reason: `the node is not Ready and may still be writing to its volumes, and nothing proves that it is off: ${why}`,
    remedy:
      `${useCloud}add --fence-command PROGRAM to power it off; ` +
      `or power it off yourself and run ${applyCommand(address, "--assume-fenced")}`,
  };
}

function scalingWarnings(address: Address, machine: Lookup): Fact[] {
  const group = scalingGroupOf(machine);
  if (!group) return [];
  const message = `Auto Scaling group ${group} will terminate and replace ${machine.address} once it is stopped`;
  return [{ type: "warns", address, code: "stop-terminates", message, unless: machine.address }];
}

/** What must come before an unreachable node is tainted. `applying` skips what only a plan can be refused for. */
export function fenceFacts(look: Look, address: Address, machine: Lookup | undefined, applying: boolean): Fact[] {
  const step = { address, goal: "tainted" };
  if (look.options.fenceCommand)
    return [{ type: "requires", step, first: { address, goal: "fenced" }, reason: WHY_FENCE }];
  if (look.options.assumeFenced) {
    const message = "--assume-fenced: if this node is in fact running, freeing its volumes can corrupt them";
    return [{ type: "warns", address, code: "assumed-fenced", message }];
  }
  if (machine && (machine.state === "found" || applying)) {
    const first = { address: machine.address, goal: "stopped" };
    return [{ type: "requires", step, first, reason: WHY_FENCE }, ...scalingWarnings(address, machine)];
  }
  return isProvedOff(machine) ? [] : [{ type: "blocks", address, ...unfenced(address, machine) }];
}

export function cameBack(address: Address): Hold {
  return {
    code: "node-came-back",
    reason: "the node was unreachable when this was planned, and is Ready again",
    remedy: `plan again, to drain it instead: ${applyCommand(address)}`,
  };
}

/** The node as it is now. Throws if it is Ready again, or if its cloud does not show it off at this moment. */
export async function proveFenced(look: Look, known: Node): Promise<Node> {
  const address = look.address("node", idOf(known));
  const refuse = (hold: Hold): CloudError => new CloudError("fatal", hold.reason, { hold });
  if (!look.options.fenceCommand && !look.options.assumeFenced) {
    // The `stopped` step also ends when the server vanishes, which in Nova does not mean that it stopped.
    const [machine] = (await lookUp(look, [instanceOf(known)])).values();
    if (machine?.state === "unknown") throw new CloudError("transient", whyNotFound(machine));
    if (!isProvedOff(machine)) throw refuse(unfenced(address, machine));
  }
  const node = (await look.client.get(look, NODES, [idOf(known)], { fresh: true })).get(idOf(known));
  if (node?.metadata.uid !== known.metadata.uid) throw new CloudError("gone", `${address} is gone.`);
  if (isReady(node)) throw refuse(cameBack(address));
  return node;
}

/** Runs the user's program, with no shell. Its output is dropped, since it may hold a management password. */
export function runFenceCommand(look: Look, nodeName: string): Promise<void> {
  const { runtime } = look.client;
  const program = look.options.fenceCommand ?? "";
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
