// Whatever a kept server needs stays, however far away it is and whenever the server was protected.

import { describe, expect, it } from "vitest";
import { at, PROTECT, sandbox } from "./sandbox.ts";

const ROUTE = { destination: "10.9.0.0/24", nexthop: "10.5.0.5" };

function routedMachine(status = "ACTIVE") {
  const t = sandbox();
  const { build, state } = t;
  const network = build.network({ cidr: "10.5.0.0/24" });
  const router = build.router({ networks: [network], routes: [ROUTE] });
  const group = build.securityGroup();
  const { server, ports, volume, floatingIp } = build.machine("w", { network, securityGroups: [group], status });
  const forwarded = build.floatingIp();
  const needs = {
    router: at("router", router),
    gateway: at("router-gateway", router),
    interface: at("router-interface", router, state.routerPorts(router.id, "network:router_interface")[0]!),
    route: `${at("route", router)}/${ROUTE.destination}/${ROUTE.nexthop}`,
    "floating IP": at("floating-ip", floatingIp),
    association: at("floating-ip-association", floatingIp, ports[0]),
    "forwarded address": at("floating-ip", forwarded),
    forwarding: at("port-forwarding", forwarded, build.forward(forwarded, ports[1])),
    rule: at("security-group-rule", build.rule(group)),
    "rule for another group": at("security-group-rule", build.rule(group, build.securityGroup())),
    volume: at("volume", volume),
    attachment: at("volume-attachment", volume, server),
  };
  return { ...t, network, router, server, needs };
}

const NEEDS = Object.keys(routedMachine().needs) as (keyof ReturnType<typeof routedMachine>["needs"])[];

describe("a server that is protected", () => {
  it.each(NEEDS)("keeps its %s", async (need) => {
    const { cloud, server, needs, blockers } = routedMachine();
    expect(await blockers({ targets: [needs[need]] })).toEqual([]);
    cloud.tag(server, PROTECT);
    expect(await blockers({ targets: [needs[need]] })).toMatchObject([
      { code: "needed-by-kept", heldBy: at("server", server) },
    ]);
  });

  it("keeps the port that reserves an address which it answers on, and that port's floating IP", async () => {
    const { build, blockers } = sandbox();
    const reserving = build.port();
    const address = build.floatingIp({ port: reserving });
    build.server({ ports: [build.port({ answersFor: [reserving] })], tags: PROTECT });
    for (const target of [
      at("port", reserving),
      at("floating-ip", address),
      at("floating-ip-association", address, reserving),
    ])
      expect(await blockers({ targets: [target] })).toMatchObject([{ code: "needed-by-kept" }]);
  });

  it("keeps the router of its trunk's subport", async () => {
    const { build, blockers } = sandbox();
    const [parent, network] = [build.port(), build.network()];
    const router = build.router({ networks: [network] });
    build.trunk(parent, { subports: [build.port({ network })] });
    build.server({ ports: [parent], tags: PROTECT });
    expect(await blockers({ targets: [at("router", router)] })).toMatchObject([{ code: "needed-by-kept" }]);
  });
});

describe("a server that is protected after the plan", () => {
  it.each(NEEDS)("keeps its %s, also while it is stopped", async (need) => {
    const { cloud, server, needs, plan, apply, writes } = routedMachine("SHUTOFF");
    const made = await plan({ targets: [needs[need]] });
    cloud.tag(server, PROTECT);
    expect((await apply(made)).outcome).toBe("left");
    expect(writes()).toEqual([]);
  });

  it.each(["network", "project"])("keeps all that it needs when its %s was planned", async (kind) => {
    const { cloud, server, network, router, needs, plan, apply, addresses } = routedMachine();
    const targets = kind === "network" ? [at("network", network), at("router", router)] : ["openstack:project/sandbox"];
    const made = await plan({ targets, cascade: true });
    cloud.tag(server, PROTECT);
    expect((await apply(made)).stuck).toContainEqual(expect.objectContaining({ code: "now-protected" }));
    const { rule: _own, "rule for another group": _linking, ...listed } = needs;
    expect(addresses()).toEqual(expect.arrayContaining([at("server", server), ...Object.values(listed)]));
  });
});

