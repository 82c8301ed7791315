// Nothing that has the tag is left unnamed, although the Tagging API lags.
import { expect, it } from "vitest";
import { account } from "./support.ts";

const tags = { "kubernetes.io/cluster/blue": "owned" };
const REQUESTS = [{ targets: ["aws"], tags }, { targets: ["aws:cluster/blue"] }];
const GATEWAY = { name: "tgw-0123456789abcdef0", service: "ec2", type: "transit-gateway/" };

it.each(REQUESTS)("an IAM user, and any type of EC2 that was just tagged, is named: $targets", async (request) => {
  const { build, cloud, plan } = account();
  cloud.lagTags();
  const arns = [
    build.arnOf("foreign-resource", build.plain("foreign-resource", { ...GATEWAY, tags })),
    build.arnOf("iam-user", build.plain("iam-user", { name: "blue-registry", tags })),
  ];
  build.plain("iam-user", { name: "someone" });
  const { left = [] } = await plan(request);
  expect(left.map(({ address }) => address.replace(/^[^/]+\//, "")).sort()).toEqual(arns);
  expect((await plan({ ...request, keep: arns })).left).toBeUndefined();
});

it("a rule on a shared load balancer is found as soon as it is tagged", async () => {
  const { build, cloud, tearDown, at } = account();
  cloud.lagTags();
  const rule = at(build.listenerRule({ listener: build.listener({ balancer: build.balancer() }), tags }));
  expect((await tearDown(REQUESTS[0]!)).vanished).toEqual([rule]);
});

it.each(REQUESTS)(
  "a tagged rule goes from a shared group, unless something kept needs it: $targets",
  async (request) => {
    const { build, run, at } = account();
    const vpc = build.vpc();
    const [shared, needed] = [build.securityGroup({ vpc }), build.securityGroup({ vpc })];
    build.instance({ subnet: build.subnet({ vpc }), groups: [needed], tags: { "teardown-protect": "true" } });
    const [rule] = [shared, needed].map((group) => at(build.rule({ group, tags })));
    const { plan } = await run(request);
    expect(plan.steps.map(({ address }) => address)).toEqual([rule]);
  },
);

it("a transit gateway's peering is left by name, and never taken for gone", async () => {
  const { build, plan } = account();
  const name = "tgw-attach-0123456789abcdef0";
  build.plain("foreign-resource", { name, service: "ec2", type: "transit-gateway-attachment/", tags });
  for (const request of [...REQUESTS, { targets: [name] }]) {
    const { left = [], blockers } = await plan(request);
    expect([...left, ...blockers]).toMatchObject([{ code: "unsupported" }]);
  }
  expect((await plan({ ...REQUESTS[0]!, keep: [name] })).left).toBeUndefined();
});

it("a VPN connection's transit gateway attachment is never taken for gone, and goes with the connection", async () => {
  const { build, plan, run } = account();
  const attachment = "tgw-attach-0123456789abcdef0";
  const connection = build.plain("vpn-connection", { gateway: build.plain("vpn-gateway", {}), attachment });
  expect((await plan({ targets: [attachment] })).blockers).toMatchObject([{ code: "inseparable" }]);
  expect((await run({ targets: [attachment, connection] })).result.outcome).toBe("done");
});

it("what the Tagging API shows only after the plan is named at the end", async () => {
  const aws = account();
  aws.build.keyPair({ tags });
  const catchUp = aws.cloud.lagTags();
  aws.build.plain("foreign-resource", { name: "cache", tags });
  const plan = await aws.plan(REQUESTS[0]!);
  catchUp();
  expect([plan.left, (await aws.apply(plan)).stuck]).toMatchObject([undefined, [{ code: "unsupported" }]]);
});

it("what a selected stack deletes is not left, even without CloudFormation's own tags", async () => {
  const aws = account();
  const members = [
    `iam-user/${aws.build.plain("iam-user", { name: "ci", tags })}`,
    `foreign-resource/${aws.build.plain("foreign-resource", { name: "cache" })}`,
  ];
  aws.build.plain("stack", { name: "app", tags, members });
  const { table, record } = aws.cloud.state.find("foreign-resource", "cache")!;
  table.update(record, { tags });
  const { plan, result } = await aws.run({ ...REQUESTS[0]!, include: ["data"] });
  expect([plan.left, result.outcome, aws.addresses()]).toEqual([undefined, "done", []]);
});

it("a scan lists a cluster that has left only data, or only nodes of a control plane that is gone", async () => {
  const { build, clock, teardown } = account();
  build.plain("bucket", { name: "registry", tags });
  build.plain("log-group", { name: "/aws/eks/green/cluster" });
  build.instance({ tags: { "aws:eks:cluster-name": "lost", "eks:eks-cluster-name": "lost" } });
  build.plain("eks-cluster", { name: "live" });
  build.plain("log-group", { name: "/aws/eks/live/cluster" });
  build.instance({ tags: { "aws:eks:cluster-name": "live" } });
  build.instance({ tags: { "eks:eks-cluster-name": "hosted-elsewhere" } });
  const { leaks } = await clock.run(teardown.scan(["aws:cluster"]));
  expect(leaks.map(({ address, evidence }) => `${address.split("/")[1]}: ${evidence.split(": ")[1]}`)).toEqual([
    "blue: 1 × bucket",
    "green: 1 × log-group",
    "lost: 1 × instance",
  ]);
});
