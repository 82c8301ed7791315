import { connectInProcess, MemoryJournals, scenarios, VirtualClock, World } from "../../../sandbox/index.ts";
import { InputError, type Plan } from "../../index.ts";
import { sleep, systemClock } from "../../model/clock.ts";
import { plural, suggest } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { execute } from "../execute.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { writeOutput } from "../input/files.ts";
import { providersOf } from "../providers.ts";
import { outlinePlan } from "../views/plan-outline.ts";
import { planText } from "../views/plan-text.ts";
import { isLive, styleFor } from "../views/style.ts";
import { kindOf } from "../views/words.ts";

const BEAT_MS = 80;

/** Holds virtual time for a real moment at ever longer strides: half a minute shows for 4 s, and ten for 11 s. */
function pace(clock: VirtualClock, world: World): void {
  const startedAt = clock.now();
  const beat = (): void => {
    clock.hold(sleep(systemClock, BEAT_MS));
    world.after(Math.max(500, (clock.now() - startedAt) / 30), beat);
  };
  beat();
}

function accountOf(world: World, plan: Plan, before: readonly string[], after: ReadonlySet<string>): string {
  const planned = new Set(plan.steps.filter((step) => step.goal === "deleted").map((step) => step.address));
  const vanished = before.filter((address) => !after.has(address));
  const unplanned = vanished.filter((address) => !planned.has(address));
  const kinds = [...new Set(unplanned.map(kindOf))].join(", ");
  const aside = unplanned.length > 0 ? ` (including ${unplanned.length} with no step in the plan: ${kinds})` : "";
  const refused = plural(world.wire.log.filter((call) => call.outcome === "refused").length, "API call");
  return `The simulated cloud reports ${plural(vanished.length, "resource")} gone${aside}, ${after.size} remaining and ${refused} refused.`;
}

function wrapped(text: string, indent = ""): string[] {
  return (text.match(/\S.{0,99}(?=\s|$)|\S+/g) ?? []).map((line) => indent + line);
}

function listScenarios(flags: Flags, host: Host): number {
  if (flags.json) host.stdout.write(toJson(scenarios.map(({ name, summary }) => ({ name, summary }))));
  else
    printLines(
      host.stdout,
      scenarios.flatMap(({ name, summary }) => [name, ...wrapped(summary, "    ")]),
    );
  return EXIT.ok;
}

export async function run(args: readonly string[], flags: Flags, real: Host): Promise<number> {
  const [name = "machine"] = args;
  if (flags.list && (args.length > 0 || flags.out))
    throw new InputError(
      "bad-flag",
      "--list only lists the scenarios, so it cannot be used with a scenario or with --out.",
    );
  if (flags.list) return listScenarios(flags, real);
  const scenario = scenarios.find((each) => each.name === name);
  if (!scenario) {
    const names = scenarios.map((each) => each.name);
    throw new InputError("unknown-scenario", `There is no scenario "${name}". ${suggest(name, names)}`);
  }
  const clock = new VirtualClock();
  const world = new World(clock);
  const { clouds, request } = scenario.build(world);
  const host: Host = { ...real, engine: { ...connectInProcess(world, clouds), journals: new MemoryJournals() } };
  const output = flags.json ? host.stderr : host.stdout;
  const style = styleFor(output, host.env);
  const existing = (): string[] => clouds.flatMap((cloud) => cloud.items().map((item) => item.address));
  try {
    printLines(output, [
      style.dim("This demo uses a simulated cloud and a fast clock. Nothing real is contacted."),
      ...wrapped(scenario.summary),
      "",
    ]);
    const teardown = openEngine(flags, host);
    const plan = await clock.run(teardown.plan(request, { signal: host.signal }));
    if (flags.out) await writeOutput(flags.out, toJson(plan), []);
    const outline = outlinePlan(plan, { verbose: flags.verbose, providers: providersOf(host) });
    printLines(output, [...planText(outline, style), ""]);

    const before = existing();
    if (isLive(host.stderr, host.env) && !flags.json) pace(clock, world);
    const exitCode = await clock.run(execute(teardown, plan, flags, host));
    printLines(output, [accountOf(world, plan, before, new Set(existing()))]);
    return exitCode;
  } finally {
    world.stop();
  }
}
