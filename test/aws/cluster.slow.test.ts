// Whole clusters in the strict sandbox, beside `blue-2` and a `blue` in another region.
import { expect, it } from "vitest";
import { aws as provider } from "../../providers/aws/index.ts";
import { type BlueOptions, buildBlue } from "../../sandbox/aws/clusters/index.ts";
import { engineOn, uidsOf } from "../support/engine.ts";
import { account } from "./support.ts";

const BLUE = { targets: ["aws:cluster/blue"] };

function blue(options: BlueOptions) {
  const aws = account();
  const built = buildBlue(aws.cloud, options);
  const uids = () => uidsOf(aws.cloud);
  const before = uids();
  const without = (...sets: ReadonlySet<string>[]) => before.filter((uid) => !sets.some((set) => set.has(uid)));
  return { ...aws, ...built, uids, without };
}

it.each<BlueOptions>([
  { maker: "eksctl", extras: ["karpenter", "ingress", "fargate"], stores: ["disk", "bucket", "logs"] },
  { maker: "openshift", extras: ["ingress"], stores: ["disk", "bucket"] },
  { maker: "kops", broughtVpc: true, stores: ["disk"] },
])("$maker's cluster goes with no call refused, and its data only when that is included", async (options) => {
  const aws = blue(options);
  for (const [request, gone] of [
    [BLUE, [aws.parts]],
    [{ ...BLUE, include: ["data"] }, [aws.parts, aws.data]],
  ] as const) {
    const { result } = await aws.run(request);
    expect([result.stuck, result.outcome, aws.refusedCalls(), aws.cloud.harm]).toEqual([[], "done", [], []]);
    expect(aws.uids()).toEqual(aws.without(...gone));
  }
});

it("a run that is killed as its EKS cluster goes is finished from another host, with no journal", async () => {
  const aws = blue({ extras: ["karpenter", "ingress"], neighbours: [] });
  const killed = new AbortController();
  const onEvent = (event: any) =>
    event.type === "step-waiting" && event.address.endsWith("stack/eksctl-blue-cluster") && killed.abort();
  expect((await aws.run(BLUE, { signal: killed.signal, onEvent })).result.outcome).toBe("interrupted");
  const { result } = await engineOn(aws.world, [aws.cloud], [provider()]).run(BLUE);
  expect([result.stuck, aws.uids(), aws.cloud.harm]).toEqual([[], aws.without(aws.parts), []]);
});

it("a protected EKS cluster keeps all that is its own", async () => {
  const aws = blue({ extras: ["karpenter", "ingress"], stores: ["file-system"], broughtVpc: true, neighbours: [] });
  const { table, record } = aws.cloud.state.find("eks-cluster", "blue")!;
  table.update(record, { tags: { ...record.tags, "teardown-protect": "" } });
  const { steps, blockers } = await aws.plan({ ...BLUE, include: ["data"] });
  expect([steps, blockers]).toEqual([[], []]);
});

it("a kept EKS cluster keeps its log group", async () => {
  const aws = blue({ stores: ["logs"], broughtVpc: true, neighbours: [] });
  const { steps, kept } = await aws.plan({ ...BLUE, include: ["data"], keep: ["aws:eks-cluster/blue"] });
  const isLog = ({ address }: { address: string }) => address.includes(":log-group/");
  expect([steps.filter(isLog), kept.filter(isLog).length]).toEqual([[], 1]);
});

it.each([[[]], [["data" as const]]])("a protected node keeps the file system that it mounts (%j)", async (include) => {
  const aws = blue({ maker: "kops", stores: ["file-system"], neighbours: [] });
  const { table, record } = aws.cloud.state.find("auto-scaling-group", "node.blue")!;
  table.update(record, { tags: { ...record.tags, "teardown-protect": "" } });
  const { steps } = await aws.plan({ ...BLUE, include });
  expect(steps.filter(({ address }) => /mount-target|file-system/.test(address))).toEqual([]);
  expect(steps.map(({ name }) => name)).toContain("control-plane.blue");
});

it("reconcile deletes a zone, though the reads before each change use up Route 53's limit", async () => {
  const aws = blue({ maker: "openshift", extras: ["ingress"], neighbours: [] });
  let pass = await aws.clock.run(aws.teardown.reconcile(BLUE, undefined));
  for (let passes = 0; passes < 200 && !pass.done; passes++) {
    await aws.clock.advance(pass.requeueAfterMs ?? 0);
    pass = await aws.clock.run(aws.teardown.reconcile(BLUE, pass.state));
  }
  expect([pass.done, aws.uids()]).toEqual([true, aws.without(aws.parts)]);
});

it("a database in a VPC that was brought along loses only its rule to the nodes", async () => {
  const aws = blue({ broughtVpc: true, stores: ["database"], neighbours: [] });
  const { result } = await aws.run(BLUE);
  expect([result.outcome, aws.uids()]).toEqual(["done", aws.without(aws.parts)]);
});

