import { expect, test } from "vitest";
import { describeFailure, FIXED_SEEDS, type Report, simulate } from "./simulate.ts";

const FAULTS = [
  ...["throttle", "server-error", "lost-reply", "hang", "proxy-page", "stale", "omit", "shift", "expired-token"],
  ...["forbidden", "stall", "meddling", "crash-at-write", "torn-write", "disk-full", "kill", "interrupt"],
  "journal-lost",
];

test("the fixed seeds meet every fault, and keep every promise", async () => {
  const reports: Omit<Report, "trace">[] = [];
  const failures: string[] = [];
  for (const seed of FIXED_SEEDS) {
    const { trace, ...report } = await simulate(seed);
    reports.push(report);
    if (report.violations.length > 0) failures.push(describeFailure({ ...report, trace }));
  }
  expect(failures).toEqual([]);
  expect(new Set(reports.flatMap(({ faults }) => Object.keys(faults)))).toEqual(new Set(FAULTS));
  expect(new Set(reports.flatMap(({ exits }) => exits))).toEqual(new Set([0, 1, 3, 4, 130, 137]));
});
