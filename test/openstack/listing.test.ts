import { expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import type { Resource } from "../../src/model/index.ts";
import { engineOn } from "../support/engine.ts";
import { at, sandbox } from "./sandbox.ts";

/** What each kind lists with no hint, asked while a project is being inspected. */
async function listEverything({ world, cloud }: ReturnType<typeof sandbox>) {
  const provider = openstack();
  let listed: Resource[] = [];
  const kinds = provider.kinds.map((kind): typeof kind => ({
    ...kind,
    async inspect(_, context) {
      listed = (await Promise.all(provider.kinds.map((each) => each.list!({}, context)))).flat();
      return [];
    },
  }));
  await engineOn(world, [cloud], [{ ...provider, kinds }]).plan({ targets: ["openstack:project/sandbox"] });
  return listed;
}

it("every kind lists what the project has, with its age where the API gives one", async () => {
  const box = sandbox();
  const { build } = box;
  const network = build.network();
  const router = build.router({ networks: [network], routes: [{ destination: "0.0.0.0/0", nexthop: "10.0.0.9" }] });
  const { server, volume } = build.machine("w", { network });
  const port = build.port({ network });
  build.trunk(port);
  build.floatingIp({ port });
  build.forward(build.floatingIp(), build.port({ network }));
  build.rule(build.securityGroup());
  build.serverGroup();
  build.keyPair("key");
  build.snapshot(volume);
  build.backup(volume);
  build.image({ tags: { openshiftClusterID: "blue" } });
  box.cloud.tag(network, { "blue-primaryClusterNetwork": "" });
  build.loadBalancer({ network });
  const { extras } = box.cloud;
  extras.subnetPool();
  box.state.plainRecords.push({
    path: "groups",
    id: "1",
    name: "db",
    project_id: box.state.accounts.sandbox.projectId,
  });
  extras.container("logs");
  extras.shareSnapshot(extras.share({ network: extras.shareNetwork([]) }));
  extras.recordSet(extras.zone("shop.test."), "www");
  extras.stack("db", { instance: ["OS::Trove::Instance", { id: "db" }] });

  const listed = await listEverything(box);
  const kindsOf = (resources: Resource[]) => [...new Set(resources.map(({ kind }) => kind))].sort();
  expect(kindsOf(listed)).toEqual(
    openstack()
      .kinds.map(({ name }) => name)
      .sort(),
  );
  expect(listed.map(({ kind, id }) => at(kind, { id }))).toEqual(
    expect.arrayContaining([
      at("server", server),
      at("router-gateway", router),
      at("volume-attachment", volume, server),
    ]),
  );
  expect(kindsOf(listed.filter(({ createdAt }) => createdAt === undefined))).toEqual([
    ...["cluster", "floating-ip-association", "installer-tag", "key-pair", "other", "port-forwarding", "project"],
    ...["route", "router-gateway", "server-group", "stack-resource"],
  ]);
});

it("a gateway that is gone is no mistyped router", async () => {
  const { world, cloud, build } = sandbox();
  const engine = engineOn(world, [cloud], [openstack()]);
  const request = { targets: [at("router-gateway", build.router({ networks: [] }))] };
  expect((await engine.run(request)).vanished).toEqual(request.targets);
  expect((await engine.plan(request)).absent).toHaveLength(1);
});
