// The copy that `--snapshot-first` takes of a volume or a database.
import type { Observation, Resource } from "../../../src/model/index.ts";
import { moving, REACHED } from "../../kit/index.ts";

export interface CopyProgress {
  readonly name: string | undefined;
  readonly state: "done" | "pending" | "failed";
  /** Follows its name in a sentence. */
  readonly detail?: string;
}

/** For the plan to record. The original may have been written to since a copy that was there by then. */
export function asOlderCopies(names: readonly (string | undefined)[] | undefined): Resource["data"] {
  return names && { olderCopies: names.map((name = "") => name).sort() };
}

/** Undefined if no copy has been begun since the plan. */
export function observeNewCopies(all: readonly CopyProgress[], planned: Resource["planned"]): Observation | undefined {
  const older = Array.isArray(planned?.olderCopies) ? planned.olderCopies : [];
  const copies = all.filter(({ name }) => !older.includes(name));
  if (copies.some(({ state }) => state === "done")) return REACHED;
  const pending = copies.find(({ state }) => state === "pending");
  if (pending) return moving(`${pending.name} ${pending.detail}`);
  const [failed] = copies;
  const remedy = "Plan again, so that teardown takes a new snapshot.";
  return (
    failed && {
      state: "stuck",
      hold: { code: "snapshot-failed", reason: `snapshot ${failed.name} ${failed.detail}`, remedy },
    }
  );
}
