import { createLogUpdate } from "log-update";
import type { Plan } from "../../index.ts";
import type { Clock } from "../../model/clock.ts";
import { formatDuration } from "../../model/duration.ts";
import { printable } from "../../model/text.ts";
import { type Output, printLines } from "../host.ts";
import { type Progress, Tracker } from "./progress.ts";
import type { Style } from "./style.ts";

const FRAME_MS = 100;
const MOST_ROWS = 10;
const BAR_WIDTH = 24;

/** The steps that have been under way longest, and a bar. Its cost does not grow with the plan. */
function frame(tracker: Tracker, now: number, output: Output, style: Style): string {
  const { active, done, total, stuck, startedAt = now } = tracker;
  const room = Math.max(1, Math.min(MOST_ROWS, (output.rows || 24) - 4));
  const width = Math.max(20, (output.columns || 80) - 1);
  const lines = [""];
  for (const { what, startedAt: since, waitingFor } of active.values()) {
    if (lines.length > room) break;
    const age = `${Math.floor((now - since) / 1000)}s`.padStart(7);
    const line = printable(`${age}  ${what}${waitingFor ? `: ${waitingFor}` : ""}`);
    lines.push(style.cyan(line.length > width ? `${line.slice(0, width - 1)}…` : line));
  }
  const filled = Math.min(BAR_WIDTH, Math.floor((done / Math.max(1, total)) * BAR_WIDTH));
  const bar = `[${"#".repeat(filled)}${"-".repeat(BAR_WIDTH - filled)}]`;
  const counts = `${done}/${total} done, ${active.size} under way${stuck > 0 ? `, ${stuck} stuck` : ""}`;
  return [...lines, `${bar} ${counts}, ${formatDuration(now - startedAt)}`].join("\n");
}

/** What has finished scrolls away above a region that is drawn again and again. */
export function liveProgress(plan: Plan, output: Output, style: Style, clock: Clock): Progress {
  const tracker = new Tracker(plan, style);
  // Hiding the cursor would install signal handlers, and leave it hidden after a kill.
  const draw = createLogUpdate(output, { showCursor: true });
  let finished: string[] = [];
  const flush = (): void => {
    draw.clear();
    printLines(output, finished);
    finished = [];
  };
  const timer = setInterval(() => {
    if (finished.length > 0) flush();
    draw(frame(tracker, clock.now(), output, style));
  }, FRAME_MS);
  return {
    show(event) {
      const remark = tracker.follow(event);
      if (remark && !remark.routine) finished.push(remark.text);
    },
    say: (line) => void finished.push(line),
    close() {
      clearInterval(timer);
      flush();
    },
  };
}
