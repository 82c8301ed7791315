// The rarer things that hold a resource, or that its deletion would break.
import { describe, expect, it } from "vitest";
import { account } from "./support.ts";

describe("traffic mirroring", () => {
  function mirrored() {
    const aws = account();
    const { build } = aws;
    const [source, collector] = [build.instance(), build.instance()] as [string, string];
    const target = build.plain("traffic-mirror-target", {
      networkInterface: build.partsOf(collector).primaryInterface,
    });
    const session = build.plain("traffic-mirror-session", { source: build.partsOf(source).primaryInterface, target });
    return { ...aws, source, collector, target, session };
  }

  it("loses its target and its sessions with the collector, and the plan says whose traffic that was", async () => {
    const aws = mirrored();
    const { plan } = await aws.tearDown({ targets: [aws.collector] });
    expect([aws.target, aws.session, aws.source].map(aws.exists)).toEqual([false, false, true]);
    expect(plan.warnings.map(({ code }) => code)).toEqual(["mirroring-stops"]);
  });

  it("loses only the session with its source", async () => {
    const aws = mirrored();
    await aws.tearDown({ targets: [aws.source] });
    expect([aws.target, aws.session].map(aws.exists)).toEqual([true, false]);
  });

  it("loses its target with a load balancer, unless the target is protected", async () => {
    const aws = account();
    const balancer = aws.build.balancer({ type: "net" });
    const target = aws.build.plain("traffic-mirror-target", { balancer });
    const request = { targets: [aws.at(balancer)] };
    expect((await aws.plan({ ...request, keep: [target] })).blockers).toMatchObject([{ code: "needed-by-kept" }]);
    await aws.tearDown(request);
    expect(aws.exists(target)).toBe(false);
  });
});

function routed() {
  const aws = account();
  const { build } = aws;
  const vpc = build.vpc();
  const subnet = build.subnet({ vpc });
  const server = build.plain("route-server");
  const table = build.routeTable({ vpc, subnets: [subnet], routes: { "192.0.2.0/24": "lgw-0123456789abcdef0" } });
  const outpost = build.plain("local-gateway-association", { vpcId: vpc });
  build.plain("route-server-association", { server, name: vpc });
  for (const name of [table, build.defaultsOf(vpc).routeTable])
    build.plain("route-server-propagation", { server, name });
  const endpoint = build.plain("route-server-endpoint", { server, subnet });
  build.plain("route-server-peer", { endpoint });
  return { ...aws, vpc, subnet, server, endpoint, outpost };
}

it("a VPC leaves its route server and its local gateway, which stay", async () => {
  const aws = routed();
  await aws.tearDown({ targets: [aws.vpc] });
  expect(aws.addresses()).toEqual([aws.at(aws.server)]);
});

it("a route server's endpoint holds its subnet, and a local gateway's association can be named", async () => {
  const aws = routed();
  expect((await aws.plan({ targets: [aws.subnet] })).blockers).toMatchObject([{ heldBy: aws.at(aws.endpoint) }]);
  await aws.tearDown({ targets: [aws.outpost] });
});

it("a Connect attachment holds the attachment that carries it", async () => {
  const { build, plan } = account();
  const vpc = build.vpc();
  build.plain("transit-gateway-attachment", { subnets: [build.subnet({ vpc })], connects: ["tgw-attach-0c0c0c0c"] });
  expect((await plan({ targets: [vpc] })).blockers).toMatchObject([{ reason: expect.stringContaining("0c0c0c0c") }]);
});

it("a bucket behind a Multi-Region Access Point loses no object", async () => {
  const { build, run, at } = account();
  const tags = { env: "ci" };
  build.plain("bucket", { name: "media", tags, objects: 3, multiRegionAccessPoints: ["global-media"] });
  const other = at(build.plain("bucket", { name: "media-logs", tags }));
  const { plan, vanished } = await run({ targets: ["aws:bucket"], tags, include: ["data"] });
  const remedy = expect.stringMatching(/delete-multi-region-access-point .*global-media.* --region us-west-2/);
  expect([plan.left, vanished]).toMatchObject([[{ code: "access-point", remedy }], [other]]);
});