it.each(["router", "gateway", "route"] as const)("a plan names the server that loses its %s", async (need) => {
  const { plan, server, needs } = routedMachine();
  const { warnings } = await plan({ targets: [needs[need]] });
  expect(warnings).toMatchObject([{ code: "cut-off", message: expect.stringContaining(at("server", server)) }]);
});

describe.each(["router", "interface", "gateway", "route"] as const)("deleting a %s", (need) => {
  it.each(["before", "during"])("stops for a server that comes behind it %s the run", async (when) => {
    const { build, network, needs, plan, apply, writes } = routedMachine();
    const made = await plan({ targets: [needs[need]] });
    let late: string | undefined;
    const arrive = () => (late ??= at("server", build.server({ ports: [build.port({ network })] })));
    if (when === "before") arrive();
    const { stuck } = await apply(made, { onEvent: ({ type }) => void (type.startsWith("step") && arrive()) });
    expect(stuck).toContainEqual(expect.objectContaining({ code: "newcomer", heldBy: late }));
    expect(writes()).toEqual([]);
  });

  it("goes on past the servers that the plan knew of, though a warning names only some", async () => {
    const { build, network, needs, clean } = routedMachine();
    for (let count = 0; count < 6; count++) build.server({ ports: [build.port({ network })] });
    await clean({ targets: [needs[need]] });
  });
});

it("a router keeps all of its interfaces for a server that comes behind one of them", async () => {
  const { build, plan, apply, writes } = sandbox();
  const [network, other] = [build.network(), build.network()];
  const made = await plan({ targets: [at("router", build.router({ networks: [network, other] }))] });
  build.server({ ports: [build.port({ network })] });
  expect([(await apply(made)).outcome, writes()]).toEqual(["left", []]);
});

it.each(["router", "gateway", "forwarded address"] as const)("port forwardings are cut before the %s", async (need) => {
  const { clean, needs } = routedMachine();
  expect((await clean({ targets: [needs[need]] })).vanished).toContain(needs.forwarding);
});

it("the forwardings that go with a server's ports are in its plan", async () => {
  const { clean, server, needs } = routedMachine();
  expect((await clean({ targets: [at("server", server)] })).vanished).toContain(needs.forwarding);
});

it("keeping a port that Nova made and someone named keeps its server", async () => {
  const { build, state, blockers } = sandbox();
  const server = build.server();
  const port = build.novaPort(server);
  state.ports.update(port, { name: "renamed" });
  expect(await blockers({ targets: [at("server", server)], keep: [at("port", port)] })).toMatchObject([
    { code: "needed-by-kept", address: at("server", server) },
  ]);
});

describe.each([
  ["that OVN made without a device id", (id: string) => `ovn-lb-vip-${id}`, "inseparable"],
  ["that was made beforehand", () => "reserved", "in-use"],
])("a balancer's port %s", (_, nameFor, code) => {
  function balanced() {
    const t = sandbox();
    const network = t.build.network();
    const balancer = t.build.loadBalancer({ network });
    const port = t.state.ports.get(balancer.vip_port_id)!;
    t.state.ports.update(port, { name: nameFor(balancer.id), device_id: "", device_owner: "" });
    return { ...t, network, balancer, port };
  }

  it("is not loose", async () => {
    const { blockers, teardown, clock, network, balancer, port } = balanced();
    const heldBy = at("load-balancer", balancer);
    expect(await blockers({ targets: [at("port", port)] })).toMatchObject([{ code, heldBy }]);
    expect(await blockers({ targets: [at("network", network)] })).toContainEqual(expect.objectContaining({ heldBy }));
    expect((await clock.run(teardown.scan(["openstack"]))).leaks).toEqual([]);
  });

  it("goes after its balancer, and with its network if the balancer left it", async () => {
    const { clean, state, network, balancer, port } = balanced();
    await clean({ targets: [at("network", network)], cascade: true });
    expect([state.loadBalancers.has(balancer.id), state.ports.has(port.id)]).toEqual([false, false]);
  });
});

it("a port that outlived its OVN balancer goes with its network", async () => {
  const { build, clean } = sandbox();
  const network = build.network();
  const port = build.port({ network, name: "ovn-lb-vip-additional-1-00000000-0000-4000-8000-000000000000" });
  expect((await clean({ targets: [at("network", network)] })).vanished).toContain(at("port", port));
});

