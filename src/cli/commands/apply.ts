import { DriftError, InputError, type Plan, RefusedError } from "../../index.ts";
import type { Guards } from "../../model/api.ts";
import { DEFAULT_TIMEOUT_MS } from "../../model/duration.ts";
import { plural, printable } from "../../model/text.ts";
import { canAsk, requireConsent } from "../consent.ts";
import { openEngine } from "../engine.ts";
import { execute } from "../execute.ts";
import { failureOf } from "../exit.ts";
import { type Flags, SELECTION_FLAGS } from "../flags.ts";
import { clockOf, type Host, type Output, printLines } from "../host.ts";
import { loadGuards } from "../input/config.ts";
import { fileIdentity, readInput, STDIN } from "../input/files.ts";
import { planSelection } from "../input/selection.ts";
import { countFlag, durationFlag } from "../input/values.ts";
import { providersOf } from "../providers.ts";
import { writeFailureReports, writeReports } from "../report-files.ts";
import { outlinePlan } from "../views/plan-outline.ts";
import { planText } from "../views/plan-text.ts";
import { styleFor } from "../views/style.ts";
import { driftLines } from "../views/summary.ts";
import { cloudName } from "../views/words.ts";

/** An address is never a file, so that a stray file called `aws` cannot pass for a plan, which needs no consent. */
function isPlanFile(arg: string, host: Host): boolean {
  const [first = ""] = arg.split(/[@:]/, 1);
  if (providersOf(host).some((provider) => provider.name === first || provider.parseNative?.(arg))) return false;
  return arg === STDIN || /[./\\]/.test(first) || fileIdentity(arg) !== undefined;
}

async function loadSavedPlan(path: string, args: readonly string[], flags: Flags, host: Host): Promise<Plan> {
  const { parsePlanFile } = await import("../input/plan-file.ts");
  const plan = parsePlanFile(await readInput(path, "plan", host));
  const given = Object.keys(flags).map((key) => `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`);
  const selects = (flag: string): boolean => SELECTION_FLAGS.some((spec) => spec.flags.split(" ").includes(flag));
  const extra = args.find((arg) => arg !== path) ?? given.find((flag) => flag !== "--max-deletions" && selects(flag));
  if (extra === undefined) return plan;
  throw new InputError(
    "plan-is-fixed",
    `A saved plan is applied as it is, so ${extra} cannot be used with ${path}. Make a new plan with teardown plan, and give ${extra} to that command.`,
  );
}

/** A saved plan has no request left to put `--max-deletions` in, so there it tightens the config's limit. */
function capped(guards: Guards, flags: Flags): Guards {
  const most = countFlag("--max-deletions", flags.maxDeletions);
  return most === undefined ? guards : { ...guards, maxDeletions: Math.min(most, guards.maxDeletions ?? most) };
}

function showPlan(plan: Plan, brief: boolean, outputs: readonly Output[], flags: Flags, host: Host): void {
  const outline = outlinePlan(plan, { verbose: flags.verbose, providers: providersOf(host) });
  const shown = brief ? { ...outline, sections: [] } : outline;
  for (const output of outputs) printLines(output, planText(shown, styleFor(output, host.env)));
}

/** `--json` ends on a summary even when no run began. */
function printFailedSummary(error: unknown, plan: Plan | undefined, host: Host): void {
  const { outcome, code, message } = failureOf(error, host.signal);
  const nothing = { runId: null, durationMs: 0, done: 0, deleted: 0, stuck: [], pending: [], incomplete: [] };
  const why = {
    error: { code, message },
    blockers: error instanceof DriftError ? error.drift : (plan?.blockers ?? []),
  };
  printLines(host.stdout, [JSON.stringify({ type: "summary", at: Date.now(), outcome, ...nothing, ...why })]);
}

export async function run(args: readonly string[], flags: Flags, host: Host): Promise<number> {
  let plan: Plan | undefined;
  let saved: string | undefined;
  try {
    saved = flags.action ? undefined : args.find((arg) => isPlanFile(arg, host));
    const timeoutMs = durationFlag("--timeout", flags.timeout) ?? DEFAULT_TIMEOUT_MS;
    if (timeoutMs === 0) throw new InputError("bad-duration", "--timeout must be longer than 0, such as 30m.");
    const guards = await loadGuards(flags, host);
    const teardown = openEngine(flags, host, saved ? capped(guards, flags) : guards);
    const clock = clockOf(host);
    const startedAt = clock.now();
    plan = await (saved
      ? loadSavedPlan(saved, args, flags, host)
      : planSelection(teardown, args, flags, host, timeoutMs));
    // Planning counts against the timeout. The time that someone takes to answer does not.
    const remainingMs = Math.max(1, timeoutMs - (saved ? 0 : clock.now() - startedAt));

    const blocked = plan.blockers.length > 0;
    const mustAsk = !saved && !flags.yes && !blocked && plan.steps.some(({ goal }) => goal !== "freed");
    // Whoever is asked must see the plan, even if stdout goes to a file.
    const unseen = mustAsk && canAsk(host) && !host.stdout.isTTY;
    const outputs = flags.json ? [host.stderr] : unseen ? [host.stdout, host.stderr] : [host.stdout];
    showPlan(plan, Boolean(saved) && !blocked && !flags.verbose, outputs, flags, host);
    // This shows now that each file can be written, and leaves something to read if the run is refused or killed.
    await writeReports(plan, blocked ? undefined : {}, flags, host, saved);
    if (blocked) {
      throw new RefusedError(
        "blocked",
        `The plan has ${plural(plan.blockers.length, "blocker")}. Nothing was changed.`,
      );
    }
    if (mustAsk) {
      const where = printable(plan.clouds.map(cloudName).join(" and "));
      await requireConsent(`Apply this plan in ${where}? This cannot be undone.`, host);
    }
    return await execute(teardown, plan, flags, host, remainingMs);
  } catch (error) {
    if (!plan) await writeFailureReports(error, flags, host, saved);
    if (flags.json) printFailedSummary(error, plan, host);
    else if (error instanceof DriftError)
      printLines(host.stdout, ["", ...driftLines(error.drift, styleFor(host.stdout, host.env), flags.verbose)]);
    throw error;
  }
}
