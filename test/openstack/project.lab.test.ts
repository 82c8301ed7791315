import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { createTeardown, type RunEvent } from "../../src/index.ts";
import { ROOT, runCli } from "../support/cli.ts";
import { type LabProject, labProject } from "./lab.ts";

let lab: LabProject;
let beside: LabProject;
let besideHolds: string[];

beforeAll(async () => {
  [lab, beside] = await Promise.all([labProject(), labProject()]);
  const [{ network }] = await Promise.all([beside.probe.network(), beside.probe.volume()]);
  await beside.probe.server({ networks: [{ uuid: network.id }], tags: ["cluster=blue"] });
  besideHolds = await beside.contents();
});
afterAll(() => Promise.all([lab.close(), beside.close()]));

/** Through the library, which can ask for small pages. */
async function emptyAsMember(pageSize: number) {
  const teardown = createTeardown({
    providers: [openstack({ clouds: lab.clouds, pageSize })],
    stateDir: lab.stateDir(),
  });
  const before = await lab.contents();
  const plan = await teardown.plan({ targets: [`openstack@lab:project/${lab.name}`] });
  expect(lab.deletions(plan)).toEqual(before);
  const events: RunEvent[] = [];
  const result = await teardown.apply(plan, { onEvent: (event) => events.push(event) });
  expect(result).toMatchObject({ outcome: "done", stuck: [] });
  expect(events.filter((event) => event.type === "request" && event.outcome !== "ok")).toEqual([]);
  expect(await lab.contents()).toEqual([]);
  expect(await beside.contents()).toEqual(besideHolds);
}

