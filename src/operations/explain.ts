import type { Clouds } from "../access/clouds.ts";
import { namesNoResource, parseTarget } from "../access/registry.ts";
import { alone, type View, viewOf } from "../access/view.ts";
import { diagnoseAll } from "../discovery/diagnoses.ts";
import { holdersOf, traceHolders } from "../discovery/holders.ts";
import { refuseImpossible } from "../discovery/nothing-found.ts";
import { choiceOf, lookedIn, resolveTargets } from "../discovery/resolve.ts";
import { type Address, parseAddress } from "../model/address.ts";
import { applyCommand, keepingFlags } from "../model/advice.ts";
import type { Cause, Explanation, Holder } from "../model/api.ts";
import { InputError } from "../model/errors.ts";
import { type Hold, NOT_DELETED } from "../model/hold.ts";
import { optionsOf } from "../model/request.ts";
import { PROTECT_TAG, tagCalled } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import { command } from "../model/text.ts";
import type { Graph } from "../planner/graph.ts";
import { findProtected } from "../planner/rules/protection.ts";
import { isBlind, type Protection } from "../planner/rules/situation.ts";

/** Only reads. It walks the same facts as the planner, and asks the same `observe` as a running step. */
export async function explain(clouds: Clouds, text: string): Promise<Explanation> {
  const target = { ...parseTarget(clouds.settings.providers, text), text };
  if (target.id === undefined) throw new InputError("bad-address", namesNoResource(`"${text}"`));
  const view = alone(viewOf(optionsOf({}), [target]));
  const [resolved] = await resolveTargets(clouds, [target], view);
  if (resolved) refuseImpossible(choiceOf(resolved), { targets: [text] });
  if (!resolved?.seen) return { target: text, lookedIn: resolved && lookedIn(resolved.cloud), holders: [] };
  const graph = await traceHolders(clouds, [resolved.seen], view);
  const { providers, sharedFlags } = clouds.settings;
  const invocation = { request: {}, providers, sharedFlags, isTarget: () => false };
  const chain = chainFrom(resolved.seen.address, graph, view);
  const unexplained = chain.flatMap(({ address, cause }) =>
    cause?.code === NOT_DELETED ? (graph.nodes.get(address) ?? []) : [],
  );
  const diagnoses = await diagnoseAll(
    clouds,
    unexplained.filter(({ kind }) => kind.selectedBy?.includes("stale")),
    view,
  );
  const holders = chain.map((holder) => {
    const { trouble, evidence } = diagnoses.get(holder.address) ?? {};
    const cause = holder.cause && {
      ...holder.cause,
      ...(trouble === "stale" && evidence && { code: "stale", evidence }),
    };
    return cause ? { ...holder, cause: keepingFlags(cause, invocation) } : holder;
  });
  return { target: text, holders };
}

function chainFrom(target: Address, graph: Graph, view: View): Holder[] {
  const holders: Holder[] = [];
  const protections = findProtected(graph, new Map());
  const visited = new Set([target]);
  const stack: Pick<Holder, "address" | "depth" | "holds" | "because">[] = [{ address: target, depth: 0 }];
  for (let entry = stack.pop(); entry; entry = stack.pop()) {
    const { address, depth } = entry;
    const protection = protections.get(address);
    // What holds something that must stay is no obstacle to clear.
    const held = (protection ? [] : holdersOf(address, graph)).map(({ holder, because }) => ({
      address: holder,
      because,
    }));
    const fresh = held.filter((each) => !visited.has(each.address) && visited.add(each.address));
    for (const each of fresh.reverse()) stack.push({ ...each, depth: depth + 1, holds: address });
    const { name, status } = graph.nodes.get(address)?.resource ?? {};
    // Holders that are all further up this chain are a loop, which must not hide its last member.
    const isRoot = !held.some((each) => each.address !== entry.holds);
    holders.push({
      ...entry,
      name,
      status,
      cause: protection
        ? causeIn(protection, graph.nodes.get(protection.by ?? address))
        : causeOf(address, graph, view, isRoot),
    });
  }
  return holders;
}

function causeIn({ level, reason, by = "it" }: Protection, source: Seen | undefined): Cause {
  if (level === "foreign") return { code: "foreign", evidence: reason, remedy: "Ask its owner to delete it." };
  const remedy = `If the resource should be deleted after all, remove what protects ${by}, such as the ${tagCalled(PROTECT_TAG, source?.resource)}.`;
  return { code: "protected", evidence: reason, remedy };
}

function causeOf(address: Address, graph: Graph, { options }: View, isRoot: boolean): Cause | undefined {
  const node = graph.nodes.get(address);
  if (!node) return undefined;
  const { resource, kind } = node;
  const from = ({ code, reason, remedy }: Hold): Cause => ({ code, evidence: reason, remedy });
  const observation = kind.goals.deleted?.observe?.(resource, options);
  for (const holds of graph.to(address, "holds")) {
    if (holds.as === "blocker" && holds.blocks.unseen) continue;
    // What only asks for the user's consent must not hide what really holds the resource.
    if (holds.as === "blocker" && holds.blocks.unlessNamed && observation && "hold" in observation) continue;
    if (holds.as === "lock")
      return { code: "locked", evidence: holds.reason, remedy: applyCommand(address, "--unlock") };
    // A blocker whose holder is in the chain is explained there.
    if (holds.as === "blocker" && (isRoot || !holds.from || !graph.has(holds.from))) return from(holds.blocks);
  }
  if (observation && "hold" in observation) {
    const { hold } = observation;
    const isSummary = observation.state === "held" && observation.isSummary;
    const speaksForIt = (holder: Address): boolean | undefined =>
      holder === hold.heldBy || (isSummary && graph.nodes.get(holder)?.resource.leaving);
    if (!holdersOf(address, graph).some(({ holder }) => speaksForIt(holder))) return from(hold);
  }
  if (!isRoot) return undefined;
  if (observation?.state === "moving") {
    return {
      code: "in-progress",
      evidence: `it is already being deleted: ${observation.detail ?? resource.status}`,
      remedy:
        "Wait for the deletion to finish. If it does not, check the cloud's own logs, since teardown sees nothing that holds it.",
    };
  }
  const gaps = graph.to(address, "remarks").flatMap((remark) => (remark.as === "gap" ? [remark.what] : []));
  const unseen = gaps.length > 0 ? ` that can be seen, but teardown could not list ${gaps.join(", ")}` : "";
  const state = resource.status ? ` (${resource.status})` : "";
  return {
    code: NOT_DELETED,
    ...(gaps.length > 0 && { unlisted: gaps }),
    evidence: `it exists${state}, and nothing holds it${unseen}`,
    remedy: applyCommand(address),
    native: nativeCommand(node, graph),
  };
}

// By hand, none of the steps that make the deletion safe would come first.
function nativeCommand({ address, kind, resource }: Seen, graph: Graph): string | undefined {
  const hasPrerequisite = graph.to(address, "precedes").some(({ as }) => as === "prerequisite");
  const takesMore = graph.from(address, "takes").some(({ as, automatic }) => as !== "link" && automatic);
  const words = kind.goals.deleted?.native?.(resource, parseAddress(address).scope ?? "");
  return words?.length && !hasPrerequisite && !takesMore && !isBlind(address, graph) ? command(...words) : undefined;
}
