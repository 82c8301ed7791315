// What a stack's resources are owed, even when teardown deletes one of them itself.
import { describe, expect, it } from "vitest";
import { stacksIn } from "../../sandbox/aws/stacks/records.ts";
import { account, configured } from "./support.ts";

const OWNED = { "kubernetes.io/cluster/blue": "owned" };
const PROTECTED = { "teardown-protect": "" };
const APP = { targets: ["aws:stack/app"], include: ["data" as const] };

type Account = ReturnType<typeof account>;

function change({ cloud }: Account, kind: string, id: string, fields: object): void {
  const { table, record } = cloud.state.find(kind, id)!;
  table.update(record, fields);
}

const deletions = ({ writes }: Account) => writes().filter(({ action }) => /^(Delete|Terminate)/.test(action));

describe("nothing goes ahead of a stack", () => {
  it.each<[string, (aws: Account) => unknown]>([
    ["is locked", (aws) => change(aws, "stack", "app", { locked: true })],
    ["has a protected resource", (aws) => change(aws, "iam-role", "node", { tags: PROTECTED })],
    ["is imported from", (aws) => aws.build.plain("stack", { name: "late", imports: ["role"] })],
  ])("that after the plan %s", async (_, meddle) => {
    const aws = account();
    const subnet = aws.build.subnet({ vpc: aws.build.vpc() });
    const cluster = aws.build.plain("eks-cluster", { name: "blue", karpenter: true });
    const group = aws.build.plain("eks-node-group", { cluster, name: "ng", subnets: [subnet] });
    const members = [`iam-role/${aws.build.plain("iam-role", { name: "node" })}`, `eks-node-group/${group}`];
    aws.build.plain("stack", { name: "app", tags: OWNED, exports: ["role"], members });
    aws.build.instance({ subnet, tags: { "eks:eks-cluster-name": "blue", "karpenter.sh/nodepool": "default" } });
    const plan = await aws.plan({ targets: ["aws:cluster/blue"] });
    meddle(aws);
    expect([(await aws.apply(plan)).outcome, deletions(aws)]).toEqual(["left", []]);
  });

  it.each<[string, (aws: Account) => unknown]>([
    ["is locked", (aws) => change(aws, "stack", "app", { locked: true })],
    ["retains it", (aws) => Object.assign(stacksIn(aws.cloud.state).need("app").resources[0]!, { isRetained: true })],
  ])("not even a bucket, if the stack now %s", async (_, meddle) => {
    const aws = account();
    const members = [`bucket/${aws.build.plain("bucket", { name: "orders", objects: 3 })}`];
    aws.build.plain("stack", { name: "app", members });
    const plan = await aws.plan(APP);
    meddle(aws);
    expect([(await aws.apply(plan)).outcome, deletions(aws)]).toEqual(["left", []]);
  });
});

it.each([
  ["db-instance", true],
  ["db-cluster", true],
  ["db-instance", false],
] as const)(
  "a %s that goes ahead of its stack gets the template's final snapshot: %s",
  async (kind, copiesDatabases) => {
    const aws = account();
    const vpc = aws.build.vpc();
    aws.build.plain(kind, { name: "shop", groups: [aws.build.securityGroup({ vpc })] });
    aws.build.plain("stack", { name: "app", members: [`vpc/${vpc}`, `${kind}/shop`], copiesDatabases });
    const { plan } = await aws.tearDown(APP);
    expect(aws.addresses()).toEqual(copiesDatabases ? [expect.stringContaining("snapshot/teardown-shop-")] : []);
    expect(plan.warnings.some(({ code }) => code === "final-snapshot")).toBe(copiesDatabases);
  },
);

