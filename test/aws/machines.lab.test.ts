import { afterAll, beforeAll, expect, it } from "vitest";
import { startCli } from "../support/cli.ts";
import { EVERYTHING, type Moto, motoRegion, unique } from "./moto.ts";

let moto: Moto;
let network: Awaited<ReturnType<Moto["network"]>>;
const loose: string[] = [];

async function machine() {
  const made = await moto.machine(network.subnets[0]);
  loose.push(made.root, made.data, made.ip);
  return made;
}

beforeAll(async () => {
  moto = await motoRegion("eu-north-1");
  network = await moto.network();
  await machine();
});

afterAll(async () => {
  await moto.apply(network.VpcId, ...loose, ...EVERYTHING).finally(moto.close);
});

const snapshotsOf = async (volume: string) =>
  (await moto.ec2.describeSnapshots({ Filters: [{ Name: "volume-id", Values: [volume] }] })).Snapshots!;

it("deletes a machine and its interfaces, and frees its data volume and address", async () => {
  const { instance, primary, nic, root, data, ip } = await machine();
  const left = await moto.tearDown(instance);
  expect([instance, primary, nic, root, data, ip].filter((id) => left.includes(id))).toEqual([data, ip]);
  expect((await moto.ec2.describeVolumes({ VolumeIds: [data] })).Volumes).toMatchObject([{ State: "available" }]);
  expect((await moto.ec2.describeAddresses({ AllocationIds: [ip] })).Addresses![0]!.AssociationId).toBeFalsy();
  await moto.apply(instance);
});

it("takes what is included, and saves a root volume that is kept", async () => {
  const { instance, root, data, ip } = await machine();
  await moto.ec2.createSnapshot({ VolumeId: data });
  const left = await moto.tearDown(instance, "--include", "volumes,addresses,snapshots", "--keep", root);
  expect([root, data, ip].filter((id) => left.includes(id))).toEqual([root]);
  expect(await snapshotsOf(data)).toEqual([]);
});

it("refuses a live machine's primary interface and root volume, but detaches its others", async () => {
  const { instance, primary, nic, root, data } = await machine();
  for (const part of [primary, root]) expect((await moto.plan(part)).code).toBe(4);
  const left = await moto.tearDown(data, nic, "--snapshot-first");
  expect([instance, data, nic].filter((id) => left.includes(id))).toEqual([instance]);
  const [copy, ...more] = await snapshotsOf(data);
  expect([copy?.State, more]).toEqual(["completed", []]);
  await moto.ec2.deleteSnapshot({ SnapshotId: copy!.SnapshotId });
});

it("finishes the interfaces after a kill, with no journal", async () => {
  const { instance, primary, nic } = await machine();
  const run = startCli(["apply", instance, "--yes", "--state-dir", moto.stateDir()], moto.env);
  moto.wire.interfere = (action) => {
    if (action !== "DeleteNetworkInterface" || moto.wire.sent.at(-1)!.has("DryRun")) return "pass";
    run.child.kill("SIGKILL");
    return "fail";
  };
  await run.finished;
  moto.wire.interfere = () => "pass";
  const remaining = async () => (await moto.inventory()).filter((id) => [instance, primary, nic].includes(id));
  expect(await remaining()).toEqual([primary, nic].sort());
  await moto.apply(instance);
  expect(await remaining()).toEqual([]);
});

it("explains termination protection, and lifts it with --unlock", async () => {
  const { instance } = await machine();
  await moto.ec2.modifyInstanceAttribute({ InstanceId: instance, DisableApiTermination: { Value: true } });
  moto.wire.sent.length = 0;
  expect((await moto.cli("explain", instance)).stdout).toMatch(/termination protection[\s\S]*--unlock/);
  expect(moto.wire.sent.filter(moto.isChange)).toEqual([]);
  expect(await moto.tearDown(instance, "--unlock")).not.toContain(instance);
});

it("deletes an image and then its snapshot", async () => {
  const { instance } = await machine();
  const { ImageId } = await moto.ec2.createImage({ InstanceId: instance, Name: unique("image") });
  const [image] = (await moto.ec2.describeImages({ ImageIds: [ImageId!] })).Images!;
  const snapshot = image!.BlockDeviceMappings![0]!.Ebs!.SnapshotId!;
  await moto.apply(ImageId!, "--include", "snapshots");
  await expect(moto.ec2.describeSnapshots({ SnapshotIds: [snapshot] })).rejects.toMatchObject({
    name: "InvalidSnapshot.NotFound",
  });
  expect((await moto.ec2.describeImages({ Filters: [{ Name: "image-id", Values: [ImageId!] }] })).Images).toEqual([]);
});

it("scan finds planted leaks, and nothing of a healthy machine", async () => {
  const [healthy, dead] = [await machine(), await machine()];
  await moto.ec2.terminateInstances({ InstanceIds: [dead.instance] });
  const ip = (await moto.ec2.allocateAddress({ Domain: "vpc" })).AllocationId!;
  loose.push(ip);
  const { stdout } = await moto.cli("scan", "aws", "--stale-after", "0", "--json");
  const { leaks, incomplete } = JSON.parse(stdout);
  expect(incomplete).toEqual([]);
  const found = leaks.map(({ address }: { address: string }) => address.split("/")[1]);
  expect(found).toEqual(expect.arrayContaining([dead.nic, dead.data, ip]));
  expect(Object.values(healthy).filter((id) => found.includes(id))).toEqual([]);
});

it("leaves the data volume of a stopped instance that is protected after the plan", async () => {
  const { subnets } = await moto.network();
  const { instance, data } = await moto.machine(subnets[0], undefined, false);
  await moto.ec2.stopInstances({ InstanceIds: [instance] });
  const dir = moto.stateDir();
  await moto.cli("plan", data, "--out", `${dir}/plan.json`, "--state-dir", dir);
  await moto.tag([instance], { "teardown-protect": "" });
  expect((await moto.cli("apply", `${dir}/plan.json`, "--state-dir", dir)).code).toBe(3);
  const { Volumes } = await moto.ec2.describeVolumes({ VolumeIds: [data] });
  expect(Volumes![0]!.Attachments).toMatchObject([{ InstanceId: instance }]);
});
