import { links, wants } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import { type Collection, present } from "../../api/collection.ts";
import type { CloudRecord } from "../../api/records.ts";
import { INSTALLER_TAG } from "../../clusters/marks.ts";
import { AT_ONCE_MS, type OpenStackListing, openStackKind, placeOf } from "../../declaring/kind.ts";
import { NETWORKS, neutron, PORTS } from "../../services/neutron.ts";

const HOLDERS = { network: NETWORKS, port: PORTS as Collection<CloudRecord> };
type HolderKind = keyof typeof HOLDERS;
const HOLDER_KINDS = Object.keys(HOLDERS) as HolderKind[];

interface InstallerTag {
  readonly on: HolderKind;
  readonly holder: CloudRecord;
  readonly tag: string;
}

function tagsOn(on: HolderKind, holders: readonly CloudRecord[]): InstallerTag[] {
  return holders.flatMap((holder) =>
    (holder.tags ?? []).filter((tag) => INSTALLER_TAG.test(tag)).map((tag) => ({ on, holder, tag })),
  );
}

const TAGS: OpenStackListing<InstallerTag> = {
  id: ({ on, holder, tag }) => `${on}/${holder.id}/${tag}`,
  all: async (context) =>
    (await Promise.all(HOLDER_KINDS.map(async (on) => tagsOn(on, await HOLDERS[on].inProject(context))))).flat(),
  async byIds(refs, context) {
    const read = async (on: HolderKind): Promise<InstallerTag[]> => {
      const holders = refs
        .filter(({ id }) => id.startsWith(`${on}/`))
        .map(({ id }) => ({ id: id.split("/")[1] ?? "" }));
      return tagsOn(on, present(await HOLDERS[on].byIds(context, holders)));
    };
    return (await Promise.all(HOLDER_KINDS.map(read))).flat();
  },
};

export const installerTag = openStackKind(neutron, TAGS, {
  name: "installer-tag",
  summary: "A tag that OpenShift's installer put on a network or port that it was given, as <kind>/<id>/<tag>",
  testedOn: "real",
  idParts: ["network or port", "its id", "tag"],
  describe({ on, holder, tag }, self, context) {
    const tagged = context.address(on, holder.id);
    const facts = [
      ...links(self, tagged, "after", "a tag is removed with the resource that has it"),
      ...wants(tagged, self, "the network or port has this tag"),
    ];
    return { name: tag, data: placeOf(holder.project_id, context), facts };
  },
  delete: {
    act: ({ raw: { on, holder, tag } }, context) => HOLDERS[on].change(context, "DELETE", [holder.id, "tags", tag]),
    native: ({ raw: { on, holder, tag } }, scope) => openstackWords(scope, `${on} unset --tag`, tag, holder.id),
    typicalMs: AT_ONCE_MS,
  },
});
