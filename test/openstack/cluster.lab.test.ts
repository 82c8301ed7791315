// Each cluster is built with the names, tags and descriptions that its makers' source gives it.
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { type LabProject, labProject } from "./lab.ts";
import { octaviaOf, octaviaUrlFor } from "./lab-octavia.ts";

const octaviaUrl = process.env.TEARDOWN_LAB_LARGE === "1" ? octaviaUrlFor("clusters") : undefined;
const CREATED_BY = "Created by cluster-api-provider-openstack cluster";
const TIMEOUT_MS = 900_000;

type Place = { network: any; subnet: any; router: any };

let lab: LabProject;
let octavia: ReturnType<typeof octaviaOf>;
let brought: Place;
/** The user's own. */
let theirs: { port: any; address: any; volume: any };

const put = (path: string, body?: object) => lab.probe.expect(`PUT ${path}`, body ? 200 : 201, { body });

async function make(collection: string, fields: object, tags: string[] = []) {
  const made = await lab.probe.create(`neutron/${collection}`, fields);
  if (tags.length > 0) await put(`${made.path}/tags`, { tags });
  return made;
}

async function ownNetwork(qualified: string, tags: string[] = []): Promise<Place> {
  const [name, description] = [`k8s-clusterapi-cluster-${qualified}`, `${CREATED_BY} ${qualified}`];
  const {
    external_gateway_info: { network_id },
  } = brought.router;
  const [network, router] = await Promise.all([
    make("networks", { name }, tags),
    make("routers", { name, description, external_gateway_info: { network_id } }, tags),
  ]);
  // The same range as the user's network, so that addresses alone cannot tell the clusters apart.
  const subnet = await make(
    "subnets",
    { name, description, network_id: network.id, cidr: "10.77.0.0/24", ip_version: 4 },
    tags,
  );
  await put(`${router.path}/add_router_interface`, { subnet_id: subnet.id });
  return { network, subnet, router };
}

async function publicBalancer(name: string, fields: object, addressDescription: string, { subnet }: Place, port: any) {
  const made = await octavia.balancer(name, { ...fields, vip_subnet_id: subnet.id }, port.fixed_ips[0].ip_address);
  const floating_network_id = brought.router.external_gateway_info.network_id;
  await make("floatingips", { floating_network_id, port_id: made.vip_port_id, description: addressDescription });
}

/** A Service's balancer, address and group, and a claim's disk with its snapshot. */
async function workloads(cluster: string, place: Place, port: any, server?: any) {
  const [name, description] = [
    `kube_service_${cluster}_shop_web`,
    `Kubernetes external service shop/web from cluster ${cluster}`,
  ];
  const service = async () => {
    const group = await make("security-groups", {
      name: `lb-sg-${randomUUID()}-shop-web`,
      description: `Security Group for shop/web Service LoadBalancer in cluster ${cluster}`,
    });
    await put(port.path, { port: { security_groups: [...port.security_groups, group.id] } });
    await publicBalancer(name, { description, tags: [name] }, `Floating IP for ${description}`, place, port);
  };
  const claim = async () => {
    const csi = {
      description: "Created by OpenStack Cinder CSI driver",
      metadata: { "cinder.csi.openstack.org/cluster": cluster },
    };
    const volume = await lab.probe.volume({ ...csi, name: `pvc-${randomUUID()}` });
    await lab.probe.until(
      (await lab.probe.create("cinder/snapshots", { ...csi, volume_id: volume.id })).path,
      "available",
    );
    if (server) await lab.attach(volume, server);
  };
  await Promise.all([service(), claim()]);
}

async function openShift(id: string, given?: Place) {
  const tags = [`openshiftClusterID=${id}`];
  const place = given ?? (await ownNetwork(`openshift-cluster-api-guests-${id}`, tags));
  await put(`${place.network.path}/tags/${id}-primaryClusterNetwork`);
  const [group] = await Promise.all([
    make("security-groups", { name: `${id}-worker` }, tags),
    ...["master", "worker"].map((role) =>
      lab.probe.create("nova/os-server-groups", { name: `${id}-${role}`, policy: "soft-anti-affinity" }),
    ),
  ]);
  const name = `${id}-worker-0-9zq4t`;
  const machineTags = [...tags, "cluster-api-provider-openstack", `openshift-machine-api-${id}`];
  const onNetwork = { network_id: place.network.id, security_groups: [group.id] };
  const [port] = await Promise.all([
    make(
      "ports",
      { ...onNetwork, name: `${name}-0`, description: `${CREATED_BY} openshift-machine-api-${id}` },
      machineTags,
    ),
    make("ports", { ...onNetwork, name: `${id}-api-port` }, tags),
  ]);
  const server = await lab.probe.server({
    name,
    networks: [{ port: port.id }],
    tags: machineTags,
    metadata: { openshiftClusterID: id },
  });
  await workloads(id, place, port);
  return { group, port, server };
}

