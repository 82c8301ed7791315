import type { Clouds } from "../access/clouds.ts";
import { checkSameCloud } from "../access/guards.ts";
import type { View } from "../access/view.ts";
import { wasEmptied } from "../discovery/cluster-trail.ts";
import { cloudNameOf, formatAddress } from "../model/address.ts";
import { CloudError } from "../model/cloud-error.ts";
import type { PlanCloud } from "../model/plan.ts";
import type { PlanIndex } from "../planner/plan-index.ts";

/** Opens one of a plan's clouds, and makes sure that it is the one that the plan was made for. */
export async function logIn(clouds: Clouds, planned: PlanCloud, index: PlanIndex, view: View): Promise<void> {
  const hosted = index.plan.hosted?.find(({ guest }) => guest === formatAddress({ ...planned, id: undefined }));
  if (hosted?.gate && index.isOutOfSight(hosted.gate)) return;
  try {
    checkSameCloud(planned, (await clouds.open(planned)).record);
  } catch (error) {
    // An earlier run of a saved plan may have taken the API server away. Its tags then show that it had finished there.
    if (!hosted || !(error instanceof CloudError) || !(await wasEmptied(clouds, hosted, view))) throw error;
    for (const { id, address } of index.plan.steps) if (cloudNameOf(address) === hosted.guest) index.finish(id);
  }
}
