// Whole clusters on moto, as their makers build them, through the built CLI. What remains is read from each service.
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { Route53 } from "@aws-sdk/client-route-53";
import { S3 } from "@aws-sdk/client-s3";
import { afterAll, expect, it } from "vitest";
import { type Moto, motoRegion, STOCK_IMAGE, unique } from "./moto.ts";

const [here, there] = [await motoRegion("ap-southeast-2"), await motoRegion("ca-central-1")];
afterAll(() => [here, there].map(({ close }) => close()));
here.wire.regions = [here.config.region, there.config.region];
const iam = new IAM(here.config);
const s3 = new S3({ ...here.config, forcePathStyle: true });

const listOf = (tags: Record<string, string>) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
const trusting = (Principal: object, Action = "sts:AssumeRole") => ({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Principal, Action }],
});
const FOR_EC2 = trusting({ Service: "ec2.amazonaws.com" });

const OWN_ROLE = /\/(node|eksctl)-\w+$/;

/** All that both regions and the global services hold. */
async function everything(): Promise<string[]> {
  const regional = [here, there].map(async ({ config, inventory }) => {
    const clusters = (await new EKS(config).listClusters({})).clusters!;
    const stacks = (await new CloudFormation(config).describeStacks({})).Stacks!.map(({ StackName }) => StackName);
    const logs = (await new CloudWatchLogs(config).describeLogGroups({})).logGroups!.map((each) => each.logGroupName);
    return [...(await inventory()), ...clusters, ...stacks, ...logs].map((id) => `${config.region} ${id}`);
  });
  const lists = await Promise.all([
    ...regional,
    // Other suites make roles in the same account meanwhile, under other names.
    iam
      .listRoles({ MaxItems: 1000 })
      .then((page) => page.Roles!.flatMap(({ Arn }) => (OWN_ROLE.test(Arn!) ? Arn! : []))),
    iam.listInstanceProfiles({}).then((page) => page.InstanceProfiles!.map(({ Arn }) => Arn!)),
    iam.listOpenIDConnectProviders({}).then((page) => page.OpenIDConnectProviderList!.map(({ Arn }) => Arn!)),
    s3.listBuckets({}).then((page) => page.Buckets!.map(({ Name }) => Name!)),
  ]);
  return lists.flat().sort();
}

async function profileWithRole(tags: Record<string, string>, Path = "/") {
  const name = unique("node");
  await iam.createRole({
    RoleName: name,
    AssumeRolePolicyDocument: JSON.stringify(FOR_EC2),
    Tags: Path === "/" ? listOf(tags) : [],
  });
  const made = await iam.createInstanceProfile({ InstanceProfileName: name, Path, Tags: listOf(tags) });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: name, RoleName: name });
  return { name, Arn: made.InstanceProfile!.Arn! };
}

async function node({ ec2, tag, config }: Moto, SubnetId: string, Arn: string, tags: Record<string, string>) {
  const launch = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, SubnetId, IamInstanceProfile: { Arn } };
  const InstanceId = (await ec2.runInstances(launch)).Instances![0]!.InstanceId!;
  await tag([InstanceId], tags);
  const claim = (await ec2.createVolume({ Size: 5, AvailabilityZone: `${config.region}a` })).VolumeId!;
  await tag([claim], { ...tags, "kubernetes.io/created-for/pvc/name": "data" });
  await ec2.attachVolume({ InstanceId, VolumeId: claim, Device: "/dev/sdf" });
  return claim;
}

async function balancer(moto: Moto, VpcId: string, Subnets: string[], tags: Record<string, string>) {
  const [Name, Tags, group] = [unique("k8s"), listOf(tags), await moto.group(VpcId)];
  await moto.tag([group], tags);
  const { LoadBalancers } = await moto.elbv2.createLoadBalancer({ Name, Subnets, SecurityGroups: [group], Tags });
  const { TargetGroups } = await moto.elbv2.createTargetGroup({ Name, VpcId, Protocol: "HTTP", Port: 80, Tags });
  const DefaultActions = [{ Type: "forward" as const, TargetGroupArn: TargetGroups![0]!.TargetGroupArn }];
  const { LoadBalancerArn } = LoadBalancers![0]!;
  await moto.elbv2.createListener({ LoadBalancerArn, Protocol: "HTTP", Port: 80, DefaultActions, Tags });
}

const ref = (Ref: string) => ({ Ref });
const ec2 = (type: string, Properties: object = {}) => ({ Type: `AWS::EC2::${type}`, Properties });