it("a database in the cluster's own VPC blocks it until its data is included", async () => {
  const aws = blue({ stores: ["database"], neighbours: [] });
  expect((await aws.plan(BLUE)).blockers.map(({ code }) => code)).toContain("holds-data");
  expect((await aws.plan({ ...BLUE, include: ["data"] })).blockers).toEqual([]);
});

it.for([
  ["ListHostedZones", "openshift", "load-balancer"],
  ["ListResourceRecordSets", "eksctl", "load-balancer"],
  ["GetOpenIDConnectProvider", "eksctl", "eks-cluster"],
  ["DescribeDBSubnetGroups", "openshift", "vpc"],
] as const)("while %s is forbidden, %s's %s stays, so that a later run can finish", async ([action, maker, kind]) => {
  const aws = blue({ maker, extras: ["ingress"], neighbours: [] });
  // Only eksctl tags the provider.
  const providers = aws.cloud.state.tableFor("oidc-provider");
  for (const each of providers.all()) providers.update(each, { tags: {} });
  aws.cloud.denied.add(action);
  expect((await aws.plan({ ...BLUE, include: ["hidden"] })).steps.map(({ address }) => address)).toContainEqual(
    expect.stringContaining(`:${kind}/`),
  );
  const { result } = await aws.run(BLUE);
  expect(result.stuck).toContainEqual(
    expect.objectContaining({ code: "parts-unseen", address: expect.stringContaining(`:${kind}/`) }),
  );
  aws.cloud.denied.clear();
  const again = await engineOn(aws.world, [aws.cloud], [provider()]).run(BLUE);
  expect([again.result.outcome, aws.uids()]).toEqual(["done", aws.without(aws.parts)]);
});

it("nobody is told to name a node group's Auto Scaling group when an unchecked role keeps its stack", async () => {
  const aws = blue({ neighbours: [] });
  aws.cloud.denied.add("DescribeDBClusters");
  const advice = (await aws.plan(BLUE)).blockers.map(({ remedy }) => remedy.split(" aws@")[0]);
  expect([...new Set(advice)]).toEqual(["Remove the cause that this plan gives for leaving or keeping"]);
});

async function leftWithOnlyItsRoles(...denied: string[]) {
  const aws = blue({ maker: "kops", broughtVpc: true, neighbours: ["namesake"] });
  for (const action of ["RemoveRoleFromInstanceProfile", ...denied]) aws.cloud.denied.add(action);
  expect((await aws.run(BLUE)).result.outcome).toBe("left");
  aws.cloud.denied.clear();
  return aws;
}

it.each([[[]], [["DescribeDBClusters"]], [["DescribeSecurityGroups"]], [["DescribeStacks"]]])(
  "a role that only its machines told from a namesake's goes from another host (%j)",
  async (denied) => {
    const aws = await leftWithOnlyItsRoles(...denied);
    const { result } = await engineOn(aws.world, [aws.cloud], [provider()]).run(BLUE);
    expect([result.outcome, aws.uids()]).toEqual(["done", aws.without(aws.parts)]);
  },
);

it.for([
  ["DescribeAutoScalingGroups", "openshift"],
  ["ListInstanceProfiles", "openshift"],
  ["GetAccountAuthorizationDetails", "kops"],
] as const)("so does one that a run could not judge without %s (%s)", async ([action, maker]) => {
  const aws = blue({ maker, broughtVpc: true, neighbours: ["namesake"] });
  aws.cloud.denied.add(action);
  expect((await aws.run(BLUE)).result.outcome).toBe("left");
  aws.cloud.denied.clear();
  const { result } = await engineOn(aws.world, [aws.cloud], [provider()]).run(BLUE);
  expect([result.outcome, aws.uids()]).toEqual(["done", aws.without(aws.parts)]);
});

it("if that role may not be tagged, it goes by the journal, and is else left by name", async () => {
  const aws = await leftWithOnlyItsRoles("TagRole", "TagInstanceProfile");
  const { left = [] } = await engineOn(aws.world, [aws.cloud], [provider()]).plan(BLUE);
  expect(left.map(({ name }) => name)).toEqual(["control-plane.blue", "node.blue", "control-plane.blue", "node.blue"]);
  const { result } = await aws.run(BLUE);
  expect([result.outcome, aws.uids()]).toEqual(["done", aws.without(aws.parts)]);
});

it.for([
  ["GetAccountAuthorizationDetails", "kops", 4],
  ["DescribeStacks", "eksctl", 1],
] as const)(
  "a cluster's plan is the same when one answer to %s leaves something out",
  async ([action, maker, tries]) => {
    const aws = blue({ maker, broughtVpc: true, neighbours: ["namesake"] });
    const ids = async () => (await aws.plan(BLUE)).steps.map(({ id }) => id).sort();
    const whole = await ids();
    // Each try leaves out another.
    for (let left = tries; left > 0; left--) {
      let lists = 0;
      aws.world.wire.faults = (call) => (call.action === action && lists++ === 0 ? "omit" : undefined);
      expect(await ids()).toEqual(whole);
    }
  },
);
