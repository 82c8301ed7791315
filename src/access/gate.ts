import PQueue from "p-queue";
import { unlessAborted } from "../model/abort.ts";
import { backoffMs } from "../model/backoff.ts";
import { sleep } from "../model/clock.ts";
import { CloudError, hasClass } from "../model/cloud-error.ts";
import { obtain } from "../model/collections.ts";
import { formatDuration } from "../model/duration.ts";
import type { RunEvent } from "../model/events.ts";
import type { Attempt, Call } from "../model/provider.ts";
import { CloudClock } from "./cloud-clock.ts";
import type { Outages } from "./outages.ts";
import type { Settings } from "./settings.ts";
import { TokenBucket } from "./token-bucket.ts";

const DEFAULT_DEADLINE_MS = 30_000;
const DEADLINE_WHILE_DOWN_MS = 2000;
const DEFAULT_CONCURRENCY = 16;
const READ_ATTEMPTS = 12;
const READ_BACKOFF_CAP_MS = 3000;
// These failures are slow or unlikely to pass, so each uses up several of a read's attempts.
const HOPELESS = /deadline|ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|CERT|certificate/;
const HOPELESS_WEIGHT = 4;
// A change rests on a check that was made just before it came here. Rather than let that grow old, it is thrown back.
const MOST_QUEUE_MS = 6000;

export interface GateMode {
  /** False under `reconcile`: a change that would have to wait is thrown back as throttled, unless reads starve it. */
  readonly mayWait: boolean;
  /** Set under `reconcile`. */
  readonly outages?: Outages;
  readonly signal: () => AbortSignal;
  readonly onWrite?: (event: RunEvent) => void;
}

type Send<T> = (attempt: Attempt) => Promise<T>;

/** Every request to one cloud passes here, for its queue, rate limit, deadline and log line. */
export class Gate {
  readonly cloudClock: CloudClock;
  readonly #cloud: string;
  readonly #settings: Settings;
  readonly #mode: GateMode;
  readonly #queues = new Map<string, PQueue>();
  /** The limits that reads have drawn on, and when a change last did. */
  readonly #lastChangeAt = new Map<TokenBucket, number>();

  constructor(cloud: string, settings: Settings, mode: GateMode) {
    this.cloudClock = new CloudClock(settings.clock);
    this.#cloud = cloud;
    this.#settings = settings;
    this.#mode = mode;
  }

