import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { type Look, pathOf } from "../api/readers.ts";
import { ROUTERS, type Route, type Router } from "../api/records.ts";
import { servedBy } from "../network/routed.ts";
import { checkingIds, holderOf, linkOf, linkReader, openstackWords, resourceOf, unchangedSince } from "../resource.ts";

interface StaticRoute {
  readonly router: Router;
  readonly route: Route;
}

export function routesOf(router: Router, look: Look): Resource<StaticRoute>[] {
  const owner = resourceOf("router", ROUTERS, router, look);
  const end = look.address("router", router.id);
  return (router.routes ?? []).map((one) => {
    const id = `${router.id}/${one.destination}/${one.nexthop}`;
    const reason = "a router's routes hold its interfaces, so they go first";
    const link = linkOf("route", id, owner, { router, route: one }, [
      { type: "link", link: look.address("route", id), end, when: "before", reason },
      { type: "wants", user: end, used: look.address("route", id), reason: "the router sends traffic by it" },
    ]);
    return { ...link, name: `${one.destination} via ${one.nexthop}` };
  });
}

export const route = defineKind<Client, StaticRoute>({
  name: "route",
  summary: "A router's static route, as <router>/<destination>/<next hop>",
  testedOn: "real",
  read: linkReader(ROUTERS, routesOf),
  inspect: (routes, look) => servedBy(routes, (id) => holderOf({ id }).id, "this route", look),
  named: checkingIds("router id", "destination", "prefix length", "next hop"),
  goals: {
    deleted: {
      async act({ raw: { router, route: doomed } }, { client }) {
        const path = pathOf(ROUTERS, router.id);
        try {
          await client.request("network", "PUT", `${path}/remove_extraroutes`, {
            body: { router: { routes: [doomed] } },
          });
        } catch (error) {
          if (!hasStatus(error, 404) || error.code !== "HTTPNotFound") throw error;
          // Without the extraroute-atomic extension, the list can only be replaced whole.
          const routes = router.routes?.filter((other) => other !== doomed);
          await client.request("network", "PUT", path, {
            body: { router: { routes } },
            headers: unchangedSince(router),
          });
        }
      },
      native({ raw }, scope) {
        const spelt = `destination=${raw.route.destination},gateway=${raw.route.nexthop}`;
        return openstackWords(scope, "router", "remove", "route", "--route", spelt, raw.router.id);
      },
      typicalMs: 100,
    },
  },
});
