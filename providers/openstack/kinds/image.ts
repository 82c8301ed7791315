import { defineKind, type Fact, type Finding, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { jsonOf } from "../api/errors.ts";
import { byIds, distinct, inProject, type Look, pathOf, perProject } from "../api/readers.ts";
import { IMAGES, type Image } from "../api/records.ts";
import { imageUsers } from "../compute/image-users.ts";
import { byNames, deletion, lastChange, openstackWords, resourceOf, sightings, withEvidence } from "../resource.ts";
import { preciousCopy } from "../storage/precious.ts";
import { preferring, tagsOf } from "../tags.ts";

/** Glance keeps an image's own properties beside these. */
const BUILT_IN = new Set([
  ...["id", "name", "status", "visibility", "owner", "checksum", "disk_format", "container_format", "self", "file"],
  ...["schema", "created_at", "updated_at", "direct_url", "os_hash_algo", "os_hash_value", "stores"],
]);

/** The image of a server that boots from a volume holds no data, and points at snapshots instead. */
function snapshotsOf(image: Image): string[] {
  const mappings = jsonOf(`{"list": ${image.block_device_mapping}}`)?.list;
  return Array.isArray(mappings) ? mappings.flatMap((mapping) => mapping?.snapshot_id ?? []) : [];
}

export function imageResource(record: Image, look: Look): Resource<Image> {
  const address = look.address("image", record.id);
  const properties = Object.entries(record).filter(([key, value]) => typeof value === "string" && !BUILT_IN.has(key));
  const reason = "the image is made of this snapshot";
  const facts = snapshotsOf(record).flatMap((id): Fact[] => [
    { type: "uses", user: address, used: look.address("snapshot", id), reason },
    { type: "extra", extra: look.address("snapshot", id), owner: address, include: "snapshots", when: "after", reason },
  ]);
  if (record.protected) facts.push({ type: "lock", address, reason: "the image is protected" });
  const described = { ...record, metadata: Object.fromEntries(properties) };
  return {
    ...resourceOf("image", IMAGES, record, look),
    tags: tagsOf(described),
    precious: preciousCopy(described),
    sizeGiB: record.size ? Math.ceil(record.size / 2 ** 30) : undefined,
    facts,
  };
}

/** Glance lists hidden images only on their own, and so too another project's community images. */
export async function projectImages(look: Look, project: string = look.client.project.id): Promise<Image[]> {
  const [hidden, community] = [{ os_hidden: "true" }, { visibility: "community" }];
  const isOwn = project === look.client.project.id;
  const filters = [undefined, hidden, ...(isOwn ? [] : [community, { ...community, ...hidden }])];
  return distinct((await Promise.all(filters.map((filter) => inProject(look, IMAGES, project, filter)))).flat());
}

/** Cinder deletes a snapshot that an image is made of, and the image then boots nothing. */
export async function imagesMadeOf(snapshots: readonly Resource[], look: Look): Promise<Finding[]> {
  const ids = new Set(snapshots.map(({ id }) => id));
  return (await perProject(look, snapshots, (project) => projectImages(look, project))).flatMap((record) =>
    snapshotsOf(record)
      .filter((id) => ids.has(id))
      .map((about) => ({ about, resources: [imageResource(record, look)] })),
  );
}

export const image = defineKind<Client, Image>({
  name: "image",
  summary: "A Glance image that the project owns",
  testedOn: "real",
  read: async (refs, look) =>
    sightings(await byIds(look, IMAGES, refs, { prove: true }), (record) => imageResource(record, look)),
  inspect: imageUsers,
  named: async (names, look) => (await byNames(look, IMAGES, names)).map((record) => imageResource(record, look)),
  tagged: async (filter, look) =>
    (await projectImages(look)).map((record) => preferring(filter, record, imageResource(record, look))),
  leaked: async (look) =>
    (await projectImages(look)).flatMap((record) =>
      withEvidence(imageResource(record, look), record.status === "killed" && "its upload failed", lastChange(record)),
    ),
  goals: {
    deleted: { ...deletion(IMAGES, "image"), typicalMs: 100 },
    unlocked: {
      observe: ({ raw }) => ({ state: raw.protected ? "ready" : "reached" }),
      async act({ id }, { client }) {
        await client.request("image", "PATCH", pathOf(IMAGES, id), {
          body: [{ op: "replace", path: "/protected", value: false }],
          headers: { "content-type": "application/openstack-images-v2.1-json-patch" },
        });
      },
      native: ({ id }, scope) => openstackWords(scope, "image", "set", "--unprotected", id),
      typicalMs: 100,
    },
  },
});
