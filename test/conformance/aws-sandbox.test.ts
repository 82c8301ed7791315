// What moto cannot show: mounts, other accounts and services, rate limits and faults.
import { expect, test } from "vitest";
import type { Fault } from "../../sandbox/core/wire.ts";
import { outcome, where } from "./aws/account.ts";
import { sandboxAccount } from "./aws/sandbox.ts";

test("a mounted volume stays busy until it is forced, which is harm", async () => {
  const { aws, build, ec2, account } = sandboxAccount();
  const InstanceId = build.instance();
  const VolumeId = build.volume({ instance: InstanceId, mounted: true, forcesIgnored: 1 });
  const detach = async (Force: boolean) => {
    await ec2.detachVolume({ VolumeId, InstanceId, Force });
    await account.settle();
    return (await ec2.describeVolumes({ VolumeIds: [VolumeId] })).Volumes![0]!.Attachments![0]?.State;
  };
  expect([await detach(false), await detach(true), [...aws.harm]]).toEqual(["busy", "busy", []]);
  expect(await detach(true)).toBeUndefined();
  expect(aws.harm).toEqual([expect.stringContaining(VolumeId)]);
});

test("stopping the instance completes a busy detach without harm", async () => {
  const { aws, build, ec2, account } = sandboxAccount();
  const instance = build.instance();
  const VolumeId = build.volume({ instance, mounted: true });
  await ec2.detachVolume({ VolumeId });
  await account.settle();
  await ec2.stopInstances({ InstanceIds: [instance] });
  await account.settle();
  expect([await account.volumeState(VolumeId), aws.harm]).toEqual(["available", []]);
});

test("a disk that a cluster attached is seen, and can be detached, through the API", async () => {
  const { aws, ec2, account } = sandboxAccount();
  const { infrastructure } = aws;
  const [machine, VolumeId] = [infrastructure.createMachine("node"), infrastructure.createDisk("claim", 1)];
  infrastructure.attachDisk(VolumeId, machine);
  expect(await account.volumeState(VolumeId)).toBe("in-use");
  await ec2.detachVolume({ VolumeId });
  await account.settle();
  expect(infrastructure.attachedTo(VolumeId)).toEqual([]);
});

test("a shared volume is detached by instance, and its last instance decides whether it dies", async () => {
  const { build, ec2, account } = sandboxAccount();
  const [first, last] = [build.instance(), build.instance()];
  const VolumeId = build.volume({ multiAttach: true, instance: first, deleteOnTermination: true });
  build.attachVolume(VolumeId, last, { deleteOnTermination: true });
  expect(await outcome(ec2.detachVolume({ VolumeId }))).toBe("InvalidParameterCombination");
  const states = [];
  for (const id of [first, last]) {
    await ec2.terminateInstances({ InstanceIds: [id] });
    await account.settle();
    states.push(await account.volumeState(VolumeId));
  }
  expect(states).toEqual(["in-use", "absent"]);
});

test("a terminated instance is no item, and is listed for an hour", async () => {
  const { aws, build, ec2, clock } = sandboxAccount();
  const id = build.instance();
  build.terminate(id);
  expect(aws.items().filter((item) => item.address.includes(id))).toEqual([]);
  await clock.advance(3_599_000);
  expect(await outcome(ec2.describeInstances({ InstanceIds: [id] }))).toBe("ok");
  await clock.advance(1000);
  expect(await outcome(ec2.describeInstances({ InstanceIds: [id] }))).toBe("InvalidInstanceID.NotFound");
});

test("what a service holds, or another account shares, refuses changes", async () => {
  const { aws, build, ec2, world } = sandboxAccount();
  const subnet = build.sharedSubnet();
  const held = aws.state.interfaces.need(build.serviceInterface({ service: "lambda", subnet }));
  const AllocationId = build.address();
  build.natGateway({ subnet, address: AllocationId });
  const theirs = build.subnet({ vpc: build.vpc({ ownerId: "210987654321" }) });
  const before = aws.items();
  expect([
    await outcome(ec2.detachNetworkInterface({ AttachmentId: held.attachment!.id, Force: true })),
    await outcome(ec2.releaseAddress({ AllocationId })),
    await outcome(ec2.deleteSubnet({ SubnetId: theirs })),
  ]).toEqual(["OperationNotPermitted", "AuthFailure", "UnauthorizedOperation"]);
  expect(aws.items()).toEqual(before);
  expect(world.wire.log.map((call) => [call.outcome, call.targets])).toEqual(
    [held.id, AllocationId, theirs].map((id) => ["refused", [id]]),
  );
});

