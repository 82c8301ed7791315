import { randomUUID } from "node:crypto";
import { mkdtempSync } from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { AutoScaling } from "@aws-sdk/client-auto-scaling";
import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancing } from "@aws-sdk/client-elastic-load-balancing";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { expect } from "vitest";
import type { Plan } from "../../src/index.ts";
import { runCli } from "../support/cli.ts";
import { labEnv } from "../support/lab.ts";

export const STOCK_IMAGE = "ami-12c6146b";
export const unique = (name: string) => `${name}-${randomUUID().slice(0, 8)}`;

/** What a proxy does with one call: pass it on, answer in its place, or pass it on and lose the reply. */
export type Interference = "pass" | "throttle" | "fail" | "forbid" | "lose";

/** One region of the moto lab: SDK clients to build and to check with, and the built CLI behind a recording proxy. */
export async function motoRegion(region: string) {
  const lab = labEnv("moto");
  const config = {
    region,
    endpoint: lab.AWS_ENDPOINT_URL,
    credentials: { accessKeyId: "testing", secretAccessKey: "testing" },
  };
  const [ec2, elb, elbv2, scaling] = [
    new EC2(config),
    new ElasticLoadBalancing(config),
    new ElasticLoadBalancingV2(config),
    new AutoScaling(config),
  ];
  const wire = {
    sent: [] as URLSearchParams[],
    /** Every call that may change something, in any protocol. */
    writes: [] as { region: string | undefined; text: string }[],
    /** The account's enabled regions. Default: all of moto's, each of which takes it a while to set up. */
    regions: undefined as string[] | undefined,
    interfere: (_action: string, _path: string): Interference | Promise<Interference> => "pass",
  };
  const proxy = http.createServer(async (request, response) => {
    const body = await buffer(request);
    const fields = new URLSearchParams(body.toString());
    const { method, url, headers } = request;
    const action =
      fields.get("Action") ??
      String(headers["x-amz-target"] ?? method)
        .split(".")
        .at(-1)!;
    if (fields.has("Action")) wire.sent.push(fields);
    if (!/^(Describe|Get|List|GET|HEAD)/.test(action) && !/^\/2013-04-01\/tags\/hostedzone$/.test(url!))
      wire.writes.push({
        region: headers.authorization?.split("/")[2],
        text: `${url} ${[...fields].flat().join(" ")}`,
      });
    const interference = await wire.interfere(action, url!);
    if (interference === "fail") return void response.writeHead(502).end("<html><h1>Bad Gateway</h1></html>");
    if (interference === "forbid") {
      const xml = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>No.</Message></Error></ErrorResponse>";
      return void response.writeHead(403, { "x-amzn-requestid": randomUUID() }).end(xml);
    }
    if (interference === "throttle") {
      const error = "<Error><Code>RequestLimitExceeded</Code><Message>Request limit exceeded.</Message></Error>";
      const isEc2 = request.headers.authorization?.includes("/ec2/");
      const xml = isEc2 ? `<Response><Errors>${error}</Errors></Response>` : `<ErrorResponse>${error}</ErrorResponse>`;
      return void response.writeHead(503).end(xml);
    }
    if (action === "DescribeRegions" && wire.regions) {
      const items = wire.regions.map((name) => `<item><regionName>${name}</regionName></item>`).join("");
      return void response.end(`<DescribeRegionsResponse><regionInfo>${items}</regionInfo></DescribeRegionsResponse>`);
    }
    const upstream = http.request(config.endpoint!, { method, path: url, headers }, async (reply) => {
      const answer = await buffer(reply);
      if (interference === "lose") response.destroy();
      else response.writeHead(reply.statusCode!, reply.headers).end(answer);
    });
    upstream.on("error", () => response.destroy()).end(body);
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  const env = {
    ...lab,
    AWS_REGION: region,
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
  };
  const cli = (...args: string[]) => runCli(args, env);
  const stateDir = () => mkdtempSync(join(process.env.HOME!, "state-"));

  /** The ids of all that exists in the region, but for links. Balancers are given by the ids in their addresses. */
  async function inventory(): Promise<string[]> {
    const lists = await Promise.all([
      ec2
        .describeInstances({})
        .then((page) => page.Reservations!.flatMap((each) => each.Instances!))
        .then((all) => all.filter(({ State }) => State?.Name !== "terminated").map((each) => each.InstanceId)),
      ec2.describeNetworkInterfaces({}).then((page) => page.NetworkInterfaces!.map((each) => each.NetworkInterfaceId)),
      ec2.describeVolumes({}).then((page) => page.Volumes!.map((each) => each.VolumeId)),
      ec2.describeAddresses({}).then((page) => page.Addresses!.map((each) => each.AllocationId)),
      ec2.describeVpcs({}).then((page) => page.Vpcs!.map((each) => each.VpcId)),
      ec2.describeSubnets({}).then((page) => page.Subnets!.map((each) => each.SubnetId)),
      ec2.describeSecurityGroups({}).then((page) => page.SecurityGroups!.map((each) => each.GroupId)),
      ec2.describeRouteTables({}).then((page) => page.RouteTables!.map((each) => each.RouteTableId)),
      // moto keeps a default ACL after its VPC.
      ec2
        .describeNetworkAcls({})
        .then((page) => page.NetworkAcls!.flatMap((each) => (each.IsDefault ? [] : each.NetworkAclId))),
      ec2.describeInternetGateways({}).then((page) => page.InternetGateways!.map((each) => each.InternetGatewayId)),
      ec2
        .describeEgressOnlyInternetGateways({})
        .then((page) => page.EgressOnlyInternetGateways!.map((each) => each.EgressOnlyInternetGatewayId)),
      ec2
        .describeNatGateways({})
        .then((page) => page.NatGateways!.flatMap((each) => (each.State === "deleted" ? [] : each.NatGatewayId))),
      ec2
        .describeVpcEndpoints({})
        .then((page) => page.VpcEndpoints!.flatMap((each) => (/deleted/i.test(each.State!) ? [] : each.VpcEndpointId))),
      ec2
        .describeVpcPeeringConnections({})
        .then((page) => page.VpcPeeringConnections!.filter(({ Status }) => Status?.Code !== "deleted"))
        .then((all) => all.map((each) => each.VpcPeeringConnectionId)),
      ec2.describeDhcpOptions({}).then((page) => page.DhcpOptions!.map((each) => each.DhcpOptionsId)),
      ec2.describeLaunchTemplates({}).then((page) => page.LaunchTemplates!.map((each) => each.LaunchTemplateId)),
      ec2.describeKeyPairs({}).then((page) => page.KeyPairs!.map((each) => each.KeyPairId)),
      scaling
        .describeAutoScalingGroups({})
        .then((page) => page.AutoScalingGroups!.map((each) => each.AutoScalingGroupName)),
      elb.describeLoadBalancers({}).then((page) => page.LoadBalancerDescriptions!.map((each) => each.LoadBalancerName)),
      elbv2
        .describeLoadBalancers({})
        .then((page) => page.LoadBalancers!.map((each) => each.LoadBalancerArn!.split("loadbalancer/")[1])),
      elbv2
        .describeTargetGroups({})
        .then((page) => page.TargetGroups!.map((each) => each.TargetGroupArn!.split("targetgroup/")[1])),
    ]);
    return (lists.flat() as string[]).sort();
  }

  async function plan(...args: string[]) {
    const { code, stdout, stderr } = await cli("plan", ...args, "--json", "--state-dir", stateDir());
    expect(stdout, stderr).toMatch(/^\{/);
    return { code, ...(JSON.parse(stdout) as Plan) };
  }

  async function apply(...args: string[]) {
    const { code, stdout, stderr } = await cli(
      "apply",
      ...args,
      "--yes",
      "--json",
      "--timeout",
      "4m",
      "--state-dir",
      stateDir(),
    );
    expect(code, stdout.trim().split("\n").at(-1) || stderr).toBe(0);
  }

  const isChange = (fields: URLSearchParams) => !/^(Describe|Get|List)/.test(fields.get("Action")!);

  /** Plans and applies. Planning must only read, and exactly what was planned must vanish. */
  async function tearDown(...args: string[]) {
    const before = await inventory();
    wire.sent.length = 0;
    const { steps } = await plan(...args);
    expect(wire.sent.filter(isChange)).toEqual([]);
    wire.sent.length = 0;
    await apply(...args);
    const after = await inventory();
    const planned = steps
      .filter(({ goal }) => goal === "deleted")
      .map(({ address }) => address.replace(/^[^/]+\//, ""));
    expect(before.filter((id) => !after.includes(id))).toEqual(planned.filter((id) => before.includes(id)).sort());
    // moto carries out some dry runs.
    for (const dryRun of wire.sent.filter((fields) => fields.has("DryRun"))) {
      expect([...dryRun.values()].filter((value) => before.includes(value))).toEqual([]);
    }
    return after;
  }

  async function network(tags: Record<string, string> = {}) {
    const VpcId = (await ec2.createVpc({ CidrBlock: "10.0.0.0/16" })).Vpc!.VpcId!;
    const subnets: string[] = [];
    for (const [at, zone] of ["a", "b"].entries()) {
      const made = await ec2.createSubnet({
        VpcId,
        CidrBlock: `10.0.${at * 16}.0/20`,
        AvailabilityZone: region + zone,
      });
      subnets.push(made.Subnet!.SubnetId!);
    }
    await tag([VpcId, ...subnets], tags);
    return { VpcId, subnets: subnets as [string, string] };
  }

  async function tag(Resources: string[], tags: Record<string, string>) {
    const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
    if (Tags.length > 0) await ec2.createTags({ Resources, Tags });
  }

  const group = async (VpcId: string) =>
    (await ec2.createSecurityGroup({ VpcId, GroupName: unique("group"), Description: "test" })).GroupId!;

  /** An instance with a second interface, a data volume and an elastic IP. */
  async function machine(SubnetId: string, groups?: string[], hasAddress = true) {
    const launch = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, SubnetId, SecurityGroupIds: groups };
    const [made] = (await ec2.runInstances(launch)).Instances!;
    const InstanceId = made!.InstanceId!;
    const primary = made!.NetworkInterfaces![0]!.NetworkInterfaceId!;
    const nic = (await ec2.createNetworkInterface({ SubnetId, Groups: groups })).NetworkInterface!.NetworkInterfaceId!;
    await ec2.attachNetworkInterface({ InstanceId, NetworkInterfaceId: nic, DeviceIndex: 1 });
    const data = (await ec2.createVolume({ Size: 10, AvailabilityZone: made!.Placement!.AvailabilityZone })).VolumeId!;
    await ec2.attachVolume({ InstanceId, VolumeId: data, Device: "/dev/sdf" });
    const ip = hasAddress ? (await ec2.allocateAddress({ Domain: "vpc" })).AllocationId! : "";
    if (ip) await ec2.associateAddress({ AllocationId: ip, InstanceId });
    const [read] = (await ec2.describeInstances({ InstanceIds: [InstanceId] })).Reservations![0]!.Instances!;
    const root = read!.BlockDeviceMappings!.map(({ Ebs }) => Ebs!.VolumeId!).find((id) => id !== data)!;
    return { instance: InstanceId, primary, nic, root, data, ip };
  }

  const close = () => {
    proxy.closeAllConnections();
    proxy.close();
  };
  return {
    config,
    ec2,
    elb,
    elbv2,
    scaling,
    wire,
    env,
    isChange,
    cli,
    plan,
    apply,
    tearDown,
    inventory,
    network,
    group,
    machine,
    tag,
    stateDir,
    close,
  };
}

export type Moto = Awaited<ReturnType<typeof motoRegion>>;
export const EVERYTHING = ["--cascade", "--include", "volumes,addresses"];
