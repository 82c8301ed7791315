import { links, wants } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import { perProject } from "../../api/collection.ts";
import { linkKind, toHolder } from "../../declaring/link-kind.ts";
import { MAPPED_THROUGH_GATEWAY, mappedThroughInterfaces, type Routed } from "../../network/routing.ts";
import { FLOATING_IPS, type FloatingIp, hasExtension, type PortForwarding } from "../../services/neutron.ts";

interface Forwarding extends Routed<FloatingIp> {
  readonly record: PortForwarding;
}

function forwardingsOf(addresses: readonly FloatingIp[]): Forwarding[] {
  return addresses.flatMap((holder) =>
    (holder.port_forwardings ?? []).flatMap((record) => {
      const { id, internal_port_id, internal_ip_address: to } = record;
      return id && internal_port_id ? { id: `${holder.id}/${id}`, holder, record, routerId: holder.router_id, to } : [];
    }),
  );
}

export const portForwarding = linkKind(FLOATING_IPS, forwardingsOf, {
  name: "port-forwarding",
  summary: "A floating IP's forwarding to a port, as <floating ip>/<forwarding>",
  testedOn: "real",
  idParts: ["floating IP id", "forwarding id"],
  terraform: ["networking_portforwarding"],
  terraformId: (read) => ["floatingip_id", "id"].map(read),
  describe: ({ holder, record, to }) => ({
    name: `${[holder.floating_ip_address, record.external_port].filter(Boolean).join(":")} to ${to}`,
  }),
  refs: {
    "floating-ip": {
      ...toHolder(forwardingsOf),
      facts: (self, address) =>
        links(self, address, "before", "a floating IP cannot be deleted while it forwards a port"),
    },
    port: {
      ids: ({ record }) => record.internal_port_id,
      facts: (self, port) => [
        ...links(self, port, "after", "Neutron deletes a forwarding with its port"),
        ...wants(port, self, "the port is reached through it"),
      ],
      // No filter finds them, so only a cloud that has any is asked.
      async search(ports, context) {
        if (!(await hasExtension(context, "floating-ip-port-forwarding"))) return [];
        return forwardingsOf(
          await perProject(context, ports, (_, project) => FLOATING_IPS.inProject(context, project)),
        );
      },
    },
    "router-gateway": MAPPED_THROUGH_GATEWAY,
  },
  foundFrom: { "router-interface": mappedThroughInterfaces("port-forwarding", forwardingsOf) },
  delete: {
    act: ({ raw: { holder, record } }, context) =>
      FLOATING_IPS.change(context, "DELETE", [holder.id, "port_forwardings", record.id ?? ""]),
    native: ({ id }, scope) => openstackWords(scope, "floating ip port forwarding delete", ...id.split("/")),
  },
});
