// `kubernetes:cluster/CONTEXT` for a cluster that runs on OpenStack.
import { describe, expect, it } from "vitest";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import { addClusterApi, addOpenShift } from "../../sandbox/openstack/clusters.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { waitsFor } from "../kubernetes/support.ts";
import { GATE, killed, WHOLE } from "../kubernetes/whole-cluster.ts";
import { engineOn, uidsOf, virtualWorld } from "../support/engine.ts";
import { at } from "./sandbox.ts";

const CSI = "cinder.csi.openstack.org/cluster";
const WITH_DATA = { ...WHOLE, include: ["data" as const] };

/** On a brought network, beside a cluster of the same name in another namespace. The API server goes with the first server. */
function live(maker: string) {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const { build, state } = cloud;
  const cluster = new KubernetesSandbox(world, { infrastructure: cloud.infrastructure });
  // The sandbox's cloud controller puts its balancers on this network.
  const network = state.networks.get(build.port().network_id)!;
  addClusterApi(cloud, "blue", { network, namespace: "staging" });
  const uids = () => uidsOf(cloud);
  const before = uids();
  const built =
    maker === "OpenShift" ? addOpenShift(cloud, "blue-x7k2p", { network }) : addClusterApi(cloud, "blue", { network });
  const [master, worker] = built.servers;
  cluster.add.node("master", { machine: master!.id, labels: { "node-role.kubernetes.io/control-plane": "" } });
  cluster.add.node("worker", { machine: worker!.id });
  const tags = { [CSI]: built.disk.metadata[CSI]! };
  cluster.add.claim("shop/scratch", { tags });
  const retained = cluster.add.claim("shop/orders", { tags, reclaimPolicy: "Retain" });
  cluster.add.pod("shop/db-0", { node: "worker", claims: ["scratch", "orders"], controller: "StatefulSet" });
  const service = cluster.add.publicLoadBalancer("shop/front");
  cluster.servesWhile(() => state.servers.has(master!.id) && master!.task_state === null);
  const host = () => engineOn(world, [cluster, cloud], [kubernetes(), openstack()]);
  return { ...host(), host, world, cloud, cluster, built, service, uids, staying: [...before, retained.diskId].sort() };
}

describe.each([
  ["OpenShift", "blue-x7k2p"],
  ["Cluster API", "default/blue"],
])("a live cluster of %s", (maker, name) => {
  it("goes from the inside out, and keeps only the disk that its policy retains", async () => {
    const t = live(maker);
    const { plan, result } = await t.run(WITH_DATA);
    expect(plan.hosted).toMatchObject([{ cluster: `openstack@sandbox:cluster/${name}` }]);
    expect(waitsFor(plan, GATE, `deleted:${at("load-balancer", { id: t.service.balancerId })}`)).toBe(true);
    for (const server of t.built.servers) expect(waitsFor(plan, `deleted:${at("server", server)}`, GATE)).toBe(true);
    expect([result.outcome, t.refusedCalls(), t.cloud.harm, t.cluster.harm]).toEqual(["done", [], [], []]);
    expect(t.uids()).toEqual(t.staying);
  });

  it("is finished from another host once its API server has gone", async () => {
    const t = live(maker);
    const last = `deleted:${at("server", t.built.servers[0]!)}`;
    await killed(t, WITH_DATA, ({ type, step }) => type === "step-done" && step === last);
    const { plan, result } = await t.host().run(WITH_DATA);
    expect(plan.warnings.map(({ code }) => code)).toContain("api-server-gone");
    expect([result.outcome, t.uids()]).toEqual(["done", t.staying]);
  });
});

it("a Service goes alone although the nodes' ports have its security group", async () => {
  const { cloud, built, service, run } = live("OpenShift");
  const group = cloud.build.securityGroup({ name: `lb-sg-${service.uid}-shop-front` });
  const port = built.ports[1]!;
  const others = port.security_groups;
  cloud.state.ports.update(port, { security_groups: [...others, group.id] });
  const { result, vanished } = await run({ targets: ["kubernetes:service/shop/front"] });
  expect([result.outcome, port.security_groups]).toEqual(["done", others]);
  expect(vanished).toContain(at("security-group", group));
});

it("a running server that has the cluster's mark and is neither a node nor its bastion blocks the plan", async () => {
  const { cloud, built, plan } = live("Cluster API");
  const machine = (name: string) => {
    const description = "Created by cluster-api-provider-openstack cluster default-blue";
    const port = cloud.build.port({ name: `${name}-0`, description, network: built.network });
    return cloud.build.server({ name, ports: [port] });
  };
  machine("blue-bastion");
  const stranger = machine("blue-md-0-x9z2q");
  expect((await plan(WHOLE)).blockers).toMatchObject([{ code: "untraced", address: at("server", stranger) }]);
});

