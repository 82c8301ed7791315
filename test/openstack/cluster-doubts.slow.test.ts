// On the user's own network and security group, nothing of a Cluster API cluster has its namespace.
import { describe, expect, it } from "vitest";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { KubernetesSandbox } from "../../sandbox/index.ts";
import type { Port } from "../../sandbox/openstack/cloud/records.ts";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { killed } from "../kubernetes/whole-cluster.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { at, DATA, sandbox } from "./sandbox.ts";

const CREATED_BY = "Created by cluster-api-provider-openstack cluster";
const cluster = (name: string) => ({ targets: [`openstack:cluster/${name}`] });
const addressesIn = (entries: readonly { address: string }[] = []) => entries.map(({ address }) => address).sort();

function project() {
  const t = sandbox();
  const network = t.build.network({ name: "shared", cidr: "10.5.0.0/24" });
  t.build.router({ networks: [network] });
  const group = t.build.securityGroup({ name: "brought" });
  const add = (namespace: string, spec = {}) =>
    addClusterApi(t.cloud, "blue", { namespace, network, controllerName: "blue", ...spec });
  const addBare = (namespace: string, spec = {}) => {
    const built = add(namespace, { group, ...spec });
    const working = [
      ...built.servers.map((each) => at("server", each)),
      ...built.ports.map((each) => at("port", each)),
      at("load-balancer", built.balancer),
      at("floating-ip", built.address),
      at("security-group", built.serviceGroup),
    ].sort();
    return { ...built, working, data: [at("snapshot", built.snapshot), at("volume", built.disk)] };
  };
  const addApiBalancer = (qualified: string, on: typeof network, ports: readonly Port[]) =>
    t.build.loadBalancer({
      name: `k8s-clusterapi-cluster-${qualified}-kubeapi`,
      network: on,
      members: ports.slice(0, 1),
    });
  return { ...t, network, group, add, addBare, addApiBalancer };
}

/** The cluster, with each server that its plan asks about. */
async function confirmed(t: ReturnType<typeof project>, name: string) {
  const asked = addressesIn((await t.plan(cluster(name))).blockers).filter((each) => each.includes(":server/"));
  return { targets: [...cluster(name).targets, ...asked] };
}

const INDIRECT: Record<string, (t: ReturnType<typeof project>) => void> = {
  "an API balancer on another network": (t) => {
    const { ports, balancer } = t.addBare("fleet");
    // A Service's balancer seldom has the control plane.
    t.state.loadBalancers.update(balancer, { members: balancer.members.slice(1) });
    t.addApiBalancer("fleet-blue", t.state.networks.where("name", "front")[0]!, ports);
  },
  "an API floating IP, with controllers that have their default name": (t) => {
    const { ports, balancer } = t.addBare("fleet", { controllerName: "kubernetes" });
    t.state.loadBalancers.update(balancer, { members: balancer.members.slice(1) });
    t.build.floatingIp({ description: `${CREATED_BY} fleet-blue`, port: ports[0] });
  },
  "a Service's balancer": (t) => {
    const { ports, serviceGroup } = t.add("fleet");
    t.state.ports.update(ports[1]!, { security_groups: [t.group.id, serviceGroup.id] });
  },
  "the ports of an earlier release": (t) => void t.addBare("fleet", { isLegacy: true }),
  "one such port in a Service's pool": (t) => {
    const { ports } = t.addBare("fleet", { isLegacy: true });
    t.state.ports.update(ports[1]!, { description: `${CREATED_BY} blue` });
  },
};

describe.each(["fleet/blue", "blue"])(
  "%s is finished without a journal, wherever a run was killed, if it is known by",
  (name) => {
    it.each(Object.keys(INDIRECT))("%s", async (evidence) => {
      for (let last = 1, steps = last; steps === last; ) {
        [last, steps] = [last + 4, 0];
        const t = project();
        t.build.network({ name: "front", cidr: "10.6.0.0/24" });
        const before = t.addresses();
        INDIRECT[evidence]!(t);
        const request = { ...(await confirmed(t, name)), ...DATA };
        await killed(t, request, ({ type }) => type === "step-done" && steps < last && ++steps === last);
        const { result } = await engineOn(t.world, [t.cloud], [openstack()]).run(request);
        expect([last, result.outcome, t.addresses()]).toEqual([last, "done", before]);
      }
    });
  },
);

