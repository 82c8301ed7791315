// How a new plan takes over from the unsealed one of a Teardown that has started, as after an upgrade or a lost key.
import { type Reconciled, type ReconcileState, RefusedError, type Step, type TeardownRequest } from "../index.ts";
import { digest } from "../model/digest.ts";
import { planIdOf } from "../model/plan-id.ts";
import { printable } from "../model/text.ts";
import { isOwnDeletion, planIn, unaccountedFor } from "./state/unsealed.ts";

const identityOf = ({ id, uid }: Step): string => `${id} ${uid}`;
const resourceOf = ({ address, uid }: Step): string => `${address} ${uid}`;

function refusal(why: string): RefusedError {
  const message = `status.state does not have the operator's seal for this Teardown, so the operator planned again. ${why}`;
  return new RefusedError("bad-seal", printable(message));
}

/** The new plan, if it finishes the same job. Unless it does more than the old one, it keeps that one's id, and so its approval. */
export async function succeed(
  unsealed: ReconcileState,
  request: TeardownRequest,
  plan: (request: TeardownRequest) => Promise<Reconciled>,
): Promise<Reconciled> {
  const old = planIn(unsealed);
  const result = await plan(request);
  const { state } = result;
  // Without a state in the result, the old one stays until a new plan can run.
  if (!result.done && result.status.reason === "Blocked") return { ...result, state: undefined };
  if (!state) return result;
  const listed = new Set(old.steps.flatMap((step) => [identityOf(step), resourceOf(step)]));
  // Another version may prepare a deletion with other steps, or list more of what the cloud deletes along with it.
  const added = state.plan.steps.filter(
    (step) =>
      !step.implicit &&
      step.goal !== "marked" &&
      !listed.has((step.goal === "deleted" ? identityOf : resourceOf)(step)),
  );
  const newcomer = added.find(({ goal, origin }) => goal === "deleted" && ["named", "filter"].includes(origin));
  if (newcomer && !request.stale)
    throw refusal(
      `The spec now selects ${newcomer.address}, which the stored plan does not list and which may be a replacement. If it should be deleted too, delete this Teardown and create it again.`,
    );
  const undone = old.steps.filter((step, position) => isOwnDeletion(step) && unsealed.progress[position] !== true);
  const living = await unaccountedFor(undone, state.plan, plan);
  if (!Array.isArray(living)) return living;
  if (living.length > 0)
    throw refusal(
      `The stored plan lists ${living.join(", ")}, which the spec no longer leads to. If those should be deleted, name them in another Teardown, and this one then goes on.`,
    );
  const isSameJob = added.length === 0 && digest(old.request) === digest(request);
  return isSameJob ? { ...result, state: { ...state, planId: planIdOf(old) } } : result;
}
