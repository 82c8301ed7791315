// Clusters as OpenShift's installer, the Machine API, Cluster API's provider and cloud-provider-openstack leave them.
import type { Builder } from "./builder.ts";
import type { FloatingIp, LoadBalancer, Network, Port, Row, Server, Volume } from "./cloud/records.ts";
import type { OpenStackSandbox } from "./index.ts";

export interface ClusterSpec {
  /** A routed network that the user brought. Default: the cluster makes its own. */
  readonly network?: Network;
  /** What the cloud controller and the CSI driver call the cluster. Default: OpenShift's infra id, or else `kubernetes`. */
  readonly controllerName?: string;
}

export interface ClusterApiSpec extends ClusterSpec {
  /** Default: `default`. */
  readonly namespace?: string;
  /** Its ports have the namespace in their description, as earlier releases wrote it. */
  readonly isLegacy?: boolean;
  /** A security group that the user brought. The cluster then has no groups of its own, and no API load balancer. */
  readonly group?: Row;
}

interface Workloads {
  readonly balancer: LoadBalancer;
  readonly address: FloatingIp;
  readonly serviceGroup: Row;
  /** A claim's disk on the last server, and that disk's snapshot. */
  readonly disk: Volume;
  readonly snapshot: Row;
}

export interface BuiltCluster extends Workloads {
  readonly network: Network;
  /** The control plane's comes first. */
  readonly groups: readonly Row[];
  readonly servers: readonly Server[];
  readonly ports: readonly Port[];
}

const CREATED_BY = "Created by cluster-api-provider-openstack cluster";

function clusterApiNetwork(build: Builder, qualified: string, tags: Row["metadata"] = {}): Network {
  const named = { name: `k8s-clusterapi-cluster-${qualified}`, tags };
  const described = { ...named, description: `${CREATED_BY} ${qualified}` };
  const network = build.network({ ...named, cidr: null });
  build.subnet(network, { ...described, dhcp: true });
  build.router({ ...described, networks: [network] });
  return network;
}

function addWorkloads(cloud: OpenStackSandbox, cluster: string, network: Network, ports: readonly Port[]): Workloads {
  const { build, state } = cloud;
  const name = `kube_service_${cluster}_shop_web`;
  const description = `Kubernetes external service shop/web from cluster ${cluster}`;
  const balancer = build.loadBalancer({ name, description, tags: { [name]: "" }, network, members: ports });
  const address = build.floatingIp({
    port: state.ports.get(balancer.vip_port_id),
    description: `Floating IP for ${description}`,
  });
  const serviceGroup = build.securityGroup({
    name: `lb-sg-${balancer.id}-shop-web`,
    description: `Security Group for shop/web Service LoadBalancer in cluster ${cluster}`,
  });
  for (const port of ports) state.ports.update(port, { security_groups: [...port.security_groups, serviceGroup.id] });
  const csi = {
    description: "Created by OpenStack Cinder CSI driver",
    tags: { "cinder.csi.openstack.org/cluster": cluster },
  };
  const disk = build.volume({ ...csi, name: `pvc-${serviceGroup.id}` });
  build.attach(disk, { id: ports.at(-1)?.device_id ?? "" });
  return {
    balancer,
    address,
    serviceGroup,
    disk,
    snapshot: build.snapshot(disk, { ...csi, name: `snapshot-${disk.id}` }),
  };
}

/** A master from the installer and a worker from the Machine API, a port for the API's address, a Service and a claim. */
export function addOpenShift(
  cloud: OpenStackSandbox,
  infraId: string,
  spec: ClusterSpec = {},
): BuiltCluster & { apiPort: Port } {
  const { build } = cloud;
  const tags = { openshiftClusterID: infraId };
  const network = spec.network ?? clusterApiNetwork(build, `openshift-cluster-api-guests-${infraId}`, tags);
  const image = build.image({ name: `${infraId}-rhcos`, tags });
  const machine = (role: string, suffix: string, maker: string, more = {}): [Row, Port, Server] => {
    const [name, group] = [`${infraId}-${role}-${suffix}`, build.securityGroup({ name: `${infraId}-${role}`, tags })];
    const made = { tags: { ...tags, ...more } };
    const port = build.port({
      ...made,
      name: `${name}-0`,
      description: `${CREATED_BY} ${maker}`,
      network,
      securityGroups: [group],
    });
    const placement = build.serverGroup({ name: `${infraId}-${role}` });
    return [group, port, build.server({ ...made, name, metadata: tags, ports: [port], image, group: placement })];
  };
  const machineApi = `openshift-machine-api-${infraId}`;
  const [masters, masterPort, master] = machine("master", "0", infraId);
  const [workers, workerPort, worker] = machine("worker", "0-9zq4t", machineApi, {
    "cluster-api-provider-openstack": "",
    [machineApi]: "",
  });
  build.rule(masters, workers);
  build.rule(workers, masters);
  build.trunk(workerPort, { name: workerPort.name, tags });
  const apiPort = build.port({ name: `${infraId}-api-port`, tags, network, securityGroups: [masters] });
  const ports = [masterPort, workerPort];
  const workloads = addWorkloads(cloud, spec.controllerName ?? infraId, network, ports);
  return { network, groups: [masters, workers], servers: [master, worker], ports, apiPort, ...workloads };
}

/** Two machines without a tag, the API's balancer and address, a Service and a claim. */
export function addClusterApi(cloud: OpenStackSandbox, name: string, spec: ClusterApiSpec = {}): BuiltCluster {
  const { build, state } = cloud;
  const qualified = `${spec.namespace ?? "default"}-${name}`;
  const network = spec.network ?? clusterApiNetwork(build, qualified);
  const machine = (role: string, machineName: string): [Row, Port, Server] => {
    const managed = { name: `k8s-cluster-${qualified}-secgroup-${role}`, description: "Cluster API managed group" };
    const group = spec.group ?? build.securityGroup(managed);
    const description = `${CREATED_BY} ${spec.isLegacy ? qualified : name}`;
    const port = build.port({ name: `${machineName}-0`, description, network, securityGroups: [group] });
    const bootVolume = build.volume({ name: `${machineName}-root`, description: `Root volume for ${machineName}` });
    return [group, port, build.server({ name: machineName, ports: [port], bootVolume })];
  };
  const [control, controlPort, controller] = machine("controlplane", `${name}-control-plane-r8m2c`);
  const [workers, workerPort, worker] = machine("worker", `${name}-md-0-k5v7d`);
  if (!spec.group) {
    build.rule(control, workers);
    build.rule(workers, control);
    const description = `${CREATED_BY} ${qualified}`;
    const api = build.loadBalancer({
      name: `k8s-clusterapi-cluster-${qualified}-kubeapi`,
      description,
      network,
      members: [controlPort],
    });
    build.floatingIp({ description, port: state.ports.get(api.vip_port_id) });
  }
  const ports = [controlPort, workerPort];
  const workloads = addWorkloads(cloud, spec.controllerName ?? "kubernetes", network, ports);
  return { network, groups: [control, workers], servers: [controller, worker], ports, ...workloads };
}
