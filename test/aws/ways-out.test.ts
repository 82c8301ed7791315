// A machine that comes after the plan keeps its way out wherever a fresh plan would refuse, or would name the machine.
import { describe, expect, it } from "vitest";
import { account } from "./support.ts";

function routedVpc() {
  const aws = account();
  const { build } = aws;
  const vpc = build.vpc();
  const [outer, inner] = [build.subnet({ vpc }), build.subnet({ vpc })];
  const gateway = build.internetGateway({ vpc });
  const nat = build.natGateway({ subnet: outer });
  build.routeTable({ vpc, subnets: [outer], routes: { "0.0.0.0/0": gateway } });
  const table = build.routeTable({ vpc, subnets: [inner], routes: { "0.0.0.0/0": nat } });
  return { ...aws, vpc, outer, inner, gateway, nat, route: `aws:route/${table}/0.0.0.0/0` };
}

const cuts = ({ writes }: ReturnType<typeof routedVpc>) =>
  writes().flatMap(({ action }) => (/Route|Gateway/.test(action) ? action : []));

describe.each(["before", "during"])("an instance that is launched %s the run", (when) => {
  async function applyWith(aws: ReturnType<typeof routedVpc>, targets: string[], launch: () => unknown) {
    const plan = await aws.plan({ targets });
    expect(plan.blockers).toEqual([]);
    let launched = when === "before" && launch();
    return aws.apply(plan, {
      onEvent({ type }) {
        if (type === "step-started" && !launched) launched = launch();
      },
    });
  }

  it("keeps the routes and gateways of its VPC", async () => {
    const aws = routedVpc();
    const { stuck } = await applyWith(aws, [aws.vpc], () => aws.build.instance({ subnet: aws.inner }));
    expect(stuck).toContainEqual(expect.objectContaining({ code: "newcomer" }));
    expect(cuts(aws)).toEqual([]);
  });

  it.each(["nat", "route"] as const)("keeps the %s that was named, since the plan did not warn of it", async (way) => {
    const aws = routedVpc();
    const { stuck } = await applyWith(aws, [aws[way]], () => aws.build.instance({ subnet: aws.inner }));
    expect(stuck).toContainEqual(expect.objectContaining({ code: "newcomer" }));
    expect(cuts(aws)).toEqual([]);
  });

  it("keeps the route to an internet gateway that its public address holds", async () => {
    const aws = routedVpc();
    const { build, gateway, nat, outer } = aws;
    const { stuck } = await applyWith(aws, [gateway, nat], () =>
      build.address({ on: build.instance({ subnet: outer }) }),
    );
    expect(stuck).toContainEqual(expect.objectContaining({ code: "public-address" }));
    const tables = aws.addresses().filter((address) => address.includes(":route/"));
    expect(tables).toHaveLength(1);
  });
});

it.each(["nat", "route"] as const)("a plan for a %s names the instance that would lose its way out", async (way) => {
  const aws = routedVpc();
  const instance = aws.build.instance({ subnet: aws.inner });
  const { plan, result } = await aws.run({ targets: [aws[way]] });
  expect(plan.warnings).toMatchObject([{ code: "cut-off", message: expect.stringContaining(instance) }]);
  expect(result.outcome).toBe("done");
});

it("a plan does not warn about an instance that it deletes too", async () => {
  const aws = routedVpc();
  const instance = aws.build.instance({ subnet: aws.inner });
  expect((await aws.plan({ targets: [aws.nat, instance] })).warnings).toEqual([]);
});
