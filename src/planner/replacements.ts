import { placeKey } from "../access/clouds.ts";
import type { Seen } from "../access/view.ts";
import type { Blocker, Plan } from "../model/plan.ts";
import { command } from "../model/text.ts";

/** For this long after a run stops, the same command means "resume". Later it is a new job, such as a nightly one. */
export const RESUME_WINDOW_MS = 3_600_000;

/** Targets whose names have passed to new resources since an unfinished run, as a controller that heals does it. */
export function replacementBlockers(earlier: Plan, byName: readonly Seen[]): Blocker[] {
  const named = earlier.steps.filter(({ origin, goal }) => origin === "named" && goal === "deleted");
  const known = new Set(named.map(({ address, uid }) => `${address} ${uid}`));
  const bearers = new Map(named.map(({ address, name }) => [`${placeKey(address)} ${name}`, address]));
  const addresses = new Set(named.map(({ address }) => address));
  return byName.flatMap(({ address, resource: { uid, name } }) => {
    const former = addresses.has(address) ? address : bearers.get(`${placeKey(address)} ${name}`);
    if (!former || known.has(`${address} ${uid}`)) return [];
    const remedy =
      former === address
        ? "To delete the new one, run this with another --state-dir."
        : `To finish that run, name ${command(former)} instead. To delete the new one, name it by its id.`;
    const reason = "it has taken the name of what an unfinished run of this command was deleting";
    return [{ address, name, code: "namesake", reason, remedy }];
  });
}
