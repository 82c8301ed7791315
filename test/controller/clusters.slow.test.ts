import { expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { KubernetesSandbox } from "../../sandbox/index.ts";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { engineOn, uidsOf } from "../support/engine.ts";
import { annotated, CLUSTER_API, conditionOn, GROUP, LABEL, noteOn, unpacked } from "./machines.ts";
import {
  backedBy,
  cloudSecret,
  clusterManifest,
  ITS_FINALIZER,
  infrastructure,
  openStackCluster,
  secret,
} from "./objects.ts";
import { asWorkload, FOR_CLUSTERS, loginOf, operatorSandbox } from "./sandbox.ts";

const HOLD = "teardown-cluster";
const { credentials } = FOR_CLUSTERS;

/** A live cluster on OpenStack beside a namesake, and its objects in the management cluster. */
async function managed(policy: Record<string, string> = {}, neighbour = "blue", bare?: "fleet" | "staging") {
  const box = operatorSandbox(CLUSTER_API);
  const { cloud } = box;
  const workload = new KubernetesSandbox(box.world, { infrastructure: cloud.infrastructure });
  // The sandbox's cloud controller puts its balancers on this network.
  const network = cloud.state.networks.get(cloud.build.port().network_id)!;
  // Nothing shows the namespace of a cluster whose user brought a security group too.
  const specIn = (namespace: string) => ({
    network,
    namespace,
    ...(namespace === bare && { group }),
  });
  const group = bare && cloud.build.securityGroup({ name: "brought" });
  addClusterApi(cloud, neighbour, specIn("staging"));
  const uids = () => uidsOf(cloud);
  const before = uids();
  const built = addClusterApi(cloud, "blue", specIn("fleet"));
  const machines = built.servers.map(({ id, name }, at) => {
    const labels = at === 0 ? { "node-role.kubernetes.io/control-plane": "" } : undefined;
    workload.add.node(name, { machine: id, labels, annotations: { "cluster.x-k8s.io/machine": name } });
    return box.machine(`fleet/${name}`, `openstack:///${id}`, null, backedBy("OpenStackMachine", name));
  });
  const tags = { "cinder.csi.openstack.org/cluster": "kubernetes" };
  const scratch = workload.add.claim("shop/scratch", { tags });
  const retained = workload.add.claim("shop/orders", { tags, reclaimPolicy: "Retain" });
  workload.add.pod("shop/db-0", {
    node: built.servers[1]!.name,
    claims: ["scratch", "orders"],
    controller: "StatefulSet",
  });
  const service = workload.add.publicLoadBalancer("shop/front");
  workload.servesWhile(() => cloud.state.servers.has(built.servers[0]!.id));

  const { kubeconfig, others } = asWorkload(box, workload);
  box.put(cloudSecret("fleet", loginOf("sandbox")));
  const own = box.put(openStackCluster("fleet"));
  const { type, key } = box.put(clusterManifest("fleet", undefined, annotated(policy).metadata));
  const start = () => box.start({ ...FOR_CLUSTERS, permit: ["force"], others });
  const replica = start();
  const held = () => machines.filter(({ object }) => object && CLUSTER_API.hooksOf(object).includes(HOLD)).length;
  const cluster = (): any => box.cluster.get(type, key);
  await box.until(() => held() === 2 && conditionOn(cluster()), 10);
  const edit = (change: (metadata: any) => void) => box.cluster.edit(type, key, ({ metadata }) => change(metadata));
  return {
    ...{
      box,
      workload,
      built,
      machines,
      scratch,
      retained,
      service,
      before,
      uids,
      held,
      cluster,
      edit,
      start,
      replica,
      type,
      key,
    },
    report: (condition: object) =>
      box.cluster.edit(type, key, (draft) => Object.assign(draft, { status: { conditions: [condition] } })),
    /** Cluster API deletes the Machines at once. */
    delete() {
      box.cluster.delete(type, key);
      for (const machine of machines) machine.reach("pre-terminate");
    },
    /** What Cluster API and its provider do once the Machines are released, but for the network and the balancer. */
    async dismantle() {
      for (const { id } of built.servers) cloud.infrastructure.deleteMachine(id);
      await box.wait(60);
      for (const port of built.ports) cloud.state.ports.remove(port);
      for (const machine of machines) await machine.patch({ metadata: { finalizers: null } });
      for (const object of [kubeconfig, own]) box.cluster.delete(object.type, object.key);
      edit((metadata) =>
        Object.assign(metadata, { finalizers: metadata.finalizers.filter((each: string) => each !== ITS_FINALIZER) }),
      );
    },
  };
}

it("empties a Cluster while its Machines are held, and deletes the rest only after them", async () => {
  const t = await managed({ include: "data" });
  expect(conditionOn(t.cluster())).toMatchObject({ status: "True", reason: "Hooked" });
  t.delete();
  await t.box.until(() => t.held() === 0);
  expect([t.scratch.diskId, t.service.balancerId].filter((id) => t.uids().includes(id!))).toEqual([]);
  await t.replica.stop();
  t.start();
  await t.box.wait(60);
  const owned = [...t.built.servers, ...t.built.ports, ...t.built.groups].map(({ id }) => id);
  expect([noteOn(t.cluster(), "phase"), t.uids()]).toEqual(["AwaitingMachines", expect.arrayContaining(owned)]);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect([t.uids(), t.box.cloud.harm, t.workload.harm]).toEqual([[...t.before, t.retained.diskId].sort(), [], []]);
});

it("by default keeps a volume that only has its markers, but no disk whose owner says that it goes", async () => {
  const t = await managed({}, "green");
  const { build, state } = t.box.cloud;
  const { name } = t.built.servers[1]!;
  const spare = build.volume({ name: `${name}-etcd`, description: `Additional block device for ${name}` });
  const [root] = state.volumes.where("name", `${name}-root`);
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  const left = [spare.id, root!.id, t.scratch.diskId!].map((id) => t.uids().includes(id));
  expect([left, t.box.events().includes("blue Stuck")]).toEqual([[true, false, false], false]);
});

it("follows the marks of the first stage when it plans again without the API server", async () => {
  const t = await managed({}, "green");
  const { build, state } = t.box.cloud;
  const { name } = t.built.servers[1]!;
  const spare = build.volume({ name: `${name}-etcd`, description: `Additional block device for ${name}` });
  const [root] = state.volumes.where("name", `${name}-root`);
  const description = "Kubernetes external service shop/web from cluster blue";
  state.loadBalancers.update(t.built.balancer, { name: "kube_service_blue_shop_web", description, tags: [] });
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/include`]: "addresses" }));
  await t.dismantle();
  await t.box.until(() => t.box.events().includes("blue Done"));
  expect([spare, root!, t.built.serviceGroup].map(({ id }) => t.uids().includes(id))).toEqual([true, false, false]);
  expect(JSON.stringify(t.box.cluster.list("events"))).toContain(spare.id);
});

it.each([
  ["its plan stays", {}],
  ["it plans again", { [`${GROUP}/include`]: "addresses" }],
])("keeps and lists a root volume that is set to survive after the first stage, if %s", async (_, notes) => {
  const t = await managed({}, "green");
  const { state } = t.box.cloud;
  const [root] = state.volumes.where("name", `${t.built.servers[1]!.name}-root`);
  const description = "Kubernetes external service shop/web from cluster blue";
  // Only the first plan knows whose a balancer with the default cluster name is.
  if (Object.keys(notes).length > 0)
    state.loadBalancers.update(t.built.balancer, { name: "kube_service_blue_shop_web", description, tags: [] });
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => Object.assign(annotations, notes));
  const attachment = state.attachments.all().find(({ volume_id }) => volume_id === root!.id);
  state.attachments.update(attachment!, { deleteOnTermination: false });
  await t.dismantle();
  await t.box.until(() => t.box.events().includes("blue Done"));
  expect([t.uids().includes(root!.id), t.box.events().includes("blue Stuck")]).toEqual([true, false]);
  const events = JSON.stringify(t.box.cluster.list("events"));
  // Only the first plan knew of the retained disk.
  for (const id of [root!.id, t.retained.diskId]) expect(events).toContain(id);
  expect(events).not.toContain("was not found");
});

it("deletes a root volume's snapshot before it releases the Machines, if it includes snapshots", async () => {
  const t = await managed({ include: "snapshots" }, "green");
  const { state, build } = t.box.cloud;
  const [root] = state.volumes.where("name", `${t.built.servers[1]!.name}-root`);
  const copy = build.snapshot(root!, { tags: { "cinder.csi.openstack.org/cluster": "blue" } });
  t.delete();
  await t.box.until(() => t.held() === 0);
  expect(t.uids()).not.toContain(copy.id);
  await t.dismantle();
  await t.box.until(() => t.box.events().some((each) => /^blue (Done|Stuck)$/.test(each)));
  expect([t.box.events().includes("blue Stuck"), t.uids().includes(root!.id)]).toEqual([false, false]);
});

it("logs all that it kept, since an Event names only some", async () => {
  const t = await managed({}, "green");
  const claim = (at: number) => t.workload.add.claim(`shop/db-${at}`, { reclaimPolicy: "Retain" }).diskId;
  const disks = Array.from({ length: 11 }, (_, at) => claim(at));
  t.delete();
  const loggedAs = (words: string) =>
    t.replica.logs.flatMap(({ message, address }) => (message === words ? address.split("/").pop() : []));
  await t.box.until(() => t.held() === 0);
  expect(loggedAs("To be kept.")).toEqual(expect.arrayContaining(disks));
  await t.dismantle();
  await t.box.until(() => t.box.events().includes("blue Done"));
  expect(loggedAs("Kept.")).toEqual(expect.arrayContaining(disks));
});

it("leaves alone a cluster whose name is its own namespace and name, joined by a dash", async () => {
  const t = await managed({ include: "data" }, "fleet-blue");
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect([t.uids(), t.box.cloud.harm]).toEqual([[...t.before, t.retained.diskId].sort(), []]);
});

it("empties a Cluster whose namespace nothing in the cloud shows, since its nodes show which it is", async () => {
  const t = await managed({}, "green", "fleet");
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  const data = [t.retained.diskId, t.built.disk.id, t.built.snapshot.id];
  expect([t.uids(), t.box.events().includes("blue Stuck")]).toEqual([[...t.before, ...data].sort(), false]);
});

it("follows the marks of such a Cluster if it must plan again, and names the balancer, which takes no mark", async () => {
  const t = await managed({}, "green", "fleet");
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/include`]: "addresses" }));
  await t.dismantle();
  await t.box.until(() => ["Stuck", undefined].includes(t.cluster() && noteOn(t.cluster(), "phase")));
  expect(noteOn(t.cluster(), "message")).toContain(t.built.balancer.id);
  expect(t.uids()).not.toContain(t.built.serviceGroup.id);
  // Its floating IP has the mark, but had to stay for as long as the balancer did.
  await engineOn(t.box.world, [t.box.cloud], [openstack()]).run({
    targets: [`openstack:load-balancer/${t.built.balancer.id}`],
  });
  await t.box.until(() => !t.cluster(), 180);
  expect(t.uids()).not.toContain(t.built.address.id);
});

