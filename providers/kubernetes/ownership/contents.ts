// What a namespace holds, or the cluster outside any, and who owns whom in it.

import type { Address } from "../../../src/model/index.ts";
import { addTo } from "../../common/collections.ts";
import { type Discovery, resourceNamed } from "../api/discovery.ts";
import { hasReason } from "../api/errors.ts";
import { type ApiResource, groupIn, qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { onlyMetadata } from "../cluster/metadata-lists.ts";
import { OWN_KINDS } from "../objects/resource-names.ts";
import { NAMESPACES, VOLUMES } from "../objects/resource-types.ts";
import { type KubeObject, trimMetadata } from "../objects/shapes.ts";
import { type Member, memberOf } from "./members.ts";
import { isListFailure, type Unlisted } from "./unseen.ts";

export interface Contents {
  /** By address. */
  readonly members: ReadonlyMap<Address, Member>;
  /** By the uid of each of their owners. */
  readonly dependents: ReadonlyMap<string, readonly Member[]>;
  /** Those that are still there. Undefined if one is of a resource that cannot be deleted. */
  ownersOf(dependent: Member): Address[] | undefined;
  readonly unlisted: readonly Unlisted[];
  /** API services that do not answer, so that not even their resources are known. */
  readonly unavailable: readonly { readonly name: string; readonly group: string; readonly reason: string }[];
}

/** In place of a namespace's name: all of them. */
export const EVERY_NAMESPACE = "*";

/** A namespace, EVERY_NAMESPACE, or undefined for what is in none. */
export type Place = string | undefined;

/** The whole cluster. */
export const EVERYWHERE: readonly Place[] = [undefined, EVERY_NAMESPACE];

// Events expire by themselves, and deleting things makes more of them.
const NEVER_LISTED = ["events", "events.events.k8s.io"];

const METADATA = { metadataOnly: true, trim: (object: KubeObject) => trimMetadata(onlyMetadata(object)) };

/** A resource whose definition has just gone has no objects. */
export function unlessUndefined<T>(listing: Promise<readonly T[]>): Promise<readonly T[]> {
  return listing.catch((error: unknown) => {
    if (hasReason(error, "NotFound", "HTTP404")) return [];
    throw error;
  });
}

/** One resource's objects in a namespace, or in the whole cluster. Only their metadata is fetched. */
export function listIn(
  context: KubernetesContext,
  resource: ApiResource,
  namespace: string | undefined,
): Promise<readonly KubeObject[]> {
  // There may be many thousands, and they have been read already.
  if (qualifiedName(resource) === VOLUMES.plural) return context.client.all(context, VOLUMES);
  return context.once(`kubernetes list ${qualifiedName(resource)} ${namespace ?? ""}`, async () => {
    return (await context.client.api.list(resource, { namespace, ...METADATA })).items;
  });
}

/** One resource's objects in the whole cluster. There are none if the cluster does not serve it. */
export async function membersNamed(context: KubernetesContext, discovery: Discovery, name: string): Promise<Member[]> {
  const resource = resourceNamed(discovery, name);
  return resource ? (await listIn(context, resource, undefined)).map((each) => memberOf(context, resource, each)) : [];
}

/** All of the kind `object` that have these labels, in any namespace or none. It throws rather than leave one out. */
export function labelledObjects(context: KubernetesContext, labelSelector = ""): Promise<Member[]> {
  const list = async (resource: ApiResource): Promise<Member[]> => {
    const { items } = await context.client.api.list(resource, { labelSelector, ...METADATA });
    return items.map((object) => memberOf(context, resource, object));
  };
  return context.client.recent(context, `kubernetes labelled ${labelSelector}`, async () => {
    const { namespaced, clusterScoped } = await context.client.discovery(context, { exhaustive: true });
    const wanted = [...namespaced, ...clusterScoped].filter(
      ([name]) => !OWN_KINDS.has(name) && !NEVER_LISTED.includes(name),
    );
    return (await Promise.all(wanted.map(([, resource]) => unlessUndefined(list(resource))))).flat();
  });
}

/** Without a namespace, the cluster-scoped objects. */
export function contentsOf(context: KubernetesContext, namespace: string | undefined): Promise<Contents> {
  return context.client.recent(context, `kubernetes contents ${namespace ?? ""}`, () =>
    listContents(context, namespace),
  );
}

function byOwner(members: readonly Member[]): Map<string, Member[]> {
  const dependents = new Map<string, Member[]>();
  for (const member of members) {
    for (const { uid } of member.object.metadata.ownerReferences ?? []) addTo(dependents, uid, member);
  }
  return dependents;
}

function ownerFinder(
  context: KubernetesContext,
  { namespaced, clusterScoped }: Discovery,
  listed: ReadonlySet<ApiResource>,
  members: readonly Member[],
): Contents["ownersOf"] {
  const living = new Set(members.map(({ object }) => object.metadata.uid));
  const byKind = new Map(
    [...namespaced.values(), ...clusterScoped.values()].map((each) => [`${each.group}/${each.kind}`, each]),
  );
  return ({ object: { metadata } }) => {
    const owners: Address[] = [];
    for (const { apiVersion = "", kind, name, uid } of metadata.ownerReferences ?? []) {
      const resource = byKind.get(`${groupIn(apiVersion)}/${kind}`);
      if (!resource) return undefined;
      if (listed.has(resource) && !living.has(uid)) continue;
      const namespace = namespaced.has(qualifiedName(resource)) ? metadata.namespace : undefined;
      owners.push(memberOf(context, resource, { metadata: { namespace, name, uid } }).address);
    }
    return owners;
  };
}

async function listContents(context: KubernetesContext, namespace: string | undefined): Promise<Contents> {
  const discovery = await context.client.discovery(context, { exhaustive: true });
  const list = async (resource: ApiResource): Promise<readonly KubeObject[]> => {
    if (namespace !== undefined && namespace !== EVERY_NAMESPACE) return listIn(context, resource, namespace);
    // A plan reads the namespaces of its pods and claims in any case.
    if (qualifiedName(resource) === NAMESPACES.plural) return context.client.all(context, NAMESPACES);
    return (await context.client.allIfListed(context, resource)) ?? listIn(context, resource, undefined);
  };
  // A run may itself delete a definition between the discovery and the list.
  return contentsFrom(context, discovery, namespace, (resource) =>
    context.phase === "plan" ? list(resource) : unlessUndefined(list(resource)),
  );
}

/** What `list` gives for each of the resources that a place can hold. */
export async function contentsFrom(
  context: KubernetesContext,
  discovery: Discovery,
  place: Place,
  list: (resource: ApiResource) => Promise<readonly KubeObject[]>,
): Promise<Contents> {
  const served = place === undefined ? discovery.clusterScoped : discovery.namespaced;
  const wanted = [...served].filter(([name]) => !NEVER_LISTED.includes(name));
  const results = await Promise.allSettled(wanted.map(([, resource]) => list(resource)));
  const unlisted: Unlisted[] = [];
  const listed = new Set<ApiResource>();
  const members = wanted.flatMap(([what, resource], index) => {
    const result = results[index];
    if (result?.status === "fulfilled") {
      listed.add(resource);
      return result.value.map((object) => memberOf(context, resource, object));
    }
    if (!isListFailure(result?.reason)) throw result?.reason;
    unlisted.push({ what, error: result?.reason });
    return [];
  });
  return {
    members: new Map(members.map((member) => [member.address, member])),
    dependents: byOwner(members),
    ownersOf: ownerFinder(context, discovery, listed, members),
    unlisted,
    unavailable: discovery.unavailable.map(({ group, version, why }) => ({
      group,
      name: `${version}.${group}`,
      reason: why,
    })),
  };
}
