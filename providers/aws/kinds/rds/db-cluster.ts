import type { DBCluster } from "@aws-sdk/client-rds";
import type { Address, Fact, Resource } from "../../../../src/model/index.ts";
import { asData } from "../../../common/stores.ts";
import { addressesOf, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import {
  aboutBackups,
  aboutCopyName,
  aboutReplicas,
  type Copied,
  type Copy,
  copyName,
  copyOwedToStack,
  dropsBackups,
  observeCopy,
  olderCopies,
  withCopies,
} from "../../databases/copies.ts";
import { COPY_PACE, DATABASE, DELETION_PACE, refsOfDatabase, whyLocked } from "../../databases/database-kind.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { rds } from "../../services/rds.ts";

type Raw = Copied<DBCluster>;

const [describeClusters, deleteCluster] = [rds.action("DescribeDBClusters"), rds.action("DeleteDBCluster")];
const describeSnapshots = rds.action("DescribeDBClusterSnapshots");
const createSnapshot = rds.action("CreateDBClusterSnapshot", "SnapshotFirst");

function complete(cluster: DBCluster, context: AwsContext): Promise<Raw> {
  const { DBClusterIdentifier = "" } = cluster;
  const snapshots = (named?: string): Promise<Copy[]> =>
    describeSnapshots.list(
      context,
      named ? { DBClusterSnapshotIdentifier: named } : { DBClusterIdentifier, SnapshotType: "manual" },
      (page) =>
        page.DBClusterSnapshots?.map(({ DBClusterSnapshotIdentifier: name, Status: status }) => ({ name, status })),
    );
  return withCopies(cluster, context.address("db-cluster", DBClusterIdentifier), context, snapshots);
}

/** RDS would refuse only at the last instance, or at the cluster itself, when the rest is already gone. */
function ties({ GlobalClusterIdentifier, ReplicationSourceIdentifier }: DBCluster, address: Address): Fact[] {
  const blocks = (reason: string, remedy: string): Fact[] => [
    { type: "blocks", address, code: "replica", reason, remedy },
  ];
  if (GlobalClusterIdentifier)
    return blocks(
      `it is in the global database ${GlobalClusterIdentifier}`,
      "Remove the cluster from the global database first.",
    );
  return ReplicationSourceIdentifier ? blocks(`it replicates ${ReplicationSourceIdentifier}`, "Promote it first.") : [];
}

function describe(raw: Raw, self: Address, context: AwsContext): Omit<Resource, "kind" | "id" | "raw"> {
  const members = raw.DBClusterMembers?.map(({ DBInstanceIdentifier }) => DBInstanceIdentifier);
  return {
    uid: raw.DbClusterResourceId,
    name: raw.DBClusterIdentifier,
    status: raw.Status,
    tags: tagsOf(raw.TagList),
    ...asData("it is a database"),
    // Aurora's storage grows by itself, and is always given as 1.
    sizeGiB: raw.AllocatedStorage === 1 ? undefined : raw.AllocatedStorage,
    data: olderCopies(raw),
    facts: [
      ...wants(self, addressesOf(context, "db-instance", members), "a kept cluster needs its instances"),
      ...ties(raw, self),
      ...aboutBackups(self, raw.BackupRetentionPeriod, tagsOf(raw.TagList), context),
      ...aboutCopyName(self, raw, context),
      ...aboutReplicas(self, raw.ReadReplicaIdentifiers ?? [], context),
    ],
  };
}

async function act(cluster: Resource<Raw>, context: AwsContext): Promise<void> {
  const copy = await copyOwedToStack(cluster, context);
  await deleteCluster.send(context, {
    DBClusterIdentifier: cluster.id,
    SkipFinalSnapshot: !copy,
    FinalDBSnapshotIdentifier: copy,
    DeleteAutomatedBackups: dropsBackups(context.address(cluster.kind, cluster.id), context),
  });
}

export const dbCluster = awsKind<DBCluster, Raw>(
  rds,
  {
    id: ({ DBClusterIdentifier = "" }) => DBClusterIdentifier,
    all: (context) => describeClusters.list(context, {}, (page) => page.DBClusters),
    complete: (clusters, context) => eachThatExists(clusters, (each) => complete(each, context)),
  },
  {
    name: "db-cluster",
    plural: "DB clusters",
    summary: "An Aurora or Multi-AZ cluster, with its instances. Its manual snapshots stay",
    ...DATABASE,
    idInArn: /^cluster:(.+)$/,
    terraform: ["aws_rds_cluster"],
    createdAt: ({ ClusterCreateTime }) => ClusterCreateTime,
    describe,
    refs: refsOfDatabase<DBCluster>(({ DBSubnetGroup }) => DBSubnetGroup),
    lock: {
      reason: whyLocked,
      lift: rds
        .action("ModifyDBCluster", "KeepAndUnlock")
        .goal(({ id }) => ({ DBClusterIdentifier: id, DeletionProtection: false })),
    },
    delete: { act, ...DELETION_PACE },
    goals: {
      snapshotted: {
        observe: observeCopy,
        async act(cluster, context) {
          const DBClusterSnapshotIdentifier = copyName(cluster, context);
          await createSnapshot.send(context, { DBClusterIdentifier: cluster.id, DBClusterSnapshotIdentifier });
        },
        ...COPY_PACE,
      },
    },
  },
);
