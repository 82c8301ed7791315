import type { ApiCall, Fault } from "../../sandbox/core/wire.ts";
import type { World } from "../../sandbox/core/world.ts";
import type { Dice } from "./dice.ts";
import type { Schedule } from "./schedule.ts";

const TAGGING = /^CreateTags$|^Annotations\.Set$|^(PUT|POST) .*(tags|metadata)/;

export const isTagging = ({ action }: ApiCall) => TAGGING.test(action);

/** Deals out a schedule's faults on the wire and in the clouds' slow operations, until it is eased. */
export class Weather {
  eased = false;
  /** The stall has caught an operation. */
  stalled = false;
  readonly #schedule: Schedule;
  readonly #dice: Dice;
  readonly #actions: string[] = [];

  constructor(world: World, schedule: Schedule, dice: Dice) {
    this.#schedule = schedule;
    this.#dice = dice;
    const { stall } = schedule;
    const earlier = world.operations.length;
    world.stalled = (name, id) => {
      const victim = stall && world.operations[earlier + stall.nth];
      if (this.eased || !victim || victim.name !== name || victim.id !== id) return false;
      this.stalled = true;
      return world.clock.now() < victim.startedAt + victim.durationMs + stall.forMs;
    };
  }

  faultFor(call: ApiCall): Fault | undefined {
    if (this.eased) return undefined;
    const { denied, rates } = this.#schedule;
    const action = `${call.cloud} ${call.action}`;
    if (!this.#actions.includes(action)) this.#actions.push(action);
    if (denied === "tagging" ? isTagging(call) : denied && this.#actions[denied] === action) return "forbidden";
    for (const [fault, rate] of Object.entries(rates)) {
      const onlyForReads = fault === "stale" || fault === "omit" || fault === "shift";
      if (!(onlyForReads && call.write) && this.#dice.chance(rate)) return fault as Fault;
    }
    return undefined;
  }
}
