import {
  type Address,
  type Include,
  type Inventory,
  type Lookup,
  parseAddress,
  type TagFilter,
} from "../../../src/model/index.ts";
import { CLUSTER_TAG_PREFIX } from "../../common/clusters.ts";
import { lookUp } from "../../common/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODES, PODS, VOLUMES } from "../objects/resource-types.ts";
import { describeVolumes } from "../storage/volume-state.ts";
import { diskOf } from "./disks.ts";
import { hostingOf } from "./hostings.ts";
import { instanceOf } from "./machines.ts";

const SAMPLE_SIZE = 20;

function ownershipOf(context: KubernetesContext, found: Lookup): readonly TagFilter[] {
  if (found.state !== "found") return [];
  const { tags = {} } = found.resource;
  const usual = Object.entries(tags).flatMap(([key, value]) =>
    key.startsWith(CLUSTER_TAG_PREFIX) && value === "owned" ? [{ [key]: [value] }] : [],
  );
  return hostingOf(context, found.address)?.clusterMarks?.(tags, usual) ?? usual;
}

// A cluster does not know the name that its cloud knows it by, so that is read from the tags of what it does know.
async function inventoriesOf(
  context: KubernetesContext,
  category: Include,
  known: readonly Address[],
): Promise<Inventory[]> {
  const sample = [...(await lookUp(context, known.slice(0, SAMPLE_SIZE))).values()];
  const filters = sample.flatMap((each) => ownershipOf(context, each));
  const knownIds = known.flatMap((address) => parseAddress(address).id ?? []);
  const distinct = new Map(filters.map((tags) => [JSON.stringify(tags), tags]));
  const owner = `cluster ${context.scope}`;
  const marked = [...distinct.values()].map((tags) => ({ owner, tags, categories: [category], knownIds }));
  // What it knows is no leak, even where no tag tells what else is its own.
  return marked.length > 0 ? marked : [{ owner, tags: {}, categories: [], knownIds }];
}

export async function inventories(context: KubernetesContext): Promise<Inventory[]> {
  const [nodes, volumes, pods] = await Promise.all([
    context.client.all(context, NODES),
    context.client.all(context, VOLUMES),
    context.client.all(context, PODS),
  ]);
  const instances = nodes.flatMap((node) => instanceOf(context, node) ?? []);
  const inline = pods.flatMap(({ spec }) => spec?.volumes ?? []).flatMap((volume) => diskOf(context, volume) ?? []);
  const disks = [...(await describeVolumes(volumes, context)).flatMap(({ raw }) => raw.disk ?? []), ...inline];
  return (
    await Promise.all([inventoriesOf(context, "machines", instances), inventoriesOf(context, "volumes", disks)])
  ).flat();
}
