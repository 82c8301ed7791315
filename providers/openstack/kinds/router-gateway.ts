import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Look, pathOf, where } from "../api/readers.ts";
import { FLOATING_IPS, ROUTERS, type Router } from "../api/records.ts";
import { servedBy } from "../network/routed.ts";
import { checkingIds, cutBefore, linkOf, linkReader, openstackWords, resourceOf } from "../resource.ts";
import { mappingsOf } from "./floating-ip.ts";

/** One, or none. */
export function gatewaysOf(router: Router, look: Look): Resource<Router>[] {
  if (!router.external_gateway_info) return [];
  const [part, owner] = [look.address("router-gateway", router.id), look.address("router", router.id)];
  const reason = "Neutron deletes a router's gateway with it";
  const record = resourceOf("router", ROUTERS, router, look);
  const gateway = linkOf("router-gateway", router.id, record, router, [
    { type: "part", part, owner, when: "after", implicit: true, reason },
    { type: "wants", user: owner, used: part, reason: "the router reaches the outside through it" },
  ]);
  return [{ ...gateway, name: record.name }];
}

export const routerGateway = defineKind<Client, Router>({
  name: "router-gateway",
  summary: "A router's gateway on an external network, by the router's id",
  testedOn: "real",
  read: linkReader(ROUTERS, gatewaysOf),
  async inspect(gateways, look) {
    const ids = gateways.map(({ id }) => id);
    const [addresses, served] = await Promise.all([
      where(look, FLOATING_IPS, "router_id", ids),
      servedBy(gateways, (id) => id, "its way to the outside", look),
    ]);
    const cuts = gateways.map((end) => {
      const links = addresses.flatMap((address) =>
        address.router_id === end.id ? mappingsOf(address, look).map(({ link }) => link) : [],
      );
      return cutBefore(end, links, "a gateway cannot go while a floating IP is routed through it", look);
    });
    return [...cuts, ...served];
  },
  named: checkingIds("router id"),
  goals: {
    deleted: {
      async act({ id }, { client }) {
        await client.request("network", "PUT", pathOf(ROUTERS, id), {
          body: { router: { external_gateway_info: {} } },
        });
      },
      native: ({ id }, scope) => openstackWords(scope, "router", "unset", "--external-gateway", id),
      typicalMs: 100,
    },
  },
});
