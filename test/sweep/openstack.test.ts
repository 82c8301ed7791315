import { expect, test } from "vitest";
import { openstackCommand } from "../../providers/openstack/api/cli.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { AUTH_URL, behind, configured, type Meddle } from "../openstack/proxy.ts";
import { deletedBy } from "../support/engine.ts";
import { FUTURE, PAST } from "./support.ts";

const auth = { auth_url: AUTH_URL, username: "sandbox", password: PASSWORD, project_name: "sandbox" };
const EVERYWHERE = { targets: ["openstack@*:volume"], expired: "expires" };

const withClouds = (clouds: object, env = {}, meddle?: Meddle) =>
  configured({ OS_CLIENT_CONFIG_FILE: "/c.json", ...env }, { "/c.json": JSON.stringify({ clouds }) }, meddle);

test.each([{ regions: ["Lost", "RegionOne"] }, { region_name: "Lost,RegionOne" }])(
  "openstack@* searches each region of an entry with %j, and names the one that it cannot",
  async (regions) => {
    const { cloud, run } = withClouds({ prod: { auth, ...regions } }, { OS_REGION_NAME: "Lost" });
    const { id } = cloud.build.volume({ tags: { expires: PAST } });
    const { plan, result } = await run(EVERYWHERE);
    expect(deletedBy(plan)).toEqual([`openstack@prod+region=RegionOne:volume/${id}`]);
    expect([result.deleted, result.incomplete.map(({ what }) => what)]).toEqual([1, ["openstack@prod+region=Lost"]]);
  },
);

test("an advised command goes to the scope's region, and an entry's name may have a +", () => {
  expect(["prod+region=North", "a+b"].map((scope) => openstackCommand(scope, "server list"))).toEqual([
    "openstack --os-cloud prod --os-region-name North server list",
    "openstack --os-cloud a+b server list",
  ]);
});

test("OS_PASSWORD is not sent to several clouds", async () => {
  const entry = (auth_url: string) => ({ auth: { ...auth, auth_url, password: undefined } });
  const clouds = { own: entry(AUTH_URL), other: entry("https://other.invalid/v3") };
  const { plan, sent } = withClouds(clouds, { OS_PASSWORD: PASSWORD });
  await expect(plan(EVERYWHERE)).rejects.toMatchObject({ code: "conflicting-variables" });
  expect(sent).toEqual([]);
});

test.each([[{ expires: FUTURE }], [{}]])(
  "a server with %j keeps its expired ports, router and address",
  async (own) => {
    const { cloud, plan } = behind();
    const [{ build }, tags] = [cloud, { expires: PAST }];
    const network = build.network();
    build.router({ networks: [network], tags });
    const ports = [
      build.port({ network }),
      build.port({ network, securityGroups: [build.securityGroup({ tags })], tags }),
    ];
    const server = build.server({ ports, tags: own });
    build.floatingIp({ port: ports[0], tags });
    build.attach(build.volume({ tags }), server);
    expect(deletedBy(await plan({ targets: ["openstack"], expired: "expires" }))).toEqual([]);
  },
);
