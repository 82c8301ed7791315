import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import type { Look } from "../api/readers.ts";
import { ROUTERS, type Router } from "../api/records.ts";
import { isAmphoraMemberPort } from "../network/port-roles.ts";
import { legFindings, legsOf } from "../network/routed.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";
import { usedBy } from "../sharing.ts";
import { routesOf } from "./route.ts";
import { gatewaysOf } from "./router-gateway.ts";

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
    const legs = await legsOf(
      routers.map(({ id }) => id),
      look,
    );
    return routers.flatMap((found) => {
      const { id, raw } = found;
      const behind = (legs.get(id) ?? []).flatMap((leg) => leg.behind);
      const projects = behind.filter((port) => !isAmphoraMemberPort(port)).map((port) => port.project_id);
      return [
        { about: id, resources: [...gatewaysOf(raw, look), ...routesOf(raw, look)] },
        ...legFindings(id, legs.get(id)),
        usedBy(found, projects, "has a port behind it", look),
      ];
    });
  },
  goals: { deleted: deletion(ROUTERS, "router") },
});
