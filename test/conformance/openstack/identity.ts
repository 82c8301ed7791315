import { expect } from "vitest";
import { type Cases, NOBODY } from "./probe.ts";

export const identity: Cases = {
  async "logs in by password or token, and refuses bad ones"(probe) {
    const { member, other } = probe.subject.users;
    const login = await probe.login();
    expect(login.status).toBe(201);
    expect(login.body.token).toMatchObject({ project: { name: member }, user: { name: member } });
    expect(login.body.token.expires_at).toMatch(/^[\d-]+T[\d:]+\.\d{6}Z$/);

    const token = { methods: ["token"], token: { id: login.headers["x-subject-token"] } };
    expect.soft((await probe.authenticate(token, member)).body.token.expires_at).toBe(login.body.token.expires_at);
    expect.soft((await probe.authenticate(token)).body.token).not.toHaveProperty("catalog");
    expect.soft((await probe.authenticate(token, other)).verdict).toBe("401 error");
    expect.soft((await probe.authenticate({ ...token, token: { id: "stale" } }, member)).verdict).toBe("404 error");
    expect.soft((await probe.authenticate(probe.withPassword(probe.name), member)).verdict).toBe("401 error");
    for (const path of ["nova/servers", "neutron/ports", "cinder/volumes"]) {
      await probe.expect(`GET ${path}`, "401 error", { headers: { "x-auth-token": "stale" } });
    }
    await probe.expect("GET glance/images", "401 message", { headers: { "x-auth-token": "stale" } });
  },

  async "dates its replies, and ignores microversions under Nova's /v2"(probe) {
    const token = (await probe.login()).headers["x-subject-token"]!;
    const headers = { "x-auth-token": token, "openstack-api-version": "compute 2.9" };
    const root = await probe.catalogUrl("nova");
    const legacy = root.replace(/\/v2\.1.*/, `/v2/${await probe.projectId()}`);
    const [now, old] = await Promise.all([root, legacy].map((url) => probe.send("GET", `${url}/servers`, headers)));
    expect
      .soft(now!.headers)
      .toMatchObject({ date: expect.stringMatching(/ GMT$/), "openstack-api-version": "compute 2.9" });
    expect.soft([old!.status, old!.headers["openstack-api-version"]]).toEqual([200, undefined]);
  },

  async "shows a member only its own project"(probe) {
    const id = await probe.projectId();
    await probe.expect("GET keystone/projects", "403 error");
    expect.soft(await probe.ids("keystone/auth/projects")).toEqual([id]);
    await probe.expect(`GET keystone/projects/${id}`, 200);
    await probe.expect(`GET keystone/projects/${id}`, "403 error", { as: "other" });
    expect.soft(await probe.ids(`keystone/projects?name=${probe.subject.users.member}`, { as: "admin" })).toEqual([id]);
  },

  async "publishes versions, and refuses a microversion that is too new"(probe) {
    const discover = async (service: string) =>
      probe.send("GET", `${(await probe.catalogUrl(service)).replace(/\/v\d.*/, "")}/`);
    const current = ({ status, body }: any) => [status, body.versions.find((each: any) => each.status === "CURRENT")];
    expect.soft(current(await discover("nova"))).toMatchObject([200, { version: "2.93", min_version: "2.1" }]);
    expect.soft(current(await discover("cinder"))).toMatchObject([300, { version: "3.70", min_version: "3.0" }]);
    expect.soft(current(await discover("neutron"))).toMatchObject([200, { id: "v2.0" }]);
    expect.soft((await discover("glance")).status).toBe(300);
    for (const service of ["neutron", "glance"]) expect.soft(await probe.catalogUrl(service)).not.toMatch(/\/v2/);

    const tooNew = await probe.expect("GET nova/servers", "406 computeFault", { version: "2.200" });
    expect.soft(tooNew.computeFault.message).toContain("Minimum is 2.1 and maximum is 2.93");
    await probe.expect("GET cinder/volumes", "406 computeFault", { version: "3.200" });
    await probe.expect("GET cinder/attachments", "404 itemNotFound", { version: "3.26" });
  },

  async "words a missing resource differently from a missing path"(probe) {
    for (const path of ["nova/servers", "nova/os-server-groups", "nova/os-keypairs"]) {
      await probe.expect(`GET ${path}/${NOBODY}`, "404 itemNotFound");
    }
    for (const path of ["volumes", "snapshots", "backups", "attachments"]) {
      await probe.expect(`GET cinder/${path}/${NOBODY}`, "404 itemNotFound");
    }
    const types = {
      ports: "Port",
      networks: "Network",
      subnets: "Subnet",
      routers: "Router",
      trunks: "Trunk",
      floatingips: "FloatingIP",
      "security-groups": "SecurityGroup",
      "security-group-rules": "SecurityGroupRule",
    };
    for (const [path, type] of Object.entries(types)) {
      await probe.expect(`DELETE neutron/${path}/${NOBODY}`, `404 ${type}NotFound`);
    }
    await probe.expect("GET neutron/nonsense", "404 HTTPNotFound");
    for (const path of ["nova/nonsense", "cinder/nonsense", `glance/images/${NOBODY}`]) {
      await probe.expect(`GET ${path}`, "404 message");
      await probe.expect(`GET ${path}`, "404 html", { headers: { accept: "*/*" } });
    }
    expect.soft((await probe.call("GET nova/servers?limit=1")).headers["x-openstack-request-id"]).toMatch(/^req-/);
  },
};
