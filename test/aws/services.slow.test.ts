import { describe, expect, it } from "vitest";
import { aws as provider } from "../../providers/aws/index.ts";
import { engineOn } from "../support/engine.ts";
import { account } from "./support.ts";

const tags = { env: "ci" };
const BY_TAG = { targets: ["aws"], tags };
const codesOf = (items: readonly { code: string }[] = []) => items.map(({ code }) => code);
const record = (Name: string, Type: string, Value: string) => ({ Name, Type, TTL: 60, ResourceRecords: [{ Value }] });

describe("a role", () => {
  function withRole() {
    const aws = account();
    const policy = aws.build.arnOf(
      "iam-policy",
      aws.build.plain("iam-policy", { name: "pull", tags, versions: ["v1", "v2"] }),
    );
    const role = aws.build.plain("iam-role", { name: "node", tags, policies: [policy], inlinePolicies: ["own"] });
    return { ...aws, role, profile: aws.build.plain("instance-profile", { name: "nodes", role }) };
  }

  it("goes after its instance and its profile, and before its policy", async () => {
    const aws = withRole();
    aws.build.instance({ profile: aws.profile, tags });
    await aws.tearDown(BY_TAG);
    expect(aws.addresses().filter((address) => /global|instance/.test(address))).toEqual([]);
  });

  it.each(["instance", "empty group", "function"])(
    "is left whole to the %s with the same tag in another region",
    async (user) => {
      const aws = withRole();
      const there = aws.cloud.buildIn("us-west-2");
      if (user === "instance") there.instance({ profile: aws.profile, tags });
      else if (user === "function") there.plain("lambda-function", { name: "resize", role: aws.role, tags });
      else there.autoScalingGroup({ size: 0, tags, launchTemplate: there.launchTemplate({ profile: aws.profile }) });
      const { plan, result } = await aws.run({ ...BY_TAG, cascade: true });
      expect(plan.left).toContainEqual(expect.objectContaining({ heldBy: expect.stringContaining("aws@us-west-2:") }));
      expect([result.outcome === "done", aws.writes()]).toEqual([false, []]);
    },
  );

  it("is not touched once something has begun to run as it, even in mid-run", async () => {
    const aws = withRole();
    aws.build.instance({ profile: aws.profile, tags });
    aws.world.wire.faults = ({ action }) => {
      if (action === "TerminateInstances") aws.world.after(1000, () => aws.build.instance({ profile: aws.profile }));
      return undefined;
    };
    await aws.run(BY_TAG);
    expect([aws.writes().filter(({ action }) => /Role|Profile|Policy/.test(action)), aws.cloud.harm]).toEqual([[], []]);
  });

  it("is left by a filter when its users may be listed nowhere", async () => {
    const aws = withRole();
    aws.cloud.denied.add("ListFunctions");
    const plan = await aws.plan(BY_TAG);
    expect([codesOf(plan.left), plan.steps]).toEqual([["unchecked"], []]);
  });

  it("stays if it is our own or a service's, and so does a policy that a user has", async () => {
    const aws = account();
    aws.build.plain("iam-role", { name: "operator", tags, isCaller: true });
    aws.build.plain("iam-role", { name: "linked", tags, path: "/aws-service-role/eks.amazonaws.com/" });
    aws.build.plain("iam-policy", { name: "shared", tags, users: ["backup"] });
    const { steps, kept, left } = await aws.plan(BY_TAG);
    expect([steps, kept.map(({ name }) => name), codesOf(left)]).toEqual([[], ["linked", "operator"], ["in-use"]]);
  });

  it("that stays keeps from a filter the provider that it is assumed through", async () => {
    const aws = account();
    const provider = aws.build.plain("oidc-provider", { name: "ci.example", tags });
    const Principal = { Federated: aws.build.arnOf("oidc-provider", provider) };
    aws.build.plain("iam-role", { name: "deploy", trustPolicy: JSON.stringify({ Statement: [{ Principal }] }) });
    expect(codesOf((await aws.plan(BY_TAG)).left)).toEqual(["breaks-trust"]);
    const { plan } = await aws.tearDown({ targets: ["aws:oidc-provider/ci.example"] });
    expect(codesOf(plan.warnings)).toEqual(["breaks-trust"]);
  });
});

