import { hasReason } from "../../providers/kubernetes/operator/index.ts";
import type { Clock } from "../index.ts";
import { unlessAborted } from "../model/abort.ts";
import { hasClass } from "../model/cloud-error.ts";
import { messageOf } from "../model/errors.ts";
import type { Election } from "./election.ts";
import type { Informer, Watched } from "./informer.ts";
import type { Metrics } from "./metrics.ts";
import type { Log } from "./options.ts";
import { atMost, pause } from "./pause.ts";
import { nameOf } from "./recorder.ts";

// `requeueAfterMs` ends on a whole second.
const BEAT_MS = 1000;
// One cloud that does not answer must not hold up the objects of the others.
const STRAGGLER_MS = 15_000;
// A batch costs about the same reads whatever its size, so the more objects are busy, the more each batch gathers.
// That delays only the next look at work under way. An object that someone has just changed does not wait for it.
const GAP_PER_OBJECT_MS = 60;
const MOST_GAP_MS = 12_000;
const AFTER_ERROR_MS = 10_000;

/** What the operator does with one resource. */
export interface Handler<T extends Watched = Watched> {
  readonly informer: Informer<T>;
  /** What, of all that others may change, calls for a pass. Our own writes must not. */
  trigger(object: T): unknown;
  /** Undefined for an object that is none of our business. */
  phase(object: T): string | undefined;
  /** Resolves with the time until the next pass, if one is needed. */
  pass(object: T, signal: AbortSignal): Promise<number | undefined>;
}

export interface WorkerContext {
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly election: Election;
}

/** Runs the passes that are due together, so that the engine can merge their reads. */
export class Worker {
  /** When the loop last came round. */
  aliveAt: number;
  readonly #context: WorkerContext;
  /** By uid. Objects in others' shards stay here, since a shard may become ours. */
  readonly #due = new Map<string, { handler: Handler; at: number; isWoken: boolean }>();
  readonly #running = new Map<string, { readonly pass: Promise<void>; readonly outdated: AbortController }>();
  readonly #handlers: Handler[] = [];
  #isGathering = false;

  constructor(context: WorkerContext) {
    this.#context = context;
    this.aliveAt = context.clock.now();
  }

  /** `onTrigger` is told on every replica, whichever of them has the object. */
  add<T extends Watched>(typed: Handler<T>, onTrigger?: (object: T) => void): void {
    const handler = typed as unknown as Handler;
    const triggerOf = (object: Watched): string => JSON.stringify(handler.trigger(object));
    // A pass over a large plan takes minutes, and must not go on for an object that has been paused, edited or deleted.
    const stopPass = (uid: string): void => this.#running.get(uid)?.outdated.abort();
    this.#handlers.push(handler);
    handler.informer.onChange = (object, before) => {
      if (before && triggerOf(before) === triggerOf(object)) return;
      stopPass(object.metadata.uid);
      this.wake(handler, object);
      onTrigger?.(object as T);
    };
    const { onDelete } = handler.informer;
    handler.informer.onDelete = (object) => {
      stopPass(object.metadata.uid);
      onDelete(object);
    };
  }

  wake<T extends Watched>(handler: Handler<T>, { metadata }: T): void {
    this.#schedule(handler as unknown as Handler, metadata.uid, 0, true);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this.#context;
    while (!signal.aborted) {
      this.aliveAt = clock.now();
      const { started, busy } = this.#startBatch();
      if (started.length > 0 && !this.#isGathering) void this.#gather(started, busy, signal);
      await pause(clock, BEAT_MS - (clock.now() % BEAT_MS), signal);
    }
  }

  /** Holds the next batch back until this one has ended, and then for a gap. */
  async #gather(started: readonly Promise<void>[], busy: number, signal: AbortSignal): Promise<void> {
    const { clock } = this.#context;
    this.#isGathering = true;
    const finished = unlessAborted(Promise.all(started), signal).catch(() => {});
    await atMost(clock, STRAGGLER_MS, finished);
    await pause(clock, Math.min(MOST_GAP_MS, busy * GAP_PER_OBJECT_MS), signal);
    this.#isGathering = false;
  }

  /** Waits for the passes under way to store what they did, but no longer than this. */
  async drain(limitMs: number): Promise<void> {
    await atMost(this.#context.clock, limitMs, Promise.all([...this.#running.values()].map(({ pass }) => pass)));
  }

  #schedule(handler: Handler, uid: string, delayMs: number, isWoken = false): void {
    const before = this.#due.get(uid);
    const at = Math.min(this.#context.clock.now() + delayMs, before?.at ?? Number.POSITIVE_INFINITY);
    this.#due.set(uid, { handler, at, isWoken: isWoken || before?.isWoken === true });
  }

  #startBatch(): { started: Promise<void>[]; busy: number } {
    const { clock, election } = this.#context;
    const started: Promise<void>[] = [];
    let busy = 0;
    for (const [uid, { handler, at, isWoken }] of [...this.#due]) {
      const object = handler.informer.objects.get(uid);
      if (!object) this.#due.delete(uid);
      const signal = object && at <= clock.now() + MOST_GAP_MS ? election.ownership(uid) : undefined;
      // While its watch is down, we could not see an approval being withdrawn.
      if (!object || !signal || this.#running.has(uid) || handler.informer.state !== "synced") continue;
      busy++;
      if (at > clock.now() + BEAT_MS / 2 || (this.#isGathering && !isWoken)) continue;
      this.#due.delete(uid);
      started.push(this.#start(handler, object, signal));
    }
    return { started, busy };
  }

  #start(handler: Handler, object: Watched, ownership: AbortSignal): Promise<void> {
    const { uid } = object.metadata;
    const outdated = new AbortController();
    const abort = (): void => outdated.abort();
    ownership.addEventListener("abort", abort);
    const pass = this.#pass(handler, object, outdated.signal).finally(() => {
      ownership.removeEventListener("abort", abort);
      this.#running.delete(uid);
    });
    this.#running.set(uid, { pass, outdated });
    return pass;
  }

  async #pass(handler: Handler, object: Watched, signal: AbortSignal): Promise<void> {
    const { clock, log, metrics } = this.#context;
    const { kind, metadata } = object;
    const beganAt = clock.now();
    try {
      const againMs = await handler.pass(object, signal);
      if (againMs !== undefined) this.#schedule(handler, metadata.uid, againMs);
      metrics.passes.inc({ kind, result: "ok" });
    } catch (error) {
      const overtaken = signal.aborted || hasReason(error, "Conflict") || hasClass(error, "gone");
      if (!overtaken) log("error", "A pass failed.", { kind, object: nameOf(object), error: messageOf(error) });
      this.#schedule(handler, metadata.uid, overtaken ? 0 : AFTER_ERROR_MS);
      metrics.passes.inc({ kind, result: overtaken ? "overtaken" : "error" });
    }
    metrics.passSeconds.observe({ kind }, (clock.now() - beganAt) / 1000);
  }

  /** Brings the gauge of objects up to date. */
  count(): void {
    const { metrics, election } = this.#context;
    metrics.objects.reset();
    for (const handler of this.#handlers) {
      for (const [uid, object] of handler.informer.objects) {
        const phase = handler.phase(object);
        if (phase && election.ownership(uid)) metrics.objects.inc({ kind: object.kind, phase });
      }
    }
  }
}