/** Returns its data. moto's stacks skip EKS's types, so the cluster and its node group are made beside them. */
async function eksctlCluster(moto: Moto, name: string, isDoomed = false): Promise<string[]> {
  const { config } = moto;
  const [stacks, eks] = [new CloudFormation(config), new EKS(config)];
  const eksctl = { "alpha.eksctl.io/cluster-name": name };
  const stack = async (part: string, Resources: Record<string, object>) => {
    const StackName = `eksctl-${name}-${part}`;
    const exported = Object.keys(Resources).filter((key) => /^(VPC|Subnet.|Role)$/.test(key));
    const Outputs = Object.fromEntries(
      exported.map((key) => [key, { Value: ref(key), Export: { Name: `${StackName}::${key}` } }]),
    );
    await stacks.createStack({ StackName, TemplateBody: JSON.stringify({ Resources, Outputs }), Tags: listOf(eksctl) });
    const { Outputs: outputs = [] } = (await stacks.describeStacks({ StackName })).Stacks![0]!;
    return Object.fromEntries(outputs.map((each) => [each.OutputKey, each.OutputValue])) as Record<string, string>;
  };
  const role = (AssumeRolePolicyDocument: object) => ({
    Role: {
      Type: "AWS::IAM::Role",
      Properties: { RoleName: unique("eksctl"), AssumeRolePolicyDocument, Tags: listOf(eksctl) },
    },
  });
  const arnOf = async ({ Role }: Record<string, string>) => (await iam.getRole({ RoleName: Role })).Role!.Arn!;
  const subnet = (at: number, zone: string) =>
    ec2("Subnet", { VpcId: ref("VPC"), CidrBlock: `10.0.${at}.0/24`, AvailabilityZone: config.region + zone });
  const base = await stack("cluster", {
    VPC: ec2("VPC", { CidrBlock: "10.0.0.0/16" }),
    SubnetA: subnet(1, "a"),
    SubnetB: subnet(2, "b"),
    Gateway: ec2("InternetGateway"),
    Attachment: ec2("VPCGatewayAttachment", { VpcId: ref("VPC"), InternetGatewayId: ref("Gateway") }),
    Table: ec2("RouteTable", { VpcId: ref("VPC") }),
    Group: ec2("SecurityGroup", { VpcId: ref("VPC"), GroupDescription: "control plane" }),
    ...role(trusting({ Service: "eks.amazonaws.com" })),
  });
  const subnets = [base.SubnetA!, base.SubnetB!];
  const { cluster } = await eks.createCluster({
    name,
    roleArn: await arnOf(base),
    resourcesVpcConfig: { subnetIds: subnets },
    tags: eksctl,
  });
  const nodeRole = await arnOf(await stack("nodegroup-system", role(FOR_EC2)));
  await eks.createNodegroup({ clusterName: name, nodegroupName: "system", nodeRole, subnets });
  // moto gives every cluster of a region the same issuer, so only the one that is to go gets a provider.
  if (isDoomed) {
    const provider = await iam.createOpenIDConnectProvider({
      Url: cluster!.identity!.oidc!.issuer,
      ThumbprintList: [],
    });
    const trust = trusting({ Federated: provider.OpenIDConnectProviderArn }, "sts:AssumeRoleWithWebIdentity");
    await stack("addon-iamserviceaccount", role(trust));
  }

  const karpenter = {
    [`kubernetes.io/cluster/${name}`]: "owned",
    "eks:eks-cluster-name": name,
    "karpenter.sh/nodepool": "default",
  };
  const profile = await profileWithRole(karpenter, `/karpenter/${config.region}/${name}/`);
  const claim = await node(moto, subnets[0]!, profile.Arn, karpenter);
  const TagSpecifications = [{ ResourceType: "launch-template" as const, Tags: listOf(karpenter) }];
  await moto.ec2.createLaunchTemplate({
    LaunchTemplateName: unique("karpenter"),
    LaunchTemplateData: {},
    TagSpecifications,
  });
  await balancer(moto, base.VPC!, subnets, { "elbv2.k8s.aws/cluster": name });
  const logGroupName = `/aws/eks/${name}/cluster`;
  await new CloudWatchLogs(config).createLogGroup({ logGroupName });
  return [`${config.region} ${claim}`, `${config.region} ${logGroupName}`, `role/${profile.name}`];
}

/** As OpenShift and kops build one: no stack, and the same tags on everything. */
async function taggedCluster(moto: Moto, tags: Record<string, string>, network: { VpcId: string; subnets: string[] }) {
  const claim = await node(moto, network.subnets[0]!, (await profileWithRole(tags)).Arn, tags);
  await balancer(moto, network.VpcId, network.subnets, tags);
  return `${moto.config.region} ${claim}`;
}

