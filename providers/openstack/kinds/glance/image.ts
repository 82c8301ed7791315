import { type Fact, type Finding, hasClass, type Resource } from "../../../../src/model/index.ts";
import { jsonIn } from "../../../../src/model/json.ts";
import { indexBy } from "../../../common/collections.ts";
import { inGiB } from "../../../common/stores.ts";
import { extraOf, uses, warns } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { perProject } from "../../api/collection.ts";
import { lastChange, nameOf } from "../../api/records.ts";
import { isAnyCellDown } from "../../compute/cells.ts";
import { waitUntilSeen } from "../../compute/server-parts.ts";
import { imageOf, serversBuiltFrom } from "../../compute/servers.ts";
import { hasDiskInImage, imagesOfShelved, shelvedIn } from "../../compute/shelving.ts";
import { AT_ONCE_MS, orGaps } from "../../declaring/kind.ts";
import { answersIn, recordKind } from "../../declaring/record-kind.ts";
import { tagsOf } from "../../declaring/tags.ts";
import { onlyIfNamed, usedBy } from "../../projects/sharing.ts";
import { IMAGES, type Image, projectImages } from "../../services/glance.ts";
import type { Server } from "../../services/nova.ts";
import { preciousCopy } from "../../storage/precious.ts";

/** Glance keeps an image's own properties beside these. */
const BUILT_IN = new Set([
  ...["id", "name", "status", "visibility", "owner", "checksum", "disk_format", "container_format", "self", "file"],
  ...["schema", "created_at", "updated_at", "direct_url", "os_hash_algo", "os_hash_value", "stores"],
]);

/** The image of a server that boots from a volume holds no data, and points at snapshots instead. */
function snapshotsOf(image: Image): string[] {
  const mappings = jsonIn(image.block_device_mapping ?? "");
  return Array.isArray(mappings) ? mappings.flatMap((mapping) => mapping?.snapshot_id ?? []) : [];
}

/** The projects that have been offered the image, and have not turned it down. Glance has no list of them all. */
async function membersOf({ id, visibility }: Image, context: OpenStackContext): Promise<string[]> {
  if (visibility !== "shared") return [];
  try {
    const { members } = await IMAGES.request(context, "GET", [id, "members"], { expect: "members" });
    const offers = members as readonly { member_id: string; status: string }[];
    return offers.filter(({ status }) => status !== "rejected").map(({ member_id }) => member_id);
  } catch (error) {
    if (hasClass(error, "gone")) return [];
    throw error;
  }
}

async function openToAll(record: Image, context: OpenStackContext): Promise<Fact[]> {
  const self = context.address("image", record.id);
  if (record.visibility === "public") {
    return [onlyIfNamed(self, "shared", "it is a public image, which every project can use")];
  }
  if (record.visibility !== "community") return [];
  if (!context.client.isAdmin || (await isAnyCellDown(context))) {
    return [
      onlyIfNamed(
        self,
        "shared",
        "it is a community image, and only an administrator can see whether other projects use it",
      ),
    ];
  }
  const message = `${nameOf(record)} is a community image, which other projects will no longer be able to boot from.`;
  return warns(self, "image-shared", message);
}

const MADE_OF = "the image is made of this snapshot";

export const image = recordKind(IMAGES, {
  name: "image",
  summary: "A Glance image that the project owns",
  testedOn: "real",
  terraform: ["images_image"],
  terraformParts: { images_image_access: ["image_id"] },
  listing: {
    inProject: projectImages,
    byIds: async (refs, context) => answersIn(await IMAGES.byIds(context, refs, { prove: true })),
  },
  describe(raw) {
    const properties = Object.entries(raw).filter(([key, value]) => typeof value === "string" && !BUILT_IN.has(key));
    const described = { ...raw, metadata: Object.fromEntries(properties) };
    return { tags: tagsOf(described), precious: preciousCopy(described), sizeGiB: inGiB(raw.size || undefined) };
  },
  refs: {
    // Cinder deletes a snapshot that an image is made of, and the image then boots nothing.
    snapshot: {
      ids: snapshotsOf,
      facts: (self, snapshot) => [
        ...uses(self, snapshot, MADE_OF),
        ...extraOf(snapshot, self, { include: "snapshots", when: "after", reason: MADE_OF }),
      ],
      search: (snapshots, context) => perProject(context, snapshots, projectImages),
      ifUnlisted: "hold",
    },
  },
  foundFrom: {
    async server(servers: readonly Resource<Server>[], context) {
      const shelved = servers.filter(({ raw }) => hasDiskInImage(raw));
      const found = await orGaps(imagesOfShelved(shelved, context), shelved, "images", context);
      return found.map((each) => waitUntilSeen(each, context));
    },
  },
  async inspect(images, context) {
    const usersOf = indexBy(await serversBuiltFrom(images, context), (server) => [imageOf(server)]);
    const found = images.map(async (each): Promise<Finding[]> => {
      const [members, facts] = await Promise.all([membersOf(each.raw, context), openToAll(each.raw, context)]);
      const users = usersOf(each.id).map((server) => server.tenant_id);
      // A project's server says more than its membership does.
      const others = members.filter((member) => !users.includes(member));
      return [
        { about: each.id, facts },
        usedBy(each, users, "has a server that was built from it", context),
        usedBy(each, others, "has been given access to it", context),
      ];
    });
    return (await Promise.all([...found, shelvedIn(images, context)])).flat();
  },
  trouble: ({ status, raw }) =>
    status === "killed" && { trouble: "broken", evidence: "its upload failed", since: lastChange(raw) },
  lock: {
    reason: (raw) => raw.protected && "the image is protected",
    lift: {
      act: ({ id }, context) =>
        IMAGES.change(context, "PATCH", [id], {
          body: [{ op: "replace", path: "/protected", value: false }],
          headers: { "content-type": "application/openstack-images-v2.1-json-patch" },
        }),
      native: ({ id }, scope) => openstackWords(scope, "image set --unprotected", id),
      typicalMs: AT_ONCE_MS,
    },
  },
  delete: { typicalMs: AT_ONCE_MS },
});
