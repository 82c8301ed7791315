import type { Plan, RunEvent } from "../../index.ts";
import { formatDuration } from "../../model/duration.ts";
import { plural, printable } from "../../model/text.ts";
import { type Output, printLines } from "../host.ts";
import type { Colour, Style } from "./style.ts";
import { doing, done, labelOf } from "./words.ts";

export interface Progress {
  show(event: RunEvent): void;
  /** A line of our own, between the events. */
  say(line: string): void;
  close(): void;
}

export interface ActiveStep {
  readonly what: string;
  readonly startedAt: number;
  waitingFor?: string;
}

/** A line about an event. A routine one is left out where the steps under way are drawn anyway. */
export interface Remark {
  readonly text: string;
  readonly routine: boolean;
}

/** Follows a run's events, in constant time for each. `marked` steps are bookkeeping, and are not counted. */
export class Tracker {
  readonly active = new Map<string, ActiveStep>();
  readonly total: number;
  done = 0;
  stuck = 0;
  startedAt: number | undefined;
  readonly #names: ReadonlyMap<string, string | undefined>;
  readonly #style: Style;
  /** Drift has been listed, which says why a mark is not written. */
  #hasDrifted = false;

  constructor(plan: Plan, style: Style) {
    this.#names = new Map(plan.steps.map((step) => [step.id, step.name]));
    this.#style = style;
    this.total = plan.steps.filter((step) => step.goal !== "marked").length;
  }

  follow(event: RunEvent): Remark | undefined {
    this.startedAt ??= event.at;
    const elapsed = formatDuration(event.at - this.startedAt).padStart(7);
    const remark = (colour: Colour, text: string, routine = false): Remark => ({
      text: `${this.#style.dim(elapsed)}  ${this.#style[colour](printable(text))}`,
      routine,
    });
    if (event.type === "started") return remark("dim", `run ${event.runId}: ${plural(this.total, "step")}`);
    if (event.type === "warning") {
      return remark("yellow", `warning: ${event.address ? `${event.address}: ` : ""}${event.message}`);
    }
    this.#hasDrifted ||= event.type === "drifted";
    if (!("step" in event)) return undefined;
    if (event.goal === "marked" && (event.type !== "step-stuck" || this.#hasDrifted)) return undefined;
    const label = labelOf({ address: event.address, name: this.#names.get(event.step) });
    const what = doing(event.goal, label);
    const active = this.active.get(event.step);
    switch (event.type) {
      case "step-started":
        this.active.set(event.step, { what, startedAt: event.at });
        return undefined;
      case "step-acting":
        if (active) active.waitingFor = undefined;
        if (event.forced) return remark("yellow", `forcing ${label}: ${event.forced}`);
        return remark("dim", `${what}${event.attempt > 1 ? ` (attempt ${event.attempt})` : ""}`, true);
      case "step-waiting":
        if (active) active.waitingFor = event.reason;
        return remark(event.hold ? "yellow" : "dim", `waiting for ${label}: ${event.reason}`, !event.hold);
      case "step-done": {
        this.active.delete(event.step);
        const took = active && event.acted ? ` in ${formatDuration(event.at - active.startedAt)}` : "";
        const how = event.acted ? took : ", with no API call needed";
        const outcome = event.goal === "freed" ? `${label} is no longer stuck` : `${done(event.goal, label)}${how}`;
        return remark("green", `${outcome} [${++this.done}/${this.total}]`);
      }
      case "step-stuck":
        this.active.delete(event.step);
        this.stuck++;
        return remark("red", `stuck while ${what}: ${event.hold.reason}`);
    }
  }
}

/** One line for each thing that happens, for logs. */
export function plainProgress(plan: Plan, output: Output, style: Style): Progress {
  const tracker = new Tracker(plan, style);
  const say = (line: string): void => printLines(output, [line]);
  return {
    show(event) {
      const remark = tracker.follow(event);
      if (remark) say(remark.text);
    },
    say,
    close: () => {},
  };
}
