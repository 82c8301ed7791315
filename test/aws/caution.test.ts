// What a tag or a cluster selects, and must not take all the same.
import { expect, it } from "vitest";
import { aws as provider } from "../../providers/aws/index.ts";
import { stacksIn } from "../../sandbox/aws/stacks/records.ts";
import { engineOn } from "../support/engine.ts";
import { account, configured } from "./support.ts";

const tags = { env: "ci" };
const BY_TAG = { targets: ["aws"], tags };
const OWNED = { "kubernetes.io/cluster/blue": "owned" };
const KEYS = { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: "key", AWS_SECRET_ACCESS_KEY: "secret" };
const DAY = 86_400_000;
const trusting = (Principal: object) => JSON.stringify({ Statement: { Effect: "Allow", Principal } });
const namesOf = (items: readonly { name?: string }[] = []) => items.map(({ name }) => name).sort();

it("a role is left to a stack in another region, unless it is named", async () => {
  const aws = account();
  const role = aws.build.plain("iam-role", { name: "app", tags });
  aws.cloud.buildIn("us-west-2").plain("stack", { name: "app", members: [`iam-role/${role}`] });
  const { table } = aws.cloud.state.locate(role);
  table.update(table.need(role), { tags });
  const { steps, left } = await aws.plan(BY_TAG);
  expect([steps, left]).toMatchObject([[], [{ heldBy: "aws@us-west-2:stack/app" }]]);
  const { blockers, warnings } = await aws.plan({ targets: ["aws:iam-role/app"] });
  expect([blockers, warnings]).toMatchObject([[], [{ code: "stack-drifts" }]]);
});

it("a zone is left to a stack that stays, though it lacks the stack's tag", async () => {
  const aws = account();
  const zone = aws.build.plain("hosted-zone", { name: "example.org", tags });
  aws.build.plain("stack", { name: "dns", members: [`hosted-zone/${zone}`] });
  const { table } = aws.cloud.state.locate(zone);
  table.update(table.need(zone), { tags });
  const { steps, left } = await aws.plan(BY_TAG);
  expect([steps, left]).toMatchObject([[], [{ heldBy: "aws@eu-west-1:stack/dns" }]]);
});

it("a role of ECS or of pods is left however long it has been idle, unless it is named", async () => {
  const aws = account();
  const trustPolicy = trusting({ Service: ["ecs-tasks.amazonaws.com"] });
  const role = (name: string, fields = {}) => aws.build.plain("iam-role", { name, tags, trustPolicy, ...fields });
  role("never-used");
  role("long-idle", { lastUsedAt: aws.clock.now() - 100 * DAY });
  role("busy", { lastUsedAt: aws.clock.now() });
  aws.build.plain("stack", { name: "app", tags, members: [`iam-role/${role("in-stack")}`] });
  aws.build.plain("eks-cluster", { name: "blue" });
  const { issuer } = aws.cloud.state.find("eks-cluster", "blue")!.record as any;
  const Federated = aws.build.arnOf("oidc-provider", aws.build.plain("oidc-provider", { name: issuer }));
  role("pods", { trustPolicy: trusting({ Federated }) });
  const { steps, left } = await aws.plan(BY_TAG);
  expect(namesOf(steps)).toEqual(["app", "in-stack"]);
  expect(namesOf(left)).toEqual(["busy", "long-idle", "never-used", "pods"]);
  await aws.tearDown({ targets: ["aws:iam-role/long-idle"] });
});

it("a role that only another role may assume goes with that one, or once it has been deleted", async () => {
  const { build, plan } = account();
  const trustingRole = (name: string) => trusting({ AWS: build.arnOf("iam-role", name) });
  for (const name of ["doomed", "staying"]) {
    build.plain("iam-role", { name, tags: name === "doomed" ? tags : {} });
    build.plain("iam-role", { name: `for-${name}`, tags, trustPolicy: trustingRole(name) });
  }
  build.plain("iam-role", { name: "for-deleted", tags, trustPolicy: trusting({ AWS: "AROADBQP57FF2AEXAMPLE" }) });
  const { steps, left } = await plan(BY_TAG);
  expect([namesOf(steps), namesOf(left)]).toEqual([["doomed", "for-deleted", "for-doomed"], ["for-staying"]]);
});

