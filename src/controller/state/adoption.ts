import type { Clock } from "../../index.ts";
import type { Watched } from "../informer.ts";
import type { States } from "./store.ts";

const WINDOW_MS = 3_600_000;

/**
 * A Teardown that began before the key existed cannot have its seal, and its state may be all that leads to what is
 * left. Such a state is taken on trust, once, in the key's first hour. Only the API server sets the times that decide it.
 */
export class Adoption {
  readonly #states: States;
  readonly #clock: Clock;
  readonly #sealed = new Set<string>();

  constructor(states: States, clock: Clock) {
    this.#states = states;
    this.#clock = clock;
  }

  async noteSealed(object: Watched): Promise<void> {
    if (await this.#predatesNewKey(object)) this.#sealed.add(object.metadata.uid);
  }

  async accepts(object: Watched): Promise<boolean> {
    // Without a stored key, no replica can check another's seal.
    if ((await this.#states.key()).storedAt === undefined) return true;
    return !this.#sealed.has(object.metadata.uid) && this.#predatesNewKey(object);
  }

  async #predatesNewKey({ metadata }: Watched): Promise<boolean> {
    const { storedAt = Number.NaN } = await this.#states.key();
    return Date.parse(metadata.creationTimestamp ?? "") <= storedAt && this.#clock.now() < storedAt + WINDOW_MS;
  }
}
