import { listedProject, type OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import { type CloudRecord, distinct } from "../api/records.ts";
import type { Service } from "../api/service.ts";

export const glance: Service = {
  name: "image",
  title: "Glance",
  types: ["image"],
  version: "v2",
  nextLink: ({ next }) => next,
  faultOf(text) {
    const [message] = /(No image found with ID|Failed to find image) [\w-]+/.exec(text) ?? [];
    return message ? { type: "ImageNotFound", message } : undefined;
  },
};

export interface Image extends CloudRecord {
  readonly owner?: string;
  readonly visibility?: string;
  readonly protected?: boolean;
  readonly size?: number | null;
  /** Set on a server's snapshot. */
  readonly instance_uuid?: string;
  readonly block_device_mapping?: string;
}

export const IMAGES = new Collection<Image>(glance, "image", {
  isBare: true,
  projectField: "owner",
  projectFilter: (owner) => ({ owner }),
});

/** Glance lists hidden images only on their own, and so too another project's community images. */
export async function projectImages(context: OpenStackContext, project = listedProject(context)): Promise<Image[]> {
  const [hidden, community] = [{ os_hidden: "true" }, { visibility: "community" }];
  const isOwn = project === context.client.project.id;
  const filters = [undefined, hidden, ...(isOwn ? [] : [community, { ...community, ...hidden }])];
  return distinct((await Promise.all(filters.map((filter) => IMAGES.inProject(context, project, filter)))).flat());
}
