// What a project holds that has no kind here. It is never deleted, only listed as left.
import { CloudError, type Finding, hasClass } from "../../../../src/model/index.ts";
import { warns } from "../../../kit/index.ts";
import { listedProject, type OpenStackContext } from "../../api/client.ts";
import { idsOf } from "../../api/records.ts";
import {
  inEachProject,
  isUnlistable,
  type OpenStackListing,
  type OpenStackSearch,
  openStackKind,
  placeOf,
} from "../../declaring/kind.ts";
import {
  UNSUPPORTED_TYPES,
  type Unsupported,
  type UnsupportedType,
  unsupportedIn,
} from "../../projects/unsupported.ts";
import { projectStacks } from "../../services/heat.ts";
import { keystone } from "../../services/keystone.ts";
import { membersOf } from "../../stacks/members.ts";

const NAME = "other";
const NOT_OURS = "teardown does not delete resources of this type";

const LISTING: OpenStackListing<Unsupported> = {
  id: ({ project, type, record }) => `${project}/${type.records.key}/${record.id}`,
  all: async (context) =>
    (await Promise.all(UNSUPPORTED_TYPES.map((type) => unsupportedIn(listedProject(context), type, context)))).flat(),
  async byIds(refs, context) {
    const lists = idsOf(refs).flatMap((id) => {
      const [project = "", key] = id.split("/");
      return UNSUPPORTED_TYPES.filter(({ records }) => records.key === key).map((type) =>
        unsupportedIn(project, type, context),
      );
    });
    return (await Promise.all(lists)).flat();
  },
};

/** What a stack deletes is already in the plan, as a resource of that stack. */
async function outsideStacks(
  project: string,
  type: UnsupportedType,
  context: OpenStackContext,
): Promise<Unsupported[]> {
  const found = await unsupportedIn(project, type, context);
  if (found.length === 0) return [];
  const stacks = await projectStacks(context, project).catch((error: unknown) =>
    isUnlistable(error) ? [] : Promise.reject(error),
  );
  const members = (await Promise.all(stacks.map((stack) => membersOf(stack, context)))).flat();
  const covered = new Set(members.filter(({ fate }) => fate !== "retained").map(({ shownId }) => shownId));
  return found.filter(({ record }) => !covered.has(record.id));
}

/** Many clouds keep these extensions from a project's members, so a refusal must not fail each of their runs. */
function searchFor(type: UnsupportedType): OpenStackSearch<Unsupported> {
  return async (projects, context, describe) => {
    const refusals: Finding[] = [];
    const list = (_: OpenStackContext, project: string): Promise<Unsupported[]> =>
      outsideStacks(project, type, context).catch((error: unknown) => {
        if (!hasClass(error, "forbidden")) throw error;
        const message = `These credentials may not list the project's ${type.plural}. If it has any, they stay.`;
        refusals.push({ about: project, facts: warns(context.address("project", project), "not-searched", message) });
        return [];
      });
    const search = inEachProject(type.records.service, { name: NAME, plural: type.plural }, list);
    return [...(await search(projects, context, describe)), ...refusals];
  };
}

export const other = openStackKind(keystone, LISTING, {
  name: NAME,
  summary: "Anything else in a project, as <project>/<type>/<id>. It is never deleted, but listed as left",
  testedOn: "real",
  isAlwaysLeft: true,
  whyNoSuchId: () => `${NOT_OURS}. Delete it with the openstack command`,
  describe({ type, project, record }, address, context) {
    const reason = `teardown does not delete ${type.plural}`;
    const remedy = `Delete it with the openstack command, or add --keep ${address} to accept that it stays.`;
    return {
      name: record.name || undefined,
      data: placeOf(project, context),
      facts: [{ type: "blocks", address, code: "unsupported", reason, remedy, leaves: true }],
    };
  },
  foundFrom: {
    project: async (projects, context, describe) =>
      (await Promise.all(UNSUPPORTED_TYPES.map((type) => searchFor(type)(projects, context, describe)))).flat(),
  },
  delete: { act: () => Promise.reject(new CloudError("fatal", NOT_OURS)) },
});