/** Runs the command. What was there before the cluster must receive no write. Returns what is new since then. */
async function leftBy(before: string[], ...args: string[]): Promise<string[]> {
  here.wire.writes.length = 0;
  await here.apply(...args);
  const theirs = before
    .filter((each) => !each.startsWith(there.config.region) && !each.includes(":oidc-provider/"))
    .map((each) => each.split(/[ /]/).at(-1)!);
  const words = new Set(here.wire.writes.flatMap(({ text }) => text.split(/[^\w-]+/)));
  expect(theirs.filter((id) => id !== "cluster" && words.has(id))).toEqual([]);
  expect(new Set(here.wire.writes.map(({ region }) => region))).not.toContain(there.config.region);
  const after = await everything();
  expect(after).toEqual(expect.arrayContaining(before));
  return after.filter((each) => !before.includes(each)).map((each) => each.replace(/^arn:.*:/, ""));
}

it("a cluster of eksctl, Karpenter and the balancer controller goes in one run, and its data in another", async () => {
  const name = unique("blue");
  for (const { Arn } of (await iam.listOpenIDConnectProviders({})).OpenIDConnectProviderList!)
    if (Arn!.includes(here.config.region)) await iam.deleteOpenIDConnectProvider({ OpenIDConnectProviderArn: Arn });
  // A single neighbour would seem to own the region's one issuer as soon as the doomed cluster is gone.
  for (const ending of [2, 3]) await eksctlCluster(here, `${name}-${ending}`);
  await eksctlCluster(there, name);
  const before = await everything();
  const [claim, logs, broughtRole] = await eksctlCluster(here, name, true);
  expect((await leftBy(before, `aws:cluster/${name}`)).sort()).toEqual([claim, logs, broughtRole].sort());
  expect((await here.cli("scan", "aws:cluster")).stdout).toMatch(new RegExp(`cluster/${name}\\s[^]*1 × volume`));
  expect(await leftBy(before, `aws:cluster/${name}`, "--include", "data")).toEqual([broughtRole]);
});

it("OpenShift's cluster goes with its network, and a namesake in another region keeps its role", async () => {
  const name = unique("ocp");
  const tagsOf = (cluster: string) => ({ [`kubernetes.io/cluster/${cluster}`]: "owned" });
  const build = async (moto: Moto, cluster: string) =>
    taggedCluster(moto, tagsOf(cluster), await moto.network(tagsOf(cluster)));
  await build(here, `${name}-2`);
  await build(there, name);
  const before = await everything();
  await build(here, name);
  const Bucket = unique("registry");
  await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: "ap-southeast-2" } });
  await s3.putBucketTagging({ Bucket, Tagging: { TagSet: listOf(tagsOf(name)) } });
  expect(await leftBy(before, `aws:cluster/${name}`, "--include", "data")).toEqual([]);
});

it("kops' cluster goes from a network that it shares", async () => {
  const name = `${unique("kops")}.k8s.local`;
  const tagsWith = (value: string) => ({ KubernetesCluster: name, [`kubernetes.io/cluster/${name}`]: value });
  const network = await here.network(tagsWith("shared"));
  const before = await everything();
  const claim = await taggedCluster(here, tagsWith("owned"), network);
  expect(await leftBy(before, `aws:cluster/${name}`)).toEqual([claim]);
});

it("a cluster's balancer stays while Route 53 is forbidden, and goes with its record once that is granted", async () => {
  const [name, dns] = [unique("dns"), new Route53(here.config)];
  const { subnets: Subnets } = await here.network();
  const Tags = listOf({ "elbv2.k8s.aws/cluster": name });
  const [made] = (await here.elbv2.createLoadBalancer({ Name: name, Subnets, Tags })).LoadBalancers!;
  const { HostedZone } = await dns.createHostedZone({ Name: `${name}.example.`, CallerReference: name });
  const HostedZoneId = HostedZone!.Id;
  const ResourceRecords = [{ Value: made!.DNSName }];
  const ResourceRecordSet = { Name: `www.${name}.example.`, Type: "CNAME" as const, TTL: 60, ResourceRecords };
  await dns.changeResourceRecordSets({
    HostedZoneId,
    ChangeBatch: { Changes: [{ Action: "CREATE", ResourceRecordSet }] },
  });
  const remaining = async () => [
    (await here.elbv2.describeLoadBalancers({})).LoadBalancers!.some((each) => each.LoadBalancerName === name),
    (await dns.listResourceRecordSets({ HostedZoneId })).ResourceRecordSets!.some(({ Type }) => Type === "CNAME"),
  ];
  here.wire.interfere = (_, path) => (path.startsWith("/2013-04-01/") ? "forbid" : "pass");
  const { code, stdout } = await here.cli("apply", `aws:cluster/${name}`, "--yes", "--state-dir", here.stateDir());
  here.wire.interfere = () => "pass";
  expect([code, await remaining()]).toEqual([3, [true, true]]);
  expect(stdout).toMatch(/cannot list its DNS records.*"route53:ListHostedZones"/s);
  await here.apply(`aws:cluster/${name}`);
  expect(await remaining()).toEqual([false, false]);
});
