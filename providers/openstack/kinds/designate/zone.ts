import type { Finding, Observation, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { addressesOf, moving, READY, uses } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { perProject } from "../../api/collection.ts";
import { brokenIn, idsOf, lastChange } from "../../api/records.ts";
import { demandService, recordKind } from "../../declaring/record-kind.ts";
import { onlyIfNamed } from "../../projects/sharing.ts";
import { aliasesOf, designate, ZONES, type Zone } from "../../services/designate.ts";

const keyOf = ({ pool_id }: Zone, name: string): string => `${pool_id} ${name.toLowerCase()}`;

/** No record names its parent, but a zone of the same pool whose name ends in another's is that one's subzone. */
async function subzones(zones: readonly Resource<Zone>[], context: OpenStackContext): Promise<Finding[]> {
  const all = await perProject(context, zones, (_, project) => ZONES.inProject(context, project));
  const below = indexBy(all, (zone) =>
    zone.name.split(".").flatMap((_, at, labels) => (at > 0 ? keyOf(zone, labels.slice(at).join(".")) : [])),
  );
  return zones.map(({ kind, id, raw }) => {
    const children = addressesOf(context, kind, idsOf(below(keyOf(raw, raw.name))));
    return {
      about: id,
      facts: uses(children, context.address(kind, id), "a zone cannot be deleted while it has a subzone"),
    };
  });
}

function observe({ status, raw }: Resource<Zone>): Observation {
  if (raw.action !== "DELETE") return READY;
  if (status !== "ERROR") return moving("the name servers are removing the zone");
  const reason = "the name servers have not confirmed that they removed the zone";
  const remedy = "Designate keeps trying. Ask an administrator to check the name servers of the zone's pool.";
  return { state: "held", hold: { code: "delete-failed", reason, remedy } };
}

export const zone = recordKind(ZONES, {
  name: "zone",
  summary: "A Designate zone, with its record sets",
  testedOn: "real",
  selectedBy: ["name"],
  terraform: ["dns_zone"],
  listing: {
    byNames(_names, context) {
      demandService(designate, context);
      return ZONES.inProject(context);
    },
  },
  gone: ({ status }) => status === "DELETED",
  describe: (raw, self) => ({
    aliases: aliasesOf(raw),
    facts: raw.shared ? [onlyIfNamed(self, "shared", "it is shared with other projects")] : [],
  }),
  inspect: subzones,
  trouble: ({ status, raw }) => status === "ERROR" && brokenIn(status, lastChange(raw)),
  delete: {
    observe,
    act: ({ id, raw }, context) =>
      ZONES.change(context, "DELETE", [id], { headers: raw.shared ? { "x-designate-delete-shares": "true" } : {} }),
    typicalMs: 6000,
  },
});
