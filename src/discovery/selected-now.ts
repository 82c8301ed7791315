import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { parseAddress } from "../model/address.ts";
import { timingOf } from "../model/filter/timing.ts";
import { withoutGuests } from "../model/plan.ts";
import type { Seen } from "../model/seen.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { selectByFilter } from "./filters.ts";
import { readInside } from "./hosted-cluster.ts";
import { resolveMembers } from "./resolve.ts";
import { expandScopes } from "./scopes.ts";
import { hasMembers, parseTargets, type Target } from "./targets.ts";

/** What the filters and clusters of a plan's request select now, in the scopes that the plan was made for. */
export async function findSelected(clouds: Clouds, index: PlanIndex, view: View): Promise<Seen[]> {
  const { providers } = clouds.settings;
  const request = withoutGuests(index.plan);
  const { targets } = await expandScopes(clouds, parseTargets(providers, request).targets, view);
  const gates = (index.plan.hosted ?? []).flatMap(({ gate }) => (gate && !index.isOutOfSight(gate) ? [gate] : []));
  const selectInside = async (text: string): Promise<Seen[]> =>
    (await readInside(clouds, { ...parseAddress(text), text }, view)).found.map(({ seen }) => seen);
  const selectors = targets.filter((target) => target.id === undefined || hasMembers(providers, target));
  const select = async (target: Target): Promise<Seen[]> => {
    const scope = target.scope ?? view.scopes[target.provider];
    if (target.id !== undefined)
      return (await resolveMembers(clouds, { ...target, scope }, view)).members.map(({ seen }) => seen);
    const cloud = await clouds.open({ ...target, scope });
    const { found } = await selectByFilter(cloud, target, request, view);
    return found.filter((seen) => timingOf(index.filter, seen).state === "due");
  };
  return (await Promise.all([...selectors.map(select), ...gates.map(selectInside)])).flat();
}