it("from the outside, names what such a Cluster has left, even after a new plan, until that is deleted", async () => {
  const t = await managed({ fromOutside: "true" }, "green", "fleet");
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => delete annotations[`${GROUP}/state`]);
  await t.dismantle();
  await t.box.until(() => ["Stuck", undefined].includes(t.cluster() && noteOn(t.cluster(), "phase")));
  const named = [...new Set(noteOn(t.cluster(), "message").match(/openstack@fleet:[\w/-]+/g))];
  const { balancer, address, serviceGroup } = t.built;
  const ids = [balancer, address, serviceGroup].map(({ id }) => id).sort();
  expect(named.map((each) => each.split("/")[1]).sort()).toEqual(ids);
  const targets = named.map((each) => each.replace("@fleet", ""));
  await engineOn(t.box.world, [t.box.cloud], [openstack()]).run({ targets });
  await t.box.until(() => !t.cluster(), 120);
});

it("refuses such a Cluster beside a namesake whose namespace does show, and holds its Machines", async () => {
  const t = await managed({ keep: "openstack:cluster/staging/blue" }, "blue", "fleet");
  t.delete();
  await t.box.wait(60);
  expect([noteOn(t.cluster(), "phase"), t.held(), t.box.changes()]).toEqual(["Refused", 2, []]);
});