describe("a floating IP that its Service keeps", () => {
  const OUTSIDE = { targets: ["openstack:cluster/blue-x7k2p"] };

  function exposed(key = "shop/front", isMarked = true) {
    const t = live("OpenShift");
    const { state } = t.cloud;
    const { addressId, balancerId } = key === "shop/front" ? t.service : t.cluster.add.publicLoadBalancer(key);
    const description = `Floating IP for Kubernetes external service ${key} from cluster blue-x7k2p`;
    const address = state.floatingIps.get(addressId)!;
    state.floatingIps.update(address, { description });
    const name = `kube_service_blue-x7k2p_${key.replace("/", "_")}`;
    if (isMarked) state.loadBalancers.update(state.loadBalancers.get(balancerId)!, { name });
    const annotate = () =>
      t.cluster.edit("services", key, ({ metadata }) => {
        metadata.annotations = { ...metadata.annotations, "loadbalancer.openstack.org/keep-floatingip": "true" };
      });
    return { ...t, address, balancerId, annotate, exists: () => t.uids().includes(addressId) };
  }

  it.each([
    ["shop/front", true],
    ["shop/front", false],
    ["openshift-ingress/router-default", true],
  ])("outlives every run until --include covers it (%s, balancer marked: %s)", async (key, isMarked) => {
    const t = exposed(key, isMarked);
    t.annotate();
    for (const request of [WHOLE, OUTSIDE]) {
      const { result } = await t.host().run(request);
      expect([result.outcome, t.exists()]).toEqual(["done", true]);
    }
    await t.host().run({ ...OUTSIDE, include: ["addresses"] });
    expect(t.exists()).toBe(false);
  });

  it.each(["service/shop/front", "namespace/shop"])(
    "outlives its cluster although %s was deleted first",
    async (first) => {
      const t = exposed();
      t.annotate();
      for (const request of [{ targets: [`kubernetes:${first}`] }, OUTSIDE]) {
        const { result } = await t.host().run(request);
        expect([result.outcome, t.exists()]).toEqual(["done", true]);
      }
    },
  );

  it.each(["--include", "--keep"])("follows %s", async (flag) => {
    const t = exposed();
    t.annotate();
    const asked = flag === "--keep" ? { keep: [at("floating-ip", t.address)] } : { include: ["addresses" as const] };
    const { result } = await t.run({ ...WHOLE, ...asked });
    expect([result.outcome, t.exists()]).toEqual(["done", flag === "--keep"]);
  });

  it.each(["shop/front", "openshift-ingress/router-default"])(
    "survives a plan that is older than the annotation on %s",
    async (key) => {
      const t = exposed(key);
      const plan = await t.plan(WHOLE);
      t.annotate();
      const { outcome } = await t.apply(plan).catch(({ code }) => ({ outcome: code }));
      expect([outcome === "done", t.exists()]).toEqual([false, true]);
    },
  );

  it("is not left in doubt if its balancer is idle and has the default cluster name", async () => {
    const t = exposed();
    t.annotate();
    const { loadBalancers, floatingIps } = t.cloud.state;
    loadBalancers.update(loadBalancers.get(t.balancerId)!, { name: "kube_service_kubernetes_shop_front" });
    floatingIps.update(t.address, { description: t.address.description.replace("blue-x7k2p", "kubernetes") });
    loadBalancers.update(t.built.balancer, { name: "kube_service_kubernetes_shop_web", description: "", tags: [] });
    for (const each of [t.built.address, t.built.serviceGroup])
      Object.assign(each, { description: each.description.replace("blue-x7k2p", "kubernetes") });
    const { result } = await t.run(WHOLE);
    expect([result.outcome, t.exists()]).toEqual(["done", true]);
  });

  it.each([{ ...WHOLE, force: true }, { targets: ["kubernetes:service/shop/front", ...OUTSIDE.targets] }])(
    "holds up its Service for as long as it cannot be tagged: %o",
    async (request) => {
      const t = exposed();
      t.annotate();
      t.world.wire.faults = ({ action, targets }) =>
        action.startsWith("PUT") && targets?.includes(t.address.id) ? "forbidden" : undefined;
      const { result } = await t.run(request);
      expect([result.stuck[0]!.address, t.uids().includes(t.balancerId)]).toEqual([at("floating-ip", t.address), true]);
      expect(result.stuck[0]!.remedy).toContain(`--keep ${at("floating-ip", t.address)}`);
      expect(t.cluster.get("services", "shop/front")!.metadata.deletionTimestamp).toBeUndefined();
    },
  );
});
