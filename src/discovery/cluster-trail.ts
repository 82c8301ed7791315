// Once a cluster has been emptied, tags on its cloud's cluster lead a later run there without the API server.
// These tags stay in clouds between runs, so their keys and the way their values are made must not change.
import { lookTwice } from "../access/absence.ts";
import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { digest } from "../model/digest.ts";
import type { ApiServer, ClusterHosting } from "../model/hosting.ts";
import type { HostedCluster } from "../model/plan.ts";
import type { Kind } from "../model/provider.ts";
import type { Tags } from "../model/resource.ts";

const API = "teardown-api";
const NAME = "teardown-cluster";
const NEWEST = "teardown-newest";
const STRANDED = "teardown-stranded";

/** Added to the others if the cluster leaves something that only its API server could name. */
export const STRANDED_TAGS: Tags = { [STRANDED]: "true" };

export interface Trail {
  /** Stands for the API server whose cluster was emptied. */
  readonly key: string;
  /** Of the cloud's cluster. */
  readonly name: string;
  /** When the last of its machines, or its control plane, was made. Those of a namesake are all newer. */
  readonly newest: number;
  readonly hasStranded?: boolean;
}

/** An access proxy gives many clusters one URL and one authority, and then only the context tells them apart. */
export function trailKey({ url, authority = "" }: ApiServer, context: string): string {
  return digest([url, authority, context]);
}

export function tagsOfTrail({ key, name, newest }: Trail): Tags {
  return { [API]: key, [NAME]: name, [NEWEST]: String(newest) };
}

export function trailIn({
  [API]: key,
  [NAME]: name,
  [NEWEST]: newest,
  [STRANDED]: stranded,
}: Tags = {}): Trail | undefined {
  return key && name ? { key, name, newest: Number(newest) || 0, hasStranded: stranded !== undefined } : undefined;
}

/** A policy that only the API server knows may keep one of these. So the tags also say that none does. */
export function mayBeRetained({ mark, category }: Kind): boolean {
  return mark !== undefined && (category === "volumes" || category === "snapshots");
}

export function clusterHostingOf({ provider }: Cloud): ClusterHosting | undefined {
  return provider.hosting?.clusters;
}

async function listTrails(cloud: Cloud, key: string, view: View): Promise<Trail[]> {
  const hosting = clusterHostingOf(cloud);
  const tags = { [API]: [key] };
  const kinds = cloud.provider.kinds.filter((kind) => hosting?.markedKinds.includes(kind.name) || mayBeRetained(kind));
  const [remembered = [], ...lists] = await Promise.all([
    hosting?.remembered?.(tags, cloud.context(view)),
    ...kinds.map(async (kind) => (await cloud.select(kind, { tags }, view)).map(({ resource }) => resource.tags)),
  ]);
  return [...remembered, ...lists.flat()].flatMap((each) => trailIn(each) ?? []).filter((trail) => trail.key === key);
}

/** The latest that an earlier run left for this API server, and for the cluster of this name if one is given. */
export async function findTrail(cloud: Cloud, key: string, view: View, name?: string): Promise<Trail | undefined> {
  const looks = await lookTwice<Trail[]>(
    view,
    async (look) => (await listTrails(cloud, key, look)).filter((trail) => trail.name === (name ?? trail.name)),
    (trails) => trails.length === 0,
  );
  return looks.flat().sort((a, b) => b.newest - a.newest)[0];
}

/** Whether some run has emptied the cluster that a plan is for. */
export async function wasEmptied(clouds: Clouds, { cluster, marks }: HostedCluster, view: View): Promise<boolean> {
  const trail = trailIn(marks);
  const { cloud } = await clouds.place(cluster);
  return trail !== undefined && (await findTrail(cloud, trail.key, view, trail.name)) !== undefined;
}
