import type { Address } from "../model/address.ts";
import { TeardownError } from "../model/errors.ts";
import { stakeholder } from "../model/fact-rules.ts";
import { deleted, type Fact } from "../model/facts.ts";
import type { Escalation } from "../model/provider.ts";
import { Draft, type Unordered } from "./draft.ts";
import { type Intent, isGoverned, type Scope, stays } from "./scope.ts";
import { cloudNameOf } from "./spread.ts";

/** The step for an intent, with what the plan records about its resource. */
export function stepFor({ graph, options, doomed }: Scope, intent: Intent): Unordered {
  const node = graph.nodes.get(intent.address);
  const goal = node?.kind.goals[intent.goal];
  if (!node || (!goal && intent.goal !== "marked")) {
    throw new TeardownError(
      "provider-bug",
      `${intent.address} is to be ${intent.goal}, but its kind has no such goal.`,
    );
  }
  const { uid, name, sizeGiB, data } = node.resource;
  // A rung may come to apply later, so only one that the plan's own reach rules out is left off the list.
  const possible = ({ concerns, applies }: Escalation): boolean =>
    concerns?.(node.resource) !== false &&
    (!applies || applies(node.resource, (address) => doomed.has(address)) || !applies(node.resource, () => true));
  const escalations = options.force ? goal?.escalations?.filter(possible).map(({ describe }) => describe) : undefined;
  return { ...intent, uid, name, sizeGiB, data, escalations: escalations?.length ? escalations : undefined };
}

function deletionFor(scope: Scope, intent: Intent): Unordered {
  const { address } = intent;
  const neighbours = new Set<Address>();
  const changes = new Set<Address>();
  let implicit: true | undefined;
  for (const fact of scope.graph.factsOf(address)) {
    const other = stakeholder(fact, address);
    if (other && stays(scope, other)) neighbours.add(other);
    if (fact.type === "link" && fact.link === address) {
      if (stays(scope, fact.end)) changes.add(fact.end);
      else if (fact.when === "after" && scope.doomed.has(fact.end)) implicit = true;
    }
    if (fact.type === "part" && fact.part === address && fact.implicit && scope.doomed.has(fact.owner)) implicit = true;
  }
  const listed = (addresses: Set<Address>): Address[] | undefined =>
    addresses.size > 0 ? [...addresses].sort() : undefined;
  return { ...stepFor(scope, intent), implicit, changes: listed(changes), neighbours: listed(neighbours) };
}

function addEdge(draft: Draft, fact: Fact): void {
  const relative = (subject: Address, when: "before" | "after", other: Address, reason: string): void => {
    if (when === "before") draft.order(deleted(subject), deleted(other), reason);
    else draft.order(deleted(other), deleted(subject), reason);
  };
  if (fact.type === "part") relative(fact.part, fact.when, fact.owner, fact.reason);
  else if (fact.type === "link") relative(fact.link, fact.when, fact.end, fact.reason);
  else if (fact.type === "extra" && fact.when) relative(fact.extra, fact.when, fact.owner, fact.reason);
  else if (fact.type === "uses") relative(fact.user, "before", fact.used, fact.reason);
  else if (fact.type === "requires" || fact.type === "order") draft.order(fact.first, fact.step, fact.reason);
}

/** Turns the scope into steps, and the facts between them into edges. */
export function draftSteps(scope: Scope): Draft {
  const draft = new Draft();
  for (const intent of scope.doomed.values()) if (!stays(scope, intent.address)) draft.add(deletionFor(scope, intent));
  for (const intent of scope.preparations.values()) draft.add(stepFor(scope, intent));
  for (const address of new Set([...draft.steps.values()].map((step) => step.address))) {
    for (const fact of scope.graph.factsOf(address)) {
      if (fact.type !== "link" || fact.when === "before" || !isGoverned(scope, fact.link)) addEdge(draft, fact);
    }
  }
  keepTheWayBack(scope, draft);
  return draft;
}

// A Node is all that leads to its machine's id, and so to the marks on that machine's parts. It goes after them too.
function keepTheWayBack({ doomed, graph }: Scope, draft: Draft): void {
  const entrances = new Map<Address, Address>();
  for (const { address, via, origin } of doomed.values()) {
    if (!via || (origin !== "part" && origin !== "included")) continue;
    const crosses = cloudNameOf(via) !== cloudNameOf(address);
    const precedes = (fact: Fact): boolean => fact.type === "extra" && fact.owner === via && fact.when === "before";
    const entrance = crosses ? (graph.factsOf(address).some(precedes) ? via : undefined) : entrances.get(via);
    if (!entrance) continue;
    entrances.set(address, entrance);
    draft.order(deleted(address), deleted(entrance), "only this can lead a later run back to what its machine leaves");
  }
}
