// What a sweep leaves out of its plan, so that the rest can go ahead with nobody there to answer a blocker.
import type { Address } from "../../model/address.ts";
import type { Intent, Objection, Protection, Situation } from "../rules/situation.ts";
import { neededByBystanders, neededFromAfar } from "./bystanders.ts";
import { reprieve } from "./reprieves.ts";

type Sparing = readonly [Address, Objection, Protection];

interface Draft extends Situation {
  readonly doomed: ReadonlyMap<Address, Intent>;
  readonly preparations: ReadonlyMap<string, Intent>;
}

const keeping = (reason: string, heldBy?: Address): Objection => ({
  effect: "keeps",
  code: "needed-by-kept",
  heldBy,
  reason,
  remedy: "",
});

/** The deletions that this intent is in the plan for, itself first and the one that the filter chose last. */
function deletionsBehind(intent: Intent, { doomed }: Draft, prepared: ReadonlyMap<Address, Intent>): Address[] {
  const chain = new Set<Intent>([intent]);
  for (const { via } of chain) {
    const next = via && (doomed.get(via) ?? prepared.get(via));
    if (next) chain.add(next);
  }
  return [...chain].flatMap((each) => (doomed.get(each.address) === each ? each.address : []));
}

/** The rules advise naming a target, which a command with a sweep's flags would refuse. */
function forSweep(remedy: string): string {
  const note = "A sweep takes no named targets, so name them in a separate command, without the filter.";
  return remedy.includes(" as a target") ? `${remedy} ${note}` : remedy;
}

/** A blocked resource stays whole, and so does all that it was to be deleted for. */
function spareBlocked(blocked: readonly (readonly [Intent, Objection])[], draft: Draft): Sparing[] {
  const { graph, protections } = draft;
  const sparings = new Map<Address, Sparing>();
  const spare = (address: Address, objection: Objection): void => {
    const protection = reprieve(address, graph, objection.reason);
    if (!sparings.has(address)) sparings.set(address, [address, objection, protection]);
  };
  const prepared = new Map([...draft.preparations.values()].map((intent) => [intent.address, intent]));
  const chains = blocked.map(([intent, objection]) => ({ objection, chain: deletionsBehind(intent, draft, prepared) }));
  for (const { objection, chain } of chains) {
    const isWanted = objection.code === "in-use" && protections.has(objection.heldBy ?? "");
    const remedy = forSweep(objection.remedy);
    if (chain[0]) spare(chain[0], { ...objection, remedy, effect: isWanted ? "keeps" : "leaves" });
  }
  for (const { chain } of chains) {
    const [first = "", ...others] = chain;
    for (const address of others) spare(address, keeping(`${graph.describe(first)} cannot be deleted`, first));
  }
  return [...sparings.values()];
}

/** Blockers come first, so that a foreign machine in an expired subnet is reported as a problem. */
export function spareForSweep(objections: readonly (readonly [Intent, Objection])[], draft: Draft): Sparing[] {
  const blocked = spareBlocked(
    objections.filter(([, { effect }]) => effect === "blocks"),
    draft,
  );
  if (blocked.length > 0) return blocked;
  const needed = neededByBystanders(draft, (address) => draft.doomed.get(address)?.origin === "filter");
  return [...needed, ...neededFromAfar(draft)].map(([address, protection]) => [
    address,
    keeping(protection.reason, protection.by),
    protection,
  ]);
}
