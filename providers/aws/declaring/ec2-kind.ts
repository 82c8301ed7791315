import type { Resource, Tags } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import type { Action, AwsGoal } from "../api/service.ts";
import { madeByEks } from "../clusters/eks.ts";
import { AUTO_MODE_TAG } from "../clusters/marks.ts";
import { ec2 } from "../services/ec2.ts";
import { madeUp } from "./ec2-listing.ts";
import {
  type AwsDeclaration,
  type AwsKind,
  type AwsListing,
  awsKind,
  type TagList,
  tagListOf,
  tagsOf,
} from "./kind.ts";
import { mayBeMarked } from "./tag-search.ts";

const MAX_TAGGED_AT_ONCE = 200;
const createTags = ec2.action("CreateTags", "Mark");

/** What any EC2 record may say about itself. */
interface Ec2Record {
  readonly Tags?: TagList;
  readonly OwnerId?: string;
  readonly Attachments?: readonly { readonly DeleteOnTermination?: boolean }[];
  readonly Operator?: { readonly Managed?: boolean; readonly Principal?: string };
}

/** The cluster that Auto Mode made this for, and deletes it with. A disk that its instance does not take along stays. */
function autoModeClusterOf({ Operator, Tags, Attachments }: Ec2Record): string | undefined {
  const isLeftBehind = Attachments && !Attachments.some(({ DeleteOnTermination }) => DeleteOnTermination);
  return Operator?.Managed && !isLeftBehind ? tagsOf(Tags)[AUTO_MODE_TAG] : undefined;
}

export function whyForeign({ OwnerId, Operator }: Ec2Record, { client }: AwsContext): string | undefined {
  if (OwnerId && OwnerId !== client.account) return `it belongs to account ${OwnerId}`;
  return Operator?.Managed ? `it is managed by ${Operator.Principal ?? "an AWS service"}` : undefined;
}

/** A kind of EC2. Its name, tags and owner need no declaring, and it is selected by whatever its listing can find. */
export function ec2Kind<Item extends object, Raw extends Item>(
  listing: AwsListing<Item, Raw> & { readonly prefix?: string },
  declaration: AwsDeclaration<NoInfer<Item>, NoInfer<Raw>>,
): AwsKind {
  const { prefix = "", byTags } = listing;
  const ifMarked: typeof byTags = async (filter, context) =>
    byTags && (await mayBeMarked(prefix, filter, context)) ? byTags(filter, context) : [];
  const searched = declaration.mark ? { ...listing, byTags: ifMarked } : listing;
  return awsKind(ec2, searched, {
    prefixes: listing.prefix ? [listing.prefix] : [],
    selectedBy: listing.byTags ? ["name", "tag"] : [],
    markAge: listing.byTags && !declaration.createdAt && !declaration.mark ? mark : undefined,
    ...declaration,
    describe(raw, self, context) {
      const tags = tagsOf((raw as Ec2Record).Tags);
      const own = declaration.describe?.(raw, self, context);
      const common = { name: tags.Name || undefined, tags };
      const cluster = autoModeClusterOf(raw);
      if (!cluster) return { ...common, foreignBecause: whyForeign(raw, context), ...own };
      return {
        ...common,
        ...own,
        facts: [...(own?.facts ?? []), ...madeByEks(self, context.address("eks-cluster", cluster), true)],
      };
    },
  });
}

/** A goal that one call reaches, given nothing but the resource's id. */
export function byId<In extends object>(action: Action<In>, field: keyof In, prefix: string): AwsGoal<unknown> {
  const input = (id: string): In => ({ [field]: id }) as In;
  return action.goal(({ id }) => input(id), input(madeUp(prefix)));
}

/** Every kind that has it costs each plan a search, unless `markedOnlyFor` spares that. */
export function mark({ id }: Resource, tags: Tags, context: AwsContext): Promise<void> {
  return context.client.batcher.add(`CreateTags ${JSON.stringify(tags)}`, id, MAX_TAGGED_AT_ONCE, async (Resources) => {
    return void (await createTags.send(context, { Resources, Tags: tagListOf(tags) }));
  });
}