/** Its controllers keep their default name, as every other cluster's in the project do. */
async function clusterApi(cluster: string, given?: Place) {
  const qualified = `default-${cluster}`;
  const place = given ?? (await ownNetwork(qualified));
  const group = await make("security-groups", { name: `k8s-cluster-${qualified}-secgroup-controlplane` });
  const name = `${cluster}-control-plane-r8m2c`;
  const port = await make("ports", {
    name: `${name}-0`,
    description: `${CREATED_BY} ${cluster}`,
    network_id: place.network.id,
    security_groups: [group.id],
  });
  const server = await lab.probe.server({ name, networks: [{ port: port.id }] });
  const description = `${CREATED_BY} ${qualified}`;
  await Promise.all([
    publicBalancer(`k8s-clusterapi-cluster-${qualified}-kubeapi`, { description }, description, place, port),
    workloads("kubernetes", place, port, server),
  ]);
  return { group, port, server };
}

/** Everything in the project by the cloud's own account, with the fields that a deletion beside it could change. */
async function everything() {
  const fields = async (path: string, ...keys: string[]) =>
    ((await lab.probe.get(path)) as any[])
      .map((row) => JSON.stringify([row.id, ...keys.map((key) => row[key])]))
      .sort();
  const own = `?project_id=${lab.id}`;
  const balancers: any[] = (await octavia.call("GET", "loadbalancers")).body.loadbalancers;
  return Promise.all([
    lab.contents(),
    balancers.map(({ id, provisioning_status }) => `${id} ${provisioning_status}`).sort(),
    fields(`neutron/ports${own}`, "device_id", "security_groups", "tags"),
    fields(`neutron/floatingips${own}`, "port_id", "tags"),
    fields(`neutron/networks${own}`, "tags"),
    fields(`neutron/routers${own}`, "routes", "external_gateway_info"),
    fields("cinder/volumes/detail", "status", "metadata"),
  ]);
}

it(
  "a machine that shows no namespace is left by its own cluster and by a namesake, and goes by its short name",
  async () => {
    lab = await labProject();
    onTestFinished(() => lab.close(), TIMEOUT_MS);
    const place = await lab.routedNetwork();
    const group = await make("security-groups", { name: "brought" });
    const empty = await lab.contents();
    const name = "blue-md-0-k5v7d";
    const description = `${CREATED_BY} blue`;
    const port = await make("ports", {
      name: `${name}-0`,
      description,
      network_id: place.network.id,
      security_groups: [group.id],
    });
    const server = await lab.probe.server({ name, networks: [{ port: port.id }] });
    const before = await lab.contents();
    await make("security-groups", { name: "k8s-cluster-staging-blue-secgroup-worker" });

    for (const namespace of ["staging", "fleet"]) {
      const { summary } = await lab.apply([`openstack:cluster/${namespace}/blue`], 3);
      expect(JSON.stringify(summary)).toContain(lab.at("server", server));
      expect(await lab.contents()).toEqual(before);
    }
    await lab.apply(["openstack:cluster/blue"]);
    expect(await lab.contents()).toEqual(empty);
  },
  TIMEOUT_MS,
);

it(
  "two machines of one cluster name on different networks stop the run, and a retained floating IP outlives it",
  async () => {
    lab = await labProject();
    onTestFinished(() => lab.close(), TIMEOUT_MS);
    const machine = async (name: string) => {
      const network = await make("networks", { name });
      await make("subnets", { network_id: network.id, cidr: "10.78.0.0/24", ip_version: 4 });
      const port = await make("ports", {
        name: `${name}-0`,
        description: `${CREATED_BY} blue`,
        network_id: network.id,
      });
      return lab.probe.server({ name, networks: [{ port: port.id }] });
    };
    const [own, other, address] = await Promise.all([
      machine("blue-md-0-k5v7d"),
      machine("blue-md-0-z8r4w"),
      lab.floatingIp(),
    ]);
    const description = "Floating IP for Kubernetes external service shop/web from cluster blue";
    await put(address.path, { floatingip: { description } });
    await put(`${address.path}/tags`, { tags: ["teardown-retained=true"] });
    const remaining = async () => {
      const contents = JSON.stringify(await lab.contents());
      return [own, other, address].map(({ id }) => contents.includes(id));
    };

    await lab.apply(["openstack:cluster/blue"], 4);
    expect(await remaining()).toEqual([true, true, true]);
    await lab.apply(["openstack:cluster/blue", lab.at("server", own), "--keep", lab.at("server", other)]);
    expect(await remaining()).toEqual([false, true, true]);
    await lab.apply(["openstack:cluster/blue"]);
    expect(await remaining()).toEqual([false, false, true]);
    await lab.apply(["openstack:cluster/blue", "--include", "addresses"]);
    expect(await remaining()).toEqual([false, false, false]);
  },
  TIMEOUT_MS,
);

