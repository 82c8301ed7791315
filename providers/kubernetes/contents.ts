// What a namespace holds, or the cluster outside any, and who owns whom in it.
import { type Address, type Fact, messageOf, type Part, type Resource } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import { type ApiResource, qualifiedName } from "./api/paths.ts";
import type { Look } from "./cluster.ts";
import { idOf, type KubeObject } from "./objects.ts";
import { mayListEverything } from "./permissions.ts";
import { partOfNamespace } from "./resources.ts";
import { VOLUMES } from "./types.ts";
import { isListFailure, type Subject, type Unlisted, unseenBlocker } from "./unseen.ts";
import { trimMetadata } from "./view.ts";

export interface Member extends Subject {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly kind: string;
}

export interface Contents {
  /** By address. */
  readonly members: ReadonlyMap<Address, Member>;
  /** By the uid of their only owner. */
  readonly dependents: ReadonlyMap<string | undefined, readonly Member[]>;
  readonly unlisted: readonly Unlisted[];
  /** API services that do not answer, so that not even their resources are known. */
  readonly unavailable: readonly { readonly what: string; readonly reason: string }[];
  /** Only some resources were asked for. */
  readonly isPartial: boolean;
}

export const SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io";
export const CONTENTS = "volumesnapshotcontents.snapshot.storage.k8s.io";
export const DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io";
export const INGRESSES = "ingresses.networking.k8s.io";
export const GATEWAYS = "gateways.gateway.networking.k8s.io";

/** The resources that have a kind of their own. All others are of the kind `object`. */
export const OWN_KINDS: ReadonlyMap<string, string> = new Map([
  ["pods", "pod"],
  ["persistentvolumeclaims", "pvc"],
  ["services", "service"],
  ["persistentvolumes", "pv"],
  ["namespaces", "namespace"],
  ["nodes", "node"],
  ["volumeattachments.storage.k8s.io", "volumeattachment"],
  [CONTENTS, "volumesnapshotcontent"],
]);
/** Cluster-scoped objects that make the API server call a Service. */
const CALLERS = [
  "validatingwebhookconfigurations.admissionregistration.k8s.io",
  "mutatingwebhookconfigurations.admissionregistration.k8s.io",
  "apiservices.apiregistration.k8s.io",
  DEFINITIONS,
];
/** Their deletion can destroy data, or something in the cloud. */
const WEIGHTY = [...OWN_KINDS.keys(), SNAPSHOTS, INGRESSES, GATEWAYS];
/** Where dependents are looked for when the user may not list everything. The shipped role may list these. */
const LIKELY_DEPENDENTS = [...WEIGHTY, ...CALLERS, "endpoints", "endpointslices.discovery.k8s.io"];
// Events expire by themselves, and deleting things makes more of them. The rest are many, and belong to nodes.
const NEVER_LISTED = [
  "events",
  "events.events.k8s.io",
  "nodes",
  "csinodes.storage.k8s.io",
  "volumeattachments.storage.k8s.io",
];

/** The garbage collector spares an object while any of its owners is left. */
export function soleOwnerOf({ metadata: { ownerReferences = [] } }: KubeObject): string | undefined {
  return ownerReferences.length === 1 ? ownerReferences[0]?.uid : undefined;
}

export function memberOf(look: Look, resource: ApiResource, object: KubeObject): Member {
  const kind = OWN_KINDS.get(qualifiedName(resource)) ?? "object";
  const id = kind === "object" ? `${qualifiedName(resource)}/${idOf(object)}` : idOf(object);
  return { resource, object, kind, id, address: look.address(kind, id) };
}

/** One resource's objects in a namespace, or in the whole cluster. Only their metadata is fetched. */
export function listIn(
  look: Look,
  resource: ApiResource,
  namespace: string | undefined,
): Promise<readonly KubeObject[]> {
  // There may be many thousands, and they have been read already.
  if (qualifiedName(resource) === VOLUMES.plural) return look.client.all(look, VOLUMES);
  return look.once(`kubernetes list ${qualifiedName(resource)} ${namespace ?? ""}`, async () => {
    const trim = ({ metadata }: KubeObject): KubeObject => trimMetadata({ metadata });
    return (await look.client.api.list(resource, { namespace, metadataOnly: true, trim })).items;
  });
}

/** Without a namespace, the cluster-scoped objects. `only` names the resources to list. Default: all. */
export function contentsOf(look: Look, namespace: string | undefined, only?: readonly string[]): Promise<Contents> {
  const key = `kubernetes contents ${namespace ?? ""} ${only}`;
  return look.client.recent(look, key, () => listContents(look, namespace, only));
}

/** Where to look for what an object owns: everything if the user may list it all, and else the likely resources. */
export async function searchableIn(look: Look, namespace: string | undefined): Promise<Contents> {
  return contentsOf(look, namespace, (await mayListEverything(look, namespace)) ? undefined : LIKELY_DEPENDENTS);
}

