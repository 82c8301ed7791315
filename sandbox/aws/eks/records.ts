import type { EKS } from "@aws-sdk/client-eks";
import { randomUuid } from "../../core/random.ts";
import type { Refusal } from "../errors.ts";
import { optional, type PlainKind, type PlainRecord, type Reference } from "../plain/kind.ts";
import type { Region } from "../region.ts";

export const CLUSTER = {
  role: optional(),
  /** It has an interface in each. */
  subnets: [] as string[],
  /** Its security groups, beside the one that it makes. */
  groups: [] as string[],
  /** The group that it writes to, if its logging is on. EKS names it `/aws/eks/<name>/cluster`. */
  logGroup: optional(),
  /** Karpenter runs in it. */
  karpenter: false,
  /** The roles that its pod identity associations name. */
  podRoles: [] as string[],
  /** The tags of its access entries, by principal. */
  accessEntries: {} as Record<string, Record<string, string>>,
  addons: [] as { name: string; role?: string; tags?: Record<string, string> }[],
  status: "ACTIVE",
  /** These are set when it is made. The issuer has no scheme, and so is the name of its OIDC provider. */
  ownGroup: "",
  issuer: "",
  host: "",
  /** As PEM. */
  authority: "",
};

export type Cluster = PlainRecord<typeof CLUSTER>;

export const clusterNamed = (region: Region, name: string | undefined): Cluster | undefined =>
  region.tableFor<Cluster>("eks-cluster").get(name);

export const inUse = (message: string): Refusal => ["ResourceInUseException", message, 409];

export const EKS_TAGS: PlainKind<EKS, object>["tags"] = {
  read: "ListTagsForResource",
  reply: ({ tags }) => ({ tags }),
  write: ["TagResource", "UntagResource"],
  added: "tags",
  removed: "tagKeys",
};

export const COMPUTE = { cluster: "", role: optional(), subnets: [] as string[], status: "ACTIVE" };

/** What a node group or a Fargate profile points at. */
export function computeRefs(noun: string): Reference<keyof typeof COMPUTE>[] {
  return [
    { field: "cluster", to: ["eks-cluster"], refuses: { DeleteCluster: inUse(`Cluster has ${noun} attached`) } },
    { field: "role", to: ["iam-role"], breaks: true },
    { field: "subnets", to: ["subnet"] },
  ];
}

/** The part of their rows that names them. */
export function inCluster(type: "nodegroup" | "fargateprofile"): Pick<
  PlainKind<EKS, typeof COMPUTE>,
  "arnPrefix" | "idPattern" | "within" | "notFound" | "taken"
> & {
  arn(record: PlainRecord, prefix: string, region: Region): string;
  guard(records: { readonly region: Region }, input: { readonly clusterName?: unknown }): void;
} {
  return {
    arnPrefix: `arn:aws:eks:{region}:{account}:${type}/`,
    arn: ({ id }, prefix, { world }) => `${prefix}${id}/${randomUuid(world.random)}`,
    idPattern: new RegExp(`:${type}/(.+)/[^/]+$`),
    within: { field: "cluster", parameter: "clusterName" },
    notFound: ["ResourceNotFoundException", `No ${type} found for name: {id}.`, 404],
    taken: inUse(`A ${type} already exists with name {id}`),
    guard({ region }, { clusterName }) {
      if (clusterName) region.tableFor("eks-cluster").need(String(clusterName));
    },
  };
}
