// Anyone who can edit an object can write a state, so one without our seal is never run. The operator plans again, and
// the old plan serves only to notice what the new one would leave behind.
import type { Plan, Reconciled, ReconcileState, Step, Teardown, TeardownRequest } from "../../index.ts";
import { parsePlan } from "../../model/plan-schema.ts";
import { damaged } from "./packing.ts";

const MOST_NAMED = 20;

export function planIn({ plan }: ReconcileState): Plan {
  try {
    return parsePlan(plan);
  } catch (error) {
    // A plan from a newer operator is not damaged, and its message says to upgrade.
    throw plan.version > 1 ? error : damaged();
  }
}

export function isOwnDeletion({ goal, implicit, origin }: Step): boolean {
  return goal === "deleted" && !implicit && origin !== "link";
}

/** Whether an earlier run had begun this very job. Its marks are in the cloud, where no object's editor can put them. */
export async function isMarkedAlready({ steps, request }: Plan, read: Teardown["read"]): Promise<boolean> {
  const markings = steps.filter(({ goal }) => goal === "marked");
  if (markings.length === 0 || request.include || request.unlock || request.force) return false;
  const found = new Map(
    (await read(markings.map(({ address }) => address))).map(({ address, tags }) => [address, tags]),
  );
  return markings.some(({ address, marks = {} }) =>
    Object.entries(marks).every(([key, value]) => found.get(address)?.[key] === value),
  );
}

/** Those of these resources that still exist, and that the fresh plan does not know. Or else the result of a failed look. */
export async function unaccountedFor(
  listed: readonly Pick<Step, "address" | "uid">[],
  fresh: Plan,
  plan: (request: TeardownRequest) => Promise<Reconciled>,
): Promise<string[] | Reconciled> {
  const covered = new Set([...fresh.steps, ...fresh.kept].map(({ address }) => address));
  const others = listed.filter(({ address }) => !covered.has(address));
  if (others.length === 0) return [];
  const result = await plan({ targets: others.map(({ address }) => address) });
  if (!result.state) return result;
  const absent = new Set(result.state.plan.absent.map(({ target }) => target));
  const uids = new Map(result.state.plan.steps.map(({ address, uid }) => [address, uid]));
  return others
    .filter(({ address, uid }) => !absent.has(address) && (uids.get(address) ?? uid) === uid)
    .map(({ address }) => address)
    .slice(0, MOST_NAMED);
}