it("from the outside, takes a Machine's word for a server that only its network ties to the Cluster", async () => {
  const t = await managed({ fromOutside: "true" }, "green", "fleet");
  const { cloud } = t.box;
  const network = cloud.build.network({ cidr: "10.6.0.0/24" });
  cloud.build.router({ networks: [network] });
  const namesake = addClusterApi(cloud, "blue", { namespace: "staging", network, group: t.built.groups[0] });
  for (const [namespace, { network, ports, balancer }] of Object.entries({ staging: namesake, fleet: t.built })) {
    cloud.state.loadBalancers.update(balancer, { members: balancer.members.slice(1) });
    const name = `k8s-clusterapi-cluster-${namespace}-blue-kubeapi`;
    cloud.build.loadBalancer({ name, network, members: ports.slice(0, 1) });
  }
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect([t.built, namesake].map(({ balancer }) => t.uids().includes(balancer.id))).toEqual([false, true]);
});

it.each(["keep", "the tag"])(
  "asks about a server that only its network ties to the Cluster, until %s answers",
  async (answer) => {
    const t = await managed({}, "green", "fleet");
    const { cloud } = t.box;
    const { network, ports, groups } = t.built;
    cloud.build.loadBalancer({
      name: "k8s-clusterapi-cluster-fleet-blue-kubeapi",
      network,
      members: ports.slice(0, 1),
    });
    const description = "Created by cluster-api-provider-openstack cluster blue";
    const port = cloud.build.port({ name: "blue-md-1-z8r4w-0", description, network, securityGroups: groups });
    const server = cloud.build.server({ name: "blue-md-1-z8r4w", ports: [port] });
    t.delete();
    await t.box.until(() => noteOn(t.cluster(), "phase") === "Blocked");
    const [message, { uid }] = [noteOn(t.cluster(), "message"), t.cluster().metadata];
    expect(message).toContain(`teardown-machine=${uid}`);
    expect(message).not.toMatch(/as a target|fromOutside/);
    if (answer === "the tag") cloud.tag(server, { "teardown-machine": uid });
    else
      t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: `openstack:server/${server.id}` }));
    await t.box.until(() => t.held() === 0);
    await t.dismantle();
    await t.box.until(() => !t.cluster());
    expect([server, port].map(({ id }) => t.uids().includes(id))).toEqual([answer === "keep", answer === "keep"]);
  },
);

