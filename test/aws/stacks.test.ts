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
    const members = [`foreign-resource/${cloud.build.plain("foreign-resource", { name, tags: OWNED, ...fields })}`];
    const [member] = stacksIn(cloud.state).need(cloud.build.plain("stack", { name: "app", members })).resources;
    Object.assign(member!, { how: { ...member!.how, type: `AWS::${type.replace(/^AWS::/, "")}` } });
    return `aws:stack-resource/app/${member!.logicalId}`;
  }

  it.each([
    [CACHE, "E1", {}],
    ["SSM::Parameter", "E1", {}],
    ["DynamoDB::GlobalTable", "E1", {}],
    ["ECS::Service", "arn:aws:ecs:eu-west-1:123456789012:service/shop/web", {}],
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
    ["ApiGateway::Stage", "none"],
    ["AppSync::Resolver", "none"],
  ])("blocks its stack until the user consents, if no live read answers: %s, denied %s", async (type, action) => {
    const aws = account();
    const address = stackWith(type, aws);
    aws.cloud.denied.add(action);
    expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "unchecked" }]);
    expect((await aws.plan({ ...APP, include: ["data", "hidden"] })).blockers).toEqual([]);
    await aws.tearDown({ targets: [...APP.targets, address] });
  });

  it.each([{}, { Tags: [] }, { Tags: { Items: [] } }, { Tags: [{ key: "a" }] }])(
    "blocks its stack if Cloud Control may have left its tags out: %j",
    async (properties) => {
      const body = JSON.stringify({ ResourceDescription: { Properties: JSON.stringify(properties) } });
      const reply = { status: 200, headers: { "x-amzn-requestid": "1" }, body };
      const aws = configured(KEYS, {}, ({ url }) => (url.includes("cloudcontrolapi") ? reply : undefined));
      stackWith("KMS::Key", aws);
      expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "unchecked" }]);
    },
  );

  it("lets its stack go once it has any tag, or if it has gone", async () => {
    const aws = account();
    stackWith(CACHE, aws, "E1", { tags: {} });
    expect((await aws.plan(APP)).blockers).toMatchObject([{ reason: expect.stringContaining("give it any tag") }]);
    aws.build.tag("E1", { team: "shop" });
    expect((await aws.plan(APP)).blockers).toEqual([]);
    const { table, record } = aws.cloud.state.find("foreign-resource", "E1")!;
    table.remove(record);
    expect((await aws.plan(APP)).blockers).toEqual([]);
  });

  it("is not taken to have no tags because a proxy answers for the registry", async () => {
    const page = { status: 500, headers: { "content-type": "text/html" }, body: "<html>Proxy error</html>" };
    const aws = configured(KEYS, {}, ({ body }) => (body?.includes("Action=DescribeType") ? page : undefined));
    stackWith(CACHE, aws);
    expect((await aws.plan(APP)).blockers).toMatchObject([{ code: "unchecked" }]);
  });

  it.each<[string, string, (aws: Account, tags: Record<string, string>) => unknown]>([
    [
      "EKS::Addon",
      "blue|cni",
      ({ build }, tags) => build.plain("eks-cluster", { name: "blue", addons: [{ name: "cni", tags }] }),
    ],
    // The sandbox has no capabilities, and EKS reads the tags of every ARN in one way.
    [
      "EKS::Capability",
      "arn:aws:eks:eu-west-1:123456789012:cluster/blue",
      ({ build }, tags) => build.plain("eks-cluster", { name: "blue", tags }),
    ],
    ["IAM::ServiceLinkedRole", "linked", ({ build }, tags) => build.plain("iam-role", { name: "linked", tags })],
  ])("is read from its own service, and is no data, if it is an %s", async (type, id, make) => {
    for (const [tags, codes] of [
      [{}, []],
      [PROTECTED, ["needed-by-kept"]],
    ] as const) {
      const aws = account();
      aws.cloud.lagTags();
      aws.cloud.denied.add("GetResource");
      make(aws, tags);
      stackWith(type, aws, id);
      expect((await aws.plan({ targets: APP.targets })).blockers.map(({ code }) => code)).toEqual(codes);
    }
  });

  it("needs no further permission if it is a usual one of a cluster's stack, or has no tags", async () => {
    for (const type of ["IAM::Policy", "SQS::QueuePolicy", "EC2::Route", "Route53::RecordSet", "Lambda::Version"]) {
      const aws = account();
      stackWith(type, aws);
      for (const action of ["GetResource", "DescribeType", "GetResources"]) aws.cloud.denied.add(action);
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

it.each([
  ["queue", "ListQueueTags"],
  ["bucket", "GetBucketTagging"],
] as const)("a stack stays if the tags of its %s may not be read, even since the plan", async (kind, action) => {
  const aws = account();
  aws.build.plain("stack", { name: "app", members: [`${kind}/${aws.build.plain(kind, { name: "orders" })}`] });
  const earlier = await aws.plan(APP);
  aws.cloud.denied.add(action);
  await expect(aws.plan(APP)).rejects.toThrow(action);
  await aws.apply(earlier).catch(() => {});
  expect(deletions(aws)).toEqual([]);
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

  it.each([
    [["ci"], []],
    [
      ["ci", "outsider"],
      ["needed-by-kept", "in-use"],
    ],
  ])("does not hold a policy of the same stack, as other users do: %j", async (users, codes) => {
    const { build, plan } = account();
    const members = [
      `iam-user/${build.plain("iam-user", { name: "ci" })}`,
      `iam-policy/${build.plain("iam-policy", { name: "controllers", users })}`,
    ];
    build.plain("stack", { name: "app", members });
    const { blockers, left = [] } = await plan(APP);
    expect([...new Set([...blockers, ...left].map(({ code }) => code))]).toEqual(codes);
    expect((await plan({ targets: ["aws:iam-policy/controllers"] })).blockers[0]?.code).toBe("in-use");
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

it("a stack that a left bucket holds back is not said to be protected", async () => {
  const aws = account();
  const members = [`bucket/${aws.build.plain("bucket", { name: "reports", accessPoints: ["finance"] })}`];
  aws.build.plain("stack", { name: "app", members });
  const remedies = (await aws.plan(APP)).blockers.map(({ remedy }) => remedy).join("\n");
  expect(remedies).toMatch(/first deal with aws\S+bucket\/reports, which stays because .*access point/);
  expect(remedies).not.toContain("stop protecting");
});

it("a stack is blocked while one of its IAM resources may not be read", async () => {
  const aws = account();
  const members = [`iam-policy/${aws.build.plain("iam-policy", { name: "deploy", tags: PROTECTED })}`];
  aws.build.plain("stack", { name: "app", members });
  aws.cloud.denied.add("ListPolicies");
  const reason = expect.stringMatching(/iam-policy\/deploy.*ListPolicies/);
  expect((await aws.plan(APP)).blockers).toMatchObject([{ name: "app", code: "unchecked", reason }]);
});

it("a sweep leaves such a stack whole, and goes on with the rest", async () => {
  const aws = account();
  const tags = { env: "ci" };
  const members = [
    `iam-policy/${aws.build.plain("iam-policy", { name: "deploy" })}`,
    `queue/${aws.build.plain("queue", { name: "jobs", tags })}`,
  ];
  aws.build.plain("stack", { name: "app", members, tags });
  const loose = aws.at(aws.build.plain("queue", { name: "loose", tags }));
  aws.cloud.denied.add("ListPolicies");
  const { result, vanished } = await aws.run({ targets: ["aws"], selectors: ["env=ci"] });
  expect([result.outcome, vanished]).toEqual(["left", [loose]]);
});
