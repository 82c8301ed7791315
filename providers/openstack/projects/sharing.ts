// What one project has, and others depend on. It goes only when it is named, and never for being in that project.
import { type Address, type Fact, type Finding, printable, type Resource } from "../../../src/model/index.ts";
import { type Ids, idsIn } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { projectIn } from "../api/collection.ts";

/** Whether both projects are known, and differ. */
export function areApart(one: string | undefined, other: string | undefined): boolean {
  return Boolean(one && other && one !== other);
}

/** If `project` is being emptied too, its use is no obstacle. */
export function onlyIfNamed(address: Address, code: string, reason: string, project?: Address): Fact {
  return {
    type: "blocks",
    address,
    code,
    reason: printable(reason),
    remedy: `To delete it anyway, add ${address} as a target. To leave it, add --keep ${address}.`,
    heldBy: project,
    unlessHolderGoes: true,
    unlessNamed: true,
    leaves: true,
  };
}

/** `how` goes after "project <id>". A project that is the resource's own, or unknown, counts for nothing. */
export function usedBy(resource: Resource, projects: Ids, how: string, context: OpenStackContext): Finding {
  const address = context.address(resource.kind, resource.id);
  const facts = idsIn(projects)
    .filter((project) => areApart(project, projectIn(resource.data)))
    .sort()
    .map((project) => onlyIfNamed(address, "shared", `project ${project} ${how}`, context.address("project", project)));
  return { about: resource.id, facts };
}
