// What only the API server knows, and a plan acts on once that has gone. It is compared with the plan while it can be.
import type { Address, Fact, Interior, JsonObject, Stranded } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import type { Member } from "../ownership/members.ts";
import { keptByPlatform } from "./kept-addresses.ts";
import { retainedData } from "./losses.ts";
import { neverFinalized } from "./stranded.ts";

const REMEDY = "Plan again to see what has changed.";

const addressesIn = (entries: readonly { readonly address: Address }[]): Address[] =>
  entries.map(({ address }) => address).sort();

async function allRetained(context: KubernetesContext): Promise<Interior["retained"]> {
  const addresses = (await keptByPlatform(context)).map(({ extra, owner }) => ({
    address: extra,
    reason: `${owner} asks to keep it`,
  }));
  return [...(await retainedData(context)), ...addresses];
}

export async function outlivingRecord(members: readonly Member[], context: KubernetesContext): Promise<JsonObject> {
  return {
    retained: addressesIn(await allRetained(context)),
    unfinalized: addressesIn(neverFinalized(members, context)),
  };
}

function notIn<T extends Pick<Stranded, "address">>(entries: readonly T[], recorded: unknown): T[] {
  const known = new Set(Array.isArray(recorded) ? recorded : []);
  return entries.filter(({ address }) => !known.has(address));
}

export async function lateChangeFacts(
  address: Address,
  planned: JsonObject,
  members: readonly Member[],
  context: KubernetesContext,
): Promise<Fact[]> {
  const common = { type: "blocks", address, remedy: REMEDY } as const;
  return [
    ...notIn(await allRetained(context), planned.retained).map(({ address: heldBy, reason }) => ({
      ...common,
      heldBy,
      onlyIfHolderGoes: true,
      code: "now-retained",
      reason: `the plan deletes ${heldBy}, which must now be kept: ${reason}`,
    })),
    ...notIn(neverFinalized(members, context), planned.unfinalized).map(({ address: heldBy, reason }) => ({
      ...common,
      heldBy,
      code: "newcomer",
      reason: `the plan does not say that ${reason}`,
    })),
  ];
}
