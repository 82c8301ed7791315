import { expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { AwsSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import type { RunEvent } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

function volumeOn(provider: string) {
  const world = virtualWorld();
  const [ec2, cinder] = [new AwsSandbox(world), new OpenStackSandbox(world)];
  const id = provider === "aws" ? ec2.build.volume() : cinder.build.volume().id;
  const request = { targets: [`${provider}:volume/${id}`], snapshotFirst: true };
  return { ...engineOn(world, [ec2, cinder], [aws(), openstack()]), cinder, id, request };
}

test.each(["aws", "openstack"])("%s: a run resumed while the volume is deleting asks for no copy", async (provider) => {
  const { run, request, refusedCalls } = volumeOn(provider);
  const stop = new AbortController();
  const onEvent = (event: RunEvent) =>
    event.type === "request" && /DELETE|DeleteVolume/.test(event.request) && stop.abort();
  await run(request, { signal: stop.signal, onEvent });
  const { plan, result } = await run(request);
  expect(plan.steps.map(({ goal }) => goal)).toContain("snapshotted");
  expect([result.outcome, refusedCalls()]).toEqual(["done", []]);
});

test("a volume that was backed up and then failed to delete can be forced, hours later", async () => {
  const { run, request, cinder, clock, id } = volumeOn("openstack@sandbox-admin");
  cinder.state.failing.add(`delete ${id}`);
  expect((await run(request)).result.stuck).toMatchObject([{ code: "volume-error-deleting" }]);
  cinder.state.failing.clear();
  await clock.advance(3 * 3_600_000);
  expect((await run({ ...request, force: true })).result.outcome).toBe("done");
  expect([cinder.state.volumes.has(id), cinder.state.backups.where("volume_id", id).length]).toEqual([false, 1]);
});

test("a volume that failed to delete and has no backup is reported at once, and never forced", async () => {
  const { run, request, cinder, id, refusedCalls } = volumeOn("openstack@sandbox-admin");
  cinder.state.failing.add(`delete ${id}`);
  await run({ targets: request.targets });
  cinder.state.failing.clear();
  expect((await run({ ...request, force: true })).result.stuck).toMatchObject([{ code: "cannot-snapshot" }]);
  expect([cinder.state.volumes.has(id), refusedCalls()]).toEqual([true, []]);
});

test("a volume that someone else deletes first is reported as not copied", async () => {
  const { plan, apply, run, request, id } = volumeOn("openstack");
  const planned = await plan(request);
  await run({ targets: request.targets });
  const warnings: string[] = [];
  await apply(planned, { onEvent: (event) => void (event.type === "warning" && warnings.push(event.message)) });
  expect(warnings).toEqual([expect.stringContaining(`${id} is already gone, so this run has taken no snapshot`)]);
});
