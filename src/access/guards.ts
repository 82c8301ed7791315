import type { Guards } from "../model/api.ts";
import { RefusedError } from "../model/errors.ts";
import type { PlanCloud } from "../model/plan.ts";

/** Refuses a cloud that the configuration does not allow. */
export function checkAllowed({ allow, forbid }: Guards, { provider, id, label }: PlanCloud): void {
  if (forbid?.[provider]?.includes(id)) {
    throw new RefusedError(
      "forbidden-cloud",
      `${label} (${id}) is listed under forbid.${provider}. Use other credentials.`,
    );
  }
  if (allow?.[provider] && !allow[provider].includes(id)) {
    throw new RefusedError(
      "cloud-not-allowed",
      `${label} (${id}) is not listed under allow.${provider}. Use other credentials, or add its id there.`,
    );
  }
}

/** Refuses to carry out, in one cloud, a plan that was made for another. */
export function checkSameCloud(planned: PlanCloud, actual: PlanCloud): void {
  if (planned.id === actual.id) return;
  throw new RefusedError(
    "another-cloud",
    `The plan was made for ${planned.label} (${planned.id}), but these credentials open ${actual.label} (${actual.id}). ` +
      "Switch credentials, or plan again.",
  );
}
