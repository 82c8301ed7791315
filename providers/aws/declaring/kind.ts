import { ANY_VALUE, type Resource, type TagFilter, type Tags } from "../../../src/model/index.ts";
import { type Declaration, declareKind, type Listing, type Piece, pluralOf } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import type { AnyService } from "../api/service.ts";
import { IDENTITIES, inEveryRegion } from "../identity/everywhere.ts";
import { type HoldsIfUnsearched, isInFirstPolicy, namingTheService, whyUnsearched } from "./unsearched.ts";

export type TagList = readonly { readonly Key?: string; readonly Value?: string }[];
/** From a Terraform resource's attributes to the id, or to its parts. With any part missing there is no target. */
export type TerraformId = (
  read: (attribute: string) => string | undefined,
) => string | undefined | (string | undefined)[];

/** How people and tools name a kind's resources. The maps under naming/ are made from this. */
export interface Naming {
  /** What its ids start with. */
  readonly prefixes?: readonly string[];
  /** A whole id, where that is not a prefix and 8 or 17 hex digits. */
  readonly idShape?: RegExp;
  /** For a link: the kinds whose ids make up its own. */
  readonly idParts?: readonly string[];
  /** Matches the last part of its ARN, and captures the id. EC2's ids need none. */
  readonly idInArn?: RegExp;
  /** Matches the last part of an ARN that ends in a mere name. The whole ARN must then be one of its aliases. */
  readonly namedByArn?: RegExp;
  /** Terraform's types for it. In a list, the attribute `id` holds the id. */
  readonly terraform?: readonly string[] | Readonly<Record<string, TerraformId>>;
  /** Terraform's types that go with it, each with the attribute that names it. */
  readonly terraformParts?: readonly (readonly [types: RegExp, attribute: string])[];
}

export interface AwsKind extends Piece<AwsClient>, Naming {
  readonly service: AnyService;
  /** Those that have any one of these tags. It may return more. */
  withAnyTag(tags: TagFilter, context: AwsContext): Promise<readonly Resource[]>;
}

export interface AwsListing<Item, Raw extends Item = Item> extends Listing<AwsClient, Item, Raw> {
  /** Default: `byTags`, once for each key. It may return more. */
  byAnyTag?(tags: TagFilter, context: AwsContext): Promise<readonly Item[]>;
}

/** The same listing, but with tags of which any one will do. */
function byAnyTag<Item, Raw extends Item>(listing: AwsListing<Item, Raw>): AwsListing<Item, Raw> {
  const { byTags } = listing;
  const keyByKey = async (tags: TagFilter, context: AwsContext): Promise<Item[]> =>
    (await Promise.all(Object.entries(tags).map(([key, values]) => byTags?.({ [key]: values }, context) ?? []))).flat();
  return { ...listing, byTags: listing.byAnyTag ?? (byTags && keyByKey) };
}

export type AwsDeclaration<Item, Raw extends Item> = Declaration<AwsClient, Item, Raw> &
  Naming & { readonly holdsIfUnsearched?: HoldsIfUnsearched };

export function awsKind<Item, Raw extends Item>(
  service: AnyService,
  listing: AwsListing<Item, Raw>,
  declaration: AwsDeclaration<NoInfer<Item>, NoInfer<Raw>>,
): AwsKind {
  const { byTags } = listing;
  const byTagKey = byTags && ((key: string, context: AwsContext) => byTags({ [key]: ANY_VALUE }, context));
  const kind = declareKind({ ...listing, byTagKey }, declaration);
  const { list } = declareKind(byAnyTag(listing), declaration);
  const { global } = service.declaration;
  const isOptional = !isInFirstPolicy(service) || declaration.ifUnlisted === "warn";
  return {
    ...kind,
    service,
    global,
    withAnyTag: async (tags, context) => (await list?.({ tags }, context)) ?? [],
    ifForbidden: isOptional ? () => whyUnsearched(service) : undefined,
    waysBack: kind.waysBack?.map((way) =>
      !global && IDENTITIES.includes(way.from)
        ? inEveryRegion(pluralOf(declaration), way)
        : namingTheService(way, service, pluralOf(declaration), declaration.holdsIfUnsearched),
    ),
  };
}

export function tagsOf(list: TagList | undefined): Tags {
  return Object.fromEntries((list ?? []).map(({ Key = "", Value = "" }) => [Key, Value]));
}

export function tagListOf(tags: Tags): { Key: string; Value: string }[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

/** The name that an ARN ends in. Anything else is a name already. */
export function nameIn(text: string): string {
  return text.replace(/^arn:aws[^/]*\//, "");
}

/** A name alone could match another account's namesake. An ARN lacks the account if Terraform was told not to ask. */
export const arnOrName: TerraformId = (read) => (read("arn")?.split(":")[4] ? read("arn") : read("id"));

export { idsOf } from "../../common/collections.ts";
