// Asking the cluster's cloud, and reading its answers.
import type { Address, Fact, Gap, Lookup } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { sampleInstance } from "./machines.ts";

/** Of the answers about several addresses that one thing may have, the one that says most. */
export function bestAnswer(answers: ReadonlyMap<Address, Lookup>, candidates: readonly Address[]): Lookup | undefined {
  const own = candidates.flatMap((address) => answers.get(address) ?? []);
  return own.find(({ state }) => state === "found") ?? own.find(({ state }) => state === "unknown") ?? own[0];
}

/** What the cloud says of one of the cluster's machines, which shows whether we reach the cluster's own account. */
export async function lookUpSampleInstance(context: KubernetesContext): Promise<Lookup | undefined> {
  const [machine] = (await lookUp(context, [await sampleInstance(context)])).values();
  return machine;
}

export function isProvedOff(machine: Lookup | undefined): boolean {
  if (machine?.state === "found") return machine.resource.poweredOff === true;
  return machine?.state === "absent" && machine.poweredOff;
}

/** Why a lookup gave no resource. */
export function whyNotFound(lookup: Lookup): string {
  return lookup.state === "unknown"
    ? `${lookup.address} could not be read (${lookup.why.replace(/\.$/, "")})`
    : `${lookup.address} was not found, and the account may not be the cluster's own`;
}

/**
 * For what a controller deletes with `address`, in a cloud that is down, that refuses our login, or that answers for
 * the cluster's machines but not for this. A run with no access to that cloud goes by the cluster's word alone.
 */
export async function unreadFacts(
  context: KubernetesContext,
  address: Address,
  part: Lookup | undefined,
  hasBegun: boolean,
): Promise<Fact[]> {
  if (part?.state !== "unknown") return [];
  const machine = await lookUpSampleInstance(context);
  if (machine && machine.state !== "unknown")
    return [blockUnlessBegun({ type: "gap", address, what: part.address, reason: part.why }, hasBegun)];
  if (!(part.passing || part.loginFailed) || hasBegun || context.options.hidden) return [];
  const cure = part.passing ? "Once that cloud answers" : "Once you can log in to that cloud";
  const remedy = `${cure}, run the same command again. To go ahead without checking its tags, add --include hidden.`;
  return [{ type: "blocks", address, code: "cloud-unanswered", reason: mayBeProtected(part), remedy }];
}

function mayBeProtected(part: Lookup): string {
  return `its controller would delete something that may be protected: ${whyNotFound(part)}`;
}

/** What a controller would delete unseen may be protected. Once the deletion has begun, it goes regardless. */
export function blockUnlessBegun(gap: Gap, hasBegun: boolean): Fact {
  if (hasBegun) return gap;
  const reason = mayBeProtected({ state: "unknown", address: gap.what, why: gap.reason });
  const remedy = `once these credentials can read ${gap.what}, run the same command again`;
  return { type: "blocks", address: gap.address, code: "parts-unseen", reason, remedy };
}
