// Swift, Manila, Designate, Heat and subnet pools, which not every cloud has.

import { describe, expect, it } from "vitest";
import { EXTRA_SERVICES } from "../../sandbox/openstack/cloud/state.ts";
import type { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { deletedBy } from "../support/engine.ts";
import { at, DATA, PROJECT, sandbox } from "./sandbox.ts";

const containerAt = ({ project_id, name }: { project_id: string; name: string }) =>
  `openstack@sandbox:container/${project_id}/${name}`;
const codes = (warnings: readonly { code: string }[]) => warnings.map(({ code }) => code);

function webStack({ build, extras }: OpenStackSandbox, tags = {}) {
  const network = build.network({ name: "web", tags });
  const subnet = build.subnetOf(network);
  const port = build.port({ name: "web-0", network, tags });
  const server = build.server({ name: "web", ports: [port], tags });
  const kept = build.volume({ name: "kept" });
  const stack = extras.stack("web", {
    network: ["OS::Neutron::Net", network],
    subnet: ["OS::Neutron::Subnet", subnet],
    port: ["OS::Neutron::Port", port],
    kept: ["OS::Cinder::Volume", kept, "Retain"],
    password: ["OS::Heat::RandomString", { id: "hunter2" }],
    server: ["OS::Nova::Server", server],
  });
  return { stack, network, subnet, port, server, kept };
}

function oneOfEach(cloud: OpenStackSandbox) {
  const { build, extras } = cloud;
  extras.subnetPool([webStack(cloud).subnet]);
  extras.shareNetwork([build.subnetOf(build.network({ name: "files" }))]);
  for (const name of ["shop.test.", "eu.shop.test."]) extras.recordSet(extras.zone(name), "www");
  const shares = [extras.share(), extras.share({ inRecycleBin: true })] as const;
  const container = extras.container("logs", { objects: ["a", "b/c", "ü ?#%"] });
  return [
    containerAt(container),
    ...shares.map((each) => at("share", each)),
    at("share-snapshot", extras.shareSnapshot(shares[0])),
  ];
}

describe("a project", () => {
  it("is emptied of all but its data, which --include data then takes", async () => {
    const { cloud, clean, addresses } = sandbox({}, { pageSize: 2 });
    const before = addresses();
    const data = oneOfEach(cloud);
    const { plan } = await clean(PROJECT);
    expect(plan.kept.map(({ address }) => address).sort()).toEqual(data.sort());
    expect(addresses()).toEqual([...before, ...data].sort());
    await clean({ ...PROJECT, ...DATA });
    expect(addresses()).toEqual(before);
  });

  it("keeps a share's snapshot even if a list has left that share out", async () => {
    const { cloud, plan, world } = sandbox();
    const snapshot = at("share-snapshot", cloud.extras.shareSnapshot(cloud.extras.share()));
    world.wire.faults = ({ action }) => (action === "GET shares/detail" ? "omit" : undefined);
    expect(deletedBy(await plan(PROJECT))).not.toContain(snapshot);
  });

  it("is blocked by a share that needs its network", async () => {
    const { cloud, build, blockers } = sandbox();
    const share = cloud.extras.share({ network: cloud.extras.shareNetwork([build.subnetOf(build.network())]) });
    expect(await blockers(PROJECT)).toEqual([{ code: "holds-data", address: at("share", share) }]);
  });

  it("is incomplete while one of them is down", async () => {
    const { plan } = sandbox({ extras: ["dns"], down: ["dns"] });
    expect((await plan(PROJECT)).incomplete.map(({ what }) => what)).toEqual(["record sets", "zones"]);
  });
});

it("a server costs no call to these services, but for the search for its stack", async () => {
  const calls = async (extras: typeof EXTRA_SERVICES | []) => {
    const { build, clean, world } = sandbox({ extras });
    build.machine("worker");
    await clean({ targets: ["openstack:server/worker"], include: ["volumes", "addresses"] });
    return world.wire.log.map(({ action }) => action);
  };
  const [without, withThem] = [await calls([]), await calls(EXTRA_SERVICES)];
  // Two lists each for the plan and for the start of the run, and one for each check.
  expect(withThem.filter((action) => !without.includes(action))).toEqual(Array(13).fill("GET stacks"));
  expect(without).not.toContain("GET subnetpools");
});

it("a cluster's share and container wait for --include data, and a longer name's stay", async () => {
  const { cloud, clean } = sandbox();
  const [own] = ["blue-x7k2p", "blue-x7k2p-2"].map((name) => [
    at("share", cloud.extras.share({ tags: { "manila.csi.openstack.org/cluster": name } })),
    containerAt(cloud.extras.container(`${name}-registry`, { objects: ["a"], tags: { openshiftClusterID: name } })),
  ]);
  const targets = ["openstack:cluster/blue-x7k2p"];
  expect((await clean({ targets })).plan.kept.map(({ address }) => address)).toEqual(own!.sort());
  expect((await clean({ targets, ...DATA })).vanished).toEqual(own);
});

describe("a container", () => {
  const objects = Array.from({ length: 12 }, (_, at) => `dir/${at}`);

  it.each([
    ["in bulk", {}, {}],
    ["one by one, where there is no bulk deletion", { bulkDelete: false }, {}],
    ["with every version", {}, { versions: 3 }],
    ["without a copy in its archive or a deletion in its mirror", {}, { history: "archive", syncTo: "//far/away" }],
  ])("is emptied %s", async (_, settings, spec) => {
    const { cloud, clean } = sandbox({ ...settings, pageSize: 5 });
    const archive = cloud.extras.container("archive", { objects: ["old"] });
    const container = cloud.extras.container("logs", { objects, ...spec });
    expect((await clean({ targets: ["openstack:container/logs"] })).vanished).toEqual([containerAt(container)]);
    expect([...archive.objects.keys()]).toEqual(["old"]);
  });

  it("is matched by its metadata in any spelling, which never shows a signing key", async () => {
    const { cloud, clean, plan } = sandbox();
    const tags = { openshiftClusterID: "blue", "Temp-URL-Key": "hunter2" };
    const container = cloud.extras.container("registry", { objects, tags });
    const miss = await plan({ targets: ["openstack"], tags: { "temp-url-key": "x" } });
    expect(JSON.stringify(miss)).not.toContain("hunter2");
    const request = { targets: ["openstack"], tags: { openshiftClusterID: "blue" } };
    expect((await plan(request)).kept).toMatchObject([
      { address: containerAt(container), sizeGiB: expect.closeTo(0.015, 2) },
    ]);
    expect((await clean({ ...request, ...DATA })).vanished).toEqual([containerAt(container)]);
  });

  it("that is protected keeps its segments", async () => {
    const { cloud, clean } = sandbox();
    cloud.extras.container("films", { tags: { "teardown-protect": "yes" } });
    cloud.extras.container("films_segments", { objects });
    expect((await clean({ ...PROJECT, ...DATA })).vanished).toEqual([]);
  });

  it("that goes alone names the containers in which its data stays", async () => {
    const { cloud, plan } = sandbox();
    const others = ["films_segments", "old"].map((name) => containerAt(cloud.extras.container(name, { objects })));
    const targets = [containerAt(cloud.extras.container("films", { history: "old" }))];
    expect((await plan({ targets })).warnings.map(({ message }) => /openstack@\S+\w/.exec(message)?.[0])).toEqual(
      others,
    );
    expect((await plan({ targets: [...targets, ...others] })).warnings).toEqual([]);
  });

  it("is never mistaken for its account", async () => {
    const { plan, build } = sandbox({ extras: ["object-store"] });
    const targets = [`openstack:container/${build.account.projectId}/.`];
    await expect(plan({ targets })).rejects.toThrow("no URL can name");
  });
});

describe("a share", () => {
  it("needs --include snapshots for its snapshots", async () => {
    const { cloud, blockers, clean } = sandbox();
    const share = cloud.extras.share({ name: "files" });
    const heldBy = at("share-snapshot", cloud.extras.shareSnapshot(share));
    const targets = ["openstack:share/files"];
    expect(await blockers({ targets })).toEqual([{ code: "in-use", address: at("share", share), heldBy }]);
    expect((await clean({ targets, include: ["snapshots"] })).vanished).toHaveLength(2);
  });

  it("that failed to go is an administrator's to force", async () => {
    const { cloud, run, state } = sandbox();
    const { id } = cloud.extras.share({ status: "error_deleting" });
    const { stuck } = (await run({ targets: [`openstack:share/${id}`] })).result;
    expect(stuck).toMatchObject([
      { code: "share-error-deleting", remedy: expect.stringContaining("share set --status") },
    ]);
    await run({ targets: [`openstack@sandbox-admin:share/${id}`], force: true });
    expect(state.shares.size).toBe(0);
  });
});

describe("a share network", () => {
  it("holds its subnets, and goes with its ports, which are left to Manila", async () => {
    const { cloud, build, blockers, clean, writes } = sandbox();
    const network = build.network();
    const shareNetwork = cloud.extras.shareNetwork([build.subnetOf(network), build.subnet(network)]);
    const targets = [at("network", network)];
    expect(new Set((await blockers({ targets })).map(({ heldBy }) => heldBy))).toEqual(
      new Set([at("share-network", shareNetwork)]),
    );
    expect((await clean({ targets, cascade: true })).vanished).toHaveLength(6);
    expect(writes().map(({ action }) => action)).not.toContain("DELETE ports");
  });

  it.each(["share-network/files", "project/sandbox"])(
    "names the port that Manila leaves of %s, and --force deletes it",
    async (target) => {
      const { cloud, build, run, clean } = sandbox();
      const shareNetwork = cloud.extras.shareNetwork([build.subnetOf(build.network())], { name: "files" });
      cloud.fail("delete", shareNetwork);
      const targets = [`openstack:${target}`];
      expect((await run({ targets })).result.stuck).toMatchObject([{ code: "port-in-use" }]);
      expect((await clean({ targets, force: true })).vanished).toContainEqual(expect.stringContaining(":port/"));
    },
  );
});

describe("a zone", () => {
  it("is held by its subzone, and takes its record sets", async () => {
    const { cloud, blockers, clean } = sandbox();
    const [shop, eu] = ["shop.test.", "eu.shop.test.", "myshop.test."].map((name) => cloud.extras.zone(name));
    for (let at = 0; at < 25; at++) cloud.extras.recordSet(shop!, `host-${at}`);
    const targets = ["openstack:zone/shop.test"];
    expect(await blockers({ targets })).toEqual([
      { code: "in-use", address: at("zone", shop!), heldBy: at("zone", eu!) },
    ]);
    expect((await clean({ targets, cascade: true })).vanished).toHaveLength(27);
  });

  it("loses one record set by its name and type, and stays for one that is kept", async () => {
    const { cloud, plan, clean, blockers } = sandbox();
    const zone = cloud.extras.zone("shop.test.");
    const [a, txt] = ["A", "TXT"].map((type) => at("record-set", zone, cloud.extras.recordSet(zone, "www", type)));
    await expect(plan({ targets: ["openstack:record-set/www.shop.test"] })).rejects.toMatchObject({
      code: "ambiguous-name",
    });
    expect((await clean({ targets: ["openstack:record-set/www.shop.test/TXT"] })).vanished).toEqual([txt]);
    expect(await blockers({ targets: [at("zone", zone)], keep: [a!] })).toMatchObject([{ code: "needed-by-kept" }]);
  });
});

describe("a stack", () => {
  const targets = ["openstack:stack/web"];

  it("deletes its own members, once what else holds them has gone, and leaves what it retains", async () => {
    const { cloud, build, clean, writes, state } = sandbox();
    const { network, kept } = webStack(cloud);
    build.port({ name: "stray", network });
    const { plan, vanished } = await clean({ targets });
    expect(vanished).toHaveLength(6);
    expect(writes().flatMap(({ action }) => (action.startsWith("DELETE") ? action : []))).toEqual([
      "DELETE ports",
      "DELETE stacks",
    ]);
    expect(state.volumes.has(kept.id)).toBe(true);
    expect(codes(plan.warnings)).toEqual(["retained"]);
    expect(JSON.stringify(plan)).not.toContain("hunter2");
  });

  it("stays for a member that is protected, and protects its members", async () => {
    const { cloud, blockers, clean } = sandbox();
    const { stack, server, network, kept } = webStack(cloud);
    expect(await blockers({ targets, keep: [at("server", server)] })).toMatchObject([{ code: "needed-by-kept" }]);
    cloud.tag(stack, { "teardown-protect": "" });
    expect(await blockers({ targets: [at("network", network)] })).toMatchObject([{ code: "protected" }]);
    expect((await clean(PROJECT)).vanished).toEqual([at("volume", kept)]);
  });

  it.each([
    ["OS::Nova::Server", "server"],
    ["OS::Neutron::Port", "port"],
    ["OS::Cinder::Volume", "volume"],
    ["OS::Glance::WebImage", "image"],
    ["OS::Neutron::FloatingIP", "floatingIp"],
  ] as const)("keeps its %s from a filter and a cluster, and once protected from its name too", async (type, make) => {
    const { cloud, build, blockers, plan, world } = sandbox();
    const tags = { openshiftClusterID: "blue-x7k2p" };
    const member = build[make]({ tags });
    const stack = cloud.extras.stack("web", { member: [type, member] });
    const address = at(make.replace("Ip", "-ip"), member);
    const selections = [{ targets: ["openstack"], tags }, { targets: ["openstack:cluster/blue-x7k2p"] }];
    for (const request of selections)
      expect(await blockers(request)).toEqual([{ code: "in-use", address, heldBy: at("stack", stack) }]);
    expect(codes((await plan({ targets: [address] })).warnings)).toEqual(["stack-drifts"]);

    cloud.tag(stack, { "teardown-protect": "" });
    for (const request of selections) expect((await plan(request)).steps).toEqual([]);
    let lists = 0;
    world.wire.faults = ({ action }) => (action === "GET stacks" && lists++ === 0 ? "omit" : undefined);
    expect(await blockers({ targets: [address] })).toMatchObject([{ code: "protected" }]);
  });

  it("that is protected after the plan saves the server that was named", async () => {
    const { cloud, plan, apply, state } = sandbox();
    const server = cloud.build.server({ ports: [] });
    const stack = cloud.extras.stack("web", { server: ["OS::Nova::Server", server] });
    const made = await plan({ targets: [at("server", server)] });
    cloud.tag(stack, { "teardown-protect": "" });
    expect((await apply(made)).stuck).toMatchObject([{ code: "now-protected" }]);
    expect(state.servers.has(server.id)).toBe(true);
  });

  it.each(["is new", "has been updated", "is still being updated"])(
    "that %s saves a network which it adopts in the middle of a run",
    async (how) => {
      const { cloud, build, plan, apply, state } = sandbox();
      const network = build.network();
      const server = build.server({ ports: [build.port({ network })] });
      const old = cloud.extras.stack("old", {});
      if (how === "is still being updated") state.stacks.update(old, { status: "UPDATE_IN_PROGRESS" });
      const made = await plan({ targets: [at("server", server), at("network", network)] });
      let adopter: typeof old | undefined;
      const onEvent = ({ type, request }: { type: string; request?: string }) => {
        if (adopter || type !== "request" || !request?.startsWith("DELETE")) return;
        adopter = cloud.extras.stack("new", { network: ["OS::Neutron::Net", network] });
        if (how === "is new") return;
        state.stacks.remove(adopter);
        if (how === "has been updated") state.stacks.update(old, { status: "UPDATE_COMPLETE" });
        adopter = Object.assign(old, { members: adopter.members });
      };
      const { stuck } = await apply(made, { onEvent });
      expect(stuck).toContainEqual(expect.objectContaining({ code: "newcomer", heldBy: at("stack", adopter!) }));
      expect(state.networks.has(network.id)).toBe(true);
    },
  );

  it("that is unchanged is not read again by the checks", async () => {
    const { cloud, build, plan, apply, world } = sandbox();
    webStack(cloud);
    const made = await plan({ targets: [at("server", build.machine("w").server)], include: ["volumes", "addresses"] });
    expect((await apply(made)).outcome).toBe("done");
    const { log } = world.wire;
    const later = log.slice(log.findIndex(({ write }) => write)).map(({ action }) => action);
    expect(new Set(later.filter((action) => /stacks|resources/.test(action)))).toEqual(new Set(["GET stacks"]));
  });

  it("that stays is not emptied by a filter", async () => {
    const { cloud, blockers } = sandbox();
    const { stack } = webStack(cloud, { a: "b" });
    const held = await blockers({ targets: ["openstack"], tags: { a: "b" } });
    expect(new Set(held.map(({ heldBy }) => heldBy))).toEqual(new Set([at("stack", stack)]));
  });

  it.each(["OS::Swift::Container", "OS::Manila::Share", "OS::Trove::Instance"])(
    "needs --include data for an %s",
    async (type) => {
      const { cloud, blockers, clean } = sandbox();
      const [share, { name }] = [cloud.extras.share(), cloud.extras.container("uploads", { objects: ["a"] })];
      cloud.extras.stack("web", { store: [type, type.includes("Swift") ? { id: name } : share] });
      expect(codes(await blockers({ targets }))).toContain("holds-data");
      expect((await clean({ targets, ...DATA })).vanished).toHaveLength(2);
    },
  );

  it("stands for a container that we may not see, which is data all the same", async () => {
    const { cloud, blockers } = sandbox({ extras: ["object-store"], forbidden: ["object-store"] });
    const stack = cloud.extras.stack("web", { store: ["OS::Swift::Container", { id: "uploads" }] });
    const address = at("stack-resource", stack, { id: "store" });
    expect(await blockers({ targets })).toContainEqual({ code: "holds-data", address });
  });

  it("is blocked where a function decides what it retains", async () => {
    const { cloud, build, blockers } = sandbox();
    const volume = build.volume();
    cloud.extras.stack("web", { disk: ["OS::Cinder::Volume", volume, { get_param: "policy" }] });
    expect(await blockers({ targets })).toMatchObject([{ code: "unchecked", heldBy: at("volume", volume) }]);
  });

  it("that failed says why, and a second run finishes without touching what its lost template retained", async () => {
    const { cloud, build, plan, apply, clean, state, world } = sandbox();
    const [kept, group] = [build.volume(), build.securityGroup({ name: "web" })];
    cloud.extras.stack("web", {
      kept: ["OS::Cinder::Volume", kept, "Retain"],
      group: ["OS::Neutron::SecurityGroup", group],
    });
    const late = build.port();
    const onEvent = ({ type, request }: { type: string; request?: string }) => {
      if (type === "request" && request?.startsWith("DELETE"))
        state.ports.update(late, { security_groups: [group.id] });
    };
    const { stuck } = await apply(await plan({ targets }), { onEvent });
    expect(stuck).toContainEqual(
      expect.objectContaining({ code: "delete-failed", reason: expect.stringContaining("in use") }),
    );
    state.ports.remove(late);
    world.wire.log.length = 0;
    const again = await clean({ targets });
    expect(deletedBy(again.plan)).not.toContain(at("volume", kept));
    expect(codes(again.plan.warnings)).toEqual(["may-go"]);
  });
});

it("a subnet pool is held by its subnets, and a shared one is left by its project", async () => {
  const { cloud, build, blockers, plan } = sandbox();
  const subnet = build.subnetOf(build.network());
  const pool = cloud.extras.subnetPool([subnet], { name: "pods", shared: true });
  expect(await blockers({ targets: ["openstack:subnet-pool/pods"] })).toMatchObject([{ heldBy: at("subnet", subnet) }]);
  expect((await plan(PROJECT)).left).toMatchObject([{ address: at("subnet-pool", pool), code: "shared" }]);
});

describe("an administrator", () => {
  const scan = ({ teardown, clock }: ReturnType<typeof sandbox>, scope: string) =>
    clock.run(teardown.scan([`openstack@${scope}`], { staleAfter: "0s" }));

  it("finds a project that Keystone has deleted, and empties it by its id, default group and all", async () => {
    const estate = sandbox();
    const { cloud, build, run, addresses, refusedCalls } = estate;
    oneOfEach(cloud);
    build.account.deleted = true;
    const target = `openstack@sandbox-admin:project/${build.account.projectId}`;
    const orphans = (await scan(estate, "sandbox-admin")).leaks.filter(({ address }) => address.includes(":project/"));
    expect(orphans).toMatchObject([
      { address: target, evidence: expect.stringMatching(/2 zones, .*1 stack, .* 1 server$/) },
    ]);

    const { plan, result } = await run({ targets: [target], ...DATA });
    expect(plan.clouds[0]!.label).toMatch(`project ${build.account.projectId}, reached from project sandbox-admin`);
    expect(codes(plan.warnings)).toContain("project-deleted");
    expect([result.outcome, refusedCalls()]).toEqual(["done", []]);
    expect(addresses().filter((address) => address.startsWith("openstack@sandbox:"))).toEqual([]);
    expect((await scan(estate, "sandbox-admin")).leaks).toEqual([]);
  });

  it("may not delete another project's stack if Heat would take the administrator's own container for the stack's", async () => {
    const { cloud, blockers, state } = sandbox();
    const [, namesake] = [0, 1].map(() => cloud.extras.container("uploads"));
    const { id } = cloud.extras.stack("web", { store: ["OS::Swift::Container", { id: "uploads" }] });
    state.containers.update(namesake!, { project_id: state.accounts["sandbox-admin"].projectId });
    const held = await blockers({ targets: [`openstack@sandbox-admin:stack/${id}`], ...DATA });
    expect(held).toMatchObject([{ code: "unchecked", heldBy: containerAt(namesake!).replace("@sandbox", "$&-admin") }]);
  });

  it("scans every project as its own member would, and still selects only in its own", async () => {
    const estate = sandbox();
    const { build, plan } = estate;
    build.trunk(build.machine("worker").ports[1], { subports: [build.port()] });
    build.port({ name: "loose" });
    build.attach(build.volume(), { id: "00000000-0000-4000-8000-000000000000" });
    const found = async (scope: string) =>
      (await scan(estate, scope)).leaks.map(({ address }) => address.split(":")[1]);
    expect(await found("sandbox")).toHaveLength(2);
    expect(await found("sandbox-admin")).toEqual(await found("sandbox"));
    expect(await found("sandbox-other")).toEqual([]);
    expect((await plan({ targets: ["openstack@sandbox-admin"], stale: true, staleAfter: "0s" })).steps).toEqual([]);
  });
});
