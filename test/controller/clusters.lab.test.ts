// Tenants with an OpenStack project each, under the chart's role. The tests play Cluster API and its provider.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { type LabProject, labProject } from "../openstack/lab.ts";
import { octaviaOf, octaviaUrlFor } from "../openstack/lab-octavia.ts";
import { ROOT } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { samplesDir } from "../support/lab.ts";
import { type OperatorLab, operatorLab } from "./lab.ts";
import { CLUSTERS, CONTROL_PLANES, defineClusters, MACHINE_POOLS, OPENSTACK_CLUSTERS } from "./lab-objects.ts";
import {
  annotated,
  CLUSTER_API,
  conditionOn,
  FOR_MOVE,
  LABEL,
  noteOn,
  packed,
  typeOf,
  unpacked,
  vouchedFor,
} from "./machines.ts";
import { backedBy, cloudSecret, clusterManifest, ITS_FINALIZER, openStackCluster, secret } from "./objects.ts";

const samples = samplesDir("Clusters' own credentials");
const CREATED_BY = "Created by cluster-api-provider-openstack cluster";

/** A second real control plane, since the hook deletes every claim and load balancer in a cluster. */
function workloadCluster(beside: KubernetesLab) {
  const dir = mkdtempSync(join(process.env.HOME!, "workload-"));
  symlinkSync(dirname(dirname(beside.env.KUBECTL!)), join(dir, "tools"));
  const port = Number(process.env.TEARDOWN_KUBERNETES_PORT ?? 16443) + 10;
  const own = { TEARDOWN_KUBERNETES_DIR: dir, TEARDOWN_KUBERNETES_PORT: `${port}` };
  const script = (verb: string) =>
    execFileSync(join(ROOT, "test/lab/kubernetes.sh"), [verb], { env: { ...process.env, ...own } });
  script("up");
  for (const [name, value] of Object.entries(own)) vi.stubEnv(name, value);
  const lab = new KubernetesLab({ cloud: "openstack" });
  vi.unstubAllEnvs();
  onTestFinished(() => lab.cleanUp().finally(() => script("down")));
  return lab;
}

