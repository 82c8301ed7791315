import { defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { inProject, type Look, pathOf, perProject } from "../api/readers.ts";
import { FLOATING_IPS, type FloatingIp, type PortForwarding } from "../api/records.ts";
import { checkingIds, holderOf, linkOf, linkReader, openstackWords, resourceOf } from "../resource.ts";

export function forwardingsOf(record: FloatingIp, look: Look): Resource<PortForwarding>[] {
  const address = resourceOf("floating-ip", FLOATING_IPS, record, look);
  return (record.port_forwardings ?? []).flatMap((forwarding) => {
    if (!forwarding.id || !forwarding.internal_port_id) return [];
    const id = `${record.id}/${forwarding.id}`;
    const [link, port] = [look.address("port-forwarding", id), look.address("port", forwarding.internal_port_id)];
    const end = look.address("floating-ip", record.id);
    const resource = linkOf("port-forwarding", id, address, forwarding, [
      { type: "link", link, end, when: "before", reason: "a floating IP cannot go while it forwards a port" },
      { type: "link", link, end: port, when: "after", reason: "Neutron deletes a forwarding with its port" },
      { type: "wants", user: port, used: link, reason: "the port is reached through it" },
    ]);
    const outside = [record.floating_ip_address, forwarding.external_port].filter(Boolean).join(":");
    return [{ ...resource, name: `${outside} to ${forwarding.internal_ip_address}` }];
  });
}

/** The forwardings that Neutron deletes with these ports. No filter finds them, so only a cloud that has any is asked. */
export async function forwardingsTo(ports: readonly Resource[], look: Look): Promise<Finding[]> {
  if (!(await look.client.hasExtension("floating-ip-port-forwarding"))) return [];
  const ids = new Set(ports.map(({ id }) => id));
  return (await perProject(look, ports, (project) => inProject(look, FLOATING_IPS, project)))
    .flatMap((record) => forwardingsOf(record, look))
    .map((link) => ({ about: link.raw.internal_port_id ?? "", resources: [link] }))
    .filter(({ about }) => ids.has(about));
}

export const portForwarding = defineKind<Client, PortForwarding>({
  name: "port-forwarding",
  summary: "A floating IP's forwarding to a port, as <floating ip>/<forwarding>",
  testedOn: "sandbox",
  read: linkReader(FLOATING_IPS, forwardingsOf),
  named: checkingIds("floating IP id", "forwarding id"),
  goals: {
    deleted: {
      async act(link, { client }) {
        const path = `${pathOf(FLOATING_IPS, holderOf(link).id)}/port_forwardings/${link.raw.id}`;
        await client.request("network", "DELETE", path);
      },
      native: ({ id }, scope) =>
        openstackWords(scope, "floating", "ip", "port", "forwarding", "delete", ...id.split("/")),
      typicalMs: 100,
    },
  },
});