it("refuses at once for a server of its own groups that no Machine accounts for, since keep would not help", async () => {
  const t = await managed({}, "green");
  const { build } = t.box.cloud;
  const [name, description] = ["blue-md-1-z8r4w", "Created by cluster-api-provider-openstack cluster blue"];
  const port = build.port({ name: `${name}-0`, description, network: t.built.network, securityGroups: t.built.groups });
  build.server({ name, ports: [port] });
  t.delete();
  await t.box.wait(30);
  expect([noteOn(t.cluster(), "phase"), t.held()]).toEqual(["Refused", 2]);
  expect(noteOn(t.cluster(), "message")).not.toContain(`${GROUP}/keep`);
});

it("is not stopped, after a new plan, by an idle balancer that the first plan saw on another network", async () => {
  const t = await managed({}, "green");
  const { build, state } = t.box.cloud;
  for (const group of t.built.groups) state.securityGroups.update(group, { createdAt: 1 });
  const idle = build.loadBalancer({ name: "kube_service_kubernetes_other_web", network: build.network() });
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/include`]: "addresses" }));
  await t.dismantle();
  await t.box.until(() => ["Stuck", undefined].includes(t.cluster() && noteOn(t.cluster(), "phase")));
  expect(t.cluster() ? noteOn(t.cluster(), "message") : "").not.toContain(idle.id);
  expect(t.uids()).toContain(idle.id);
});

it("does not go on keeping a balancer that is taken out of keep after the first stage", async () => {
  const t = await managed({}, "green");
  const { id } = t.built.balancer;
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: `openstack:load-balancer/${id}` }));
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => delete annotations[`${GROUP}/keep`]);
  await t.dismantle();
  await t.box.until(() => ["Stuck", undefined].includes(t.cluster() && noteOn(t.cluster(), "phase")));
  expect(noteOn(t.cluster(), "message")).toContain(id);
});

it("after a new plan, ignores what keep lists inside the emptied cluster, and still reports the first plan's copies", async () => {
  const t = await managed({ include: "data", snapshotFirst: "true" }, "green");
  t.delete();
  await t.box.until(() => t.held() === 0, 600);
  const keep = `kubernetes@blue:object/deployments.apps/dns/external-dns,openstack:load-balancer/${t.built.balancer.id}`;
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: keep }));
  await t.dismantle();
  await t.box.until(() => !t.cluster(), 600);
  expect(JSON.stringify(t.box.cluster.list("events"))).toContain("What snapshotFirst copied");
});

it("keeps the floating IP that a Service keeps, although the cloud refuses to tag it", async () => {
  const t = await managed({}, "green");
  const { addressId } = t.service;
  const { floatingIps } = t.box.cloud.state;
  const description = "Floating IP for Kubernetes external service shop/front from cluster blue";
  floatingIps.update(floatingIps.get(addressId)!, { description });
  t.workload.edit("services", "shop/front", ({ metadata }) => {
    metadata.annotations = { ...metadata.annotations, "loadbalancer.openstack.org/keep-floatingip": "true" };
  });
  t.box.world.wire.faults = ({ action, targets }) =>
    action.startsWith("PUT") && targets?.includes(addressId) ? "forbidden" : undefined;
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => delete annotations[`${GROUP}/state`]);
  await t.dismantle();
  await t.box.wait(300);
  expect(t.uids()).toContain(addressId);
});

it.each(["finishes", "waits", "is blocked"])(
  "names each external-dns whose records stay until keep accepts them all, if the first plan %s",
  async (how) => {
    const t = await managed({}, "green");
    const [first, second] = ["cloudflare", "google"].map((namespace) => {
      const spec = {
        template: { spec: { containers: [{ name: "it", args: [`--provider=${namespace}`, "--txt-owner-id=blue"] }] } },
      };
      t.workload.add.object("deployments", { metadata: { namespace, name: "external-dns" }, spec });
      return `kubernetes@blue:object/deployments.apps/${namespace}/external-dns`;
    });
    const keep = (...more: string[]) =>
      t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: more.join() }));
    if (how === "waits") t.workload.switch("provisioner", "off");
    if (how === "is blocked")
      t.workload.add.object("configmaps", {
        metadata: { namespace: "shop", name: "it", annotations: { "teardown-protect": "true" } },
      });
    t.delete();
    if (how !== "finishes") {
      await t.box.wait(30);
      expect(noteOn(t.cluster(), "phase")).toBe(how === "waits" ? "Deleting" : "Blocked");
      t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/fromOutside`]: "true" }));
    }
    await t.box.until(() => t.held() === 0);
    await t.dismantle();
    await t.box.until(() => noteOn(t.cluster(), "phase") === "Stuck");
    expect(noteOn(t.cluster(), "message")).toContain(second);
    keep(first!);
    await t.box.wait(120);
    expect(noteOn(t.cluster(), "message")).toContain(`DNS records: ${second}.`);
    keep(first!, second!);
    await t.box.until(() => !t.cluster(), 120);
  },
);