describe("a cluster that is given with a namespace which nothing shows", () => {
  it.each(["blue", "kubernetes"])("is listed whole and not touched (controllers' name: %s)", async (controllerName) => {
    const t = project();
    const { working, data } = t.addBare("fleet", { controllerName });
    const { plan, result, vanished } = await t.run({ ...cluster("fleet/blue"), ...DATA });
    expect([addressesIn(plan.left), addressesIn(plan.kept), vanished, result.outcome]).toEqual([
      working,
      data,
      [],
      "left",
    ]);
    expect(plan.absent).toEqual([]);
    expect(plan.left![0]!.remedy).toContain("the target openstack@sandbox:cluster/blue covers it");
    expect((await t.run(cluster("blue"))).vanished).toEqual(expect.arrayContaining(working));
  });

  it("is listed beside a namesake on its network, and the namesake's name is not offered", async () => {
    const t = project();
    t.add("staging");
    const { working } = t.addBare("fleet");
    const { left } = await t.plan(cluster("fleet/blue"));
    expect([addressesIn(left), JSON.stringify(left).includes("cluster/blue")]).toEqual([working, false]);
  });

  it.each([false, true])(
    "leaves a balancer that is idle, shared or for unmarked servers (namesake: %s)",
    async (has) => {
      const { build, state, network, add, plan } = project();
      if (has) {
        const own = add("staging", { network: undefined }).network;
        build.loadBalancer({ name: "kube_service_blue_shop_theirs", network: own });
      }
      const members = state.ports.where("device_id", build.server({ network }).id);
      const balancers = [
        build.loadBalancer({ name: "kube_service_blue_shop_idle", network }),
        build.loadBalancer({ name: "kube_service_blue_shop_api", network, members }),
        build.loadBalancer({ name: "front", network, tags: { kube_service_blue_shop_front: "" } }),
      ];
      const { steps, left } = await plan(cluster("fleet/blue"));
      expect([steps, addressesIn(left)]).toEqual([[], balancers.map((each) => at("load-balancer", each)).sort()]);
    },
  );

  it("leaves nothing if its short name is a target too", async () => {
    const t = project();
    t.addBare("fleet");
    const { plan, result } = await t.run({ targets: ["openstack:cluster/fleet/blue", "openstack:cluster/blue"] });
    expect([plan.left, result.outcome]).toEqual([undefined, "done"]);
  });

  it.each([false, true])("is simply gone after its deletion, but for its data (namesake: %s)", async (has) => {
    const t = project();
    if (has) t.add("staging");
    const { disk } = t.add("fleet");
    expect((await t.run(cluster("fleet/blue"))).result.outcome).toBe("done");
    const { absent, left, kept } = await t.plan(cluster("fleet/blue"));
    expect([absent.length, left]).toEqual([1, undefined]);
    expect(kept.find(({ address }) => address === at("volume", disk))?.reason).toContain("--include data would delete");
    const { result, vanished } = await t.run({ ...cluster("fleet/blue"), ...DATA });
    expect([result.outcome, vanished.includes(at("volume", disk))]).toEqual(["done", true]);
  });

  it.each(["project/sandbox", "cluster/blue"])(
    "is not kept from %s if its namespace may be misspelt",
    async (target) => {
      const t = project();
      t.add("fleet");
      t.build.loadBalancer({ name: "kube_service_blue_shop_idle", network: t.network });
      if (target.startsWith("project")) t.addBare("staging");
      const request = { targets: [`openstack:${target}`], keep: ["openstack:cluster/flet/blue"] };
      await expect(t.plan(request)).rejects.toMatchObject({ code: "keep-not-found" });
    },
  );

  it("offers its short name only for what that would delete, which leaves a balancer with another name", async () => {
    const t = project();
    const { balancer } = t.addBare("fleet", { controllerName: "fleet-blue" });
    const { left = [] } = await t.plan(cluster("fleet/blue"));
    expect(left.find(({ address }) => address.endsWith(balancer.id))!.remedy).not.toContain("covers it");
    expect(addressesIn((await t.plan(cluster("blue"))).left)).toEqual([at("load-balancer", balancer)]);
  });

  it("is not mistaken for a cluster whose name only ends like its own", async () => {
    const t = project();
    const { ports } = addClusterApi(t.cloud, "dark-blue", { namespace: "team", network: t.network, group: t.group });
    t.addApiBalancer("team-dark-blue", t.network, ports);
    const { working } = t.addBare("fleet");
    expect(addressesIn((await t.plan(cluster("fleet/blue"))).left)).toEqual(working);
    await expect(t.plan(cluster("team-dark/blue"))).rejects.toThrow("write openstack:cluster/team/dark-blue");
  });
});