describe.skipIf(!samples)("with each cluster's own Secret", () => {
  let site: OperatorLab;
  let tenants: { namespace: string; project: LabProject }[];

  beforeAll(async () => {
    site = await operatorLab([join(samples!, "kubernetes/cluster-api-machines.crd.yaml")]);
    await defineClusters(site);
    const tenant = async () => ({ namespace: await site.lab.namespace(), project: await labProject() });
    tenants = await Promise.all([tenant(), tenant(), tenant(), tenant()]);
    const namespaces = tenants.map(({ namespace }) => namespace);
    const endpoints = [new URL(tenants[0]!.project.clouds.lab.auth.auth_url!).origin, "127.0.0.1/32"];
    await site.upgrade({ machines: namespaces, clusters: namespaces, credentials: { namespaces, endpoints } });
    for (const { namespace, project } of tenants) {
      await site.lab.object("secrets", cloudSecret(namespace, project.clouds.lab.auth));
      await site.lab.object(OPENSTACK_CLUSTERS, openStackCluster(namespace));
      await site.lab.object(CLUSTERS, clusterManifest(namespace));
    }
  });
  afterAll(async () => {
    await Promise.all(tenants.map(({ project }) => project.close()));
    await site.close();
  });

  const reaches = (read: () => Promise<any>, phase: string) =>
    site.until(`it is ${phase}`, async () => {
      const object = await read();
      return conditionOn(object)?.reason === phase ? object : await pause(300);
    });

  it("two clusters' Machines are deleted across a rotation, and neither reaches the other's project", async () => {
    let operator = await site.start([]);
    const [a, b] = await Promise.all(
      tenants.slice(0, 2).map(async ({ namespace: within, project }) => {
        const { network } = await project.probe.network();
        const before = await project.contents();
        const server = await project.probe.server({ networks: [{ uuid: network.id }], metadata: vouchedFor(within) });
        const machineFor = ({ id }: { id: string }) =>
          site.machine(CLUSTER_API, `openstack:///${id}`, { within, ...backedBy("OpenStackMachine", "worker") });
        const machine = await machineFor(server);
        await reaches(machine.read, "Hooked");
        return { within, project, before, server, machine, machineFor };
      }),
    );
    const untouched = await b!.project.contents();
    const thief = await a!.machineFor(b!.server);
    expect(conditionOn(await reaches(thief.read, "Refused")).message).toContain(`project ${a!.project.name}`);

    // A real plan for the second project, taken before it runs.
    await b!.machine.reach("pre-terminate");
    const theirs = await site.until("it has a plan", async () => noteOn(await b!.machine.read(), "state"));
    await operator.stop();
    const edited = unpacked(theirs).replace(
      `"targets":["openstack@${b!.within}:server/${b!.server.id}"]`,
      `"targets":["openstack@${a!.within}:server/${a!.server.id}"]`,
    );
    expect(edited).not.toBe(unpacked(theirs));
    await b!.machine.patch({ metadata: { annotations: { "cluster.x-k8s.io/paused": "" } } });
    await a!.machine.patch(CLUSTER_API.otherHook({}, "backup", true));
    await a!.machine.reach("pre-terminate");
    await a!.machine.patch(annotated({ state: packed(edited), scope: b!.within }));
    await thief.patch(CLUSTER_API.otherHook({}, "teardown", true));
    await thief.reach("pre-terminate");
    await thief.patch(annotated({ state: theirs }));
    operator = await site.start([]);
    await reaches(a!.machine.read, "AwaitingHooks");

    // The operator has logged in with both passwords, and is not restarted from here on.
    const rotate = async ({ within, project }: typeof a & {}, password: string) => {
      const [user] = await project.probe.get(`keystone/users?name=${project.name}`, { as: "admin" });
      await project.probe.expect(`PATCH keystone/users/${user.id}`, 200, { as: "admin", body: { user: { password } } });
      await site.api.patch("secrets", `${within}/cloud`, cloudSecret(within, { ...project.clouds.lab.auth, password }));
    };
    const exists = async ({ path }: { path: string }) =>
      (await a!.project.probe.call(`GET ${path}`, { as: "admin" })).status !== 404;
    await rotate(a!, "rotated-for-a");
    await a!.machine.patch(CLUSTER_API.otherHook({}, "backup", false));
    await reaches(a!.machine.read, "Done");
    expect([await exists(a!.server), await b!.project.contents()]).toEqual([false, untouched]);
    expect(await thief.hooks()).toEqual(["teardown"]);
    await rotate(b!, "rotated-for-b");
    await b!.machine.patch({ metadata: { annotations: { "cluster.x-k8s.io/paused": null } } });
    await reaches(b!.machine.read, "Done");
    await operator.stop();
    expect(operator.output.stderr).not.toContain("rotated-for");
    for (const each of [a!, b!]) {
      await rotate(each, each.project.clouds.lab.auth.password!);
      // Keystone revokes every token of the second in which a password changes.
      await pause(1500);
      each.project.probe.forgetLogins();
      expect(await each.project.contents()).toEqual(each.before);
    }
    for (const { key } of [a!.machine, b!.machine, thief])
      await site.api.patch(typeOf(CLUSTER_API), key, { metadata: { finalizers: null } });
  });

  it("hook tags let a moved Cluster go on, and stop a restored one and its Machine until a person answers", async () => {
    const { namespace, project } = tenants[1]!;
    const { probe } = project;
    const [key, machines] = [`${namespace}/blue`, typeOf(CLUSTER_API)];
    const network = await probe.create("neutron/networks", { name: `k8s-clusterapi-cluster-${namespace}-blue` });
    const cidr = { network_id: network.id, cidr: "10.78.0.0/24", ip_version: 4 };
    const subnet = await probe.create("neutron/subnets", cidr);
    const server = await probe.server({ name: "blue-restored", networks: [{ uuid: network.id }] });
    await site.api.patchStatus(OPENSTACK_CLUSTERS, key, { network: { id: network.id } });
    await site.api.patch(CLUSTERS, key, { metadata: { labels: { [LABEL]: "pre-delete" } } });
    const backed = { within: namespace, name: "blue-restored", ...backedBy("OpenStackMachine", "blue-restored") };
    const machine = await site.machine(CLUSTER_API, `openstack:///${server.id}`, backed);
    const cluster = () => site.api.get(CLUSTERS, key);
    const uid = async () => (await cluster()).metadata.uid;
    const bothHave = (tag: string) =>
      site.until(`both have the tag ${tag}`, async () => {
        const lists = await Promise.all([network, server].map(({ path }) => probe.call(`GET ${path}/tags`)));
        return lists.every(({ body }) => body.tags.includes(tag)) || pause(300);
      });
    const replaceBoth = async (onOld?: object) => {
      await site.api.patch(CLUSTERS, key, { spec: { paused: true } });
      await site.replace(machines, machine.key, onOld);
      await site.replace(CLUSTERS, key, onOld);
    };
    // Cluster API would pass the change on to the Machine, in a condition.
    const touch = (value: string) => machine.patch(annotated({ snapshotFirst: value }));
    const unpause = () => site.api.patch(CLUSTERS, key, { spec: { paused: false } });
    const operator = await site.start([]);
    const source = await uid();
    await bothHave(`teardown-hooked-${source}`);

    await replaceBoth(FOR_MOVE);
    await bothHave(`teardown-moved-${source}`);
    await unpause();
    await pause(1100);
    await touch("false");
    const target = await uid();
    await bothHave(`teardown-hooked-${target}`);
    for (const read of [cluster, machine.read]) await reaches(read, "Hooked");

    await replaceBoth();
    await unpause();
    await machine.reach("pre-terminate");
    const refusals = await Promise.all([cluster, machine.read].map((read) => reaches(read, "Refused")));
    const messages = refusals.map((each) => conditionOn(each).message);
    expect(messages).toEqual(refusals.map(() => expect.stringContaining(`formerClusters=${target}"`)));
    expect((await probe.get(server.path)).status).toBe("ACTIVE");
    await site.follow(messages[1]);
    await reaches(cluster, "Hooked");
    await pause(1100);
    await touch("False");
    await reaches(machine.read, "Done");
    expect((await probe.call(`GET ${server.path}`)).status).toBe(404);

    await site.api.patch(CLUSTERS, key, { metadata: { labels: { [LABEL]: null } } });
    await reaches(cluster, "Unhooked");
    await operator.stop();
    await machine.patch({ metadata: { finalizers: null } });
    await site.api.patchStatus(OPENSTACK_CLUSTERS, key, { network: null });
    for (const { path } of [subnet, network]) await probe.expect(`DELETE ${path}`, 204);
  });

  it("neither a Machine without a providerID nor a Cluster deletes what another management cluster's twin has", async () => {
    const { namespace, project } = tenants[1]!;
    const { probe } = project;
    const key = `${namespace}/blue`;
    const { network } = await probe.network();
    const group = await probe.create("neutron/security-groups", {
      name: `k8s-cluster-${namespace}-blue-secgroup-worker`,
    });
    const [, worker] = await Promise.all(
      ["blue-control-plane-r8m2c", "blue-worker"].map(async (name) => {
        const marks = { description: `${CREATED_BY} blue`, security_groups: [group.id] };
        const port = await probe.create("neutron/ports", { name: `${name}-0`, network_id: network.id, ...marks });
        return probe.server({ name, networks: [{ port: port.id }] });
      }),
    );
    const before = await project.contents();
    const backed = backedBy("OpenStackMachine", "blue-worker");
    const machine = await site.machine(CLUSTER_API, undefined, { within: namespace, name: "blue-worker", ...backed });
    await site.api.patch(CLUSTERS, key, { metadata: { labels: { [LABEL]: "pre-delete" } } });
    const cluster = () => site.api.get(CLUSTERS, key);
    const operator = await site.start([]);
    await Promise.all([reaches(machine.read, "Hooked"), reaches(cluster, "Hooked")]);
    const stray = /control-plane-r8m2c.*no Machine here/;
    await machine.reach("pre-terminate");
    expect(conditionOn(await reaches(machine.read, "Refused")).message).toMatch(stray);
    expect(await project.contents()).toEqual(before);

    const metadata = { "teardown-machine": (await machine.read()).metadata.uid };
    await probe.expect(`POST ${worker!.path}/metadata`, 200, { body: { metadata } });
    // An edit spares the test the minute until the next look.
    await machine.patch(annotated({ snapshotFirst: "false" }));
    await reaches(machine.read, "Done");
    const rest = await project.contents();
    expect([(await probe.call(`GET ${worker!.path}`)).status, before.length - rest.length]).toEqual([404, 2]);

    await site.api.delete(CLUSTERS, key);
    expect(conditionOn(await reaches(cluster, "Refused")).message).toMatch(stray);
    expect(await project.contents()).toEqual(rest);
    await operator.stop();
    await machine.patch({ metadata: { finalizers: null } });
    await site.api.patch(CLUSTERS, key, { metadata: { finalizers: null } });
  });

  it("a Cluster that is hooked only after a Machine has gone spares the disk that the Machine kept", async () => {
    const { namespace, project } = tenants[2]!;
    const { probe } = project;
    const key = `${namespace}/blue`;
    const { network } = await probe.network();
    const before = await project.contents();
    const disk = () => probe.volume({ metadata: { "cinder.csi.openstack.org/cluster": "blue" } });
    const [kept] = await Promise.all([disk(), disk()]);
    // Without a network of its own, nothing ties the name in the disks' marker to this cluster.
    await probe.create("neutron/networks", { name: `k8s-clusterapi-cluster-${namespace}-blue` });
    const server = await probe.server({ networks: [{ uuid: network.id }], metadata: vouchedFor(namespace) });
    const backed = { within: namespace, ...backedBy("OpenStackMachine", "worker") };
    const machine = await site.machine(CLUSTER_API, `openstack:///${server.id}`, backed);
    await machine.patch(annotated({ keep: `openstack:volume/${kept.id}` }));
    const operator = await site.start([]);
    await reaches(machine.read, "Hooked");
    await machine.reach("pre-terminate");
    await reaches(machine.read, "Done");
    await machine.patch({ metadata: { finalizers: null } });

    const policy = annotated({ include: "volumes", fromOutside: "true" }).metadata;
    await site.api.patch(CLUSTERS, key, { metadata: { labels: { [LABEL]: "pre-delete" }, ...policy } });
    const cluster = () => site.api.get(CLUSTERS, key);
    await reaches(cluster, "Hooked");
    await site.api.delete(CLUSTERS, key);
    await site.until("it is released", async () => noteOn(await cluster(), "released") ?? pause(300));
    await site.api.delete(OPENSTACK_CLUSTERS, key);
    await reaches(cluster, "Done");
    expect(await project.contents()).toEqual([...before, project.at("volume", kept)].sort());
    await operator.stop();
    await site.api.patch(CLUSTERS, key, { metadata: { finalizers: null } });
  });

  it("a Cluster spares the disk of a Machine that went before anything was hooked, but not a root volume", async () => {
    const { namespace, project } = tenants[3]!;
    const { probe } = project;
    const [key, name] = [`${namespace}/blue`, "blue-control-plane-r8m2c"];
    const before = await project.contents();
    const network = await probe.create("neutron/networks", { name: `k8s-clusterapi-cluster-${namespace}-blue` });
    await probe.create("neutron/subnets", { network_id: network.id, cidr: "10.79.0.0/24", ip_version: 4 });
    const description = `${CREATED_BY} ${namespace}-blue`;
    const [image] = await probe.get("glance/images?name=lab");
    const [port, root, kept] = await Promise.all([
      probe.create("neutron/ports", { name: `${name}-0`, description, network_id: network.id }),
      probe.volume({ name: `${name}-root`, description: `Root volume for ${name}`, imageRef: image.id }),
      probe.volume({ name: `${name}-etcd`, description: `Additional block device for ${name}` }),
    ]);
    const device = { source_type: "volume", destination_type: "volume", boot_index: 0, delete_on_termination: true };
    const server = await probe.server({
      ...{ name, imageRef: "", networks: [{ port: port.id }] },
      block_device_mapping_v2: [{ ...device, uuid: root.id }],
    });
    const metadata = {
      labels: { [LABEL]: "pre-terminate", "cluster.x-k8s.io/control-plane": "" },
      ...annotated({ keep: `openstack:volume/${kept.id}` }).metadata,
    };
    const backed = { within: namespace, name, metadata, ...backedBy("OpenStackMachine", name) };
    const machine = await site.machine(CLUSTER_API, `openstack:///${server.id}`, backed);
    const operator = await site.start([]);
    await reaches(machine.read, "Refused");
    await machine.reach("pre-terminate");
    await machine.patch({ metadata: { finalizers: null } });

    const policy = annotated({ fromOutside: "true" }).metadata;
    await site.api.patch(CLUSTERS, key, { metadata: { labels: { [LABEL]: "pre-delete" }, ...policy } });
    const cluster = () => site.api.get(CLUSTERS, key);
    const vouching = { "teardown-machine": (await reaches(cluster, "Hooked")).metadata.uid };
    await probe.expect(`POST ${server.path}/metadata`, 200, { body: { metadata: vouching } });
    await site.api.delete(CLUSTERS, key);
    await site.until("it is released", async () => noteOn(await cluster(), "released") ?? pause(300));
    await site.api.delete(OPENSTACK_CLUSTERS, key);
    expect(noteOn(await reaches(cluster, "Done"), "message")).toContain(kept.id);
    expect(await project.contents()).toEqual([...before, project.at("volume", kept)].sort());
    await operator.stop();
    await site.api.patch(CLUSTERS, key, { metadata: { finalizers: null } });
  });

  it("a labelled Cluster leaves nothing but the disk that its policy retains", async () => {
    const { namespace, project } = tenants[0]!;
    const { probe } = project;
    const [key, qualified] = [`${namespace}/blue`, `${namespace}-blue`];
    const before = await project.contents();
    const workload = workloadCluster(site.lab);
    const network = await probe.create("neutron/networks", { name: `k8s-clusterapi-cluster-${qualified}` });
    const description = `${CREATED_BY} ${qualified}`;
    const subnet = await probe.create("neutron/subnets", {
      description,
      network_id: network.id,
      cidr: "10.77.0.0/24",
      ip_version: 4,
    });
    const group = await probe.create("neutron/security-groups", {
      name: `k8s-cluster-${qualified}-secgroup-controlplane`,
    });
    const portFor = (name: string) =>
      probe.create("neutron/ports", {
        name: `${name}-0`,
        description,
        network_id: network.id,
        security_groups: [group.id],
      });
    const name = "blue-control-plane-r8m2c";
    const disk = () => probe.volume({ metadata: { "cinder.csi.openstack.org/cluster": "blue" } });
    // The provider has lost track of the second port, and no claim has the third disk.
    const [port, , scratch, retained] = await Promise.all([
      portFor(name),
      portFor("blue-md-0-lost"),
      disk(),
      disk(),
      disk(),
    ]);
    const server = await probe.server({ name, networks: [{ port: port.id }] });
    const providerID = `openstack:///${server.id}`;
    const labels = { "node-role.kubernetes.io/control-plane": "" };
    await workload.node(name, { providerID, labels, annotations: { "cluster.x-k8s.io/machine": name } });
    const shop = await workload.namespace("shop");
    const { volume } = await workload.claim(`${shop}/scratch`, { disk: scratch.id, reclaimPolicy: "Delete" });
    const provisioned = { "pv.kubernetes.io/provisioned-by": "cinder.csi.openstack.org" };
    await workload.api.patch("persistentvolumes", volume.key, { metadata: { annotations: provisioned } });
    await workload.claim(`${shop}/orders`, { disk: retained.id });
    const octaviaUrl = process.env.TEARDOWN_LAB_LARGE ? octaviaUrlFor("A Cluster's load balancer") : undefined;
    const octavia = octaviaUrl ? octaviaOf(project, octaviaUrl) : undefined;
    const balancer = await octavia?.balancer(
      "kube_service_blue_shop_web",
      { vip_subnet_id: subnet.id },
      port.fixed_ips[0].ip_address,
    );
    await workload.object("services", {
      metadata: {
        ...{ namespace: shop, name: "web", finalizers: ["service.kubernetes.io/load-balancer-cleanup"] },
        annotations: balancer && { "loadbalancer.openstack.org/load-balancer-id": balancer.id },
      },
      spec: { type: "LoadBalancer", ports: [{ port: 443 }] },
    });

    await site.lab.object(
      "secrets",
      secret(namespace, "blue-kubeconfig", { value: readFileSync(workload.env.KUBECONFIG!, "utf8") }),
    );
    const metadata = { labels: { "cluster.x-k8s.io/control-plane": "" } };
    const machine = await site.machine(CLUSTER_API, providerID, {
      within: namespace,
      metadata,
      ...backedBy("OpenStackMachine", name),
    });
    await site.api.patch(CLUSTERS, key, {
      metadata: { labels: { [LABEL]: "pre-delete" }, ...annotated({ include: "volumes" }).metadata },
    });
    const cluster = () => site.api.get(CLUSTERS, key);
    const pool = { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "MachinePool", spec: { clusterName: "blue" } };
    for (const each of ["spot", "retired"])
      await site.lab.object(MACHINE_POOLS, { ...pool, metadata: { namespace, name: each } });
    const plane = { apiVersion: "controlplane.cluster.x-k8s.io/v1beta2", kind: "KubeadmControlPlane" };
    await site.lab.object(CONTROL_PLANES, { ...plane, metadata: { namespace, name: "blue" } });
    await site.api.patch(CLUSTERS, key, { spec: { controlPlaneRef: { kind: plane.kind, name: "blue" } } });
    const operator = await site.start([]);
    await reaches(cluster, "Hooked");
    await site.api.delete(MACHINE_POOLS, `${namespace}/retired`);
    const needed = [
      pathOf(MACHINE_POOLS, `${namespace}/spot`),
      pathOf(CONTROL_PLANES, key),
      ...["blue-kubeconfig", "cloud"].map((each) => pathOf("secrets", `${namespace}/${each}`)),
    ];
    const held = () =>
      Promise.all(needed.map(async (path) => (await site.api.send("DELETE", `${path}?dryRun=All`)).status === 422));
    expect(await held()).toEqual([false, false, false, false]);
    await site.until("the Machine is held", async () => (await machine.hooks()).includes("teardown-cluster"));

    await site.api.delete(CLUSTERS, key);
    // The policy reads the Cluster from the API server's cache.
    await expect.poll(held, { timeout: 10_000 }).toEqual([true, true, true, true]);
    await machine.reach("pre-terminate");
    const byControllers: string[] = [];
    await site.until("the Machine is released", async () => {
      const isReleased = (await machine.hooks()).length === 0;
      const { status, message } = conditionOn(await cluster());
      if (status === "False") throw new Error(message);
      if (isReleased) return true;
      if ((await workload.api.get("services", `${shop}/web`))?.metadata.deletionTimestamp) {
        await octavia?.call("DELETE", `loadbalancers/${balancer.id}?cascade=true`);
        await workload.api.patch("services", `${shop}/web`, { metadata: { finalizers: null } });
        byControllers.push("balancer");
      }
      if (
        (await workload.api.get("persistentvolumes", volume.key))?.status.phase === "Released" &&
        !byControllers.includes("disk")
      ) {
        await probe.expect(`DELETE ${scratch.path}`, 202);
        await workload.api.delete("persistentvolumes", volume.key);
        byControllers.push("disk");
      }
      return pause(300);
    });
    expect([byControllers.sort(), (await probe.get(server.path)).status]).toEqual([["balancer", "disk"], "ACTIVE"]);
    expect(await workload.api.list("persistentvolumeclaims")).toEqual([]);

    expect(await held()).toEqual([false, false, false, true]);
    await site.api.delete(MACHINE_POOLS, `${namespace}/spot`);

    // The provider deletes the server and its port, and then cannot delete the network, which has the other port.
    await probe.expect(`DELETE ${server.path}`, 204);
    await site.until(
      "the server is gone",
      async () => (await probe.call(`GET ${server.path}`)).status === 404 || pause(500),
    );
    await probe.expect(`DELETE ${port.path}`, 204);
    await machine.patch({ metadata: { finalizers: null } });
    await site.api.delete("secrets", `${key}-kubeconfig`);
    expect(await project.contents()).toContain(project.at("network", network));
    await site.api.delete(OPENSTACK_CLUSTERS, key);
    const done = await reaches(cluster, "Done");
    expect([done.metadata.finalizers, noteOn(done, "message")]).toEqual([
      [ITS_FINALIZER],
      expect.stringContaining(retained.id),
    ]);
    expect(await project.contents()).toEqual([...before, project.at("volume", retained)].sort());
    if (balancer) expect(await octavia!.statusOf(balancer)).toBe("gone");
    await operator.stop();
    await site.api.patch(CLUSTERS, key, { metadata: { finalizers: null } });
  });
});