it.each([false, true])(
  "with data included from the outside, says that it cannot keep a PVC (emptied: %s)",
  async (isEmptied) => {
    const policy = { fromOutside: "true", keep: "kubernetes:pvc/shop/orders" };
    const t = await managed({ include: "data", ...(!isEmptied && policy) }, "green");
    t.delete();
    if (isEmptied) {
      await t.box.until(() => t.held() === 0);
      t.edit(({ annotations }) => Object.assign(annotations, annotated(policy).metadata.annotations));
      await t.dismantle();
    }
    await t.box.until(() => noteOn(t.cluster(), "phase") === "Invalid");
    expect(noteOn(t.cluster(), "message")).toContain("by its address in the cloud");
    expect(t.uids()).toContain(t.retained.diskId);
  },
);

it("does not end unnoticed if it had more in doubt than it can remember", async () => {
  const t = await managed({ fromOutside: "true" }, "green", "fleet");
  const { build, state } = t.box.cloud;
  const groups = Array.from({ length: 501 }, (_, index) =>
    build.securityGroup({
      description: `Security Group for shop/s${index} Service LoadBalancer in cluster kubernetes`,
    }),
  );
  const [port] = t.built.ports;
  state.ports.update(port!, { security_groups: [...port!.security_groups, ...groups.map(({ id }) => id)] });
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => delete annotations[`${GROUP}/state`]);
  await t.dismantle();
  const noted = noteOn(t.cluster(), "untraced").split(",").slice(0, 500);
  await engineOn(t.box.world, [t.box.cloud], [openstack()]).run({
    targets: noted.map((each) => each.replace("@fleet", "")),
  });
  await t.box.wait(120);
  expect(noteOn(t.cluster(), "message")).toContain("more than the operator can remember");
  t.edit(({ annotations }) => delete annotations[`${GROUP}/untraced`]);
  await t.box.until(() => !t.cluster(), 120);
});

