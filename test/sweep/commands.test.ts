import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { KubernetesSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import { planJson } from "../../src/cli/plan-json.ts";
import type { Plan, SweepReport } from "../../src/index.ts";
import { cliOn, fileWith, scratch } from "../cli/harness.ts";
import { at, Toy } from "../engine/toy.ts";
import { ROOT } from "../support/cli.ts";
import { virtualWorld } from "../support/engine.ts";
import { DAY_MS, FUTURE, PAST } from "./support.ts";

const SWEEP = "openstack -l env --expired expires";

/** Servers on one shared network, each with these tags. */
function previews(all: Record<string, string[]>) {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const network = cloud.build.network({ name: "shared", tags: { env: "shared", expires: FUTURE } });
  for (const [name, tags] of Object.entries(all)) cloud.build.server({ name, network }).tags.push(...tags);
  const cli = cliOn(world, [cloud]);
  return { cloud, ...cli, left: () => Object.keys(all).filter((name) => cli.names().includes(name)) };
}

describe("the report", () => {
  const odd = "<b>|`x`";
  const night = () =>
    previews({
      gone: [`env=${odd}`, `expires=${PAST}`, "owner=web"],
      soon: ["env=b", "expires=2030-01-01", "owner=search"],
      later: ["env=c", `expires=${FUTURE}`],
    });

  test("says what went, what was kept and what is next, in each format, and again from the journal", async () => {
    const { run, left } = night();
    const file = scratch();
    const reports = `--report ${file("summary")} --report ${file("r.json")}`;
    const { code, stdout } = await run(`apply ${SWEEP} --expiring-within 24h --yes ${reports}`);
    expect([code, left()]).toEqual([0, ["soon", "later"]]);
    expect(stdout).toMatch(/Next: b in openstack@\S+:\n {2}! server soon .*due at 2030-01-02T00:00:00Z, owner search/);
    const report: SweepReport = JSON.parse(readFileSync(file("r.json"), "utf8"));
    const lists = report.environments.map(({ name, owners, deleted, kept, next }) => [
      name,
      owners,
      deleted.length > 0,
      kept.length > 0,
      next.length,
    ]);
    expect(lists).toEqual([
      [odd, ["web"], true, false, 0],
      ["b", ["search"], false, false, 1],
      ["c", [], false, true, 0],
      ["shared", [], false, true, 0],
    ]);
    const markdown = readFileSync(file("summary"), "utf8");
    expect(markdown).toMatch(/^## Done: \d+ deleted/);
    expect(markdown).toContain("| \\<b\\>\\|\\`x\\` |");
    expect(markdown).not.toContain("<b>");
    await run(`runs ${report.runId} --report ${file("again.json")}`);
    expect(JSON.parse(readFileSync(file("again.json"), "utf8"))).toEqual(report);
    expect((await run("runs")).stdout).toContain("openstack --selector env --expired expires");
  });

  test("is written for a sweep that is refused, and a path that cannot be written changes nothing", async () => {
    const { run, writes } = night();
    const file = scratch();
    expect((await run(`apply ${SWEEP} --yes --max-deletions 0 --report ${file("r.txt")}`)).code).toBe(4);
    expect(readFileSync(file("r.txt"), "utf8")).toMatch(/the limit is 0[\s\S]*Refused, and nothing was changed/);
    expect((await run(`apply ${SWEEP} --yes --report ${file("no/r.md")}`)).code).toBe(2);
    expect(writes()).toEqual([]);
  });
});

test("a night that cannot start replaces the report of the night before", async () => {
  const file = scratch({ "r.md": "## Done", "r.json": "{}" });
  const reports = `--report ${file("r.md")} --report ${file("r.json")}`;
  expect((await previews({}).run(`apply openstack@nowhere --expired expires --yes ${reports}`)).code).toBe(2);
  expect(readFileSync(file("r.md"), "utf8")).toMatch(/^## The sweep did not start[\s\S]*no cloud "nowhere"/);
  expect(JSON.parse(readFileSync(file("r.json"), "utf8")).error.code).toBe("unknown-scope");
});

test("the report groups by env, and not by a tag for which the selector lists a few values", async () => {
  const { run } = previews({ web: ["purpose=ci", "env=pr-1"] });
  expect((await run(["apply", "openstack", "-l", "purpose in (ci,qa)", "--yes"])).stdout).toContain("Deleted: pr-1");
});

test.each(["--older-than 1h", "--expired ttl"])("%s may not replace a spec's narrower value", async (flag) => {
  const spec = fileWith("targets: [openstack]\nolderThan: 7d\nexpired: expires\n");
  const { run } = previews({});
  expect((await run(`plan -f ${spec} ${flag}`)).stderr).toContain("would add to what the spec selects");
  expect((await run(`plan -f ${spec} --older-than 8d --expired expires`)).code).toBe(0);
});

test("an annotation on an object in an expired namespace saves it, as a label does", async () => {
  const world = virtualWorld();
  const cluster = new KubernetesSandbox(world);
  const notes = { a: { keep: "true" }, b: { expires: FUTURE }, c: { note: "none" } };
  for (const [name, annotations] of Object.entries(notes)) {
    cluster.add.object("namespaces", { metadata: { name, labels: { expires: PAST } } });
    cluster.add.object("configmaps", { metadata: { name: "settings", namespace: name, annotations } });
  }
  await cliOn(world, [cluster]).run("apply kubernetes:namespace --expired expires --except keep=true --yes");
  expect(Object.keys(notes).filter((name) => cluster.get("configmaps", `${name}/settings`))).toEqual(["a", "b"]);
});

test("a second OpenStack tag under the same key extends an expiry, or makes an exception", async () => {
  const { run, left } = previews({
    gone: ["env=a", `expires=${PAST}`],
    extended: ["env=a", `expires=${FUTURE}`, `expires=${PAST}`],
    excepted: ["env=a", `expires=${PAST}`, "keep=true", "keep=false"],
  });
  expect((await run(`apply ${SWEEP} --except keep=true --yes`)).code).toBe(0);
  expect(left()).toEqual(["extended", "excepted"]);
});

test("a namespace whose expiry was extended keeps what is in it, and an annotation can hold the expiry", async () => {
  const world = virtualWorld();
  const cluster = new KubernetesSandbox(world);
  const metadata = {
    "ci-1": { annotations: { expires: "2029-12-31T23:00:00Z" } },
    "ci-2": { labels: { expires: FUTURE } },
    "ci-3": { labels: { expires: PAST }, annotations: { expires: FUTURE } },
  };
  for (const [name, fields] of Object.entries(metadata)) {
    cluster.add.object("namespaces", { metadata: { name, ...fields } });
    cluster.add.object("services", { metadata: { name: "web", namespace: name, labels: { expires: PAST } }, spec: {} });
  }
  expect((await cliOn(world, [cluster]).run("apply kubernetes --expired expires --yes")).code).toBe(0);
  expect(
    cluster
      .list("services")
      .map(({ metadata }) => metadata.namespace)
      .sort(),
  ).toEqual(["ci-2", "ci-3"]);
  expect(cluster.get("namespaces", "ci-1")).toBeUndefined();
});

test.each([
  [["--selector", ""], /--selector was given an empty value/],
  [["--selector", "env!="], /Is a shell variable unset/],
  [["--name", "a*", "--older-than", "7"], /--older-than: "7" is not a duration/],
  [["-f", join(ROOT, "plans/janitor.yaml"), "-l", "team=web"], /would add to what the spec selects/],
  [["--stale", "--older-than", "1d"], /Use --stale-after/],
])("%j is bad input", async (flags, why) => {
  const { code, stderr } = await previews({}).run(["plan", "openstack", ...flags]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(why)]);
});

test("a bad selector in a spec is reported with its line", async () => {
  const spec = fileWith("targets: [openstack]\nexcept:\n  - keep\n  - env in prod\nexpired: expires\n");
  expect((await previews({}).run(`plan -f ${spec}`)).stderr).toMatch(/input.yaml:4: "env in prod" is not a selector/);
});

test("scan takes the same filter, and a resource is as old as it has been loose", async () => {
  const toy = new Toy({});
  const ago = (days: number) => toy.clock.now() - days * DAY_MS;
  const loose = (days: number | undefined, tags = {}) => ({
    createdAt: ago(30),
    tags: { env: "ci", ...tags },
    diagnosis: { trouble: "idle" as const, evidence: "unused", since: days && ago(days) },
  });
  const things = {
    long: loose(10),
    lately: loose(1),
    unknown: loose(undefined),
    kept: loose(10, { keep: "" }),
    other: loose(10, { env: "prod" }),
  };
  for (const [id, thing] of Object.entries(things)) toy.things.set(id, thing);
  const { leaks } = await toy.clock.run(
    toy.engine().scan(["toy"], { selectors: ["env=ci"], olderThan: "7d", except: ["keep"] }),
  );
  expect(leaks.map(({ address }) => address)).toEqual([at("long"), at("unknown")]);
});

describe("nothing is written that would not be read", () => {
  test("a plan", async () => {
    const plan = await new Toy("a").plan("a");
    const length = vi.spyOn(Buffer, "byteLength");
    length.mockReturnValueOnce(2 ** 28 + 1);
    expect(planJson(plan)).toBe(`${JSON.stringify(plan)}\n`);
    length.mockReturnValueOnce(2 ** 28 + 1).mockReturnValueOnce(2 ** 28 + 1);
    expect(() => planJson(plan)).toThrow(/at most 1000000 steps and 256 MiB/);
    length.mockRestore();
    expect(() => planJson({ ...plan, steps: Array(1_000_001) } as Plan)).toThrow(/was not written/);
  });

  test("a scan's spec", async () => {
    const { cloud, run } = previews({});
    cloud.build.volume({ name: "x".repeat(2 ** 23) });
    const out = scratch()("leaks.yaml");
    const { code, stderr } = await run(`scan openstack:volume --stale-after 0s --out ${out}`);
    expect([code, stderr, existsSync(out)]).toEqual([2, expect.stringContaining("8 MiB"), false]);
  });
});

describe("journals", () => {
  test("runs reads only the journals that it shows", async () => {
    const { run, journals } = previews({});
    await run(`apply ${SWEEP} --yes`);
    const [text] = journals.texts.values();
    for (let index = 0; index < 500; index++) journals.texts.set(`2029-${index}.x.jsonl`, text!);
    const read = vi.spyOn(journals, "read");
    expect((await run("runs")).stdout).toContain("and 451 more");
    expect(read.mock.calls.length).toBeLessThanOrEqual(51);
  });

  test("pruning keeps what is recent, and the one journal that a run would resume from", async () => {
    const toy = new Toy("done stuck healed recent");
    toy.things.get("stuck")!.takesMs = Number.POSITIVE_INFINITY;
    const attempt = async (id: string) => (await toy.run(id, {}, { timeoutMs: 60_000 })).runId;
    toy.beforeWrite = () => Promise.reject(new Error("broken"));
    const superseded = await attempt("healed");
    toy.beforeWrite = undefined;
    const [healed, done, stuck] = [await attempt("healed"), await attempt("done"), await attempt("stuck")];
    await toy.clock.advance(20 * DAY_MS);
    const recent = await attempt("recent");
    const engine = toy.engine();
    expect(await engine.pruneRuns("14d")).toEqual([superseded, healed, done].sort());
    expect((await engine.listRuns()).runs.map(({ id }) => id)).toEqual([recent, stuck]);
  });
});
