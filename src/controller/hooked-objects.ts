// What Machines and Clusters have in common: the operator writes to them, and they belong to another controller.
import type { Condition } from "../../providers/kubernetes/operator/index.ts";
import { CloudError, InputError, type Provider } from "../index.ts";
import { hasClass } from "../model/cloud-error.ts";
import { AFTER_REJECTION_MS, announce, needsAttention, rejectionOf, type Standing } from "./advance.ts";
import { ANNOTATIONS, annotationOf, isBeingMoved, keyOf, type Note } from "./annotations.ts";
import type { Logins } from "./credentials/logins.ts";
import type { Engine, Engines } from "./engines.ts";
import type { Informer, InformerContext, Watched } from "./informer.ts";
import type { Objects } from "./objects.ts";
import type { Power } from "./options.ts";
import type { Recorder } from "./recorder.ts";
import type { States } from "./state/store.ts";
import { timestamp } from "./teardown-status.ts";

const CONDITION = "TeardownReady";
// All of an object's annotations together may take 256 KiB.
export const MOST_STATE_BYTES = 100_000;
/** A login that worked when an object was hooked may stop working long before the object is deleted. */
export const CHECK_AGAIN_MS = 3_600_000;
/** How long the first check waits for a cloud, so that a silent one is reported soon. */
export const FIRST_CHECK_MS = 30_000;
export const WHILE_PAUSED_MS = 30_000;

export interface HookContext extends InformerContext {
  readonly record: Recorder;
  readonly providers: readonly Provider[];
  readonly permit: readonly Power[];
  readonly engines: Engines;
  readonly logins: Logins;
  readonly objects: Objects;
  readonly states: States;
}

interface Hooked extends Watched {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/** What one pass leaves on an object. A note that is left out stays as it is, and null removes one. */
export interface Outcome {
  readonly standing?: Standing;
  readonly notes?: Partial<Record<Note, string | null>>;
  readonly againMs?: number;
}

export interface Patch {
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly finalizers?: readonly string[];
  readonly spec?: object;
}

export function rejected(error: unknown): Outcome {
  const { phase, message } = rejectionOf(error, ANNOTATIONS);
  // The provider's own advice is to write the scope in the address, but a providerID has no place for one.
  const isAmbiguous = error instanceof InputError && error.code === "ambiguous-scope";
  const advice = `. Name one in the annotation ${keyOf("scope")}.`;
  const standing = { phase, message: isAmbiguous ? message.replace(/\. [A-Z].*$|\.$/, advice) : message };
  return { standing, againMs: AFTER_REJECTION_MS };
}

/** For a labelled object that the operator comes to while it cannot add a hook. Any earlier verdict stands. */
export function notHooked(object: Watched, why: "paused" | "deleted"): Outcome {
  if (isBeingMoved(object) || (annotationOf(object, "phase") ?? "NotHooked") !== "NotHooked") return {};
  const message =
    why === "paused"
      ? `The ${object.kind} is paused. The operator hooks it once it is no longer paused.`
      : `The ${object.kind} was deleted before the operator could hook it, so the operator deletes nothing for it. Look for its leftovers with teardown scan.`;
  return { standing: { phase: "NotHooked", message } };
}

/** Resolves with the cloud's description, or with the outcome of a cloud that does not answer. */
export async function tryLogIn(engine: Engine, cloud: string, signal: AbortSignal): Promise<string | Outcome> {
  try {
    return await engine.logIn(cloud, signal);
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    return { standing: { phase: "CloudError", message: error.message }, againMs: AFTER_REJECTION_MS };
  }
}

/** Writes the outcome and the patch in one call, so that a hook is never released without its notes. */
export async function store<T extends Hooked>(
  context: HookContext,
  informer: Informer<T>,
  object: T,
  { standing, notes }: Outcome,
  patch?: Patch,
): Promise<void> {
  const changed = Object.entries({ ...standing, ...notes })
    .map(([name, text]) => [keyOf(name as Note), text] as const)
    .filter(([key, text]) => text !== undefined && text !== (object.metadata.annotations?.[key] ?? null));
  if (changed.length > 0 || patch) {
    const annotations = { ...Object.fromEntries(changed), ...patch?.annotations };
    await informer.merge(object, { metadata: { annotations, finalizers: patch?.finalizers }, spec: patch?.spec });
  }
  if (standing && standing.phase !== annotationOf(object, "phase")) await announce(context.record, object, standing);
  const latest = informer.objects.get(object.metadata.uid);
  if (latest) await showCondition(context, informer, latest);
}

async function showCondition<T extends Hooked>(
  { clock }: HookContext,
  informer: Informer<T>,
  object: T,
): Promise<void> {
  const [reason, message] = [annotationOf(object, "phase"), annotationOf(object, "message") ?? ""];
  const all = object.status?.conditions ?? [];
  const before = all.find(({ type }) => type === CONDITION);
  // While it is deleting, the message changes with every pass.
  if (!reason || (before?.reason === reason && (before.message === message || reason === "Deleting"))) return;
  const status = needsAttention(reason) ? "False" : "True";
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(clock.now());
  const conditions = [
    ...all.filter((each) => each !== before),
    { type: CONDITION, status, reason, message, lastTransitionTime },
  ];
  await informer.mergeStatus(object, { conditions }).catch((error: unknown) => {
    // The annotations and the Event say the same, and a released object may already be gone.
    if (!hasClass(error, "forbidden", "gone")) throw error;
  });
}
