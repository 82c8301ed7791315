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
          part of instance web
      - aws@eu:volume/vol-1 (8 GiB)
          why; it is deleted automatically

    Deleted as well (2):
      - instance web  aws@eu:instance/i-1
          why
          first, unlock this instance: it is protected
          if it gets stuck: pull the plug
      - aws@eu:security-group-rule/sgr-1
          why

    Changed, but not deleted (1):
      ~ aws@eu:security-group/sg-1
          it loses security-group-rule sgr-1

    Kept (1):
      = volume logs (1 GiB)  aws@eu:volume/vol-9
          teardown will preserve this volume: it would go with web
          --keep names it

    Why in this order:
      > delete instance web, then delete 2 × volume
          it is attached

    1 resource will be tagged first, so that the same command can finish the job if this run is interrupted.
    Plan: 4 to delete (including 508 GiB of data), 1 to change, 1 kept."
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
  expect(summary).toMatch(
    /instance web-0 .*\n +together with 1 × address, 1 × network-interface, 1 × volume \(1 GiB\)/,
  );
  expect(summary).toContain("delete 100 × instance, then delete 100 × volume");
  expect(summary).not.toContain("eni-99");
  expect(summary.match(/^ {2}- aws@eu:volume\//gm)).toHaveLength(100);
  expect(text(fleet(100), true)).toContain("delete instance web-99, then delete network-interface eni-99");
});

test("however long the plan, nothing that is stopped or holds data goes unlisted, and no warning's code", () => {
  const many = <T>(make: (n: number) => T) => Array.from({ length: 60 }, (_, n) => make(n));
  const steps = [
    step("security-group/sg", { changes: many((n) => at(`network-interface/other-${n}`)) }),
    ...many((n) => step(`instance/halted-${n}`, { goal: "stopped" })),
    ...many((n) => step(`bucket/unsized-${n}`)),
  ];
  const kept = [
    ...many((n) => ({ address: at(`address/spare-${n}`), reason: "why" })),
    ...many((n) => ({ address: at(`volume/saved-${n}`), sizeGiB: 1, reason: "why" })),
  ];
  const warnings = [...many((n) => ({ code: "a", message: `common ${n}` })), { code: "z", message: "the rare one" }];
  const plan = planOf(steps, { kept, warnings });
  for (const printed of [text(plan), planMarkdown(outline(plan)).join("\n")]) {
    for (const pattern of [/instance\/halted-/g, /bucket\/unsized-/g, /volume\/saved-/g])
      expect(printed.match(pattern)).toHaveLength(60);
    expect(printed).toContain("the rare one");
    expect(printed).toContain("61 to delete (including 60 with data), 120 to change, 120 kept.");
  }
});

test("a link is folded only if it needs no call and the plan has nothing else to say about it", () => {
  const link = (id: string, fields: Partial<Step> = {}) =>
    step(`route/${id}`, { origin: "link", implicit: true, via: at("vpc/v"), ...fields });
  const standing = [
    link("called", { implicit: undefined }),
    link("forced", { escalations: ["cut it"] }),
    link("warned"),
    link("orphan", { via: at("vpc/stays") }),
  ];
  const steps = [step("vpc/v"), link("folded"), link("nested", { via: at("route/folded") }), ...standing];
  const plan = planOf(steps, { warnings: [{ code: "c", message: "m", address: at("route/warned") }] });
  const rows = (verbose: boolean) => text(plan, verbose).match(/(?<=^ {2}- aws@eu:route\/).*/gm);
  expect(rows(false)).toEqual(["called", "forced", "warned", "orphan"]);
  expect(text(plan)).toContain("links that go with it: 2 × route");
  expect(rows(true)).toHaveLength(6);
});

test("a machine that is stopped and kept is listed once, as changed", () => {
  const kept = [{ address: at("instance/i-1"), reason: "released from its node", released: true }];
  const printed = text(planOf([step("instance/i-1", { goal: "stopped" })], { kept }));
  expect(printed.match(/instance\/i-1/g)).toHaveLength(1);
  expect(printed).toMatch(/Changed.*teardown will stop this instance.*released from its node.*1 to change, 0 kept/s);
});

test.each([
  [0, "0 B"],
  [2 ** -20, "1 KiB"],
  [100 / 1024, "100 MiB"],
  [1.5, "1.5 GiB"],
  [2000, "2000 GiB"],
  [20_480, "20 TiB"],
])("%d GiB is shown as %s", (sizeGiB, shown) => {
  expect(text(planOf([step("volume/v", { sizeGiB })]))).toContain(`volume/v (${shown})`);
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
