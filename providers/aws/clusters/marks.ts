// The tags by which each maker of clusters says that something is a cluster's own.
import type { Resource, TagFilter, Tags } from "../../../src/model/index.ts";
import { CLUSTER_TAG_PREFIX } from "../../common/clusters.ts";

/** EKS puts it on each instance that joins one of its clusters, and nobody else can write it. */
export const JOINED_EKS_TAG = "aws:eks:cluster-name";

export const EKS_TAG = "eks:cluster-name";
export const AUTO_MODE_TAG = "eks:eks-cluster-name";
export const BALANCER_CONTROLLER_TAG = "elbv2.k8s.aws/cluster";
export const CLUSTER_API_TAG_PREFIX = "sigs.k8s.io/cluster-api-provider-aws/cluster/";

/** The cluster's name ends the key, and the value is `owned` or `shared`. */
const KEY_PREFIXES: Readonly<Record<string, string>> = {
  [CLUSTER_TAG_PREFIX]: "Kubernetes",
  [CLUSTER_API_TAG_PREFIX]: "Cluster API",
};

/** The cluster's name is the value. `karpenter.sh/discovery` is not here: it only says what Karpenter may use. */
const KEYS: Readonly<Record<string, string>> = {
  [JOINED_EKS_TAG]: "EKS",
  [EKS_TAG]: "EKS",
  [AUTO_MODE_TAG]: "Karpenter and EKS Auto Mode",
  "alpha.eksctl.io/cluster-name": "eksctl",
  "eksctl.cluster.k8s.io/v1alpha1/cluster-name": "eksctl",
  [BALANCER_CONTROLLER_TAG]: "the load balancer controller",
  "cluster.k8s.amazonaws.com/name": "the VPC CNI",
  KubernetesCluster: "kops",
  openshiftClusterID: "OpenShift",
};

/** As EC2's filters take them. */
export const MARK_KEY_PATTERNS = [...Object.keys(KEY_PREFIXES).map((prefix) => `${prefix}*`), ...Object.keys(KEYS)];

export interface Mark {
  readonly cluster: string;
  readonly key: string;
  readonly value: string;
  readonly maker: string;
}

export function isMarkKey(key: string): boolean {
  return Object.hasOwn(KEYS, key) || Object.keys(KEY_PREFIXES).some((prefix) => key.startsWith(prefix));
}

/** Any one of these may mark something as this cluster's. */
export function marksOf(cluster: string): TagFilter {
  return Object.fromEntries([
    ...Object.keys(KEY_PREFIXES).map((prefix) => [`${prefix}${cluster}`, ["owned"]]),
    ...Object.keys(KEYS).map((key) => [key, [cluster]]),
  ]);
}

/** The marks of ownership among these tags. `shared` outweighs them all: kops puts its own mark on what it shares too. */
export function marksIn(tags: Tags = {}): Mark[] {
  const prefixes = Object.entries(KEY_PREFIXES);
  const marks = Object.entries(tags).flatMap(([key, value]): Mark[] => {
    if (Object.hasOwn(KEYS, key)) return [{ cluster: value, key, value, maker: KEYS[key] ?? "" }];
    const [prefix, maker = ""] = prefixes.find(([each]) => key.startsWith(each)) ?? [];
    return prefix && value === "owned" ? [{ cluster: key.slice(prefix.length), key, value, maker }] : [];
  });
  return marks
    .filter(({ cluster }) => cluster && !prefixes.some(([prefix]) => tags[`${prefix}${cluster}`] === "shared"))
    .sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** Whether EKS, eksctl or Karpenter has marked it. */
export function hasEksMark(tags: Tags | undefined): boolean {
  return marksIn(tags).some(({ maker }) => /eks/i.test(maker));
}

/** These give a cluster a second name: OpenShift's is its uuid, and Cluster API's need not be that of its EKS cluster. */
const MAKERS_OF_SECOND_NAMES = ["OpenShift", "Cluster API"];

/** Another cluster that it may belong to. Tags are copied from one cluster to its successor, so a mark may be stale. */
export function rivalOf(cluster: string, { kind, id, tags }: Resource): string | undefined {
  // The id of a node group or a Fargate profile begins with its cluster's.
  const own = kind.startsWith("eks-") ? [{ cluster: id.replace(/\/.*/, ""), maker: "EKS" }] : [];
  const claims = [...marksIn(tags), ...own];
  const ours = claims.filter((claim) => claim.cluster === cluster).map(({ maker }) => maker);
  const isSecondName = (maker: string): boolean =>
    !ours.includes(maker) && [maker, ...ours].some((each) => MAKERS_OF_SECOND_NAMES.includes(each));
  return claims.find((claim) => claim.cluster !== cluster && !isSecondName(claim.maker))?.cluster;
}
