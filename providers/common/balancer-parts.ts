// For a provider's `hosting`: what a cluster's cloud controller deletes with a balancer.
import type { Address, Balanced, Fact, Part, Reader } from "../../src/model/index.ts";
import { lookUp } from "./lookups.ts";

export function deletedByController(owner: Address, part: Address, what: string): Part {
  const reason = `the cluster's cloud controller deletes the ${what} that it created for the load balancer`;
  return { type: "part", part, owner, when: "after", implicit: true, reason };
}

/** Looks up what may have been made beside each balancer, all at once. What cannot be read is a gap. */
export async function companionFacts(
  all: readonly Balanced[],
  reader: Reader,
  companionsOf: (balanced: Balanced) => readonly Address[],
  factsAbout: (balanced: Balanced, companion: Balanced["balancer"]) => readonly Fact[],
): Promise<Fact[][]> {
  const answers = await lookUp(reader, all.flatMap(companionsOf));
  return all.map((balanced) =>
    companionsOf(balanced).flatMap((what): readonly Fact[] => {
      const answer = answers.get(what);
      if (answer?.state === "unknown")
        return [{ type: "gap", address: balanced.front.address, what, reason: answer.why }];
      return answer?.state === "found" ? factsAbout(balanced, answer) : [];
    }),
  );
}
