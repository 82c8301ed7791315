import { defineKind, deleted, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { byIds, inProject, type Look } from "../api/readers.ts";
import { SERVER_GROUPS, type ServerGroup } from "../api/records.ts";
import { deletion, resourceOf, sightings } from "../resource.ts";

export function serverGroupResource(record: ServerGroup, look: Look): Resource<ServerGroup> {
  const address = look.address("server-group", record.id);
  const facts = (record.members ?? []).flatMap((id): Fact[] => {
    const member = look.address("server", id);
    const message = `Server ${id} stays, and loses its placement policy.`;
    return [
      { type: "order", step: deleted(address), first: deleted(member), reason: "a group outlasts its members" },
      { type: "wants", user: member, used: address, reason: "the server is placed by this group" },
      { type: "warns", address, code: "server-group-in-use", message, unless: member },
    ];
  });
  return { ...resourceOf("server-group", SERVER_GROUPS, record, look), facts };
}

export const serverGroup = defineKind<Client, ServerGroup>({
  name: "server-group",
  summary: "A Nova server group, without its members",
  testedOn: "real",
  read: async (refs, look) =>
    sightings(await byIds(look, SERVER_GROUPS, refs), (record) => serverGroupResource(record, look)),
  named: async (_names, look) =>
    (await inProject(look, SERVER_GROUPS)).map((record) => serverGroupResource(record, look)),
  goals: { deleted: { ...deletion(SERVER_GROUPS, "server group"), typicalMs: 100 } },
});
