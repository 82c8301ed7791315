import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import type { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { sleep } from "../../src/model/clock.ts";
import { AUTH_URL, behind, configured, type Meddle } from "./proxy.ts";
import { at, sandbox } from "./sandbox.ts";

describe("credentials", () => {
  const member = { OS_AUTH_URL: AUTH_URL, OS_USERNAME: "sandbox", OS_PASSWORD: PASSWORD, OS_PROJECT_NAME: "sandbox" };

  it.each([
    ["a password", member],
    [
      "an application credential, which takes no scope",
      {
        ...member,
        OS_PASSWORD: "",
        OS_APPLICATION_CREDENTIAL_ID: "sandbox",
        OS_APPLICATION_CREDENTIAL_SECRET: PASSWORD,
      },
    ],
  ])("come from OS_* as %s", async (_, env) => {
    const { identify, cloud } = configured(env);
    expect(await identify()).toMatchObject({ scope: "envvars", id: cloud.build.account.projectId });
  });

  it.each([{}, { OS_PROJECT_NAME: "sandbox" }])("may be a token, with %j", async (scope) => {
    const { identify, cloud, clock } = configured({ OS_AUTH_URL: `${AUTH_URL}/v3/`, OS_TOKEN: "given", ...scope });
    cloud.state.tokens.set("given", { account: cloud.build.account, expiresAt: clock.now() + 60_000 });
    expect((await identify()).id).toBe(cloud.build.account.projectId);
  });

  it("merge clouds.yaml with secure.yaml and a profile, and keep numbers as text", async () => {
    const dir = "/home/u/.config/openstack";
    const { identify, sent } = configured(
      { HOME: "/home/u", OS_PROJECT_NAME: "left-over" },
      {
        [`${dir}/clouds-public.yaml`]: `public-clouds:\n  vendor:\n    auth: {auth_url: "${AUTH_URL}"}\n`,
        [`${dir}/clouds.yml`]:
          "base: &base\r\n  project_id: 12e45678\r\nclouds:\r\n  007:\r\n    profile: vendor\r\n    auth:\r\n      <<: *base\r\n      user_id: 012345\r\n",
        [`${dir}/secure.yaml`]: "clouds:\n  007:\n    auth:\n      password: 0x10\n",
      },
    );
    await expect(identify()).rejects.toThrow(/refused the credentials from "007" in .*clouds.yml/);
    expect(JSON.parse(sent[0]!.body!).auth).toEqual({
      identity: { methods: ["password"], password: { user: { id: "012345", password: "0x10" } } },
      scope: { project: { id: "12e45678" } },
    });
  });

  const file = (text: string) => [{ OS_CLIENT_CONFIG_FILE: "/c.yaml", OS_CLOUD: "prod" }, { "/c.yaml": text }] as const;
  it.each([
    ["none", [{}, {}], /Set OS_CLOUD .* OS_AUTH_URL/],
    ["a missing file", [{ OS_CLIENT_CONFIG_FILE: "/c.yaml" }, {}], /names \/c.yaml, which does not exist/],
    ["broken YAML", file('clouds:\n  prod:\n    password: "hunter2\n'), /^\/c.yaml:\d: the file is not valid YAML/],
    ["a password read as an alias", file("clouds:\n  prod:\n    password: *hunter2\n"), /\/c.yaml/],
    ["a misspelt cloud", file("clouds:\n  prdo: {}\n"), /Did you mean "prdo"/],
    ["no password", [{ ...member, OS_PASSWORD: "" }, {}], /no password \(OS_PASSWORD\)/],
    ["a wrong password", [{ ...member, OS_PASSWORD: "hunter2" }, {}], /refused the credentials/],
    ["no project", [{ ...member, OS_PROJECT_NAME: "" }, {}], /opens no project/],
    ["a login in a browser", [{ ...member, OS_AUTH_TYPE: "v3oidcauthcode" }, {}], /application credential/],
    ["a wrong region", [{ ...member, OS_REGION_NAME: "regionOne" }, {}], /Did you mean "RegionOne"/],
    ["a wrong interface", [{ ...member, OS_INTERFACE: "admin" }, {}], /public, internal/],
    ["a missing CA", [{ ...member, OS_CACERT: "/ca.pem" }, {}], /names \/ca.pem/],
    [
      "an unreachable endpoint",
      [{ ...member, OS_AUTH_URL: "https://none.invalid" }, {}],
      /Cannot reach .*ECONNREFUSED/,
    ],
  ] as const)("that are unusable say why, and show no secret: %s", async (_, [env, files], message) => {
    const error = await configured(env, files)
      .identify()
      .catch((caught) => caught);
    expect(error.message).toMatch(message);
    expect(`${error.stack}${JSON.stringify(error)}`).not.toContain("hunter2");
  });

  it("are used once for plan and apply, and once more for all the calls that find the token expired", async () => {
    const { cloud, plan, apply, sent } = behind();
    for (const name of ["a", "b", "c"]) cloud.build.machine(name);
    const made = await plan({ targets: ["openstack:project/sandbox"] });
    cloud.state.tokens.clear();
    expect((await apply(made)).outcome).toBe("done");
    expect(sent.filter(({ url }) => url.endsWith("/auth/tokens"))).toHaveLength(2);
  });
});

describe("a list", () => {
  const request = { targets: ["openstack:port"], tags: { a: "b" } };
  const fivePorts = (cloud: OpenStackSandbox) => [1, 2, 3, 4, 5].map(() => cloud.build.port({ tags: request.tags }));

  it("takes only the marker from a link to another host", async () => {
    const relink: Meddle = async (_, pass) => {
      const reply = await pass();
      const body = (reply.body as string).replace(/"href":"https:[^?"]*\?/g, '"href":"https://elsewhere.invalid/?');
      return { ...reply, body };
    };
    const { cloud, plan, sent } = behind(relink, {}, 2);
    fivePorts(cloud);
    expect((await plan(request)).steps).toHaveLength(5);
    expect(new Set(sent.map(({ url }) => new URL(url).hostname))).toEqual(new Set(["openstack.invalid"]));
  });

  it("starts again when its marker has been deleted", async () => {
    let deleted: string | null = null;
    const deleteMarker: Meddle = ({ url }, pass) => {
      const marker = new URL(url).searchParams.get("marker");
      if (marker && !deleted) {
        deleted = marker;
        cloud.state.ports.remove(cloud.state.ports.get(marker)!);
      }
      return pass();
    };
    const { cloud, plan } = behind(deleteMarker, {}, 2);
    const ports = fivePorts(cloud);
    const planned = (await plan(request)).steps.map(({ address }) => address);
    expect(planned).toHaveLength(4);
    expect(planned).toEqual(ports.flatMap((port) => (port.id === deleted ? [] : at("port", port))).sort());
  });
});

