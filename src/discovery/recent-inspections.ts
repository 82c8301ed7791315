import type { Address } from "../model/address.ts";
import type { Clock } from "../model/clock.ts";
import type { Inspections } from "./walk.ts";

// No longer than a check itself may take, so that sharing makes nothing much older than it would have been.
const SHARED_FOR_MS = 1500;

type Found = Promise<Inspections>;

/**
 * The inspections that a run's checks have just asked for. Many steps have the same distant neighbours, such as their
 * VPC, and inspecting one of those lists all that is in it.
 */
export class RecentInspections {
  readonly #clock: Clock;
  /** In the order asked. */
  readonly #entries = new Map<Address, { readonly askedAt: number; readonly found: Found }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Those that `mayShare` allows come from a recent answer, if there is one. The rest are inspected now. */
  async inspect(
    addresses: readonly Address[],
    mayShare: (address: Address) => boolean,
    inspect: (addresses: readonly Address[]) => Found,
  ): Found {
    const now = this.#clock.now();
    for (const [address, { askedAt }] of this.#entries) {
      if (now - askedAt <= SHARED_FOR_MS) break;
      this.#entries.delete(address);
    }
    const shared = new Map(addresses.filter(mayShare).map((address) => [address, this.#entries.get(address)?.found]));
    const missing = addresses.filter((address) => !shared.get(address));
    const found = missing.length > 0 ? inspect(missing) : undefined;
    for (const address of missing)
      if (found && shared.has(address)) this.#entries.set(address, { askedAt: now, found });
    const sources = [...new Set([found, ...shared.values()])];
    const answers = new Map(await Promise.all(sources.map(async (source) => [source, await source] as const)));
    return new Map(addresses.map((each) => [each, answers.get(shared.get(each) ?? found)?.get(each) ?? []]));
  }

  /** After a failure or a refusal, the next check must see for itself. */
  forget(): void {
    this.#entries.clear();
  }
}
