// Services in which the login has no role, or that do not answer.

import { expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { addOpenShift } from "../../sandbox/openstack/clusters.ts";
import { engineOn } from "../support/engine.ts";
import { AUTH_URL } from "./proxy.ts";
import { at, DATA, PROJECT, sandbox } from "./sandbox.ts";

const tags = { openshiftClusterID: "blue-x7k2p" };
const CLUSTER = { targets: ["openstack:cluster/blue-x7k2p"] };
const SELECTIONS = [PROJECT, CLUSTER, { targets: ["openstack"], tags }];

it.each(SELECTIONS)(
  "a Swift that refuses is a warning for $targets, until its containers are asked for",
  async (request) => {
    const { build, plan, run } = sandbox({ extras: ["object-store"], forbidden: ["object-store"] });
    build.network({ tags });
    const { warnings, incomplete } = await plan(request);
    expect([JSON.stringify(warnings), incomplete]).toEqual([expect.stringContaining("Swift does not let"), []]);
    const asked = await run({ ...request, ...DATA });
    expect(asked.plan.incomplete).toMatchObject([{ reason: expect.stringContaining("OS_HAS_OBJECT_STORE=false") }]);
    expect([asked.result.outcome === "done", asked.vanished.length]).toEqual([false, 2]);
  },
);

it.each(["dns", "sharev2"] as const)("a project is not called empty while %s refuses", async (service) => {
  const { run } = sandbox({ extras: [service], forbidden: [service] });
  expect((await run(PROJECT)).result.outcome).not.toBe("done");
});

it.each(["down", "forbidden"])("while Heat is %s, nothing goes that a protected stack may have", async (how) => {
  const { build, blockers } = sandbox({ extras: ["orchestration"], [how]: ["orchestration"] });
  const server = build.server({ tags });
  const address = at("server", server);
  for (const request of [...SELECTIONS, { targets: ["openstack:server"], tags }, { targets: [address] }])
    expect(await blockers(request)).toContainEqual({ code: "stack-unknown", address });
});

it("a service that the settings turn off is never asked, and a project's plan names it", async () => {
  const { world, cloud } = sandbox({ extras: ["orchestration"], forbidden: ["orchestration", "load-balancer"] });
  const auth = { auth_url: AUTH_URL, username: "sandbox", password: "sandbox-password", project_name: "sandbox" };
  const readFile = (path: string) =>
    path.endsWith("clouds.yaml") ? JSON.stringify({ clouds: { prod: { auth, has_load_balancer: false } } }) : undefined;
  const { plan } = engineOn(world, [cloud], [openstack()], { readFile, env: { OS_HAS_ORCHESTRATION: "false" } });
  addOpenShift(cloud, "green-b4n8w");
  cloud.build.server({ tags });
  expect(await plan(CLUSTER)).toMatchObject({ incomplete: [], blockers: [] });
  expect(JSON.stringify((await plan(PROJECT)).warnings)).toContain("also lists load-balancer, orchestration");
});

it("a server waits for its ports while the catalog leaves out Neutron", async () => {
  const { build, run } = sandbox({ missing: ["network"] });
  const { plan, result, vanished } = await run({ targets: [at("server", build.machine("worker").server)] });
  expect([result.outcome, vanished.filter((each) => /:(server|port)\//.test(each))]).toEqual(["left", []]);
  expect(plan.incomplete).toContainEqual(expect.objectContaining({ reason: expect.stringContaining("no Neutron") }));
});

it("a server's port does not pass for abandoned while the catalog leaves out Nova", async () => {
  const { build, plan } = sandbox({ missing: ["compute"] });
  const network = build.network();
  build.server({ network });
  await expect(plan({ targets: [at("network", network)] })).rejects.toThrow("no Nova");
});

it("an image's snapshot does not pass for gone while the catalog leaves out Cinder", async () => {
  const { build, plan } = sandbox({ missing: ["volume"] });
  const block_device_mapping = JSON.stringify([{ snapshot_id: build.snapshot(build.volume()).id }]);
  const targets = [at("image", build.image({ properties: { block_device_mapping } }))];
  await expect(plan({ targets, include: ["snapshots"] })).rejects.toThrow("no Cinder");
});

it("a cluster stays while the catalog leaves out the Octavia that its ports show", async () => {
  const { cloud, build, plan } = sandbox({ missing: ["load-balancer"] });
  addOpenShift(cloud, "blue-x7k2p", { network: build.network(), controllerName: "kubernetes" });
  await expect(plan(CLUSTER)).rejects.toThrow(/no Octavia.*OS_HAS_LOAD_BALANCER=false/);
});

it.each(["forbidden", "missing"])(
  "a shelved server, whose image may be protected, stays while Glance is %s",
  async (how) => {
    const { build, run } = sandbox({ [how]: ["image"] });
    const { result, vanished } = await run({ targets: [at("server", build.server({ status: "SHELVED_OFFLOADED" }))] });
    expect([result.stuck.map(({ code }) => code), vanished]).toEqual([["parts-unseen"], []]);
  },
);

it("a snapshot, of which an image may be made, stays while Glance refuses", async () => {
  const { build, run } = sandbox({ forbidden: ["image"] });
  const { result, vanished } = await run({ targets: [at("snapshot", build.snapshot(build.volume()))] });
  expect([result.stuck.map(({ code }) => code), vanished]).toEqual([["parts-unseen"], []]);
});

it("another project's stack stays while --include data covers a container that is out of reach", async () => {
  const { cloud, plan } = sandbox({ extras: ["object-store"], missing: ["object-store"] });
  const { id } = cloud.extras.stack("web", { store: ["OS::Swift::Container", { id: "uploads" }] });
  const targets = [`openstack@sandbox-admin:stack/${id}`];
  expect((await plan({ targets, ...DATA })).blockers).toMatchObject([{ code: "parts-unseen", address: targets[0] }]);
  expect(await plan({ targets })).toMatchObject({ blockers: [], warnings: [{ code: "not-searched" }] });
});