  async call<T>(call: Call, send: Send<T>): Promise<T> {
    const { clock, random } = this.#settings;
    const signal = this.#mode.signal();
    const [{ name, concurrency = DEFAULT_CONCURRENCY }] = call.limits;
    const queue = obtain(this.#queues, name, () => new PQueue({ concurrency }));
    const sendBy = clock.now() + MOST_QUEUE_MS;
    for (let failures = 1, spent = 0; ; failures++) {
      try {
        return await queue.add(() => this.#attempt(call, send, sendBy, signal));
      } catch (error) {
        if (call.write || !hasClass(error, "throttled", "transient")) throw error;
        const isHopeless = HOPELESS.test(`${error.code} ${error.message}`);
        spent += this.#isDown(call) ? READ_ATTEMPTS : isHopeless || !this.#mode.mayWait ? HOPELESS_WEIGHT : 1;
        if (isHopeless || this.#isDown(call)) this.#mode.outages?.giveUp(error);
        if (spent >= READ_ATTEMPTS || (!this.#mode.mayWait && error.errorClass === "throttled")) throw error;
        if (this.#mode.mayWait) {
          await sleep(clock, backoffMs(failures, READ_BACKOFF_CAP_MS, random, error.retryAfterMs), signal);
        }
      }
    }
  }

  #serviceOf({ limits: [{ name }] }: Call): string {
    return `${this.#cloud} ${name}`;
  }

  #isDown(call: Call): boolean {
    return !call.write && this.#mode.outages?.isDown(this.#serviceOf(call)) === true;
  }

  async #attempt<T>(call: Call, send: Send<T>, sendBy: number, runSignal: AbortSignal): Promise<T> {
    runSignal.throwIfAborted();
    const { clock } = this.#settings;
    const buckets = await this.#takeTokens(call, sendBy, runSignal);
    const attempt = new AbortController();
    const cancel = (): void => attempt.abort(runSignal.reason);
    runSignal.addEventListener("abort", cancel, { once: true });
    const deadlineMs = this.#isDown(call) ? DEADLINE_WHILE_DOWN_MS : (call.deadlineMs ?? DEFAULT_DEADLINE_MS);
    const timer = clock.setTimeout(() => {
      const message = `${this.#cloud} did not answer ${call.describe} within ${formatDuration(deadlineMs)}.`;
      attempt.abort(new CloudError("transient", message, { code: "deadline" }));
    }, deadlineMs);
    const sentAt = clock.now();
    let requestId: string | undefined;
    const setRequestId = (id: string | undefined): void => {
      requestId = id;
    };
    const setDate = (date: string | undefined): void => this.cloudClock.learn(date, sentAt);
    try {
      const reply = await unlessAborted(send({ signal: attempt.signal, setRequestId, setDate }), attempt.signal);
      for (const bucket of buckets) bucket.succeeded();
      this.#record(call, sentAt, "ok", requestId);
      return reply;
    } catch (error) {
      if (hasClass(error, "throttled")) for (const bucket of buckets) bucket.throttled();
      const known = error instanceof CloudError ? error : undefined;
      this.#record(call, sentAt, known?.errorClass ?? "unanswered", known?.requestId ?? requestId, known?.code);
      throw error;
    } finally {
      clock.clearTimeout(timer);
      runSignal.removeEventListener("abort", cancel);
    }
  }

  async #takeTokens(call: Call, sendBy: number, signal: AbortSignal): Promise<TokenBucket[]> {
    const { buckets, apiShare, clock } = this.#settings;
    const draws = call.limits.map((limit) => ({
      bucket: obtain(buckets, `${this.#cloud} ${limit.name}`, () => new TokenBucket(limit, apiShare, clock)),
      cost: limit.cost ?? 1,
    }));
    const waitMs = Math.max(...draws.map(({ bucket, cost }) => bucket.waitMs(cost)));
    // A step resumes from its record, but a bulk read that was thrown back would start again and never finish.
    const { mayWait } = this.#mode;
    const mayQueue = mayWait || draws.every(({ bucket, cost }) => bucket.waitMs(cost) === 0 || this.#isStarved(bucket));
    if (call.write && (clock.now() + waitMs > sendBy || !mayQueue)) {
      throw new CloudError("throttled", `teardown has used up its share of the rate limit of ${this.#cloud} for now.`, {
        code: "api-share",
        retryAfterMs: mayWait ? Math.max(0, waitMs - MOST_QUEUE_MS / 6) : waitMs,
      });
    }
    for (const { bucket, cost } of draws) {
      bucket.spend(cost);
      if (!call.write) obtain(this.#lastChangeAt, bucket, () => Number.NEGATIVE_INFINITY);
      else if (this.#lastChangeAt.has(bucket)) this.#lastChangeAt.set(bucket, clock.now() + waitMs);
    }
    if (waitMs > 0) await sleep(clock, waitMs, signal);
    signal.throwIfAborted();
    return draws.map(({ bucket }) => bucket);
  }

  /** Where the reads before a change use up its limit, they do so again at each try, and it would never be sent. */
  #isStarved(bucket: TokenBucket): boolean {
    const changedAt = this.#lastChangeAt.get(bucket);
    return changedAt !== undefined && this.#settings.clock.now() - changedAt > MOST_QUEUE_MS;
  }

  #record(call: Call, sentAt: number, outcome: string, requestId: string | undefined, code?: string): void {
    const { describe, write } = call;
    const at = this.#settings.clock.now();
    if (outcome === "transient" || outcome === "unanswered")
      this.#mode.outages?.unanswered(this.#serviceOf(call), sentAt);
    else this.#mode.outages?.answered(this.#serviceOf(call));
    this.#settings.logger?.debug(describe, { cloud: this.#cloud, outcome, ms: at - sentAt, requestId });
    if (write)
      this.#mode.onWrite?.({ type: "request", at, cloud: this.#cloud, request: describe, outcome, code, requestId });
  }
}