it("a tag search among hundreds does not rest on the Tagging API, unless it is told to", async () => {
  const aws = account();
  for (const kind of ["iam-role", "bucket"]) {
    for (let index = 0; index < (kind === "bucket" ? 501 : 60); index++)
      aws.build.plain(kind, { name: `name-${index}`, tags: index ? {} : tags });
  }
  await aws.clock.run(new Promise((resolve) => aws.world.after(3_600_000, () => resolve(undefined))));
  const request = { targets: ["aws:bucket", "aws:iam-role"], tags, include: ["data" as const] };
  const trusting = engineOn(aws.world, [aws.cloud], [provider({ trustTaggingApi: true })]);
  expect([(await trusting.plan(request)).steps.length, aws.calls("GetBucketTagging").length]).toEqual([2, 1]);
  const asked = aws.calls("GetResources").length;
  expect((await aws.plan(request)).steps).toHaveLength(2);
  expect([aws.calls("GetRole").length, aws.calls("GetResources").length]).toEqual([0, asked]);
});

it("data is kept with its size, also from a state, until it is included", async () => {
  const aws = account();
  const stores = Object.entries({
    bucket: { keys: ["a b+c", " é%41 "], versions: 2, deleteMarkers: 1, uploads: 1 },
    "db-instance": { sizeGiB: 50 },
    "file-system": { sizeBytes: 3 * 2 ** 30 },
    "hosted-zone": { records: [record("hosted-zone.", "MX", "10 mail.example.")] },
    "log-group": { storedBytes: 2 ** 30, locked: true },
    queue: { messages: 3 },
  }).map(([name, fields]) => aws.at(aws.build.plain(name, { name, tags, ...fields })));
  for (const request of [BY_TAG, { targets: stores, keepIfData: stores }]) {
    const { steps, kept } = await aws.plan(request);
    expect([steps, kept.length, kept.flatMap(({ sizeGiB }) => sizeGiB ?? [])]).toEqual([[], 6, [50, 3, 1]]);
  }
  await aws.tearDown({ ...BY_TAG, include: ["data"], unlock: true });
  expect(aws.addresses()).toEqual([]);
});

describe("a bucket", () => {
  it("reports its progress, stops being emptied once it is protected, and is finished by a later run", async () => {
    const aws = account();
    const bucket = aws.build.plain("bucket", { name: "logs", objects: 5100, versions: 2 });
    const reasons: string[] = [];
    const onEvent = (event: any) => {
      if (event.type === "step-waiting" && reasons.push(event.reason))
        aws.build.tag(bucket, { "teardown-protect": "" });
    };
    const { result } = await aws.run({ targets: ["arn:aws:s3:::logs"] }, { onEvent });
    expect([reasons[0], codesOf(result.stuck)]).toEqual([
      "10,000 object versions and uploads deleted so far",
      ["now-protected"],
    ]);
    const { table } = aws.cloud.state.locate(bucket);
    table.update(table.need(bucket), { tags: {} });
    await aws.tearDown({ targets: ["aws:bucket/logs"] });
    expect(aws.calls("DeleteObjects")).toHaveLength(11);
  });

  it("is blocked by Object Lock, and is not taken for gone in another region", async () => {
    const aws = account();
    aws.build.plain("bucket", { name: "audit", objects: 2, objectLock: true, lockedObjects: 1 });
    expect(codesOf((await aws.plan({ targets: ["aws:bucket/audit"], unlock: true })).blockers)).toEqual([
      "object-lock",
    ]);
    await expect(aws.plan({ targets: ["aws@us-east-1:bucket/audit"] })).rejects.toThrow("aws@eu-west-1:bucket/audit");
  });
});

