import type { Choice } from "../discovery/resolve.ts";
import { placeKey } from "../model/address.ts";
import type { Blocker } from "../model/plan.ts";
import { command } from "../model/text.ts";
import { isByName } from "./marks.ts";
import type { Unfinished } from "./unfinished.ts";

/** For this long after a run stops, the same command means "resume". Later it is a new job, such as a nightly one. */
const RESUME_WINDOW_MS = 3_600_000;

/** Targets whose names have passed to new resources since an unfinished run, as a controller that heals does it. */
export function namesakeBlockers({ plan, stoppedAt }: Unfinished, choices: readonly Choice[], now: number): Blocker[] {
  if (stoppedAt === undefined || now - stoppedAt >= RESUME_WINDOW_MS) return [];
  const byName = choices.flatMap((choice) =>
    choice.kind && !choice.kind.guest
      ? choice.found.filter(({ resource }) => isByName(choice) || resource.uid !== undefined)
      : [],
  );
  const named = plan.steps.filter(({ origin, goal }) => origin === "named" && goal === "deleted");
  const known = new Set(named.map(({ address, uid }) => `${address} ${uid}`));
  const bearers = new Map(named.map(({ address, name }) => [`${placeKey(address)} ${name}`, address]));
  const addresses = new Set(named.map(({ address }) => address));
  return byName.flatMap(({ address, resource: { uid, name } }) => {
    const former = addresses.has(address) ? address : bearers.get(`${placeKey(address)} ${name}`);
    if (!former || known.has(`${address} ${uid}`)) return [];
    const remedy =
      former === address
        ? "To delete the new resource, run the same command with another --state-dir."
        : `To finish that run, name ${command(former)} instead. To delete the new resource, name it by its id.`;
    const reason = "it is a new resource with the same name as one that an unfinished run of this command was deleting";
    return [{ address, name, code: "namesake", reason, remedy }];
  });
}
