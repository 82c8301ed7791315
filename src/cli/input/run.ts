import { InputError, type Teardown } from "../../index.ts";
import type { Run } from "../../model/events.ts";

/** The one run whose id starts like this, if there is any. */
export async function findRun(teardown: Teardown, id: string): Promise<Run | undefined> {
  const runs = await teardown.runs(id);
  const exact = runs.find((run) => run.id === id);
  if (exact || runs.length <= 1) return exact ?? runs[0];
  const some = runs.slice(0, 5).map((run) => run.id);
  throw new InputError(
    "ambiguous-run",
    `${runs.length} run ids start with "${id}", such as ${some.join(", ")}. Give more of the id.`,
  );
}