it.each([
  ["because no identity-based policy allows the action", [], ["unchecked"]],
  ["with an explicit deny in a service control policy", ["regions-not-searched"], []],
])("a region that refuses the search for a role's users %s", async (why, warned, held) => {
  const headers = { "x-amzn-requestid": "1", "x-amzn-errortype": "AccessDeniedException" };
  const refusal = { status: 403, headers, body: JSON.stringify({ message: `User is not authorized ${why}` }) };
  const { cloud, plan } = configured(KEYS, {}, ({ url }) => (url.includes("lambda.us-west-2") ? refusal : undefined));
  cloud.buildIn("us-west-2").vpc();
  cloud.build.plain("iam-role", { name: "runner", tags });
  const { warnings, left = [] } = await plan({ targets: ["aws:iam-role"], tags });
  expect([warnings, left].map((each) => each.map(({ code }) => code))).toEqual([warned, held]);
});

it("a stack's resource of an unknown type is data, unless the type is known to hold none", async () => {
  const aws = account();
  const members = ["one", "two"].map((name) => `foreign-resource/${aws.build.plain("foreign-resource", { name })}`);
  const { resources } = stacksIn(aws.cloud.state).need(aws.build.plain("stack", { name: "app", tags, members }));
  const blockersFor = async (type: string) => {
    for (const member of resources) Object.assign(member, { how: { ...member.how, type } });
    return (await aws.plan({ targets: ["aws:stack/app"] })).blockers.map(({ code }) => code);
  };
  for (const type of ["AWS::SSM::Parameter", "AWS::Lightsail::Disk", "Custom::Purge", "Acme::Db::Policy"])
    expect(await blockersFor(type), type).toContain("holds-data");
  // What eksctl's and Karpenter's templates have beside our kinds.
  const stateless =
    "IAM::Policy SQS::QueuePolicy EKS::AccessEntry EKS::Addon EC2::VPCCidrBlock EC2::SubnetCidrBlock EC2::Route " +
    "EC2::SecurityGroupIngress EC2::VPCGatewayAttachment EC2::SubnetRouteTableAssociation";
  for (const type of stateless.split(" ")) expect(await blockersFor(`AWS::${type}`), type).toEqual([]);
});

it("a bucket with an access point is left before it loses an object", async () => {
  const { cloud, run, sent, world } = configured(KEYS);
  cloud.build.plain("bucket", { name: "reports", tags, objects: 3, accessPoints: ["finance"] });
  const { plan } = await run({ targets: ["aws:bucket"], tags, include: ["data"] });
  const remedy = expect.stringMatching(/aws s3control delete-access-point --account-id \d+ --name finance --region/);
  expect([plan.left, world.wire.log.filter(({ write }) => write)]).toMatchObject([
    [{ code: "access-point", remedy }],
    [],
  ]);
  const { url, headers } = sent.find((each) => each.url.includes("accesspoint"))!;
  const host = `${cloud.state.account}.s3-control.eu-west-1.amazonaws.com`;
  expect([url, headers.host]).toEqual([`https://${host}/v20180820/accesspoint?bucket=reports`, host]);
  expect(headers.authorization).toMatch(/eu-west-1\/s3\/.*x-amz-account-id/);
});

it("a launch template holds an image that it gives as a parameter, and a group that it gives by name", async () => {
  const { build, plan } = account();
  const [vpc, elsewhere] = [build.vpc({ isDefault: true }), build.vpc()];
  const [group, namesake] = [vpc, elsewhere].map((each) => build.securityGroup({ vpc: each, name: "web" }));
  const imageId = build.image();
  const launchTemplate = build.plain("launch-template", { imageId, imageParameter: "/golden", groupNames: ["web"] });
  build.autoScalingGroup({ size: 0, launchTemplate, subnets: [build.subnet({ vpc })] });
  const { blockers } = await plan({ targets: [imageId, group!, namesake!] });
  expect(blockers.map(({ address }) => address.split("/")[1]).sort()).toEqual([imageId, group]);
});

