import type { Clock, Random } from "../../src/model/clock.ts";
import { seededRandom } from "./random.ts";
import { Wire } from "./wire.ts";

export interface WorldOptions {
  /** Default: 1. */
  readonly seed?: number;
  /** Multiplies the time that every operation takes. 0 finishes them at once. Default: 1, which is realistic. */
  readonly timeScale?: number;
  /** The range of a call's round trip. Default: 20 to 60 ms. */
  readonly latencyMs?: readonly [number, number];
}

/** A slow operation of a cloud, with the time that was drawn for it. */
export interface Operation {
  /** Such as `aws:terminate`. */
  readonly name: string;
  readonly id: string;
  readonly startedAt: number;
  readonly durationMs: number;
}

/** What the simulated clouds share: time, chance and the wire. */
export class World {
  readonly clock: Clock;
  readonly random: Random;
  readonly wire: Wire;
  readonly operations: Operation[] = [];
  /** Operations that never finish while this says so. It is asked again each second. */
  stalled: ((name: string, id: string) => boolean) | undefined;
  readonly #seed: number;
  readonly #timeScale: number;
  readonly #timers = new Set<unknown>();
  readonly #omitted = new Set<string>();

  constructor(clock: Clock, { seed = 1, timeScale = 1, latencyMs = [20, 60] }: WorldOptions = {}) {
    this.clock = clock;
    this.#seed = seed;
    this.#timeScale = timeScale;
    this.random = seededRandom(seed);
    this.wire = new Wire(clock, seededRandom(seed + 1), latencyMs);
  }

  /** How long an operation takes. It depends only on the seed, the name and the id, not on when it is asked. */
  durationOf(name: string, id: string, [leastMs, mostMs]: readonly [number, number]): number {
    let hash = this.#seed;
    for (const character of `${name} ${id}`) hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
    return Math.round((leastMs + seededRandom(hash)() * (mostMs - leastMs)) * this.#timeScale);
  }

  /** Starts a slow operation, and calls `finish` when its time is up. */
  operate(name: string, id: string, rangeMs: readonly [number, number], finish: () => void): void {
    const durationMs = this.durationOf(name, id, rangeMs);
    this.operations.push({ name, id, startedAt: this.clock.now(), durationMs });
    const attempt = (): void => (this.stalled?.(name, id) ? this.after(1000, attempt) : finish());
    this.after(durationMs, attempt);
  }

  /** A timer that `stop` cancels. */
  after(delayMs: number, callback: () => void): void {
    const timer = this.clock.setTimeout(() => {
      this.#timers.delete(timer);
      callback();
    }, delayMs);
    this.#timers.add(timer);
  }

  /** The `omit` fault: drops one item from a list. No item is ever dropped twice. */
  omitOne<T>(items: readonly T[], idOf: (item: T) => string): T[] {
    const candidates = items.filter((item) => !this.#omitted.has(idOf(item)));
    const victim = candidates[Math.floor(this.random() * candidates.length)];
    if (victim !== undefined) this.#omitted.add(idOf(victim));
    return items.filter((item) => item !== victim);
  }

  stop(): void {
    for (const timer of this.#timers) this.clock.clearTimeout(timer);
    this.#timers.clear();
  }
}
