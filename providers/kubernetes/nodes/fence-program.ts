// The program that --fence-command names.
import { spawn } from "node:child_process";
import {
  type Address,
  type CloudError,
  command,
  type Fact,
  type Lookup,
  messageOf,
  protectionOf,
} from "../../../src/model/index.ts";
import { stoppedBy } from "../api/errors.ts";
import type { Cluster, KubernetesContext } from "../cluster/cluster.ts";

const FENCE_DEADLINE_MS = 10 * 60_000;
// No machine that was seen to be off is running pods again this soon.
const FENCE_HOLDS_MS = 60_000;

/** By the name of the node. */
const lastRuns = new WeakMap<Cluster, Map<string, { until: number; readonly done: Promise<void> }>>();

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

/** Runs the user's program, with no shell. Its output is dropped, since it may hold a management password. */
export function runFenceCommand(context: KubernetesContext, nodeName: string): Promise<void> {
  const { runtime } = context.client;
  const program = context.options.fenceCommand ?? "";
  const line = command(program, nodeName);
  const failure = (how: string): CloudError => {
    const reason = `the fence program ${how}`;
    const remedy = `run ${line} yourself to see why; it must exit 0, and only once the machine is off`;
    return stoppedBy({ code: "fence-failed", reason, remedy });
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

/** Each attachment of a deleted Node asks for its machine to be fenced, and one run of the program answers them all. */
export function runFenceCommandOnce(context: KubernetesContext, nodeName: string): Promise<void> {
  const { client } = context;
  const { clock } = client.runtime;
  const runs = lastRuns.get(client) ?? new Map();
  const last = runs.get(nodeName);
  if (last && clock.now() < last.until) return last.done;
  const run = { until: Number.POSITIVE_INFINITY, done: runFenceCommand(context, nodeName) };
  lastRuns.set(client, runs.set(nodeName, run));
  run.done.then(
    () => Object.assign(run, { until: clock.now() + FENCE_HOLDS_MS }),
    () => runs.delete(nodeName),
  );
  return run.done;
}
