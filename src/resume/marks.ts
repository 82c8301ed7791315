// Once a server is gone nothing points at its ports. Tags put on them beforehand lead a later run back to them.
// These tags stay in clouds between runs, so the way their values are made must not change.

import { lookTwice } from "../access/absence.ts";
import type { Cloud } from "../access/cloud.ts";
import { kindsIn } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { isSearchedForMarks, type Listing, listKinds } from "../discovery/listing.ts";
import type { Choice } from "../discovery/resolve.ts";
import { digest } from "../model/digest.ts";
import { markValue, OWNER_MARK, ownerIdOfSet, ROOT_MARK, SELECTION_MARK, WITH_MARK } from "../model/mark-keys.ts";
import type { Kind } from "../model/provider.ts";
import { selectionKey, type TeardownRequest } from "../model/request.ts";
import type { Tags } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";

/** How a request led to one resource in a cloud. */
export interface Lead {
  readonly ownerId?: string;
  readonly selection?: string;
  readonly root?: string;
  /** The selection for what it takes along in another cloud, where its name means nothing without its own cloud's. */
  readonly selectionBeneath?: string;
}

/** The target was given by a name, which another resource may take. */
export function isByName({ target, kind, found }: Choice): boolean {
  return kind?.selectedBy?.includes("name") === true && target.id !== found[0]?.resource.id;
}

export function leadOf(choice: Choice, request: TeardownRequest): Lead {
  const { kind = "", id } = choice.target;
  const { include, cascade } = request;
  const selection = selectionKey(
    id === undefined ? { ...request, targets: [kind] } : { targets: [`${kind}/${id}`], include, cascade },
  );
  const selectionBeneath = digest([choice.cloud.record.id, selection]);
  if (id === undefined) return { selection, selectionBeneath };
  if (choice.kind?.members) return { ownerId: ownerIdOfSet(choice.cloud.record.id, kind, id) };
  return {
    selectionBeneath,
    ownerId: choice.found[0]?.resource.id ?? id,
    selection: isByName(choice) ? selection : undefined,
  };
}

/** The selection for what another cloud's controller is to delete. No search that leads to a deletion uses it. */
export function entrustedSelection({ selectionBeneath }: Lead = {}): string | undefined {
  return selectionBeneath && digest([selectionBeneath, "entrusted"]);
}

/** The lead of one resource that a sweep has matched. */
export function leadThrough({ resource: { kind, id } }: Seen, lead: Lead): Lead {
  return markValue(id) === id ? { ...lead, root: `${kind}.${id}` } : lead;
}

export function marksFor({ ownerId, selection, root }: Lead, included: boolean): Tags {
  return {
    ...(ownerId !== undefined && { [included ? WITH_MARK : OWNER_MARK]: markValue(ownerId) }),
    ...(selection !== undefined && { [SELECTION_MARK]: selection }),
    ...(root !== undefined && { [ROOT_MARK]: root }),
  };
}

export function leadOnMarks(tags: Tags = {}): Lead {
  return { ownerId: tags[OWNER_MARK] ?? tags[WITH_MARK], selection: tags[SELECTION_MARK], root: tags[ROOT_MARK] };
}

interface Search {
  readonly leads: readonly Lead[];
  /** Nothing else would find what this misses. */
  readonly isOnlyWay?: boolean;
  /** The leads are to what another cloud's controller is to delete. */
  readonly isForControllers?: boolean;
  /** A sweep has listed these kinds whole, so searching those lists costs no call. */
  readonly isListed?: boolean;
  /** Whether the request could have come to a resource of this kind. */
  mayReach?(kind: string): boolean;
}

/** What earlier runs marked for these leads. */
export async function findMarked(cloud: Cloud, search: Search, view: View): Promise<Listing> {
  const looks = await lookTwice<Listing>(
    view,
    (look) => listMarked(cloud, search, look),
    // An owner that an earlier run deleted may have been inside a target that is still there.
    ({ found }) => search.isOnlyWay === true || found.length > 0 || view.options.cascade,
  );
  return { found: looks.flatMap(({ found }) => found), incomplete: looks.flatMap(({ incomplete }) => incomplete) };
}

/** The data that earlier runs kept for this lead, and marked for a run with `--include`. */
export async function findWithheld(cloud: Cloud, { ownerId = "" }: Lead, view: View): Promise<readonly Seen[]> {
  const stores = kindsIn(cloud.provider, cloud).filter((kind) => kind.storesData && kind.mark && kind.list);
  const tags = { [WITH_MARK]: [markValue(ownerId)] };
  return (await listKinds(cloud, stores, view, (kind) => cloud.select(kind, { tags }, view))).found;
}

function listMarked(
  cloud: Cloud,
  { leads, isForControllers, isListed, mayReach }: Search,
  view: View,
): Promise<Listing> {
  const owners = [...new Set(leads.flatMap(({ ownerId }) => (ownerId === undefined ? [] : [markValue(ownerId)])))];
  const selections = [...new Set(leads.flatMap(({ selection }) => selection ?? []))];
  const isWorthSearching = ({ markedOnlyFor: use, category }: Kind): boolean => {
    if (typeof use !== "object") return use === undefined || (use === "controllers" && isForControllers === true);
    return view.options.include.some((each) => each === category) && use.owners.some((kind) => mayReach?.(kind));
  };
  const markable = kindsIn(cloud.provider, cloud).filter((kind) => kind.mark && kind.list && isWorthSearching(kind));
  return listKinds(cloud, markable, view, async (kind): Promise<Seen[]> => {
    const included = kind.category ? view.options.include.includes(kind.category) : view.options.include.length > 0;
    const hint = isListed && isSearchedForMarks(kind) ? {} : undefined;
    const searches = [
      { key: OWNER_MARK, values: owners },
      { key: WITH_MARK, values: included ? owners : [] },
      { key: SELECTION_MARK, values: selections },
    ].filter(({ values }) => values.length > 0);
    return (
      await Promise.all(searches.map(({ key, values }) => cloud.select(kind, { tags: { [key]: values }, hint }, view)))
    ).flat();
  });
}
