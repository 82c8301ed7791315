import type { FargateProfile } from "@aws-sdk/client-eks";
import type { Finding, Resource } from "../../../../src/model/index.ts";
import { addressesOf, goesBefore, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { EKS_CLUSTERS, FARGATE_PROFILES, inCluster, whyNotInCluster } from "../../clusters/eks.ts";
import { awsKind } from "../../declaring/kind.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { eks } from "../../services/eks.ts";

/** One that is already on its way comes first. */
const turnOf = ({ status, fargateProfileName }: FargateProfile): string =>
  `${status === "DELETING" ? 0 : 1} ${fargateProfileName}`;

async function inTurn({ kind, id, raw }: Resource<FargateProfile>, context: AwsContext): Promise<Finding> {
  const siblings = await FARGATE_PROFILES.of([raw.clusterName ?? ""], context);
  const earlier = siblings.filter((each) => turnOf(each) < turnOf(raw)).map(FARGATE_PROFILES.id);
  const reason = "EKS deletes one Fargate profile of a cluster at a time";
  return { about: id, facts: goesBefore(addressesOf(context, kind, earlier), context.address(kind, id), reason) };
}

/** A profile with no pod has no interface to show it. It is in its cluster's VPC. */
async function near(subnets: readonly Resource<{ VpcId?: string }>[], context: AwsContext): Promise<FargateProfile[]> {
  const vpcIds = new Set(subnets.map(({ raw }) => raw.VpcId));
  const clusters = (await EKS_CLUSTERS.all(context)).filter((each) => vpcIds.has(each.resourcesVpcConfig?.vpcId));
  return FARGATE_PROFILES.of(clusters.map(EKS_CLUSTERS.id), context);
}

export const eksFargateProfile = awsKind(eks, FARGATE_PROFILES, {
  name: "eks-fargate-profile",
  plural: "Fargate profiles",
  summary: "An EKS Fargate profile, with its pods",
  testedOn: "moto",
  selectedBy: ["tag"],
  idInArn: /^fargateprofile\/([^/]+\/[^/]+)/,
  terraform: { aws_eks_fargate_profile: (read) => [read("cluster_name"), read("fargate_profile_name")] },
  whyNoSuchId: whyNotInCluster,
  createdAt: ({ createdAt }) => createdAt,
  describe: ({ fargateProfileArn: uid, fargateProfileName: name, status, tags }) => ({
    uid,
    name,
    status: status?.toLowerCase(),
    tags,
  }),
  refs: {
    "eks-cluster": inCluster(FARGATE_PROFILES),
    "iam-role": runsAs(({ podExecutionRoleArn }) => podExecutionRoleArn),
    subnet: {
      ids: ({ subnets }) => subnets,
      facts: (self, subnet) => uses(self, subnet, "the profile runs pods in this subnet"),
      search: near,
      ifUnlisted: "warn",
    },
  },
  inspect: (profiles, context) =>
    Promise.all((context.phase === "plan" ? profiles : []).map((each) => inTurn(each, context))),
  busy: ["creating", "deleting"],
  delete: {
    ...eks
      .action("DeleteFargateProfile")
      .goal<FargateProfile>(({ raw: { clusterName, fargateProfileName } }) => ({ clusterName, fargateProfileName })),
    typicalMs: 120_000,
    patienceMs: 1_800_000,
  },
});