describe("the ports that Octavia makes beside a balancer's members", () => {
  function balanced(provider: string, count = 1) {
    const t = sandbox();
    const network = t.build.network();
    const name = `ovn-lb-hm-${t.build.subnetOf(network).id}`;
    const helper =
      provider === "ovn"
        ? t.build.port({ network, name, deviceId: name, deviceOwner: "ovn-lb-hm:distributed", securityGroups: [] })
        : t.cloud.buildIn("sandbox-admin").port({
            network,
            name: `octavia-lb-member-${network.id}`,
            deviceId: "00000000-0000-4000-8000-000000000000",
            deviceOwner: "compute:nova",
          });
    const spec = { provider, members: [t.build.port({ network })], helperPorts: [helper] };
    const balancers = Array.from({ length: count }, () => t.build.loadBalancer(spec));
    return { ...t, network, helper, balancers };
  }

  it.each(["amphora", "ovn"])("of %s hold their network for the balancer, and go with it", async (provider) => {
    const { network, balancers, blockers, run, state, helper, refusedCalls } = balanced(provider);
    const targets = [at("network", network)];
    const holders = new Set((await blockers({ targets })).map(({ heldBy }) => heldBy));
    expect([...holders]).toEqual([at("load-balancer", balancers[0]!)]);
    const { result } = await run({ targets: ["openstack:project/sandbox"] });
    expect([result.outcome, refusedCalls(), state.ports.has(helper.id)]).toEqual(["done", [], false]);
  });

  it("of an amphora are known without a name, by that machine's port beside the balancer", async () => {
    const { balancers, run, state, helper, cloud, network } = balanced("amphora");
    const vrrp = cloud.buildIn("sandbox-admin").port({
      network: state.networks.get(balancers[0]!.vip_network_id),
      name: "octavia-lb-vrrp-1",
      deviceId: helper.device_id,
      deviceOwner: "compute:nova",
    });
    state.ports.update(helper, { name: "" });
    state.loadBalancers.update(balancers[0]!, { helper_port_ids: [helper.id, vrrp.id] });
    const { result } = await run({ targets: ["openstack:project/sandbox"] });
    expect([result.outcome, state.networks.has(network.id)]).toEqual(["done", false]);
  });

  it("of OVN are planned with the last balancer that uses them, and with no other", async () => {
    const { balancers, clean, helper } = balanced("ovn", 2);
    const vanishedWith = async (index: number) =>
      (await clean({ targets: [at("load-balancer", balancers[index]!)] })).vanished;
    expect(await vanishedWith(0)).not.toContain(at("port", helper));
    expect(await vanishedWith(1)).toContain(at("port", helper));
  });
});

describe("the image of a shelved server", () => {
  function shelved(status = "SHELVED_OFFLOADED") {
    const t = sandbox();
    const server = t.build.server({ name: "web", status });
    const snapshot = (ageMs: number) =>
      t.build.image({ name: "web-shelved", properties: { instance_uuid: server.id }, ageMs });
    return { ...t, server, older: snapshot(60_000), image: snapshot(1000) };
  }

  it("stays with a server that is kept", async () => {
    const { server, image, clean, state, blockers } = shelved();
    expect(await blockers({ targets: [at("image", image)] })).toMatchObject([{ heldBy: at("server", server) }]);
    await clean({ targets: ["openstack:project/sandbox"], keep: [at("server", server)] });
    expect(state.images.has(image.id)).toBe(true);
  });

  it("is in the server's plan, and keeps the server if it is protected", async () => {
    const { server, image, older, clean, cloud, blockers } = shelved();
    const request = { targets: [at("server", server)] };
    cloud.tag(image, { "teardown-protect": "true" });
    expect(await blockers(request)).not.toEqual([]);
    cloud.state.images.update(image, { tags: [] });
    const { vanished } = await clean(request);
    expect([image, older].map((each) => vanished.includes(at("image", each)))).toEqual([true, false]);
  });

  it("is an ordinary image while the server runs", async () => {
    const { server, image, clean } = shelved("ACTIVE");
    expect((await clean({ targets: [at("server", server)] })).vanished).not.toContain(at("image", image));
  });
});
