// The other direction of each reference: from a subnet to what is in it, though the subnet knows of none of that.
import {
  type Context,
  type Fact,
  type Finding,
  hasClass,
  type Kind,
  messageOf,
  type Resource,
} from "../../src/model/index.ts";
import { indexBy } from "../common/collections.ts";
import type { Declaration, IfUnlisted, Reference, Search } from "./declaration.ts";
import { idsIn } from "./facts.ts";
import type { Listing } from "./listing.ts";

/** One kind's part in the inspection of another. */
export interface WayBack<Client> {
  /** The kind that is being inspected. */
  readonly from: string;
  /** While this cannot be listed, the inspected resource may not be deleted. */
  readonly holds?: boolean;
  search(resources: readonly Resource[], context: Context<Client>): Promise<readonly Finding[]>;
}

/** A kind, before `assembleKinds` joins it to the others of its provider. */
export interface Piece<Client> extends Kind<Client> {
  readonly waysBack?: readonly WayBack<Client>[];
}

/** A finding for each resource, with the neighbours that `neighboursOf` gives for its id. */
export function findings(resources: readonly Resource[], neighboursOf: (id: string) => readonly Resource[]): Finding[] {
  return resources.map(({ id }) => ({ about: id, resources: neighboursOf(id) }));
}

/** The search that a reference implies. */
function follow<Client, Item, Raw extends Item>(
  ref: Reference<Client, Item, Raw>,
  listing: Listing<Client, Item, Raw>,
  all: Listing<Client, Item>["all"],
): Search<Client, Item, Raw> {
  const keyOf = ({ id, name = "" }: Resource): string => (ref.byName ? name : id);
  const candidates = async (others: readonly Resource<never>[], context: Context<Client>): Promise<readonly Item[]> => {
    if (ref.search) return ref.search(others, context);
    if (!ref.filter || !listing.where) return all(context);
    const values = idsIn(others.flatMap(ref.values ?? keyOf));
    // To most APIs, a filter with no value means everything or is an error.
    const filters = values.length > 0 ? [ref.filter].flat() : [];
    return (await Promise.all(filters.map((filter) => listing.where?.(filter, values, context) ?? []))).flat();
  };
  return async (others, context, describe) => {
    const keys = new Set(others.map(keyOf));
    const items = (await candidates(others, context)).filter((item) => idsIn(ref.ids(item)).some((id) => keys.has(id)));
    const naming = indexBy(await describe(items), ({ raw }) => idsIn(ref.ids(raw)));
    return others.map((other) => {
      const resources = naming(keyOf(other));
      const stated = ({ kind, id, raw }: Resource<Raw>): readonly Fact[] =>
        ref.facts?.(context.address(kind, id), context.address(other.kind, other.id), raw, context) ?? [];
      return { about: other.id, resources, facts: ref.byName || ref.onlyOnSearch ? resources.flatMap(stated) : [] };
    });
  };
}

export function pluralOf({ name, plural }: { readonly name: string; readonly plural?: string }): string {
  return plural ?? `${name.replaceAll("-", " ")}s`;
}

interface Unlisted {
  /** In the plural. */
  readonly what: string;
  readonly policy?: IfUnlisted;
  readonly isUnlistable?: (error: unknown) => boolean;
}

/** What a search finds for these resources, or else what follows from its being refused. */
export async function orUnlisted(
  search: Promise<readonly Finding[]>,
  resources: readonly Resource[],
  { what, policy = "gap", isUnlistable = (error) => hasClass(error, "forbidden") }: Unlisted,
  context: Pick<Context, "address">,
): Promise<readonly Finding[]> {
  try {
    return await search;
  } catch (error) {
    if (policy === "fail" || !isUnlistable(error)) throw error;
    const reason = messageOf(error);
    const factAbout = (address: string): Fact =>
      policy === "warn"
        ? {
            type: "warns",
            address,
            code: "not-searched",
            message: `teardown did not search for ${what}. ${reason}`,
            once: true,
          }
        : { type: "gap", address, what, reason };
    return resources.map(({ kind, id }) => ({ about: id, facts: [factAbout(context.address(kind, id))] }));
  }
}

export function waysBack<Client, Item, Raw extends Item>(
  declaration: Declaration<Client, Item, Raw>,
  listing: Listing<Client, Item, Raw>,
  all: Listing<Client, Item>["all"],
  describe: (items: readonly Item[], context: Context<Client>) => Promise<Resource<Raw>[]>,
): WayBack<Client>[] {
  const { refs = {}, foundFrom = {}, searchedInChecks = [] } = declaration;
  const refusedTo = new WeakSet<object>();
  const way = (from: string, search: Search<Client, Item, Raw>, policy = declaration.ifUnlisted): WayBack<Client> => {
    const run: WayBack<Client>["search"] = async (others, context) => {
      // A declaration knows the record of the kind that it names, though the compiler cannot.
      const found = await search(others as Resource<never>[], context, (items) => describe(items, context));
      const records = found.flatMap(({ items = [] }) => items);
      const described = indexBy(await describe(records, context), ({ id }) => [id]);
      return found.map(({ items = [], resources = [], ...finding }) => ({
        ...finding,
        resources: [...resources, ...items.flatMap((item) => described(listing.id(item)))],
      }));
    };
    const unlisted = { what: pluralOf(declaration), policy, isUnlistable: listing.isUnlistable };
    return {
      from,
      holds: policy === "hold",
      async search(others, context) {
        const client = Object(context.client);
        const isSpared = (searchedInChecks !== true && !searchedInChecks.includes(from)) || refusedTo.has(client);
        if (policy === "warn" && context.phase !== "plan" && isSpared) return [];
        const noteRefusal = (error: unknown): never => {
          if (hasClass(error, "forbidden")) refusedTo.add(client);
          throw error;
        };
        return orUnlisted(run(others, context).catch(noteRefusal), others, unlisted, context);
      },
    };
  };
  return [
    ...Object.entries(refs).flatMap(([to, ref]) =>
      ref.search === false ? [] : way(to, follow(ref, listing, all), ref.ifUnlisted),
    ),
    ...Object.entries(foundFrom).map(([from, search]) => way(from, search)),
  ];
}
