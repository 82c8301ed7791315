import { describe, expect, it } from "vitest";
import type { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { sleep } from "../../src/model/index.ts";
import { clusterOn, k8s } from "../kubernetes/support.ts";
import { behind } from "./proxy.ts";
import { at, sandbox } from "./sandbox.ts";

const ASKS_HOST = "POST servers/action os-getConsoleOutput";
const OLD_COMPUTE = JSON.stringify({
  badRequest: {
    message: "The port-resource-request-groups neutron API extension is not supported by old nova compute service.",
  },
});

function withDeadHost() {
  const t = sandbox({ deadHosts: ["dead"] });
  const volume = t.build.volume();
  return { ...t, volume, server: t.build.server({ host: "dead", volumes: [volume] }) };
}

describe("a server whose host is silent", () => {
  it("keeps its volume until a member says that it is fenced, and holds up no other server", async () => {
    const { build, run, cloud, state, server, volume, world } = withDeadHost();
    const others = [build.server({ volumes: [build.volume()] }), build.server({ host: "dead" })];
    const startedAt = world.clock.now();
    const { result } = await run({ targets: [server, ...others].map((each) => at("server", each)) });
    expect(result.stuck).toMatchObject([{ code: "host-unreachable", address: at("server", server) }]);
    expect(result.stuck[0]?.remedy).toMatch(/assume-?fenced/i);
    expect(world.clock.now() - startedAt).toBeLessThan(120_000);
    expect([volume.status, cloud.harm]).toEqual(["in-use", []]);
    expect(others.filter(({ id }) => state.servers.has(id))).toEqual([]);
    await run({ targets: [at("server", server)], assumeFenced: true });
    expect(volume.status).toBe("available");
  });

  it("is not deleted through its stack", async () => {
    const { run, cloud, server, volume } = withDeadHost();
    const stack = cloud.extras.stack("web", { server: ["OS::Nova::Server", server] });
    const { result } = await run({ targets: [at("stack", stack)] });
    expect(result.stuck).toMatchObject([{ code: "host-unreachable", address: at("stack", stack) }]);
    expect([volume.status, cloud.harm]).toEqual(["in-use", []]);
  });

  it("blocks an administrator's plan, until that host is fenced", async () => {
    const { build, cloud, blockers, run, server } = withDeadHost();
    const targets = [server, build.server({ host: "dead" })].map(({ id }) => `openstack@sandbox-admin:server/${id}`);
    expect(await blockers({ targets })).toMatchObject([{ code: "host-unreachable", address: targets[0] }]);
    expect(await blockers({ targets, assumeFenced: true })).toEqual([]);
    cloud.settings.fencedHosts = ["dead"];
    expect((await run({ targets })).result.outcome).toBe("done");
  });
});

describe("a host", () => {
  it("that answers while Nova counts it as down keeps its volume", async () => {
    const t = behind(async (request, pass) =>
      request.body?.includes("os-getConsoleOutput") ? { status: 200, headers: {}, body: '{"output":""}' } : pass(),
    );
    t.cloud.settings.deadHosts = ["dead"];
    const volume = t.cloud.build.volume();
    const server = t.cloud.build.server({ host: "dead", volumes: [volume] });
    expect((await t.run({ targets: [at("server", server)] })).result.stuck).toMatchObject([
      { code: "host-unreachable" },
    ]);
    expect([volume.status, t.cloud.harm]).toEqual(["in-use", []]);
  });

  it.each([
    ["before Ussuri", { computeMinor: 79 }, "ACTIVE", undefined],
    ["where policy forbids a resize", {}, "ACTIVE", { status: 403, body: '{"forbidden":{"code":403}}' }],
    ["where a resize is refused sooner", {}, "ACTIVE", { status: 400, body: OLD_COMPUTE }],
    ["for a failed server", {}, "ERROR", undefined],
  ])("whose heartbeat is not shown %s has its guest stopped first", async (_, settings, status, refusal) => {
    for (const deadHosts of [[], ["a"]]) {
      const t = behind(async (request, pass) => {
        if (request.body?.includes("os-getConsoleOutput")) return { status: 200, headers: {}, body: '{"output":""}' };
        return refusal && request.body?.includes("flavorRef") ? { ...refusal, headers: {} } : pass();
      });
      Object.assign(t.cloud.settings, settings, { deadHosts });
      const volume = t.cloud.build.volume();
      const server = Object.assign(t.cloud.build.server({ host: "a", status, volumes: [volume] }), { running: true });
      const { stuck } = (await t.run({ targets: [at("server", server)] })).result;
      const stops = t.world.wire.log.filter(({ action }) => action.endsWith("os-stop"));
      expect([stuck.map(({ code }) => code), volume.status, stops.length, t.cloud.harm]).toEqual(
        deadHosts.length > 0 ? [["host-not-checked"], "in-use", 1, []] : [[], "available", 1, []],
      );
    }
  });

  it("is asked in a run whose fence program is for another machine", async () => {
    const t = clusterOn("openstack");
    const { build, settings } = t.cloud as OpenStackSandbox;
    t.add.node("worker");
    settings.deadHosts = ["dead"];
    const server = build.server({ host: "dead", volumes: [build.volume()] });
    const { result } = await t.run({ targets: [k8s("node/worker"), at("server", server)], fenceCommand: "/bin/true" });
    expect(result.stuck).toMatchObject([{ code: "host-unreachable", address: at("server", server) }]);
  });

  it("is asked once, and only before a volume is freed from a guest that may run", async () => {
    const { build, clean, world } = sandbox();
    const servers = [
      build.server({ volumes: [build.volume()] }),
      build.server({ host: "b", bootVolume: build.volume() }),
      build.server({ host: "c", status: "SHUTOFF", volumes: [build.volume()] }),
    ];
    await clean({ targets: servers.map((each) => at("server", each)) });
    expect(world.wire.log.filter(({ action }) => action === ASKS_HOST)).toHaveLength(1);
  });

  it("is asked each question once for all of its servers, and answers for no other host", async () => {
    const { cloud, run, sent } = behind();
    cloud.settings.deadHosts = ["dead"];
    const on = (host: string) => [1, 2, 3, 4].map(() => cloud.build.server({ host, volumes: [cloud.build.volume()] }));
    const [live, dead] = [[...on("a"), ...on("b")], on("dead")];
    const { result } = await run({ targets: [...live, ...dead].map((each) => at("server", each)) });
    expect([result.stuck.map(({ code }) => code), cloud.harm]).toEqual([dead.map(() => "host-unreachable"), []]);
    const probes = (servers: typeof live) =>
      sent.filter(({ url }) => servers.some(({ id }) => url.endsWith(`${id}/action`)));
    expect(probes(live)).toHaveLength(4);
    expect(probes(dead).filter(({ body }) => body?.includes("os-getConsoleOutput")).length).toBeLessThanOrEqual(4);
  });

  it("is not taken to be up because a neighbour's server has just gone", async () => {
    let first: string | undefined;
    const t = behind(async (request, pass) => {
      if (!request.url.endsWith("/action")) return pass();
      first ??= request.url;
      const body = '{"itemNotFound":{"code":404,"message":"Instance could not be found."}}';
      return request.url === first ? { status: 404, headers: {}, body } : pass();
    });
    t.cloud.settings.deadHosts = ["dead"];
    const servers = [1, 2].map(() => t.cloud.build.server({ host: "dead", volumes: [t.cloud.build.volume()] }));
    const { stuck } = (await t.run({ targets: servers.map((each) => at("server", each)) })).result;
    const other = servers.find(({ id }) => !first?.includes(id))!;
    expect(stuck).toContainEqual(expect.objectContaining({ code: "host-unreachable", address: at("server", other) }));
  });

  it("that policy does not let us ask is not taken to be up", async () => {
    const { build, run, cloud } = sandbox({ allowConsoleLog: false });
    const server = build.server({ volumes: [build.volume()] });
    const request = { targets: [at("server", server)] };
    expect((await run(request)).result.stuck).toMatchObject([{ code: "host-not-checked" }]);
    cloud.infrastructure.stopMachine(server.id);
    expect((await run(request)).result.outcome).toBe("done");
  });

  it.each([404, 501])("that has no log to give, and says so with %i, has answered", async (status) => {
    const body = JSON.stringify({ fault: { code: status, message: "Guest does not have a console available." } });
    const { cloud, run } = behind(async (request, pass) =>
      request.body?.includes("os-getConsoleOutput") ? { status, headers: {}, body } : pass(),
    );
    const server = cloud.build.server({ volumes: [cloud.build.volume()] });
    expect((await run({ targets: [at("server", server)] })).result.outcome).toBe("done");
  });

  it.each([
    [false, "done"],
    [true, "left"],
  ])("that is slow has the deletion checked again (protected meanwhile: %s)", async (protects, outcome) => {
    const t = behind(async (request, pass) => {
      if (!request.body?.includes("os-getConsoleOutput")) return pass();
      if (protects) t.cloud.tag(server, { "teardown-protect": "true" });
      await sleep(t.clock, 15_000);
      return pass();
    });
    const server = t.cloud.build.server({ volumes: [t.cloud.build.volume()] });
    expect((await t.run({ targets: [at("server", server)] })).result.outcome).toBe(outcome);
  });
});
