// What `--include` asks teardown itself to delete in the cloud. No controller will do that, and only the object leads there.
import type { Address, Fact, Include, Lookup } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { isProvedOff, lookUpSampleInstance } from "./lookups.ts";

interface Wanted {
  readonly include: Include;
  /** As it ends the sentence "--include covers ...". */
  readonly what: string;
  /** The cloud's answer about it, or about what leads to it. Undefined if no provider knows that. */
  readonly lookup: Lookup | undefined;
  readonly whyUnseen: string;
}

/** What is absent has been deleted, unless this account lacks the cluster's machines too. */
async function isSettled(lookup: Lookup, context: KubernetesContext): Promise<boolean> {
  if (lookup.state !== "absent") return lookup.state === "found";
  const machine = await lookUpSampleInstance(context);
  return machine?.state !== "absent" || isProvedOff(machine);
}

/** Holds the object while what the request includes with it cannot be read. */
export async function unreadIncludedFacts(
  context: KubernetesContext,
  address: Address,
  { include, what, lookup, whyUnseen }: Wanted,
): Promise<Fact[]> {
  if (!context.options.include.includes(include) || (lookup && (await isSettled(lookup, context)))) return [];
  const flag = `--include ${context.options.include.includes("data") && include !== "addresses" ? "data" : include}`;
  const reason = `${flag} covers ${what}, which teardown could not find again after deleting this object: ${whyUnseen}`;
  const remedy = lookup
    ? `Give teardown credentials that can read ${lookup.address}. To leave ${what} in the cloud, leave out ${flag}.`
    : `Leave out ${flag}, and delete ${what} with its own system's tools.`;
  return [{ type: "blocks", address, code: "parts-unseen", reason, remedy }];
}
