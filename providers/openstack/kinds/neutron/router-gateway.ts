import { partOf, wants } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import { type LinkItem, linkKind, toHolder } from "../../declaring/link-kind.ts";
import { warnOfLoss } from "../../network/routing.ts";
import { ROUTERS, type Router } from "../../services/neutron.ts";

function gatewaysOf(routers: readonly Router[]): LinkItem<Router>[] {
  return routers.flatMap((holder) => (holder.external_gateway_info ? { id: holder.id, holder } : []));
}

export const routerGateway = linkKind(ROUTERS, gatewaysOf, {
  name: "router-gateway",
  borrowsId: true,
  summary: "A router's gateway on an external network, by the router's id",
  testedOn: "real",
  idParts: ["router id"],
  describe: ({ holder }) => ({ name: holder.name || undefined }),
  refs: {
    router: {
      ...toHolder(gatewaysOf),
      facts: (self, router) => [
        ...partOf(self, router, {
          when: "after",
          implicit: true,
          reason: "Neutron deletes a router's gateway with it",
        }),
        ...wants(router, self, "the router reaches the external network through this gateway"),
      ],
    },
  },
  inspect: (gateways, context) => warnOfLoss(gateways, "access to the external network", context),
  delete: {
    act: ({ id }, context) => ROUTERS.change(context, "PUT", [id], { body: { router: { external_gateway_info: {} } } }),
    native: ({ id }, scope) => openstackWords(scope, "router unset --external-gateway", id),
  },
});