it.each([true, false])("is not blocked by a Machine that never became a node (providerID: %s)", async (hasId) => {
  const t = await managed({}, "green");
  const { build, infrastructure } = t.box.cloud;
  const [name, description] = ["blue-md-0-failed", "Created by cluster-api-provider-openstack cluster blue"];
  const port = build.port({ name: `${name}-0`, description, network: t.built.network, securityGroups: t.built.groups });
  const { id } = build.server({ name, ports: [port] });
  const providerID = hasId ? `openstack:///${id}` : undefined;
  const machine = t.box.machine(`fleet/${name}`, providerID, null, backedBy("OpenStackMachine", name));
  t.delete();
  await t.box.until(() => t.held() === 0);
  infrastructure.deleteMachine(id);
  machine.reach("pre-terminate");
  await machine.patch({ metadata: { finalizers: null } });
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect(t.uids()).not.toContain(port.id);
});

it("takes a node for the Cluster's although only its name and its Node tie it to that", async () => {
  const t = await managed({}, "green");
  const { state, build } = t.box.cloud;
  state.ports.update(t.built.ports[1]!, { security_groups: [build.securityGroup({ name: "gpu" }).id] });
  state.loadBalancers.update(t.built.balancer, { name: "front", description: "", tags: [] });
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect(t.box.events().filter((each) => /Blocked|Stuck/.test(each))).toEqual([]);
});

it("does not take a namesake that shows no namespace for a twin, and ends once that is kept", async () => {
  const t = await managed({}, "blue", "staging");
  t.delete();
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => noteOn(t.cluster(), "phase") === "Stuck");
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: "openstack:cluster/staging/blue" }));
  await t.box.until(() => !t.cluster(), 120);
  const data = [t.retained.diskId, t.built.disk.id, t.built.snapshot.id];
  expect(t.uids()).toEqual([...t.before, ...data].sort());
});

it("offers to keep an earlier cluster's disk, and not to do without an API server that answers", async () => {
  const t = await managed({ include: "data" }, "green");
  const earlier = t.box.cloud.build.volume({ tags: { "cinder.csi.openstack.org/cluster": "blue" } });
  t.box.cloud.state.volumes.update(earlier, { createdAt: t.box.clock.now() - 90 * 86_400_000 });
  t.delete();
  await t.box.until(() => noteOn(t.cluster(), "phase") === "Refused");
  const message = noteOn(t.cluster(), "message");
  expect(message).not.toContain("fromOutside");
  t.edit(({ annotations }) => Object.assign(annotations, { [`${GROUP}/keep`]: /keep=(\S+)\. /.exec(message)![1] }));
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  expect(t.uids()).toContain(earlier.id);
});

it("keeps a Retain disk although its plan is lost after the API server, and ends once what it left is deleted", async () => {
  const t = await managed({ include: "data" });
  t.delete();
  await t.box.until(() => t.held() === 0);
  t.edit(({ annotations }) => delete annotations[`${GROUP}/state`]);
  await t.dismantle();
  // Without the plan, nothing shows whose a balancer with the default cluster name is.
  await t.box.until(() => noteOn(t.cluster(), "phase") === "Stuck");
  expect(noteOn(t.cluster(), "message")).toContain(`the annotation ${GROUP}/keep`);
  expect(noteOn(t.cluster(), "message")).toMatch(/load-balancer.*create a Teardown for it/);
  expect(t.uids()).toEqual(expect.arrayContaining([...t.before, t.retained.diskId]));
  const { left } = JSON.parse(unpacked(noteOn(t.cluster(), "state"))).plan;
  const targets = left.map(({ address }: any) => address.replace("@fleet", ""));
  await engineOn(t.box.world, [t.box.cloud], [openstack()]).run({ targets });
  await t.box.until(() => !t.cluster(), 120);
});

it("keeps a Retain disk although the kubeconfig is deleted first, as in a foreground deletion", async () => {
  // Beside a namesake, the disk would be kept because it might be that cluster's.
  const t = await managed({ include: "data" }, "green");
  const tags = { "cinder.csi.openstack.org/cluster": "blue" };
  const { diskId } = t.workload.add.claim("shop/ledger", { tags, reclaimPolicy: "Retain" });
  t.box.cluster.delete("secrets", "fleet/blue-kubeconfig");
  t.delete();
  await t.box.until(() => t.held() === 0);
  const { steps, kept } = JSON.parse(unpacked(noteOn(t.cluster(), "state"))).plan;
  const isIt = ({ address, goal = "deleted" }: any) => address.endsWith(`:volume/${diskId}`) && goal === "deleted";
  expect([steps.some(isIt), kept.some(isIt)]).toEqual([false, true]);
});