describe("a cluster beside a namesake that shows no namespace", () => {
  it.each([false, true])(
    "needs its namespace, or the same command would go on to that one (marked: %s)",
    async (isMarked) => {
      const t = project();
      const { servers } = t.addBare("fleet");
      for (const each of isMarked ? servers : []) t.cloud.tag(each, { "teardown-owner": "0f3c9a1d7be24c58a6d1" });
      t.add("staging");
      await expect(t.plan(cluster("blue"))).rejects.toThrow("give its namespace too: openstack:cluster/staging/blue");
    },
  );

  it("is all that `kubernetes:cluster` deletes, however often that runs", async () => {
    const t = project();
    t.addBare("fleet");
    const before = t.addresses();
    const { servers } = t.add("staging");
    const workload = new KubernetesSandbox(t.world, { infrastructure: t.cloud.infrastructure });
    for (const { id, name } of servers) workload.add.node(name, { machine: id });
    workload.servesWhile(() => t.state.servers.has(servers[0]!.id));
    const engine = engineOn(t.world, [t.cloud, workload], [openstack(), kubernetes()]);
    for (const _ of ["first", "again"]) await engine.run({ targets: ["kubernetes:cluster/sandbox"], ...DATA });
    expect(t.addresses()).toEqual(before);
  });

  it.each([false, true])("takes nothing of that one (its ports have no security groups: %s)", async (isOpen) => {
    const t = project();
    const { ports, ...bare } = t.addBare("fleet");
    if (isOpen) for (const port of ports) t.state.ports.update(port, { security_groups: [] });
    const working = bare.working.filter((each) => !isOpen || !each.includes(":security-group/"));
    t.build.volume({ tags: { "cinder.csi.openstack.org/cluster": "blue" } });
    const before = t.addresses();
    t.add("staging");
    const { plan } = await t.run({ ...cluster("staging/blue"), ...DATA });
    expect([addressesIn(plan.left), t.addresses()]).toEqual([working, before]);
  });

  it("succeeds if that one is kept", async () => {
    const t = project();
    t.addBare("fleet");
    t.add("staging");
    const { plan, result } = await t.run({ ...cluster("staging/blue"), keep: ["openstack:cluster/fleet/blue"] });
    expect([plan.left, result.outcome]).toEqual([undefined, "done"]);
  });

  it.each([
    ["securityGroup", { name: "k8s-cluster-staging-blue-secgroup-worker" }],
    ["network", { name: "k8s-clusterapi-cluster-staging-blue" }],
    ["router", { name: "k8s-clusterapi-cluster-staging-blue" }],
    ["floatingIp", { description: `${CREATED_BY} staging-blue` }],
  ] as const)("takes none of its machines when only a %s is left", async (kind, fields) => {
    const t = project();
    const { working } = t.addBare("fleet");
    t.build[kind](fields);
    const plan = await t.plan(cluster("staging/blue"));
    expect([deletedBy(plan).filter((each) => working.includes(each)), addressesIn(plan.left)]).toEqual([[], working]);
  });
});

