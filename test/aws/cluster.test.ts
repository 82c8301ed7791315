import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { aws as awsProvider } from "../../providers/aws/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { KubernetesSandbox } from "../../sandbox/index.ts";
import type { Plan } from "../../src/index.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { account, configured } from "./support.ts";

const BLUE = { targets: ["aws:cluster/blue"] };
const OWNED = { "kubernetes.io/cluster/blue": "owned" };
const CLAIM = { "kubernetes.io/created-for/pvc/name": "data" };
const at = (kind: string, id: string) => `aws@eu-west-1:${kind}/${id}`;
const codes = (holds: Plan["blockers"] = []) => holds.map(({ code }) => code);

describe("a cluster's members", () => {
  it("are those with any mark of ownership, and the plan says which", async () => {
    const { build, plan, at: address } = account();
    const marks = [
      OWNED,
      { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" },
      ...[
        "eks:cluster-name",
        "eks:eks-cluster-name",
        "alpha.eksctl.io/cluster-name",
        "elbv2.k8s.aws/cluster",
        "KubernetesCluster",
      ].map((key) => ({ [key]: "blue" })),
    ];
    const reasons = marks.map((tags) => [address(build.keyPair({ tags })), Object.entries(tags)[0]!.join("=")]);
    for (const tags of [
      { "kubernetes.io/cluster/blue": "shared" },
      { "kubernetes.io/cluster/blue": "shared", KubernetesCluster: "blue" },
      { "karpenter.sh/discovery": "blue", Name: "blue" },
      { "kubernetes.io/cluster/blue-2": "owned", "eks:cluster-name": "blue-2" },
    ])
      build.keyPair({ tags });
    const contested = build.keyPair({ tags: { ...OWNED, "kubernetes.io/cluster/green": "owned" } });
    const { steps, left } = await plan(BLUE);
    expect(Object.fromEntries(steps.map((step) => [step.address, step.reason]))).toEqual(
      Object.fromEntries(reasons.map(([each, mark]) => [each, expect.stringContaining(mark!)])),
    );
    expect(left).toMatchObject([{ address: address(contested), reason: expect.stringContaining("green") }]);
    expect((await plan({ ...BLUE, keep: [contested] })).left).toBeUndefined();
    expect((await plan({ targets: ["aws"], tags: OWNED, keep: BLUE.targets })).steps).toEqual([]);
    await expect(plan({ ...BLUE, tags: OWNED })).rejects.toThrow(/does not narrow/);
  });

  it.each(["VPCs", "namespaces"])("are not deleted unasked if their instances have different %s", async (sign) => {
    const aws = account();
    const shared = aws.build.subnet({ vpc: aws.build.vpc() });
    const nodes = ["fleet", "staging"].map((namespace) =>
      aws.build.instance(
        sign === "VPCs"
          ? { tags: OWNED, subnet: aws.build.subnet({ vpc: aws.build.vpc() }) }
          : { tags: { ...OWNED, MachineName: `${namespace}/blue-0` }, subnet: shared },
      ),
    );
    const [own, theirs] = nodes.map(aws.at) as [string, string];
    const { blockers } = await aws.plan(BLUE);
    expect([codes(blockers), blockers[0]!.reason]).toEqual([["untraced", "untraced"], expect.stringContaining(sign)]);
    // Their other resources have the same markers.
    const keeping = await aws.plan({ targets: [...BLUE.targets, own], keep: [theirs] });
    expect(keeping.blockers).toMatchObject([
      { address: own, heldBy: theirs, remedy: expect.stringContaining("remove the cluster's ownership markers") },
    ]);
    await aws.tearDown({ targets: [...BLUE.targets, own, theirs] });
    expect(nodes.map(aws.exists)).toEqual([false, false]);
  });

  it("are not deleted for `kubernetes:cluster` while a namesake's instance is kept", async () => {
    const { build, cloud, world, at } = account();
    const subnet = build.subnet({ vpc: build.vpc() });
    const [own, theirs] = ["fleet", "staging"].map((namespace) =>
      build.instance({ tags: { ...OWNED, MachineName: `${namespace}/blue-0` }, subnet }),
    ) as [string, string];
    const workload = new KubernetesSandbox(world, { infrastructure: cloud.infrastructure });
    workload.add.node("blue-0", { machine: own });
    const engine = engineOn(world, [cloud, workload], [awsProvider(), kubernetes()]);
    const { blockers } = await engine.plan({ targets: ["kubernetes:cluster/sandbox"], keep: [at(theirs)] });
    expect(blockers).toMatchObject([{ address: at(own), heldBy: at(theirs) }]);
  });

  it("lose a claim's disk only with --include, and one that is merely attached never", async () => {
    const aws = account();
    const node = aws.build.instance({ tags: OWNED });
    const [claim, brought] = [aws.build.volume({ tags: { ...OWNED, ...CLAIM } }), aws.build.volume()];
    for (const volume of [claim, brought]) aws.build.attachVolume(volume, node);
    expect((await aws.plan(BLUE)).kept.map(({ address }) => address)).toEqual([claim, brought].map(aws.at).sort());
    const { plan } = await aws.tearDown({ ...BLUE, include: ["data"] });
    expect(plan.kept).toMatchObject([
      { address: aws.at(brought), reason: expect.stringContaining("only if you name it") },
    ]);
    expect([node, claim, brought].map(aws.exists)).toEqual([false, false, true]);
  });

  it("lose an ordinary volume and its snapshot unless keepClusterData is set, which --include overrides", async () => {
    const aws = account();
    const instance = aws.build.instance({ tags: OWNED });
    const [root, data] = [true, false].map((deleteOnTermination) =>
      aws.build.volume({ instance, tags: OWNED, deleteOnTermination }),
    );
    const copy = aws.build.snapshot({ volume: data, tags: OWNED });
    const careful = { ...BLUE, keepClusterData: true };
    expect((await aws.plan(BLUE)).kept).toEqual([]);
    const { plan } = await aws.tearDown(careful);
    expect(plan.kept.find(({ address }) => address === aws.at(copy))?.reason).toContain("unless its volume is kept");
    expect([instance, root!, data!, copy].map(aws.exists)).toEqual([false, false, true, true]);
    await aws.tearDown({ ...careful, include: ["volumes"] });
    expect([data!, copy].map(aws.exists)).toEqual([false, true]);
    await expect(aws.plan({ targets: ["aws"], tags: OWNED, keepClusterData: true })).rejects.toThrow(/keep nothing/);
  });

  it("do not have a volume listed as kept that is already being deleted", async () => {
    const aws = account();
    const VolumeId = aws.build.volume({ tags: OWNED });
    aws.world.stalled = () => true;
    aws.cloud.state.ask("ec2", "DeleteVolume", { VolumeId });
    expect((await aws.plan({ ...BLUE, keepClusterData: true })).kept).toEqual([]);
  });

  it("stay if their mark is taken off after the plan, and one that comes later is reported", async () => {
    const aws = account();
    const saved = aws.build.keyPair({ tags: OWNED });
    const first = await aws.plan(BLUE);
    aws.build.tag(saved, { "kubernetes.io/cluster/blue": "shared" });
    expect((await aws.apply(first)).stuck).toMatchObject([{ code: "no-longer-selected" }]);
    aws.build.keyPair({ tags: OWNED });
    const second = await aws.plan(BLUE);
    const late = aws.build.volume({ tags: OWNED });
    expect((await aws.apply(second)).stuck).toMatchObject([{ code: "newcomer", address: aws.at(late) }]);
    expect(aws.exists(saved)).toBe(true);
  });

  it("are listed by a scan once the cluster has no instance", async () => {
    const aws = account();
    aws.build.volume({ tags: OWNED });
    aws.build.targetGroup({ vpc: aws.build.vpc(), tags: { "elbv2.k8s.aws/cluster": "blue" } });
    aws.build.instance({ tags: { KubernetesCluster: "green" } });
    aws.build.volume({ tags: { "kubernetes.io/cluster/red": "shared" } });
    const { leaks } = await aws.clock.run(aws.teardown.scan(["aws:cluster"]));
    expect(leaks).toMatchObject([
      { address: at("cluster", "blue"), evidence: expect.stringContaining("1 × target-group, 1 × volume") },
    ]);
  });

  it("that have no kind are named at the end, if the plan could not search for them", async () => {
    const aws = account();
    aws.build.plain("foreign-resource", { name: "cache", tags: OWNED });
    aws.build.vpc({ tags: OWNED });
    aws.cloud.denied.add("GetResources");
    const plan = await aws.plan(BLUE);
    aws.cloud.denied.clear();
    expect((await aws.apply(plan)).stuck).toMatchObject([{ code: "unsupported" }]);
  });

  it("that have no kind are left by name, until --keep accepts them", async () => {
    const aws = account();
    const arn = aws.build.arnOf(
      "foreign-resource",
      aws.build.plain("foreign-resource", { name: "cache", tags: OWNED }),
    );
    for (const request of [BLUE, { targets: ["aws"], tags: OWNED }]) {
      const key = aws.build.keyPair({ tags: OWNED });
      const { result } = await aws.run(request);
      expect([result.outcome, aws.exists(key)]).toEqual(["left", false]);
      expect(result.stuck).toMatchObject([
        { address: at("other", arn), remedy: expect.stringContaining(`--keep ${arn}`) },
      ]);
      expect((await aws.run({ ...request, keep: [arn] })).result.outcome).toBe("done");
    }
    expect(codes((await aws.plan({ targets: [arn] })).blockers)).toEqual(["unsupported"]);
    await expect(aws.plan({ targets: [`${arn}-2`] })).rejects.toThrow(/does not delete/);
  });
});

describe("a stack", () => {
  function network(options = {}) {
    const aws = account();
    const vpc = aws.build.vpc();
    const subnet = aws.build.subnet({ vpc });
    const group = aws.build.securityGroup({ vpc });
    const stackOf = (more: string[] = [], own = {}) =>
      aws.build.plain("stack", {
        name: "net",
        members: [`vpc/${vpc}`, `subnet/${subnet}`, `security-group/${group}`, ...more],
        ...options,
        ...own,
      });
    return { ...aws, vpc, subnet, group, stackOf };
  }

  it("deletes its own members, once all that would hold them is gone", async () => {
    const aws = network({ tags: OWNED });
    aws.stackOf();
    aws.build.balancer({ subnets: [aws.subnet], groups: [aws.group], tags: OWNED });
    aws.build.rule({ group: aws.group, peer: aws.build.securityGroup({ vpc: aws.vpc }) });
    aws.build.routeTable({ vpc: aws.vpc, subnets: [aws.subnet] });
    await aws.tearDown(BLUE);
    expect(aws.addresses()).toEqual([]);
    expect(["DeleteStack", "DeleteVpc", "DeleteSubnet"].map((action) => aws.calls(action).length)).toEqual([1, 0, 0]);
  });

  it("lets a member go ahead if something else must go between that and another", async () => {
    const aws = network();
    const instance = aws.build.instance({ subnet: aws.subnet });
    aws.build.attachInterface(aws.build.networkInterface({ subnet: aws.subnet }), instance);
    await aws.tearDown({ targets: [`aws:stack/${aws.stackOf([`instance/${instance}`])}`] });
    expect(aws.addresses()).toEqual([]);
  });

  it("keeps its members from a tag, but not from their own names", async () => {
    const aws = network();
    aws.stackOf();
    aws.build.tag(aws.group, OWNED);
    for (const request of [BLUE, { targets: ["aws"], tags: OWNED }])
      expect((await aws.plan(request)).blockers).toMatchObject([
        { address: aws.at(aws.group), heldBy: at("stack", "net") },
      ]);
    const { plan } = await aws.tearDown({ targets: [aws.group] });
    expect(plan.warnings).toMatchObject([{ code: "stack-drifts" }]);
  });

  it("is not deleted so that it takes along data, or what is protected", async () => {
    const aws = network({ tags: OWNED });
    const disk = aws.build.volume({ tags: CLAIM });
    aws.stackOf([`volume/${disk}`]);
    expect((await aws.plan(BLUE)).blockers).toMatchObject([{ address: aws.at(disk), code: "holds-data" }]);
    const kept = await aws.plan({ ...BLUE, keep: [disk] });
    expect([kept.blockers, kept.steps]).toEqual([[], []]);
    const plan = await aws.plan({ ...BLUE, include: ["data"] });
    aws.build.tag(disk, { "teardown-protect": "" });
    expect((await aws.apply(plan)).outcome).toBe("left");
    expect(aws.calls("DeleteStack")).toEqual([]);
  });

  it("goes after one that imports from it, only with --unlock, and leaves what it retains", async () => {
    const aws = network();
    const disk = aws.build.volume();
    const member = `volume/${disk}`;
    aws.stackOf([member], { retained: [member], exports: ["net-vpc"], locked: true });
    aws.build.plain("stack", { name: "app", imports: ["net-vpc"] });
    expect(codes((await aws.plan({ targets: ["aws:stack/net"] })).blockers)).toEqual(["in-use", "locked"]);
    const { plan } = await aws.tearDown({ targets: ["aws:stack/net"], cascade: true, unlock: true });
    expect([aws.addresses(), plan.warnings]).toMatchObject([[aws.at(disk)], [{ code: "retained" }]]);
  });
});

describe("EKS", () => {
  it("keeps a node group's Auto Scaling group from a tag", async () => {
    const aws = account();
    aws.build.plain("eks-node-group", { cluster: aws.build.plain("eks-cluster", { name: "blue" }), name: "ng" });
    const { blockers } = await aws.plan({ targets: ["aws:auto-scaling-group"], tags: OWNED });
    expect(blockers).toMatchObject([{ heldBy: at("eks-node-group", "blue/ng") }]);
  });

  it.each([
    ["of its own", false],
    ["that also has the network", true],
  ])("ends Karpenter's nodes before a node group's stack %s", async (_, hasNetwork) => {
    const aws = account();
    const subnet = aws.build.subnet({ vpc: aws.build.vpc() });
    const cluster = aws.build.plain("eks-cluster", { name: "blue", karpenter: true });
    const group = aws.build.plain("eks-node-group", { cluster, name: "ng", subnets: [subnet] });
    const members = [...(hasNetwork ? [`subnet/${subnet}`] : []), `eks-node-group/${group}`];
    aws.build.plain("stack", { name: "nodes", tags: OWNED, members });
    aws.build.instance({ subnet, tags: { "eks:eks-cluster-name": "blue", "karpenter.sh/nodepool": "default" } });
    await aws.tearDown(BLUE);
    const order = aws
      .writes()
      .flatMap(({ action }) => /DeleteNodegroup|TerminateInstances|DeleteStack/.exec(action) ?? []);
    expect(order).toEqual(["DeleteNodegroup", "TerminateInstances", "DeleteStack"]);
  });

  it("keeps the OIDC provider and the pods' role of a cluster that stays", async () => {
    const aws = account();
    const role = aws.build.plain("iam-role", {
      name: "pods",
      tags: OWNED,
      trustPolicy: '{"Service":"pods.eks.amazonaws.com"}',
    });
    aws.build.plain("eks-cluster", { name: "blue", podRoles: [role] });
    const { issuer } = aws.cloud.state.find("eks-cluster", "blue")!.record as any;
    aws.build.plain("oidc-provider", { name: issuer, tags: OWNED });
    const { steps, left } = await aws.plan({ targets: ["aws@global"], tags: OWNED });
    expect([steps, left!.map(({ heldBy }) => heldBy)]).toEqual([[], Array(2).fill(at("eks-cluster", "blue"))]);
  });

  it("holds a VPC, and goes with --cascade, one Fargate profile at a time", async () => {
    const aws = account();
    const vpc = aws.build.vpc();
    const subnets = [aws.build.subnet({ vpc })];
    const cluster = aws.build.plain("eks-cluster", { name: "blue", subnets, locked: true });
    for (const name of ["a", "b", "c"]) aws.build.plain("eks-fargate-profile", { cluster, name, subnets });
    expect((await aws.plan({ targets: [vpc] })).blockers.map(({ heldBy }) => heldBy)).toContain(
      at("eks-cluster", "blue"),
    );
    await aws.tearDown({ targets: [vpc], cascade: true, unlock: true });
    expect(aws.addresses()).toEqual([]);
  });
});

it("the first release's policy still deletes a stack's machine by name, but not by a tag, and is told why once", async () => {
  const aws = account();
  const [instance, vpc] = [aws.build.instance({ tags: OWNED }), aws.build.vpc()];
  aws.build.plain("stack", { name: "app", members: [`instance/${instance}`] });
  aws.build.plain("eks-cluster", { name: "blue", subnets: [aws.build.subnet({ vpc })] });
  for (const action of ["DescribeStacks", "ListClusters", "DescribeCluster"]) aws.cloud.denied.add(action);
  const byTag = await aws.plan({ targets: ["aws"], tags: { "kubernetes.io/cluster/blue": "owned" } });
  expect(byTag.blockers).toContainEqual(expect.objectContaining({ address: aws.at(instance), code: "unchecked" }));
  expect(byTag.warnings.map(({ message }) => message.split(" ")[0])).toEqual(["CloudFormation", "EKS"]);
  expect(codes((await aws.plan({ targets: [vpc], cascade: true })).blockers)).toContain("held-by-service");
  const { incomplete, blockers } = await aws.plan(BLUE);
  expect(incomplete).toHaveLength(2);
  expect(blockers.map(({ reason }) => reason).join()).toContain("whether that cluster is protected");
  await aws.tearDown({ targets: [instance] });
});

it("under the whole of that policy a machine and a VPC go, and each service that is refused is named once", async () => {
  const actionsIn = (path: string): string[] =>
    JSON.parse(readFileSync(path, "utf8"))
      .Statement.flatMap(({ Action }: any) => Action)
      .map((each: string) => each.split(":")[1]);
  const released = actionsIn("test/fixtures/v1/iam-policy.json");
  const aws = account();
  for (const action of actionsIn("deploy/iam-policy.json"))
    if (!released.includes(action)) aws.cloud.denied.add(action);
  const vpc = aws.build.vpc({ tags: { env: "ci" } });
  await aws.tearDown({ targets: [aws.build.instance({ subnet: aws.build.subnet({ vpc }) })] });
  const byTag = await aws.plan({ targets: ["aws"], tags: { env: "ci" } });
  expect([byTag.incomplete, byTag.blockers]).toEqual([[], []]);
  const { plan } = await aws.tearDown({ targets: [vpc] });
  for (const { warnings } of [byTag, plan]) {
    const services = warnings.map(({ message }) => message.split(" was not searched")[0]);
    expect([services.includes("EKS"), new Set(services).size]).toEqual([true, services.length]);
  }
});

it("planning one instance asks nothing but STS and EC2", async () => {
  const { cloud, sent, plan } = configured({
    AWS_REGION: "eu-west-1",
    AWS_ACCESS_KEY_ID: "key",
    AWS_SECRET_ACCESS_KEY: "secret",
  });
  await plan({ targets: [cloud.build.instance({ tags: OWNED })] });
  expect(new Set(sent.map(({ url }) => new URL(url).hostname.split(".")[0]))).toEqual(new Set(["sts", "ec2"]));
});

it("one read shows that no earlier run has left marks, and a policy without that read searches each kind", async () => {
  const aws = account();
  const request = { targets: [aws.build.instance()] };
  await aws.plan(request);
  expect([aws.calls("DescribeTags").length, aws.calls("DescribeInternetGateways").length]).toEqual([1, 0]);
  aws.cloud.denied.add("DescribeTags");
  await aws.plan(request);
  expect(aws.calls("DescribeInternetGateways")).toHaveLength(1);
});

it("an interface that the VPC CNI attaches after the plan does not stop its node's deletion", async () => {
  const aws = account();
  const subnet = aws.build.sharedSubnet();
  const instance = aws.build.instance({ subnet });
  const plan = await aws.plan({ targets: [instance] });
  aws.build.networkInterface({ subnet, instance, deleteOnTermination: true, description: `aws-K8S-${instance}` });
  expect((await aws.apply(plan, { strict: true })).outcome).toBe("done");
});

describe("a target group on a shared balancer", () => {
  function shared() {
    const aws = account();
    const vpc = aws.build.vpc();
    const [ours, theirs] = ["ours", "theirs"].map((name) => aws.build.targetGroup({ vpc, name })) as [string, string];
    const balancer = aws.build.balancer({ subnets: [aws.build.subnet({ vpc })] });
    return { ...aws, ours, theirs, balancer, request: { targets: [at("target-group", ours)] } };
  }

  it("is freed by deleting its rule, even with --cascade", async () => {
    const { build, ours, theirs, balancer, request, tearDown } = shared();
    const rule = build.listenerRule({
      listener: build.listener({ balancer, targetGroups: [theirs] }),
      targetGroups: [ours],
    });
    const { plan } = await tearDown({ ...request, cascade: true });
    expect(deletedBy(plan)).toEqual([at("listener-rule", rule), at("target-group", ours)]);
    expect(plan.steps[0]!.changes).toEqual([at("load-balancer", balancer)]);
  });

  it("is held by a listener or a rule that serves another group too", async () => {
    const { build, ours, theirs, balancer, request, plan } = shared();
    const listener = build.listener({ balancer, targetGroups: [ours] });
    const rule = build.listenerRule({ listener, targetGroups: [ours, theirs] });
    const { blockers } = await plan(request);
    expect(blockers.map(({ heldBy }) => heldBy).sort()).toEqual([at("listener-rule", rule), at("listener", listener)]);
    expect(blockers.map(({ remedy }) => remedy).join()).not.toContain("--cascade");
  });
});

it("a VPC goes with what joins it to other networks, and leaves its VPN gateway", async () => {
  const aws = account();
  const { build } = aws;
  const shared = build.securityGroup({ vpc: build.vpc() });
  const before = aws.addresses();
  const vpc = build.vpc();
  const gateway = build.plain("vpn-gateway", { vpcId: vpc });
  build.plain("vpn-connection", { gateway });
  const subnets = [build.subnet({ vpc })];
  build.plain("transit-gateway-attachment", { subnets });
  build.plain("carrier-gateway", { vpcId: vpc });
  build.plain("instance-connect-endpoint", { subnet: subnets[0] });
  build.plain("security-group-vpc-association", { group: shared, name: vpc });
  build.plain("vpc-endpoint-service", { balancers: [build.balancer({ type: "net", subnets })] });
  await aws.tearDown({ targets: [vpc], cascade: true });
  expect(codes((await aws.plan({ targets: [gateway] })).blockers)).toEqual(["in-use"]);
  expect((await aws.tearDown({ targets: [gateway], cascade: true })).vanished).toHaveLength(2);
  expect(aws.addresses()).toEqual(before);
});

it("an endpoint service that another account is connected to, and a locked snapshot, are left", async () => {
  const aws = account();
  const connections = [{ id: "vpce-0123456789abcdef0", ownerId: "210987654321", state: "available" }];
  const service = aws.build.plain("vpc-endpoint-service", { tags: OWNED, connections });
  aws.build.snapshot({ volume: aws.build.volume(), tags: OWNED, lock: "governance" });
  expect(codes((await aws.plan(BLUE)).left)).toEqual(["locked", "shared"]);
  await aws.tearDown({ targets: [service] });
});
