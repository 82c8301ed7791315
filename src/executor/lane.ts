import type { Place } from "../access/clouds.ts";
import { TeardownError } from "../model/errors.ts";
import type { Step } from "../model/plan.ts";
import type { Goal } from "../model/provider.ts";
import { matchesTags } from "../model/resource.ts";
import type { Check } from "./check.ts";
import type { Observer } from "./observer.ts";
import { Pace } from "./pace.ts";

const DEFAULT_TYPICAL_MS = 2000;
// `freed` makes no call. Its step looks for itself, since its resource may be gone long before it is reached.
const WATCHING: Goal = { act: async () => {} };
// These only join edges, unless the kind has something to do at that point.
const JUNCTION: Goal = { observe: () => ({ state: "reached" }), act: async () => {}, typicalMs: 0 };
const FIRST_WINDOW = 64;
const LEAST_WINDOW = 8;
const MOST_WINDOW = 256;
// A step's check should be no older than about this when its call goes out.
const FRESH_MS = 4000;
// The longest that a ready step waits for its lane's last batch, in which one call may hang.
const QUEUE_GATHER_MS = 1000;
// The longest that it waits for steps like it, whose predecessors the cloud is still working on.
const MOST_GATHER_MS = 8000;

/**
 * The steps that share a scope, a kind and a goal, and so a rate limit. Only a window of them is let in at a time:
 * that keeps actors few, and keeps a check from going stale while its call waits in a long queue.
 */
export class Lane {
  readonly place: Place;
  readonly typicalMs: number;
  readonly pace: Pace;
  readonly check: Check;
  /** Shared with the other lanes of its kind and scope. */
  readonly observer: Observer;
  /** How many of its steps have begun and not ended. */
  running = 0;
  readonly #goal: Goal | undefined;
  #ready: { step: Step; priority: number }[] = [];
  #sorted = true;
  #window = FIRST_WINDOW;
  #admitted = 0;
  /** The lane whose step last made one of these ready. */
  #feeder: Lane | undefined;
  /** The highest priority among those that are ready, which is the time that is expected to follow their start. */
  #longestChainMs = 0;

  constructor(place: Place, goalName: string, check: Check, observer: Observer) {
    const marking = goalName === "marked" && (place.kind.mark ?? place.kind.markAge);
    const goals: Record<string, Goal> = {
      queued: JUNCTION,
      admitted: JUNCTION,
      ...place.kind.goals,
      ...(place.kind.freeing && { freed: WATCHING }),
    };
    this.#goal = Object.hasOwn(goals, goalName) ? goals[goalName] : undefined;
    if (!this.#goal && !marking) {
      throw new TeardownError(
        "unknown-goal",
        `A ${place.kind.name} cannot be "${goalName}". Make the plan again with this version.`,
      );
    }
    this.place = place;
    this.check = check;
    this.observer = observer;
    this.typicalMs = marking ? 0 : (this.#goal?.typicalMs ?? DEFAULT_TYPICAL_MS);
    this.pace = new Pace(this.typicalMs);
  }

  goalOf({ marks = {} }: Step): Goal {
    if (this.#goal) return this.#goal;
    const wanted = Object.fromEntries(Object.entries(marks).map(([key, value]) => [key, [value]]));
    return {
      observe: ({ tags }) => ({ state: matchesTags(tags, wanted) ? "reached" : "ready" }),
      act: async (resource, context) => (this.place.kind.mark ?? this.place.kind.markAge)?.(resource, marks, context),
      provedByAct: true,
    };
  }

  enqueue(step: Step, priority: number, feeder: Lane | undefined): void {
    this.#feeder = feeder;
    this.#sorted &&= priority >= (this.#ready.at(-1)?.priority ?? priority);
    this.#longestChainMs = Math.max(priority, this.#ready.length > 0 ? this.#longestChainMs : 0);
    this.#ready.push({ step, priority });
  }

  keepReady(isKept: (step: Step) => boolean): void {
    this.#ready = this.#ready.filter(({ step }) => isKept(step));
  }

  /** How long the few steps that are ready may wait for more, so that they all share one check. */
  get gatherMs(): number {
    const ready = this.#ready.length;
    if (ready === 0 || ready >= this.#window / 2) return 0;
    const feeder = this.#feeder ?? this;
    // The run cannot end before the rest upstream have, so this wait costs next to nothing if little comes after these steps.
    const areMoreToCome = feeder !== this && feeder.running > ready;
    if (areMoreToCome && this.#longestChainMs < 2 * feeder.pace.typicalMs) return MOST_GATHER_MS;
    // Many are on their way to a call, here or just upstream, as behind a rate limit.
    return Math.max(this.#admitted, feeder.#admitted) >= LEAST_WINDOW ? QUEUE_GATHER_MS : 0;
  }

  /** The next steps to start, highest priority first. Waiting for half the window keeps their reads in bulk. */
  admit(): Step[] {
    if (this.#ready.length === 0 || this.#admitted > this.#window / 2 || this.observer.isFull) return [];
    if (!this.#sorted) this.#ready.sort((a, b) => a.priority - b.priority);
    this.#sorted = true;
    const batch = this.#ready.splice(-Math.ceil(this.#window - this.#admitted)).reverse();
    this.#admitted += batch.length;
    return batch.map(({ step }) => step);
  }

  /** An admitted step has made its call, or has none to make. */
  leave(tookMs: number): void {
    this.#admitted--;
    this.#window = Math.min(MOST_WINDOW, Math.max(LEAST_WINDOW, this.#window + (tookMs > FRESH_MS ? -1 : 1)));
  }
}
