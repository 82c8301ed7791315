// What Machines and Clusters have in common: the operator writes to them, and they belong to another controller.
import type { ApiResource, Condition } from "../../providers/kubernetes/operator/index.ts";
import type { Provider } from "../index.ts";
import { hasClass } from "../model/cloud-error.ts";
import { ANNOTATIONS, annotationOf, keyOf, type Note, OPT_IN } from "./annotations.ts";
import type { Logins } from "./credentials/logins.ts";
import type { Engines } from "./engines.ts";
import { HookTags, type HookTagsContext } from "./hook-tags.ts";
import { Informer, type InformerContext, type Watched } from "./informer.ts";
import type { Objects } from "./objects.ts";
import { covers, type Power } from "./options.ts";
import { type Outcome, type Patch, rejected } from "./outcome.ts";
import { withMissingPermits } from "./policy.ts";
import type { Recorder } from "./recorder.ts";
import { announce, conditionOf, needsAttention } from "./standing.ts";
import type { StateSlot, States } from "./state/store.ts";
import type { Handler } from "./worker.ts";

const CONDITION = "TeardownReady";
// All of an object's annotations together may take 256 KiB.
const MOST_STATE_BYTES = 100_000;

export interface HookContext extends InformerContext, HookTagsContext {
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

export interface Decision<Hook> extends Outcome {
  /** What our hook is to be, or null for none. Left out, it stays as it is. */
  readonly hook?: Hook | null;
}

/** Decides on each object in its namespaces, and writes that to the object. */
export abstract class HookedObjects<T extends Hooked, Hook> implements Handler<T> {
  readonly informer: Informer<T>;
  protected readonly context: HookContext;
  protected readonly hookTags: HookTags;
  readonly #namespaces: readonly string[];

  // It watches all of them: one that has lost its label may still have our hook.
  constructor(context: HookContext, versions: readonly [ApiResource, ...ApiResource[]], namespaces: readonly string[]) {
    this.informer = new Informer(context, versions);
    this.context = context;
    this.hookTags = new HookTags(context);
    this.#namespaces = namespaces;
    this.informer.onDelete = (object) => this.forget(object);
  }

  abstract trigger(object: T): unknown;
  protected abstract decide(object: T, slot: StateSlot, signal: AbortSignal): Promise<Decision<Hook>>;
  /** Undefined if its hook is so already. */
  protected abstract patchFor(object: T, hook: Hook | null): Patch | undefined;

  /** What its stored plan is sealed to, besides its uid. */
  protected bindingOf(_object: T): readonly string[] {
    return [];
  }

  protected forget(object: T): void {
    this.hookTags.forget(object);
  }

  protected covers(object: T): boolean {
    return covers(this.#namespaces, object.metadata.namespace);
  }

  phase(object: T): string | undefined {
    return this.covers(object) ? annotationOf(object, "phase") : undefined;
  }

  async pass(object: T, signal: AbortSignal): Promise<number | undefined> {
    const { uid } = object.metadata;
    if (!this.covers(object)) return undefined;
    const slot = this.context.states.slot([uid, ...this.bindingOf(object)], MOST_STATE_BYTES);
    const { hook, ...outcome }: Decision<Hook> = await this.decide(object, slot, signal).catch(rejected);
    signal.throwIfAborted();
    const standing = outcome.standing && withMissingPermits(outcome.standing, ANNOTATIONS, this.context.permit);
    await this.#store(object, { ...outcome, standing }, hook === undefined ? undefined : this.patchFor(object, hook));
    if (outcome.notes?.state !== undefined) await slot.tidy(outcome.notes.state ?? undefined);
    return outcome.againMs;
  }

  /** For an object without the label. One that never had it is not written to. */
  protected optedOut(object: T): Decision<Hook> {
    const hasHook = this.patchFor(object, null) !== undefined;
    if (!hasHook && [undefined, "Done"].includes(annotationOf(object, "phase"))) return {};
    const message = `The label ${OPT_IN} was removed, so the ${object.kind} has no hook.`;
    return { hook: null, notes: { state: null }, standing: { phase: "Unhooked", message } };
  }

  /** Writes the outcome and the patch in one call, so that a hook is never released without its notes. */
  async #store(object: T, { standing, notes }: Outcome, patch: Patch | undefined): Promise<void> {
    const changed = Object.entries({ ...standing, ...notes })
      .map(([name, text]) => [keyOf(name as Note), text] as const)
      .filter(([key, text]) => text !== undefined && text !== (object.metadata.annotations?.[key] ?? null));
    if (changed.length > 0 || patch) {
      const annotations = { ...Object.fromEntries(changed), ...patch?.annotations };
      await this.informer.merge(object, {
        metadata: { annotations, finalizers: patch?.finalizers },
        spec: patch?.spec,
      });
    }
    if (standing && standing.phase !== annotationOf(object, "phase"))
      await announce(this.context.record, object, standing);
    const latest = this.informer.objects.get(object.metadata.uid);
    if (latest) await this.#showCondition(latest);
  }

  async #showCondition(object: T): Promise<void> {
    const [phase, message] = [annotationOf(object, "phase"), annotationOf(object, "message") ?? ""];
    const all = object.status?.conditions ?? [];
    const before = all.find(({ type }) => type === CONDITION);
    // While it is deleting, the message changes with every pass.
    if (!phase || (before?.reason === phase && (before.message === message || phase === "Deleting"))) return;
    const ours = conditionOf(CONDITION, !needsAttention(phase), { phase, message }, all, this.context.clock.now());
    const conditions = [...all.filter((each) => each !== before), ours];
    await this.informer.mergeStatus(object, { conditions }).catch((error: unknown) => {
      // The annotations and the Event say the same, and a released object may already be gone.
      if (!hasClass(error, "forbidden", "gone")) throw error;
    });
  }
}
