// Shelving a server that boots from an image moves its root disk into a new image, which Nova deletes with the server.
// No field of the server names that image, so it is known by the name and the property that Nova gives it.

import { compareText, type Fact, type Finding, type Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type ItemFinding, partOf, uses } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { perProject, within } from "../api/collection.ts";
import { glance, type Image, projectImages } from "../services/glance.ts";
import type { Server } from "../services/nova.ts";
import { imageOf, readServers } from "./servers.ts";

export function hasDiskInImage(server: Server | null | undefined): boolean {
  return Boolean(server?.status?.startsWith("SHELVED") && imageOf(server));
}

function serverIdOf({ name, instance_uuid }: Image): string | undefined {
  return name?.endsWith("-shelved") ? instance_uuid : undefined;
}

function keepsDiskIn(serverId: string, imageId: string, context: OpenStackContext): Fact[] {
  const reason = "the image holds the root disk of this shelved server";
  return uses(context.address("server", serverId), context.address("image", imageId), reason);
}

/** The way from shelved servers to those images. */
export async function imagesOfShelved(
  shelved: readonly Resource<Server>[],
  context: OpenStackContext,
): Promise<ItemFinding<Image>[]> {
  if (shelved.length > 0) context.client.demand(glance);
  const imagesOf = indexBy(await perProject(context, shelved, projectImages), (image) => [serverIdOf(image)]);
  return shelved.flatMap(({ id }) => {
    // Nova takes no snapshot of a shelved server, so any older image of such a name is the user's own.
    const [newest] = imagesOf(id).sort((a, b) => compareText(b.created_at ?? "", a.created_at ?? ""));
    if (!newest) return [];
    const how = {
      when: "after",
      implicit: true,
      reason: "Nova deletes a shelved server's image with the server",
    } as const;
    const part = partOf(context.address("image", newest.id), context.address("server", id), how);
    return { about: id, items: [newest], facts: [...part, ...keepsDiskIn(id, newest.id, context)] };
  });
}

/** The same from the images' side. Glance would delete such an image, and the server could never start again. */
export async function shelvedIn(images: readonly Resource<Image>[], context: OpenStackContext): Promise<Finding[]> {
  const named = images.flatMap(({ id, raw }) => {
    const serverId = serverIdOf(raw);
    return serverId ? { id, server: within(raw.owner, serverId) } : [];
  });
  const servers = await readServers(
    context,
    named.map(({ server }) => server),
  );
  return named
    .filter(({ server }) => hasDiskInImage(servers.get(server.id)))
    .map(({ id, server }) => ({ about: id, facts: keepsDiskIn(server.id, id, context) }));
}
