import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { createTeardown } from "../../src/index.ts";
import { runCli, startCli } from "../support/cli.ts";
import { type LabProject, labProject } from "./lab.ts";

let lab: LabProject;
let network: any;

beforeAll(async () => {
  lab = await labProject();
  ({ network } = await lab.routedNetwork());
});
afterAll(() => lab.close());

/** Plans and applies, and checks that exactly what was planned vanished, with no call refused. */
async function tearDown(...args: string[]) {
  const before = await lab.contents();
  const plan = await lab.plan(args);
  expect((await lab.apply(args)).refused).toEqual([]);
  const after = await lab.contents();
  const vanished = before.filter((address) => !after.includes(address));
  expect(vanished).toEqual(lab.deletions(plan));
  return vanished;
}

describe("on a real OpenStack, as a member who may not detach interfaces", () => {
  it("a machine goes with its ports and trunk, and its neighbour with all that --include names", async () => {
    const { probe, at } = lab;
    const [one, ten] = await Promise.all([lab.machine("worker-1", network), lab.machine("worker-10", network)]);
    const ownParts = ({ server, primary, second, subport, trunk }: typeof one) => [
      at("server", server),
      at("trunk", trunk),
      ...[primary, second, subport].map((port) => at("port", port)),
    ];
    const refused = await lab.plan([at("port", one.primary)], 4);
    expect(refused.blockers[0]?.heldBy).toBe(at("server", one.server));
    const { stderr } = await runCli(["plan", "openstack:server/worker-1", "--debug"], lab.env);
    expect(stderr).toContain("GET /v2.0/ports");
    expect(stderr.match(/\b(POST|PUT|PATCH|DELETE) \/\S*/g)).toEqual(["POST /v3/auth/tokens"]);

    const neighbour = await probe.get(ten.primary.path);
    expect(await tearDown("openstack:server/worker-1")).toEqual(ownParts(one).sort());
    expect(await probe.get(one.volume.path)).toMatchObject({ status: "available", attachments: [] });
    expect((await probe.get(one.floatingIp.path)).port_id).toBeNull();
    expect(await probe.get(ten.primary.path)).toEqual(neighbour);
    expect((await lab.apply(["openstack:server/worker-1"])).summary).toMatchObject({ deleted: 0 });

    const snapshot = await probe.snapshot(ten.volume);
    const extras = [at("volume", ten.volume), at("snapshot", snapshot), at("floating-ip", ten.floatingIp)];
    const vanished = await tearDown("openstack:server/worker-10", "--include", "volumes,addresses,snapshots");
    expect(vanished).toEqual([...ownParts(ten), ...extras].sort());
  });

  it("a data volume leaves a live server, a boot volume does not, and --keep saves that from its server", async () => {
    const { probe, at } = lab;
    const [image] = await probe.get("glance/images?name=lab");
    const [root, data] = await Promise.all([probe.volume({ imageRef: image.id }), probe.volume()]);
    const disk = { source_type: "volume", destination_type: "volume" };
    const server = await probe.server({
      imageRef: "",
      networks: [{ uuid: network.id }],
      block_device_mapping_v2: [
        { ...disk, uuid: root.id, boot_index: 0, delete_on_termination: true },
        { ...disk, uuid: data.id, boot_index: -1 },
      ],
    });
    expect((await lab.plan([at("volume", root)], 4)).blockers[0]?.heldBy).toBe(at("server", server));
    expect(await tearDown(at("volume", data))).toEqual([at("volume", data)]);

    await probe.expect(`POST ${server.path}/action`, 202, { body: { lock: null } });
    expect((await lab.plan([at("server", server)], 4)).blockers).toMatchObject([{ code: "locked" }]);
    const [port] = await probe.get(`neutron/ports?device_id=${server.id}`);
    const vanished = await tearDown(at("server", server), "--keep", at("volume", root), "--unlock");
    expect(vanished).toEqual([at("port", port), at("server", server)]);
    expect((await probe.get(root.path)).status).toBe("available");
  });

  it("a server is seen to stop, and several slow deletions are watched together", async () => {
    const { probe, at } = lab;
    const slow = { networks: "none", tags: ["pool=slow"], metadata: { "lab-delay-delete": "5" } };
    const servers = await Promise.all([1, 2, 3].map(() => probe.server(slow)));
    const plan = await lab.plan([at("server", servers[0])]);
    const steps = plan.steps.map((step) => ({ ...step, id: `stopped:${step.address}`, goal: "stopped" }));
    const teardown = createTeardown({ providers: [openstack()], env: lab.env, stateDir: lab.stateDir() });
    expect((await teardown.apply({ ...plan, steps })).outcome).toBe("done");
    expect(await probe.get(servers[0].path)).toMatchObject({ status: "SHUTOFF", "OS-EXT-STS:power_state": 4 });

    const args = ["apply", "openstack:server", "--tag", "pool=slow", "--yes", "--debug", "--state-dir", lab.stateDir()];
    const { code, stderr } = await runCli(args, lab.env);
    expect([code, stderr]).toEqual([0, expect.stringContaining("task_state=deleting")]);
    for (const { path } of servers) expect((await probe.call(`GET ${path}`)).status).toBe(404);
  });

  it("killed while the server goes, the same command finishes the ports with no journal", async () => {
    const { probe } = lab;
    const port = await probe.create("neutron/ports", { name: "killed-0", network_id: network.id });
    const metadata = { "lab-delay-delete": "3" };
    const server = await probe.server({ name: "killed", networks: [{ port: port.id }], metadata });
    const args = ["openstack:server/killed"];
    const run = startCli(["apply", ...args, "--yes", "--json", "--state-dir", lab.stateDir()], lab.env);
    while (!run.output.stdout.includes(`DELETE /v2.1/servers/${server.id}`) && run.child.exitCode === null)
      await pause(20);
    run.child.kill("SIGKILL");
    await probe.until(server.path, "gone");
    expect((await probe.get(port.path)).device_id).toBe("");

    await lab.apply(args);
    expect((await probe.call(`GET ${port.path}`)).status).toBe(404);
  });
});
