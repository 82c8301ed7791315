import type { Address } from "../../model/address.ts";
import { NAMED_BY_KEEP } from "../../model/plan.ts";
import { PROTECT_TAG, protectionOf, tagCalled } from "../../model/resource.ts";
import { compareText } from "../../model/text.ts";
import type { Graph } from "../graph.ts";
import { type Intent, isGrave, mustHappen, type Objection, type Protection, type Situation } from "./situation.ts";

export const KEPT_BY_FLAG: Protection = { level: "protected", reason: NAMED_BY_KEEP };

function protectWithParts(
  wholes: readonly (readonly [Address, Protection])[],
  graph: Graph,
  protections: Map<Address, Protection>,
): void {
  const queue: Address[] = [];
  const protect = (address: Address, protection: Protection): void => {
    if (protections.get(address)?.level === "protected") return;
    protections.set(address, protection);
    queue.push(address);
  };
  for (const [address, protection] of wholes) protect(address, protection);
  for (const address of queue) {
    const { by = address } = protections.get(address) ?? {};
    const reason = `it is part of ${graph.describe(address)}, which is kept`;
    for (const { as, to } of graph.keptBy(address))
      if (as === "owner" && graph.has(to)) protect(to, { level: "protected", reason, by });
  }
}

/** Everything that is out of reach: what is `given`, what has a protect tag or another owner, and what those keep. */
export function findProtected(graph: Graph, given: ReadonlyMap<Address, Protection>): Map<Address, Protection> {
  const protections = new Map<Address, Protection>();
  const nodes = [...graph.nodes.values()];
  const tagged = nodes.flatMap(({ address, resource }) => {
    const reason = protectionOf(resource);
    return reason ? [[address, { level: "protected", reason }] as const] : [];
  });
  // What is kept on purpose comes first, since it keeps more.
  for (const isByDefault of [false, true]) {
    const tier = [...given].filter(([, protection]) => !!protection.isByDefault === isByDefault);
    const whole = [...tier, ...(isByDefault ? [] : tagged)].filter(
      ([address, { level }]) => level === "protected" && graph.has(address),
    );
    protectWithParts(
      whole.sort(([a], [b]) => compareText(a, b)),
      graph,
      protections,
    );
    for (const [address, protection] of tier) if (!protections.has(address)) protections.set(address, protection);
    // A Map's iterator also visits what is added meanwhile, so this is a breadth-first walk.
    for (const [address, { by = address }] of tier.length + whole.length > 0 ? protections : []) {
      for (const { as, to, how, isCopy } of graph.keptBy(address)) {
        // A container that is only emptied is never at risk.
        if (as === "owner" || protections.has(to) || !graph.canBeDeleted(to)) continue;
        if (isByDefault && graph.isLink(to)) continue;
        if (given.get(by)?.isReprieve && (isCopy || graph.isOwnedElsewhere(to))) continue;
        protections.set(to, { level: "needed", reason: `${graph.describe(address)} is kept, and ${how}`, by });
      }
    }
  }
  for (const { address, resource } of nodes) {
    if (resource.foreignBecause && protections.get(address)?.level !== "protected")
      protections.set(address, { level: "foreign", reason: resource.foreignBecause });
  }
  return protections;
}

/** Ends a remedy. */
export function stopProtecting(address: Address, graph: Graph, name: string = address): string {
  const tag = tagCalled(PROTECT_TAG, graph.nodes.get(address)?.resource);
  return `stop protecting ${name} (take it off the --keep list, or remove its ${tag})`;
}

/** The first rule: what is protected is not touched, and what that needs is not deleted. */
export function protectionAgainst(
  intent: Intent,
  { graph, protections, record, options, filter }: Situation,
): Objection | undefined {
  const { address, goal, via } = intent;
  const protection = protections.get(address);
  // What is only needed must survive, but may be changed on the way, as a node is cordoned.
  if (!protection || (!isGrave(intent) && protection.level === "needed")) return undefined;
  const { level, reason, by } = protection;
  // A sweep does not empty a container that has to stay.
  const withdraws = level === "needed" && !filter.isSweep ? "all but contents" : "all";
  const common = { heldBy: by, withdraws, effect: mustHappen(intent) ? "blocks" : "keeps" } as const;
  if (record) {
    const source = record.step(by ?? address);
    const inheritedFrom = source && source !== intent ? source.address : undefined;
    const why = `it must now be left alone, because ${reason}`;
    return { ...common, code: "now-protected", reason: why, remedy: "", inheritedFrom };
  }
  // What stays for a reason of its own has no protection that could be taken off.
  const source = protections.get(by ?? address);
  const otherwise =
    by && source?.level === "needed"
      ? `first deal with ${by}, which stays because ${source.reason}.`
      : `${stopProtecting(by ?? address, graph, by ?? "this resource")}. No flag overrides protection.`;
  const remedy =
    level === "foreign"
      ? "Remove this resource from the targets, or ask its owner to delete it."
      : `Remove ${via ?? "this resource"} from the targets, or ${otherwise}`;
  const why =
    via && mustHappen(intent)
      ? `it must be ${goal} for ${graph.describe(via)} to ${options.action === "free" ? "be freed" : "be deleted"}, but ${reason}`
      : reason;
  return { ...common, code: level === "needed" ? "needed-by-kept" : level, reason: why, remedy };
}
