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
  return { ...host(), host, cloud, cluster, built, service, uids, staying: [...before, retained.diskId].sort() };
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

describe.each([false, true])("a floating IP that its Service keeps (its balancer has the marker: %s)", (isMarked) => {
  function keeping() {
    const t = live("OpenShift");
    const { state } = t.cloud;
    const annotations = { "loadbalancer.openstack.org/keep-floatingip": "true" };
    t.cluster.edit("services", "shop/front", ({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, ...annotations };
    });
    const description = "Floating IP for Kubernetes external service shop/front from cluster blue-x7k2p";
    state.floatingIps.update(state.floatingIps.get(t.service.addressId)!, { description });
    const balancer = state.loadBalancers.get(t.service.balancerId)!;
    if (isMarked) state.loadBalancers.update(balancer, { name: "kube_service_blue-x7k2p_shop_front" });
    return { ...t, exists: () => t.uids().includes(t.service.addressId) };
  }

  it("outlives the cluster and every later run, until --include covers it", async () => {
    const t = keeping();
    const outside = { targets: ["openstack:cluster/blue-x7k2p"] };
    for (const request of [WHOLE, outside]) {
      const { result } = await t.host().run(request);
      expect([result.outcome, t.exists()]).toEqual(["done", true]);
    }
    await t.host().run({ ...outside, include: ["addresses"] });
    expect(t.exists()).toBe(false);
  });

  it("goes with the cluster if --include covers it", async () => {
    const t = keeping();
    const { result } = await t.run({ ...WHOLE, include: ["addresses"] });
    expect([result.outcome, t.exists()]).toEqual(["done", false]);
  });
});
