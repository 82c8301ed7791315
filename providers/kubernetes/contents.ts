// What a namespace holds, of every resource that the cluster serves, and who owns whom in it.
import { type Address, type Fact, hasClass, messageOf, type Part, type Resource } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import { type ApiResource, qualifiedName } from "./api/paths.ts";
import type { Look } from "./cluster.ts";
import { idOf, type KubeObject } from "./objects.ts";
import { partOfNamespace } from "./resources.ts";
import { trimMetadata } from "./view.ts";

export interface Member {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly kind: string;
  readonly address: Address;
}

export interface Contents {
  /** By address. */
  readonly members: ReadonlyMap<Address, Member>;
  /** By the uid of their only owner. The garbage collector spares an object while any of its owners is left. */
  readonly dependents: ReadonlyMap<string | undefined, readonly Member[]>;
  readonly unlisted: readonly { readonly what: string; readonly reason: string; readonly passing?: boolean }[];
}

/** The resources that have a kind of their own. All others are of the kind `object`. */
export const OWN_KINDS: ReadonlyMap<string, string> = new Map([
  ["pods", "pod"],
  ["persistentvolumeclaims", "pvc"],
  ["services", "service"],
]);
// They expire by themselves, and deleting things makes more of them.
const EVENTS = ["events", "events.events.k8s.io"];

export function objectId(resource: ApiResource, object: KubeObject): string {
  return `${qualifiedName(resource)}/${idOf(object)}`;
}

/** One resource's objects in a namespace. Only their metadata is fetched. */
export function listIn(look: Look, resource: ApiResource, namespace: string): Promise<readonly KubeObject[]> {
  return look.once(`kubernetes list ${qualifiedName(resource)} ${namespace}`, async () => {
    const trim = ({ metadata }: KubeObject): KubeObject => trimMetadata({ metadata });
    return (await look.client.api.list(resource, { namespace, metadataOnly: true, trim })).items;
  });
}

/** `only` names the resources to list. Default: all. */
export function contentsOf(look: Look, namespace: string, only?: readonly string[]): Promise<Contents> {
  return look.once(`kubernetes contents ${namespace} ${only}`, () => listContents(look, namespace, only));
}

async function listContents(look: Look, namespace: string, only: readonly string[] | undefined): Promise<Contents> {
  const { namespaced, unavailable } = await look.client.discovery(look, { exhaustive: !only });
  const unlisted: Contents["unlisted"][number][] = (only ? [] : unavailable).map(({ group, version, why }) => ({
    what: `the API service ${version}.${group}`,
    reason: why,
  }));
  const wanted = [...namespaced].filter(([name]) => only?.includes(name) ?? !EVENTS.includes(name));
  const listed = await Promise.allSettled(wanted.map(([, resource]) => listIn(look, resource, namespace)));
  const members = wanted.flatMap(([name, resource], index) => {
    const result = listed[index];
    if (result?.status !== "fulfilled") {
      if (!hasClass(result?.reason, "forbidden", "transient", "fatal")) throw result?.reason;
      unlisted.push({ what: name, reason: messageOf(result.reason), passing: hasClass(result.reason, "transient") });
      return [];
    }
    const kind = OWN_KINDS.get(name) ?? "object";
    return result.value.map((object) => {
      const address = look.address(kind, kind === "object" ? objectId(resource, object) : idOf(object));
      return { resource, object, kind, address };
    });
  });
  const dependents = groupBy(members, ({ object: { metadata } }) =>
    metadata.ownerReferences?.length === 1 ? metadata.ownerReferences[0]?.uid : undefined,
  );
  return { members: new Map(members.map((member) => [member.address, member])), dependents, unlisted };
}

/** Controllers make and remove these as they go, and they hold no data. */
function isVolatile({ kind, resource, object }: Member): boolean {
  if (kind === "pod") return true;
  const owned = object.metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
  return kind === "object" && (owned || resource.plural === "endpoints" || resource.plural === "leases");
}

/** Whether it is deleted ahead of its namespace: what makes pods, what refuses evictions, and what may take time. */
function goesFirst({ kind, resource, object: { metadata } }: Member): boolean {
  if (kind !== "object" || metadata.finalizers?.length) return true;
  return isWorkload(resource) || resource.plural === "poddisruptionbudgets";
}

export function isWorkload({ group, plural }: ApiResource): boolean {
  return group === "apps" ? plural !== "controllerrevisions" : group === "batch" || plural === "replicationcontrollers";
}

export function isCustom({ group }: ApiResource): boolean {
  return group.includes(".") && !group.endsWith(".k8s.io");
}

export function placeFact(look: Look, member: Member, { dependents }: Contents): Part {
  const part = { ...partOfNamespace(look, member.address, member.object.metadata), volatile: isVolatile(member) };
  const isOwner = dependents.has(member.object.metadata.uid);
  if (isOwner || goesFirst(member)) return part;
  return { ...part, when: "after", implicit: true, reason: "it goes with its namespace" };
}

/** What the garbage collector deletes once `owner` is gone. */
export function dependentFacts(owner: Address, { uid }: Resource, contents: Contents): Fact[] {
  return (contents.dependents.get(uid ?? "") ?? []).map((member) => ({
    type: "part",
    part: member.address,
    owner,
    when: "after",
    implicit: true,
    volatile: isVolatile(member),
    reason: "its owner would make it again, and takes it along",
  }));
}

export function gapFacts(address: Address, { unlisted }: Contents): Fact[] {
  return unlisted.map(({ what, reason }) => ({ type: "gap", address, what, reason }));
}