describe("a VPC", () => {
  function inhabited() {
    const aws = account();
    const vpc = aws.build.vpc();
    const subnet = aws.build.subnet({ vpc });
    const network = { subnets: [subnet], groups: [aws.build.securityGroup({ vpc })] };
    const role = aws.build.plain("iam-role", { name: "runner" });
    for (const name of ["one", "two"]) aws.build.plain("lambda-function", { name, role, ...network });
    const subnetGroup = aws.build.plain("db-subnet-group", { name: "private", subnets: [subnet] });
    const cluster = aws.build.plain("db-cluster", { name: "shop", subnetGroup, groups: network.groups, locked: true });
    aws.build.plain("db-instance", { name: "shop-1", cluster });
    const fileSystem = aws.build.plain("file-system", {});
    const target = aws.build.plain("mount-target", { fileSystem, subnet, groups: network.groups });
    return { ...aws, vpc, subnet, fileSystem, target };
  }

  it("leaves the mount target in a subnet that a protected machine keeps", async () => {
    const aws = inhabited();
    aws.build.instance({ subnet: aws.subnet, tags: { "teardown-protect": "" } });
    const { steps } = await aws.plan({ targets: [aws.vpc], cascade: true, include: ["data"] });
    expect(steps.map(({ address }) => address)).not.toContain(aws.at(aws.target));
  });

  it("keeps a mount target until its machines are gone", async () => {
    const aws = inhabited();
    const instance = aws.build.instance({ subnet: aws.subnet });
    const { steps } = await aws.plan({ targets: [aws.target, instance] });
    expect(steps.find(({ address }) => address === aws.at(aws.target))!.after).toMatchObject([
      { step: `deleted:${aws.at(instance)}` },
    ]);
  });

  it("keeps the rule that admits those machines to it until then too", async () => {
    const aws = account();
    const vpc = aws.build.vpc();
    const [group, peer] = [aws.build.securityGroup({ vpc }), aws.build.securityGroup({ vpc })];
    const rule = aws.build.rule({ group, peer, fromPort: 2049 });
    const instance = aws.build.instance({ subnet: aws.build.subnet({ vpc }), groups: [peer] });
    const { steps } = await aws.plan({ targets: [group, instance] });
    expect(steps.find(({ address }) => address === aws.at(rule))!.after).toMatchObject([
      { step: `deleted:${aws.at(instance)}` },
    ]);
  });

  it("keeps the mount target even for a machine that the plan's list left out", async () => {
    const aws = inhabited();
    const instance = aws.build.instance({ subnet: aws.subnet });
    const plan = await aws.plan({ targets: [aws.target, instance] });
    const steps = plan.steps.map((step) => (step.address === aws.at(aws.target) ? { ...step, after: [] } : step));
    let wasRunning: boolean | undefined;
    aws.world.wire.faults = ({ action }) => {
      if (action === "DeleteMountTarget") wasRunning ??= aws.exists(instance);
      return undefined;
    };
    expect([(await aws.apply({ ...plan, steps })).outcome, wasRunning]).toEqual(["done", false]);
  });

  it("goes under a policy that knows none of these services, which are each named once", async () => {
    const aws = account();
    const vpc = aws.build.vpc();
    aws.build.balancer({ subnets: [aws.build.subnet({ vpc })] });
    const lists =
      "DescribeDBInstances DescribeDBClusters DescribeDBSubnetGroups DescribeFileSystems ListFunctions ListHostedZones ListHostedZonesByVPC";
    for (const action of lists.split(" ")) aws.cloud.denied.add(action);
    const { plan } = await aws.tearDown({ targets: [vpc], cascade: true });
    const named = plan.warnings.flatMap(({ message }) => /^(.+) was not searched.*"Action"/.exec(message)?.[1] ?? []);
    expect(named).toEqual(["EFS", "Lambda", "RDS", "Route 53"]);
  });

  it("stays while RDS does not answer, since only the VPC leads to its subnet group", async () => {
    const aws = account();
    const vpc = aws.build.vpc();
    aws.build.plain("db-subnet-group", { name: "private", subnets: [aws.build.subnet({ vpc })] });
    aws.world.wire.faults = ({ action }) => (action === "DescribeDBSubnetGroups" ? "proxy-page" : undefined);
    const remedy = expect.stringContaining("not as AWS does");
    expect((await aws.plan({ targets: [vpc] })).blockers).toMatchObject([{ code: "parts-unseen", remedy }]);
    expect((await aws.plan({ targets: [vpc], include: ["hidden"] })).blockers).toEqual([]);
  });

  it("is blocked by its database, and then goes after the interfaces that linger", async () => {
    const aws = inhabited();
    const request = { targets: [aws.vpc, "aws:iam-role/runner"], cascade: true, unlock: true };
    expect(codesOf((await aws.plan(request)).blockers)).toContain("holds-data");
    const { plan } = await aws.tearDown({ ...request, include: ["data"], snapshotFirst: true });
    expect(codesOf(plan.warnings)).toContain("breaks-mounts");
    expect(aws.addresses()).toEqual([expect.stringContaining("snapshot/teardown-shop-"), aws.at(aws.fileSystem)]);
  });

  it("keeps the interface that two functions share until the second goes", async () => {
    const aws = inhabited();
    const interfacesOf = async (name: string) =>
      (await aws.tearDown({ targets: [`aws:lambda-function/${name}`] })).vanished.filter((each) =>
        each.includes("eni-"),
      );
    expect([(await interfacesOf("one")).length, (await interfacesOf("two")).length]).toEqual([0, 1]);
  });
});

