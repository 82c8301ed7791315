import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { byIds, type Look, present } from "../api/readers.ts";
import { PORTS, TRUNKS, type Trunk } from "../api/records.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";

export function trunkResource(record: Trunk, look: Look): Resource<Trunk> {
  const address = look.address("trunk", record.id);
  const parent = look.address("port", record.port_id);
  const reason = "a subport cannot go while it is in a trunk";
  return {
    ...resourceOf("trunk", TRUNKS, record, look),
    facts: [
      {
        type: "part",
        part: address,
        owner: parent,
        when: "before",
        reason: "a port cannot go while it carries a trunk",
      },
      ...record.sub_ports.flatMap(({ port_id }): Fact[] => [
        { type: "part", part: look.address("port", port_id), owner: address, when: "after", reason },
        { type: "uses", user: address, used: look.address("port", port_id), reason },
      ]),
    ],
  };
}

export const trunk = defineKind<Client, Trunk>({
  name: "trunk",
  summary: "A Neutron trunk, with its subports; it goes after its server and before its parent port",
  testedOn: "real",
  ...neutronReads(TRUNKS, trunkResource),
  async inspect(trunks, look) {
    const refs = trunks.map(({ raw }) => ({ id: raw.port_id }));
    const servers = new Map(present(await byIds(look, PORTS, refs)).map((port) => [port.id, port.device_id]));
    return trunks.flatMap(({ id, raw }) => {
      const serverId = servers.get(raw.port_id);
      return serverId ? [{ about: id, facts: [serverUsesTrunk(serverId, id, look)] }] : [];
    });
  },
  goals: { deleted: deletion(TRUNKS, "network trunk") },
});

export function serverUsesTrunk(serverId: string, trunkId: string, look: Look): Fact {
  const reason = "a trunk cannot leave a port that is bound to a server";
  return { type: "uses", user: look.address("server", serverId), used: look.address("trunk", trunkId), reason };
}
