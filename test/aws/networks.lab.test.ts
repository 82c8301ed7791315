import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { seededRandom } from "../../sandbox/core/random.ts";
import { EVERYTHING, type Moto, motoRegion, STOCK_IMAGE, unique } from "./moto.ts";

const REGION = "ca-central-1";
let moto: Moto;

beforeAll(async () => {
  moto = await motoRegion(REGION);
});
afterEach(() => {
  moto.wire.interfere = () => "pass";
});
afterAll(() => moto.close());

/** The stack of bench/peers/terraform-baseline.sh, and the state that Terraform would hold for it. */
async function baseline(machines: number) {
  const { ec2 } = moto;
  const { VpcId, subnets } = await moto.network();
  const gateway = (await ec2.createInternetGateway({})).InternetGateway!.InternetGatewayId!;
  await ec2.attachInternetGateway({ InternetGatewayId: gateway, VpcId });
  const RouteTableId = (await ec2.createRouteTable({ VpcId })).RouteTable!.RouteTableId!;
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: "0.0.0.0/0", GatewayId: gateway });
  for (const SubnetId of subnets) await ec2.associateRouteTable({ RouteTableId, SubnetId });
  const groups = [await moto.group(VpcId), await moto.group(VpcId)];
  for (const [at, GroupId] of groups.entries()) {
    const peer = { IpProtocol: "tcp", FromPort: 443, ToPort: 443, UserIdGroupPairs: [{ GroupId: groups[1 - at] }] };
    await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [peer] });
  }
  const made = [];
  for (let at = 0; at < machines; at++) made.push(await moto.machine(subnets[at % 2]!, [groups[0]!]));
  const resources = Object.entries({
    aws_vpc: [VpcId],
    aws_subnet: subnets,
    aws_internet_gateway: [gateway],
    aws_route_table: [RouteTableId],
    aws_security_group: groups,
    aws_instance: made.map(({ instance }) => instance),
    aws_network_interface: made.map(({ nic }) => nic),
    aws_ebs_volume: made.map(({ data }) => data),
    aws_eip: made.map(({ ip }) => ip),
  }).map(([type, ids]) => ({
    mode: "managed",
    type,
    name: "each",
    provider: 'provider["registry.terraform.io/hashicorp/aws"]',
    instances: ids.map((id, index_key) => ({ index_key, attributes: { id, region: REGION } })),
  }));
  return { VpcId, subnets, groups, made, state: { version: 4, terraform_version: "1.15.5", resources } };
}

it("refuses a busy VPC without --cascade, and empties it in one run with it", async () => {
  const { ec2, elb, elbv2, scaling } = moto;
  const before = await moto.inventory();
  const { VpcId, subnets, groups, made } = await baseline(1);
  const { AllocationId } = await ec2.allocateAddress({ Domain: "vpc" });
  const { NatGateway } = await ec2.createNatGateway({ SubnetId: subnets[0], AllocationId });
  const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable!;
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: "0.0.0.0/0", NatGatewayId: NatGateway!.NatGatewayId });
  const ServiceName = `com.amazonaws.${REGION}.sts`;
  await ec2.createVpcEndpoint({
    VpcId,
    ServiceName,
    VpcEndpointType: "Interface",
    SubnetIds: subnets,
    SecurityGroupIds: groups,
  });
  await ec2.createEgressOnlyInternetGateway({ VpcId });
  await ec2.createNetworkAcl({ VpcId });
  const peer = (await ec2.createVpc({ CidrBlock: "10.1.0.0/16" })).Vpc!.VpcId!;
  const { VpcPeeringConnection } = await ec2.createVpcPeeringConnection({ VpcId, PeerVpcId: peer });
  await ec2.acceptVpcPeeringConnection({ VpcPeeringConnectionId: VpcPeeringConnection!.VpcPeeringConnectionId });
  const { DhcpOptions } = await ec2.createDhcpOptions({
    DhcpConfigurations: [{ Key: "domain-name", Values: ["test"] }],
  });
  await ec2.associateDhcpOptions({ VpcId, DhcpOptionsId: DhcpOptions!.DhcpOptionsId });

  const name = unique("web");
  const Listeners = [{ Protocol: "tcp", LoadBalancerPort: 80, InstancePort: 80 }];
  await elb.createLoadBalancer({ LoadBalancerName: name, Listeners, Subnets: subnets, SecurityGroups: groups });
  const [balancer] = (await elbv2.createLoadBalancer({ Name: name, Subnets: subnets, SecurityGroups: groups }))
    .LoadBalancers!;
  const [targets] = (await elbv2.createTargetGroup({ Name: name, VpcId, Protocol: "HTTP", Port: 80 })).TargetGroups!;
  await elbv2.createListener({
    LoadBalancerArn: balancer!.LoadBalancerArn,
    Protocol: "HTTP",
    Port: 80,
    DefaultActions: [{ Type: "forward", TargetGroupArn: targets!.TargetGroupArn }],
  });
  const LaunchTemplateData = { ImageId: STOCK_IMAGE, InstanceType: "t3.small" as const };
  await ec2.createLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData });
  await ec2.createKeyPair({ KeyName: name, KeyType: "ed25519" });
  await scaling.createAutoScalingGroup({
    AutoScalingGroupName: name,
    MinSize: 2,
    MaxSize: 2,
    LaunchTemplate: { LaunchTemplateName: name, Version: "1" },
    VPCZoneIdentifier: subnets.join(),
  });

  const refused = await moto.plan(VpcId);
  expect(refused.code).toBe(4);
  const holders = refused.blockers.map(({ heldBy }) => heldBy).join();
  for (const holder of [
    made[0]!.instance,
    `auto-scaling-group/${name}`,
    `classic-load-balancer/${name}`,
    `app/${name}`,
  ]) {
    expect(holders).toContain(holder);
  }
  const besides = [peer, DhcpOptions!.DhcpOptionsId!, `aws:launch-template/${name}`, `aws:key-pair/${name}`];
  expect(await moto.tearDown(VpcId, ...besides, ...EVERYTHING)).toEqual(before);
});