describe("a cluster that is known only by its API balancer", () => {
  function staging() {
    const t = project();
    const built = t.addBare("staging");
    t.addApiBalancer("staging-blue", t.network, built.ports);
    const deleted = async () => deletedBy(await t.plan(cluster("staging/blue")));
    return { ...t, built, deleted };
  }

  it("asks before it takes the machines of a namesake that shows no namespace", async () => {
    const t = staging();
    const { servers, balancer } = t.addBare("fleet");
    const { blockers } = await t.plan(cluster("staging/blue"));
    const keeping = await t.plan({ ...cluster("staging/blue"), keep: servers.map((each) => at("server", each)) });
    expect(addressesIn(keeping.blockers)).toContain(at("load-balancer", balancer));
    expect(addressesIn(blockers)).toEqual(servers.map((each) => at("server", each)).sort());
    expect(blockers[0]!.remedy).not.toContain("no namespace covers it");
  });

  it("offers its short name if nothing suggests a namesake", async () => {
    const t = staging();
    t.state.loadBalancers.update(t.built.balancer, { members: t.built.balancer.members.slice(1) });
    const { blockers } = await t.plan(cluster("staging/blue"));
    expect(blockers[0]!.remedy).toContain("the name blue and no namespace covers it");
  });

  it("does not take a namesake's server that has a second port on its network", async () => {
    const t = staging();
    const [server] = t.add("fleet", { network: undefined }).servers;
    const port = {
      name: `${server!.name}-1`,
      description: `${CREATED_BY} blue`,
      network: t.network,
      securityGroups: [],
    };
    t.build.plug(t.build.port(port), server!);
    const servers = (await t.deleted()).filter((each) => each.includes(":server/"));
    expect(servers).toEqual(t.built.servers.map((each) => at("server", each)).sort());
  });

  it.each(["balancer", "floating IP", "idle floating IP", "unused group"])(
    "is left whole beside a namesake on its network that is known by its %s",
    async (sign) => {
      const t = staging();
      const { ports, balancer } = t.addBare("fleet");
      for (const each of [balancer, t.built.balancer]) t.state.loadBalancers.update(each, { members: [] });
      if (sign === "balancer") t.addApiBalancer("fleet-blue", t.network, ports);
      if (sign === "floating IP") t.build.floatingIp({ description: `${CREATED_BY} fleet-blue`, port: ports[0] });
      if (sign === "idle floating IP") t.build.floatingIp({ description: `${CREATED_BY} fleet-blue` });
      if (sign === "unused group") {
        t.build.securityGroup({ name: "k8s-cluster-fleet-blue-secgroup-worker" });
        for (const port of ports) t.state.ports.update(port, { security_groups: [] });
      }
      expect(await t.deleted()).toEqual([]);
    },
  );
});

it.each(["has a group", "is older than the port", "has no member"])(
  "a dead cluster's API balancer leads to no machine of a namesake on its network, if it %s",
  async (sign) => {
    const t = project();
    const { ports, working } = t.addBare("fleet");
    const balancer = t.addApiBalancer("staging-blue", t.network, sign === "has no member" ? [] : ports);
    if (sign === "has a group") t.build.securityGroup({ name: "k8s-cluster-staging-blue-secgroup-worker" });
    if (sign.includes("older")) t.state.ports.update(ports[0]!, { createdAt: balancer.createdAt + 3_600_000 });
    expect(deletedBy(await t.plan(cluster("staging/blue"))).filter((each) => working.includes(each))).toEqual([]);
  },
);

it("a bastion on a shared network goes with its cluster, and leads to no other machine there", async () => {
  const t = project();
  const { working } = t.addBare("staging");
  const { servers } = t.add("fleet", { network: undefined, group: t.group });
  const port = t.build.port({ name: "blue-bastion-0", description: `${CREATED_BY} blue`, network: t.network });
  const bastion = t.build.server({ name: "blue-bastion", ports: [port] });
  t.build.floatingIp({ description: `${CREATED_BY} fleet-blue`, port });
  const workload = new KubernetesSandbox(t.world, { infrastructure: t.cloud.infrastructure });
  for (const { id, name } of servers) workload.add.node(name, { machine: id });
  const engine = engineOn(t.world, [t.cloud, workload], [openstack(), kubernetes()]);
  const deleted = deletedBy(await engine.plan({ targets: ["kubernetes:cluster/sandbox"] }));
  expect([deleted.includes(at("server", bastion)), working.filter((each) => deleted.includes(each))]).toEqual([
    true,
    [],
  ]);
});

it("an unbuilt machine's second port goes with its first", async () => {
  const t = project();
  const { groups } = t.add("fleet");
  const [, second] = [groups, []].map((securityGroups, index) =>
    t.build.port({
      name: `blue-md-1-x2f9q-${index}`,
      description: `${CREATED_BY} blue`,
      network: t.network,
      securityGroups,
    }),
  );
  expect(deletedBy(await t.plan(cluster("fleet/blue")))).toContain(at("port", second!));
});