it("what has no kind and no region is left by name from any region", async () => {
  const { build, cloud, plan } = account();
  const there = cloud.buildIn("us-east-1");
  there.plain("foreign-resource", { name: "regional", tags });
  const fields = { name: "E1", tags, service: "cloudfront", type: "distribution/", isGlobal: true };
  const arn = there.arnOf("foreign-resource", there.plain("foreign-resource", fields));
  build.keyPair({ tags });
  expect((await plan(BY_TAG)).left).toMatchObject([{ address: `aws@global:other-global/${arn}` }]);
  expect((await plan({ ...BY_TAG, keep: [arn] })).left).toBeUndefined();
});

it("what a stack retains is left to it, and a stack that may or may not retain data is blocked", async () => {
  const aws = account();
  const disk = aws.build.volume({ tags });
  const bucket = `bucket/${aws.build.plain("bucket", { name: "orders" })}`;
  aws.build.plain("stack", { name: "disk", members: [`volume/${disk}`], retained: [`volume/${disk}`] });
  aws.build.plain("stack", { name: "app", members: [bucket], retained: [bucket], retainPolicy: { Ref: "Policy" } });
  expect((await aws.plan(BY_TAG)).left).toMatchObject([{ address: aws.at(disk) }]);
  const { blockers } = await aws.plan({ targets: ["aws:stack/app"], include: ["data"] });
  expect(blockers).toMatchObject([{ code: "unchecked", heldBy: `aws@eu-west-1:${bucket}` }]);
});

it("a private zone with records of its own is left to a VPC that stays", async () => {
  const aws = account();
  const vpc = aws.build.vpc();
  const records = [{ Name: "db.corp.", Type: "A", TTL: 60, ResourceRecords: [{ Value: "10.0.0.5" }] }];
  aws.build.plain("hosted-zone", { name: "corp", vpcs: [vpc], tags, records });
  const { steps, left } = await aws.plan(BY_TAG);
  expect([steps, left]).toMatchObject([[], [{ heldBy: aws.at(vpc) }]]);
  expect((await aws.plan({ ...BY_TAG, targets: ["aws", vpc] })).left).toBeUndefined();
});

it("a cluster's member that stays for its data's sake is left", async () => {
  const aws = account();
  const vpc = aws.build.vpc();
  const group = aws.build.securityGroup({ vpc, tags: OWNED });
  const subnets = [aws.build.subnet({ vpc })];
  const subnetGroup = aws.build.plain("db-subnet-group", { name: "orders", subnets, tags: OWNED });
  aws.build.plain("db-instance", { name: "orders", tags: OWNED, subnetGroup, groups: [group] });
  const { left, blockers } = await aws.plan({ targets: ["aws:cluster/blue"] });
  expect([blockers, left]).toMatchObject([[], [{ address: aws.at(group) }]]);
});

it("a stack that a database outside it needs is a blocker, however many of its parts are members", async () => {
  const aws = account();
  const vpc = aws.build.vpc();
  const subnet = aws.build.subnet({ vpc });
  const cluster = aws.build.plain("eks-cluster", { name: "blue", subnets: [subnet] });
  const members = [`vpc/${vpc}`, `subnet/${subnet}`, `eks-cluster/${cluster}`];
  aws.build.plain("stack", { name: "net", tags: OWNED, members });
  const subnetGroup = aws.build.plain("db-subnet-group", { name: "orders", subnets: [subnet], tags: OWNED });
  aws.build.plain("db-instance", { name: "orders", tags: OWNED, subnetGroup });
  expect((await aws.plan({ targets: ["aws:cluster/blue"] })).blockers).toMatchObject([{ code: "holds-data" }]);
});

it("a function's log group is found again without the function or a journal", async () => {
  const aws = account();
  const logGroup = aws.build.plain("log-group", { name: "/aws/lambda/resize" });
  aws.build.plain("lambda-function", { name: "resize", logGroup });
  const request = { targets: ["aws:lambda-function/resize"], include: ["data" as const] };
  aws.cloud.denied.add("DeleteLogGroup");
  await aws.run(request);
  aws.cloud.denied.clear();
  expect(aws.addresses()).toEqual(["aws@eu-west-1:log-group//aws/lambda/resize"]);
  await engineOn(aws.world, [aws.cloud], [provider()]).run(request);
  expect(aws.addresses()).toEqual([]);
});

