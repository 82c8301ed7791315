import {
  type Address,
  type Fact,
  type Finding,
  hasClass,
  printable,
  type Resource,
  unlessGone,
} from "../../../../src/model/index.ts";
import { asData, UNCOPIED_STORE, withoutCopy } from "../../../common/stores.ts";
import { addressesOf, idsIn, wants, warns } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { perProject } from "../../api/collection.ts";
import { idsOf } from "../../api/records.ts";
import { AT_ONCE_MS, inEachProject, type OpenStackListing, openStackKind, placeOf } from "../../declaring/kind.ts";
import { demandService, whyForeign } from "../../declaring/record-kind.ts";
import { tagsOf } from "../../declaring/tags.ts";
import {
  type Container,
  containerIn,
  containersByIds,
  type Listed,
  projectContainers,
  readContainer,
} from "../../objects/containers.ts";
import { emptyContainer } from "../../objects/emptying.ts";
import { askSwift, swift } from "../../services/swift.ts";

const NAME = "container";

const CONTAINERS: OpenStackListing<Listed, Container> = {
  id: ({ id }) => id,
  all: projectContainers,
  byIds: containersByIds,
  async byNames(names, context) {
    demandService(swift, context);
    return names.filter((name) => !name.includes("/")).map((name) => containerIn(context.client.project.id, name));
  },
  complete: async (listed, context) =>
    (await Promise.all(listed.map((each) => readContainer(each, context)))).filter((each) => each !== undefined),
};

/** The clients put the pieces of a large object in a container that is named after the object's own. */
const segmentsOf = ({ name }: Container): string[] => [`${name}_segments`, `${name}+segments`];

function companions(raw: Container, self: Address, context: OpenStackContext): Fact[] {
  const { project_id, archive, isSynced } = raw;
  const beside = (...names: (string | undefined)[]): Address[] =>
    addressesOf(
      context,
      NAME,
      idsIn(names).map((each) => containerIn(project_id, each).id),
    );
  const synced =
    "This container is synchronised to another. teardown turns the synchronisation off first, so the copy keeps its objects.";
  return [
    ...wants(self, beside(...segmentsOf(raw)), "its large objects have their segments there"),
    ...wants(self, beside(archive), "its old versions are there"),
    ...(isSynced ? warns(self, "container-synced", synced) : []),
  ];
}

/** Most of a container's data may be in those others. They can serve more containers than one, so they are only named. */
async function dataElsewhere(
  containers: readonly Resource<Container>[],
  context: OpenStackContext,
): Promise<Finding[]> {
  if (context.phase !== "plan") return [];
  // An access list can open one container to a login that may not list the account.
  const listed = await perProject(context, containers, projectContainers).catch((error: unknown) =>
    hasClass(error, "forbidden") ? [] : Promise.reject(error),
  );
  const existing = new Set(idsOf(listed));
  return containers.map(({ id, raw }) => {
    const others = idsIn([...segmentsOf(raw), raw.archive]).map((name) => containerIn(raw.project_id, name).id);
    const staying = addressesOf(
      context,
      NAME,
      others.filter((other) => existing.has(other)),
    );
    const facts = staying.flatMap((other) => {
      const message = printable(
        `This container's segments or old versions are in ${other}, which stays. To delete them, name that container too.`,
      );
      return warns(context.address(NAME, id), "data-stays", message, other);
    });
    return { about: id, facts };
  });
}

export const container = openStackKind(swift, CONTAINERS, {
  name: NAME,
  summary: "A Swift container, with every version of its objects, by its name or as <project id>/<name>",
  testedOn: "real",
  ...UNCOPIED_STORE,
  selectedBy: ["name", "tag"],
  terraform: ["objectstorage_container"],
  terraformParts: { objectstorage_object: ["container_name"] },
  whyNoSuchId: (id) =>
    /^([0-9a-f-]{32,64}\/)?[^/]+$/.test(id) ? undefined : "a container is named alone, without a URL or an object",
  createdAt: ({ createdAt }) => createdAt,
  describe: (raw, self, context) => ({
    uid: raw.createdAt?.toString(),
    name: raw.name,
    tags: tagsOf(raw),
    ...asData("it is a container", raw.bytes),
    foreignBecause: whyForeign(raw.project_id, context),
    facts: [...companions(raw, self, context), ...withoutCopy(self, context)],
    data: placeOf(raw.project_id, context),
  }),
  inspect: dataElsewhere,
  foundFrom: { project: inEachProject(swift, { name: NAME }, projectContainers) },
  delete: {
    clear: ({ raw }, context) => emptyContainer(raw, context).catch(unlessGone),
    act: async ({ raw }, context) => void (await askSwift(context, "DELETE", [raw.project_id, raw.name])),
    native: ({ raw }, scope) => openstackWords(scope, "container delete --recursive --", raw.name),
    typicalMs: AT_ONCE_MS,
  },
});
