import type { Address } from "../../model/address.ts";
import { PROTECT_TAG, protectionOf } from "../../model/resource.ts";
import type { Graph } from "../graph.ts";
import { type Intent, isGrave, mustHappen, type Objection, type Protection, type Situation } from "./situation.ts";

/** Stored plans are known to keep a resource by this reason, so its words must not change. */
export const KEPT_BY_FLAG: Protection = { level: "protected", reason: "it is named by --keep" };

/** Everything that is out of reach: what is `given`, what has a protect tag or another owner, and what those keep. */
export function findProtected(graph: Graph, given: ReadonlyMap<Address, Protection>): Map<Address, Protection> {
  const protections = new Map<Address, Protection>();
  const nodes = [...graph.nodes.values()];
  const chosen = nodes.filter(({ address, resource }) => given.get(address) === KEPT_BY_FLAG || protectionOf(resource));
  for (const { address, resource } of chosen.sort((a, b) => (a.address < b.address ? -1 : 1))) {
    const reason = given.get(address) === KEPT_BY_FLAG ? KEPT_BY_FLAG.reason : (protectionOf(resource) ?? "");
    protections.set(address, { level: "protected", reason });
  }
  // A Map's iterator also visits what is added meanwhile, so each of these loops is a breadth-first walk.
  for (const [address, { by = address }] of protections) {
    const reason = `it is part of ${graph.describe(address)}, which is kept`;
    for (const { as, to } of graph.keptBy(address)) {
      if (as === "owner" && !protections.has(to) && graph.has(to))
        protections.set(to, { level: "protected", reason, by });
    }
  }
  // What is kept on purpose comes first, since it keeps more.
  for (const isByDefault of [false, true]) {
    for (const [address, protection] of given) {
      if (!protections.has(address) && !!protection.isByDefault === isByDefault) protections.set(address, protection);
    }
    for (const [address, { by = address }] of protections) {
      for (const { as, to, how } of graph.keptBy(address)) {
        // A container that is only emptied is never at risk.
        if (as === "owner" || protections.has(to) || !graph.canBeDeleted(to)) continue;
        if (isByDefault && graph.to(to, "takes").some((takes) => takes.as === "link")) continue;
        protections.set(to, { level: "needed", reason: `${graph.describe(address)} is kept, and ${how}`, by });
      }
    }
    if (![...given.values()].some((each) => each.isByDefault)) break;
  }
  for (const { address, resource } of nodes) {
    if (resource.foreignBecause && protections.get(address)?.level !== "protected")
      protections.set(address, { level: "foreign", reason: resource.foreignBecause });
  }
  return protections;
}

/** The first rule: what is protected is not touched, and what that needs is not deleted. */
export function protectionAgainst(
  intent: Intent,
  { graph, protections, record, options }: Situation,
): Objection | undefined {
  const { address, goal, via } = intent;
  const protection = protections.get(address);
  // What is only needed must survive, but may be changed on the way, as a node is cordoned.
  if (!protection || (!isGrave(intent) && protection.level === "needed")) return undefined;
  const { level, reason, by } = protection;
  const withdraws = level === "needed" ? "all but contents" : "all";
  const common = { heldBy: by, withdraws, effect: mustHappen(intent) ? "blocks" : "keeps" } as const;
  if (record) {
    const source = record.step(by ?? address);
    const inheritedFrom = source && source !== intent ? source.address : undefined;
    const why = `it may no longer be changed or deleted: ${reason}`;
    return { ...common, code: "now-protected", reason: why, remedy: "", inheritedFrom };
  }
  const remedy =
    level === "foreign"
      ? "Remove this resource from the targets, or ask its owner to delete it."
      : `Remove ${via ?? "this resource"} from the targets, or stop protecting ${by ?? "this resource"} (drop its --keep, or remove its ${PROTECT_TAG} tag). No flag overrides protection.`;
  const why =
    via && mustHappen(intent)
      ? `it must be ${goal} for ${graph.describe(via)} to ${options.action === "free" ? "be freed" : "be deleted"}, but ${reason}`
      : reason;
  return { ...common, code: level === "needed" ? "needed-by-kept" : level, reason: why, remedy };
}
