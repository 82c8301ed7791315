// The rules of Cluster API's AWS provider, and of OpenShift's.
import type { InfrastructureProvider } from "../../common/infrastructure-provider.ts";

export const awsInfrastructure: InfrastructureProvider = {
  kinds: ["AWSMachine", "AWSCluster", "AWSMachineProviderConfig"],
  openShiftSecret: "credentialsSecret",
  isRegional: true,
  placementOf({ identityRef, region, network }) {
    const { kind = "AWSClusterControllerIdentity", name = "default" } = identityRef ?? {};
    return { region, vpc: network?.vpc?.id, identity: { kind, name } };
  },
  clusterId: (_namespace, name) => name,
  searchFor({ namespace, name, instanceName, cluster, isOpenShift }) {
    const tags = isOpenShift
      ? { Name: instanceName, [`kubernetes.io/cluster/${cluster}`]: "owned" }
      : { MachineName: `${namespace}/${name}`, [`sigs.k8s.io/cluster-api-provider-aws/cluster/${cluster}`]: "owned" };
    return { kind: "instance", tags, isOwn: (kind) => kind === "instance" };
  },
  // The ownership markers hold the cluster's name without its namespace.
  mayBeNamesakes({ kind, id, name }, { instanceIds, vpc, name: cluster }) {
    if (kind === "instance") return instanceIds !== undefined && !instanceIds.has(id) && name !== `${cluster}-bastion`;
    return kind === "eks-cluster" || (kind === "vpc" && id !== vpc);
  },
};
