import { z } from "zod";
import type { Image } from "../cloud/records.ts";
import { fieldTest, newestFirst, pageOf, wantedIn } from "./listing.ts";
import type { Service } from "./service.ts";
import { bodyOf, type Call, NO_CONTENT, NO_SUCH_PATH, ok, owns, type Reply, refuse, timestamp } from "./service.ts";

const NOT_FIELDS = ["limit", "marker", "sort", "sort_key", "sort_dir", "tag", "member_status"];
const patchSchema = z.array(z.object({ op: z.string(), path: z.string(), value: z.unknown().optional() }));

export function imageView(image: Image): object {
  return {
    ...image.metadata,
    id: image.id,
    name: image.name || null,
    owner: image.project_id,
    status: "active",
    visibility: image.visibility,
    protected: image.protected,
    os_hidden: false,
    size: image.size ?? 2 ** 30,
    disk_format: "raw",
    container_format: "bare",
    tags: image.tags,
    created_at: timestamp(image.createdAt),
    updated_at: timestamp(image.updatedAt),
    self: `/v2/images/${image.id}`,
  };
}

function visible(call: Call, image: Image): boolean {
  if (owns(call, image) || image.visibility === "public" || image.visibility === "community") return true;
  return image.visibility === "shared" && image.members.includes(call.account.projectId);
}

/** Even an administrator is shown another project's community images only on asking for them. */
function listed(call: Call, image: Image): boolean {
  const isAskedFor = call.query.has("visibility") || image.project_id === call.account.projectId;
  return visible(call, image) && (image.visibility !== "community" || isAskedFor);
}

function listMembers(call: Call): Reply {
  const { id, visibility, members } = imageOf(call);
  if (visibility !== "shared") refuse(403, "Only shared images have members.");
  return ok({ members: members.map((member_id) => ({ image_id: id, member_id, status: "accepted" })) });
}

function imageOf(call: Call, id = call.id, status = 404): Image {
  const image = call.state.images.get(id);
  return image && visible(call, image) ? image : refuse(status, `No image found with ID ${id}`);
}

function imageToChange(call: Call): Image {
  const image = imageOf(call);
  return owns(call, image) ? image : refuse(403, "You are not authorized to complete this action.");
}

/** A name that Glance does not know filters by the property of that name. */
function list(call: Call): Reply {
  const { query, state } = call;
  const names = [...query.keys()].filter((name) => !NOT_FIELDS.includes(name) && query.get(name) !== "all");
  const wanted = wantedIn(query, names);
  for (const name of ["id", "name", "status"]) {
    const value = wanted[name]?.[0];
    if (value?.startsWith("in:")) wanted[name] = value.slice(3).split(",");
  }
  const hasFields = fieldTest(wanted, imageView);
  const tags = query.getAll("tag");
  const matching = state.images
    .candidates({ ...wanted, project_id: wanted.owner })
    .filter((image) => listed(call, image) && hasFields(image) && tags.every((tag) => image.tags.includes(tag)));
  const { rows, next } = pageOf(call, matching, { order: newestFirst, marked: (id) => imageOf(call, id, 400) });
  // The link is relative to the service, and knows nothing of where the proxy has mounted it.
  return ok({ images: rows.map(imageView), first: "/v2/images", next: next && `/v2/images${next.search}` });
}

function patch(call: Call): Reply {
  if (call.headers["content-type"] !== "application/openstack-images-v2.1-json-patch") {
    refuse(415, "Unrecognized Content-Type");
  }
  const image = imageToChange(call);
  for (const { op, path, value } of bodyOf(call, patchSchema)) {
    const { [path.slice(1)]: _old, ...others } = image.metadata;
    const metadata = op === "remove" ? others : { ...others, [path.slice(1)]: String(value) };
    call.state.images.update(image, path === "/protected" ? { protected: value === true } : { metadata });
  }
  return ok(imageView(image));
}

export const glance: Service = {
  name: "image",
  mount: "image",
  version: "v2",
  open: {
    "GET /": ({ root }) => ({
      status: 300,
      body: { versions: [{ id: "v2.15", status: "CURRENT", links: [{ rel: "self", href: `${root}/v2/` }] }] },
    }),
  },
  routes: [
    { on: "GET images", handle: list },
    { on: "GET images/:id", handle: (call) => ok(imageView(imageOf(call))) },
    { on: "GET images/:id/members", handle: listMembers },
    { on: "PATCH images/:id", handle: patch },
    {
      on: "DELETE images/:id",
      handle: (call) => {
        if (!call.state.images.has(call.id)) refuse(404, `Failed to find image ${call.id} to delete`);
        const image = imageToChange(call);
        if (image.protected) refuse(403, `Image ${image.id} is protected and cannot be deleted.`);
        call.state.images.remove(image);
        return NO_CONTENT;
      },
    },
    {
      on: "PUT images/:id/tags/:tag",
      handle: (call) => {
        const image = imageToChange(call);
        call.state.images.update(image, { tags: [...new Set([...image.tags, call.subId])] });
        return NO_CONTENT;
      },
    },
  ],
  error: ({ status, message }) => ({ status, frameworkError: message }),
  unauthorized: { status: 401, frameworkError: "This server could not verify that you are authorized." },
  unknownPath: NO_SUCH_PATH,
};