describe.runIf(octaviaUrl)("on a real cloud, beside clusters whose names start the same", () => {
  beforeAll(async () => {
    lab = await labProject();
    octavia = octaviaOf(lab, octaviaUrl!);
    brought = await lab.routedNetwork();
    const [port, address, volume] = await Promise.all([
      make("ports", { name: "monitoring", network_id: brought.network.id }),
      lab.floatingIp(),
      lab.probe.volume(),
      openShift("blue-x7k2p-2", brought),
      clusterApi("blue-2", brought),
    ]);
    theirs = { port, address, volume };
  }, TIMEOUT_MS);
  afterAll(() => lab.close(), TIMEOUT_MS);

  it.each([
    ["OpenShift", "its own", "blue-x7k2p", openShift],
    ["OpenShift", "a brought", "blue-x7k2p", openShift],
    ["Cluster API", "its own", "blue", clusterApi],
    ["Cluster API", "a brought", "blue", clusterApi],
  ])(
    "a cluster of %s on %s network goes in one run, and leaves what was there before",
    async (_, whose, name, build) => {
      const before = await everything();
      const { group, port, server } = await build(name, whose === "a brought" ? brought : undefined);
      await Promise.all([
        lab.attach(theirs.volume, server),
        put(theirs.address.path, { floatingip: { port_id: port.id } }),
        put(theirs.port.path, { port: { security_groups: [...theirs.port.security_groups, group.id] } }),
      ]);

      const { refused } = await lab.apply([`openstack:cluster/${name}`, "--include", "data"]);
      expect(refused).toEqual([]);
      expect(await everything()).toEqual(before);
    },
    TIMEOUT_MS,
  );

  it(
    "an administrator deletes another project's cluster, and a second run takes the data that the first one kept",
    async () => {
      const before = await everything();
      await clusterApi("blue", brought);
      // Swift, if it is up, lets only a reseller into another project's account.
      Object.assign(lab.env, { OS_HAS_OBJECT_STORE: "false" });
      const target = `openstack@admin:cluster/blue@${lab.id}`;
      for (const flags of [[], ["--include", "data"]])
        expect((await lab.apply([target, ...flags])).refused).toEqual([]);
      expect(await everything()).toEqual(before);
    },
    TIMEOUT_MS,
  );

  it(
    "a Service's balancer that has only the short name is left by the name with a namespace, and goes by that one",
    async () => {
      const empty = await everything();
      await octavia.balancer("kube_service_red_shop_web", { vip_subnet_id: brought.subnet.id }, "10.77.0.250");
      const before = await everything();
      const { summary } = await lab.apply(["openstack:cluster/fleet/red"], 3);
      expect([JSON.stringify(summary), await everything()]).toEqual([expect.stringContaining("cluster/red "), before]);
      await lab.apply(["openstack:cluster/red"]);
      expect(await everything()).toEqual(empty);
    },
    TIMEOUT_MS,
  );

  it("scan finds a cluster by what it left, and no cluster that runs", async () => {
    await lab.probe.create("nova/os-server-groups", { name: "green-m4d9c-master", policy: "soft-anti-affinity" });
    const { leaks } = await lab.read(["scan", "openstack:cluster", "--stale-after", "0s"]);
    expect(leaks).toMatchObject([{ address: "openstack@lab:cluster/green-m4d9c" }]);
    const everywhere = await lab.read(["scan", "openstack@admin:cluster", "--stale-after", "0s"]);
    expect(everywhere.leaks).toContainEqual(
      expect.objectContaining({ address: `openstack@admin:cluster/green-m4d9c@${lab.id}` }),
    );
  });
});
