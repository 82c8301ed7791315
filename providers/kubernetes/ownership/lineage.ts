// The owners above an object, which would make it again.
import type { Contents } from "./contents.ts";
import type { Member } from "./members.ts";

export type Ownership = Pick<Contents, "members" | "ownersOf">;

/** The object and all that is above it, each with its own owners. */
export function lineageOf(start: Member, { members, ownersOf }: Ownership): Map<Member, Member[]> {
  const lineage = new Map<Member, Member[]>([[start, []]]);
  for (const [each, owners] of lineage) {
    const found = (ownersOf(each) ?? []).flatMap((address) => members.get(address) ?? []);
    owners.push(...found.filter(({ kind }) => kind !== "node" && kind !== "namespace"));
    for (const owner of owners) if (!lineage.has(owner)) lineage.set(owner, []);
  }
  return lineage;
}

/** The owners that would make this again: those at the top, and any that the garbage collector shares among several. */
export function makersOf(start: Member, all: Ownership): Member[] {
  return [...lineageOf(start, all)].flatMap(([each, owners]) => (owners.length === 1 ? [] : each));
}
