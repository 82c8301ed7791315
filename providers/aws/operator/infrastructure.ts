// The rules of Cluster API's AWS provider, and of OpenShift's.
import type { Tags } from "../../../src/model/index.ts";
import type { InfrastructureProvider, MachineNames } from "../../common/infrastructure-provider.ts";

const OWNED_BY_CLUSTER_API = "sigs.k8s.io/cluster-api-provider-aws/cluster/";

/** What a Machine's controller puts on its instance at launch. A Machine's own tags cannot replace these. */
function tagsOf({ namespace, name, cluster, isOpenShift }: MachineNames): Tags {
  return isOpenShift
    ? { Name: name, [`kubernetes.io/cluster/${cluster}`]: "owned" }
    : { MachineName: `${namespace}/${name}`, [`${OWNED_BY_CLUSTER_API}${cluster}`]: "owned" };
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
  // The ownership markers hold the cluster's name without its namespace.
  mayBeNamesakes({ kind, id, name }, { instanceIds, vpc, name: cluster }) {
    if (kind === "instance") return instanceIds !== undefined && !instanceIds.has(id) && name !== `${cluster}-bastion`;
    return kind === "eks-cluster" || (kind === "vpc" && id !== vpc);
  },
};
