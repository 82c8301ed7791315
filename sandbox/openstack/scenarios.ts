import type { Scenario } from "../core/scenario.ts";
import { addOpenShift } from "./clusters.ts";
import { OpenStackSandbox } from "./index.ts";

const machine: Scenario = {
  name: "machine",
  summary:
    "Deletes an OpenStack server with its two ports and its trunk. The ports cannot be detached while the server " +
    "exists, so they are deleted after it. Its data volume, its floating IP and a second server stay.",
  build(world) {
    const cloud = new OpenStackSandbox(world);
    const network = cloud.build.network({ name: "cluster" });
    cloud.build.router({ name: "cluster-router", networks: [network] });
    cloud.build.machine("worker-3", { network });
    cloud.build.machine("worker-4", { network });
    return { clouds: [cloud], request: { targets: ["openstack:server/worker-3"] } };
  },
};

const project: Scenario = {
  name: "project",
  summary:
    "Empties an OpenStack project whose installer's state is lost. The project has servers, trunks, a load " +
    "balancer, a router with a static route, security groups that refer to each other, and volumes with snapshots " +
    "and backups. A second project is not touched.",
  build(world) {
    const cloud = new OpenStackSandbox(world);
    const { build } = cloud;
    const network = build.network({ name: "cluster", cidr: "10.20.0.0/24", dhcp: true });
    const routes = [{ destination: "10.99.0.0/24", nexthop: "10.20.0.5" }];
    build.router({ name: "cluster-router", networks: [network], routes });
    const control = build.securityGroup({ name: "control-plane" });
    const workers = build.securityGroup({ name: "workers" });
    build.rule(control, workers);
    build.rule(workers, control);

    const keyPair = build.keyPair("operator");
    const bootVolume = build.volume({ name: "control-1-root", size: 40 });
    build.server({ name: "control-1", network, securityGroups: [control], bootVolume, keyPair });
    const image = build.image({ name: "worker-image" });
    const spec = { network, securityGroups: [workers], group: build.serverGroup({ name: "workers" }), image, keyPair };
    const { volume } = build.machine("worker-1", spec);
    build.machine("worker-2", spec);
    build.snapshot(volume, { name: "worker-1-nightly" });
    build.backup(volume, { name: "worker-1-weekly" });
    const balancer = build.loadBalancer({ name: "api", network });
    build.floatingIp({ port: cloud.state.ports.get(balancer.vip_port_id) });

    cloud.buildIn("sandbox-other").machine("worker-1");
    return { clouds: [cloud], request: { targets: ["openstack:project/sandbox"] } };
  },
};

const openshift: Scenario = {
  name: "openshift",
  summary:
    "Deletes an OpenShift cluster, including the server groups and the Service's load balancer that its installer " +
    "did not tag. The network and the floating IP that the user provided stay, and so do a PVC's disk and a second " +
    "cluster with a similar name.",
  build(world) {
    const cloud = new OpenStackSandbox(world);
    const network = cloud.build.network({ name: "machines" });
    cloud.build.router({ name: "uplink", networks: [network] });
    const { apiPort, groups } = addOpenShift(cloud, "blue-x7k2p", { network });
    cloud.build.floatingIp({ port: apiPort });
    cloud.build.port({ name: "monitoring", network, securityGroups: groups });
    addOpenShift(cloud, "blue-x7k2p-test-m4d9c", { network });
    return { clouds: [cloud], request: { targets: ["openstack:cluster/blue-x7k2p"] } };
  },
};

export const scenarios: Scenario[] = [machine, project, openshift];
