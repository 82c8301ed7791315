import type { Scenario } from "../core/scenario.ts";
import type { AwsBuilder } from "./builder.ts";
import { buildBlue } from "./clusters/index.ts";
import { AwsSandbox } from "./index.ts";

const ANYWHERE = "0.0.0.0/0";

/** A VPC with one of most things that stop a VPC from being deleted. Returns its id. */
function buildStaging(build: AwsBuilder): string {
  const vpc = build.vpc({ name: "staging" });
  const front = ["a", "b"].map((zone) => build.subnet({ vpc, zone, name: `public-${zone}` }));
  const back = ["a", "b"].map((zone) => build.subnet({ vpc, zone, name: `private-${zone}` }));
  const [publicSubnet = "", privateSubnet] = [front[0], back[0]];

  const gateway = build.internetGateway({ vpc, name: "staging" });
  const nat = build.natGateway({ name: "staging", subnet: publicSubnet, address: build.address({ name: "nat" }) });
  build.routeTable({ vpc, name: "public", subnets: front, routes: { [ANYWHERE]: gateway } });
  const privateRoutes = build.routeTable({ vpc, name: "private", subnets: back, routes: { [ANYWHERE]: nat } });
  build.networkAcl({ vpc, name: "private", subnets: back });

  const web = build.securityGroup({ vpc, name: "web" });
  const database = build.securityGroup({ vpc, name: "database" });
  build.rule({ group: database, peer: web, fromPort: 5432 });
  build.rule({ group: web, peer: database, fromPort: 8443 });
  build.vpcEndpoint({ vpc, name: "s3", routeTables: [privateRoutes] });
  build.vpcEndpoint({ vpc, name: "sts", subnets: back, groups: [web] });

  const targetGroups = [build.targetGroup({ vpc, name: "web" })];
  build.balancer({ name: "web", subnets: front, groups: [web], targetGroups });
  build.classicBalancer({ name: "legacy", subnets: [publicSubnet], groups: [web] });
  const launchTemplate = build.launchTemplate({ name: "web" });
  build.autoScalingGroup({
    name: "web",
    tags: { Name: "web" },
    size: 2,
    subnets: back,
    groups: [web],
    launchTemplate,
    targetGroups,
  });

  build.instance({ name: "bastion", subnet: publicSubnet, publicIp: true });
  const server = build.instance({ name: "database", subnet: privateSubnet, groups: [database] });
  build.volume({ name: "database-data", sizeGiB: 500, instance: server, mounted: true });
  return vpc;
}

/** A preview environment's machine, subnet and security group. */
function buildPreview(build: AwsBuilder, vpc: string, env: string, owner: string, expires: string, more = {}): void {
  const common = { name: env, tags: { purpose: "preview", env, owner, expires } };
  const subnet = build.subnet({ vpc, ...common });
  const groups = [build.securityGroup({ vpc, ...common })];
  build.instance({ subnet, groups, name: env, tags: { ...common.tags, ...more } });
}

export const scenarios: Scenario[] = [
  {
    name: "ec2-machine",
    summary:
      "Deletes an EC2 instance that has a second ENI, a mounted data volume and an elastic IP. A mounted volume " +
      "cannot be detached, so the instance is terminated first. teardown then deletes the ENI, which EC2 would " +
      "leave behind.",
    build(world) {
      const aws = new AwsSandbox(world);
      const { build } = aws;
      const vpc = build.vpc({ name: "production" });
      const subnet = build.subnet({ vpc, name: "workers" });
      build.internetGateway({ vpc, name: "production" });
      const instance = build.instance({ name: "worker-3", subnet });
      build.networkInterface({ name: "worker-3-storage", instance });
      build.volume({ name: "worker-3-data", sizeGiB: 200, instance, mounted: true });
      build.address({ name: "worker-3", on: instance });
      build.instance({ name: "worker-4", subnet });
      return { clouds: [aws], request: { targets: [aws.addressOf(instance)] } };
    },
  },
  {
    name: "vpc",
    summary:
      "Deletes a VPC with its instances, Auto Scaling group, NAT gateway, load balancers and endpoints, and two " +
      "security groups that refer to each other. The Auto Scaling group would replace its instances, and the load " +
      "balancers' ENIs linger, so the order matters.",
    build(world) {
      const aws = new AwsSandbox(world);
      const vpc = buildStaging(aws.build);
      aws.build.instance({ name: "bystander" });
      return { clouds: [aws], request: { targets: [aws.addressOf(vpc)], cascade: true } };
    },
  },
  {
    name: "eks-cluster",
    summary:
      "Deletes the EKS cluster blue, with what eksctl, Karpenter and the load balancer controller created for it. " +
      "No single tag finds all of that. The cluster's data stays, and so do the cluster blue-2 and another cluster " +
      "named blue in a second region.",
    build(world) {
      const aws = new AwsSandbox(world);
      buildBlue(aws, { size: 2, extras: ["karpenter", "ingress"], stores: ["disk", "file-system", "bucket", "logs"] });
      return { clouds: [aws], request: { targets: ["aws:cluster/blue"] } };
    },
  },
  {
    name: "sweep",
    summary:
      "Sweeps five preview environments in two regions, where they share VPCs. Two have expired, and are deleted. " +
      "One expires within a day, one is tagged to be kept, and one has an ambiguous expiry date, so those three " +
      "stay.",
    build(world) {
      const aws = new AwsSandbox(world);
      const day = (offset: number): string =>
        new Date(world.clock.now() + offset * 86_400_000).toISOString().slice(0, 10);
      const [ireland, virginia] = [aws.build, aws.buildIn("us-east-1")];
      const [near, far] = [ireland.vpc({ name: "previews" }), virginia.vpc({ name: "previews" })];
      buildPreview(ireland, near, "pr-101", "checkout", day(-3));
      buildPreview(ireland, near, "pr-102", "search", day(0));
      buildPreview(ireland, near, "pr-103", "search", day(-9), { keep: "true" });
      buildPreview(virginia, far, "pr-104", "payments", day(-1));
      virginia.volume({ name: "fixtures", tags: { env: "pr-105", owner: "payments", expires: "03/04/2027" } });
      const filter = { selectors: ["env"], expired: "expires", except: ["keep=true"] };
      return { clouds: [aws], request: { targets: ["aws@*"], ...filter, expiringWithin: "24h" } };
    },
  },
];
