import type { FileSystemDescription, MountTargetDescription } from "@aws-sdk/client-efs";
import { idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { eachThatExists } from "../api/reading.ts";
import { efs } from "../services/efs.ts";

const [describeSystems, describeTargets] = [efs.action("DescribeFileSystems"), efs.action("DescribeMountTargets")];

export function allFileSystems(context: AwsContext): Promise<FileSystemDescription[]> {
  return context.once("file systems", () => describeSystems.list(context, {}, (page) => page.FileSystems));
}

/** Those of the given file systems, or those with the given ids. EFS has no other way to list them. */
export async function mountTargetsBy(
  field: "FileSystemId" | "MountTargetId",
  ids: readonly (string | undefined)[],
  context: AwsContext,
): Promise<MountTargetDescription[]> {
  const read = (id: string): Promise<MountTargetDescription[]> =>
    context.once(`mount targets of ${id}`, () =>
      describeTargets.list(context, { [field]: id }, (page) => page.MountTargets),
    );
  const possible = idsIn(ids).filter((id) => /^fs(mt)?-[0-9a-f]{8,40}$/.test(id));
  return (await eachThatExists(possible, read)).flat();
}
