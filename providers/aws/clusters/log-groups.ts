// No tag is on the log groups of EKS and Container Insights, but AWS makes their names from the cluster's.
const INSIGHTS = ["application", "dataplane", "host", "performance", "prometheus"];

/** Container Insights serves any cluster, so only these show that a cluster was one of EKS. */
export const EKS_LOGS_PREFIX = "/aws/eks/";

export function logGroupsOf(cluster: string): string[] {
  return [
    `${EKS_LOGS_PREFIX}${cluster}/cluster`,
    ...INSIGHTS.map((each) => `/aws/containerinsights/${cluster}/${each}`),
  ];
}
