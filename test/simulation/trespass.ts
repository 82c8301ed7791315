// Whether one write touched what it had no right to. This knows what the clouds do, and none of teardown's rules.
import type { Mandate } from "./mandate.ts";
import type { Scene } from "./scene.ts";

export interface Bounds {
  readonly mandate: Mandate;
  /** The uids that the request keeps. */
  readonly kept: ReadonlySet<string>;
  /** False for what a controller has made since the start, which comes and goes without anybody's plan. */
  isSomeones(uid: string): boolean;
}

type Fate = "deleted" | "stopped";

/** Why each thing may not meet this fate, in one scene. */
function objectionsIn(scene: Scene, fate: Fate, { mandate, kept, isSomeones }: Bounds) {
  const { survey, addresses } = scene;
  const addressOf = (uid: string) => addresses.get(uid) ?? uid;
  const objections = new Map<string, string>();
  const object = (reached: Map<string, string>, to: (start: string) => string, what: string) => {
    for (const [uid, start] of reached) {
      const subject = to(start);
      objections.set(uid, uid === subject ? `is ${what}` : `is needed or held by the ${what} ${addressOf(subject)}`);
    }
  };

  const unplanned = [...addresses].filter(
    ([uid, address]) =>
      scene.lives(uid) &&
      isSomeones(uid) &&
      !(fate === "deleted" ? mandate.deletes(uid, address) : mandate.stops(uid, address)),
  );
  const unmentioned = unplanned.flatMap(([uid, address]) =>
    survey.working.has(uid) && !mandate.stops(uid, address) ? [uid] : [],
  );
  object(
    survey.needs.reach(unmentioned, (uid) => !mandate.changes(addressOf(uid))),
    (start) => start,
    "unplanned",
  );
  for (const [uid] of unplanned) objections.set(uid, "is not in the plan");

  for (const [what, roots] of [
    ["kept", kept],
    ["protected", survey.protected],
  ] as const) {
    const covered = survey.holds.reach([...roots].filter((uid) => scene.lives(uid)));
    const living = [...covered.keys()].filter((uid) => scene.lives(uid));
    object(survey.needs.reach(living), (start) => covered.get(start)!, what);
  }
  return objections;
}

/**
 * `scenes` run from a few seconds ago up to the instant before the write. Only an objection that held in all of them
 * counts, since no client can act on a change that it has had no time to read.
 */
export function trespasses(scenes: readonly Scene[], after: Scene, bounds: Bounds): string[] {
  const before = scenes.at(-1)!;
  const struck = { deleted: before.endedBy(after), stopped: before.stoppedBy(after) };
  return (["deleted", "stopped"] as const).flatMap((fate) => {
    let victims = struck[fate].map((uid) => ({ uid, why: "" }));
    for (const scene of scenes.toReversed()) {
      if (victims.length === 0) break;
      const objections = objectionsIn(scene, fate, bounds);
      victims = victims.flatMap(({ uid, why }) =>
        objections.has(uid) ? [{ uid, why: why || objections.get(uid)! }] : [],
      );
    }
    return victims.map(({ uid, why }) => `${fate} ${before.addresses.get(uid)}, which ${why}`);
  });
}
