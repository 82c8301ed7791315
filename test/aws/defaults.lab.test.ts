// What the manual's own commands must not lose, miss or cut off.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RDS } from "@aws-sdk/client-rds";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runCli } from "../support/cli.ts";
import { EVERYTHING, type Moto, motoRegion, STOCK_IMAGE, unique } from "./moto.ts";

const REGION = "ap-northeast-2";
let moto: Moto;

beforeAll(async () => {
  moto = await motoRegion(REGION);
});
afterAll(() => moto.close());

const volume = async () => (await moto.ec2.createVolume({ Size: 1, AvailabilityZone: `${REGION}a` })).VolumeId!;
const existing = async (...ids: string[]) => (await moto.inventory()).filter((id) => ids.includes(id));
const snapshotsOf = async (id: string) =>
  (await moto.ec2.describeSnapshots({ Filters: [{ Name: "volume-id", Values: [id] }] })).Snapshots!;

it("goes by a Terraform state's account and region, not the shell's, and takes its final snapshot", async () => {
  const [disk, ip] = [await volume(), (await moto.ec2.allocateAddress({ Domain: "vpc" })).AllocationId!];
  const applyAs = (account: string) => {
    const resources = Object.entries({
      aws_ebs_volume: { id: disk, arn: `arn:aws:ec2:${REGION}:${account}:volume/${disk}`, final_snapshot: true },
      aws_eip: { id: ip },
    }).map(([type, attributes]) => ({
      mode: "managed",
      type,
      name: "a",
      provider: "aws",
      instances: [{ attributes }],
    }));
    const dir = moto.stateDir();
    writeFileSync(join(dir, "state.json"), JSON.stringify({ version: 4, resources }));
    const args = ["apply", "--from-terraform", join(dir, "state.json"), "--yes", "--state-dir", dir];
    return runCli(args, { ...moto.env, AWS_REGION: "us-west-1" });
  };
  expect([(await applyAs("210987654321")).code, await existing(disk, ip)]).toEqual([4, [ip, disk]]);
  expect([(await applyAs("123456789012")).code, await existing(disk, ip)]).toEqual([0, []]);
  expect(await snapshotsOf(disk)).toHaveLength(1);
});

it("empties an Auto Scaling group without force, past scale-in protection and a warm pool", async () => {
  const { ec2, scaling } = moto;
  const { VpcId, subnets } = await moto.network();
  const AutoScalingGroupName = unique("group");
  const LaunchTemplateData = { ImageId: STOCK_IMAGE, InstanceType: "t3.micro" } as const;
  const { LaunchTemplate } = await ec2.createLaunchTemplate({ LaunchTemplateName: unique("lt"), LaunchTemplateData });
  const { LaunchTemplateId } = LaunchTemplate!;
  const size = { MinSize: 2, MaxSize: 2, VPCZoneIdentifier: subnets[0] };
  await scaling.createAutoScalingGroup({ AutoScalingGroupName, LaunchTemplate: { LaunchTemplateId }, ...size });
  await scaling.putWarmPool({ AutoScalingGroupName });
  const { AutoScalingGroups } = await scaling.describeAutoScalingGroups({
    AutoScalingGroupNames: [AutoScalingGroupName],
  });
  const members = AutoScalingGroups![0]!.Instances!.map(({ InstanceId }) => InstanceId!);
  await scaling.setInstanceProtection({ AutoScalingGroupName, InstanceIds: [members[0]!], ProtectedFromScaleIn: true });
  await moto.tearDown(VpcId, LaunchTemplateId!, ...EVERYTHING);
  expect(await existing(AutoScalingGroupName, ...members)).toEqual([]);
  expect(moto.wire.sent.filter((fields) => fields.has("ForceDelete"))).toEqual([]);
});

it("cancels a spot request and revokes a rule for an address range, when they are named", async () => {
  const { ec2 } = moto;
  const { VpcId, subnets } = await moto.network();
  const GroupId = await moto.group(VpcId);
  const range = { IpProtocol: "tcp", FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: "10.0.0.0/8" }] };
  const [rule] = (await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [range] })).SecurityGroupRules!;
  const LaunchSpecification = { ImageId: STOCK_IMAGE, SubnetId: subnets[0] };
  const { SpotInstanceRequests } = await ec2.requestSpotInstances({ Type: "persistent", LaunchSpecification });
  await moto.apply(SpotInstanceRequests![0]!.SpotInstanceRequestId!, rule!.SecurityGroupRuleId!);
  expect((await ec2.describeSpotInstanceRequests({})).SpotInstanceRequests).toEqual([]);
  expect((await ec2.describeSecurityGroups({ GroupIds: [GroupId] })).SecurityGroups![0]!.IpPermissions).toEqual([]);
  await moto.apply(VpcId, ...EVERYTHING);
});

