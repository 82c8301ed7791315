// What is known of the operators that finalize custom resources. The API never says what a finalizer will delete.

import type { Fact } from "../../../src/model/index.ts";
import { isInDomain } from "../../common/domains.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { isDeleting } from "../objects/shapes.ts";
import { contentsOf } from "./contents.ts";
import { makersOf } from "./lineage.ts";
import { hasOwnCleanUp, type Member } from "./members.ts";

const CLUSTER_API = "cluster.x-k8s.io";

/** Their objects stand for a cloud's databases and buckets, or for other clusters. */
const PROVISIONERS = [
  "app.terraform.io",
  "azure.com",
  CLUSTER_API,
  "cnrm.cloud.google.com",
  "crossplane.io",
  "hive.openshift.io",
  "hypershift.openshift.io",
  "infra.contrib.fluxcd.io",
  "k-orc.cloud",
  "pulumi.com",
  "services.k8s.aws",
  "upbound.io",
];

/** What their controllers make in the cloud has the cluster's ownership markers, and so is in its plan. */
const MARKING = ["elbv2.k8s.aws", "karpenter.k8s.aws", "karpenter.sh", "vpcresources.k8s.aws"];

/** They keep nothing outside the cluster, except what they deploy to another cluster, which is meant to stay. */
const SELF_CONTAINED = [
  "argoproj.io",
  "cert-manager.io",
  "cilium.io",
  "fluxcd.controlplane.io",
  "gatekeeper.sh",
  "istio.io",
  "keda.sh",
  "kyverno.io",
  "longhorn.io",
  "monitoring.coreos.com",
  "openshift.io",
  "operators.coreos.com",
  "projectcalico.org",
  "tigera.io",
  "toolkit.fluxcd.io",
];

function isIn(domains: readonly string[], name: string): boolean {
  return domains.some((domain) => isInDomain(name, domain));
}

/** A Crossplane claim has an API group of its author's choosing, so only its finalizer shows what it is. */
export function isProvisioned(member: Member): boolean {
  const finalizers = member.object.metadata.finalizers ?? [];
  const names = [member.resource.group, ...finalizers.map((each) => each.split("/")[0] ?? "")];
  return hasOwnCleanUp(member) && names.some((name) => isIn(PROVISIONERS, name));
}

/** Deleting it may destroy something that no plan shows. */
export function mayDestroyUnseen(member: Member): boolean {
  // An ArgoCD object is the installation itself, and owns none of its Applications.
  const isArgo = qualifiedName(member.resource) === "argocds.argoproj.io";
  return hasOwnCleanUp(member) && !isArgo && !isIn(MARKING, member.resource.group);
}

/** If its cluster is deleted around it, something outside the cluster may stay. */
export function mayLeaveSomething(member: Member): boolean {
  return isProvisioned(member) || (mayDestroyUnseen(member) && !isIn(SELF_CONTAINED, member.resource.group));
}

/** A provisioner's object may be a database, so it is deleted only if the request names its topmost owner, or it alone. */
export async function provisionedFacts(member: Member, context: KubernetesContext): Promise<Fact[]> {
  const { address, id, resource, object } = member;
  const include = isIn([CLUSTER_API], resource.group) ? "machines" : "data";
  if (!isProvisioned(member) || isDeleting(object) || context.options.include.includes(include)) return [];
  const [{ address: top } = member] = makersOf(member, await contentsOf(context, object.metadata.namespace));
  const blocker = {
    type: "blocks",
    code: "controller-cleans-up",
    reason: `the controller of ${id} would destroy what that object stands for outside the cluster, such as a database or a bucket, and teardown cannot see what that is`,
    remedy: `If that is meant to be destroyed, name ${top} too, or add --include ${include}. To save it, first set the object's deletion policy to retain it.`,
    unlessNamed: true,
  } as const;
  const alone: Fact[] = top === address ? [] : [{ ...blocker, address, heldBy: top, unlessHolderGoes: true }];
  return [{ ...blocker, address: top }, ...alone];
}
