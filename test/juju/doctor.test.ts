import { expect, test } from "vitest";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import { JUJU_VERSIONS, type JujuVersion } from "../../sandbox/juju/index.ts";
import { InputError } from "../../src/index.ts";
import { cliOn } from "../cli/harness.ts";
import { connection, orphanedCluster, splitCluster } from "./support.ts";

function controller(version?: JujuVersion) {
  const lab = splitCluster({ version });
  const model = lab.juju.addModel("maas", "secret-project");
  model.deploy("payroll", { storageGiB: 1, localStorage: true });
  model.state.blocks.set("BlockRemove", "secret reason");
  return { ...lab, model };
}

test.each(JUJU_VERSIONS)("--check finds no difference on %s, and changes nothing", async (version) => {
  const { world, juju } = controller(version);
  const { run, writes } = cliOn(world, [juju]);
  const { code, stdout } = await run("doctor juju --check");
  expect(stdout).toContain("Every reply is as teardown expects");
  expect(stdout).toContain(`+ Login to Juju ${version}`);
  expect(stdout).toContain("+ Client.FullStatus: 3 checked");
  expect([code, writes()]).toEqual([0, []]);
});

test("--check makes every kind of read that a run makes", async () => {
  const { world, engine } = controller();
  const { teardown, clock, run } = engine();
  const reads = () => new Set(world.wire.log.splice(0).flatMap(({ write, action }) => (write ? [] : action)));
  await clock.run(teardown.identify("juju", { check: true }));
  const checked = reads();
  await run({ targets: ["juju:model/secret-project", "juju:model/default"], unlock: true });
  expect([...reads()].filter((action) => !checked.has(action) && action !== "Pinger.Ping")).toEqual([]);
});

test("--check says what differs, with no name, id or secret", async () => {
  const { world, juju, engine, model, offerer } = controller();
  offerer.state.offers.get("etcd")!.phantomConnections = 1;
  model.state.storage.set("payroll/7", { uid: "7", id: "payroll/7", sizeGiB: 1, unbacked: true });
  const real = connectInProcess(world, [juju]).transport;
  const changed = (text: string) =>
    text
      .replace('"total-connected-count"', '"connected"')
      .replace(/("payroll\/0":.*?"machine":)"0"/, "$10")
      .replace('"BlockRemove"', '"payroll"');
  const socket: typeof real.socket = async (url) => {
    const inner = await real.socket(url);
    return { ...inner, onMessage: (listener) => inner.onMessage((text) => listener(changed(text))) };
  };
  const { teardown, clock } = engine({ transport: { ...real, socket } });
  const { checks } = await clock.run(teardown.identify("juju", { check: true }));
  expect(checks!.flatMap(({ differences }) => differences)).toEqual([
    "applications.*.units.*.machine cannot be parsed (invalid_type)",
    "offers.*.total-connected-count is missing",
    "results.*.result.type does not match /^Block(Destroy|Remove|Change)$/",
    'the list failed, with code "not found"',
    "one counts more than it lists",
  ]);
  const { code, stdout } = await cliOn(world, [juju]).run("doctor juju --check");
  const { password, uuid } = juju.controller("maas");
  expect(code).toBe(1);
  for (const text of [stdout, JSON.stringify(checks)])
    expect(text).not.toMatch(new RegExp(`secret[- ][pr]|payroll|etcd|invalid:|${password}|${uuid}|${model.state.uid}`));
});

test.each(["doctor --check", "doctor juju@maas juju@edge --check"])("%s is an error", async (line) => {
  const { world, juju } = controller();
  expect((await cliOn(world, [juju]).run(line)).code).toBe(2);
});

test("a controller that we cannot log in to does not spoil a scan of the others", async () => {
  const { juju, engine, offerer } = orphanedCluster();
  const near = juju.addModel("maas", "near");
  near.deploy("app");
  near.consume(offerer.state.offers.get("etcd")!);
  near.state.relations.delete(near.relate("app", "etcd").id);
  juju.addModel("maas", "moved").state.migratedTo = "elsewhere";
  juju.controller("edge").loginExpiresAt = 0;
  const { teardown, clock } = engine();
  const { leaks, incomplete } = await clock.run(teardown.scan(["juju@maas", "juju@edge"]));
  expect(leaks.map(({ address }) => address)).toEqual([connection(27)]);
  expect(incomplete).toContainEqual({ what: "juju@edge", reason: expect.stringContaining("juju login -c edge") });
  expect(incomplete.map(({ what }) => what)).toContain("juju@maas:relation");
  await expect(clock.run(teardown.scan(["juju@edge"]))).rejects.toThrow("juju login -c edge");
});

test("nor does one whose entry is malformed, or whose cookies cannot be read", async () => {
  const { world, juju, engine } = splitCluster();
  const { readFile } = connectInProcess(world, [juju]);
  const malformed = (path: string) => readFile(path)?.replace("juju-edge.invalid:8443", "not an address");
  const unreadable = (path: string) => {
    if (path.endsWith("edge.json")) throw new InputError("unreadable-file", `${path} cannot be read: EACCES.`);
    return readFile(path);
  };
  for (const broken of [malformed, unreadable]) {
    const { teardown, clock } = engine({ readFile: broken });
    const { clouds, incomplete } = await clock.run(teardown.scan(["juju@maas", "juju@edge"]));
    expect(clouds).toMatchObject([{ scope: "maas" }]);
    expect(incomplete.map(({ what }) => what)).toContain("juju@edge");
  }
});
