// An administrator's login reaches every project.

import { expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { addClusterApi, addOpenShift } from "../../sandbox/openstack/clusters.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { DATA, sandbox } from "./sandbox.ts";

const ADMIN = "openstack@sandbox-admin";
const NOBODY = "0123456789abcdef0123456789abcdef";

it.each([
  ["forbid", "forbidden-cloud"],
  ["allow", "cloud-not-allowed"],
])("%s covers the project of whatever would change, in a new plan and a saved one", async (key, code) => {
  const { world, cloud, build, state, plan, writes } = sandbox();
  const { projectId } = build.account;
  const listed = key === "forbid" ? projectId : state.accounts["sandbox-admin"].projectId;
  const guarded = engineOn(world, [cloud], [openstack()], { guards: { [key]: { openstack: [listed] } } });
  addOpenShift(cloud, "blue-x7k2p");
  for (const target of [`project/${projectId}`, `volume/${build.volume().id}`, `cluster/blue-x7k2p@${projectId}`]) {
    const request = { targets: [`${ADMIN}:${target}`] };
    await expect(guarded.plan(request)).rejects.toMatchObject({ code, message: expect.stringContaining(projectId) });
    await expect(guarded.apply(await plan(request))).rejects.toMatchObject({ code });
  }
  expect(writes()).toEqual([]);
  const own = cloud.buildIn("sandbox-admin").volume();
  expect((await guarded.run({ targets: [`${ADMIN}:volume/${own.id}`] })).result.outcome).toBe("done");
});

it("a project id that nothing bears is an error, as a target, as a keep and after a cluster's name", async () => {
  const { build, plan } = sandbox();
  const [typo, volume] = [`${ADMIN}:project/${NOBODY}`, `${ADMIN}:volume/${build.volume().id}`];
  for (const request of [
    { targets: [typo] },
    { targets: [volume], keep: [typo] },
    { targets: [`${ADMIN}:cluster/blue@${NOBODY}`] },
  ])
    await expect(plan(request)).rejects.toThrow(`no project with the id ${NOBODY}, and no resource has`);
  await expect(plan({ targets: [`openstack:cluster/blue@${NOBODY}`] })).rejects.toThrow("Log in as an administrator");
});

it("scan finds a cluster's leftovers in another project, though a namesake lives, and its address deletes only those", async () => {
  const { cloud, build, teardown, clock, run } = sandbox();
  const tags = { openshiftClusterID: "blue-x7k2p" };
  for (const project of ["sandbox-admin", "sandbox-other"] as const) cloud.buildIn(project).server({ tags });
  const ids = [build.securityGroup({ tags }), build.serverGroup({ name: "blue-x7k2p-master" })].map(({ id }) => id);
  const { leaks } = await clock.run(teardown.scan([`${ADMIN}:cluster`]));
  expect(leaks.map(({ address }) => address)).toEqual([`${ADMIN}:cluster/blue-x7k2p@${build.account.projectId}`]);
  const { vanished } = await run({ targets: [leaks[0]!.address] });
  expect(vanished.map((address) => address.split("/")[1])).toEqual(ids);
});

it("another project's cluster goes whole", async () => {
  const { cloud, build, run, addresses, refusedCalls } = sandbox();
  const network = build.network();
  build.router({ networks: [network] });
  const before = addresses();
  addClusterApi(cloud, "blue", { network });
  const { plan, result } = await run({
    targets: [`${ADMIN}:cluster/default/blue@${build.account.projectId}`],
    ...DATA,
  });
  expect([result.outcome, refusedCalls(), addresses()]).toEqual(["done", [], before]);
  expect(plan.clouds[0]!.label).toMatch(`a cluster of ${build.account.projectId}, reached from project sandbox-admin`);
});

it("a cluster of the administrator's does not take what a run has marked for its namesake in another project", async () => {
  const { world, cloud, run, plan } = sandbox();
  addClusterApi(cloud, "blue");
  world.wire.faults = ({ action }) => (action.startsWith("DELETE") ? "forbidden" : undefined);
  const { steps } = (await run({ targets: ["openstack:cluster/blue"], ...DATA })).plan;
  expect(steps.map(({ goal }) => goal)).toContain("marked");
  world.wire.faults = () => undefined;
  expect(deletedBy(await plan({ targets: [`${ADMIN}:cluster/blue`], ...DATA }))).toEqual([]);
});
