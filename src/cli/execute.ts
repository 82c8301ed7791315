import { type Plan, type RunEvent, sweepReport, type Teardown } from "../index.ts";
import { messageOf } from "../model/errors.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import { UNTRACED } from "../model/plan.ts";
import { command, printable } from "../model/text.ts";
import { EXIT, interruptedCode } from "./exit.ts";
import type { Flags } from "./flags.ts";
import { clockOf, type Host, printLines } from "./host.ts";
import { writeReports } from "./report-files.ts";
import { liveProgress } from "./views/live-progress.ts";
import { type Progress, plainProgress } from "./views/progress.ts";
import { isLive, styleFor } from "./views/style.ts";
import { driftLines, summaryLines } from "./views/summary.ts";
import { reportText } from "./views/sweep-report.ts";

function progressFor(plan: Plan, flags: Flags, host: Host): Progress {
  if (flags.json) {
    return {
      show: (event: RunEvent) => printLines(host.stdout, [JSON.stringify(event)]),
      say: (line) => printLines(host.stderr, [line]),
      close: () => {},
    };
  }
  const style = styleFor(host.stderr, host.env);
  return isLive(host.stderr, host.env) && !flags.debug
    ? liveProgress(plan, host.stderr, style, clockOf(host))
    : plainProgress(plan, host.stderr, style);
}

/** Applies a plan, showing its progress and how it ended. Resolves with the exit code. */
export async function execute(
  teardown: Teardown,
  plan: Plan,
  flags: Flags,
  host: Host,
  timeoutMs?: number,
): Promise<number> {
  const { signal } = host;
  const progress = progressFor(plan, flags, host);
  const acknowledge = (): void => progress.say("Stopping: no new work will start. Interrupt again to exit at once.");
  signal.addEventListener("abort", acknowledge);
  let hasDrifted = false;
  const onEvent = (event: RunEvent): void => {
    progress.show(event);
    if (event.type !== "drifted") return;
    hasDrifted = true;
    for (const line of driftLines(event.drift, styleFor(host.stderr, host.env), flags.verbose)) progress.say(line);
    progress.say("teardown skips the steps that these changes affect, and runs the others.");
  };
  const result = await teardown.apply(plan, { signal, timeoutMs, strict: flags.strict, onEvent }).finally(() => {
    signal.removeEventListener("abort", acknowledge);
    progress.close();
  });
  if (!flags.json) {
    const style = styleFor(host.stdout, host.env);
    const lines = plan.labels
      ? reportText(sweepReport(plan, { result }), style, flags.verbose)
      : summaryLines(plan, result, style, flags.verbose);
    printLines(host.stdout, ["", ...lines]);
  }
  // Changes have been made, so the exit code must say how the run ended, whatever becomes of its report.
  await writeReports(plan, { result }, flags, host).catch((error) =>
    printLines(host.stderr, [printable(messageOf(error))]),
  );
  if (result.outcome === "done") return EXIT.ok;
  // The same command plans afresh, unless it names a saved plan.
  hasDrifted ||= plan.made !== undefined && result.stuck.some(({ remedy }) => remedy === PLAN_AGAIN);
  if (hasDrifted && result.outcome === "left") {
    printLines(host.stderr, ["This plan is out of date. To delete what is left, plan again and apply the new plan."]);
    return EXIT.left;
  }
  // Only the advice that each of those comes with can change anything.
  const isInDoubt = result.stuck.length > 0 && result.stuck.every(({ code }) => code === UNTRACED);
  if (result.outcome === "left" && isInDoubt && result.incomplete.length === 0) return EXIT.left;
  const advice = result.outcome === "left" ? "To retry what is left" : "To resume";
  printLines(host.stderr, [`${advice}, run the same command: ${command("teardown", ...host.argv)}`]);
  return result.outcome === "left" ? EXIT.left : interruptedCode(signal);
}