describe("no proof that a resource is gone", () => {
  it.each([
    ["a proxy's 404", { status: 404, body: "<html>Not Found</html>" }],
    ["a login page", { status: 200, body: "<html>Sign in</html>" }],
    ["a 404 about something else", { status: 404, body: '{"itemNotFound": {"message": "No such project."}}' }],
    ["a redirect", { status: 302, body: "", headers: { location: "https://elsewhere.invalid/" } }],
  ])("is %s", async (_, reply) => {
    const meddle: Meddle = async ({ url }, pass) => (url.includes("/volumes/") ? { headers: {}, ...reply } : pass());
    const { cloud, plan } = behind(meddle);
    await expect(plan({ targets: [at("volume", cloud.build.volume())] })).rejects.toThrow(`answered ${reply.status}`);
  });

  it("is its absence from another region", async () => {
    const { build, plan, apply, writes } = sandbox();
    const made = await plan({ targets: [at("volume", build.volume())] });
    const elsewhere = JSON.parse(JSON.stringify(made).replaceAll('"region":"RegionOne"', '"region":"RegionTwo"'));
    await expect(apply(elsewhere)).rejects.toMatchObject({
      code: "another-cloud",
      message: expect.stringContaining("The plan is for region RegionTwo"),
    });
    expect(writes()).toEqual([]);
  });
});

describe("other names", () => {
  const { parseNative, terraform } = openstack();
  const id = "6a1c4f0e-7c7b-4c61-9a55-0d3f1b2a9e10";

  it("include a providerID, with or without its region", () => {
    for (const region of ["", "RegionOne"]) {
      expect(parseNative!(`openstack://${region}/${id}`)).toEqual({ provider: "openstack", kind: "server", id });
    }
    expect(parseNative!(`openstack:server/${id}`)).toBeUndefined();
  });

  it.each([
    ["openstack_compute_instance_v2", { id: "s", admin_pass: "secret" }, ["server/s"]],
    ["openstack_blockstorage_volume_v3", { id: "v" }, ["volume/v"]],
    ["openstack_compute_volume_attach_v2", { id: "s/v", instance_id: "s", volume_id: "v" }, ["volume-attachment/v/s"]],
    ["openstack_networking_router_interface_v2", { id: "p", router_id: "r" }, ["router-interface/r/p"]],
    [
      "openstack_networking_router_route_v2",
      { router_id: "r", destination_cidr: "10.0.0.0/8", next_hop: "10.1.0.2" },
      ["route/r/10.0.0.0/8/10.1.0.2"],
    ],
    ["openstack_identity_project_v3", { id: "p" }, undefined],
    ["openstack_constructor_v2", { id: "p" }, undefined],
  ])("include Terraform's %s", (type, attributes, expected) => {
    expect(
      terraform!
        .reader(() => [])(type, attributes)
        .targets?.map((parts) => `${parts.kind}/${parts.id}`),
    ).toEqual(expected);
  });
});

it("reads Neutron seldom while a backlog of its deletions drains", async () => {
  const { build, world, clean } = sandbox();
  const ports = Array.from({ length: 40 }, (_, index) => build.port({ name: `port-${index}` }));
  // Like a server with one worker, it finishes a deletion every second.
  const carry = world.wire.carry.bind(world.wire);
  let freeAt = 0;
  world.wire.carry = async (call, handler, signal) => {
    if (call.write) {
      freeAt = Math.max(freeAt, world.clock.now()) + 1000;
      await sleep(world.clock, freeAt - world.clock.now(), signal);
    }
    return carry(call, handler, signal);
  };
  await clean({ targets: ports.map((port) => at("port", port)) });
  // Those that wait too long for their turn are checked again, together.
  const sinceFirstWrite = world.wire.log.slice(world.wire.log.findIndex(({ write }) => write));
  expect(sinceFirstWrite.filter(({ write }) => !write).length).toBeLessThan(ports.length);
});

it("plans a project from one detailed list of servers, since Nova asks Neutron for each such list", async () => {
  const { build, world, plan } = sandbox();
  for (const name of ["a", "b", "c"]) build.machine(name);
  await plan({ targets: ["openstack:project/sandbox"] });
  expect(world.wire.log.filter(({ action }) => /^GET servers\/.+/.test(action))).toHaveLength(1);
});
