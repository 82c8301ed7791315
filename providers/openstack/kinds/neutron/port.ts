import { type Address, type Fact, idOf, printable } from "../../../../src/model/index.ts";
import { mapValues } from "../../../common/collections.ts";
import { addressesOf, holds, moving, partOf, READY, uses, warns } from "../../../kit/index.ts";
import { openstackCommand } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { recordsOf } from "../../api/records.ts";
import { portsOfServers, serverNeeds } from "../../compute/bound-ports.ts";
import { serverPort, serverRefs, waitUntilSeen } from "../../compute/server-parts.ts";
import { readServers } from "../../compute/servers.ts";
import { orGaps } from "../../declaring/kind.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { byAnyTag } from "../../declaring/tags.ts";
import { whyNoHost } from "../../naming/impossible-ids.ts";
import { diagnosePorts } from "../../network/abandoned-ports.ts";
import { sharers } from "../../network/address-pairs.ts";
import { occupants } from "../../network/occupants.ts";
import { ALLOWED, along, BEHIND, INSIDE, REACHED_LOOSE } from "../../network/port-paths.ts";
import { balancerOf, balancerPort, isUsersPort, roleOf, subnetsOf, unclaimedAmong } from "../../network/port-roles.ts";
import { onlyIfNamed, usedBy } from "../../projects/sharing.ts";
import { PORTS, type Port } from "../../services/neutron.ts";
import {
  DELETE_FOR_MANILA,
  isManilas,
  isUnaccountedFor,
  leftToManila,
  portsOfShareNetworks,
  shareNetworkNote,
  shareNetworkPort,
  withShareNetworks,
} from "../../shares/ports.ts";

/** The network, subnets and groups that the port, and whatever it belongs to, cannot do without. */
function needs(port: Port, users: readonly Address[], context: OpenStackContext): Fact[] {
  const subnets = addressesOf(context, "subnet", subnetsOf(port));
  const groups = addressesOf(context, "security-group", port.security_groups);
  return [
    ...uses(users, context.address("network", port.network_id), "a network cannot be deleted while a port is on it"),
    ...uses(users, subnets, "a subnet cannot be deleted while a port has an address in it"),
    ...users.flatMap((user) => groups.map((group) => hasGroup(port, user, group, context))),
  ];
}

function hasGroup(port: Port, user: Address, used: Address, context: OpenStackContext): Fact {
  const fact: Fact = { type: "uses", user, used, reason: "a security group cannot be deleted while a port uses it" };
  // The groups of a balancer's or another service's port are that service's to change.
  if (roleOf(port) !== "server" && roleOf(port) !== "loose") return fact;
  const unset = openstackCommand(context.scope, "port unset --security-group", idOf(used), port.id);
  return { ...fact, separable: true, remedy: `Name ${user} too, or take the group off the port first: ${unset}` };
}

function heldByStranger(port: Port, self: Address): Fact[] {
  const user = printable(`${port.device_owner} ${port.device_id}`);
  return [
    onlyIfNamed(self, "port-in-use", `it is in use by ${user}, which teardown cannot delete`),
    ...warns(self, "port-in-use", `This port is in use by ${user}, which stays.`),
  ];
}

function factsOf(port: Port, self: Address, context: OpenStackContext): Fact[] {
  const standsFor = (kind: string, id: string): Fact[] => {
    const heldBy = context.address(kind, id);
    const reason = `Neutron keeps this port for a ${kind}, and removes the port when that is deleted`;
    return holds(heldBy, self, { code: "service-port", reason, remedy: `Name ${heldBy} as the target instead.` });
  };
  switch (roleOf(port)) {
    case "server": {
      const owner = context.address("server", port.device_id);
      const trunk = addressesOf(context, "trunk", port.trunk_details?.trunk_id);
      return [
        // Nova deletes the ports that it made, which have no name.
        ...serverPort(port.device_id, port.id, !port.name, context),
        ...needs(port, [self, owner], context),
        ...uses(owner, trunk, "a trunk cannot be deleted while its parent port is bound to a server"),
      ];
    }
    case "balancer": {
      const id = balancerOf(port) ?? "";
      return [
        ...balancerPort(id, port.id, context),
        ...needs(port, [self, context.address("load-balancer", id)], context),
      ];
    }
    case "plumbing": {
      const owner = context.address("network", port.network_id);
      const reason = "Neutron deletes its own ports with the network";
      return partOf(self, owner, { when: "after", implicit: true, inseparable: true, volatile: true, reason });
    }
    case "interface":
      return standsFor("router-interface", `${port.device_id}/${port.id}`);
    case "gateway":
      return standsFor("router-gateway", port.device_id);
    case "floating-ip":
      return standsFor("floating-ip", port.device_id);
    case "other":
      return [
        ...(isManilas(port) ? shareNetworkPort(port, self, context) : heldByStranger(port, self)),
        ...needs(port, [self], context),
      ];
    case "loose":
      return needs(port, [self], context);
  }
}

export const port = neutronKind(PORTS, {
  name: "port",
  summary: "A Neutron port; a server's ports are deleted after the server",
  testedOn: "real",
  whyNoSuchId: whyNoHost,
  terraform: ["networking_port"],
  terraformParts: { networking_port_secgroup_associate: ["port_id"] },
  listing: {
    inProject: async (context, project) => (await PORTS.inProject(context, project)).filter(isUsersPort),
    byTags: async (tags, context) => (await byAnyTag(PORTS, tags, context)).filter(isUsersPort),
    complete: withShareNetworks,
  },
  describe: (raw, self, context) => ({
    data: roleOf(raw) === "server" ? { ofServer: true } : shareNetworkNote(raw),
    facts: factsOf(raw, self, context),
  }),
  foundFrom: {
    async server(servers, context) {
      const found = await orGaps(portsOfServers(servers, context), servers, "ports", context);
      return found.map((each) => waitUntilSeen(each, context));
    },
    port: (ports, context) => sharers(recordsOf(unclaimedAmong(ports)), context),
    "share-network": portsOfShareNetworks,
    ...mapValues(INSIDE, occupants),
    ...along(REACHED_LOOSE, sharers),
    ...along({ ...BEHIND, ...ALLOWED }, async (ports) => ports.map((each) => ({ about: each.id, items: [each] }))),
  },
  async inspect(ports, context) {
    const servers = await readServers(context, serverRefs(recordsOf(ports), context));
    return ports.flatMap((each) => {
      const server = servers.get(each.raw.device_id);
      const shared = usedBy(each, server?.tenant_id, "has a server that uses it", context);
      const held = isUnaccountedFor(each) ? heldByStranger(each.raw, context.address("port", each.id)) : [];
      return [{ about: each.id, facts: [...serverNeeds(each.raw, server, context), ...held] }, shared];
    });
  },
  diagnose: diagnosePorts,
  delete: {
    observe: (each) => leftToManila(each) ?? (isUsersPort(each.raw) ? READY : moving("Neutron removes it")),
    escalations: [DELETE_FOR_MANILA],
  },
});
