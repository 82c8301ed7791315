// Turns one declaration into a kind. It knows nothing of other kinds until `assembleKinds` joins them.

import {
  type Context,
  type Fact,
  type Goal,
  type Hint,
  isLive,
  type Kind,
  type Resource,
  type Sighting,
  type Tombstone,
} from "../../src/model/index.ts";
import { uniqueBy } from "../common/collections.ts";
import type { Declaration } from "./declaration.ts";
import { addressesOf } from "./facts.ts";
import type { Listing } from "./listing.ts";
import { REACHED, READY, readyUnless } from "./observations.ts";
import { type Piece, waysBack } from "./ways-back.ts";

function isTombstone(answer: unknown): answer is Tombstone {
  return (answer as Tombstone).gone === true;
}

function sightingOf<Client, Item, Raw extends Item>(
  declaration: Declaration<Client, Item, Raw>,
  id: string,
  raw: Raw,
  context: Context<Client>,
): Sighting<Raw> {
  const { name: kind, refs = {}, lock } = declaration;
  const gone = declaration.gone?.(raw);
  if (gone) return gone === "poweredOff" ? { id, gone: true, poweredOff: true } : { id, gone };
  const self = context.address(kind, id);
  const own = declaration.describe?.(raw, self, context);
  const facts: Fact[] = [...(own?.facts ?? [])];
  for (const [to, ref] of Object.entries(refs)) {
    if (!ref.facts || ref.byName || ref.onlyOnSearch) continue;
    for (const other of addressesOf(context, to, ref.ids(raw))) facts.push(...ref.facts(self, other, raw, context));
  }
  const reason = lock?.reason(raw);
  if (reason) facts.push({ type: "lock", address: self, reason });
  const createdAt = new Date(declaration.createdAt?.(raw) ?? Number.NaN).getTime() || undefined;
  return { createdAt, ...own, kind, id, facts, raw };
}

function goalsOf<Client, Item, Raw extends Item>(
  declaration: Declaration<Client, Item, Raw>,
): Kind<Client, Raw>["goals"] {
  const { busy = [], lock, delete: deletion, goals } = declaration;
  const unlessBusy = (goal: Goal<Client, Raw>): Goal<Client, Raw> => ({
    ...goal,
    observe(resource, options) {
      const observed = readyUnless(busy, resource);
      return observed === READY ? (goal.observe?.(resource, options) ?? READY) : observed;
    },
  });
  return {
    ...(deletion && { deleted: unlessBusy(deletion) }),
    ...goals,
    ...(lock && { unlocked: { observe: ({ raw }) => (lock.reason(raw) ? READY : REACHED), ...lock.lift } }),
  };
}

/** A kind whose reads, facts and ways back all follow from how it is listed and what it declares. */
export function declareKind<Client, Item, Raw extends Item = Item>(
  listing: Listing<Client, Item, Raw>,
  declaration: Declaration<NoInfer<Client>, NoInfer<Item>, NoInfer<Raw>>,
): Piece<Client> {
  const { name, trouble, suspects } = declaration;
  const all = (context: Context<Client>): Promise<readonly Item[]> =>
    context.once(`every ${name}`, () => listing.all(context));
  const sight = async (items: readonly Item[], context: Context<Client>): Promise<Sighting<Raw>[]> => {
    // A list whose pages shift can repeat an item.
    const distinct = uniqueBy(items, (item) => listing.id(item));
    const whole =
      listing.complete && distinct.length > 0 ? await listing.complete(distinct, context) : (distinct as Raw[]);
    return whole.map((raw) => sightingOf(declaration, listing.id(raw), raw, context));
  };
  const describe = async (items: readonly Item[], context: Context<Client>): Promise<Resource<Raw>[]> =>
    (await sight(items, context)).filter(isLive);
  const narrowed = (
    { names, tags, tagKey, trouble: wanted }: Hint,
    context: Context<Client>,
  ): Promise<readonly Item[]> =>
    (names && listing.byNames?.(names, context)) ??
    (tags && listing.byTags?.(tags, context)) ??
    (tagKey === undefined ? undefined : listing.byTagKey?.(tagKey, context)) ??
    (wanted && suspects?.(context)) ??
    all(context);

  const kind: Kind<Client, Raw> = {
    ...declaration,
    async read(refs, context) {
      const wanted = new Set(refs.map(({ id }) => id));
      const answers = await (listing.byIds?.(refs, context) ?? all(context));
      const items = answers.filter((each): each is Item => !isTombstone(each) && wanted.has(listing.id(each)));
      return [...answers.filter(isTombstone), ...(await sight(items, context))];
    },
    list: async (hint, context) => describe(await narrowed(hint, context), context),
    diagnose: trouble
      ? async (resources: readonly Resource<Raw>[], context) =>
          resources.flatMap((resource) => {
            const found = trouble(resource, context);
            return found ? [{ about: resource.id, ...found }] : [];
          })
      : declaration.diagnose,
    goals: goalsOf(declaration),
  };
  return { ...kind, waysBack: waysBack(declaration, listing, all, describe) };
}
