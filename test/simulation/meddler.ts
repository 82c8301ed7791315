import type { ApiCall } from "../../sandbox/core/wire.ts";
import type { Dice } from "./dice.ts";
import type { Oracle } from "./oracle.ts";
import type { Schedule } from "./schedule.ts";
import { isTagging, type Weather } from "./weather.ts";
import type { Meddling } from "./world.ts";

const MOST_MEDDLING = 2;

/** Other people, who act at the moments that a schedule gives them. */
export class Meddler {
  readonly done: Meddling[] = [];
  #calls = 0;
  #changes = 0;

  constructor(
    private readonly moments: Schedule["meddling"],
    private readonly choices: readonly Meddling[],
    private readonly oracle: Oracle,
    private readonly weather: Weather,
    private readonly dice: Dice,
  ) {}

  /** Just before a call takes effect. Returns what someone did, if anything. */
  atCall(call: ApiCall) {
    const isDue = ++this.#calls === this.moments?.atCall;
    const isDueByChange = call.write && !isTagging(call) && ++this.#changes === this.moments?.atChange;
    return isDue || isDueByChange ? this.#meddle() : undefined;
  }

  /** Between two commands, between `plan` and `apply`, or between two calls of `reconcile`. */
  inPause() {
    return this.dice.chance(this.moments?.chance ?? 0) ? this.#meddle() : undefined;
  }

  #meddle() {
    if (this.weather.eased || this.done.length >= MOST_MEDDLING) return undefined;
    const { lullMs, unheard } = this.moments!;
    const meddling = this.oracle.witness(
      this.dice.shuffled(this.choices.filter((each) => !this.done.includes(each))),
      ({ type }) => {
        if (type && unheard) this.weather.silence(type, unheard);
      },
    );
    if (!meddling) return undefined;
    this.done.push(meddling);
    this.weather.lull(lullMs);
    return meddling;
  }
}