test("a default VPC lets an address in use be released, which is harm", async () => {
  const { aws, build, ec2 } = sandboxAccount();
  const on = build.instance({ subnet: build.subnet({ vpc: build.vpc({ isDefault: true }) }) });
  const AllocationId = build.address({ on });
  await ec2.releaseAddress({ AllocationId });
  expect(aws.harm).toEqual([expect.stringContaining(AllocationId)]);
});

test("each action has one bucket for all callers, which refills", async () => {
  const { aws, build, ec2, clock, world } = sandboxAccount();
  const VolumeId = build.volume();
  expect(Array.from({ length: 101 }, () => aws.spend("DeleteVolume")).indexOf(false)).toBe(100);
  await expect(ec2.deleteVolume({ VolumeId })).rejects.toMatchObject({
    name: "RequestLimitExceeded",
    $metadata: { httpStatusCode: 503 },
  });
  expect(world.wire.log.at(-1)!.outcome).toBe("throttled");
  expect(aws.spend("DetachVolume")).toBe(true);
  await clock.advance(200);
  expect([await outcome(ec2.deleteVolume({ VolumeId })), aws.spend("DeleteVolume")]).toEqual(["ok", false]);
  expect([600, 600, 400].map((instances) => aws.spend("TerminateInstances", { instances }))).toEqual([
    true,
    false,
    true,
  ]);
});

test("a dry run reveals a missing permission", async () => {
  const { aws, build, ec2 } = sandboxAccount();
  aws.denied.add("DeleteVolume");
  expect(await outcome(ec2.deleteVolume({ VolumeId: build.volume(), DryRun: true }))).toBe("UnauthorizedOperation");
});

test.each<[Fault, string, string, string]>([
  ["throttle", "RequestLimitExceeded", "Throttling", "available"],
  ["server-error", "HTTP 500", "HTTP 500", "available"],
  ["forbidden", "UnauthorizedOperation", "AccessDenied", "available"],
  ["expired-token", "RequestExpired", "ExpiredToken", "available"],
  ["lost-reply", "Error", "Error", "deleting"],
])("the fault %s is told in each API's own words", async (fault, fromEc2, fromSts, state) => {
  const { build, ec2, account, world } = sandboxAccount();
  const VolumeId = build.volume();
  world.wire.faults = () => fault;
  const errors = [await outcome(ec2.deleteVolume({ VolumeId })), await outcome(account.sts.getCallerIdentity({}))];
  world.wire.faults = undefined;
  expect([...errors, await account.volumeState(VolumeId)]).toEqual([fromEc2, fromSts, state]);
});

test("a list can be stale, omit a row, or lose one between pages", async () => {
  const { build, ec2, world } = sandboxAccount();
  for (let count = 0; count < 8; count++) build.volume();
  const read = async (fault?: Fault, paging = {}) => {
    world.wire.faults = () => fault;
    return ec2.describeVolumes({ ...where("status", "available"), ...paging });
  };
  await read();
  build.volume();
  expect((await read("stale")).Volumes).toHaveLength(8);
  const { NextToken } = await read("shift", { MaxResults: 5 });
  expect((await read("shift", { MaxResults: 5, NextToken })).Volumes).toHaveLength(3);
  expect((await read("omit")).Volumes).toHaveLength(8);
  expect((await read()).Volumes).toHaveLength(9);
});

test("a request sees only the region that it is signed for", async () => {
  const { aws, ec2 } = sandboxAccount();
  const VolumeId = aws.buildIn("us-east-1").volume();
  expect(await outcome(ec2.deleteVolume({ VolumeId }))).toBe("InvalidVolume.NotFound");
  expect(aws.items().map((item) => item.address)).toEqual([`aws@us-east-1:volume/${VolumeId}`]);
});

test("another account's request to peer is rejected, not deleted", async () => {
  const { aws, build, ec2 } = sandboxAccount();
  const id = build.peering({ vpc: "vpc-0123456789abcdef0", ownerId: "210987654321", peer: build.vpc(), pending: true });
  expect(await outcome(ec2.deleteVpcPeeringConnection({ VpcPeeringConnectionId: id }))).toBe("OperationNotPermitted");
  await ec2.rejectVpcPeeringConnection({ VpcPeeringConnectionId: id });
  expect(aws.items().map((item) => item.uid)).not.toContain(id);
});
