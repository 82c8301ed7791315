// The check of a live Machine, which shows a mistake in the set-up long before the Machine is deleted.
import { cloudNameOf, formatAddress } from "../../model/address.ts";
import { reword } from "../../model/dialect.ts";
import { formatDuration } from "../../model/duration.ts";
import { printable } from "../../model/text.ts";
import { ANNOTATIONS, annotationOf, inCloudAlone, type Policy } from "../annotations.ts";
import { providerOf } from "../credentials/infrastructure.ts";
import { CHECK_AGAIN_MS, type Outcome, outcomeOf, refused, unanswered } from "../outcome.ts";
import { atMost } from "../pause.ts";
import { AFTER_REJECTION_MS } from "../standing.ts";
import type { Machine } from "./hooks.ts";
import { accessTo, instanceOf, type MachineContext, sightingIn } from "./instance.ts";
import type { Objection } from "./ownership.ts";
import { objectionOfRivals } from "./rivals.ts";

/** How long the first check waits for a cloud, so that a silent one is reported soon. */
const FIRST_CHECK_MS = 30_000;

export interface Checked extends Outcome {
  /** False if a hook could only hold the Machine up. */
  readonly mayHook: boolean;
}

const STILL_CHECKING: Checked = {
  mayHook: true,
  standing: {
    phase: "Checking",
    message: "The Machine is hooked, and its check is waiting its turn at the cloud's rate limit.",
  },
  againMs: 0,
};

function silent(cloud: string): Checked {
  const message = printable(`${cloud} did not answer the login within ${formatDuration(FIRST_CHECK_MS)}.`);
  return { mayHook: true, standing: { phase: "CloudError", message }, againMs: AFTER_REJECTION_MS };
}

function hooked(message: string): Checked {
  return { mayHook: true, standing: { phase: "Hooked", message: printable(message) }, againMs: CHECK_AGAIN_MS };
}

/** A cloud that does not answer is asked again, and the Machine is hooked since it may be deleted before then. */
export async function checkMachine(
  machine: Machine,
  policy: Policy,
  stage: string,
  context: MachineContext,
  signal: AbortSignal,
): Promise<Checked> {
  const { engine, scope } = await accessTo(machine, context);
  // A large fleet can take longer to plan, so only a Machine's first check has a deadline.
  const isRetry = ["CloudError", "Checking"].includes(annotationOf(machine, "phase") ?? "");
  const timeoutMs = isRetry || annotationOf(machine, "seen-in") ? undefined : FIRST_CHECK_MS;
  if (!machine.spec?.providerID) {
    const cloud = formatAddress({ provider: providerOf(machine) ?? "", scope });
    const login = engine.logIn(cloud, signal).catch(unanswered);
    const place = await (timeoutMs ? atMost(context.clock, timeoutMs, login) : login);
    if (place === undefined) return silent(cloud);
    if (typeof place !== "string") return { ...place, mayHook: true };
    return hooked(`It has no providerID yet. If it is deleted now, the operator looks for its instance in ${place}.`);
  }
  const instance = instanceOf(machine.spec.providerID, scope, context.providers);
  const beganAt = context.clock.now();
  // Without a state, this only plans.
  const result = await engine.advance(machine, { ...inCloudAlone(policy), targets: [instance] }, undefined, {
    signal,
    timeoutMs,
  });
  const isLate = timeoutMs !== undefined && context.clock.now() - beganAt >= timeoutMs;
  if (!result.state && isLate && engine.isAnswering(cloudNameOf(instance))) return STILL_CHECKING;
  if (!result.state) return { ...outcomeOf(result), mayHook: true, againMs: AFTER_REJECTION_MS };
  const { seenIn, miss, found } = sightingIn(result.state.plan, instance);
  if (miss && seenIn !== annotationOf(machine, "seen-in")) return { ...refused(miss), mayHook: false };
  const objection: Objection | "" | undefined =
    found &&
    ((await context.ownership.objectionTo(machine, found, engine, signal)) ??
      (await objectionOfRivals(machine, found, engine, context, signal).catch(unanswered)));
  const notes = { "seen-in": seenIn };
  if (objection && objection.standing?.phase === "PartlyHooked") return { ...objection, mayHook: true, notes };
  if (objection) return { ...objection, mayHook: objection.isOfTwin || objection.standing?.phase !== "Refused" };
  const obstacle =
    result.status.reason === "Blocked"
      ? ` That would be blocked today: ${reword(result.status.message, ANNOTATIONS)}`
      : "";
  return {
    ...hooked(`When this Machine is deleted, the operator deletes ${instance} at the ${stage} hook.${obstacle}`),
    notes,
  };
}