it.each(["has lost its control plane", "has groups but no port security"])(
  "a cluster that %s goes by its short name, which the name with a namespace offers",
  async (state) => {
    const t = project();
    const { ports, servers } = t.addBare("fleet");
    if (state.includes("lost")) t.addApiBalancer("fleet-blue", t.network, []);
    else {
      t.build.securityGroup({ name: "k8s-cluster-fleet-blue-secgroup-worker" });
      for (const port of ports) t.state.ports.update(port, { security_groups: [] });
    }
    expect((await t.plan(cluster("fleet/blue"))).left![0]!.remedy).toContain("cluster/blue covers it");
    const plan = await t.plan(cluster("blue"));
    expect([plan.left, deletedBy(plan)]).toEqual([undefined, expect.arrayContaining([at("server", servers[1]!)])]);
  },
);

it.each(["balancer", "floating IP"])(
  "a short name does not join machines to an idle API %s that is older",
  async (kind) => {
    const t = project();
    const { ports } = t.addBare("fleet");
    const { updatedAt } =
      kind === "balancer"
        ? t.addApiBalancer("staging-blue", t.network, [])
        : t.build.floatingIp({ description: `${CREATED_BY} staging-blue` });
    for (const port of ports) t.state.ports.update(port, { createdAt: updatedAt + 3_600_000 });
    await expect(t.plan(cluster("blue"))).rejects.toThrow("may fit two clusters");
  },
);

describe("`prod` and `non-prod` on one network, once `non-prod` has lost its control plane", () => {
  function pair() {
    const t = project();
    const add = (name: string) => addClusterApi(t.cloud, name, { network: t.network, group: t.group });
    const prod = add("prod");
    t.addApiBalancer("default-prod", t.network, prod.ports);
    t.state.loadBalancers.update(prod.balancer, { members: [] });
    return { ...t, prod, theirs: add("non-prod"), idle: t.addApiBalancer("default-non-prod", t.network, []) };
  }

  it.each(["non-prod", "default/non-prod"])("%s takes its API balancer", async (name) => {
    const t = pair();
    expect(deletedBy(await t.plan(cluster(name)))).toContain(at("load-balancer", t.idle));
  });

  it("`prod` is not disputed", async () => {
    const t = pair();
    expect(deletedBy(await t.plan(cluster("default/prod")))).toContain(at("server", t.prod.servers[1]!));
  });
});

it("the bastion of a cluster without a control plane leads to no other machine", async () => {
  const t = project();
  const { working } = t.addBare("fleet");
  const port = t.build.port({ name: "blue-bastion-0", description: `${CREATED_BY} blue`, network: t.network });
  t.build.server({ name: "blue-bastion", ports: [port] });
  t.build.floatingIp({ description: `${CREATED_BY} staging-blue`, port });
  t.addApiBalancer("staging-blue", t.network, []);
  expect(deletedBy(await t.plan(cluster("staging/blue"))).filter((each) => working.includes(each))).toEqual([]);
});

it("a dead namesake's groups do not dispute a machine that has a group on any of its ports", async () => {
  const t = project();
  const { ports, servers, balancer } = t.addBare("fleet");
  t.state.loadBalancers.update(balancer, { members: [] });
  t.addApiBalancer("fleet-blue", t.network, ports);
  const second = { name: `${servers[1]!.name}-1`, description: `${CREATED_BY} blue`, network: t.network };
  t.build.plug(t.build.port({ ...second, securityGroups: [] }), servers[1]!);
  t.build.securityGroup({ name: "k8s-cluster-staging-blue-secgroup-worker" });
  expect(deletedBy(await t.plan(cluster("fleet/blue")))).toContain(at("server", servers[1]!));
});

it("a run without a journal finishes a Service's balancer that was stuck, by the marks on its members", async () => {
  const t = project();
  const before = t.addresses();
  const { ports, balancer } = t.addBare("fleet", { controllerName: "kubernetes" });
  t.addApiBalancer("fleet-blue", t.network, ports);
  const request = { ...(await confirmed(t, "fleet/blue")), ...DATA };
  t.world.wire.faults = ({ action, targets }) =>
    action.startsWith("DELETE") && targets?.includes(balancer.id) ? "forbidden" : undefined;
  await t.run(request);
  t.world.wire.faults = undefined;
  const { result } = await engineOn(t.world, [t.cloud], [openstack()]).run(request);
  expect([result.outcome, t.addresses()]).toEqual(["done", before]);
});

