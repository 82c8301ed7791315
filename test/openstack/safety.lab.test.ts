import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli } from "../support/cli.ts";
import { type LabProject, labProject } from "./lab.ts";

let lab: LabProject;
let place: Awaited<ReturnType<LabProject["routedNetwork"]>>;

beforeAll(async () => {
  lab = await labProject();
  place = await lab.routedNetwork();
});
afterAll(() => lab.close());

function saved(name: string, content: object) {
  const path = join(lab.dir, name);
  writeFileSync(path, JSON.stringify(content));
  return path;
}

const configured = (entry: object, env: object = {}) => ({
  OS_CLIENT_CONFIG_FILE: saved("entry.json", { clouds: { lab: entry } }),
  OS_CLOUD: "lab",
  ...env,
});

describe("on a real OpenStack", () => {
  it("a server that is protected after the plan keeps its router, and its volume while it is stopped", async () => {
    const { probe, at } = lab;
    const { server, volume, floatingIp, primary } = await lab.machine("kept", place.network);
    await probe.expect(`POST ${server.path}/action`, 202, { body: { "os-stop": null } });
    await probe.until(server.path, "SHUTOFF");
    const before = await lab.contents();
    const plans = [
      saved("network.json", await lab.plan([at("network", place.network), at("router", place.router), "--cascade"])),
      saved("volume.json", await lab.plan([at("volume", volume)])),
    ];
    await probe.expect(`PUT ${server.path}/tags/teardown-protect`, 201);

    for (const plan of plans) await lab.apply([plan], 3);
    expect(await lab.contents()).toEqual(before);
    expect((await probe.get(volume.path)).status).toBe("in-use");
    expect(await probe.get(floatingIp.path)).toMatchObject({ port_id: primary.id, router_id: place.router.id });
    expect((await probe.get(place.router.path)).external_gateway_info).not.toBeNull();
    await probe.expect(`DELETE ${server.path}/tags/teardown-protect`, 204);
  });

  it("a server in ERROR takes the port and trunk that Nova let go, and not its neighbour's", async () => {
    const { probe } = lab;
    const description = "Created by cluster-api-provider-openstack cluster default-blue";
    const port = (name: string) => probe.create("neutron/ports", { name, description, network_id: place.network.id });
    const [own, neighbours] = await Promise.all([port("md-1-0"), port("md-10-0")]);
    const trunk = await probe.create("neutron/trunks", { name: own.name, port_id: own.id });
    const server = await probe.server({
      name: "md-1",
      networks: [{ port: own.id }],
      metadata: { "lab-fail-delete": "true" },
    });
    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "ERROR");
    await probe.resetServer(server);
    await probe.expect(`DELETE ${server.path}/metadata/lab-fail-delete`, 204);
    await probe.expect(`POST ${server.path}/action`, 202, {
      body: { "os-resetState": { state: "error" } },
      as: "admin",
    });
    expect((await probe.get(own.path)).device_id).toBe("");

    await lab.apply(["openstack:server/md-1"]);
    const statuses = await Promise.all([server, own, trunk, neighbours].map(({ path }) => probe.call(`GET ${path}`)));
    expect(statuses.map(({ status }) => status)).toEqual([404, 404, 404, 200]);
  });

  it("a member hears from a server's host before that server's volume is freed", async () => {
    const { server, volume } = await lab.machine("asked", place.network);
    const { code, stderr } = await runCli(["apply", lab.at("server", server), "--yes", "--debug"], lab.env);
    const calls = stderr.match(new RegExp(`(POST|DELETE) \\S*/servers/${server.id}\\S*`, "g"));
    // A slow answer is asked for again.
    const verbs = calls?.map((call) => call.split(" ")[0]).join(" ");
    expect([code, verbs]).toEqual([0, expect.stringMatching(/^(POST ){2,}DELETE$/)]);
    // Nova showed the heartbeat, so no stop was needed, and the resize left no trace.
    const { instanceActions } = await lab.probe.expect(`GET ${server.path}/os-instance-actions`, 200);
    const actions = instanceActions.map(({ action }: { action: string }) => action);
    expect(actions).toContain("delete");
    expect(actions.filter((action: string) => /stop|resize/.test(action))).toEqual([]);
    expect((await lab.probe.get(volume.path)).status).toBe("available");
  });

  it("a shelved server keeps its image, and takes it along", async () => {
    const { probe, at } = lab;
    const server = await probe.server({ name: "shelved", networks: [{ uuid: place.network.id }] });
    await probe.expect(`POST ${server.path}/action`, 202, { body: { shelve: null } });
    await probe.until(server.path, "SHELVED_OFFLOADED");
    const [image] = await probe.get("glance/images?name=shelved-shelved");
    expect((await lab.plan([at("image", image)], 4)).blockers).toMatchObject([{ heldBy: at("server", server) }]);
    expect(lab.deletions(await lab.plan([at("server", server)]))).toContain(at("image", image));
    await lab.apply([at("server", server)]);
    expect(await lab.contents()).not.toContain(at("image", image));
  });

  it("a filter keeps a claim's disk and its Velero snapshot until --include data", async () => {
    const { probe } = lab;
    const metadata = { cluster: "blue" };
    const [plain, disk] = await Promise.all([
      probe.volume({ metadata }),
      probe.volume({ metadata: { ...metadata, "cinder.csi.openstack.org/cluster": "blue" } }),
    ]);
    const snapshot = await probe.create("cinder/snapshots", {
      volume_id: disk.id,
      metadata,
      description: "Velero snapshot",
    });
    await probe.until(snapshot.path, "available");
    const left = async () =>
      Promise.all([plain, disk, snapshot].map(async ({ path }) => (await probe.call(`GET ${path}`)).status));

    await lab.apply(["openstack", "--tag", "cluster=blue"]);
    expect(await left()).toEqual([404, 200, 200]);
    await lab.apply(["openstack", "--tag", "cluster=blue", "--include", "data"]);
    expect(await left()).toEqual([404, 404, 404]);
  });

  it("a kept delete-on-termination volume is saved through Nova's /v2", async () => {
    const { probe, at } = lab;
    const [volume, server] = await Promise.all([probe.volume(), probe.server({ networks: "none" })]);
    await lab.attach(volume, server, { delete_on_termination: true });
    const legacy = (await probe.catalogUrl("nova")).replace(/\/v2\.1.*/, `/v2/${lab.id}`);
    const args = [
      "apply",
      at("server", server),
      "--keep",
      at("volume", volume),
      "--yes",
      "--state-dir",
      lab.stateDir(),
    ];
    expect((await runCli(args, configured({ ...lab.clouds.lab, compute_endpoint_override: legacy }))).code).toBe(0);
    await probe.expect(`GET ${server.path}`, "404 itemNotFound");
    expect((await probe.get(volume.path)).status).toBe("available");
  });

  it("a floating IP's age counts from the loss of its port", async () => {
    const port = await lab.probe.create("neutron/ports", { network_id: place.network.id });
    const address = await lab.floatingIp(port);
    await lab.probe.subject.pause();
    const { headers } = await lab.probe.call(`GET ${address.path}`);
    await lab.probe.expect(`DELETE ${port.path}`, 204);
    expect(Date.parse((await lab.probe.get(address.path)).updated_at)).toBeGreaterThanOrEqual(
      Date.parse(headers.date!),
    );
  });

  it("we open the project that the openstack command opens, or none", async () => {
    const domains = { user_domain_id: "default", project_domain_id: "default" };
    const auth = { ...lab.clouds.admin.auth, ...domains };
    const values = { auth: { username: lab.name, project_name: lab.name } };
    const env = configured({ auth, regions: [{ name: "RegionOne", values }] });
    const theirs = await promisify(execFile)("openstack", ["token", "issue", "-f", "value", "-c", "project_id"], {
      env: { ...env, PATH: process.env.PATH, HOME: lab.dir },
    });
    const planning = ["plan", "openstack:server/none", "--json"];
    expect(JSON.parse((await runCli(planning, env)).stdout).clouds).toMatchObject([{ id: theirs.stdout.trim() }]);
    expect(theirs.stdout.trim()).toBe(lab.id);

    const roles = await lab.probe.get("keystone/roles?name=member", { as: "admin" });
    const admin = (await lab.probe.login("admin")).body.token.user.id;
    await lab.probe.expect(`PUT keystone/projects/${lab.id}/users/${admin}/roles/${roles[0].id}`, 204, { as: "admin" });
    const redirected = await runCli(planning, configured({ auth }, { OS_PROJECT_ID: lab.id }));
    expect(redirected).toMatchObject({ code: 2, stderr: expect.stringContaining("with OS_PROJECT_ID opens project") });
  });

  it("an emptied project keeps what other projects use, and an administrator finds its community image", async () => {
    const { probe } = lab;
    const other = (await probe.login("other")).body.token.project.id;
    const image = (visibility: string) =>
      probe.expect("POST glance/images", 201, { as: "admin", body: { name: lab.name, visibility, owner: lab.id } });
    const [open, shared, community] = await Promise.all(["public", "shared", "community", "shared"].map(image));
    await probe.expect(`POST glance/images/${shared.id}/members`, 200, { body: { member: other } });
    const group = await probe.create("neutron/security-groups", { name: "offered" });
    for (const [object_type, { id }] of [
      ["network", place.network],
      ["security_group", group],
    ]) {
      const rbac_policy = { object_type, object_id: id, action: "access_as_shared", target_tenant: other };
      await probe.expect("POST neutron/rbac-policies", 201, { body: { rbac_policy } });
    }
    const { port } = await probe.expect("POST neutron/ports", 201, {
      as: "other",
      body: { port: { network_id: place.network.id, security_groups: [group.id] } },
    });
    const images = (...rows: any[]) => rows.map((row) => lab.at("image", row));
    const used = [
      lab.at("network", place.network),
      lab.at("subnet", place.subnet),
      lab.at("router", place.router),
      lab.at("security-group", group),
      ...images(open, shared),
    ];
    try {
      expect((await lab.apply([`openstack:project/${lab.name}`], 3)).refused).toEqual([]);
      expect(await lab.contents()).toEqual([...used, ...images(community)].sort());
      await lab.apply([`openstack@admin:project/${lab.id}`, "--cascade"], 3);
      expect(await lab.contents()).toEqual(used.sort());
      await probe.expect(`GET neutron/ports/${port.id}`, 200, { as: "other" });
    } finally {
      await probe.call(`DELETE neutron/ports/${port.id}`, { as: "other" });
      for (const { id } of [open, shared]) await probe.call(`DELETE glance/images/${id}`, { as: "admin" });
    }
  });
});
