// A listed object of any resource, and what its metadata shows.

import { type Address, type Finding, protectionOf } from "../../../src/model/index.ts";
import { type ApiResource, qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { GATEWAYS, INGRESSES, NODE_LEASES, OWN_KINDS, SNAPSHOTS } from "../objects/resource-names.ts";
import { idOf, type KubeObject } from "../objects/shapes.ts";
import type { Subject } from "./unseen.ts";

export interface Member extends Subject {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly kind: string;
}

/** Their deletion can destroy data, or something in the cloud. */
export const MAY_DESTROY_MORE = [...OWN_KINDS.keys(), SNAPSHOTS, INGRESSES, GATEWAYS];

export function memberOf(context: KubernetesContext, resource: ApiResource, object: KubeObject): Member {
  const kind = OWN_KINDS.get(qualifiedName(resource)) ?? "object";
  const id = kind === "object" ? `${qualifiedName(resource)}/${idOf(object)}` : idOf(object);
  return { resource, object, kind, id, address: context.address(kind, id) };
}

export function addressesOf(members: readonly Member[]): Address[] {
  return members.map(({ address }) => address);
}

/** The garbage collector spares an object while any of its owners is left. */
export function soleOwnerOf({ metadata: { ownerReferences = [] } }: KubeObject): string | undefined {
  return ownerReferences.length === 1 ? ownerReferences[0]?.uid : undefined;
}

export function isProtected({ kind, object }: Member): boolean {
  return protectionOf({ ...identityOf(kind, object), raw: object }) !== undefined;
}

/** The Lease or the CSINode that a kubelet keeps. It counts as part of the Node's own record, unless it is protected. */
export function isNodeRecord(member: Member): boolean {
  const { resource, object } = member;
  const { name, namespace, ownerReferences = [] } = object.metadata;
  const isKubelets = resource.plural === "leases" ? namespace === NODE_LEASES : resource.plural === "csinodes";
  return (
    isKubelets && ownerReferences.some((owner) => owner.kind === "Node" && owner.name === name) && !isProtected(member)
  );
}

/** A network plugin keeps such an object for every pod and node, so a drain has as many of these as of those. */
export function isOwnedByPodOrNode({ metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ kind }) => kind === "Pod" || kind === "Node") ?? false;
}

export function mayDestroyMore({ resource }: Pick<Member, "resource">): boolean {
  return MAY_DESTROY_MORE.includes(qualifiedName(resource));
}

/** Controllers make and remove these as they go, and they hold no data. */
export function isVolatile({ kind, resource, object }: Member): boolean {
  if (kind === "pod") return true;
  if (mayDestroyMore({ resource }) || hasOwnCleanUp({ resource, object })) return false;
  const owned = object.metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
  return owned || resource.plural === "endpoints" || resource.plural === "leases";
}

export function isWorkload({ group, plural }: ApiResource): boolean {
  return group === "apps" ? plural !== "controllerrevisions" : group === "batch" || plural === "replicationcontrollers";
}

/** A custom resource whose controller acts when it is deleted. */
export function hasOwnCleanUp({ resource: { group }, object }: Pick<Member, "resource" | "object">): boolean {
  return group.includes(".") && !group.endsWith(".k8s.io") && Boolean(object.metadata.finalizers?.length);
}

/** Says what controllers delete with these objects of one resource. */
export type Inspector = (
  members: readonly Member[],
  context: KubernetesContext,
  resource: ApiResource,
) => Promise<Finding[]>;
