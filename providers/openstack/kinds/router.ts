import { defineKind, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Client } from "../api/client.ts";
import { type Look, where } from "../api/readers.ts";
import { PORTS, ROUTERS, type Router } from "../api/records.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";
import { isUsersPort, portResource, roleOf } from "./port.ts";
import { routesOf } from "./route.ts";
import { gatewaysOf } from "./router-gateway.ts";
import { interfaceResource } from "./router-interface.ts";

export function routerResource(record: Router, look: Look): Resource<Router> {
  return resourceOf("router", ROUTERS, record, look);
}

export const router = defineKind<Client, Router>({
  name: "router",
  summary: "A Neutron router, with its interfaces, gateway and static routes",
  testedOn: "real",
  needsSecondLook: true,
  ...neutronReads(ROUTERS, routerResource),
  async inspect(routers, look) {
    const ids = routers.map(({ id }) => id);
    const interfaces = (await where(look, PORTS, "device_id", ids)).filter((port) => roleOf(port) === "interface");
    // Only the ports behind a router lead to a kept server that needs it.
    const networkIds = routers.some(({ planned }) => !planned) ? interfaces.map((port) => port.network_id) : [];
    const ports = await where(look, PORTS, "network_id", networkIds);
    // The ports of Octavia's machines go with their balancer, and would otherwise seem to hold the network.
    const users = ports.filter((port) => isUsersPort(port) && !port.name?.startsWith("octavia-lb-vrrp-"));
    const behind = groupBy(users, (port) => port.network_id);
    return [
      ...routers.map(({ id, raw }) => ({ about: id, resources: [...gatewaysOf(raw, look), ...routesOf(raw, look)] })),
      ...interfaces.map((port) => ({
        about: port.device_id,
        resources: [
          interfaceResource(port, look),
          ...(behind.get(port.network_id) ?? []).map((user) => portResource(user, look)),
        ],
      })),
    ];
  },
  goals: { deleted: deletion(ROUTERS, "router") },
});
