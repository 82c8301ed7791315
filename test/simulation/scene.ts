import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import { Survey } from "../../sandbox/core/survey.ts";

/** The clouds at one instant. */
export class Scene {
  readonly survey = new Survey();
  /** By uid, the address of everything that exists. */
  readonly addresses = new Map<string, string>();
  /** What will go even if nobody sends another call. */
  readonly doomed: ReadonlyMap<string, string>;

  constructor(
    clouds: readonly SimulatedCloud[],
    readonly at: number,
  ) {
    for (const cloud of clouds) {
      for (const { uid, address } of cloud.items()) this.addresses.set(uid, address);
      cloud.survey?.(this.survey);
    }
    const { leaving, stopped, takes, takesOnStop } = this.survey;
    this.doomed = takes.reach([...leaving, ...takesOnStop.from(stopped)]);
  }

  /** It exists, and is not on its way out. */
  lives(uid: string) {
    return this.addresses.has(uid) && !this.doomed.has(uid);
  }

  differsFrom(later: Scene) {
    return this.madeBy(later).length + this.endedBy(later).length > 0;
  }

  madeBy(later: Scene) {
    return [...later.addresses.keys()].filter((uid) => !this.addresses.has(uid));
  }

  /** What lived here and does not in a later scene, with all that the clouds take along. */
  endedBy(later: Scene) {
    const ended = this.survey.takes.reach([...this.addresses.keys()].filter((uid) => !later.lives(uid)));
    return [...ended.keys()].filter((uid) => this.lives(uid));
  }

  /** What ran here and does not in a later scene, though it still exists. */
  stoppedBy(later: Scene) {
    const [before, after] = [this.#halted(), later.#halted()];
    const lostMachines = this.survey.runs.reach(this.endedBy(later));
    const halted = new Set([...after.keys(), ...lostMachines.keys()]);
    return [...halted].filter((uid) => !before.has(uid) && this.lives(uid) && later.lives(uid));
  }

  #halted() {
    return this.survey.runs.reach([...this.survey.stopped, ...this.doomed.keys()]);
  }
}
