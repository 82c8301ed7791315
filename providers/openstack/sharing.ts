// What one project has, and others depend on. It goes only when it is named, and never for being in that project.
import { type Fact, type Finding, printable, type Resource } from "../../src/model/index.ts";
import type { Look } from "./api/readers.ts";

/** Whether both projects are known, and differ. */
export function areApart(one: string | undefined, other: string | undefined): boolean {
  return Boolean(one && other && one !== other);
}

/** If `project` is being emptied too, its use is no obstacle. */
export function onlyIfNamed(
  { kind, id }: Pick<Resource, "kind" | "id">,
  code: string,
  reason: string,
  look: Look,
  project?: string,
): Fact {
  const address = look.address(kind, id);
  return {
    type: "blocks",
    address,
    code,
    reason: printable(reason),
    remedy: `To delete it all the same, add ${address} as a target. To leave it, add --keep ${address}.`,
    heldBy: project && look.address("project", project),
    unlessHolderGoes: true,
    unlessNamed: true,
    leaves: true,
  };
}

/** `how` goes after "project <id>". A project that is the resource's own, or unknown, counts for nothing. */
export function usedBy(
  resource: Resource,
  projects: readonly (string | undefined)[],
  how: string,
  look: Look,
): Finding {
  const others = new Set(projects.filter((project) => areApart(project, resource.data?.project?.toString())));
  const facts = [...others]
    .sort()
    .map((project) => onlyIfNamed(resource, "shared", `project ${project} ${how}`, look, project));
  return { about: resource.id, facts };
}
