// A deleted Node says nothing about its machine. Only the cloud can show that nothing there still writes to a disk.
import type { Address, Blocks, Lookup, Options } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { isProvedOff, whyNotFound } from "../cloud/lookups.ts";
import { machineBeside, sampleInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import type { AttachmentState } from "./attachment-state.ts";

type Lookups = ReadonlyMap<Address, Lookup>;

/** Undefined if the cloud has the disk, which shows that the account is the right one, and not on that machine. */
export function whyNotDetached(state: AttachmentState, cloud: Lookups): string | undefined {
  const disk = cloud.get(state.disk ?? "");
  const link = cloud.get(state.cloudLink ?? "");
  if (!disk) return "its disk is in no cloud that teardown can read";
  if (disk.state !== "found") return whyNotFound(disk);
  if (link?.state === "unknown") return whyNotFound(link);
  if (link) return link.state === "found" ? `${link.address} still exists` : undefined;
  return disk.resource.status === "available" ? undefined : `${disk.address} is attached, and its machine is unknown`;
}

/** Powering a machine off proves something only where a cloud can show that. */
export function notFenced(
  { address }: AttachmentState,
  evidence: string,
  why: string,
  machine: Lookup | undefined,
  isReadable = true,
): Blocks {
  const powerOff =
    machine?.state === "found"
      ? "power the machine off and run the same command; or add --assume-fenced if you know that it is off"
      : "power the machine off yourself, and then run the same command with --assume-fenced";
  const useCloud = isReadable ? "" : "give teardown the credentials of the cluster's own cloud account; or ";
  return {
    type: "blocks",
    address,
    code: "not-fenced",
    reason: `${evidence}, and nothing proves that its machine has stopped writing to the disk: ${why}`,
    remedy: `${useCloud}${powerOff}`,
  };
}

/** The program knows a machine only by its node's name, which must not have passed to another. */
export function isForProgram({ node }: AttachmentState, { action, fenceCommand }: Options): boolean {
  return action === "free" && fenceCommand !== undefined && !node;
}

/** An attachment's machine is in its disk's cloud, or failing that in the cloud of `sample`. */
export function machineFinder(
  context: KubernetesContext,
  sample: Address | undefined,
): (state: AttachmentState) => Address | undefined {
  return ({ disk = sample, machineId }) => machineBeside(context, disk, machineId);
}

/** The blocker of each attachment whose Node is gone, while its machine may be running with the disk. */
export async function unprovedAmong(
  states: readonly AttachmentState[],
  context: KubernetesContext,
): Promise<Map<Address, Blocks>> {
  const { options } = context;
  const orphans = states.filter((state) => state.isOrphan && (!options.assumeFenced || isForProgram(state, options)));
  const sample = orphans.some(({ disk, machineId }) => machineId && !disk) ? await sampleInstance(context) : undefined;
  const machineOf = machineFinder(context, sample);
  const machines = await lookUp(context, orphans.map(machineOf));
  const doubted = orphans.filter((state) => !isProvedOff(machines.get(machineOf(state) ?? "")));
  const cloud = await lookUp(
    context,
    doubted.flatMap((state) => [state.disk, state.cloudLink]),
  );
  const blockerOf = (state: AttachmentState): Blocks | undefined => {
    const machine = machines.get(machineOf(state) ?? "");
    const hasDisk = cloud.get(state.disk ?? "")?.state === "found";
    const why = whyNotDetached(state, cloud);
    if (!why || (hasDisk && machine?.state === "absent")) return undefined;
    const { nodeName } = state.attachment.spec;
    const evidence = state.node
      ? `the node ${nodeName} is now another machine`
      : `the node ${nodeName} has been deleted`;
    const running = machine?.state === "found" ? `${machine.address} is running, and ` : "";
    return {
      ...notFenced(state, evidence, `${running}${why}`, machine, hasDisk || !state.disk),
      leaves: context.options.stale,
    };
  };
  return new Map(doubted.flatMap((state) => [blockerOf(state) ?? []].flat().map((fact) => [state.address, fact])));
}
