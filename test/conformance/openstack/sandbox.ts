import { connectInProcess } from "../../../sandbox/core/in-process.ts";
import { VirtualClock } from "../../../sandbox/core/virtual-clock.ts";
import { World } from "../../../sandbox/core/world.ts";
import { PASSWORD } from "../../../sandbox/openstack/api/keystone.ts";
import { type OpenStackOptions, OpenStackSandbox } from "../../../sandbox/openstack/index.ts";
import { sleep } from "../../../src/model/clock.ts";
import { Probe } from "./probe.ts";

/** Runs the steps against a fresh sandbox, on a virtual clock. */
export function inSandbox(
  steps: (probe: Probe, cloud: OpenStackSandbox, world: World) => Promise<void>,
  options?: OpenStackOptions,
): Promise<void> {
  const clock = new VirtualClock();
  const world = new World(clock);
  const cloud = new OpenStackSandbox(world, options);
  const probe = new Probe({
    authUrl: "https://openstack.invalid:8443/identity/v3",
    password: PASSWORD,
    users: { member: "sandbox", other: "sandbox-other", admin: "sandbox-admin" },
    stock: "sandbox",
    http: connectInProcess(world, [cloud]).transport.http,
    pause: () => sleep(clock, 1000),
    breakDriver: async (_, resource, step) => cloud.fail(step, resource),
  });
  return clock.run(probe.run(() => steps(probe, cloud, world)));
}
