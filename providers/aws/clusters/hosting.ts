// From a Kubernetes cluster's nodes, or from its kubeconfig alone, to `aws:cluster/NAME`.
import type { Instance } from "@aws-sdk/client-ec2";
import type { Cluster } from "@aws-sdk/client-eks";
import type { ApiServer, ClusterClue, ClusterHosting, Resource } from "../../../src/model/index.ts";
import { idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { isRegion } from "../api/regions.ts";
import { hasTerminated, INSTANCES } from "../compute/instances.ts";
import { tagsOf } from "../declaring/kind.ts";
import { enabledRegions } from "../selecting/enabled-regions.ts";
import { EKS_CLUSTERS } from "./eks.ts";
import { recordsOf } from "./external-dns.ts";
import { hasEksMark, marksIn } from "./marks.ts";

const EKS_HOST = /\.([a-z0-9-]+)\.eks\.amazonaws\.com(?:\.cn)?$|\.eks-cluster\.([a-z0-9-]+)\.api\./;
/** How `aws eks update-kubeconfig` and eksctl name the entries that they write. */
const ARN = /^arn:[a-z-]+:eks:([a-z0-9-]+):(\d{12}):cluster\/(.+)$/;
const EKSCTL = /^(.+)\.([a-z0-9-]+)\.eksctl\.io$/;

const hostOf = (url = ""): string | undefined => (URL.canParse(url) ? new URL(url).host : undefined);

function certificatesIn(pem: string): string[] {
  return pem.replace(/\s/g, "").match(/(?<=BEGINCERTIFICATE-----)[^-]+/g) ?? [];
}

function locate({ url, name: entry = "" }: ApiServer): ClusterClue | undefined {
  const hosted = EKS_HOST.exec(new URL(url).hostname)?.slice(1).find(Boolean);
  const [, arnRegion, account, arnName] = ARN.exec(entry) ?? [];
  const [, eksctlName, eksctlRegion] = EKSCTL.exec(entry) ?? [];
  const scope = hosted ?? arnRegion ?? eksctlRegion;
  if (!scope || !isRegion(scope)) return undefined;
  const isOwnUrl = hosted !== undefined;
  return arnRegion === scope ? { scope, name: arnName, account, isOwnUrl } : { scope, name: eksctlName, isOwnUrl };
}

/** One cluster may go by two names, as OpenShift's does by its uuid. Kubernetes' own mark has the one that finds most. */
function ownersOf({ tags }: Resource): string[] {
  const marks = marksIn(tags);
  const own = marks.filter(({ maker }) => maker === "Kubernetes");
  return idsIn((own.length > 0 ? own : marks).map(({ cluster }) => cluster));
}

export const clusters: ClusterHosting<AwsContext> = {
  kind: "cluster",
  markedKinds: ["vpc", "security-group", "instance"],
  ownersOf: async (machines) => machines.map(ownersOf),
  locate,
  recordsOf,

  // A proxy or a tunnel changes the URL, but not the authority that the cluster publishes.
  isAnothers({ raw }, { url }, authority) {
    const { endpoint, status, certificateAuthority } = raw as Cluster;
    if (hostOf(endpoint) === hostOf(url)) return false;
    if (status === "CREATING" || status === "FAILED") return true;
    const own = certificatesIn(Buffer.from(certificateAuthority?.data ?? "", "base64").toString());
    return own.length > 0 && !certificatesIn(authority).some((each) => own.includes(each));
  },

  async servedAt({ url }, context) {
    return (await EKS_CLUSTERS.all(context)).find(({ endpoint }) => hostOf(endpoint) === hostOf(url))?.name;
  },

  networkOf({ kind, raw }) {
    if (kind === "eks-cluster") return (raw as Cluster).resourcesVpcConfig?.vpcId;
    return kind === "instance" ? (raw as Instance).VpcId : undefined;
  },

  shouldBeNode: ({ kind, status, tags = {} }, isManaged) =>
    kind === "instance" &&
    !(isManaged && hasEksMark(tags)) &&
    status === "running" &&
    !("k8s.io/role/bastion" in tags) &&
    tags["sigs.k8s.io/cluster-api-provider-aws/role"] !== "bastion",

  // EC2 lists a terminated instance for about an hour.
  async remembered(filter, context) {
    return (await INSTANCES.byTags(filter, context)).filter(hasTerminated).map(({ Tags }) => tagsOf(Tags));
  },

  otherScopes: async (context) => (await enabledRegions(context)).filter((region) => region !== context.scope),
};