it("a cluster is not planned while EKS fails to say whether it is protected", async () => {
  const aws = account();
  aws.build.instance({ tags: OWNED });
  aws.world.wire.faults = ({ action }) => (action === "DescribeCluster" ? "server-error" : undefined);
  await expect(aws.plan({ targets: ["aws:cluster/blue"] })).rejects.toThrow("DescribeCluster");
});

it("a region that alone lists global resources is named if it refuses, and each of them is left once", async () => {
  const headers = { "x-amzn-requestid": "1", "x-amzn-errortype": "AccessDeniedException" };
  const refusal = { status: 403, headers, body: JSON.stringify({ message: "with an explicit deny" }) };
  const shut = configured(KEYS, {}, ({ url }) => (url.includes("tagging.us-east-1") ? refusal : undefined));
  shut.cloud.build.keyPair({ tags: { ...tags, ...OWNED } });
  const [byTag, cluster] = [await shut.plan(BY_TAG), await shut.plan({ targets: ["aws:cluster/blue"] })];
  expect(byTag.warnings).toMatchObject([{ code: "not-searched", message: expect.stringContaining("us-east-1") }]);
  expect(cluster.incomplete).toMatchObject([{ reason: expect.stringContaining("us-east-1") }]);
  const { cloud, plan } = account();
  const there = cloud.buildIn("us-east-1");
  for (const name of ["E1", "E2"])
    there.plain("foreign-resource", { name, tags, service: "cloudfront", isGlobal: true });
  there.plain("stack", { name: "cdn", tags, members: ["foreign-resource/E2"] });
  expect((await plan({ targets: ["aws@*"], tags, include: ["data"] })).left).toHaveLength(1);
});

it("what has one cluster's tags copied onto another's is left, but a cluster may have a second name", async () => {
  const { build, plan } = account();
  const capi = { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" };
  build.plain("eks-cluster", { name: "green", tags: { KubernetesCluster: "blue" } });
  build.plain("eks-fargate-profile", { cluster: "green", name: "pods", tags: { KubernetesCluster: "blue" } });
  build.keyPair({ name: "of-green", tags: { "eks:cluster-name": "green", "alpha.eksctl.io/cluster-name": "blue" } });
  build.keyPair({ name: "openshift", tags: { ...OWNED, openshiftClusterID: "0b1c" } });
  build.plain("eks-cluster", {
    name: "default_blue",
    tags: { ...capi, "kubernetes.io/cluster/default_blue": "owned" },
  });
  const { steps, left } = await plan({ targets: ["aws:cluster/blue"] });
  expect(namesOf(left)).toEqual(["green", "of-green", "pods"]);
  expect(namesOf(steps)).toEqual(expect.arrayContaining(["default_blue", "openshift"]));
});

it("a cluster's logs of Container Insights are its data", async () => {
  const { build, plan } = account();
  for (const name of ["blue/host", "blue/hostile", "blue-2/host"])
    build.plain("log-group", { name: `/aws/containerinsights/${name}` });
  expect(namesOf((await plan({ targets: ["aws:cluster/blue"] })).kept)).toEqual(["/aws/containerinsights/blue/host"]);
});

it.each(["db-instance", "db-cluster"] as const)(
  "a %s's final snapshot gets its name, if that is free",
  async (kind) => {
    const aws = account();
    const address = `aws@eu-west-1:${kind}/shop`;
    const request = { targets: [address], finalSnapshots: [address], finalSnapshotNames: { [address]: "Shop-Final" } };
    const copies = ["snapshot/shop-final", "snapshot/teardown-shop-"].map((each) => expect.stringContaining(each));
    for (const isTaken of [false, true]) {
      aws.build.plain(kind, { name: "shop" });
      const { plan } = await aws.tearDown(request);
      expect(plan.warnings.some(({ code }) => code === "snapshot-name-taken")).toBe(isTaken);
      expect(aws.addresses()).toEqual(copies.slice(0, isTaken ? 2 : 1));
    }
    await expect(aws.plan({ ...request, finalSnapshots: [] })).rejects.toThrow(
      "not a database that finalSnapshots lists",
    );
  },
);
