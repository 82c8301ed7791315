// The records of EKS. Its lists give only names, so each record costs a read of its own.
import type { Cluster, FargateProfile, Nodegroup } from "@aws-sdk/client-eks";
import { type Address, type Fact, listTwice, unlessGone } from "../../../src/model/index.ts";
import { idsIn, partOf, type Reference } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { eachThatExists } from "../api/reading.ts";
import { type AwsListing, idsOf } from "../declaring/kind.ts";
import { eks } from "../services/eks.ts";

const PAGE = { maxResults: 100 };
const [listClusters, describeCluster] = [eks.action("ListClusters"), eks.action("DescribeCluster")];
const [listGroups, describeGroup] = [eks.action("ListNodegroups"), eks.action("DescribeNodegroup")];
const [listProfiles, describeProfile] = [eks.action("ListFargateProfiles"), eks.action("DescribeFargateProfile")];

export function isEksName(name: string): boolean {
  return /^[0-9A-Za-z][\w-]{0,99}$/.test(name);
}

export function eksClusterNames(context: AwsContext): Promise<string[]> {
  return context.once("EKS clusters", () => listClusters.list(context, PAGE, (page) => page.clusters));
}

export function eksClustersNamed(names: readonly string[], context: AwsContext): Promise<Cluster[]> {
  return eachThatExists(idsIn(names).filter(isEksName), (name) =>
    context.once(
      `EKS cluster ${name}`,
      async () => (await describeCluster.send(context, { name }).catch(unlessGone))?.cluster,
    ),
  );
}

export const EKS_CLUSTERS: AwsListing<Cluster> = {
  id: ({ name = "" }) => name,
  all: async (context) => eksClustersNamed(await eksClusterNames(context), context),
  byIds: (refs, context) => eksClustersNamed(idsOf(refs), context),
};

interface InCluster {
  readonly clusterName?: string;
}

interface Calls<Item> {
  readonly what: string;
  nameOf(item: Item): string | undefined;
  list(clusterName: string, context: AwsContext): Promise<string[]>;
  describe(clusterName: string, name: string, context: AwsContext): Promise<Item | undefined>;
}

export interface ClusterParts<Item> extends AwsListing<Item> {
  of(clusterNames: readonly string[], context: AwsContext): Promise<Item[]>;
}

/** Lists what is in clusters. Its id is `<cluster>/<name>`. */
function clusterParts<Item extends InCluster>({ what, nameOf, list, describe }: Calls<Item>): ClusterParts<Item> {
  const withIds = (ids: readonly string[], context: AwsContext): Promise<Item[]> =>
    eachThatExists(idsIn(ids), async (id) => {
      const [cluster = "", name = "", more] = id.split("/");
      if (more !== undefined || !isEksName(cluster) || !isEksName(name)) return undefined;
      return context.once(`${what} ${id}`, () => describe(cluster, name, context).catch(unlessGone));
    });
  const of = async (clusters: readonly string[], context: AwsContext): Promise<Item[]> => {
    const ids = await eachThatExists(idsIn(clusters), async (cluster) => {
      // A plan that missed one would delete what its pods need before EKS refused to delete the cluster.
      const lists = await listTwice(
        context,
        (look) => look.once(`${what}s of ${cluster}`, () => list(cluster, look).catch(unlessGone)),
        (first) => first !== undefined && context.phase === "plan",
      );
      return lists.flatMap((names = []) => names.map((name) => `${cluster}/${name}`));
    });
    return withIds(ids.flat(), context);
  };
  return {
    id: (item) => `${item.clusterName}/${nameOf(item)}`,
    of,
    all: async (context) => of(await eksClusterNames(context), context),
    byIds: (refs, context) => withIds(idsOf(refs), context),
  };
}

export const NODE_GROUPS = clusterParts<Nodegroup>({
  what: "node group",
  nameOf: ({ nodegroupName }) => nodegroupName,
  list: (clusterName, context) => listGroups.list(context, { ...PAGE, clusterName }, (page) => page.nodegroups),
  describe: async (clusterName, nodegroupName, context) =>
    (await describeGroup.send(context, { clusterName, nodegroupName })).nodegroup,
});

export function groupNamesOf({ resources }: Nodegroup): (string | undefined)[] {
  return resources?.autoScalingGroups?.map(({ name }) => name) ?? [];
}

export const FARGATE_PROFILES = clusterParts<FargateProfile>({
  what: "Fargate profile",
  nameOf: ({ fargateProfileName }) => fargateProfileName,
  list: (clusterName, context) =>
    listProfiles.list(context, { ...PAGE, clusterName }, (page) => page.fargateProfileNames),
  describe: async (clusterName, fargateProfileName, context) =>
    (await describeProfile.send(context, { clusterName, fargateProfileName })).fargateProfile,
});

/** The reference of a node group or a Fargate profile to its cluster. */
export function inCluster<Item extends InCluster>(parts: ClusterParts<Item>): Reference<AwsClient, Item> {
  return {
    ids: ({ clusterName }) => clusterName,
    facts: (self, cluster) =>
      partOf(self, cluster, {
        when: "before",
        reason: "a cluster cannot be deleted while it has node groups or Fargate profiles",
      }),
    search: (clusters, context) => parts.of(idsOf(clusters), context),
  };
}

export function whyNotInCluster(id: string): string | undefined {
  return /^[^/]+\/[^/]+$/.test(id) ? undefined : "the id of this kind is written <cluster>/<name>";
}

/** What EKS made for a cluster or a node group, and deletes with it. */
export function madeByEks(parts: Address | readonly Address[], owner: Address, inseparable?: true): Fact[] {
  const reason = "EKS created it, and deletes it with its owner";
  return partOf(parts, owner, { when: "after", implicit: true, managed: true, inseparable, reason });
}

/** The id of the OIDC provider that trusts this cluster's service accounts, if someone has made one. */
export function issuerOf({ identity }: Cluster): string | undefined {
  return identity?.oidc?.issuer?.replace(/^https:\/\//, "");
}
