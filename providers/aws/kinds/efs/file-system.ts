import type { FileSystemDescription, ReplicationConfigurationDescription } from "@aws-sdk/client-efs";
import { type Address, type Fact, type Finding, hasClass, type Resource } from "../../../../src/model/index.ts";
import { asData, UNCOPIED_STORE, withoutCopy } from "../../../common/stores.ts";
import { allPages } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { efs } from "../../services/efs.ts";
import { allFileSystems } from "../../storage/file-systems.ts";

const describeReplications = efs.action("DescribeReplicationConfigurations");

function asReplica({ FileSystemProtection }: FileSystemDescription, address: Address): Fact[] {
  if (FileSystemProtection?.ReplicationOverwriteProtection !== "REPLICATING") return [];
  const remedy = "If you mean to delete the replica, delete the replication configuration first.";
  return [{ type: "blocks", address, code: "replica", reason: "another file system is replicated to it", remedy }];
}

/** EFS would refuse only once the mount targets had gone. Where this cannot be read, that refusal still saves the data. */
async function asSources(systems: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const read = async (): Promise<ReplicationConfigurationDescription[]> =>
    allPages(async (NextToken) => {
      const page = await describeReplications.send(context, { NextToken });
      return [page.Replications, page.NextToken];
    });
  const orNone = (error: unknown): Promise<never[]> =>
    hasClass(error, "forbidden", "transient", "gone") ? Promise.resolve([]) : Promise.reject(error);
  const replications = context.phase === "plan" ? await context.once("replications", () => read().catch(orNone)) : [];
  const sources = new Set(replications.map(({ SourceFileSystemId }) => SourceFileSystemId));
  const [reason, remedy] = ["it is replicated to another file system", "Delete its replication configuration first."];
  return systems.map(({ kind, id }) => ({
    about: id,
    facts: sources.has(id)
      ? [{ type: "blocks", address: context.address(kind, id), code: "replica", reason, remedy }]
      : [],
  }));
}

export const fileSystem = awsKind<FileSystemDescription, FileSystemDescription>(
  efs,
  { id: ({ FileSystemId = "" }) => FileSystemId, all: allFileSystems },
  {
    name: "file-system",
    summary: "An EFS file system, with its mount targets and access points",
    testedOn: "moto",
    ...UNCOPIED_STORE,
    selectedBy: ["name", "tag"],
    prefixes: ["fs"],
    idInArn: /^file-system\/(.+)$/,
    terraform: ["aws_efs_file_system"],
    terraformParts: [[/^aws_efs_(access_point|(backup|file_system)_policy)$/, "file_system_id"]],
    gone: ({ LifeCycleState }) => LifeCycleState === "deleted",
    createdAt: ({ CreationTime }) => CreationTime,
    describe: (raw, self, context) => ({
      name: raw.Name || undefined,
      status: raw.LifeCycleState,
      tags: tagsOf(raw.Tags),
      ...asData("it is a file system", raw.SizeInBytes?.Value),
      facts: [...asReplica(raw, self), ...withoutCopy(self, context)],
    }),
    inspect: asSources,
    busy: ["creating", "updating", "deleting"],
    delete: { ...efs.action("DeleteFileSystem").goal(({ id }) => ({ FileSystemId: id })), typicalMs: 5000 },
  },
);
