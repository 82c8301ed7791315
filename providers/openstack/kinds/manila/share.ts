import type { Address, Fact } from "../../../../src/model/index.ts";
import { asData, UNCOPIED_STORE, withoutCopy } from "../../../common/stores.ts";
import { uses } from "../../../kit/index.ts";
import { openstackCommand } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { perProject } from "../../api/collection.ts";
import { manilaKind } from "../../declaring/manila-kind.ts";
import { demandService } from "../../declaring/record-kind.ts";
import { onlyIfNamed } from "../../projects/sharing.ts";
import { manila, projectShares, SHARES, type Share } from "../../services/manila.ts";

function obstacles({ id, is_public, has_replicas }: Share, self: Address, { scope }: OpenStackContext): Fact[] {
  const replicated: Fact = {
    type: "blocks",
    address: self,
    code: "share-replicated",
    reason: "Manila cannot delete a share that has replicas",
    remedy: `Delete every replica but the active one. To list them, run: ${openstackCommand(scope, "share replica list --share", id)}`,
    leaves: true,
  };
  return [
    ...(is_public ? [onlyIfNamed(self, "shared", "it is a public share, which every project can see")] : []),
    ...(has_replicas ? [replicated] : []),
  ];
}

export const share = manilaKind(SHARES, {
  name: "share",
  summary: "A Manila share, with its access rules",
  testedOn: "real",
  ...UNCOPIED_STORE,
  terraform: ["sharedfilesystem_share"],
  terraformParts: { sharedfilesystem_share_access: ["share_id"] },
  listing: {
    inProject: projectShares,
    byNames(names, context) {
      demandService(manila, context);
      return projectShares(context, undefined, names.length === 1 ? { name: names } : undefined);
    },
  },
  describe: (raw, self, context) => ({
    ...asData("it is a share"),
    facts: [...obstacles(raw, self, context), ...withoutCopy(self, context)],
  }),
  refs: {
    "share-network": {
      ids: ({ share_network_id }) => share_network_id,
      facts: (self, network) => uses(self, network, "a share network cannot be deleted while a share is served on it"),
      search: (networks, context) => perProject(context, networks, (_, project) => projectShares(context, project)),
    },
  },
  delete: {
    // Manila deletes a share of a group only when told which.
    act: (resource, context) =>
      SHARES.remove(context, resource, { share_group_id: resource.raw.share_group_id ?? undefined }),
  },
});
