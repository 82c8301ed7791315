import { describe, expect, test } from "vitest";
import { AwsSandbox, KubernetesSandbox, VirtualClock, World } from "../../sandbox/index.ts";
import { cliOn, TERMINAL } from "./harness.ts";

const FREE = "free kubernetes:pod/db/mysql-0";

function database({ bareMetal = false, isDead = true } = {}) {
  const world = new World(new VirtualClock());
  const aws = new AwsSandbox(world);
  const cluster = new KubernetesSandbox(world, { infrastructure: bareMetal ? undefined : aws.infrastructure });
  const { add } = cluster;
  for (const node of ["worker", "spare"]) add.node(node);
  add.pod("db/mysql-0", { node: "worker", claims: [add.claim("db/data").key], controller: "StatefulSet" });
  if (isDead) cluster.makeUnreachable("worker");
  return { cluster, home: () => cluster.get("pods", "db/mysql-0")!.spec!.nodeName, ...cliOn(world, [cluster, aws]) };
}

describe("free", () => {
  test("says that nothing is stuck, asks nothing and exits 0", async () => {
    const { run, writes } = database({ isDead: false });
    const { code, stdout } = await run(FREE);
    expect([code, writes()]).toEqual([0, []]);
    expect(stdout).toContain("Nothing is stuck");
  });

  test("names a cause that it may not remove, and exits 4", async () => {
    const { run, writes } = database({ bareMetal: true });
    const { code, stdout } = await run(`${FREE} --yes`);
    expect([code, writes()]).toEqual([4, []]);
    expect(stdout).toMatch(/Blockers.*node\/worker.*remedy: .*--fence-command/s);
  });

  test.each([
    ["there is no terminal", {}],
    ["the answer is no", { stdin: "no\n", tty: TERMINAL }],
  ])("changes nothing if %s", async (_, options) => {
    const { run, writes } = database();
    expect([(await run(FREE, options)).code, writes()]).toEqual([4, []]);
  });

  test("says that it is the machine of a deleted Node that it fences", async () => {
    const { run, cluster } = database({ bareMetal: true });
    expect((await run(`${FREE} --yes`)).code).toBe(4);
    cluster.powerOff("worker");
    cluster.delete("nodes", "worker");
    const { stdout, stderr } = await run(`${FREE} --yes --fence-command /bin/true`);
    expect(stdout + stderr).toMatch(/fencing the machine of volumeattachment.*fenced the machine of volumeattachment/s);
  });

  test("shows the plan, asks, and ends once the pod runs elsewhere", async () => {
    const { run, home } = database();
    const { code, stdout, stderr } = await run(FREE, { stdin: "yes\n", tty: ["stdin", "stderr"] });
    expect([code, home()]).toEqual([0, "spare"]);
    expect(stderr).toMatch(/instance worker.*stopped.*Apply this plan in.*mysql-0 is no longer stuck/s);
    expect(stdout).toMatch(/Done: freed pod \S*mysql-0 in/);
  });
});
