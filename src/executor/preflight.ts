import { cloudNameOf, idOf } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
import { groupBy } from "../model/collections.ts";
import { RefusedError } from "../model/errors.ts";
import { printable } from "../model/text.ts";
import type { Execution } from "./execution.ts";

/** Asks each API that can tell whether we may do what the plan needs, before anything is changed. */
export async function checkPermissions(execution: Execution): Promise<void> {
  const { index } = execution;
  // What the cloud removes by itself normally needs no permission of ours.
  const ours = index.plan.steps.filter((step) => !step.implicit && !step.standby && !index.isDone(step));
  const checks = [...groupBy(ours, (step) => execution.laneOf(step))].map(async ([lane, steps]) => {
    const refs = steps.map(({ address, data }) => ({ id: idOf(address), planned: data ?? {} }));
    try {
      if (steps[0])
        await lane.goalOf(steps[0]).checkPermission?.(refs, lane.place.cloud.context(execution.shared.view));
      return [];
    } catch (error) {
      if (error instanceof RefusedError) throw error;
      // An API that cannot tell is no reason to refuse: the step itself will find out.
      return hasClass(error, "forbidden") ? [{ cloud: lane.place.cloud.name, message: error.message }] : [];
    }
  });
  const denials = (await Promise.all(checks)).flat();
  if (denials.length === 0) return;
  const byCloud = new Map(denials.map(({ cloud, message }) => [cloud, message]));
  // In a sweep, a region that we may not change is left as it is, and the others go ahead.
  if (index.filter.isSweep && ours.some(({ address }) => !byCloud.has(cloudNameOf(address)))) {
    for (const { id, address } of index.plan.steps) {
      const remedy = byCloud.get(cloudNameOf(address));
      const reason = `these credentials cannot finish the plan in ${cloudNameOf(address)}, so nothing there was changed`;
      if (remedy) execution.refusals.set(id, { hold: { code: "missing-permission", reason, remedy } });
    }
    return;
  }
  const missing = [...new Set(denials.map(({ message }) => message))];
  throw new RefusedError(
    "missing-permission",
    printable(`These credentials lack permissions that the plan needs, so nothing was changed. ${missing.join(" ")}`),
  );
}
