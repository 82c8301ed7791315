// `free`: follows what holds each target to the causes that have a cure. The planner and the executor do the rest.

import { diagnoseAll } from "../discovery/diagnoses.ts";
import type { Discovery } from "../discovery/discovery.ts";
import { holdersOf, traceHolders } from "../discovery/holders.ts";
import { progressOf } from "../discovery/progress.ts";
import { choiceOf, type Resolved, resolveTargets } from "../discovery/resolve.ts";
import type { Address } from "../model/address.ts";
import { closure } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import type { Hold } from "../model/hold.ts";
import type { Blocker } from "../model/plan.ts";
import type { Observation } from "../model/provider.ts";
import type { Options } from "../model/request.ts";
import type { Seen } from "../model/seen.ts";
import type { Diagnosis } from "../model/selector.ts";
import { command, printable } from "../model/text.ts";
import type { Graph } from "../planner/graph.ts";
import type { Freeing } from "../planner/watches.ts";

/** What is known of everything that holds the targets. */
interface Findings {
  readonly graph: Graph;
  readonly diagnoses: ReadonlyMap<Address, Diagnosis>;
  readonly options: Options;
}

function cureIn(diagnosis: Diagnosis | undefined): string | undefined {
  return diagnosis?.cure ?? (diagnosis?.trouble === "stale" ? "deleted" : undefined);
}

function refuseUnfreeable({ target, cloud, kind }: Resolved): void {
  if (kind.freeing) return;
  const kinds = cloud.provider.kinds.filter(({ freeing }) => freeing).map(({ name }) => name);
  const message = `teardown free does not work on the kind ${kind.name}. The ${target.provider} kinds that it works on are: ${kinds.join(", ") || "none"}. To see what holds this resource, run ${command("teardown", "explain", target.text)}`;
  throw new InputError("bad-address", printable(message));
}

/** The target and all that holds it, nearest first. What a cure ends needs no cure of its own, so the chain stops there. */
function chainFrom(target: Address, { graph, diagnoses }: Findings): Seen[] {
  const chain = closure([target], (address) =>
    cureIn(diagnoses.get(address)) ? [] : holdersOf(address, graph).map(({ holder }) => holder),
  );
  return [...chain].flatMap((address) => graph.nodes.get(address) ?? []);
}

/** Why this link of the chain will not let go, if nothing in the plan is going to change that. */
function obstacleIn({ address, kind, resource }: Seen, { graph, diagnoses, options }: Findings): Hold | undefined {
  const cure = cureIn(diagnoses.get(address));
  const observed = kind.goals[cure ?? "deleted"]?.observe?.(resource, options);
  if (!observed || !("hold" in observed)) return undefined;
  if (cure) return observed.state === "stuck" && !options.force ? observed.hold : undefined;
  // Whatever holds it, and is stuck in turn, speaks for it.
  const isRoot = !holdersOf(address, graph).some(
    ({ holder }) =>
      holder === observed.hold.heldBy || cureIn(diagnoses.get(holder)) || graph.nodes.get(holder)?.resource.leaving,
  );
  return isRoot && (resource.leaving || diagnoses.get(address)?.trouble === "broken") ? observed.hold : undefined;
}

/** With no cure in sight, a target that is broken or held stays so. */
function ownObstacle({ address }: Seen, progress: Observation, diagnosis: Diagnosis | undefined): Hold | undefined {
  if ("hold" in progress) return progress.hold;
  if (diagnosis?.trouble !== "broken") return undefined;
  const remedy =
    diagnosis.instead ??
    `teardown free has no fix for this problem that does not lose something. For details, run ${command("teardown", "explain", address)}`;
  return { code: "no-cure", reason: diagnosis.evidence, remedy };
}

/** Makes each cure a root of the discovery. */
export async function findCures(discovery: Discovery): Promise<Freeing & { readonly blockers: Blocker[] }> {
  const { clouds, view, walk } = discovery;
  await discovery.findKept();
  const resolved = await resolveTargets(clouds, discovery.targets, view);
  for (const each of resolved) {
    refuseUnfreeable(each);
    discovery.choices.push(choiceOf(each));
  }
  const targets = resolved.flatMap(({ seen, ...place }) => (seen ? [{ ...place, seen }] : []));
  const named = new Set(targets.map(({ seen }) => seen.address));
  const graph = await traceHolders(
    clouds,
    targets.map(({ seen }) => seen),
    view,
  );
  const diagnoses = await diagnoseAll(clouds, [...graph.nodes.values()], view);
  for (const [address, { onlyIfNamed }] of diagnoses) if (onlyIfNamed && !named.has(address)) diagnoses.delete(address);
  const findings = { graph, diagnoses, options: view.options };
  const [watches, blockers] = [new Map<Address, Address[]>(), [] as Blocker[]];
  for (const target of targets) {
    const { address, resource } = target.seen;
    const chain = chainFrom(address, findings);
    const curable = chain.filter((link) => cureIn(diagnoses.get(link.address)));
    for (const link of curable) {
      const diagnosis = diagnoses.get(link.address);
      const held = link.address === address ? "" : `. It holds ${graph.describe(address)}`;
      const origin = named.has(link.address) ? "named" : "cure";
      discovery.addRoot(link, { origin, goal: cureIn(diagnosis), reason: `${diagnosis?.evidence}${held}` });
    }
    const progress = await progressOf(target, { id: resource.id, uid: resource.uid, planned: resource.data }, view);
    const obstacles = chain.map((link): [Seen, Hold | undefined] => [link, obstacleIn(link, findings)]);
    if (progress.state === "stuck" || (curable.length === 0 && !obstacles.some(([, hold]) => hold)))
      obstacles.push([target.seen, ownObstacle(target.seen, progress, diagnoses.get(address))]);
    for (const [link, hold] of obstacles)
      if (hold) blockers.push({ ...hold, address: link.address, name: link.resource.name });
    if (curable.length === 0 && progress.state === "reached") continue;
    walk.add(target.seen);
    watches.set(
      address,
      curable.map((link) => link.address),
    );
  }
  return { watches, blockers };
}
