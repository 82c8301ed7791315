import type { Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { type ItemFinding, idsIn, partOf, uses } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { present } from "../../api/collection.ts";
import { distinct, recordsOf } from "../../api/records.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { ALLOWED, along, BEHIND, nearLoose, REACHED_LOOSE } from "../../network/port-paths.ts";
import { type Port, TRUNKS, type Trunk } from "../../services/neutron.ts";

const IN_TRUNK = "a subport cannot be deleted while it is in a trunk";

/** The trunks that these ports carry or are in. */
async function trunksOf(ports: readonly Port[], context: OpenStackContext): Promise<ItemFinding<Trunk>[]> {
  // A subport's own record may not show its trunk, and trunks cannot be filtered by subport.
  const maybeSubports = ports.filter((port) => !port.trunk_details);
  const listed = await nearLoose(maybeSubports, context, (_, project) => TRUNKS.inProject(context, project));
  // A parent's own record names its trunk, whatever a list leaves out.
  const refs = idsIn(ports.map(({ trunk_details }) => trunk_details?.trunk_id)).map((id) => ({ id }));
  const trunks = distinct([...listed, ...present(await TRUNKS.byIds(context, refs, { prove: true }))]);
  const withPort = indexBy(trunks, (each) => [each, ...each.sub_ports].map(({ port_id }) => port_id));
  return ports.map(({ id }) => ({ about: id, items: withPort(id) }));
}

export const trunk = neutronKind(TRUNKS, {
  name: "trunk",
  noun: "network trunk",
  summary: "A Neutron trunk, with its subports; it is deleted after its server and before its parent port",
  testedOn: "real",
  terraform: ["networking_trunk"],
  describe(raw, self, context) {
    const parent = context.address("port", raw.port_id);
    const subports = raw.sub_ports.map(({ port_id }) => context.address("port", port_id));
    const facts = [
      ...partOf(self, parent, { when: "before", reason: "a port cannot be deleted while it is a trunk's parent" }),
      ...partOf(subports, self, { when: "after", reason: IN_TRUNK }),
      ...uses(self, subports, IN_TRUNK),
    ];
    return { facts };
  },
  foundFrom: {
    port(ports: readonly Resource<Port>[], context) {
      // A server's own port is no subport, and Neutron refuses to delete one that has become a subport since.
      const mayHaveTrunk = ports.filter(({ raw, planned }) => raw.trunk_details || !planned?.ofServer);
      return trunksOf(recordsOf(mayHaveTrunk), context);
    },
    ...along({ ...BEHIND, ...REACHED_LOOSE, ...ALLOWED }, trunksOf),
  },
});
