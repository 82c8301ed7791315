// What the garbage collector does once an owner is gone, as facts.
import { type Address, deleted, type Fact, hasClass, type Part, type Resource } from "../../../src/model/index.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { CALLERS } from "../objects/resource-names.ts";
import { CLAIMS, type Index } from "../objects/resource-types.ts";
import { idOf, type KubeObject } from "../objects/shapes.ts";
import type { Contents } from "./contents.ts";
import { isProtected, isVolatile, type Member, soleOwnerOf } from "./members.ts";
import { unseenBlocker } from "./unseen.ts";

const CLAIMS_BY_OWNER: Index<KubeObject> = {
  name: "owner",
  type: CLAIMS,
  keysOf: (claim) => [soleOwnerOf(claim) ?? []].flat(),
};

export function collectedFact(owner: Address, member: Member): Part {
  const reason = "its owner would recreate it, and the garbage collector deletes it with that owner";
  const part = { type: "part", part: member.address, owner, reason } as const;
  // It would call a Service that is gone by the time that the collector comes to it.
  if (CALLERS.includes(qualifiedName(member.resource))) return { ...part, when: "before" };
  return { ...part, when: "after", implicit: true, volatile: isVolatile(member) };
}

/** What becomes of these dependents once `owner` is gone. */
export function dependentFacts(
  owner: Address,
  dependents: readonly Member[],
  { ownersOf }: Pick<Contents, "ownersOf">,
): Fact[] {
  return dependents.flatMap((member): Fact[] => {
    if (soleOwnerOf(member.object) && member.kind !== "node") return [collectedFact(owner, member)];
    const owners = ownersOf(member);
    if (!owners) return [];
    const facts = lastOwnerFacts(owner, member, owners);
    if (member.kind !== "node") return facts;
    const reason = "the garbage collector deletes a Node without draining it";
    return [
      ...facts,
      { type: "order", step: deleted(owner), first: { address: member.address, goal: "drained" }, reason },
    ];
  });
}

function lastOwnerFacts(address: Address, member: Member, owners: readonly Address[]): Fact[] {
  const heldBy = member.address;
  const reason = `the garbage collector deletes ${heldBy} with the last of its owners`;
  const onlyWith = owners.filter((owner) => owner !== address);
  const remedy = `name ${heldBy} too, or leave out one of its owners`;
  if (isVolatile(member) && !isProtected(member)) return [];
  return [{ type: "blocks", address, heldBy, unlessHolderGoes: true, onlyWith, code: "last-owner", reason, remedy }];
}

/** Whether `claimsCollectedWith` would find it. */
export function isSolelyOwnedClaim({ kind, object }: Member): boolean {
  return kind === "pvc" && soleOwnerOf(object) !== undefined;
}

/** The claims that a node or a namespace owns, in whichever namespace. */
export async function claimsCollectedWith(
  owner: Address,
  { uid = "" }: Resource,
  context: KubernetesContext,
): Promise<Fact[]> {
  try {
    const claims = (await context.client.find(context, CLAIMS_BY_OWNER, [uid])).get(uid) ?? [];
    const reason = "the garbage collector would delete the PVC with its owner";
    return claims.map((claim) => ({
      type: "part",
      part: context.address("pvc", idOf(claim)),
      owner,
      when: "before",
      reason,
    }));
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return [unseenBlocker(owner, { what: CLAIMS.plural, error }, "what would be deleted with it")];
  }
}
