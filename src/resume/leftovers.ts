import type { Clouds } from "../access/clouds.ts";
import { afresh, type View } from "../access/view.ts";
import type { Target } from "../discovery/targets.ts";
import { type Address, cloudNameOf, parseAddress } from "../model/address.ts";
import { CloudError } from "../model/cloud-error.ts";
import { groupBy, uniqueBy } from "../model/collections.ts";
import { messageOf } from "../model/errors.ts";
import { filterOf } from "../model/filter/filter.ts";
import { exceptionFor } from "../model/filter/matching.ts";
import { selects } from "../model/filter/timing.ts";
import { type HalfCut, type Plan, type Step, stepId, type Warning } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import { firstMissing, type Tombstone } from "../model/resource.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import { leadOnMarks } from "./marks.ts";
import type { Unfinished } from "./unfinished.ts";

type Intent = Pick<Step, "address" | "matched" | "uid" | "origin" | "via">;

interface Leftover {
  readonly step: Intent;
  readonly seen: Seen;
}

/** What the present discovery has come to by itself. */
interface Reach {
  readonly targets: readonly Target[];
  readonly cloudNames: readonly string[];
  isCandidate(address: Address): boolean;
}

/** False when the same words now mean another region, context or controller. */
function hasUsed({ clouds }: Plan, cloudName: string): boolean {
  const { provider, scope } = parseAddress(cloudName);
  return clouds.some((cloud) => cloud.provider === provider && cloud.scope === scope);
}

/** A link is found through its ends, but one that is half cut may no longer show there. */
function halfCutBy({ plan, done, begun }: Unfinished): HalfCut[] {
  const own = plan.steps.flatMap(({ id, address, goal, origin, uid, via }) =>
    goal === "deleted" && origin === "link" && uid !== undefined && begun.has(id) ? [{ address, uid, via }] : [],
  );
  const links = uniqueBy([...(plan.halfCut ?? []), ...own], ({ address }) => address);
  return links.filter(({ address }) => !done.has(stepId(address, "deleted")));
}

/** The search did not find it, yet as it was read it would be found. */
function stillMatches({ step, seen }: Leftover, request: TeardownRequest, targets: readonly Target[]): boolean {
  const { kind, name } = seen.resource;
  if (step.origin === "named")
    return name !== undefined && targets.some((target) => target.kind === kind && target.id === name);
  const filter = filterOf(request);
  return step.origin === "filter" && !request.stale && selects(filter, seen) && !exceptionFor(filter, seen);
}

// Either guess could be wrong: one leaves its parts behind, and the other deletes what was saved.
function disagreement(address: Address): CloudError {
  const message =
    `The cloud's answers disagree: ${address}, which an unfinished run was deleting, still matches this command, ` +
    "but a search no longer finds it. Run the command again. If the error repeats, name that address as a target.";
  return new CloudError("transient", printable(message));
}

/** The step's own resource, and not a later one at the same address. */
function leftoverOf(step: Intent, answers: ReadonlyMap<Address, Seen | Tombstone>): Leftover | undefined {
  const seen = answers.get(step.address);
  return isSeen(seen) && seen.resource.uid === step.uid ? { step, seen } : undefined;
}

/** Of the steps whose resources can no longer be found, those that show something left when read as they were planned. */
async function findRemains(clouds: Clouds, view: View, steps: readonly Step[]): Promise<Leftover[]> {
  const found = steps.map(async (step) => {
    if (!(await clouds.place(step.address)).kind.leavesRemains) return [];
    return leftoverOf(step, await clouds.readAll([step.address], afresh(view), () => step.data)) ?? [];
  });
  return (await Promise.all(found)).flat();
}

/** What that run meant to delete, still exists, and is no longer found from the targets. */
export async function findLeftovers(
  clouds: Clouds,
  view: View,
  unfinished: Unfinished,
  { targets, cloudNames, isCandidate }: Reach,
): Promise<{ leftovers: Leftover[]; warnings: Warning[]; halfCut: HalfCut[] }> {
  const { plan, done } = unfinished;
  const living = new Map<Address, Leftover>();
  const read = async (steps: readonly Intent[], look = view): Promise<void> => {
    const addresses = steps.map(({ address }) => address);
    const answers = await clouds.readAll(addresses, look);
    for (const step of steps) {
      const leftover = leftoverOf(step, answers);
      if (leftover) living.set(step.address, leftover);
      else living.delete(step.address);
    }
  };
  const providers = new Set(cloudNames.map((name) => parseAddress(name).provider));
  const isElsewhere = (address: Address): boolean =>
    !cloudNames.includes(cloudNameOf(address)) && providers.has(parseAddress(address).provider);
  const undone = plan.steps.filter(
    ({ id, address, goal }) => goal === "deleted" && !done.has(id) && !isCandidate(address),
  );
  const own = undone.filter(
    ({ address, origin }) => !isElsewhere(address) && origin !== "link" && origin !== "required",
  );
  await read(own);
  const remains = await findRemains(
    clouds,
    view,
    own.filter(({ address }) => !living.has(address)),
  );

  const disputed = (): Intent[] =>
    [...living.values()].flatMap((leftover) => (stillMatches(leftover, plan.request, targets) ? leftover.step : []));
  // It may simply have gone between an earlier read of this plan and the search.
  await read(disputed(), afresh(view));
  const [unsettled] = disputed();
  if (unsettled) throw disagreement(unsettled.address);

  // A cluster's member was to be marked if the evidence for it would go. The journal stands in for that mark.
  const toBeMarked = new Set(plan.steps.flatMap(({ address, marks }) => (leadOnMarks(marks).ownerId ? address : [])));
  const hasLostOnlyEvidence = ({ address, matched }: Intent): boolean =>
    toBeMarked.has(address) && !firstMissing(matched, living.get(address)?.seen.resource.tags);

  // What still exists but is no longer chosen, as when its tag was taken off to save it, keeps its parts.
  const isSpared = (step: Intent, depth = 0): boolean => {
    const { origin, via } = step;
    if (origin === "filter" && hasLostOnlyEvidence(step)) return false;
    if (origin === "named" || origin === "filter" || origin === "cascade") return true;
    // That run was only waiting for it, and its marks lead back to it.
    if (origin === "awaited") return true;
    const owner = via && depth < living.size ? living.get(via) : undefined;
    return !!owner && isSpared(owner.step, depth + 1);
  };

  const asIntent = (link: HalfCut): Intent => ({ ...link, origin: "link" });
  const begun = cloudNames.every((name) => hasUsed(plan, name)) ? halfCutBy(unfinished) : [];
  const lost = begun.filter(({ address }) => !isCandidate(address));
  const unchecked = new Map<Address, Warning>();
  for (const links of groupBy(lost, ({ address }) => cloudNameOf(address)).values()) {
    await read(links.map(asIntent)).catch((error: unknown) => {
      // Its cloud may be one that the request itself no longer needs.
      if (!clouds.isOutOfReach(error)) throw error;
      const message = `An earlier run had begun to remove this link, and teardown could not check whether it is gone: ${messageOf(error)}`;
      for (const { address } of links) unchecked.set(address, { code: "link-not-checked", address, message });
    });
  }
  const mayExist = ({ address }: HalfCut): boolean =>
    isCandidate(address) || living.has(address) || unchecked.has(address);
  return {
    leftovers: [...[...living.values()].filter(({ step }) => !isSpared(step)), ...remains],
    warnings: [...unchecked.values()],
    halfCut: begun.filter((link) => mayExist(link) && !isSpared(asIntent(link))),
  };
}