describe("a worker that only its network ties to its cluster, beside a namesake that runs elsewhere,", () => {
  function pair() {
    const t = project();
    const [, own] = [
      ["staging", t.build.network({ cidr: "10.6.0.0/24" })],
      ["fleet", t.network],
    ].map(([namespace, network]) => {
      const built = t.addBare(namespace, { network });
      t.state.loadBalancers.update(built.balancer, { members: built.balancer.members.slice(1) });
      t.addApiBalancer(`${namespace}-blue`, network, built.ports);
      return built;
    });
    return { ...t, own: own!, worker: at("server", own!.servers[1]!) };
  }

  it("blocks the plan until it is named", async () => {
    const t = pair();
    expect((await t.plan(cluster("fleet/blue"))).blockers).toMatchObject([{ address: t.worker, code: "untraced" }]);
    const [port, volume] = [t.build.port({ name: "vip", network: t.network, ageMs: 9e10 }), t.build.volume()];
    t.build.plug(port, t.own.servers[1]!);
    t.build.attach(volume, t.own.servers[1]!);
    const { result, vanished } = await t.run({ targets: ["openstack:cluster/fleet/blue", t.worker], ...DATA });
    expect([t.state.ports.has(port.id), t.state.volumes.has(volume.id)]).toEqual([true, true]);
    expect([result.outcome, vanished]).toEqual(["done", expect.arrayContaining(t.own.working)]);
  });

  it("stays with all that works for it, once the advice to keep that is followed", async () => {
    const t = pair();
    const keep = [t.worker];
    const { blockers } = await t.plan({ ...cluster("fleet/blue"), keep });
    expect(addressesIn(blockers)).toEqual([at("load-balancer", t.own.balancer)]);
    const { vanished } = await t.run({ ...cluster("fleet/blue"), keep: [...keep, ...addressesIn(blockers)] });
    expect(vanished.filter((each) => t.own.working.includes(each))).toEqual([
      at("port", t.own.ports[0]!),
      at("server", t.own.servers[0]!),
    ]);
    const again = await t.run({ ...cluster("fleet/blue"), keep });
    expect([again.plan.left, again.result.outcome, again.vanished]).toEqual([undefined, "done", []]);
    expect(addressesIn(again.plan.kept)).toContain(at("port", t.own.ports[1]!));
  });

  it("keeps its port from being left if it is protected", async () => {
    const t = pair();
    t.cloud.tag(t.own.servers[1]!, { "teardown-protect": "true" });
    const request = { ...cluster("fleet/blue"), keep: [at("load-balancer", t.own.balancer)] };
    for (const _ of ["first", "again"]) expect((await t.run(request)).result.outcome).toBe("done");
  });

  it("is not confirmed by the mark of a run for something else", async () => {
    const t = pair();
    t.cloud.tag(t.own.servers[1]!, { "teardown-owner": "0f3c9a1d7be24c58a6d1" });
    expect(addressesIn((await t.plan(cluster("fleet/blue"))).blockers)).toEqual([t.worker]);
  });

  it("is left if it has only a port so far", async () => {
    const t = pair();
    const port = t.build.port({ name: "blue-md-1-x2f9q-0", description: `${CREATED_BY} blue`, network: t.network });
    const { left } = await t.plan({ targets: ["openstack:cluster/fleet/blue", t.worker] });
    expect(addressesIn(left)).toEqual([at("port", port)]);
  });

  it("is finished by a second run without a journal, if the first could not delete it", async () => {
    const t = pair();
    const request = { targets: ["openstack:cluster/fleet/blue", t.worker] };
    t.world.wire.faults = ({ action, targets }) =>
      action.startsWith("DELETE") && targets?.includes(t.own.servers[1]!.id) ? "forbidden" : undefined;
    await t.run(request);
    t.world.wire.faults = undefined;
    const { result } = await engineOn(t.world, [t.cloud], [openstack()]).run(request);
    expect([result.outcome, t.addresses().filter((each) => t.own.working.includes(each))]).toEqual(["done", []]);
  });

  it("does not block it if it is one of the cluster's nodes", async () => {
    const t = pair();
    const workload = new KubernetesSandbox(t.world, { infrastructure: t.cloud.infrastructure });
    for (const { id, name } of t.own.servers) workload.add.node(name, { machine: id });
    const engine = engineOn(t.world, [t.cloud, workload], [openstack(), kubernetes()]);
    const { vanished } = await engine.run({ targets: ["kubernetes:cluster/sandbox", "openstack:cluster/fleet/blue"] });
    expect(vanished).toEqual(expect.arrayContaining(t.own.working));
  });
});

