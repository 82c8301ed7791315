// What the simulated OpenStack does that the lab cannot be made to show.
import { describe, expect, it } from "vitest";
import type { Fault } from "../../sandbox/core/wire.ts";
import type { World } from "../../sandbox/core/world.ts";
import { sleep } from "../../src/model/clock.ts";
import { inSandbox } from "./openstack/sandbox.ts";

function once(world: World, fault: Fault): void {
  const left = [fault];
  world.wire.faults = () => left.pop();
}

describe("the simulated OpenStack's faults", () => {
  it.each([
    ["throttle", "429 html"],
    ["server-error", "500 computeFault"],
    ["proxy-page", "404 html"],
    ["forbidden", "403 forbidden"],
    ["expired-token", "401 error"],
  ] as const)("answers %s in place of the call", (fault, verdict) =>
    inSandbox(async (probe, cloud, world) => {
      const server = cloud.build.server();
      await probe.login();
      once(world, fault);
      await probe.expect(`DELETE nova/servers/${server.id}`, verdict);
      expect(server.task_state).toBeNull();
    }),
  );

  it("loses a reply after the change, and serves a stale one", () =>
    inSandbox(async (probe, cloud, world) => {
      const port = cloud.build.port({ name: "a" });
      world.wire.faults = () => undefined;
      await probe.ids("neutron/ports?name=a");
      once(world, "lost-reply");
      await expect(probe.call(`DELETE neutron/ports/${port.id}`)).rejects.toMatchObject({ code: "ECONNRESET" });
      once(world, "stale");
      expect(await probe.ids("neutron/ports?name=a")).toEqual([port.id]);
      expect(await probe.ids("neutron/ports?name=a")).toEqual([]);
    }));

  it("omits an item once, and shifts pages without losing one", () =>
    inSandbox(async (probe, cloud, world) => {
      const ids = [1, 2, 3, 4].map(() => cloud.build.port({ name: "a" }).id).sort();
      await probe.login();
      once(world, "omit");
      expect(await probe.ids("neutron/ports?name=a")).toHaveLength(3);
      world.wire.faults = () => "shift";
      expect(await probe.ids("neutron/ports?name=a")).toEqual(ids.slice(0, 2));
      expect(await probe.ids(`neutron/ports?name=a&marker=${ids[1]}`)).toEqual(ids.slice(1));
    }));

  it("expires tokens, and takes services down or away", () =>
    inSandbox(
      async (probe, _, world) => {
        expect((await probe.login()).body.token.catalog.map((each: any) => each.type)).not.toContain("image");
        await probe.expect("GET cinder/volumes", "503 html");
        await probe.expect("GET neutron/trunks", "404 HTTPNotFound");
        await sleep(world.clock, 60_000);
        await probe.expect("GET nova/servers", "401 error");
      },
      { tokenLifetimeMs: 60_000, down: ["volume"], missing: ["image"], trunks: false },
    ));

  it.each([
    [true, "available"],
    [false, "error"],
  ])("with a backup service %s, ends a backup as %s", (backupService, status) =>
    inSandbox(
      async (probe, cloud) => {
        const { volume } = cloud.build.machine("worker");
        await probe.expect("POST cinder/backups", "400 badRequest", { body: { backup: { volume_id: volume.id } } });
        const backup = await probe.create("cinder/backups", { volume_id: volume.id, force: true });
        expect(volume.status).toBe("backing-up");
        await probe.until(backup.path, status);
        expect(volume.status).toBe("in-use");
      },
      { backupService },
    ),
  );

  it("cannot stop a guest on a dead host, and notes the harm of forgetting it", () =>
    inSandbox(
      async (probe, cloud, world) => {
        const { server, volume } = cloud.build.machine("worker", { host: "dead" });
        await probe.expect(`POST nova/servers/${server.id}/action`, 202, { body: { "os-stop": null } });
        await sleep(world.clock, 600_000);
        expect(server).toMatchObject({ status: "ACTIVE", task_state: "powering-off" });
        await probe.expect(`DELETE nova/servers/${server.id}`, 204);
        await probe.expect(`GET nova/servers/${server.id}`, "404 itemNotFound");
        expect(volume.status).toBe("available");
        expect(cloud.infrastructure.machineState(server.id)).toBe("running");
        expect(cloud.harm).toEqual([expect.stringContaining(volume.id)]);
      },
      { deadHosts: ["dead"] },
    ));

  it("notes the harm of deleting a live server's primary port", () =>
    inSandbox(async (probe, cloud) => {
      const [primary, secondary] = [cloud.build.port(), cloud.build.port()];
      cloud.build.server({ ports: [primary, secondary] });
      for (const { id } of [secondary, primary]) await probe.expect(`DELETE neutron/ports/${id}`, 204);
      expect(cloud.harm).toEqual([expect.stringContaining(primary.id)]);
    }));
});
