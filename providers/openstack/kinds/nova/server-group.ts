import { idOf } from "../../../../src/model/index.ts";
import { goesBefore, wants, warns } from "../../../kit/index.ts";
import { Collection } from "../../api/collection.ts";
import type { CloudRecord } from "../../api/records.ts";
import { AT_ONCE_MS } from "../../declaring/kind.ts";
import { recordKind } from "../../declaring/record-kind.ts";
import { nova } from "../../services/nova.ts";

interface ServerGroup extends CloudRecord {
  readonly members?: readonly string[];
}

const GROUPS = new Collection<ServerGroup>(nova, "server_group", {
  base: "/os-server-groups",
  unlinked: "offset",
  projectFilter: (_project, isOwn) => (isOwn ? {} : { all_projects: "true" }),
});

export const serverGroup = recordKind(GROUPS, {
  name: "server-group",
  summary: "A Nova server group, without its members",
  testedOn: "real",
  selectedBy: ["name"],
  terraform: ["compute_servergroup"],
  // Nova cannot filter them.
  listing: { byNames: undefined },
  refs: {
    server: {
      ids: ({ members }) => members,
      facts: (self, member) => [
        ...goesBefore(member, self, "a server group is deleted after its members"),
        ...wants(member, self, "the server is placed by this group"),
        ...warns(self, "server-group-in-use", `Server ${idOf(member)} stays, and loses its placement policy.`, member),
      ],
      search: false,
    },
  },
  delete: { typicalMs: AT_ONCE_MS },
});
