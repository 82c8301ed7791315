import type { DBInstance } from "@aws-sdk/client-rds";
import { type Address, deleted, type Fact, type Resource } from "../../../../src/model/index.ts";
import { asData } from "../../../common/stores.ts";
import { partOf, REACHED, uses } from "../../../kit/index.ts";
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
import { allDbInstances, dbSubnetIdsOf } from "../../databases/records.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { interfacesOfTenants } from "../../network/tenant-interfaces.ts";
import { rds } from "../../services/rds.ts";

type Raw = Copied<DBInstance>;

const deleteInstance = rds.action("DeleteDBInstance");
const describeSnapshots = rds.action("DescribeDBSnapshots");
const createSnapshot = rds.action("CreateDBSnapshot", "SnapshotFirst");

async function complete(instance: DBInstance, context: AwsContext): Promise<Raw> {
  const { DBInstanceIdentifier = "", DBClusterIdentifier } = instance;
  const snapshots = (named?: string): Promise<Copy[]> =>
    describeSnapshots.list(
      context,
      named ? { DBSnapshotIdentifier: named } : { DBInstanceIdentifier, SnapshotType: "manual" },
      (page) => page.DBSnapshots?.map(({ DBSnapshotIdentifier: name, Status: status }) => ({ name, status })),
    );
  if (DBClusterIdentifier) return instance;
  return withCopies(instance, context.address("db-instance", DBInstanceIdentifier), context, snapshots);
}

function memberOf(member: Address, cluster: Address, { Engine }: DBInstance): Fact[] {
  if (Engine === "mysql" || Engine === "postgres") {
    const reason = "RDS deletes the instances of a Multi-AZ cluster with it";
    return partOf(member, cluster, { when: "after", implicit: true, inseparable: true, reason });
  }
  const reason = "a cluster keeps its instances until nothing else can stop its deletion";
  return [
    ...partOf(member, cluster, { when: "before", reason: "a cluster cannot be deleted while it has instances" }),
    ...["unlocked", "snapshotted"].map(
      (goal): Fact => ({ type: "order", first: { address: cluster, goal }, step: deleted(member), reason }),
    ),
  ];
}

/** A member's data, backups and protection are its cluster's. */
async function act(instance: Resource<Raw>, context: AwsContext): Promise<void> {
  const { kind, id, raw } = instance;
  if (raw.DBClusterIdentifier) return void (await deleteInstance.send(context, { DBInstanceIdentifier: id }));
  // RDS takes no final snapshot of a replica.
  const copy = raw.ReadReplicaSourceDBInstanceIdentifier ? undefined : await copyOwedToStack(instance, context);
  await deleteInstance.send(context, {
    DBInstanceIdentifier: id,
    SkipFinalSnapshot: !copy,
    FinalDBSnapshotIdentifier: copy,
    DeleteAutomatedBackups: dropsBackups(context.address(kind, id), context),
  });
}

function describe(raw: Raw, self: Address, context: AwsContext): Omit<Resource, "kind" | "id" | "raw"> {
  const {
    DBClusterIdentifier: cluster,
    ReadReplicaDBInstanceIdentifiers = [],
    ReadReplicaDBClusterIdentifiers = [],
  } = raw;
  return {
    uid: raw.DbiResourceId,
    name: raw.DBInstanceIdentifier,
    status: raw.DBInstanceStatus,
    tags: tagsOf(raw.TagList),
    ...asData(cluster ? `it serves the database cluster ${cluster}` : "it is a database"),
    sizeGiB: cluster ? undefined : raw.AllocatedStorage,
    data: olderCopies(raw),
    facts: [
      ...aboutBackups(self, cluster ? 0 : raw.BackupRetentionPeriod, tagsOf(raw.TagList), context),
      ...aboutCopyName(self, raw, context),
      ...aboutReplicas(self, [...ReadReplicaDBInstanceIdentifiers, ...ReadReplicaDBClusterIdentifiers], context),
    ],
  };
}

export const dbInstance = awsKind<DBInstance, Raw>(
  rds,
  {
    id: ({ DBInstanceIdentifier = "" }) => DBInstanceIdentifier,
    all: allDbInstances,
    complete: (instances, context) => eachThatExists(instances, (each) => complete(each, context)),
  },
  {
    name: "db-instance",
    plural: "DB instances",
    summary: "An RDS instance. Its manual snapshots stay",
    ...DATABASE,
    idInArn: /^db:(.+)$/,
    // Since version 5 of Terraform's provider, `id` is the resource id.
    terraform: {
      aws_db_instance: (read) => read("identifier"),
      aws_rds_cluster_instance: (read) => read("identifier"),
    },
    whyNoSuchId: (id) =>
      /[A-Z.]/.test(id) ? "a database is named by its identifier, which is in lower case" : undefined,
    createdAt: ({ InstanceCreateTime }) => InstanceCreateTime,
    describe,
    refs: {
      ...refsOfDatabase<DBInstance>(({ DBSubnetGroup }) => DBSubnetGroup?.DBSubnetGroupName),
      subnet: {
        ids: dbSubnetIdsOf,
        facts: (self, subnet) => uses(self, subnet, "the database may run in this subnet"),
      },
      "db-cluster": { ids: ({ DBClusterIdentifier }) => DBClusterIdentifier, facts: memberOf, ifUnlisted: "gap" },
    },
    inspect: (instances, context) => interfacesOfTenants(instances, ({ raw }) => dbSubnetIdsOf(raw), context),
    lock: {
      reason: (raw) => (raw.DBClusterIdentifier ? undefined : whyLocked(raw)),
      // Without `ApplyImmediately` this still takes effect at once, and no other pending change is set off.
      lift: rds
        .action("ModifyDBInstance", "KeepAndUnlock")
        .goal(({ id }) => ({ DBInstanceIdentifier: id, DeletionProtection: false })),
    },
    delete: { act, ...DELETION_PACE },
    goals: {
      snapshotted: {
        observe: (instance) => (instance.raw.DBClusterIdentifier ? REACHED : observeCopy(instance)),
        async act(instance, context) {
          const DBSnapshotIdentifier = copyName(instance, context);
          await createSnapshot.send(context, { DBInstanceIdentifier: instance.id, DBSnapshotIdentifier });
        },
        ...COPY_PACE,
      },
    },
  },
);
