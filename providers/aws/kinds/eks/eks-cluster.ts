import type { Cluster } from "@aws-sdk/client-eks";
import type { Fact, Finding, Lookup, Resource } from "../../../../src/model/index.ts";
import { addressesOf, idsIn, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { EKS_CLUSTERS, madeByEks } from "../../clusters/eks.ts";
import { AUTO_MODE_TAG } from "../../clusters/marks.ts";
import { podRolesOf, providersOf } from "../../clusters/pod-identities.ts";
import { awsKind } from "../../declaring/kind.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { eks } from "../../services/eks.ts";

const update = eks.action("UpdateClusterConfig", "KeepAndUnlock");

/** Auto Mode's instances and templates say by themselves that they go with their cluster, once they have been found. */
async function withAutoMode({ id, raw }: Resource<Cluster>, context: AwsContext): Promise<Finding> {
  const kinds = raw.computeConfig?.enabled ? ["instance", "launch-template", "load-balancer"] : [];
  const found = await Promise.all(
    kinds.map((kind) => context.lookupTagged(context.address(kind, "*"), { [AUTO_MODE_TAG]: [id] })),
  );
  const address = context.address("eks-cluster", id);
  const factsOf = (each: Lookup): Fact[] => {
    if (each.state === "unknown") {
      const reason = `teardown cannot list what Auto Mode would delete with the cluster: ${each.why}`;
      return [{ type: "blocks", address, code: "unchecked", reason, remedy: "Allow that call, and plan again." }];
    }
    const isBalancer = each.state === "found" && each.resource.kind === "load-balancer";
    return isBalancer ? uses(each.address, address, "Auto Mode deletes its load balancers with the cluster") : [];
  };
  return {
    about: id,
    resources: found.flat().flatMap((each) => (each.state === "found" ? each.resource : [])),
    facts: found.flat().flatMap(factsOf),
  };
}

export const eksCluster = awsKind(eks, EKS_CLUSTERS, {
  name: "eks-cluster",
  plural: "EKS clusters",
  summary: "An EKS cluster, with its node groups, Fargate profiles, add-ons and own security group",
  testedOn: "moto",
  selectedBy: ["tag"],
  // Its interfaces show that it is in a subnet, even if it may not be listed.
  ifUnlisted: "warn",
  searchedInChecks: ["iam-role", "oidc-provider"],
  idInArn: /^cluster\/([^/]+)$/,
  terraform: ["aws_eks_cluster"],
  terraformParts: [
    [
      /^aws_eks_(addon|access_entry|access_policy_association|pod_identity_association|identity_provider_config)$/,
      "cluster_name",
    ],
  ],
  createdAt: ({ createdAt }) => createdAt,
  describe: ({ name, createdAt, status, tags, resourcesVpcConfig }, self, context) => ({
    uid: `${name}@${createdAt?.toISOString()}`,
    name,
    status: status?.toLowerCase(),
    tags,
    facts: madeByEks(addressesOf(context, "security-group", resourcesVpcConfig?.clusterSecurityGroupId), self),
  }),
  refs: {
    "iam-role": runsAs(({ roleArn }) => roleArn),
    subnet: {
      ids: (raw) => raw.resourcesVpcConfig?.subnetIds,
      facts: (self, subnet) => uses(self, subnet, "the cluster's control plane is in this subnet"),
    },
    "security-group": {
      ids: ({ resourcesVpcConfig: own }) => idsIn([...(own?.securityGroupIds ?? []), own?.clusterSecurityGroupId]),
      facts: (self, group) => uses(self, group, "the cluster's control plane is in this security group"),
    },
  },
  foundFrom: { "iam-role": podRolesOf, "oidc-provider": providersOf },
  inspect: (clusters, context) => Promise.all(clusters.map((each) => withAutoMode(each, context))),
  lock: {
    reason: ({ deletionProtection }) => deletionProtection && "it has deletion protection",
    lift: { ...update.goal(({ id }) => ({ name: id, deletionProtection: false })), typicalMs: 20_000 },
  },
  busy: ["creating", "updating", "deleting"],
  delete: {
    ...eks.action("DeleteCluster").goal(({ id }) => ({ name: id })),
    typicalMs: 180_000,
    patienceMs: 3_600_000,
  },
});
