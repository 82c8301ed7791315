import { links, wants } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import { present } from "../../api/collection.ts";
import { isUnknownPath } from "../../api/errors.ts";
import { linkKind, toHolder } from "../../declaring/link-kind.ts";
import { type Routed, throughInterfaces, warnOfLoss } from "../../network/routing.ts";
import { ROUTERS, type Route, type Router, unchangedSince } from "../../services/neutron.ts";

interface StaticRoute extends Routed<Router> {
  readonly route: Route;
}

function routesOf(routers: readonly Router[]): StaticRoute[] {
  return routers.flatMap((holder) =>
    (holder.routes ?? []).map((route) => {
      const id = `${holder.id}/${route.destination}/${route.nexthop}`;
      return { id, holder, route, routerId: holder.id, to: route.nexthop };
    }),
  );
}

export const route = linkKind(ROUTERS, routesOf, {
  name: "route",
  summary: "A router's static route, as <router>/<destination>/<next hop>",
  testedOn: "real",
  idParts: ["router id", "destination", "prefix length", "next hop"],
  terraform: ["networking_router_route"],
  terraformId: (read) => ["router_id", "destination_cidr", "next_hop"].map(read),
  describe: (raw) => ({ name: `${raw.route.destination} via ${raw.to}` }),
  refs: {
    router: {
      ...toHolder(routesOf),
      facts: (self, router) => [
        ...links(self, router, "before", "a router's routes depend on its interfaces, so the routes are removed first"),
        ...wants(router, self, "the router sends traffic by this route"),
      ],
    },
  },
  foundFrom: {
    "router-interface": throughInterfaces("route", "a route leads", async (routerIds, context) => {
      const refs = routerIds.map((id) => ({ id }));
      return routesOf(present(await ROUTERS.byIds(context, refs)));
    }),
  },
  inspect: (routes, context) => warnOfLoss(routes, "this route", context),
  delete: {
    async act({ raw: { holder: router, route: doomed } }, context) {
      try {
        await ROUTERS.change(context, "PUT", [router.id, "remove_extraroutes"], {
          body: { router: { routes: [doomed] } },
        });
      } catch (error) {
        if (!isUnknownPath(error)) throw error;
        // Without the extraroute-atomic extension, the list can only be replaced whole.
        const body = { router: { routes: router.routes?.filter((other) => other !== doomed) } };
        await ROUTERS.change(context, "PUT", [router.id], { body, headers: unchangedSince(router) });
      }
    },
    native({ raw }, scope) {
      const spelt = `destination=${raw.route.destination},gateway=${raw.to}`;
      return openstackWords(scope, "router remove route --route", spelt, raw.holder.id);
    },
  },
});
