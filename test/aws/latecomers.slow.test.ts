// What nothing in AWS refuses a deletion for, so that only our own search can save it.
import { describe, expect, it } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { account } from "./support.ts";

const tags = { env: "ci" };
const BY_TAG = { targets: ["aws"], tags };
const trusting = (service: string) =>
  JSON.stringify({ Statement: [{ Effect: "Allow", Principal: { Service: `${service}.amazonaws.com` } }] });

/** Does this when the run's first instance is terminated. */
function inMidRun(aws: ReturnType<typeof account>, change: () => void) {
  aws.world.wire.faults = ({ action }) => {
    if (action === "TerminateInstances") aws.world.after(1000, change);
    return undefined;
  };
}

/** Does this when the action is first called. */
function atFirst(aws: ReturnType<typeof account>, action: string, change: () => void) {
  aws.world.wire.faults = (call) => {
    if (call.action !== action) return undefined;
    aws.world.wire.faults = () => undefined;
    change();
    return undefined;
  };
}

describe("a role", () => {
  it.each(["monitoring.rds", "events"])(
    "stays for a DB cluster or a rule's target that %s runs as it",
    async (service) => {
      const { build, plan } = account();
      const role = build.plain("iam-role", { name: "runner", tags, trustPolicy: trusting(service) });
      const targets = [{ Id: "job", Arn: "arn:aws:states:::job", RoleArn: build.arnOf("iam-role", role) }];
      if (service === "events") build.plain("event-rule", { name: "nightly", targets });
      else build.plain("db-cluster", { name: "shop", role });
      expect(await plan(BY_TAG)).toMatchObject({ steps: [], left: [{ code: "in-use" }] });
    },
  );

  it("that an RDS proxy may be using is left", async () => {
    const { build, plan, clock } = account();
    build.plain("iam-role", { name: "proxy", tags, trustPolicy: trusting("rds"), lastUsedAt: clock.now() });
    expect(await plan(BY_TAG)).toMatchObject({ steps: [], left: [{ code: "unchecked" }] });
  });

  it("waits for the interface of a function that an earlier run deleted, without that run's journal", async () => {
    const aws = account();
    const role = aws.build.plain("iam-role", { name: "runner", tags, trustPolicy: trusting("lambda") });
    const vpc = aws.build.vpc();
    const network = { subnets: [aws.build.subnet({ vpc })], groups: [aws.build.securityGroup({ vpc })] };
    aws.build.plain("lambda-function", { name: "resize", role, tags, ...network });
    aws.cloud.state.ask("lambda", "DeleteFunction", { FunctionName: "resize" });
    const { vanished } = await aws.tearDown(BY_TAG);
    expect(vanished).toEqual([expect.stringContaining("/eni-"), "aws@global:iam-role/runner"]);
  });
});

it("a function that is put in a subnet in mid-run keeps it", async () => {
  const aws = account();
  const subnet = aws.build.subnet({ vpc: aws.build.vpc() });
  const instance = aws.build.instance({ subnet });
  // An idle function has given up its interfaces.
  const functions = aws.cloud.state.tableFor("lambda-function");
  const idle = functions.need(aws.build.plain("lambda-function", { name: "idle" }));
  inMidRun(aws, () => functions.update(idle, { subnets: [subnet] } as object));
  expect([(await aws.run({ targets: [instance, subnet] })).result.outcome, aws.exists(subnet)]).toEqual(["left", true]);
});

it("a record that is made after the plan stops its balancer's deletion", async () => {
  const aws = account();
  const owned = { "kubernetes.io/cluster/blue": "owned" };
  aws.build.instance({ tags: owned });
  const balancer = aws.build.balancer({ tags: owned });
  const HostedZoneId = aws.build.plain("hosted-zone", { name: "example.com" });
  const ResourceRecords = [{ Value: aws.cloud.state.balancers.need(balancer).dnsName }];
  const ResourceRecordSet = { Name: "web.example.com", Type: "CNAME", TTL: 60, ResourceRecords };
  const ChangeBatch = { Changes: [{ Action: "CREATE", ResourceRecordSet }] };
  inMidRun(aws, () => aws.cloud.state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch }));
  const request = { targets: ["aws:cluster/blue"] };
  expect((await aws.run(request)).result.stuck).toMatchObject([{ code: "newcomer" }]);
  expect((await aws.tearDown(request)).vanished).toContainEqual(expect.stringContaining(":dns-record/"));
});

