// The rules of Cluster API's OpenStack provider, and of OpenShift's.
import type { Resource } from "../../../src/model/index.ts";
import type { InfrastructureProvider, MachineNames } from "../../common/infrastructure-provider.ts";
import { type Form, marksOn } from "../clusters/marks.ts";
import type { Port } from "../services/neutron.ts";

/** By kind: what follows the server's name in the name of a machine's resource. */
const ENDINGS = new Map<string | undefined, RegExp>([
  ["server", /^$/],
  ["port", /^-\d+$/],
  ["volume", /^-root$/],
]);

const clusterId = (namespace: string | undefined, name: string): string => `${namespace}/${name}`;
/** What Cluster API calls a cluster in the names of its networks, security groups and load balancers. */
const qualifiedName = (namespace: string | undefined, name: string): string => `${namespace}-${name}`;

function portsAmong(resources: readonly Resource[]): Port[] {
  return resources.flatMap(({ kind, raw }) => (kind === "port" ? (raw as Port) : []));
}

function clustersOn(resources: readonly Resource[], kind: string, form: Form): string[] {
  const marks = resources.filter((each) => each.kind === kind).flatMap(marksOn);
  return marks.filter((mark) => mark.form === form).map(({ cluster }) => cluster);
}

/** Cluster API marks no server. A port has its cluster's name, and only a group or a network has the namespace too. */
function doubtOfClusterApi(server: Resource, evidence: readonly Resource[], machine: MachineNames): string | undefined {
  const { namespace, cluster, instanceName, reportedId = server.id } = machine;
  const qualified = qualifiedName(namespace, cluster);
  if (reportedId !== server.id) return `the OpenStackMachine ${instanceName} reports the server ${reportedId}`;
  const described = clustersOn(evidence, "port", "port");
  const other = described.find((each) => each !== cluster && each !== qualified);
  if (other) return `its port was made for the cluster ${other}`;
  for (const kind of ["security-group", "network"]) {
    // A cluster may borrow the network of one with another name.
    const owners = clustersOn(evidence, kind, "qualified").filter((each) => each.endsWith(`-${cluster}`));
    if (owners.length > 0)
      return owners.includes(qualified) ? undefined : `its ${kind} is that of ${owners[0]}, and not of ${qualified}`;
  }
  if (described.length === 0) return `none of its ports has an ownership marker of the cluster ${qualified}`;
  // Older releases describe a port with the namespace too. But `team-blue` may as well be another cluster's whole name.
  const hasNamespace = described.includes(qualified) && instanceName.startsWith(`${cluster}-`);
  if (hasNamespace || machine.reportedId) return undefined;
  return `its ports do not show their cluster's namespace, and no OpenStackMachine of this Machine reports it in status.instanceID`;
}

export const openStackInfrastructure: InfrastructureProvider = {
  kinds: ["OpenStackMachine", "OpenStackCluster", "OpenstackProviderSpec"],
  openShiftSecret: "cloudsSecret",
  isRegional: false,
  placementOf({ identityRef }, { network }) {
    const { type, name, cloudName, region } = identityRef ?? {};
    return { region, network: network?.id, identity: name ? { kind: type || "Secret", name, cloudName } : undefined };
  },
  clusterIds: (namespace, name) => [clusterId(namespace, name), qualifiedName(namespace, name), name],
  instanceKind: "server",
  // An OpenStackMachine records only a server that has become active.
  recordKinds: ["OpenStackMachine", "OpenStackServer"],
  choosesNetwork: ({ ports = [] }) => ports.length > 0,
  networksOf: (resource, evidence) => portsAmong([resource, ...evidence]).map((port) => port.network_id),
  machineNameOf: ({ name = "" }, namespace, cluster) =>
    [cluster, qualifiedName(namespace, cluster)].some((each) => name === `${each}-bastion`) ? undefined : name,
  machineKind: "OpenStackMachine",
  async readEvidence(id, read) {
    const found = await read("server", [id], true);
    const ports = portsAmong(found);
    const [groups, networks] = [
      ports.flatMap((port) => port.security_groups ?? []),
      ports.map((port) => port.network_id),
    ];
    return [...found, ...(await Promise.all([read("security-group", groups), read("network", networks)])).flat()];
  },
  doubtAbout(server, evidence, machine) {
    const { instanceName, cluster, isOpenShift } = machine;
    if (server.name !== instanceName) return `its name is not ${instanceName}`;
    if (!isOpenShift) return doubtOfClusterApi(server, evidence, machine);
    const isMarked = clustersOn([server], "server", "infra").includes(cluster);
    return isMarked ? undefined : `it does not have the tag openshiftClusterID=${cluster}`;
  },
  isNeighbour: (evidence) =>
    [...clustersOn(evidence, "port", "port"), ...clustersOn(evidence, "security-group", "qualified")].length === 0,
  // Cluster API resets the tags of its security groups each time it reconciles.
  readLandmarks: async ({ namespace, name, network }, read) =>
    (await read("network", network ? [network] : [])).filter((each) =>
      clustersOn([each], "network", "qualified").includes(qualifiedName(namespace, name)),
    ),
  tellingKinds: [],
  namesakeCheck(_resources, { namespace, name, network }) {
    return (resource) => {
      const owners = clustersOn([resource], resource.kind, "qualified");
      const other = owners.find((each) => each !== qualifiedName(namespace, name));
      if (other) return `Cluster API made it for ${other}`;
      const isOtherNetwork = resource.kind === "network" && network !== undefined && resource.id !== network;
      return owners.length > 0 && isOtherNetwork ? `this cluster's network is ${network}` : undefined;
    };
  },
  searchFor: ({ namespace, instanceName, cluster, isOpenShift }) => ({
    kind: "cluster",
    id: isOpenShift ? cluster : clusterId(namespace, cluster),
    isOwn: (kind, name) =>
      name.startsWith(instanceName) && ENDINGS.get(kind)?.test(name.slice(instanceName.length)) === true,
  }),
};
