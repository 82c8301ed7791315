import { type Teardown, TeardownError } from "../../index.ts";
import { command } from "../../model/text.ts";
import { openEngine, sharedFlagsOf } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { loadGuards } from "../input/config.ts";
import { explanationLines, isHealthyRoot } from "../views/explanation.ts";
import { needsCascade } from "../views/plan-problems.ts";
import { styleFor } from "../views/style.ts";

/** Only a plan knows whether what holds the target goes with it, lets go of it, or needs `--cascade`. */
async function planCommand(teardown: Teardown, address: string, flags: Flags, { signal }: Host): Promise<string> {
  const cascades = await teardown.plan({ targets: [address] }, { signal }).then(needsCascade, (error: unknown) => {
    // The explanation still stands, and the suggested command will report this itself.
    if (error instanceof TeardownError && !signal.aborted) return false;
    throw error;
  });
  return command("teardown", "plan", address, ...(cascades ? ["--cascade"] : []), ...sharedFlagsOf(flags).flat());
}

export async function run([target = ""]: readonly string[], flags: Flags, host: Host): Promise<number> {
  const teardown = openEngine(flags, host, await loadGuards(flags, host));
  const explanation = await teardown.explain(target, { signal: host.signal });
  if (flags.json) {
    host.stdout.write(toJson(explanation));
    return EXIT.ok;
  }
  const [subject, ...holders] = explanation.holders;
  const next =
    subject && holders.some(isHealthyRoot) ? await planCommand(teardown, subject.address, flags, host) : undefined;
  const style = styleFor(host.stdout, host.env);
  printLines(host.stdout, explanationLines(explanation, style, { verbose: flags.verbose ?? false, next }));
  return EXIT.ok;
}