describe("a name without a namespace, where no marker has one,", () => {
  const SIGNS = {
    "different networks": (t: ReturnType<typeof project>) => ({ network: t.build.network({ cidr: "10.6.0.0/24" }) }),
    "no member in common": () => ({}),
  };

  function pair(spec: (t: ReturnType<typeof project>) => object, suffix = "-b") {
    const t = project();
    const [own, theirs] = [t.addBare("fleet"), t.addBare("staging", spec(t))];
    for (const [index, server] of theirs.servers.entries()) {
      t.state.servers.update(server, { name: `${server.name}${suffix}` });
      t.state.ports.update(theirs.ports[index]!, { name: `${server.name}-0` });
    }
    const [ownServers, theirServers] = [own, theirs].map(({ servers }) => servers.map((each) => at("server", each)));
    return { ...t, own, theirs, ownServers: ownServers!, theirServers: theirServers! };
  }

  it.each(Object.entries(SIGNS))("is blocked by machines with %s, until each is named or kept", async (sign, spec) => {
    const t = pair(spec);
    const { blockers } = await t.plan(cluster("blue"));
    expect(addressesIn(blockers)).toEqual([...t.ownServers, ...t.theirServers].sort());
    expect(blockers[0]!.reason).toContain(sign);
    const request = { targets: [...cluster("blue").targets, ...t.ownServers], keep: t.theirServers, ...DATA };
    const balancer = at("load-balancer", t.theirs.balancer);
    expect(new Set(addressesIn((await t.plan(request)).blockers))).toEqual(new Set([balancer]));
    const { vanished } = await t.run({ ...request, keep: [...request.keep, balancer] });
    expect(vanished).toEqual(expect.arrayContaining([...t.own.working, ...t.own.data]));
    expect(vanished.filter((each) => [...t.theirs.working, ...t.theirs.data].includes(each))).toEqual([]);
  });

  it("is refused instead once one of the two shows its namespace", async () => {
    const t = pair(() => ({}));
    t.addApiBalancer("staging-blue", t.network, t.theirs.ports);
    await expect(t.plan(cluster("blue"))).rejects.toThrow(/no member in common.*openstack:cluster\/staging\/blue/);
  });

  it("is blocked by two servers of one name", async () => {
    const t = pair(() => ({}), "");
    expect((await t.plan(cluster("blue"))).blockers[0]!.reason).toContain("two servers are called");
  });
});

it.each(["an unused group", "an API balancer whose member's address was reused"])(
  "scan lists a dead cluster with %s beside a namesake that shows no namespace",
  async (sign) => {
    const t = project();
    const { ports } = t.addBare("fleet");
    if (sign.includes("group")) t.build.securityGroup({ name: "k8s-cluster-staging-blue-secgroup-worker" });
    else {
      const { createdAt } = t.addApiBalancer("staging-blue", t.network, ports);
      for (const port of ports) t.state.ports.update(port, { createdAt: createdAt + 3_600_000 });
    }
    const { leaks } = await t.clock.run(t.teardown.scan(["openstack:cluster"]));
    expect(leaks).toMatchObject([{ name: "staging/blue", doubt: expect.stringContaining("may still run") }]);
  },
);

it("a server that is named beside its cluster keeps its user's volume, although nothing doubts that server", async () => {
  const t = project();
  const [server] = t.add("fleet").servers;
  const volume = t.build.volume();
  t.build.attach(volume, server!);
  const { result } = await t.run({ targets: ["openstack:cluster/fleet/blue", at("server", server!)], ...DATA });
  expect([result.outcome, t.state.volumes.has(volume.id)]).toEqual(["done", true]);
});

it("scan lists a dead cluster that disputes the workers of a namesake on its network", async () => {
  const t = project();
  const { ports, balancer } = t.addBare("fleet");
  t.state.loadBalancers.update(balancer, { members: balancer.members.slice(1) });
  t.addApiBalancer("fleet-blue", t.network, ports);
  t.addApiBalancer("staging-blue", t.network, []);
  const { leaks } = await t.clock.run(t.teardown.scan(["openstack:cluster"]));
  expect(leaks).toMatchObject([{ name: "staging/blue", doubt: expect.stringContaining("may still run") }]);
});
