import { type Address, cloudNameOf } from "../model/address.ts";
import { InputError } from "../model/errors.ts";
import { withoutUndefined } from "../model/json.ts";
import type { Blocker, Plan } from "../model/plan.ts";
import { compareText, printable } from "../model/text.ts";
import { decideScope } from "./decision.ts";
import { deletionLimitBlockers } from "./deletion-limit.ts";
import type { Discovered } from "./discovered.ts";
import { settleDoubts } from "./doubts.ts";
import type { Draft } from "./draft.ts";
import { emptyClustersFirst, leaveToControllers } from "./hosted.ts";
import { hostedBlockers, strandedBy } from "./hosted-obstacles.ts";
import { keepHostsConnected } from "./inside-out.ts";
import { clearTheWayForManagers } from "./managers.ts";
import { orderSteps } from "./ordering.ts";
import { addPrecautions } from "./precautions.ts";
import { keepServersLast } from "./reliance.ts";
import { Report } from "./report.ts";
import { markRetained } from "./retained.ts";
import { stays } from "./rules/situation.ts";
import type { Scope } from "./scope.ts";
import { addEdges, draftSteps } from "./steps.ts";
import { labelsFor } from "./sweep/labels.ts";
import { sift } from "./sweep/sift.ts";
import { holdRequests, idleFinalizerWarnings } from "./terminating.ts";
import { takeTurns } from "./turns.ts";
import { lossesIn } from "./watches.ts";

/** The first of each key, in the order of the keys. */
function distinct<T extends object>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) if (!byKey.has(keyOf(item))) byKey.set(keyOf(item), item);
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, item]) => withoutUndefined(item));
}

const byCause = ({ address, code, heldBy }: Blocker): string => `${address} ${code} ${heldBy}`;

/** A volume that is written in any other way than its own address would be deleted without its copy. */
function checkFinalSnapshots({ request, roots, absent }: Discovered): void {
  const gone = new Set(absent.map(({ target }) => target));
  const stray = request.finalSnapshots?.find((address) => !roots.has(address) && !gone.has(address));
  if (stray === undefined) return;
  const message = `finalSnapshots lists ${stray}, which is not the address of any target. Write the same full address, with its scope and id, in both lists.`;
  throw new InputError("bad-request", printable(message), ["finalSnapshots"]);
}

/** Pure: the same discovery gives the same plan. `amend` may add steps and edges of its own. */
export function makePlan(
  read: Discovered,
  maxDeletions: number | undefined,
  amend: (scope: Scope, draft: Draft) => void,
): Plan {
  const discovered = sift(read);
  const { request, keep, hosted } = discovered;
  checkFinalSnapshots(discovered);
  const decision = decideScope(discovered);
  const { scope } = decision;
  const report = new Report(decision, keep);
  const draft = draftSteps(scope);
  const drafted = draft.steps.size;
  addPrecautions(scope, draft);
  amend(scope, draft);
  addEdges(scope, draft, [...draft.steps.values()].slice(drafted));
  leaveToControllers(scope, draft, hosted);
  clearTheWayForManagers(scope, draft);
  holdRequests(scope, draft);
  takeTurns(scope, draft);
  keepServersLast(scope, draft);
  keepHostsConnected(scope, draft);
  markRetained(scope, draft, hosted);
  emptyClustersFirst(scope, draft, hosted);
  const steps = orderSteps(draft);
  const blockers = [
    ...discovered.blockers,
    ...report.blockers,
    ...hostedBlockers(scope, discovered),
    ...(request.action === "free" ? lossesIn(steps, discovered) : []),
    ...deletionLimitBlockers(steps, request.maxDeletions, maxDeletions),
  ];
  // A retained volume's own record goes with its cluster. Its disk is what is kept.
  const goes = (address: Address): boolean =>
    scope.doomed.has(address) || hosted.some(({ record }) => record.guest === cloudNameOf(address));
  const stranded = strandedBy(scope, hosted);
  const doubts = settleDoubts(discovered, scope);
  const isLeft = new Set(doubts.left.map(({ address }) => address));
  const listed = report.kept.filter(({ address, released }) => !(released && isLeft.has(address)));
  const kept = [...listed, ...discovered.passedOver, ...doubts.kept]
    .filter(({ address }) => !goes(address))
    .concat(stranded.kept);
  const left = [...report.left, ...stranded.left, ...doubts.left];
  const halfCut = discovered.halfCut.filter(({ address }) => !stays(scope, address));
  const holders = [...blockers, ...left].flatMap(({ heldBy }) => heldBy ?? []);
  const mentioned = new Set([...steps.flatMap(({ changes = [] }) => changes), ...holders]);
  const names = [...mentioned].sort(compareText).flatMap((address) => {
    const name = scope.graph.nodes.get(address)?.resource.name;
    return name ? [[address, name] as const] : [];
  });
  const plan: Plan = {
    version: 1,
    request: withoutUndefined(request),
    clouds: discovered.clouds,
    steps,
    kept: distinct(kept, ({ address }) => address),
    blockers: distinct(blockers, byCause),
    ...(left.length > 0 && { left: distinct(left, byCause) }),
    warnings: distinct(
      [...discovered.warnings, ...report.warnings, ...idleFinalizerWarnings(scope, draft)],
      ({ code, message, address }) => `${code} ${address} ${message}`,
    ),
    incomplete: distinct([...discovered.incomplete, ...report.incomplete], ({ what }) => what),
    absent: distinct(discovered.absent, ({ target }) => target),
    ...(halfCut.length > 0 && { halfCut: distinct(halfCut, ({ address }) => address) }),
    ...(hosted.length > 0 && { hosted: hosted.map(({ record }) => record) }),
    ...(names.length > 0 && { names: Object.fromEntries(names) }),
  };
  return scope.filter.isSweep ? { ...plan, labels: labelsFor(discovered, plan) } : plan;
}
