// For `scan`: the clusters that no longer run, and what each has left in a region.
import { isLive, type Resource } from "../../../src/model/index.ts";
import { groupBy, uniqueBy } from "../../common/collections.ts";
import { idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { type AwsKind, tagsOf } from "../declaring/kind.ts";
import { leadsWith } from "../declaring/tag-leads.ts";
import { parseNative } from "../naming/native.ts";
import { ec2 } from "../services/ec2.ts";
import { tagging } from "../services/tagging.ts";
import { allStacks } from "../stacks/stacks.ts";
import { listLogGroups } from "../storage/log-groups.ts";
import { eksClustersNamed } from "./eks.ts";
import { EKS_LOGS_PREFIX, logGroupsOf } from "./log-groups.ts";
import { isMarkKey, JOINED_EKS_TAG, MARK_KEY_PATTERNS, marksIn } from "./marks.ts";
import { markedInEc2 } from "./traces.ts";

const LISTED_WHOLE = /^((classic-)?load-balancer|target-group|auto-scaling-group)$/;
const getTagKeys = tagging.action("GetTagKeys").mayBeUnsupported();

interface Owned {
  readonly cluster: string;
  readonly resource: Resource;
}

/** Reading the tags of every bucket and queue would take too long, so the Tagging API says which to read. */
async function markedElsewhere(kinds: readonly AwsKind[], context: AwsContext): Promise<Resource[]> {
  const keys = (await getTagKeys.list(context, {}, (page) => page.TagKeys)).filter(isMarkKey);
  const leads = (await Promise.all(keys.map((key) => leadsWith({ [key]: [""] }, context)))).flat();
  const places = groupBy(
    leads.flatMap(({ arn }) => parseNative(arn) ?? []),
    ({ kind }) => kind,
  );
  // A role or a zone may serve a cluster of another region.
  const unread = kinds.filter(
    ({ name, service, global }) => service !== ec2 && !global && name !== "stack" && !LISTED_WHOLE.test(name),
  );
  const found = unread.map(async (kind) => {
    const refs = idsIn(places.get(kind.name)?.map(({ id }) => id)).map((id) => ({ id }));
    return (refs.length > 0 && (await kind.read(refs, context).catch(unlessForbidden))) || [];
  });
  return (await Promise.all(found)).flat().filter(isLive);
}

async function controlPlaneLogs(context: AwsContext): Promise<Owned[]> {
  return (await listLogGroups(context, EKS_LOGS_PREFIX)).flatMap((raw) => {
    const id = raw.logGroupName ?? "";
    const [cluster = ""] = id.slice(EKS_LOGS_PREFIX.length).split("/");
    return logGroupsOf(cluster).includes(id) ? { cluster, resource: { kind: "log-group", id, raw } } : [];
  });
}

/** A node of EKS cannot work without its control plane. Any other instance may be a control plane, or have one elsewhere. */
function showsLife({ cluster, resource: { kind, tags } }: Owned): boolean {
  return kind === "instance" && tags?.[JOINED_EKS_TAG] !== cluster;
}

export async function leftoversByCluster(
  kinds: readonly AwsKind[],
  context: AwsContext,
): Promise<Map<string, Resource[]>> {
  const [stacks, logs = [], ...lists] = await Promise.all([
    allStacks(context),
    controlPlaneLogs(context).catch(unlessForbidden),
    markedInEc2(MARK_KEY_PATTERNS, context),
    markedElsewhere(kinds, context).catch(unlessForbidden),
    ...kinds.filter(({ name }) => LISTED_WHOLE.test(name)).map((kind) => kind.list?.({}, context)),
  ]);
  const all = [
    ...lists.flatMap((list) => list ?? []),
    ...stacks.map((raw) => ({ kind: "stack", id: raw.StackName ?? "", tags: tagsOf(raw.Tags), raw })),
  ];
  const marked = all.flatMap((resource) => marksIn(resource.tags).map(({ cluster }): Owned => ({ cluster, resource })));
  const owned = uniqueBy([...logs, ...marked], ({ cluster, resource }) => `${cluster} ${resource.kind}/${resource.id}`);
  const silent = [...groupBy(owned, ({ cluster }) => cluster)].filter(([, each]) => !each.some(showsLife));
  // Each is asked for by its name, since a list may leave one out.
  const names = silent.map(([name]) => name);
  const running = new Set((await eksClustersNamed(names, context)).map(({ name }) => name));
  const dead = silent.filter(([name]) => !running.has(name));
  return new Map(dead.map(([name, each]) => [name, each.map(({ resource }) => resource)]));
}