describe("on a real OpenStack", () => {
  it("a member empties a project with pages of 2, and no call is refused", async () => {
    const { probe } = lab;
    const group = (name: string) => probe.create("neutron/security-groups", { name });
    const [{ network, router }, web, db] = await Promise.all([lab.routedNetwork(), group("web"), group("db")]);
    const admit = (own: any, other: any) =>
      probe.create("neutron/security-group-rules", {
        security_group_id: own.id,
        remote_group_id: other.id,
        direction: "ingress",
      });
    const routes = [{ destination: "10.99.0.0/24", nexthop: "10.77.0.250" }];
    const [machine] = await Promise.all([
      lab.machine("worker", network, { security_groups: [web.id, db.id] }),
      admit(web, db),
      admit(db, web),
      probe.expect(`PUT ${router.path}`, 200, { body: { router: { routes } } }),
      probe.create("nova/os-server-groups", { name: "workers", policy: "anti-affinity" }),
      probe.expect("POST glance/images", 201, { body: { name: "golden" } }),
      probe.volume(),
      probe.volume(),
    ]);
    await probe.snapshot(machine.volume);
    await emptyAsMember(2);
  });

  it("an administrator empties a project, and no other", async () => {
    const { probe } = lab;
    const [{ network }, volume] = await Promise.all([probe.network(), probe.volume()]);
    const [hidden] = await Promise.all([
      probe.expect("POST glance/images", 201, { body: { name: "golden", protected: true, os_hidden: true } }),
      probe.server({ networks: [{ uuid: network.id }] }),
      probe.snapshot(volume),
      probe.create("nova/os-server-groups", { name: "workers", policy: "affinity" }),
    ]);
    const args = [`openstack@admin:project/${lab.name}`, "--unlock"];
    const planned = lab.deletions(await lab.plan(args)).map((address) => address.replace("@admin", "@lab"));
    expect(planned).toEqual([...(await lab.contents()), lab.at("image", hidden)].sort());
    expect((await lab.apply(args)).refused).toEqual([]);
    expect(await lab.contents()).toEqual([]);
    expect((await probe.call(`GET glance/images/${hidden.id}`)).status).toBe(404);
    expect(await beside.contents()).toEqual(besideHolds);
  });

  it("a project's plan names its own records that teardown cannot delete, to a member and an administrator", async () => {
    const make = ({ probe }: LabProject) => probe.create("neutron/address-scopes", { name: "scope", ip_version: 4 });
    const [own, other] = await Promise.all([make(lab), make(beside)]);
    for (const scope of ["lab", "admin"]) {
      const { left, incomplete } = await lab.plan([`openstack@${scope}:project/${lab.name}`]);
      expect(left).toMatchObject([{ code: "unsupported", name: "scope", address: expect.stringContaining(own.id) }]);
      expect(incomplete).toEqual([]);
    }
    for (const { path } of [own, other]) await lab.probe.expect(`DELETE ${path}`, 204, { as: "admin" });
  });

  it("a tagged cluster goes from inside someone else's network", async () => {
    const { probe } = lab;
    const [theirs] = await beside.probe.get(`neutron/networks?project_id=${beside.id}`);
    const share = { object_type: "network", object_id: theirs.id, action: "access_as_shared", target_tenant: lab.id };
    await beside.probe.expect("POST neutron/rbac-policies", 201, { body: { rbac_policy: share } });
    const untouched = await beside.probe.get(`neutron/networks/${theirs.id}`);
    const [group, green] = await Promise.all([
      probe.create("neutron/security-groups", { name: "blue" }),
      probe.volume({ metadata: { cluster: "green" } }),
      probe.volume({ metadata: { cluster: "blue" } }),
    ]);
    await probe.expect(`PUT ${group.path}/tags`, 200, { body: { tags: ["cluster=blue"] } });
    await probe.server({
      networks: [{ uuid: theirs.id }],
      metadata: { cluster: "blue" },
      security_groups: [{ name: "blue" }],
    });
    await probe.create("nova/os-keypairs", { name: "ops key" }, { version: "2.1" });

    expect((await lab.apply(["openstack", "openstack:key-pair/ops key", "--tag", "cluster=blue"])).refused).toEqual([]);
    expect(await lab.contents()).toEqual([lab.at("volume", green)]);
    expect(await probe.get("nova/os-keypairs")).toEqual([]);
    expect(await beside.contents()).toEqual(besideHolds);
    expect(await beside.probe.get(`neutron/networks/${theirs.id}`)).toEqual(untouched);
  });

  it("an application credential and a token both open the project", async () => {
    const { body, headers } = await lab.probe.login();
    const path = `POST keystone/users/${body.token.user.id}/application_credentials`;
    const made = await lab.probe.expect(path, 201, { body: { application_credential: { name: "teardown" } } });
    const { id, secret } = made.application_credential;
    for (const login of [
      { OS_APPLICATION_CREDENTIAL_ID: id, OS_APPLICATION_CREDENTIAL_SECRET: secret },
      { OS_TOKEN: headers["x-subject-token"] },
      { OS_TOKEN: headers["x-subject-token"], OS_PROJECT_ID: lab.id },
    ]) {
      const env = { OS_AUTH_URL: lab.clouds.lab.auth.auth_url, ...login };
      expect((await createTeardown({ providers: [openstack()], env }).identify("openstack")).id).toBe(lab.id);
    }
    const { code, stderr } = await runCli(["plan", `openstack:project/${beside.id}`], lab.env);
    expect([code, stderr]).toEqual([2, expect.stringContaining(lab.name)]);
  });

  it.runIf(process.env.TEARDOWN_LAB_LARGE === "1").each([5, 1000])(
    "a member empties 20 machines with pages of %d",
    { timeout: 1_800_000 },
    async (pageSize) => {
      // The seed script takes the cloud named `lab` from the folder that it is given.
      const auth = { ...lab.clouds.lab.auth, user_domain_id: "default", project_domain_id: "default" };
      const dir = lab.stateDir();
      writeFileSync(join(dir, "clouds.yaml"), JSON.stringify({ clouds: { lab: { auth } } }));
      const env = { ...process.env, TEARDOWN_OPENSTACK_DIR: dir };
      execFileSync("/usr/bin/python3", [join(ROOT, "bench/peers/openstack-seed.py"), "seed", "20"], { env });
      await emptyAsMember(pageSize);
    },
  );
});