it("takes a tagged cluster out of someone else's network, and writes to nothing of theirs", async () => {
  const { VpcId, subnets, made } = await baseline(1);
  const theirs = await moto.inventory();
  const key = `kubernetes.io/cluster/${unique("blue")}`;
  await moto.tag(subnets, { [key]: "shared" });
  const group = await moto.group(VpcId);
  const node = await moto.machine(subnets[0], [group]);
  await moto.tag([group, node.instance, node.data, node.ip], { [key]: "owned" });
  await moto.elbv2.createLoadBalancer({
    Name: unique("lb"),
    Subnets: subnets,
    SecurityGroups: [group],
    Tags: [{ Key: key, Value: "owned" }],
  });
  expect(await moto.tearDown("aws", "--tag", `${key}=owned`)).toEqual(theirs);
  const written = moto.wire.sent.filter(moto.isChange).flatMap((fields) => [...fields.values()]);
  expect(written).toContain(node.instance);
  expect(written.filter((value) => theirs.includes(value))).toEqual([]);
  await moto.apply(VpcId, made[0]!.data, ...EVERYTHING);
});

it("deletes what a Terraform state names, and an interface that it does not know", async () => {
  const before = await moto.inventory();
  const { subnets, groups, state } = await baseline(2);
  await moto.ec2.createNetworkInterface({ SubnetId: subnets[1], Groups: groups });
  const file = join(moto.stateDir(), "terraform.tfstate");
  writeFileSync(file, JSON.stringify(state));
  expect(await moto.tearDown("--from-terraform", file)).toEqual(before);
});

it("still ends clean when 30% of calls are throttled or fail and 10% of replies are lost", async () => {
  const before = await moto.inventory();
  const { VpcId } = await baseline(2);
  const random = seededRandom(6);
  const met = new Set<string>();
  moto.wire.interfere = () => {
    const draw = random();
    const interference = draw < 0.15 ? "throttle" : draw < 0.3 ? "fail" : draw < 0.4 ? "lose" : "pass";
    met.add(interference);
    return interference;
  };
  await moto.apply(VpcId, ...EVERYTHING);
  expect(met.size).toBe(4);
  expect(await moto.inventory()).toEqual(before);
});

it.runIf(process.env.TEARDOWN_LAB_LARGE === "1")("deletes 50 machines and their VPC", async () => {
  const before = await moto.inventory();
  const { VpcId, subnets, groups } = await baseline(0);
  // As in the Terraform baseline, every third machine has an elastic IP.
  for (let made = 0; made < 50; made += 10) {
    await Promise.all(
      Array.from({ length: 10 }, (_, at) => moto.machine(subnets[at % 2]!, [groups[0]!], (made + at) % 3 === 0)),
    );
  }
  await moto.apply(VpcId, ...EVERYTHING);
  expect(await moto.inventory()).toEqual(before);
});