describe("what comes a moment after one check's search is seen by the next check", () => {
  it("a record", async () => {
    const aws = account();
    const balancer = aws.build.balancer();
    const ResourceRecords = [{ Value: aws.cloud.state.balancers.need(balancer).dnsName }];
    const record = (Name: string) => ({ Name, Type: "CNAME", TTL: 60, ResourceRecords });
    const HostedZoneId = aws.build.plain("hosted-zone", { name: "example", records: [record("old.example.")] });
    const ChangeBatch = { Changes: [{ Action: "CREATE", ResourceRecordSet: record("new.example") }] };
    atFirst(aws, "ChangeResourceRecordSets", () =>
      aws.cloud.state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch }),
    );
    const { result } = await aws.run({ targets: [aws.at(balancer)] });
    expect([result.stuck, aws.exists(balancer)]).toMatchObject([[{ code: "newcomer" }], true]);
  });

  it("a function, among many", async () => {
    const aws = account({}, { timeScale: 0.1 });
    const subnet = aws.build.subnet({ vpc: aws.build.vpc() });
    aws.build.instance({ subnet });
    const functions = aws.cloud.state.tableFor("lambda-function");
    const [name] = Array.from({ length: 60 }, (_, at) => aws.build.plain("lambda-function", { name: `f${at}` }));
    atFirst(aws, "TerminateInstances", () => functions.update(functions.need(name), { subnets: [subnet] } as object));
    const { result } = await aws.run({ targets: [subnet], cascade: true });
    expect([result.stuck, aws.exists(subnet)]).toMatchObject([[{ code: "newcomer" }], true]);
  });

  it("a role's user in another region", async () => {
    const aws = account();
    const role = aws.build.plain("iam-role", { name: "runner", tags });
    aws.build.plain("lambda-function", { name: "here", role, tags });
    const there = aws.cloud.buildIn("us-west-2");
    const plan = await aws.plan(BY_TAG);
    atFirst(aws, "DeleteFunction", () => there.plain("lambda-function", { name: "there", role }));
    await aws.apply(plan);
    expect(aws.writes().filter(({ action }) => action.includes("Role"))).toEqual([]);
  });
});

it("a protected rule keeps the log group that it sends to", async () => {
  const { build, plan } = account();
  const Arn = build.arnOf("log-group", build.plain("log-group", { name: "/aws/events/audit", tags }));
  build.plain("event-rule", { name: "audit", tags: { "teardown-protect": "" }, targets: [{ Id: "log", Arn }] });
  expect((await plan({ ...BY_TAG, include: ["data"] })).steps).toEqual([]);
});

it.each(["listener", "rule"])("a %s that is switched to another target group after the plan stays", async (what) => {
  const aws = account();
  const { build, cloud } = aws;
  const vpc = build.vpc();
  const [blue, green] = ["blue", "green"].map((name) => build.targetGroup({ vpc, name })) as [string, string];
  const balancer = build.balancer({ subnets: [build.subnet({ vpc })] });
  const listener = build.listener({ balancer, targetGroups: [what === "rule" ? green : blue] });
  const id = what === "rule" ? build.listenerRule({ listener, targetGroups: [blue] }) : listener;
  const plan = await aws.plan({ targets: [`aws:target-group/${blue}`] });
  expect(deletedBy(plan)).toHaveLength(2);
  Object.assign((what === "rule" ? cloud.state.listenerRules : cloud.state.listeners).need(id), {
    targetGroupIds: [green],
  });
  await aws.apply(plan);
  expect(aws.writes().filter(({ action }) => /Listener|Rule/.test(action))).toEqual([]);
});

it("a kept VPN gateway keeps its connection", async () => {
  const { build, plan } = account();
  const gateway = build.plain("vpn-gateway", { vpcId: build.vpc(), tags: { "teardown-protect": "" } });
  build.plain("vpn-connection", { gateway, tags });
  expect((await plan(BY_TAG)).steps).toEqual([]);
});

it.each([
  ["lambda-function", "resize", ":live"],
  ["lambda-function", "resize", ":$LATEST"],
  ["log-group", "audit", ":*"],
])("a rule is found from the %s %s, which it names with %s, among few or many", async (kind, name, suffix) => {
  const { build, plan, calls } = account();
  const arn = build.arnOf(kind, build.plain(kind, { name, ...(kind === "lambda-function" && { aliases: ["live"] }) }));
  build.plain("event-rule", { name: "nightly", targets: [{ Id: "job", Arn: `${arn}${suffix}` }] });
  expect((await plan({ targets: [`aws:${kind}/${name}`] })).warnings).toMatchObject([{ code: "breaks-rule" }]);
  for (let at = 0; at < 101; at++) build.plain("event-rule", { name: `other-${at}` });
  expect((await plan({ targets: [`aws:${kind}/${name}`] })).warnings).toMatchObject([{ code: "breaks-rule" }]);
  expect(calls("ListTargetsByRule").length).toBeLessThan(5);
});

it("a listener's default rule is refused, and is not said to be gone", async () => {
  const { build, plan } = account();
  const vpc = build.vpc();
  const balancer = build.balancer({ subnets: [build.subnet({ vpc })] });
  const listener = build.listener({ balancer, targetGroups: [build.targetGroup({ vpc })] });
  await expect(plan({ targets: [`aws:listener-rule/${listener}/ffffffffffffffff`] })).rejects.toThrow("default action");
});

it("a file system that is replicated is refused before its mount targets go", async () => {
  const { build, plan } = account();
  const [source, other] = [build.plain("file-system", { isReplicated: true }), build.plain("file-system", {})];
  expect((await plan({ targets: [source] })).blockers).toMatchObject([{ code: "replica" }]);
  expect((await plan({ targets: [other] })).blockers).toEqual([]);
});
