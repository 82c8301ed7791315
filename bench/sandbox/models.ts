// Models of three common strategies. They are not the tools that use them, and they are flattered: their calls take no
// time, they keep exactly to the rate limits, their reads are free, and they need no planning.
import { groupBy } from "../../src/model/collections.ts";
import { inOrder, type Job, latest, memo } from "./jobs.ts";

const POLL_MS = 5000;
const POLLERS = 10;

const nextPoll = (ms: number): number => Math.ceil(ms / POLL_MS) * POLL_MS;

/** The cloud under one strategy: its buckets, and when each call was accepted. */
class Timeline {
  readonly #acceptedAt = new Map<Job, number>();
  readonly #fullAt = new Map<string | undefined, number>();
  readonly #endAt = new Map<Job, number>();

  /** Infinite while it waits for a call that has not been made. */
  endOf(job: Job): number {
    const end =
      this.#endAt.get(job) ?? (job.call ? (this.#acceptedAt.get(job) ?? Infinity) : this.readyAt(job)) + job.ms;
    if (end < Infinity) this.#endAt.set(job, end);
    return end;
  }

  readyAt({ after }: Job): number {
    return latest(after.map((first) => this.endOf(first)));
  }

  /** Sends the call once it has a token, and returns when that was. One that comes too early is refused. */
  send(job: Job, wantedAt: number): number {
    let at = wantedAt;
    if (job.limit) {
      const tokenMs = 1000 / job.limit.refillPerSecond;
      const fullAt = this.#fullAt.get(job.call) ?? 0;
      at = Math.max(at, fullAt - (job.limit.size - 1) * tokenMs);
      this.#fullAt.set(job.call, Math.max(fullAt, at) + tokenMs);
    }
    if (this.readyAt(job) <= at) this.#acceptedAt.set(job, at);
    return at;
  }

  endOfAll(jobs: readonly Job[]): number {
    return latest(jobs.map((job) => this.endOf(job)));
  }
}

const callsIn = (last: readonly Job[]): Job[] => inOrder(last).filter(({ call }) => call);

/** Calls everything of one depth, and polls until all of it is done before the next. */
function waves(last: readonly Job[]): number {
  const timeline = new Timeline();
  const depth = memo((job) => latest(job.after.map(depth)) + (job.call ? 1 : 0));
  let now = 0;
  for (const [, wave] of [...groupBy(callsIn(last), depth)].sort(([a], [b]) => a - b)) {
    now += nextPoll(Math.max(0, latest(wave.map((job) => timeline.readyAt(job))) - now));
    for (const job of wave) timeline.send(job, now);
    now += nextPoll(timeline.endOfAll(wave) - now);
  }
  return Math.max(now, timeline.endOfAll(last));
}

/** Knows no order: calls all that is left, sleeps, and calls again. A refused call costs a token too. */
function retryEverything(last: readonly Job[]): number {
  const timeline = new Timeline();
  let now = 0;
  for (let left = callsIn(last); left.length > 0; left = left.filter((job) => timeline.endOf(job) === Infinity)) {
    now = latest(left.map((job) => timeline.send(job, now))) + POLL_MS;
  }
  return now - POLL_MS + nextPoll(Math.max(0, timeline.endOfAll(last) - now + POLL_MS));
}

/** Follows the graph, but each of ten workers polls one resource until it is done. */
function tenPollers(last: readonly Job[]): number {
  const timeline = new Timeline();
  const freeAt: number[] = Array(POLLERS).fill(0);
  for (const left = new Set(callsIn(last)); left.size > 0; ) {
    const worker = freeAt.indexOf(Math.min(...freeAt));
    let next = { job: [...left][0]!, at: Infinity };
    for (const job of left) {
      const at = Math.max(freeAt[worker]!, timeline.readyAt(job));
      if (at < next.at) next = { job, at };
      if (at === freeAt[worker]) break;
    }
    left.delete(next.job);
    freeAt[worker] = timeline.send(next.job, next.at) + nextPoll(next.job.ms);
  }
  return Math.max(...freeAt, timeline.endOfAll(last));
}

export const MODELS = { waves, "retry-everything": retryEverything, "ten pollers": tenPollers };
