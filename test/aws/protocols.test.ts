// One kind for each of AWS's protocols: Query, JSON, REST with JSON, and REST with XML.
import { describe, expect, it } from "vitest";
import { account } from "./support.ts";

const KINDS = [
  ["iam-policy", "ListPolicies", "DeletePolicy"],
  ["log-group", "DescribeLogGroups", "DeleteLogGroup"],
  ["lambda-function", "ListFunctions", "DeleteFunction"],
  ["hosted-zone", "ListHostedZones", "DeleteHostedZone"],
  ["bucket", "ListBuckets", "DeleteBucket"],
] as const;

describe.each(KINDS)("a %s", (kind, listName, deleteName) => {
  it("is found on a later page through throttling, and its list is never taken for a change", async () => {
    const aws = account();
    const ids = Array.from({ length: 101 }, (_, index) =>
      aws.build.plain(kind, { name: `n${1000 + index}`, tags: index === 100 ? { env: "ci" } : {} }),
    );
    const address = aws.at(ids.at(-1)!);
    const faults = ["throttle", "server-error", "proxy-page"] as const;
    let dealt = 0;
    aws.world.wire.faults = ({ action }) => (action === listName ? faults[dealt++] : undefined);
    const events: any[] = [];
    const include = kind === "iam-policy" ? [] : ["data" as const];
    const plan = await aws.plan({ targets: [`aws:${kind}`], tags: { env: "ci" }, include });
    const { outcome } = await aws.apply(plan, { onEvent: (event) => events.push(event) });
    expect([outcome, plan.steps.map((step) => step.address), aws.addresses().length]).toEqual(["done", [address], 100]);
    expect(JSON.stringify(events)).not.toContain(listName);
  });

  it("that someone else deletes first is gone, and one that we may not delete says so", async () => {
    const aws = account();
    const [first, second] = ["first", "second"].map((name) => aws.build.plain(kind, { name })) as [string, string];
    aws.world.wire.faults = ({ action }) => {
      const table = action === deleteName ? aws.cloud.state.locate(first).table : undefined;
      table?.remove(table.need(first));
      return undefined;
    };
    expect((await aws.run({ targets: [aws.at(first)] })).result.outcome).toBe("done");
    expect(aws.writes()).toMatchObject([{ outcome: "not-found" }]);
    aws.world.wire.faults = ({ action }) => (action === deleteName ? "forbidden" : undefined);
    expect((await aws.run({ targets: [aws.at(second)] })).result.stuck).toMatchObject([{ code: "forbidden" }]);
  });
});

it("a global resource has one address, from whichever region it is named", async () => {
  const aws = account();
  aws.build.plain("iam-role", { name: "node", inlinePolicies: ["pull"] });
  const { plan } = await aws.tearDown({ targets: ["aws@us-east-1:iam-role/node", "aws@eu-west-1:iam-role/node"] });
  expect(plan.steps.map(({ address }) => address)).toEqual(["aws@global:iam-role/node"]);
  await expect(aws.plan({ targets: ["aws@global:vpc/main"] })).rejects.toThrow(/EC2 is not a global service/);
});
