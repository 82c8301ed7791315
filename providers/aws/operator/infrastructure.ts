// The rules of Cluster API's AWS provider, and of OpenShift's.
import type { Instance } from "@aws-sdk/client-ec2";
import type { Resource, Tags } from "../../../src/model/index.ts";
import { CLUSTER_TAG_PREFIX } from "../../common/clusters.ts";
import type { InfrastructureProvider, MachineNames } from "../../common/infrastructure-provider.ts";
import { CLUSTER_API_TAG_PREFIX, marksIn } from "../clusters/marks.ts";

const ownedBy = (cluster: string): Tags => ({ [`${CLUSTER_API_TAG_PREFIX}${cluster}`]: "owned" });
const isOwnedBy = (cluster: string, { tags }: Resource): boolean =>
  tags?.[`${CLUSTER_API_TAG_PREFIX}${cluster}`] === "owned";
const vpcOf = ({ raw }: Resource): string | undefined => (raw as Pick<Instance, "VpcId">).VpcId;

function machineNameOf({ tags }: Resource, namespace: string | undefined): string | undefined {
  const [its, name] = tags?.MachineName?.split("/") ?? [];
  return its === namespace ? name : undefined;
}

/** What a Machine's controller puts on its instance at launch. A Machine's own tags cannot replace these. */
function tagsOf({ namespace, name, cluster, isOpenShift }: MachineNames): Tags {
  return isOpenShift
    ? { Name: name, [`${CLUSTER_TAG_PREFIX}${cluster}`]: "owned" }
    : { MachineName: `${namespace}/${name}`, ...ownedBy(cluster) };
}

export const awsInfrastructure: InfrastructureProvider = {
  kinds: ["AWSMachine", "AWSCluster", "AWSMachineProviderConfig"],
  openShiftSecret: "credentialsSecret",
  isRegional: true,
  placementOf({ identityRef, region, network, eksClusterName }, { networkStatus }) {
    const { kind = "AWSClusterControllerIdentity", name = "default" } = identityRef ?? {};
    const groups = Object.values(networkStatus?.securityGroups ?? {}).flatMap(({ id }) => id ?? []);
    return { region, network: network?.vpc?.id, groups, managedName: eksClusterName, identity: { kind, name } };
  },
  clusterIds: (_namespace, name) => [name],
  instanceKind: "instance",
  recordKinds: ["AWSMachine"],
  choosesNetwork: ({ subnet, networkInterfaces = [] }) => subnet !== undefined || networkInterfaces.length > 0,
  networksOf: (resource) => [vpcOf(resource) ?? []].flat(),
  // The launch time is that of the last start, but the root volume has been attached since the first.
  creationOf({ raw, createdAt = Number.POSITIVE_INFINITY }) {
    const { BlockDeviceMappings = [], RootDeviceName } = raw as Instance;
    const attached = BlockDeviceMappings.find(({ DeviceName }) => DeviceName === RootDeviceName)?.Ebs?.AttachTime;
    return attached && Math.min(createdAt, new Date(attached).getTime());
  },
  machineNameOf,
  readEvidence: (id, read) => read("instance", [id]),
  doubtAbout({ tags = {} }, _evidence, machine) {
    const [key, value] = Object.entries(tagsOf(machine)).find(([each, wanted]) => tags[each] !== wanted) ?? [];
    return key && `it does not have the tag ${key}=${value}`;
  },
  searchFor: (machine) => ({
    kind: "instance",
    tags: tagsOf(machine),
    clusterTags: ownedBy(machine.cluster),
    isOwn: (kind) => kind === "instance",
  }),
  managedControlPlane: { kind: "AWSManagedControlPlane", cloudKind: "eks-cluster", ownKinds: ["oidc-provider"] },
  async readLandmarks({ name, managedName, network, groups = [] }, read) {
    const recorded = await Promise.all([read("vpc", network ? [network] : []), read("security-group", groups)]);
    const isOwn = ({ tags }: Resource): boolean =>
      marksIn(tags).some(({ cluster }) => cluster === name || cluster === managedName);
    return recorded.flat().filter(isOwn);
  },
  tellingKinds: ["security-group", "eks-cluster"],
  // The ownership markers hold the cluster's name without its namespace.
  namesakeCheck(resources, { namespace, name, managedName, network, nodeIds, poolNames }) {
    const doubtOfMaker = (instance: Resource): string | undefined => {
      const { tags = {} } = instance;
      if (tags.MachineName)
        return machineNameOf(instance, namespace) ? undefined : `it was made for the Machine ${tags.MachineName}`;
      if (marksIn(tags).some(({ cluster }) => cluster === managedName)) return undefined;
      if (!isOwnedBy(name, instance)) return "neither Cluster API nor EKS made it, and it is not known to be a node";
      // A MachinePool's group has the name of its AWSMachinePool.
      const group = tags["aws:autoscaling:groupName"];
      return group && !poolNames.includes(group)
        ? `no MachinePool here has its Auto Scaling group ${group}`
        : undefined;
    };
    // Another tool may add nodes, as Karpenter does. But whoever writes the kubeconfig can say that anything is a node.
    const areNodesOwn = resources.some((each) => nodeIds.has(each.id) && !doubtOfMaker(each));
    const ownVpc = network ? `this cluster's VPC is ${network}` : "this cluster records no VPC";
    return (resource) => {
      const { kind, id, tags } = resource;
      if (kind === "instance")
        return areNodesOwn && nodeIds.has(id) && !tags?.MachineName ? undefined : doubtOfMaker(resource);
      // Cluster API makes its groups in the cluster's VPC, and before any instance.
      if (kind === "security-group" && isOwnedBy(name, resource) && network && vpcOf(resource) !== network)
        return `it is in ${vpcOf(resource)}, and ${ownVpc}`;
      if (kind === "eks-cluster" && id !== managedName) return "it is not this cluster's control plane";
      return kind === "vpc" && id !== network ? ownVpc : undefined;
    };
  },
};
