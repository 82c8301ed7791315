import type { Address } from "./address.ts";
import type { Fact } from "./facts.ts";
import type { Kind } from "./provider.ts";
import type { Resource, Tombstone } from "./resource.ts";
import type { Diagnosis } from "./selector.ts";

/** A resource that exists, with its place in the world. */
export interface Seen {
  readonly address: Address;
  readonly kind: Kind;
  readonly resource: Resource;
  /** When it was read, by its cloud's clock. */
  readonly at: number;
  /** Its own facts, with every address given its scope. */
  readonly facts: readonly Fact[];
  /** Set only where it was looked for by its trouble. */
  readonly diagnosis?: Diagnosis;
}

/** A resource in its own right, which a filter may select. An attachment, a rule or a pod is not. */
export function isSelectable({ kind }: Pick<Seen, "kind">): boolean {
  return kind.goals.deleted !== undefined && kind.selectedBy?.includes("tag") === true;
}

export function isSeen(answer: Seen | Tombstone | undefined): answer is Seen {
  return answer !== undefined && "resource" in answer;
}
