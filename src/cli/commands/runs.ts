import { InputError, type Teardown } from "../../index.ts";
import type { RunSummary } from "../../model/events.ts";
import { plural } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { findRun } from "../input/run.ts";
import { durationFlag } from "../input/values.ts";
import { writeReports } from "../report-files.ts";
import { listLines, outcomeOf, runLines } from "../views/runs.ts";
import { LIST_LIMIT } from "../views/sections.ts";
import { styleFor } from "../views/style.ts";

async function list(teardown: Teardown, flags: Flags, host: Host): Promise<void> {
  const listed = await teardown.listRuns(flags.json || flags.verbose ? undefined : LIST_LIMIT);
  const asJson = ({ result, ...rest }: RunSummary): object => ({
    ...rest,
    outcome: outcomeOf({ result }),
    result: result ?? null,
  });
  if (flags.json) host.stdout.write(toJson(listed.runs.map(asJson)));
  else printLines(host.stdout, listLines(listed));
}

async function prune(teardown: Teardown, olderThan: string, flags: Flags, host: Host): Promise<void> {
  durationFlag("--prune", olderThan);
  const removed = await teardown.pruneRuns(olderThan);
  if (flags.json) host.stdout.write(toJson({ removed }));
  else
    printLines(host.stdout, [
      `Removed ${plural(removed.length, "journal")}. A journal that a run could still resume from is never removed.`,
    ]);
}

export async function run([id]: readonly string[], flags: Flags, host: Host): Promise<number> {
  if (id === undefined && flags.report)
    throw new InputError("bad-flag", "--report needs the id of a run. To list the runs, run: teardown runs");
  if (id !== undefined && flags.prune !== undefined)
    throw new InputError(
      "bad-flag",
      "--prune selects runs by age, so it cannot be combined with a run's id. Leave out one of the two.",
    );
  const teardown = openEngine(flags, host);
  if (id === undefined) {
    await (flags.prune === undefined ? list(teardown, flags, host) : prune(teardown, flags.prune, flags, host));
    return EXIT.ok;
  }
  const found = await findRun(teardown, id);
  if (!found)
    throw new InputError("unknown-run", `No run's id starts with "${id}". To list the runs, run: teardown runs`);
  await writeReports(found.plan, found, flags, host);
  if (flags.json) host.stdout.write(toJson(found));
  else printLines(host.stdout, runLines(found, styleFor(host.stdout, host.env), flags.verbose));
  return EXIT.ok;
}