it("without the admission policy, says at once that it cannot hold a MachinePool", async () => {
  const t = await managed();
  const manifest = { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "MachinePool", spec: { clusterName: "blue" } };
  const { type, key } = t.box.put({ ...manifest, metadata: { namespace: "fleet", name: "spot" } });
  // The sandbox has only now begun to serve that kind.
  await t.box.until(() => conditionOn(t.cluster()).status === "False", 35);
  expect([conditionOn(t.cluster()).message, t.box.events(), t.held()]).toEqual([
    expect.stringContaining("MachinePool spot"),
    expect.arrayContaining(["blue PartlyHooked"]),
    2,
  ]);
  t.box.cluster.delete(type, key);
  await t.box.until(() => conditionOn(t.cluster()).reason === "Hooked", 5);
});

it.each([
  ["is on ROSA", { controlPlaneRef: { kind: "ROSAControlPlane", name: "blue" } }, "Refused"],
  ["is paused", { ...clusterManifest("fleet").spec, paused: true }, "NotHooked"],
])("a labelled Cluster that %s says that it has no hook", async (_, spec, reason) => {
  const box = operatorSandbox(CLUSTER_API);
  const { type, key } = box.put({ ...clusterManifest("fleet", undefined, {}), spec });
  box.start({ credentials, clusterNamespaces: ["fleet"] });
  await box.wait(3);
  const cluster = box.cluster.get(type, key)!;
  expect([conditionOn(cluster), cluster.metadata.finalizers, box.events()]).toMatchObject([
    { status: "False", reason },
    [ITS_FINALIZER],
    [`blue ${reason}`],
  ]);
});

it("holds the Machines while the API server is silent, until it is told to go on from outside", async () => {
  const t = await managed({ include: "data" });
  t.workload.servesWhile(() => false);
  t.delete();
  await t.box.wait(120);
  expect([t.held(), t.box.changes(), noteOn(t.cluster(), "message")]).toEqual([
    2,
    [],
    expect.stringContaining("fromOutside=true"),
  ]);
  t.edit(({ annotations }) => Object.assign(annotations, annotated({ fromOutside: "true" }).metadata.annotations));
  await t.box.until(() => t.held() === 0);
  await t.dismantle();
  await t.box.until(() => !t.cluster());
  // The balancers of the sandbox's own Services have no ownership markers.
  const left = t.box.cloud.items().filter(({ uid }) => !t.before.includes(uid));
  expect(left.filter(({ address }) => /:(load-balancer|volume|security-group)\//.test(address))).toMatchObject([
    { uid: t.service.balancerId },
  ]);
});

