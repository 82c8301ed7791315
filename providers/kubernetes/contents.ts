// What a namespace holds, or the cluster outside any, and who owns whom in it.
import {
  type Address,
  type Fact,
  hasClass,
  messageOf,
  type Part,
  protectionOf,
  type Resource,
} from "../../src/model/index.ts";
import { addTo, groupBy } from "../common/collections.ts";
import { type ApiResource, qualifiedName } from "./api/paths.ts";
import type { Look } from "./cluster.ts";
import { idOf, type KubeObject } from "./objects.ts";
import { mayListEverything } from "./permissions.ts";
import { identify, partOfNamespace } from "./resources.ts";
import { CLAIMS, type Index, VOLUMES } from "./types.ts";
import { isListFailure, type Subject, type Unlisted, unseenBlocker } from "./unseen.ts";
import { trimMetadata } from "./view.ts";

export interface Member extends Subject {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly kind: string;
}

interface Shared {
  readonly member: Member;
  readonly owners: readonly Address[];
}

export interface Contents {
  /** By address. */
  readonly members: ReadonlyMap<Address, Member>;
  /** By the uid of their only owner. */
  readonly dependents: ReadonlyMap<string | undefined, readonly Member[]>;
  /** Those with several owners, all of them members, by the uid of each. */
  readonly shared: ReadonlyMap<string, readonly Shared[]>;
  readonly unlisted: readonly Unlisted[];
  /** API services that do not answer, so that not even their resources are known. */
  readonly unavailable: readonly { readonly what: string; readonly reason: string }[];
  /** Only some resources were asked for. */
  readonly isPartial: boolean;
}

/** In place of a namespace's name: all of them. */
export const EVERY_NAMESPACE = "*";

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
export const CALLERS = [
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

const CLAIMS_BY_OWNER: Index<KubeObject> = {
  name: "owner",
  type: CLAIMS,
  keysOf: (claim) => [soleOwnerOf(claim) ?? []].flat(),
};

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
  const mayList = await mayListEverything(look, askedAs(namespace));
  return contentsOf(look, namespace, mayList ? undefined : LIKELY_DEPENDENTS);
}

function askedAs(namespace: string | undefined): string | undefined {
  return namespace === EVERY_NAMESPACE ? undefined : namespace;
}

function sharedAmong(members: readonly Member[]): Map<string, Shared[]> {
  const addresses = new Map(members.map(({ object, address }) => [object.metadata.uid, address]));
  const shared = new Map<string, Shared[]>();
  for (const member of members) {
    const uids = (member.object.metadata.ownerReferences ?? []).map(({ uid }) => uid);
    const owners = uids.flatMap((uid) => addresses.get(uid) ?? []);
    if (uids.length < 2 || owners.length < uids.length) continue;
    for (const uid of uids) addTo(shared, uid, { member, owners });
  }
  return shared;
}

async function listContents(
  look: Look,
  namespace: string | undefined,
  only: readonly string[] | undefined,
): Promise<Contents> {
  const discovery = await look.client.discovery(look, { exhaustive: !only });
  const served = namespace === undefined ? discovery.clusterScoped : discovery.namespaced;
  const wanted = [...served].filter(([name]) => !NEVER_LISTED.includes(name) && (only?.includes(name) ?? true));
  const listed = await Promise.allSettled(wanted.map(([, resource]) => listIn(look, resource, askedAs(namespace))));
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
    shared: sharedAmong(members),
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
  const own = (contents.dependents.get(uid ?? "") ?? []).map((member) => collectedFact(owner, member));
  return [...own, ...(contents.shared.get(uid ?? "") ?? []).flatMap((each) => sharedFacts(owner, each))];
}

function sharedFacts(address: Address, { member, owners }: Shared): Fact[] {
  const heldBy = member.address;
  const reason = `the garbage collector deletes ${heldBy} with the last of its owners`;
  const onlyWith = owners.filter((owner) => owner !== address);
  const remedy = `name ${heldBy} too, or leave out one of its owners`;
  if (isVolatile(member) && !protectionOf({ ...identify(member.kind, member.object), raw: member })) return [];
  return [{ type: "blocks", address, heldBy, unlessHolderGoes: true, onlyWith, code: "last-owner", reason, remedy }];
}

/** The claims that a node or a namespace owns, in whichever namespace. */
export async function claimsCollectedWith(owner: Address, { uid = "" }: Resource, look: Look): Promise<Fact[]> {
  try {
    const claims = (await look.client.find(look, CLAIMS_BY_OWNER, [uid])).get(uid) ?? [];
    const reason = "the garbage collector would delete the claim with its owner";
    return claims.map((claim) => ({
      type: "part",
      part: look.address("pvc", idOf(claim)),
      owner,
      when: "before",
      reason,
    }));
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return [unseenBlocker(owner, { what: CLAIMS.plural, error }, "what would be deleted with it")];
  }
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