it("keeps a cluster's claim disk and its Velero snapshot, until data is included", async () => {
  const key = `kubernetes.io/cluster/${unique("blue")}`;
  const [claimed, plain] = [await volume(), await volume()];
  const backup = (await moto.ec2.createSnapshot({ VolumeId: claimed })).SnapshotId!;
  await moto.tag([claimed, plain, backup], { [key]: "owned" });
  await moto.tag([claimed], { "kubernetes.io/created-for/pvc/name": "data" });
  await moto.tag([backup], { "velero.io/backup": "nightly" });
  await moto.apply("aws", "--tag", `${key}=owned`);
  expect([await existing(claimed, plain), (await snapshotsOf(claimed)).length]).toEqual([[claimed], 1]);
  await moto.apply("aws", "--tag", `${key}=owned`, "--include", "data");
  expect([await existing(claimed), await snapshotsOf(claimed)]).toEqual([[], []]);
});

it("leaves the main table's route and the gateway to a machine that is protected after the plan", async () => {
  const { ec2 } = moto;
  const { VpcId, subnets } = await moto.network();
  const InternetGatewayId = (await ec2.createInternetGateway({})).InternetGateway!.InternetGatewayId!;
  await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  const mainTable = async () =>
    (await ec2.describeRouteTables({ Filters: [{ Name: "vpc-id", Values: [VpcId] }] })).RouteTables![0]!;
  const { RouteTableId } = await mainTable();
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: "0.0.0.0/0", GatewayId: InternetGatewayId });
  const { instance } = await moto.machine(subnets[0], undefined, false);
  const dir = moto.stateDir();
  await moto.cli("plan", VpcId, ...EVERYTHING, "--out", join(dir, "plan.json"), "--state-dir", dir);
  await moto.tag([instance], { "teardown-protect": "" });
  expect((await moto.cli("apply", join(dir, "plan.json"), "--state-dir", dir)).code).toBe(3);
  expect((await mainTable()).Routes!.map(({ GatewayId }) => GatewayId)).toContain(InternetGatewayId);
  const { InternetGateways } = await ec2.describeInternetGateways({ InternetGatewayIds: [InternetGatewayId] });
  expect(InternetGateways![0]!.Attachments).toHaveLength(1);
  expect((await moto.plan(`aws:route/${RouteTableId}/0.0.0.0/0`)).code).toBe(4);
  await ec2.deleteTags({ Resources: [instance], Tags: [{ Key: "teardown-protect" }] });
  await moto.apply(VpcId, ...EVERYTHING);
});

it("ends a fleet with its instance, and holds what a launch configuration or another account launches from", async () => {
  const { ec2, scaling } = moto;
  const name = unique("fleet");
  const [SubnetId] = (await moto.network()).subnets;
  const LaunchTemplateData = { ImageId: STOCK_IMAGE, InstanceType: "t3.micro" as const };
  const { LaunchTemplateId } = (await ec2.createLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData }))
    .LaunchTemplate!;
  const FleetId = (
    await ec2.createFleet({
      Type: "maintain",
      LaunchTemplateConfigs: [
        { LaunchTemplateSpecification: { LaunchTemplateId, Version: "1" }, Overrides: [{ SubnetId }] },
      ],
      TargetCapacitySpecification: {
        TotalTargetCapacity: 1,
        OnDemandTargetCapacity: 1,
        SpotTargetCapacity: 0,
        DefaultTargetCapacityType: "on-demand",
      },
    })
  ).FleetId!;
  const InstanceId = (await ec2.describeFleetInstances({ FleetId })).ActiveInstances![0]!.InstanceId!;
  // EC2 writes this tag itself, and moto does not.
  await moto.tag([InstanceId], { "aws:ec2:fleet-id": FleetId });
  const ImageId = (await ec2.createImage({ InstanceId, Name: name })).ImageId!;
  expect((await moto.plan(LaunchTemplateId!)).blockers).toMatchObject([{ heldBy: expect.stringContaining(FleetId) }]);
  await moto.apply(FleetId);
  expect(await existing(InstanceId)).toEqual([]);
  expect((await ec2.describeFleets({ FleetIds: [FleetId] })).Fleets![0]!.FleetState).toMatch(/^deleted/);

  await moto.tag([ImageId], { stack: name });
  await ec2.modifyImageAttribute({ ImageId, LaunchPermission: { Add: [{ UserId: "210987654321" }] } });
  expect((await moto.plan("aws:image", "--tag", `stack=${name}`)).left).toMatchObject([{ code: "shared" }]);
  await scaling.createLaunchConfiguration({ LaunchConfigurationName: name, ImageId, InstanceType: "t3.micro" });
  await scaling.createAutoScalingGroup({
    AutoScalingGroupName: name,
    LaunchConfigurationName: name,
    MinSize: 0,
    MaxSize: 1,
    VPCZoneIdentifier: SubnetId,
  });
  expect((await moto.plan(ImageId)).blockers).toMatchObject([{ heldBy: expect.stringContaining(name) }]);
});