it.each<Record<string, string>>([{}, { include: "data" }])(
  "stops and says why when its controllers went with a MachinePool, and finishes with force: %o",
  async (policy) => {
    const t = await managed(policy);
    for (const addOn of ["provisioner", "service-controller", "attacher"] as const) t.workload.switch(addOn, "off");
    t.delete();
    await t.box.until(() => noteOn(t.cluster(), "phase") === "Stuck", 900);
    expect([t.held(), noteOn(t.cluster(), "message")]).toEqual([2, expect.stringContaining(`${GROUP}/force=true`)]);
    expect(noteOn(t.cluster(), "message")).toMatch(/\. [A-Z][^.].*\. If the cluster's own controllers are gone/);
    t.edit(({ annotations }) => Object.assign(annotations, annotated({ force: "true" }).metadata.annotations));
    await t.box.until(() => t.held() === 0, 1800);
    await t.dismantle();
    await t.box.until(() => !t.cluster());
    const isData = (uid: string) => [t.retained.diskId, t.built.disk.id, t.built.snapshot.id].includes(uid);
    expect([t.uids().filter((uid) => !isData(uid)), t.uids().includes(t.retained.diskId!)]).toEqual([t.before, true]);
  },
);

it("stops if a cluster that has run loses its kubeconfig, since nothing else leads to a disk without a marker", async () => {
  const t = await managed();
  t.report({ type: "ControlPlaneInitialized", status: "True" });
  t.box.cluster.delete("secrets", "fleet/blue-kubeconfig");
  t.delete();
  await t.box.wait(30);
  expect([t.held(), t.box.changes(), noteOn(t.cluster(), "message")]).toEqual([
    2,
    [],
    expect.stringMatching(/blue-kubeconfig does not exist.*fromOutside=true/),
  ]);
});

it("waits for a ClusterClass's hooks by the Cluster's condition, since no Machine need be deleted after them", async () => {
  const t = await managed();
  t.box.cluster.edit(t.type, t.key, ({ spec }: any) => Object.assign(spec, { topology: {} }));
  t.report({ type: "Deleting", status: "True", reason: "WaitingForBeforeDeleteHook" });
  t.box.cluster.delete(t.type, t.key);
  await t.box.wait(30);
  expect([noteOn(t.cluster(), "phase"), t.box.changes()]).toEqual(["AwaitingHooks", []]);
  t.report({ type: "Deleting", status: "True", reason: "InternalError" });
  await t.box.until(() => t.held() === 0);
});

it("refuses a kubeconfig that leads to a cluster of its name in another namespace", async () => {
  const t = await managed({}, "green");
  const { data } = t.box.cluster.get("secrets", "fleet/blue-kubeconfig") as any;
  t.box.put({ ...secret("other", "blue-kubeconfig", {}), data });
  for (const object of [cloudSecret("other", loginOf("sandbox")), openStackCluster("other")]) t.box.put(object);
  const { type, key } = t.box.put(clusterManifest("other", undefined, {}));
  await t.box.until(() => noteOn(t.box.cluster.get(type, key), "phase") === "Hooked", 10);
  t.box.cluster.delete(type, key);
  await t.box.wait(30);
  expect([noteOn(t.box.cluster.get(type, key), "message"), t.box.changes()]).toEqual([
    expect.stringContaining("may belong to another cluster"),
    [],
  ]);
});

it("also deletes a claim that appears after the plan", async () => {
  const t = await managed();
  t.delete();
  await t.box.until(() => noteOn(t.cluster(), "state"));
  const late = t.workload.add.claim("shop/late");
  await t.box.until(() => t.held() === 0);
  expect(t.uids()).not.toContain(late.diskId);
});

it("is never stuck on the disk of a claim whose policy is Delete, though include does not cover it", async () => {
  const t = await managed();
  t.delete();
  await t.box.until(() => t.held() === 0);
  expect([t.box.events().includes("blue Stuck"), t.uids().includes(t.scratch.diskId!)]).toEqual([false, false]);
});

it("releases a Machine that is deleted by itself, and all of them when the label is removed", async () => {
  const t = await managed();
  t.machines[1]!.reach("pre-terminate");
  await t.box.until(() => t.held() === 1, 5);
  t.edit(({ labels }) => delete labels[LABEL]);
  await t.box.until(() => t.held() === 0, 5);
  expect([t.cluster().metadata.finalizers, t.box.changes()]).toEqual([[ITS_FINALIZER], []]);
});

it.each(["cluster.x-k8s.io/paused", "clusterctl.cluster.x-k8s.io/delete-for-move"])(
  "deletes nothing for a Cluster that has %s",
  async (annotation) => {
    const t = await managed();
    t.edit((metadata) => Object.assign(metadata.annotations, { [annotation]: "" }));
    t.delete();
    await t.box.wait(60);
    expect([noteOn(t.cluster(), "phase"), t.box.changes()]).toEqual(["Paused", []]);
    expect(t.workload.get("services", "shop/front")).toBeDefined();
  },
);

it.each([
  ["its own", undefined],
  ["another", "Refused"],
])("on AWS, a Cluster that never came up and whose name is on %s VPC ends as %s", async (whose, phase) => {
  const box = operatorSandbox(CLUSTER_API);
  const vpc = box.account.build.vpc({ tags: { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" } });
  const network = { vpc: { id: whose === "its own" ? vpc : "vpc-0123456789abcdef0" } };
  box.put(infrastructure("AWSClusterControllerIdentity", undefined, "default", { allowedNamespaces: {} }));
  const own = box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1", network }));
  const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", {}));
  box.start({ credentials, clusterNamespaces: ["fleet"] });
  await box.until(() => noteOn(box.cluster.get(type, key), "phase") === "Hooked", 10);
  for (const object of [{ type, key }, own]) box.cluster.delete(object.type, object.key);
  await box.until(() => noteOn(box.cluster.get(type, key), "phase") === (phase ?? "Done"));
  expect(box.account.items().some(({ address }) => address.endsWith(`:vpc/${vpc}`))).toBe(phase === "Refused");
});