async function listContents(
  look: Look,
  namespace: string | undefined,
  only: readonly string[] | undefined,
): Promise<Contents> {
  const discovery = await look.client.discovery(look, { exhaustive: !only });
  const served = namespace === undefined ? discovery.clusterScoped : discovery.namespaced;
  const wanted = [...served].filter(([name]) => !NEVER_LISTED.includes(name) && (only?.includes(name) ?? true));
  const listed = await Promise.allSettled(wanted.map(([, resource]) => listIn(look, resource, namespace)));
  const unlisted: Unlisted[] = [];
  const members = wanted.flatMap(([what, resource], index) => {
    const result = listed[index];
    if (result?.status === "fulfilled") return result.value.map((object) => memberOf(look, resource, object));
    if (!isListFailure(result?.reason)) throw result?.reason;
    unlisted.push({ what, error: result?.reason });
    return [];
  });
  const dependents = groupBy(members, ({ object }) => soleOwnerOf(object));
  return {
    members: new Map(members.map((member) => [member.address, member])),
    dependents,
    unlisted,
    unavailable: discovery.unavailable.map(({ group, version, why }) => ({
      what: `the API service ${version}.${group}`,
      reason: why,
    })),
    isPartial: only !== undefined,
  };
}

export function isWeighty({ resource }: Pick<Member, "resource">): boolean {
  return WEIGHTY.includes(qualifiedName(resource));
}

/** Controllers make and remove these as they go, and they hold no data. */
function isVolatile({ kind, resource, object }: Member): boolean {
  if (kind === "pod") return true;
  if (isWeighty({ resource }) || hasOwnCleanUp({ resource, object })) return false;
  const owned = object.metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
  return owned || resource.plural === "endpoints" || resource.plural === "leases";
}

/** Whether it is deleted ahead of its namespace: what makes pods, what refuses evictions, and what may take time. */
function goesFirst({ resource, object: { metadata } }: Member): boolean {
  if (isWeighty({ resource }) || metadata.finalizers?.length) return true;
  return isWorkload(resource) || resource.plural === "poddisruptionbudgets";
}

export function isWorkload({ group, plural }: ApiResource): boolean {
  return group === "apps" ? plural !== "controllerrevisions" : group === "batch" || plural === "replicationcontrollers";
}

/** A custom resource whose controller acts when it is deleted. */
export function hasOwnCleanUp({ resource: { group }, object }: Pick<Member, "resource" | "object">): boolean {
  return group.includes(".") && !group.endsWith(".k8s.io") && Boolean(object.metadata.finalizers?.length);
}

export function placeFact(look: Look, member: Member, { dependents }: Contents): Part {
  const part = { ...partOfNamespace(look, member.address, member.object.metadata), volatile: isVolatile(member) };
  const isOwner = dependents.has(member.object.metadata.uid);
  if (isOwner || goesFirst(member)) return part;
  return { ...part, when: "after", implicit: true, reason: "it goes with its namespace" };
}

export function collectedFact(owner: Address, member: Member): Part {
  const reason = "its owner would make it again, and takes it along";
  const part = { type: "part", part: member.address, owner, reason } as const;
  // It would call a Service that is gone by the time that the collector comes to it.
  if (CALLERS.includes(qualifiedName(member.resource))) return { ...part, when: "before" };
  return { ...part, when: "after", implicit: true, volatile: isVolatile(member) };
}

/** What the garbage collector deletes once `owner` is gone. */
export function dependentFacts(owner: Address, { uid }: Resource, contents: Contents): Fact[] {
  return (contents.dependents.get(uid ?? "") ?? []).map((member) => collectedFact(owner, member));
}

/** What the lists could not show of an object's dependents. */
export function unsearchedFacts(address: Address, { unlisted, isPartial }: Contents): Fact[] {
  const facts = unlisted.map(
    (each): Fact =>
      WEIGHTY.includes(each.what)
        ? unseenBlocker(address, each, "what would be deleted with it")
        : { type: "gap", address, what: each.what, reason: messageOf(each.error) },
  );
  if (!isPartial) return facts;
  const message =
    "this user may not list every resource, so only the usual ones were searched for what the garbage collector deletes with it";
  return [...facts, { type: "warns", address, code: "dependents-unsearched", message }];
}

/** What an object takes along through owner references, and what could not be searched for that. */
export async function collectedWith(
  owner: Address,
  resource: Resource,
  namespace: string | undefined,
  look: Look,
): Promise<Fact[]> {
  const contents = await searchableIn(look, namespace);
  return [...dependentFacts(owner, resource, contents), ...unsearchedFacts(owner, contents)];
}

export function unavailableFacts(address: Address, { unavailable }: Contents): Fact[] {
  return unavailable.map(({ what, reason }) => ({ type: "gap", address, what, reason }));
}
