// A cheap look at whether a region has a cluster of some name.
import type { Instance } from "@aws-sdk/client-ec2";
import { isLive, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { literal } from "../declaring/ec2-listing.ts";
import { tagsOf } from "../declaring/kind.ts";
import { ec2TagsWhere } from "../declaring/tag-search.ts";
import { kindOfId } from "../naming/native.ts";
import { allStacks, membersOf } from "../stacks/stacks.ts";
import { eksClustersNamed, FARGATE_PROFILES, NODE_GROUPS } from "./eks.ts";
import { marksIn, marksOf } from "./marks.ts";

/** Marks can outlast what they were on, so each resource is read. */
export async function markedInEc2(keys: string[], context: AwsContext, cluster?: string): Promise<Resource[]> {
  const tags = await ec2TagsWhere([{ Name: "key", Values: keys }], context);
  const marked = tags.filter((tag) =>
    marksIn(tagsOf([tag])).some((mark) => mark.cluster === (cluster ?? mark.cluster)),
  );
  const byKind = groupBy(idsIn(marked.map(({ ResourceId }) => ResourceId)), kindOfId);
  const read = await Promise.all(
    [...byKind].map(
      ([kind, ids]) =>
        kind?.read(
          ids.map((id) => ({ id })),
          context,
        ) ?? [],
    ),
  );
  return read.flat().filter(isLive);
}

/** The ARNs of what it runs as, and `kind/id` for what its stacks made. Undefined if the region has no such cluster. */
export async function identitiesOf(name: string, context: AwsContext): Promise<string[] | undefined> {
  const isOwn = ({ tags }: Pick<Resource, "tags">): boolean => marksIn(tags).some(({ cluster }) => cluster === name);
  const [inEc2, clusters, stacks] = await Promise.all([
    markedInEc2(Object.keys(marksOf(name)).map(literal), context, name),
    eksClustersNamed([name], context),
    allStacks(context),
  ]);
  const marked = inEc2.filter(isOwn);
  const ownStacks = stacks.filter(({ Tags }) => isOwn({ tags: tagsOf(Tags) }));
  if (marked.length + clusters.length + ownStacks.length === 0) return undefined;
  const names = clusters.map(() => name);
  const [groups, profiles, ...members] = await Promise.all([
    NODE_GROUPS.of(names, context),
    FARGATE_PROFILES.of(names, context),
    ...ownStacks.map((stack) => membersOf(stack, context)),
  ]);
  return idsIn([
    ...members.flat().map(({ place }) => `${place.kind}/${place.id}`),
    ...clusters.map(({ roleArn }) => roleArn),
    ...groups.map(({ nodeRole }) => nodeRole),
    ...profiles.map(({ podExecutionRoleArn }) => podExecutionRoleArn),
    ...instanceProfilesOf(marked),
  ]);
}

export function instanceProfilesOf(resources: readonly Resource[]): string[] {
  return idsIn(resources.map(({ raw }) => (raw as Instance).IamInstanceProfile?.Arn));
}
