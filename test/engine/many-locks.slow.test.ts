import { expect, it } from "vitest";
import { account } from "../aws/support.ts";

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
