import { type Finding, InputError, printable, type Resource } from "../../../../src/model/index.ts";
import { warns } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { type OpenStackListing, openStackKind } from "../../declaring/kind.ts";
import { tagsOf } from "../../declaring/tags.ts";
import { listProjects, type Project, readProject, unheardOf } from "../../projects/records.ts";
import { keystone } from "../../services/keystone.ts";

async function findProjects(name: string, context: OpenStackContext): Promise<readonly Project[]> {
  const { client } = context;
  if (name === client.project.name) return readProject(client.project.id, context);
  const found = client.isAdmin ? await listProjects(context, name) : [];
  if (found.length > 0) return found;
  // "Already gone" would be a lie: a project that we cannot see, or that was deleted, may still hold everything.
  const why = client.isAdmin
    ? "Keystone has no such project. Check the name with `openstack project list`. If it was deleted, give its id, which `teardown scan` finds."
    : `These credentials open project ${client.project.name} (${client.project.id}). Use credentials for the project that you named, or an administrator's.`;
  throw new InputError("other-project", printable(`Cannot look into project "${name}". ${why}`));
}

/** Some clouds name a project by the id that it has in another system. */
async function byId(id: string, context: OpenStackContext): Promise<Project[]> {
  const found = await readProject(id, context);
  const isName = context.phase === "plan" && found[0]?.isDeleted && (await listProjects(context, id)).length > 0;
  return isName ? [] : found;
}

function remarksOn({ id, raw }: Resource<Project>, context: OpenStackContext): Finding {
  const { region, others, otherRegions, sharedServices } = context.client.endpoints;
  const say = (code: string, isSo: unknown, message: string) =>
    isSo ? warns(context.address("project", id), code, printable(message)) : [];
  const shared = sharedServices.map(({ title }) => title);
  const facts = [
    ...say(
      "not-searched",
      others.length,
      `The catalog also lists ${others.join(", ")}. teardown did not search those services, so whatever the project has there stays.`,
    ),
    ...say(
      "not-searched",
      otherRegions.length,
      `teardown searched only the region ${region}, so whatever the project has in ${otherRegions.join(", ")} stays. To empty another region, choose it with region_name or OS_REGION_NAME.`,
    ),
    ...say(
      "shared-by-regions",
      shared.length,
      `Other regions use the same ${shared.join(" and ")}, so what is deleted there is gone for them too.`,
    ),
    ...say(
      "project-deleted",
      raw.isDeleted,
      "Keystone has no project with this id, so the plan covers the resources that still have that project id.",
    ),
  ];
  return { about: id, facts };
}

const PROJECTS: OpenStackListing<Project> = {
  id: ({ id }) => id,
  all: (context) => readProject(context.client.project.id, context),
  byIds: async (refs, context) => (await Promise.all(refs.map(({ id }) => byId(id, context)))).flat(),
  byNames: async (names, context) => (await Promise.all(names.map((name) => findProjects(name, context)))).flat(),
};

// It has no Terraform type: emptying a project that is in a state would reach far beyond the state.
export const project = openStackKind(keystone, PROJECTS, {
  name: "project",
  summary: "Everything in a project, even one that Keystone has deleted; the Keystone project itself stays",
  testedOn: "real",
  selectedBy: ["name"],
  describe: (raw) => ({
    name: raw.name ?? undefined,
    tags: tagsOf(raw),
    ifEmpty: raw.isDeleted ? unheardOf(raw.id) : undefined,
  }),
  inspect: async (projects, context) => projects.map((each) => remarksOn(each, context)),
  delete: false,
});
