// Elastic Load Balancing has no filters, asking for a missing record fails the call, and tags cost a further one.
import { hasClass } from "../../../src/model/index.ts";
import { inChunks } from "../../common/collections.ts";
import { type Ids, uses } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import type { AnyService } from "../api/service.ts";
import { elbv2 } from "../services/elb.ts";
import {
  type AwsDeclaration,
  type AwsKind,
  type AwsListing,
  awsKind,
  type TagList,
  type TerraformId,
  tagListOf,
  tagsOf,
} from "./kind.ts";

const MAX_TAG_READS = 20;
const describeTags = elbv2.action("DescribeTags");
const addTags = elbv2.action("AddTags", "Mark");

export const ELB_PAGE = { PageSize: 400 };

type TagsByKey = (readonly [key: string | undefined, tags: TagList | undefined])[];
type Tagged<Item> = Item & { readonly Tags: TagList };

interface ElbListing<Item> extends Pick<AwsListing<Item>, "byIds" | "byTags"> {
  all(context: AwsContext): Promise<Item[]>;
  /** What its tags are asked for by: its ARN, or a classic balancer's name. */
  key(item: NoInfer<Item>): string | undefined;
  /** Default: by ARN. */
  readTags?(keys: string[], context: AwsContext): Promise<TagsByKey>;
}

/** `app/web/50dc` from a balancer's ARN, or `web/73e2` from a target group's. A listener's and a rule's go on from their balancer's. */
export function elbIdOf(arn: string | undefined): string | undefined {
  return arn && /:(?:loadbalancer|targetgroup|listener|listener-rule)\/(.+)$/.exec(arn)?.[1];
}

export const elbIdInState: TerraformId = (read) => elbIdOf(read("arn") ?? read("id"));

/** A balancer's references. It counts as being in a subnet or security group even while it has no interface there. */
export function placeOfBalancer<Item extends { readonly SecurityGroups?: string[] }>(
  subnetIdsOf: (item: Item) => Ids,
): AwsDeclaration<Item, Item>["refs"] {
  return {
    subnet: { ids: subnetIdsOf, facts: (self, subnet) => uses(self, subnet, "the load balancer is in this subnet") },
    "security-group": {
      ids: ({ SecurityGroups }) => SecurityGroups,
      facts: (self, group) => uses(self, group, "the load balancer is in this security group"),
    },
  };
}

async function tagsByArn(ResourceArns: string[], context: AwsContext): Promise<TagsByKey> {
  const { TagDescriptions = [] } = await describeTags.send(context, { ResourceArns });
  return TagDescriptions.map(({ ResourceArn, Tags }) => [ResourceArn, Tags]);
}

export function elbKind<Item>(
  service: AnyService,
  { all: list, key, readTags = tagsByArn, ...narrowing }: ElbListing<Item>,
  declaration: AwsDeclaration<Item, Item> & { isSuspect?(item: Item): boolean },
): AwsKind {
  const { name: kind, describe, isSuspect } = declaration;
  const keyOf = (item: Item): string => key(item) ?? "";
  const id = (item: Item): string => elbIdOf(keyOf(item)) ?? keyOf(item);
  const all = (context: AwsContext): Promise<Item[]> => context.once(kind, () => list(context));
  const tagsOfAll = async (keys: string[], context: AwsContext): Promise<TagsByKey> => {
    try {
      const found = new Map(await readTags(keys, context));
      return keys.map((each) => [each, found.get(each) ?? []]);
    } catch (error) {
      if (!hasClass(error, "gone")) throw error;
      // One that went after it was listed fails the call for the rest.
      return keys.length === 1 ? [] : inChunks(keys, 1, (one) => tagsOfAll(one, context));
    }
  };
  const complete = async (items: readonly Item[], context: AwsContext): Promise<Tagged<Item>[]> => {
    const read = (keys: string[]): Promise<TagsByKey> =>
      context.once(`${kind} tags ${keys}`, () => tagsOfAll(keys, context));
    const tags = new Map(await inChunks(items.map(keyOf), MAX_TAG_READS, read));
    return items.flatMap((item) => {
      const Tags = tags.get(keyOf(item));
      return Tags ? [{ ...item, Tags }] : [];
    });
  };
  const byNames = async (names: readonly string[], context: AwsContext): Promise<Item[]> =>
    (await all(context)).filter((item) => {
      const { name = "", aliases = [] } = describe?.(item, "", context) ?? {};
      return [name, ...aliases].some((each) => names.includes(each));
    });
  return awsKind<Item, Tagged<Item>>(
    service,
    { id, all, complete, byNames, ...narrowing },
    {
      selectedBy: ["name", "tag"],
      markedOnlyFor: "controllers",
      mark: async ({ raw }, tags, context) =>
        void (await addTags.send(context, { ResourceArns: [keyOf(raw)], Tags: tagListOf(tags) })),
      ...declaration,
      describe: (raw, self, context) => ({ ...describe?.(raw, self, context), tags: tagsOf(raw.Tags) }),
      suspects: isSuspect && (async (context) => (await all(context)).filter(isSuspect)),
    },
  );
}
