import { command, type Hold, type Observation, type Options, printable } from "../../../src/model/index.ts";
import type { Unit } from "../contents/contents.ts";
import { addressIn, jujuCommand, type Model } from "../models/model.ts";

/** What to do about something that Juju will not remove: force it, or, if that is being done, call for a repair. */
export function forceRemedy({ force }: Options): string {
  return force
    ? "If force does not remove it, the controller's own records are inconsistent, and no API call repairs that: " +
        "upgrade the controller, or have its database repaired. Then run the same command again."
    : "Run again with --force, and read what the plan says it would force.";
}

/** The first of these units that runs no hooks, and so leaves no relation and does not go. */
export function unitHold(model: Model, units: readonly Unit[]): Hold | undefined {
  const unit = units.find((each) => each.trouble);
  if (!unit?.trouble) return undefined;
  const mend =
    unit.trouble.code === "hook-failed"
      ? `Fix the error that ${command(...jujuCommand(model, "debug-log", "--replay", "--no-tail", "--include", unit.name))} shows, ` +
        `and retry the hook with ${command(...jujuCommand(model, "resolved", unit.name))}`
      : `Bring the unit's machine back (see ${command(...jujuCommand(model, "show-unit", unit.name))})`;
  return {
    code: unit.trouble.code,
    heldBy: addressIn(model, "unit", unit.name),
    reason: `unit ${unit.name} of ${model.path} runs no hooks: ${printable(unit.trouble.message)}`,
    remedy: `${mend}. Or run again with --force, which skips its hooks.`,
  };
}

/** For what shows its life: ready while alive, and then on its way unless something is known to hold it. */
export function observeLife(dying: boolean, hold: Hold | undefined, detail: string): Observation {
  if (!dying) return { state: "ready" };
  return hold ? { state: "held", hold } : { state: "moving", detail };
}
