import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { liveProgress } from "../../src/cli/views/live-progress.ts";
import { planMarkdown } from "../../src/cli/views/plan-markdown.ts";
import { outlinePlan } from "../../src/cli/views/plan-outline.ts";
import { planText } from "../../src/cli/views/plan-text.ts";
import { styleFor } from "../../src/cli/views/style.ts";
import type { Plan, Step } from "../../src/index.ts";
import { systemClock } from "../../src/model/clock.ts";

const PLAIN = styleFor(new PassThrough(), {});
const at = (tail: string) => `aws@eu:${tail}`;

function step(tail: string, fields: Partial<Step> = {}): Step {
  const { goal = "deleted" } = fields;
  return { id: `${goal}:${at(tail)}`, address: at(tail), goal, after: [], origin: "named", reason: "why", ...fields };
}

function planOf(steps: Step[], fields: Partial<Plan> = {}): Plan {
  const clouds = [{ provider: "aws", scope: "eu", id: "1", label: "account 1" }];
  const empty = { kept: [], blockers: [], warnings: [], incomplete: [], absent: [] };
  return { version: 1, request: { targets: ["aws"] }, clouds, steps, ...empty, ...fields };
}

const outline = (plan: Plan, verbose = false) => outlinePlan(plan, { verbose, providers: [aws()] });
const text = (plan: Plan, verbose = false) => planText(outline(plan, verbose), PLAIN).join("\n");

test("a plan says whose cloud, the data lost, the rest, what changes, what is kept and why in this order", () => {
  const afterWeb = [{ step: `deleted:${at("instance/i-1")}`, reason: "it is attached" }];
  const steps = [
    step("volume/vol-1", { goal: "marked" }),
    step("volume/vol-9", { goal: "preserved", reason: "it would go with web" }),
    step("instance/i-1", { goal: "unlocked", reason: "it is protected" }),
    step("security-group-rule/sgr-1", { changes: [at("security-group/sg-1")] }),
    step("instance/i-1", { name: "web", escalations: ["pull the plug"] }),
    step("volume/vol-1", { sizeGiB: 8, implicit: true, after: afterWeb }),
    step("volume/vol-2", { name: "db", sizeGiB: 500, after: afterWeb, reason: `part of web (${at("instance/i-1")})` }),
  ];
  const kept = [{ address: at("volume/vol-9"), name: "logs", sizeGiB: 1, reason: "--keep names it" }];
  expect(text(planOf(steps, { kept }))).toMatchInlineSnapshot(`
    "In aws@eu (account 1)

    Deleted, with its data (2, 508 GiB):
      - volume db (500 GiB)  aws@eu:volume/vol-2
          part of web
      - aws@eu:volume/vol-1 (8 GiB)
          why; the cloud removes it

    Also deleted (2):
      - aws@eu:security-group-rule/sgr-1
          why
      - instance web  aws@eu:instance/i-1
          why
          first unlocked: it is protected
          if it is stuck: pull the plug

    Changed, but stays (2):
      ~ aws@eu:volume/vol-9
          preserved: it would go with web
      ~ aws@eu:security-group/sg-1
          loses security-group-rule sgr-1

    Kept (1):
      = volume logs (1 GiB)  aws@eu:volume/vol-9
          --keep names it

    Why in this order:
      > delete instance web, then delete 2 × volume
          it is attached

    1 doomed part will be tagged first, so that an interrupted run can be finished.
    Plan: 4 to delete (508 GiB of data), 2 to change, 1 kept."
  `);
});

function fleet(machines: number): Plan {
  const steps = Array.from({ length: machines }, (_, n) => {
    const via = at(`instance/i-${n}`);
    const after = [{ step: `deleted:${via}`, reason: "it is attached" }];
    return [
      step(`instance/i-${n}`, { name: `web-${n}`, via: at("vpc/vpc-1") }),
      step(`volume/vol-${n}`, { sizeGiB: n === 7 ? 900 : 1, via, after }),
      step(`network-interface/eni-${n}`, { via, after }),
      step(`address/eip-${n}`, { via: at(`network-interface/eni-${n}`) }),
    ];
  });
  return planOf([...steps.flat(), step("vpc/vpc-1")]);
}

test("a long plan is summarised by kind and machine, with the largest loss first, unless it is verbose", () => {
  const summary = text(fleet(100));
  expect(summary).toMatch(/with its data \(100, 999 GiB\):\n {2}- aws@eu:volume\/vol-7 \(900 GiB\)/);
  expect(summary).toContain("- 100 × instance: web-0, web-1, web-2, web-3, web-4, web-5 and 94 more");
  expect(summary).toMatch(/instance web-0 .*\n +with 1 × address, 1 × network-interface, 1 × volume \(1 GiB\)/);
  expect(summary).toContain("delete 100 × instance, then delete 100 × volume");
  expect(summary).not.toContain("eni-99");
  expect(text(fleet(100), true)).toContain("delete instance web-99, then delete network-interface eni-99");
});

test("a chain of steps is read a fixed number of times each, and a loop in it ends", () => {
  const readsFor = (length: number) => {
    const reads = vi.spyOn(Map.prototype, "get");
    const chain = Array.from({ length }, (_, n) => step(`volume/${n}`, { via: at(`volume/${(n + 1) % length}`) }));
    const lines = text(planOf(chain)).split("\n");
    const count = reads.mock.calls.length;
    reads.mockRestore();
    expect(lines.length).toBeLessThan(20);
    return count;
  };
  expect(readsFor(2000)).toBeLessThan(2.1 * readsFor(1000));
});

test("a name with markup, quotes, a newline and terminal escapes stays text", () => {
  const name = "<img src=x>`` [a](http://b) *c*\n# d\x1b[2J";
  const blockers = [{ address: at("volume/v"), name, code: "c", reason: `# ${name}`, remedy: name }];
  const plan = planOf([step("instance/i", { name, reason: name })], { blockers });
  const markdown = planMarkdown(outline(plan)).join("\n");
  for (const printed of [text(plan), markdown]) {
    expect(printed).not.toContain("\x1b");
    expect(printed).not.toMatch(/^# d/m);
  }
  expect(markdown).toContain("``` <img src=x>`` [a](http://b) *c*\\x0a# d\\x1b[2J ```");
  expect(markdown).toContain("  - \\# \\<img src=x\\>\\`\\` \\[a\\](http\\://b) \\*c\\*");
});

test("live progress draws only as many steps as fit, with why they wait", () => {
  vi.useFakeTimers();
  const terminal = Object.assign(new PassThrough(), { isTTY: true, columns: 60, rows: 8 });
  const plan = fleet(10);
  const progress = liveProgress(plan, terminal, PLAIN, systemClock);
  const events = plan.steps.map(({ id, address, goal }) => ({ at: Date.now(), step: id, address, goal }));
  for (const event of events) progress.show({ ...event, type: "step-started" });
  progress.show({ ...events[0]!, type: "step-waiting", reason: "shutting-down" });
  vi.advanceTimersByTime(100);
  progress.close();
  vi.useRealTimers();
  const drawn = String(terminal.read());
  expect(drawn).toContain("deleting instance web-0: shutting-down");
  expect(drawn).toContain("0/41 done, 41 under way");
  expect(drawn.match(/deleting/g)).toHaveLength(4);
});