it("a named cluster takes its instances, and a replica that stays is named", async () => {
  const aws = account();
  aws.build.plain("db-instance", { name: "shop-1", cluster: aws.build.plain("db-cluster", { name: "shop" }) });
  aws.build.plain("db-instance", { name: "reader", replicaOf: aws.build.plain("db-instance", { name: "source" }) });
  const { plan } = await aws.tearDown({ targets: ["aws:db-cluster/shop", "aws:db-instance/source"] });
  expect([codesOf(plan.warnings).includes("replica-stays"), aws.addresses()]).toEqual([
    true,
    ["aws@eu-west-1:db-instance/reader"],
  ]);
});

it("a rule goes before its queue, and a log group after its function", async () => {
  const aws = account();
  const Arn = aws.build.arnOf("queue", aws.build.plain("queue", { name: "events", tags }));
  const targets = Array.from({ length: 11 }, (_, index) => ({ Id: `t${index}`, Arn }));
  aws.build.plain("event-rule", { name: "spot", tags, targets });
  const logGroup = aws.build.plain("log-group", { name: "/aws/lambda/resize" });
  aws.build.plain("lambda-function", { name: "resize", tags, logGroup, triggers: [Arn] });
  expect(codesOf((await aws.plan({ targets: [Arn] })).warnings)).toEqual(["breaks-rule"]);
  const { plan } = await aws.tearDown({ ...BY_TAG, include: ["data"] });
  expect([
    plan.steps
      .filter(({ after }) => after.length > 0)
      .map(({ name }) => name)
      .sort(),
    aws.addresses(),
  ]).toEqual([["/aws/lambda/resize", "events", "resize"], []]);
});

it("a function stays while the log group that would go with it cannot be listed", async () => {
  const aws = account();
  const logGroup = aws.build.plain("log-group", { name: "/aws/lambda/resize" });
  aws.build.plain("lambda-function", { name: "resize", tags, logGroup });
  const request = { ...BY_TAG, include: ["data" as const] };
  aws.cloud.denied.add("DescribeLogGroups");
  expect((await aws.plan(BY_TAG)).steps).toMatchObject([{ name: "resize" }]);
  expect(await aws.run(request)).toMatchObject({ vanished: [], result: { stuck: [{ code: "parts-unseen" }] } });
  aws.cloud.denied.clear();
  await aws.tearDown(request);
  expect(aws.addresses()).toEqual([]);
});

