// A plan that someone reads may warn that a machine will lose its NAT gateway. A sweep must leave the gateway.
import type { Address } from "../../model/address.ts";
import { isSelectable } from "../../model/seen.ts";
import type { Protection, Situation } from "../rules/situation.ts";

/** Of what is to be deleted, all that something which stays still depends on. `isChosen`: by the filter itself. */
export function neededByBystanders(
  { graph, dooms, protections }: Pick<Situation, "graph" | "dooms" | "protections">,
  isChosen: (address: Address) => boolean,
): Map<Address, Protection> {
  const staying = [...graph.nodes.values()].filter(
    (seen) => isSelectable(seen) && (!dooms(seen.address) || protections.has(seen.address)),
  );
  const reached = new Map(
    staying
      .map(({ address }) => address)
      .sort()
      .map((address) => [address, address]),
  );
  const isAtStake = (address: Address): boolean => {
    const seen = dooms(address) ? graph.nodes.get(address) : undefined;
    return isChosen(address) || (!!seen && isSelectable(seen) && !graph.isOwnedElsewhere(address));
  };
  const needed = new Map<Address, Protection>();
  for (const [from, by] of reached) {
    for (const { as, to, how, isCopy } of graph.keptBy(from)) {
      if (as === "owner" || isCopy || reached.has(to) || !graph.canBeDeleted(to)) continue;
      // A rule on a shared balancer goes with its own environment, unless the balancer is kept on purpose.
      if (graph.isLink(to) && !(isChosen(to) && protections.has(from))) continue;
      reached.set(to, by);
      const reason = `${graph.describe(from)} is not being deleted, and ${how}`;
      if (isAtStake(to)) needed.set(to, { level: "needed", reason, by, isByDefault: true });
    }
  }
  return needed;
}

/** The same for what only a warning ties to its user, which may be in a cloud that the sweep does not read. */
export function neededFromAfar({ graph, dooms }: Pick<Situation, "graph" | "dooms">): Map<Address, Protection> {
  const needed = new Map<Address, Protection>();
  for (const address of [...graph.nodes.keys()].filter(dooms).sort()) {
    for (const remark of graph.to(address, "remarks")) {
      const by = remark.as === "warning" && remark.breaks ? remark.unless : undefined;
      if (!by || dooms(by) || graph.gone.has(by)) continue;
      const reason = `${graph.describe(by)} is not being deleted, and depends on it`;
      needed.set(address, { level: "needed", reason, isByDefault: true });
    }
  }
  return needed;
}
