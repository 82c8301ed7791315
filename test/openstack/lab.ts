import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { expect } from "vitest";
import type { Plan, RunEvent } from "../../src/index.ts";
import { Probe } from "../conformance/openstack/probe.ts";
import { runCli } from "../support/cli.ts";
import { labEnv } from "../support/lab.ts";

/** Each list that a project's contents are read back from, by kind. */
const LISTS = {
  server: "nova/servers/detail",
  "server-group": "nova/os-server-groups",
  volume: "cinder/volumes",
  snapshot: "cinder/snapshots",
  image: "glance/images?owner=",
  port: "neutron/ports?project_id=",
  trunk: "neutron/trunks?project_id=",
  "floating-ip": "neutron/floatingips?project_id=",
  network: "neutron/networks?project_id=",
  subnet: "neutron/subnets?project_id=",
  router: "neutron/routers?project_id=",
  "security-group": "neutron/security-groups?project_id=",
};

/** A fixture that cannot be built ends the test at once. */
class FixtureProbe extends Probe {
  override async expect(...[line, verdict, extras]: Parameters<Probe["expect"]>) {
    const reply = await this.call(line, extras);
    expect(reply.verdict, `${line} answered ${JSON.stringify(reply.body).slice(0, 400)}`).toBe(`${verdict}`);
    return reply.body;
  }
}

/** A new project of the lab with a member of its own, so that a test can say what all of it holds. */
export async function labProject() {
  const { OS_AUTH_URL: authUrl, OS_PASSWORD: password } = labEnv("openstack") as Record<string, string>;
  const name = `provider-${randomBytes(4).toString("hex")}`;
  const probe = new FixtureProbe({
    authUrl: authUrl!,
    password: password!,
    users: { member: name, other: "lab-other", admin: "lab-admin" },
    stock: "lab",
    async http({ url, ...request }) {
      const response = await fetch(url, request);
      return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
    },
    pause: () => pause(1000),
    breakVolume: () => Promise.reject(new Error("set the metadata instead")),
  });
  const as = "admin";
  const { project } = await probe.expect("POST keystone/projects", 201, { as, body: { project: { name } } });
  const { user } = await probe.expect("POST keystone/users", 201, { as, body: { user: { name, password } } });
  const [role] = await probe.get("keystone/roles?name=member", { as });
  await probe.expect(`PUT keystone/projects/${project.id}/users/${user.id}/roles/${role.id}`, 204, { as });

  const dir = mkdtempSync(join(tmpdir(), "teardown-openstack-"));
  const entry = (who: string) => ({ auth: { auth_url: authUrl, username: who, password, project_name: who } });
  const clouds = { lab: entry(name), admin: entry("lab-admin") };
  writeFileSync(join(dir, "clouds.yaml"), JSON.stringify({ clouds }));
  const env = { OS_CLIENT_CONFIG_FILE: join(dir, "clouds.yaml"), OS_CLOUD: "lab" };
  const [outside] = await probe.get("neutron/networks?name=public&router:external=true");
  const stateDir = () => mkdtempSync(join(dir, "state-"));

  async function json(args: string[], code: number) {
    const finished = await runCli([...args, "--json"], env);
    expect(finished.code, finished.stderr + finished.stdout.slice(-3000)).toBe(code);
    return finished.stdout;
  }

  const lab = {
    probe,
    name,
    id: project.id as string,
    dir,
    env,
    clouds,
    stateDir,
    at: (kind: string, ...rows: { id: string }[]) => `openstack@lab:${kind}/${rows.map(({ id }) => id).join("/")}`,
    read: async (args: string[], code = 0) => JSON.parse(await json(args, code)),
    plan: async (args: string[], code = 0): Promise<Plan> => lab.read(["plan", ...args], code),

    async apply(args: string[], code = 0) {
      const lines = await json(["apply", ...args, "--yes", "--state-dir", stateDir(), "--timeout", "8m"], code);
      const events: RunEvent[] = lines
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const refused = events.filter((event) => event.type === "request" && !["ok", "gone"].includes(event.outcome));
      return { refused, summary: events.find((event) => event.type === "summary")! };
    },

    /** What the project holds, by the cloud's own account, less the default group and the routers' own ports. */
    async contents() {
      const lists = Object.entries(LISTS).map(async ([kind, path]) => {
        const rows: any[] = await probe.get(path.endsWith("=") ? `${path}${project.id}` : path);
        const own = rows.filter((row) => row.name !== "default" && !row.device_owner?.startsWith("network:"));
        return own.map((row) => lab.at(kind, row));
      });
      return (await Promise.all(lists)).flat().sort();
    },

    /** The plan's deletions that `contents` can see. Links are checked one by one. */
    deletions: ({ steps }: Plan) =>
      steps
        .filter(({ goal, address }) => goal === "deleted" && /:([a-z-]+)\//.exec(address)![1]! in LISTS)
        .map(({ address }) => address)
        .sort(),

    async routedNetwork() {
      const { network, subnet } = await probe.network();
      const router = await probe.create("neutron/routers", { name, external_gateway_info: { network_id: outside.id } });
      await probe.expect(`PUT ${router.path}/add_router_interface`, 200, { body: { subnet_id: subnet.id } });
      return { network, subnet, router };
    },

    floatingIp: (port?: { id: string }) =>
      probe.create("neutron/floatingips", { floating_network_id: outside.id, port_id: port?.id }),

    /** Two ports made beforehand, a trunk with a subport, a floating IP and a data volume. */
    async machine(label: string, network: { id: string }, portFields: object = {}) {
      const port = (suffix: string) =>
        probe.create("neutron/ports", { name: `${label}-${suffix}`, network_id: network.id, ...portFields });
      const [primary, second, subport, volume] = await Promise.all([
        port("0"),
        port("1"),
        port("vlan"),
        probe.volume(),
      ]);
      const sub_ports = [{ port_id: subport.id, segmentation_type: "vlan", segmentation_id: 100 }];
      const trunk = await probe.create("neutron/trunks", { name: label, port_id: primary.id, sub_ports });
      const [server, floatingIp] = await Promise.all([
        probe.server({ name: label, networks: [{ port: primary.id }, { port: second.id }] }),
        lab.floatingIp(primary),
      ]);
      await lab.attach(volume, server);
      return { server, primary, second, subport, trunk, volume, floatingIp };
    },

    async attach(volume: any, server: any, fields: object = {}) {
      const body = { volumeAttachment: { volumeId: volume.id, ...fields } };
      await probe.expect(`POST ${server.path}/os-volume_attachments`, 200, { body });
      await probe.until(volume.path, "in-use");
    },

    async close() {
      await lab.apply([`openstack@admin:project/${project.id}`, "--force", "--unlock"]);
      for (const id of await probe.ids(`neutron/security-groups?project_id=${project.id}`)) {
        await probe.call(`DELETE neutron/security-groups/${id}`, { as });
      }
      await probe.call(`DELETE keystone/users/${user.id}`, { as });
      await probe.call(`DELETE keystone/projects/${project.id}`, { as });
      rmSync(dir, { recursive: true, force: true });
    },
  };
  return lab;
}

export type LabProject = Awaited<ReturnType<typeof labProject>>;