it("leaves a shared or public snapshot to a filter, deletes it when named, and sees a stock image", async () => {
  const [disk, stack] = [await volume(), unique("stack")];
  const ids: string[] = [];
  for (const grant of [{ UserIds: ["210987654321"] }, { GroupNames: ["all"] }, undefined]) {
    const SnapshotId = (await moto.ec2.createSnapshot({ VolumeId: disk })).SnapshotId!;
    const adding = { SnapshotId, Attribute: "createVolumePermission", OperationType: "add" } as const;
    if (grant) await moto.ec2.modifySnapshotAttribute({ ...adding, ...grant });
    ids.push(SnapshotId);
  }
  await moto.tag(ids, { stack });
  const { code } = await moto.cli("apply", "aws", "--tag", `stack=${stack}`, "--yes", "--state-dir", moto.stateDir());
  const shared = ids.slice(0, 2);
  expect([code, (await snapshotsOf(disk)).map(({ SnapshotId }) => SnapshotId)]).toEqual([3, shared]);
  await moto.apply(...shared);
  expect(await snapshotsOf(disk)).toEqual([]);
  expect((await moto.plan(STOCK_IMAGE)).blockers).toMatchObject([{ code: "foreign" }]);
});

it("sees stop protection, and keeps the route of one of 41 machines that is locked in mid-run", async () => {
  const { ec2, wire } = moto;
  const { VpcId, subnets } = await moto.network();
  const InternetGatewayId = (await ec2.createInternetGateway({})).InternetGateway!.InternetGatewayId!;
  await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  const table = async () =>
    (await ec2.describeRouteTables({ Filters: [{ Name: "vpc-id", Values: [VpcId] }] })).RouteTables![0]!;
  const { RouteTableId } = await table();
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: "0.0.0.0/0", GatewayId: InternetGatewayId });
  const launch = { ImageId: STOCK_IMAGE, MinCount: 41, MaxCount: 41, SubnetId: subnets[0] };
  const ids = (await ec2.runInstances(launch)).Instances!.map(({ InstanceId }) => InstanceId!);
  const InstanceId = ids[0]!;
  const request = [...ids, `aws:route/${RouteTableId}/0.0.0.0/0`, "--api-share", "1"];
  await ec2.modifyInstanceAttribute({ InstanceId, DisableApiStop: { Value: true } });
  expect((await moto.plan(InstanceId)).blockers).toMatchObject([{ reason: "it has stop protection" }]);
  await ec2.modifyInstanceAttribute({ InstanceId, DisableApiStop: { Value: false } });
  // The first such call is a dry run, which comes after the plan.
  let locking: Promise<unknown> | undefined;
  wire.interfere = async (action) => {
    if (/^(Terminate|Create|Delete)/.test(action))
      locking ??= ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
    await locking;
    return "pass" as const;
  };
  const { code } = await moto.cli("apply", ...request, "--yes", "--state-dir", moto.stateDir());
  wire.interfere = () => "pass";
  expect([code, await existing(...ids)]).toEqual([3, [InstanceId]]);
  expect((await table()).Routes!.map(({ GatewayId }) => GatewayId)).toContain(InternetGatewayId);
});

it("names a database's final snapshot as its Terraform state does", async () => {
  const rds = new RDS(moto.config);
  const [identifier, name] = [unique("shop"), unique("final")];
  const size = { DBInstanceClass: "db.t3.micro", AllocatedStorage: 10 };
  const { DBInstance } = await rds.createDBInstance({ DBInstanceIdentifier: identifier, Engine: "postgres", ...size });
  const attributes = { identifier, arn: DBInstance!.DBInstanceArn, final_snapshot_identifier: name };
  const resources = [{ mode: "managed", type: "aws_db_instance", name: "a", instances: [{ attributes }] }];
  const state = join(moto.stateDir(), "state.json");
  writeFileSync(state, JSON.stringify({ version: 4, resources }));
  await moto.apply("--from-terraform", state, "--include", "data");
  const { DBSnapshots } = await rds.describeDBSnapshots({ DBSnapshotIdentifier: name });
  expect(DBSnapshots).toMatchObject([{ DBInstanceIdentifier: identifier }]);
  await expect(rds.describeDBInstances({ DBInstanceIdentifier: identifier })).rejects.toThrow(/not found/);
});
