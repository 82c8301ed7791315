// On the user's own network and security group, nothing of a Cluster API cluster has its namespace.
import { describe, expect, it } from "vitest";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { deletedBy } from "../support/engine.ts";
import { at, DATA, sandbox } from "./sandbox.ts";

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
  return { ...t, network, add, addBare };
}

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
    expect(plan.left![0]!.reason).toContain("the target openstack@sandbox:cluster/blue covers it");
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

  it("cannot be kept from a filter, since its namespace may be misspelt", async () => {
    const t = project();
    t.add("fleet");
    t.build.loadBalancer({ name: "kube_service_blue_shop_idle", network: t.network });
    const request = { targets: ["openstack:project/sandbox"], keep: ["openstack:cluster/flet/blue"] };
    await expect(t.plan(request)).rejects.toMatchObject({ code: "keep-not-found" });
  });
});

describe("a cluster beside a namesake that shows no namespace", () => {
  it.each(["staging/blue", "blue"])("goes as %s, and takes nothing of that one", async (name) => {
    const t = project();
    const { working } = t.addBare("fleet");
    t.build.volume({ tags: { "cinder.csi.openstack.org/cluster": "blue" } });
    const before = t.addresses();
    t.add("staging");
    const { plan } = await t.run({ ...cluster(name), ...DATA });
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
    ["securityGroup", "k8s-cluster-staging-blue-secgroup-worker"],
    ["network", "k8s-clusterapi-cluster-staging-blue"],
  ] as const)("takes none of its machines when only a %s is left", async (kind, name) => {
    const t = project();
    const { working } = t.addBare("fleet");
    t.build[kind]({ name });
    const plan = await t.plan(cluster("staging/blue"));
    expect([deletedBy(plan).filter((each) => working.includes(each)), addressesIn(plan.left)]).toEqual([[], working]);
  });
});
