import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { emptyAws, eventsIn, scratch, twoMachines } from "./harness.ts";

/** A saved plan for two tagged instances. */
async function saved() {
  const t = emptyAws();
  const { build } = t.cloud;
  const [one, two] = [build.instance({ tags: { env: "ci" } }), build.instance({ tags: { env: "ci" } })];
  const path = scratch()("plan.json");
  expect((await t.run(["plan", "aws", "--tag", "env=ci", "--out", path])).code).toBe(0);
  const isThere = (id: string) => t.cloud.items().some(({ address }) => address.endsWith(`:instance/${id}`));
  return { ...t, build, one, two, path, isThere };
}

describe("a saved plan", () => {
  test("records when it was made and by whom, and apply shows that", async () => {
    const { run, path } = await saved();
    const { made } = JSON.parse(readFileSync(path, "utf8"));
    expect(made).toEqual({ at: expect.stringMatching(/^2030-01-01T/), by: expect.stringContaining("@") });
    expect((await run(["apply", path])).stdout).toContain(`made at ${made.at} by ${made.by}`);
  });

  test("lists what has drifted before its first change, and does the rest", async () => {
    const { run, path, build, one, two, isThere } = await saved();
    build.tag(one, { "teardown-protect": "" });
    const { code, stdout, stderr } = await run(["apply", path, "--json"]);
    const events = eventsIn(stdout);
    expect(events.slice(0, 2)).toMatchObject([
      { type: "started" },
      { type: "drifted", drift: [{ code: "now-protected" }] },
    ]);
    expect([code, isThere(one), isThere(two)]).toEqual([3, true, false]);
    expect(stderr).toMatch(new RegExp(`Changed since the plan was made \\(1\\).*${one}.*plan again`, "s"));
    expect(stdout + stderr).not.toMatch(/terminate-instances|run the same command/);
  });

  test("that drifts during its run is not offered for another try", async () => {
    const { run, path, build, one } = await saved();
    const onPrint = (text: string) => / run \d/.test(text) && build.tag(one, { "teardown-protect": "" });
    const { code, stderr } = await run(["apply", path], { onPrint });
    expect([code, stderr]).toEqual([3, expect.stringContaining("This plan is out of date")]);
    expect(stderr).not.toMatch(/Changed since|run the same command/);
  });

  test("says nothing of the marks that the listed drift holds up", async () => {
    const { run, path, build, one } = await saved();
    build.tag(one, { "teardown-protect": "" });
    expect((await run(["apply", path])).stderr).not.toContain("marking");
  });

  test.each([
    ["a protected target", (t: Awaited<ReturnType<typeof saved>>) => t.build.tag(t.one, { "teardown-protect": "" })],
    ["a new match", (t: Awaited<ReturnType<typeof saved>>) => t.build.volume({ tags: { env: "ci" } })],
    ["a new part", (t: Awaited<ReturnType<typeof saved>>) => t.build.networkInterface({ instance: t.two })],
  ])("with --strict changes nothing after %s", async (_, change) => {
    const t = await saved();
    change(t);
    const { code, stdout, stderr } = await t.run(["apply", t.path, "--strict"]);
    expect([code, t.writes()]).toEqual([4, []]);
    expect([stdout, stderr]).toEqual([
      expect.stringContaining("Changed since"),
      expect.stringContaining("out of date"),
    ]);
  });

  const interruptions = ["kept", "lost"].flatMap((journal) =>
    ["800ms", "2s", "10s", "25s"].map((after) => [after, journal]),
  );
  test.each(interruptions)(
    "does not take %s of its own progress for drift, with the journal %s",
    async (after, journal) => {
      const t = emptyAws();
      const { build } = t.cloud;
      const instance = build.instance();
      build.volume({ instance });
      build.networkInterface({ instance });
      build.address({ on: instance });
      const path = scratch()("plan.json");
      await t.run(["plan", instance, "--include", "volumes,addresses", "--out", path]);
      const first = await t.run(["apply", path, "--timeout", after!]);
      if (journal === "lost") t.journals.texts.clear();
      const second = await t.run(["apply", path, "--strict"]);
      expect([first.code, second.code], second.stdout).toEqual([3, 0]);
    },
  );
});

test("--strict sees what has come into a project", async () => {
  const { run, cloud, writes } = twoMachines();
  const path = scratch()("plan.json");
  await run(["plan", "openstack:project/sandbox", "--out", path]);
  const late = cloud.build.volume({ name: "late" });
  const { code, stdout } = await run(["apply", path, "--strict"]);
  expect([code, writes(), stdout]).toEqual([4, [], expect.stringMatching(`made \\(1\\):\n.*${late.id}`)]);
});

test("--timeout covers planning", async () => {
  const { run, world, cloud, writes } = emptyAws();
  const instance = cloud.build.instance();
  world.wire.faults = ({ action }) => (action === "DescribeInstances" ? "hang" : undefined);
  const startedAt = world.clock.now();
  const { code, stderr } = await run(["apply", instance, "--yes", "--timeout", "10s"]);
  expect([code, writes(), world.clock.now() - startedAt]).toEqual([1, [], 10_000]);
  expect(stderr).toMatch(/timeout of 10s passed .*, and nothing was changed/);
});

test("--timeout covers the login that checks a Terraform state's account", async () => {
  const { run, world, cloud } = emptyAws();
  const attributes = { id: cloud.build.volume(), availability_zone: "eu-west-1a" };
  const resources = [{ mode: "managed", type: "aws_ebs_volume", name: "a", instances: [{ attributes }] }];
  const state = scratch({ state: JSON.stringify({ version: 4, resources }) })("state");
  world.wire.faults = () => "hang";
  const { code, stderr } = await run(["apply", "--from-terraform", state, "--yes", "--timeout", "10s"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("timeout of 10s passed")]);
});
