// A world's teardown as the cloud sees it, with no planner: what must happen, after what, and how long it takes.
import type { BucketLimit } from "../../sandbox/aws/index.ts";
import { groupBy, obtain } from "../../src/model/collections.ts";

export interface Job {
  /** The call that starts it. Without one, the cloud starts it by itself once `after` is done. */
  readonly call?: string;
  /** The bucket of that call, if it has one that can run dry. */
  readonly limit?: BucketLimit;
  readonly ms: number;
  readonly after: readonly Job[];
}

/** Gives `value` for each job, working it out once. */
export function memo(value: (job: Job) => number): (job: Job) => number {
  const known = new Map<Job, number>();
  return (job) => obtain(known, job, () => value(job));
}

export const latest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

/** All that `last` waits for, and `last` itself, with each job after those that it waits for. */
export function inOrder(last: readonly Job[]): Job[] {
  const jobs = new Set<Job>();
  const visit = (job: Job): void => {
    if (jobs.has(job)) return;
    job.after.forEach(visit);
    jobs.add(job);
  };
  last.forEach(visit);
  return [...jobs];
}

/**
 * No client that keeps this order can be faster, even one that knows every duration and whose calls take no time. It is
 * the longest chain, or for some bucket: the earliest that a set of calls can begin, the wait for their tokens, and
 * their shortest sequel.
 */
export function lowerBoundMs(last: readonly Job[]): number {
  const jobs = inOrder(last);
  const head = memo((job) => latest(job.after.map((first) => head(first) + first.ms)));
  const tails = new Map(jobs.map((job) => [job, job.ms]));
  for (const job of jobs.toReversed()) {
    for (const first of job.after) tails.set(first, Math.max(tails.get(first)!, first.ms + tails.get(job)!));
  }
  let bound = latest([...tails.values()]);
  for (const group of groupBy(jobs, ({ call }) => call).values()) {
    const { limit } = group[0]!;
    if (!limit) continue;
    const calls = group.map((job) => ({ head: head(job), tail: tails.get(job)! })).sort((a, b) => b.tail - a.tail);
    for (const from of new Set(calls.map((call) => call.head))) {
      let tokens = limit.size;
      for (const call of calls) {
        if (call.head < from || --tokens >= 0) continue;
        bound = Math.max(bound, from + (-tokens * 1000) / limit.refillPerSecond + call.tail);
      }
    }
  }
  return bound;
}
