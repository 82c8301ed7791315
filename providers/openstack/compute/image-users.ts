// Who would miss an image. Glance itself deletes one whoever uses it.
import { deleted, type Fact, type Finding, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { hasStatus } from "../api/errors.ts";
import { byEach, inEveryProject, type Look, pathOf, perProject } from "../api/readers.ts";
import { IMAGES, type Image, SERVERS, type Server } from "../api/records.ts";
import { nameOf } from "../resource.ts";
import { onlyIfNamed, usedBy } from "../sharing.ts";
import { isAnyCellDown } from "./cells.ts";

const imageOf = ({ image }: Server): string | undefined => (image ? image.id : undefined);

/** An administrator can see every project's servers, and a member only their own. */
async function serversBuiltFrom(images: readonly Resource[], look: Look): Promise<Server[]> {
  if (look.client.isAdmin) {
    return (await Promise.all(images.map(({ id }) => inEveryProject(look, SERVERS, { image: id })))).flat();
  }
  return perProject(look, images, (project, some) => {
    const filters = some.map(({ id }) => ({ image: id }));
    return byEach(look, SERVERS, filters, project);
  });
}

/** The projects that have been offered the image, and have not turned it down. Glance has no list of them all. */
async function membersOf({ id, visibility }: Image, look: Look): Promise<string[]> {
  if (visibility !== "shared") return [];
  const path = `${pathOf(IMAGES, id)}/members`;
  const { members } = await look.client.request("image", "GET", path, { expect: "members" }).catch((error: unknown) => {
    if (hasStatus(error, 404) && error.errorClass === "gone") return { members: [] };
    throw error;
  });
  const offers = members as readonly { member_id: string; status: string }[];
  return offers.filter(({ status }) => status !== "rejected").map(({ member_id }) => member_id);
}

async function openToAll(image: Resource<Image>, look: Look): Promise<Fact[]> {
  const { visibility } = image.raw;
  if (visibility === "public")
    return [onlyIfNamed(image, "shared", "it is a public image, which every project is offered", look)];
  if (visibility !== "community") return [];
  if (!look.client.isAdmin || (await isAnyCellDown(look))) {
    return [
      onlyIfNamed(image, "shared", "it is a community image, and we cannot see whether other projects use it", look),
    ];
  }
  const message = `${nameOf(image.raw)} is a community image, which other projects will no longer be able to boot from.`;
  return [{ type: "warns", address: look.address("image", image.id), code: "image-shared", message }];
}

function builtFrom(server: Server, imageId: string, look: Look): Fact[] {
  const [address, user] = [look.address("image", imageId), look.address("server", server.id)];
  const reason = "some stores cannot delete an image while a server's disk is a clone of it";
  const message = `${nameOf(server)} stays, and can no longer be rebuilt from it.`;
  return [
    { type: "order", step: deleted(address), first: deleted(user), reason },
    { type: "wants", user, used: address, reason: "the server was built from it" },
    { type: "warns", address, code: "image-in-use", message, unless: user },
  ];
}

export async function imageUsers(images: readonly Resource<Image>[], look: Look): Promise<Finding[]> {
  const servers = groupBy(await serversBuiltFrom(images, look), imageOf);
  const findings = images.map(async (image): Promise<Finding[]> => {
    const users = servers.get(image.id) ?? [];
    const projects = users.map((server) => server.tenant_id);
    const [members, open] = await Promise.all([membersOf(image.raw, look), openToAll(image, look)]);
    return [
      { about: image.id, facts: [...users.flatMap((server) => builtFrom(server, image.id, look)), ...open] },
      usedBy(image, projects, "has a server that was built from it", look),
      usedBy(
        image,
        members.filter((member) => !projects.includes(member)),
        "has had it shared with it",
        look,
      ),
    ];
  });
  return (await Promise.all(findings)).flat();
}
