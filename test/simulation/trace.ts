import type { World } from "../../sandbox/core/world.ts";
import type { Plan, RunEvent } from "../../src/index.ts";

/** What happened in one seed, merged with the wire's log. Lines are worded only when it is read. */
export class Trace {
  readonly #world: World;
  readonly #startedAt: number;
  readonly #notes: { at: number; afterCalls: number; text: () => string }[] = [];

  constructor(world: World) {
    this.#world = world;
    this.#startedAt = world.clock.now();
  }

  note(text: string) {
    this.#add(() => `== ${text}`);
  }

  plan({ steps, kept, incomplete, warnings }: Plan) {
    this.#add(() =>
      [
        "== plan",
        ...steps.map(({ id, origin, after }) => `${id} (${origin}, after ${after.length})`),
        ...kept.map(({ address, reason }) => `kept ${address}: ${reason}`),
        ...warnings.map(({ message }) => `warning ${message}`),
        ...incomplete.map(({ what, reason }) => `incomplete ${what}: ${reason}`),
      ].join("\n             "),
    );
  }

  event(event: RunEvent) {
    if (event.type === "warning") this.#add(() => `warning ${event.message}`);
    if (!("step" in event)) return;
    const detail = ("forced" in event && event.forced) || ("hold" in event && event.hold?.reason) || "";
    this.#add(() => `${event.type} ${event.step} ${detail}`);
  }

  render() {
    const calls = this.#world.wire.log.map(({ at, cloud, action, targets = [], outcome, fault }, index) => ({
      at,
      afterCalls: index + 0.5,
      text: () => `  ${[cloud, action, ...targets].join(" ")}: ${outcome}${fault ? ` [${fault}]` : ""}`,
    }));
    return [...this.#notes, ...calls]
      .sort((a, b) => a.afterCalls - b.afterCalls)
      .map(({ at, text }) => `${((at - this.#startedAt) / 1000).toFixed(3).padStart(9)} ${text()}`)
      .join("\n");
  }

  #add(text: () => string) {
    this.#notes.push({ at: this.#world.clock.now(), afterCalls: this.#world.wire.log.length, text });
  }
}
