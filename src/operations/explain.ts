import type { Clouds } from "../access/clouds.ts";
import { parseTarget } from "../access/registry.ts";
import { type View, viewOf } from "../access/view.ts";
import { type Address, parseAddress } from "../model/address.ts";
import type { Cause, Explanation, Holder } from "../model/api.ts";
import { InputError, TeardownError } from "../model/errors.ts";
import { addressesIn } from "../model/fact-rules.ts";
import type { Fact } from "../model/facts.ts";
import { optionsOf } from "../model/request.ts";
import { type Hold, PROTECT_TAG, protectionOf } from "../model/resource.ts";
import { command, printable } from "../model/text.ts";
import type { Graph } from "../planner/graph.ts";
import { lookedIn, resolveTargets } from "../planner/targets.ts";
import { Walk } from "../planner/walk.ts";

/** What must go or let go before `address` can, by this fact: the planner's edges, read backwards. */
function holderBy(fact: Fact, address: Address): Address | undefined {
  switch (fact.type) {
    case "uses":
      return fact.used === address ? fact.user : undefined;
    case "part":
      if (fact.when === "before") return fact.owner === address ? fact.part : undefined;
      return fact.part === address ? fact.owner : undefined;
    case "link":
      // A link can be cut without losing either end, so only a machine that is using it holds it.
      if (fact.link === address) return fact.inUseBy;
      return fact.end === address && fact.when === "before" ? fact.link : undefined;
    case "requires":
      return fact.step.address === address && fact.first.goal === "deleted" && !fact.standby
        ? fact.first.address
        : undefined;
    case "blocks":
      return fact.address === address ? fact.heldBy : undefined;
    case "waits":
      return fact.address === address ? fact.on : undefined;
    default:
      return undefined;
  }
}

/** Only reads. It walks the same facts as the planner, and asks the same `observe` as a running step. */
export async function explain(clouds: Clouds, text: string): Promise<Explanation> {
  const target = { ...parseTarget(clouds.settings.providers, text), text };
  if (target.id === undefined)
    throw new InputError("bad-address", `"${printable(text)}" names no resource. Add the kind and the id.`);
  const view: View = { ...viewOf(optionsOf({}), [target]), look: new Map() };
  const [resolved] = await resolveTargets(clouds, [target], view);
  if (!resolved?.seen) return { target: text, lookedIn: resolved && lookedIn(resolved.cloud), holders: [] };
  const walk = new Walk(clouds, view, {
    follow: (fact, each) => {
      for (const address of addressesIn(fact)) {
        const holder = each.isCandidate(address) ? holderBy(fact, address) : undefined;
        if (holder) each.consider(holder);
      }
    },
    // A holder in a cloud that we cannot reach ends the chain there.
    unreadable: (addresses, error) => {
      if (!(error instanceof TeardownError) || addresses[0]?.startsWith(`${resolved.cloud.name}:`)) throw error;
    },
  });
  walk.add(resolved.seen);
  walk.consider(resolved.seen.address);
  await walk.run();
  walk.graph.sortFacts();
  return { target: text, holders: chainFrom(resolved.seen.address, walk.graph, view) };
}

function chainFrom(target: Address, graph: Graph, view: View): Holder[] {
  const holders: Holder[] = [];
  const visited = new Set([target]);
  const stack: Pick<Holder, "address" | "depth" | "holds" | "because">[] = [{ address: target, depth: 0 }];
  for (let entry = stack.pop(); entry; entry = stack.pop()) {
    const { address, depth } = entry;
    const held = graph.factsOf(address).flatMap((fact) => {
      const holder = holderBy(fact, address);
      return holder && graph.has(holder) && "reason" in fact ? [{ address: holder, because: fact.reason }] : [];
    });
    const fresh = held.filter((each) => !visited.has(each.address) && visited.add(each.address));
    for (const each of fresh.reverse()) stack.push({ ...each, depth: depth + 1, holds: address });
    const { name, status } = graph.nodes.get(address)?.resource ?? {};
    // Holders that are all further up this chain are a loop, which must not hide its last member.
    const isRoot = !held.some((each) => each.address !== entry.holds);
    holders.push({ ...entry, name, status, cause: causeOf(address, graph, view, isRoot) });
  }
  return holders;
}

function causeOf(address: Address, graph: Graph, { options }: View, isRoot: boolean): Cause | undefined {
  const node = graph.nodes.get(address);
  if (!node) return undefined;
  const { resource, kind } = node;
  const words = kind.goals.deleted?.native?.(resource, parseAddress(address).scope ?? "");
  const native = words && command(...words);
  const apply = (...flags: string[]): string => command("teardown", "apply", address, ...flags);
  const from = ({ code, reason, remedy }: Hold): Cause => ({ code, evidence: reason, remedy, native });
  const protection = protectionOf(resource);
  if (protection)
    return {
      code: "protected",
      evidence: protection,
      remedy: `If it should go after all, remove what protects it (${PROTECT_TAG}).`,
    };
  if (resource.foreignBecause)
    return { code: "foreign", evidence: resource.foreignBecause, remedy: "Ask its owner to delete it." };
  const observation = kind.goals.deleted?.observe?.(resource, options);
  const facts = graph.factsOf(address);
  for (const fact of facts) {
    if (fact.type === "lock" && fact.address === address) {
      return from({ code: "locked", reason: fact.reason, remedy: apply("--unlock") });
    }
    // A blocker whose holder is in the chain is explained there.
    if (fact.type === "blocks" && fact.address === address && (isRoot || !fact.heldBy || !graph.has(fact.heldBy)))
      return from(fact);
  }
  if (observation && "hold" in observation) {
    const { heldBy } = observation.hold;
    const explainedBelow =
      heldBy !== undefined && facts.some((fact) => holderBy(fact, address) === heldBy) && graph.has(heldBy);
    if (!explainedBelow) return from(observation.hold);
  }
  if (!isRoot) return undefined;
  if (observation?.state === "moving") {
    return from({
      code: "in-progress",
      reason: `it is already on its way: ${observation.detail ?? resource.status}`,
      remedy: apply(),
    });
  }
  const state = resource.status ? ` (${resource.status})` : "";
  return from({
    code: resource.evidence ? "stale" : "not-deleted",
    reason: resource.evidence ?? `it exists${state}, and nothing holds it`,
    remedy: apply(),
  });
}
