import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Look, pathOf } from "../api/readers.ts";
import { FLOATING_IPS, type FloatingIp } from "../api/records.ts";
import { reachedThrough } from "../network/port-holders.ts";
import { checkingIds, linkOf, linkReader, openstackWords, resourceOf, unchangedSince } from "../resource.ts";

/** One, or none. */
export function associationsOf(record: FloatingIp, look: Look): Resource<FloatingIp>[] {
  if (!record.port_id) return [];
  const id = `${record.id}/${record.port_id}`;
  const link = look.address("floating-ip-association", id);
  const reason = "Neutron undoes the association when either end is deleted";
  const facts = [look.address("floating-ip", record.id), look.address("port", record.port_id)].map(
    (end): Fact => ({ type: "link", link, end, when: "after", reason }),
  );
  facts.push({
    type: "wants",
    user: look.address("port", record.port_id),
    used: link,
    reason: "the port is reached through it",
  });
  const address = resourceOf("floating-ip", FLOATING_IPS, record, look);
  const name = `${record.floating_ip_address} to ${record.fixed_ip_address}`;
  return [{ ...linkOf("floating-ip-association", id, address, record, facts), name }];
}

export const floatingIpAssociation = defineKind<Client, FloatingIp>({
  name: "floating-ip-association",
  summary: "A floating IP's association with a port, as <floating ip>/<port>",
  testedOn: "real",
  read: linkReader(FLOATING_IPS, associationsOf),
  inspect: (links, look) => reachedThrough(links, look),
  named: checkingIds("floating IP id", "port id"),
  goals: {
    deleted: {
      async act({ raw }, { client }) {
        // The guard keeps us from cutting an address that has just moved to another port.
        const change = { body: { floatingip: { port_id: null } }, headers: unchangedSince(raw) };
        await client.request("network", "PUT", pathOf(FLOATING_IPS, raw.id), change);
      },
      native: ({ raw }, scope) => openstackWords(scope, "floating", "ip", "unset", "--port", raw.id),
      typicalMs: 100,
    },
  },
});
