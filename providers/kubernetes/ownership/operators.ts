// What is known of the operators that finalize custom resources. The API never says what a finalizer will delete.

import { type Address, applyCommand, type Blocks, command, type Fact, type Options } from "../../../src/model/index.ts";
import { isInDomain } from "../../common/domains.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { addOnFinalizersOf } from "../finalizers/names.ts";
import { CLUSTER_API } from "../objects/resource-names.ts";
import { isDeleting } from "../objects/shapes.ts";
import { contentsOf } from "./contents.ts";
import { makersOf } from "./lineage.ts";
import { hasOwnCleanUp, isOwnedByPodOrNode, type Member } from "./members.ts";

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

/** Their finalizers delete nothing but the operator's own records. */
const HARMLESS = [
  "cert-manager.io",
  "cilium.io",
  "gatekeeper.sh",
  "keda.sh",
  "kyverno.io",
  "monitoring.coreos.com",
  "projectcalico.org",
];

/** They keep nothing outside the cluster, except what they deploy to another cluster, which is meant to stay. */
const SELF_CONTAINED = [
  ...HARMLESS,
  "argoproj.io",
  "fluxcd.controlplane.io",
  "istio.io",
  "longhorn.io",
  "openshift.io",
  "operators.coreos.com",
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

/** Why the request must name it, unless a flag has given consent. `top` is the object to name. */
function objectionTo(
  member: Member,
  options: Options,
): ((top: Address) => Pick<Blocks, "reason" | "remedy" | "unseen">) | undefined {
  const { id, resource } = member;
  // `free` takes no such target, and no word that selects.
  const isFreeing = options.action === "free";
  const asking = (top: Address): string => (isFreeing ? `first run ${applyCommand(top)}` : `name ${top} too`);
  if (isProvisioned(member)) {
    const include = isIn([CLUSTER_API], resource.group) ? "machines" : "data";
    if (options.include.includes(include)) return undefined;
    return (top) => ({
      reason: `the controller of ${id} would destroy what that object stands for outside the cluster, such as a database or a bucket, and teardown cannot see what that is`,
      remedy: `If that is meant to be destroyed, ${asking(top)}${isFreeing ? "" : `, or add --include ${include}`}. To save it, first set the object's deletion policy to retain it.`,
    });
  }
  // Whoever drops a finalizer has looked at its controller, and says that it is gone.
  const finalizers = addOnFinalizersOf(member).filter((name) => !options.dropFinalizers.includes(name));
  const isHarmless = finalizers.length === 0 || !mayDestroyUnseen(member) || isIn(HARMLESS, resource.group);
  if (isHarmless || options.hidden || options.include.includes("data")) return undefined;
  return (top) => ({
    reason: `${id} has the finalizer ${finalizers.join(", ")}, so its operator may delete things that this plan cannot show, such as backups or objects in other namespaces`,
    remedy: `If the operator should clean up, ${asking(top)}, or add --include hidden. If the operator is gone for good, add ${command(...finalizers.flatMap((name) => ["--drop-finalizer", name]))}.`,
    unseen: true,
  });
}

/** Its operator may destroy a database, so it is deleted only if the request names its topmost owner, or it alone. */
export async function cleanUpBlockers(member: Member, context: KubernetesContext): Promise<Fact[]> {
  const { address, object } = member;
  const objection = isDeleting(object) ? undefined : objectionTo(member, context.options);
  if (!objection) return [];
  const isAttendant = isOwnedByPodOrNode(object);
  const [{ address: top } = member] = isAttendant
    ? []
    : makersOf(member, await contentsOf(context, object.metadata.namespace));
  const blocker = { type: "blocks", code: "controller-cleans-up", unlessNamed: true, ...objection(top) } as const;
  const alone: Fact[] = top === address ? [] : [{ ...blocker, address, heldBy: top, unlessHolderGoes: true }];
  return [{ ...blocker, address: top }, ...alone];
}