describe("DNS", () => {
  function pointing() {
    const aws = account();
    const balancer = aws.build.balancer();
    const host = aws.cloud.state.balancers.need(balancer).dnsName;
    const owner = '"heritage=external-dns,external-dns/owner=blue"';
    const records = [
      record("www.example.", "CNAME", host),
      record("txt.cname-www.example.", "TXT", owner),
      record("a-www.example.", "CNAME", "elsewhere.example"),
      record("cname-a-www.example.", "TXT", owner),
    ];
    const zone = aws.build.plain("hosted-zone", { name: "example", records });
    const names = () => aws.addresses().flatMap((each) => /dns-record\/\w+\/([^/]+)/.exec(each)?.[1] ?? []);
    return { ...aws, zone, records, names, request: { targets: [aws.at(balancer)] } };
  }

  it("a balancer takes its own records, among many zones that are each read twice for a plan", async () => {
    const aws = pointing();
    for (let index = 0; index < 11; index++)
      aws.build.plain("hosted-zone", { name: `z${index}`, records: [record(`z${index}`, "A", "192.0.2.1")] });
    await aws.plan(aws.request);
    expect(aws.calls("ListResourceRecordSets").length).toBeLessThan(26);
    await aws.tearDown(aws.request);
    expect(aws.names().filter((name) => name.includes("www"))).toEqual(["a-www.example.", "cname-a-www.example."]);
  });

  it("ownership records with a suffix go too, and one that may be another name's is named", async () => {
    const aws = account();
    const balancer = aws.build.balancer();
    const host = aws.cloud.state.balancers.need(balancer).dnsName;
    const owner = '"heritage=external-dns,external-dns/owner=blue"';
    const records = [
      ...["www", "*.apps"].map((name) => record(`${name}.example.`, "CNAME", host)),
      ...["www-blue", "cname-www-blue", "cname-xyz.apps"].map((name) => record(`${name}.example.`, "TXT", owner)),
    ];
    aws.build.plain("hosted-zone", { name: "example", records });
    const { plan } = await aws.tearDown({ targets: [aws.at(balancer)] });
    expect([codesOf(plan.warnings), aws.addresses().filter((each) => each.includes("dns-record"))]).toEqual([
      ["ownership-record-stays"],
      [expect.stringContaining("cname-xyz.apps")],
    ]);
  });

  it("a record that was pointed elsewhere after the plan stays, with its ownership record", async () => {
    const aws = pointing();
    const plan = await aws.plan(aws.request);
    const { table } = aws.cloud.state.locate(aws.zone);
    table.update(table.need(aws.zone), {
      records: [record("www.example.", "CNAME", "green.example"), ...aws.records.slice(1)],
    } as any);
    await aws.apply(plan);
    expect(aws.names()).toHaveLength(4);
  });

  it("a balancer is blocked while Route 53 does not answer, unless its records are given up", async () => {
    const aws = pointing();
    aws.world.wire.faults = ({ action }) => (action === "ListHostedZones" ? "proxy-page" : undefined);
    expect(codesOf((await aws.plan(aws.request)).blockers)).toEqual(["parts-unseen"]);
    expect((await aws.plan({ ...aws.request, include: ["hidden"] })).blockers).toEqual([]);
  });

  it("a balancer with no marker stays with a cluster whose run may not list Route 53", async () => {
    const aws = account();
    const tags = { "kubernetes.io/cluster/blue": "owned" };
    const balancer = aws.build.balancer({ subnets: [aws.build.subnet({ vpc: aws.build.vpc({ tags }), tags })] });
    aws.cloud.denied.add("ListHostedZones");
    const { result } = await aws.run({ targets: ["aws:cluster/blue"], cascade: true });
    expect(result.stuck).toMatchObject([{ address: aws.at(balancer), code: "parts-unseen" }]);
  });

  it("a zone stays while the zone that may delegate to it cannot be read", async () => {
    const aws = account();
    const parent = aws.build.plain("hosted-zone", { name: "example" });
    aws.build.plain("hosted-zone", { name: "ci.example", parent, tags });
    aws.world.wire.faults = ({ action, key }) =>
      action === "ListResourceRecordSets" && key?.includes(parent) ? "forbidden" : undefined;
    const request = { targets: ["aws:hosted-zone/ci.example"] };
    expect(codesOf((await aws.plan(request)).blockers)).toEqual(["parts-unseen"]);
    expect((await aws.plan({ ...request, include: ["hidden"] })).blockers).toEqual([]);
  });

  it("a zone goes after its delegation, and not at all while it is signed", async () => {
    const aws = account();
    const parent = aws.build.plain("hosted-zone", { name: "example", signed: true });
    aws.build.plain("hosted-zone", { name: "ci.example", parent, tags });
    await aws.tearDown(BY_TAG);
    expect(aws.addresses()).toEqual([aws.at(parent)]);
    const { blockers, warnings } = await aws.plan({ targets: ["aws:hosted-zone/example"] });
    expect([codesOf(blockers), codesOf(warnings)]).toEqual([["dnssec"], ["delegation-unseen"]]);
  });
});