describe("a stack's resource of a type that teardown does not support", () => {
  const KEYS = { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: "key", AWS_SECRET_ACCESS_KEY: "secret" };
  const CACHE = "AWS::ElastiCache::ServerlessCache";

  function stackWith(type: string, { cloud }: Pick<Account, "cloud">, name = "E1", fields = {}) {
    const members = [`foreign-resource/${cloud.build.plain("foreign-resource", { name, ...fields })}`];
    const [member] = stacksIn(cloud.state).need(cloud.build.plain("stack", { name: "app", members })).resources;
    Object.assign(member!, { how: { ...member!.how, type: `AWS::${type.replace(/^AWS::/, "")}` } });
    return `aws:stack-resource/app/${member!.logicalId}`;
  }

  it.each([
    [CACHE, "E1", {}],
    ["SSM::Parameter", "E1", {}],
    ["EC2::TransitGateway", "tgw-0123456789abcdef0", { service: "ec2", type: "transit-gateway/" }],
  ])("keeps its stack once it is protected, though the Tagging API lags: %s", async (type, name, fields) => {
    const aws = account();
    stackWith(type, aws, name, fields);
    const plan = await aws.plan(APP);
    aws.cloud.lagTags();
    aws.build.tag(name, { "Teardown-Protect": "" });
    expect([plan.blockers, (await aws.apply(plan)).outcome, deletions(aws)]).toEqual([[], "left", []]);
  });

  it.each(["arn:aws:iam::123456789012:role/ci|blue", "arn:aws:iam::123456789012:role/ci"])(
    "is read from EKS if it is the access entry %s",
    async (id) => {
      const aws = account();
      aws.build.plain("eks-cluster", { name: "blue", accessEntries: { [id.split("|")[0]!]: PROTECTED } });
      stackWith("EKS::AccessEntry", aws, id);
      expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "needed-by-kept" }]);
    },
  );

  it.each([
    [CACHE, "GetResource"],
    [CACHE, "DescribeType"],
    ["ElastiCache::CacheCluster", "none"],
  ])("blocks its stack until the user consents, if no live read answers: %s, denied %s", async (type, action) => {
    const aws = account();
    const address = stackWith(type, aws);
    aws.cloud.denied.add(action);
    expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "unchecked" }]);
    expect((await aws.plan({ ...APP, include: ["data", "hidden"] })).blockers).toEqual([]);
    await aws.tearDown({ targets: [...APP.targets, address] });
  });

  it("needs no further permission if it is a usual one of a cluster's stack, or has no tags", async () => {
    for (const type of ["IAM::Policy", "SQS::QueuePolicy", "EC2::Route", "Route53::RecordSet", "Lambda::Version"]) {
      const aws = account();
      stackWith(type, aws);
      const denied = type === "Lambda::Version" ? [] : ["DescribeType", "GetResources"];
      for (const action of ["GetResource", ...denied]) aws.cloud.denied.add(action);
      expect((await aws.plan(APP)).blockers, type).toEqual([]);
    }
  });

  it("is asked about at Cloud Control's own endpoint, under its own name", async () => {
    const aws = configured(KEYS);
    stackWith(CACHE, aws);
    await aws.plan(APP);
    const { url, headers, body } = aws.sent.find((each) => each.headers["x-amz-target"]?.endsWith(".GetResource"))!;
    expect([url, headers["x-amz-target"], JSON.parse(body!)]).toEqual([
      "https://cloudcontrolapi.eu-west-1.amazonaws.com/",
      "CloudApiService.GetResource",
      { TypeName: CACHE, Identifier: "E1" },
    ]);
    expect(headers.authorization).toContain("/eu-west-1/cloudcontrolapi/");
  });

  it("is seen to be protected in the index of global resources, without the stack's own tags", async () => {
    const aws = configured(KEYS);
    stackWith("CloudFront::Distribution", aws);
    const fields = { service: "cloudfront", type: "distribution/", isGlobal: true };
    aws.cloud.buildIn("us-east-1").plain("foreign-resource", { name: "E1", tags: PROTECTED, ...fields });
    expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "needed-by-kept" }]);
  });
});

describe("a stack's IAM user", () => {
  function stackWithUser(tags = {}) {
    const aws = account();
    aws.build.plain("stack", {
      name: "app",
      members: [`iam-user/${aws.build.plain("iam-user", { name: "ci", tags })}`],
    });
    return aws;
  }

  it("keeps the stack if it is protected", async () => {
    expect((await stackWithUser(PROTECTED).plan(APP)).blockers).toMatchObject([{ code: "needed-by-kept" }]);
  });

  it("keeps the stack if it is protected after the plan", async () => {
    const aws = stackWithUser();
    const plan = await aws.plan(APP);
    change(aws, "iam-user", "ci", { tags: PROTECTED });
    expect([(await aws.apply(plan)).outcome, deletions(aws)]).toEqual(["left", []]);
  });

  it("blocks the stack if its tags may not be read", async () => {
    const aws = stackWithUser();
    aws.cloud.denied.add("ListUserTags");
    expect((await aws.plan(APP)).blockers).toMatchObject([
      { code: "unchecked", reason: expect.stringContaining("ListUserTags") },
    ]);
  });

  it.each(["is not protected", "is already gone"])("lets the stack go if it %s", async (how) => {
    const aws = stackWithUser();
    const { table, record } = aws.cloud.state.find("iam-user", "ci")!;
    if (how === "is already gone") table.remove(record);
    expect([(await aws.run(APP)).result.outcome, aws.addresses()]).toEqual(["done", []]);
  });
});
