import { expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import type { World } from "../../sandbox/core/world.ts";
import { AwsSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import type { RunEvent } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

const MACHINES = {
  aws(world: World) {
    const cloud = new AwsSandbox(world);
    const instance = cloud.build.instance();
    const disk = cloud.build.volume({ instance, deleteOnTermination: true });
    const save = () => {
      const row = cloud.state.volumes.need(disk);
      const attachments = row.attachments.map((each) => ({ ...each, deleteOnTermination: false }));
      cloud.state.volumes.update(row, { attachments });
    };
    return { cloud, target: instance, disk, save };
  },
  openstack(world: World) {
    const cloud = new OpenStackSandbox(world);
    const [server, volume] = [cloud.build.server(), cloud.build.volume()];
    const attachment = cloud.build.attach(volume, server, { deleteOnTermination: true });
    const save = () => cloud.state.attachments.update(attachment, { deleteOnTermination: false });
    return { cloud, target: `openstack:server/${server.id}`, disk: volume.id, save };
  },
};

async function planned(provider: keyof typeof MACHINES) {
  const world = virtualWorld();
  const { cloud, target, disk, save } = MACHINES[provider](world);
  const engine = engineOn(world, [cloud], [aws(), openstack()]);
  const request = { targets: [target] };
  const hasDisk = () => engine.addresses().some((address) => address.endsWith(`:volume/${disk}`));
  return { ...engine, request, made: await engine.plan(request), disk, save, hasDisk };
}

test.each(["aws", "openstack"] as const)("%s: a disk saved after the plan outlives the next run too", async (name) => {
  const { made, save, apply, run, request, hasDisk } = await planned(name);
  save();
  expect((await apply(made)).stuck).toMatchObject([{ code: "no-longer-a-part" }]);
  expect([(await run(request)).result.outcome, hasDisk()]).toEqual(["done", true]);
});

test.each(["aws", "openstack"] as const)("%s: a disk saved during the run stops its machine", async (name) => {
  const { made, save, apply, disk, hasDisk } = await planned(name);
  const onEvent = (event: RunEvent) =>
    event.type === "step-done" && event.goal === "marked" && event.address.endsWith(disk) && save();
  expect((await apply(made, { onEvent })).stuck).toMatchObject([{ code: "no-longer-a-part" }]);
  expect(hasDisk()).toBe(true);
});
