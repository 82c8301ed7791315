import { describe, expect, it } from "vitest";
import { account } from "../aws/support.ts";
import { OWNED, small, WHOLE } from "../kubernetes/whole-cluster.ts";

it("one of many load balancers that is locked during the run keeps its DNS record", async () => {
  const t = account();
  const { balancers: table } = t.cloud.state;
  const balancers = Array.from({ length: 41 }, () => table.need(t.build.balancer()));
  const records = balancers.map(({ dnsName: Value }, at) => ({
    Name: `${at}.example.`,
    Type: "CNAME",
    TTL: 60,
    ResourceRecords: [{ Value }],
  }));
  t.build.plain("hosted-zone", { name: "example", records });
  const plan = await t.plan({ targets: balancers.map(({ id }) => t.at(id)) });
  await t.apply(plan, {
    onEvent: ({ type }) => type === "started" && table.update(balancers[0]!, { deletionProtection: true }),
  });
  expect(t.addresses().flatMap((each) => /dns-record\/\w+\/(\d+)\./.exec(each)?.[1] ?? [])).toEqual(["0"]);
});

type Account = ReturnType<typeof account>;

const stackOf = (t: Account, size: number): string => {
  const members = Array.from({ length: size }, () => `instance/${t.build.instance()}`);
  return `aws:stack/${t.build.plain("stack", { name: "app", members })}`;
};
const groupOf = (t: Account, size: number): string => t.at(t.build.autoScalingGroup({ size }));
const changes = (t: Account) => t.writes().flatMap(({ action }) => (/Tags$/.test(action) ? [] : action));

describe.each([
  ["a stack", stackOf],
  ["an Auto Scaling group", groupOf],
])("%s of many instances", (_, build) => {
  it("stays when one of them is locked during the run", async () => {
    const t = account();
    const plan = await t.plan({ targets: [build(t, 41)] });
    const { instances } = t.cloud.state;
    const last = [...instances.all()].at(-1)!;
    const { stuck } = await t.apply(plan, {
      onEvent: ({ type }) => void (type === "started" && instances.update(last, { terminationProtection: true })),
    });
    expect([changes(t), stuck]).toMatchObject([[], [{ address: t.at(last.id), code: "locked" }]]);
  });

  it("is deleted on a check that comes after the slow reads of its locks", async () => {
    const t = account({ apiShare: 0.2 });
    const plan = await t.plan({ targets: [build(t, 50)] });
    const stop = new AbortController();
    await t.apply(plan, { signal: stop.signal, onEvent: () => void (changes(t).length > 0 && stop.abort()) });
    const { log } = t.world.wire;
    const change = log.findIndex(({ action }) => /^(DeleteStack|UpdateAutoScalingGroup)$/.test(action));
    const lastRead = (pattern: RegExp) => log.slice(0, change).findLastIndex(({ action }) => pattern.test(action));
    expect(change).toBeGreaterThan(0);
    expect(lastRead(/^Describe(Stacks|AutoScalingGroups)$/)).toBeGreaterThan(lastRead(/^DescribeInstanceAttribute$/));
  });
});

it("the locks of many plain instances are left to EC2 once the run has begun", async () => {
  const t = account();
  const vpc = t.build.vpc();
  const subnet = t.build.subnet({ vpc });
  for (let count = 0; count < 41; count++) t.build.instance({ subnet });
  const plan = await t.plan({ targets: [t.at(vpc)], cascade: true });
  let before = 0;
  const reads = () => t.calls("DescribeInstanceAttribute").length;
  const { outcome } = await t.apply(plan, {
    onEvent: ({ type }) => {
      if (type === "started") before = reads();
    },
  });
  expect([outcome, reads()]).toEqual(["done", before]);
});

it("a cluster of many nodes is not emptied once one of their machines is locked during the run", async () => {
  const t = small();
  const workers = Array.from({ length: 41 }, (_, at) => t.add.node(`worker-${at}`, { tags: OWNED }).machineId!);
  const { diskId } = t.add.claim("shop/data");
  const plan = await t.plan({ ...WHOLE, unlock: true });
  const { instances } = t.cloud.state;
  const lock = () => instances.update(instances.need(workers.at(-1)!), { terminationProtection: true });
  const { stuck } = await t.apply(plan, { onEvent: ({ type }) => void (type === "started" && lock()) });
  expect([stuck.map(({ code }) => code), t.has(diskId)]).toEqual([["locked"], true]);
});
