// The rules of Cluster API's AWS provider, and of OpenShift's.
import type { Tags } from "../../../src/model/index.ts";
import { CLUSTER_TAG_PREFIX } from "../../common/clusters.ts";
import type { Doomed, InfrastructureProvider, MachineNames } from "../../common/infrastructure-provider.ts";
import { CLUSTER_API_TAG_PREFIX, marksIn } from "../clusters/marks.ts";

/** What a Machine's controller puts on its instance at launch. A Machine's own tags cannot replace these. */
function tagsOf({ namespace, name, cluster, isOpenShift }: MachineNames): Tags {
  return isOpenShift
    ? { Name: name, [`${CLUSTER_TAG_PREFIX}${cluster}`]: "owned" }
    : { MachineName: `${namespace}/${name}`, [`${CLUSTER_API_TAG_PREFIX}${cluster}`]: "owned" };
}

export const awsInfrastructure: InfrastructureProvider = {
  kinds: ["AWSMachine", "AWSCluster", "AWSMachineProviderConfig"],
  openShiftSecret: "credentialsSecret",
  isRegional: true,
  placementOf({ identityRef, region, network, eksClusterName }) {
    const { kind = "AWSClusterControllerIdentity", name = "default" } = identityRef ?? {};
    return { region, vpc: network?.vpc?.id, managedName: eksClusterName, identity: { kind, name } };
  },
  clusterId: (_namespace, name) => name,
  readEvidence: (id, read) => read("instance", [id]),
  doubtAbout({ tags = {} }, _evidence, machine) {
    const [key, value] = Object.entries(tagsOf(machine)).find(([each, wanted]) => tags[each] !== wanted) ?? [];
    return key && `it does not have the tag ${key}=${value}`;
  },
  searchFor: (machine) => ({ kind: "instance", tags: tagsOf(machine), isOwn: (kind) => kind === "instance" }),
  managedControlPlane: { kind: "AWSManagedControlPlane", ownKinds: ["oidc-provider"] },
  // The ownership markers hold the cluster's name without its namespace.
  findNamesakes(resources, { namespace, name, managedName, vpc, nodeIds }) {
    const isMadeForIt = ({ tags = {} }: Doomed): boolean =>
      tags.MachineName
        ? tags.MachineName.startsWith(`${namespace}/`)
        : tags[`${CLUSTER_API_TAG_PREFIX}${name}`] === "owned" ||
          marksIn(tags).some(({ cluster }) => cluster === managedName);
    // Another tool may add nodes, as Karpenter does. But whoever writes the kubeconfig can say that anything is a node.
    const areNodesOwn = resources.some((each) => nodeIds.has(each.id) && isMadeForIt(each));
    return resources.find((each) => {
      const { kind, id, tags } = each;
      if (kind === "instance") return !isMadeForIt(each) && !(areNodesOwn && nodeIds.has(id) && !tags?.MachineName);
      return (kind === "eks-cluster" && id !== managedName) || (kind === "vpc" && id !== vpc);
    });
  },
};
