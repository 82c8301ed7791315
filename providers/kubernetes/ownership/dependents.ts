// What the garbage collector deletes with an object. The API cannot be asked what an object owns, so
// every resource is searched. Deleting with the policy Orphan would spare that, but it hangs while the collector is down,
// and erases the only sign of what was left behind.

import type { Fact } from "../../../src/model/index.ts";
import { addTo } from "../../common/collections.ts";
import { wants, warns } from "../../kit/index.ts";
import type { Cluster, KubernetesContext } from "../cluster/cluster.ts";
import type { KubeObject } from "../objects/shapes.ts";
import { dependentFacts } from "./collection.ts";
import { type Contents, contentsOf, EVERY_NAMESPACE, EVERYWHERE, type Place } from "./contents.ts";
import { hiddenFacts, strictHiddenFacts } from "./hidden.ts";
import { isNodeRecord, isOwnedByPodOrNode, type Member } from "./members.ts";
import { familiesIn } from "./search.ts";
import type { Subject } from "./unseen.ts";

export interface Owner extends Subject {
  readonly object: KubeObject;
  /** Whether its own kind has already said what becomes of this dependent. */
  accountsFor?(dependent: Member): boolean;
}

type Found = Omit<Contents, "members">;

/** What a plan, or the checks of a run, have learnt so far. */
interface Memory {
  isWide: boolean;
  /** The API groups that did not answer the first check. */
  downAtFirst?: ReadonlySet<string>;
  /** By place and owner's uid. */
  readonly lastSeen: Map<string, readonly Member[]>;
}

const ofChecks = new WeakMap<Cluster, Memory>();

async function memoryOf(context: KubernetesContext): Promise<Memory> {
  const blank = (): Memory => ({ isWide: false, lastSeen: new Map() });
  if (context.phase === "plan") return context.once("kubernetes searches", async () => blank());
  const memory = ofChecks.get(context.client) ?? blank();
  ofChecks.set(context.client, memory);
  return memory;
}

/** Every namespace is going to be searched, so that pods need no searches of their own. */
export async function expectWideSearch(context: KubernetesContext): Promise<void> {
  (await memoryOf(context)).isWide = true;
}

/** Reads the lists of a wide search, so that a caller can have them ready by the time that it knows its owners. */
export async function prepareWideSearch(context: KubernetesContext): Promise<void> {
  await Promise.all(EVERYWHERE.map((place) => foundIn(place, [], context)));
}

/** A drain may itself take an aggregated API down. Nothing can be made there meanwhile, so what was last seen stands. */
function despiteOutages(found: Found, place: Place, uids: readonly string[], memory: Memory): Found {
  const down = new Set(found.unavailable.map(({ group }) => group));
  memory.downAtFirst ??= down;
  const dependents = new Map<string, readonly Member[]>();
  for (const uid of uids) {
    const key = `${place ?? ""} ${uid}`;
    const unanswered = (memory.lastSeen.get(key) ?? []).filter(({ resource }) => down.has(resource.group));
    const members = [...(found.dependents.get(uid) ?? []), ...unanswered];
    dependents.set(uid, members);
    if (members.length > 0) memory.lastSeen.set(key, members);
    else memory.lastSeen.delete(key);
  }
  return { ...found, dependents, unavailable: found.unavailable.filter(({ group }) => memory.downAtFirst?.has(group)) };
}

async function foundIn(place: Place, owners: readonly Owner[], context: KubernetesContext): Promise<Found> {
  if (context.phase === "plan") return contentsOf(context, place);
  const uids = owners.map(({ object }) => object.metadata.uid);
  return despiteOutages(await familiesIn(context, place, uids), place, uids, await memoryOf(context));
}

function dependentsOf({ object, accountsFor }: Owner, { dependents }: Found): Member[] {
  return (dependents.get(object.metadata.uid) ?? []).filter((each) => !isNodeRecord(each) && !accountsFor?.(each));
}

/** A plan has no step for a Node's Lease or CSINode. What those own is at stake all the same. */
function beyondNodeRecords({ address, object }: Owner, searches: readonly Found[]): Fact[] {
  const ownedBy = ({ metadata }: KubeObject): Member[] =>
    searches.flatMap(({ dependents }) => dependents.get(metadata.uid) ?? []);
  return ownedBy(object)
    .filter(isNodeRecord)
    .flatMap((record) =>
      ownedBy(record.object).flatMap(({ address: user }) => [
        ...wants(user, address, "its owner is deleted with the Node"),
        ...warns(address, "owned-by-node-record", `${user} belongs to ${record.id}, which is deleted with the Node`),
      ]),
    );
}

function factsAbout(owner: Owner, searches: readonly Found[], context: KubernetesContext): Fact[] {
  const { address } = owner;
  const sight = { unlisted: searches.flatMap(({ unlisted }) => unlisted), unavailable: searches[0]?.unavailable ?? [] };
  return [
    ...searches.flatMap((found) => dependentFacts(address, dependentsOf(owner, found), found)),
    ...beyondNodeRecords(owner, searches),
    ...hiddenFacts(address, sight, context),
  ];
}

/** `places` are where owners outside any namespace are searched for. Any other owns things only in its own. */
export async function inspectDependents(
  owners: readonly Owner[],
  context: KubernetesContext,
  places: readonly Place[] = EVERYWHERE,
): Promise<{ about: string; facts: Fact[] }[]> {
  const { isWide } = await memoryOf(context);
  const placesOf = ({ object: { metadata } }: Owner): readonly Place[] =>
    metadata.namespace ? [isWide ? EVERY_NAMESPACE : metadata.namespace] : places;
  const ownersIn = new Map<Place, Owner[]>();
  for (const owner of owners) for (const place of placesOf(owner)) addTo(ownersIn, place, owner);
  const searches = new Map([...ownersIn].map(([place, group]) => [place, foundIn(place, group, context)]));
  return Promise.all(
    owners.map(async (owner) => {
      const found = await Promise.all(placesOf(owner).flatMap((place) => searches.get(place) ?? []));
      return { about: owner.id, facts: factsAbout(owner, found, context) };
    }),
  );
}

/** The same for one place, from the whole of its contents, for a kind that reads those in any case. */
export async function collectedWith(
  { address, kind, object }: Pick<Member, "address" | "kind" | "object">,
  place: Place,
  context: KubernetesContext,
): Promise<Fact[]> {
  const { uid } = object.metadata;
  const contents = await contentsOf(context, place);
  const found = context.phase === "plan" ? contents : despiteOutages(contents, place, [uid], await memoryOf(context));
  // With consent, a drain or a namespace needs no right to list everything, and so neither does what goes with them.
  const factsOfSight = kind === "namespace" || isOwnedByPodOrNode(object) ? hiddenFacts : strictHiddenFacts;
  return [...dependentFacts(address, found.dependents.get(uid) ?? [], found), ...factsOfSight(address, found, context)];
}
