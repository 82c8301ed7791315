// Routes to a transit, VPN, local or carrier gateway. A route is not asked about those, since an older policy may not read them.
import type { Route } from "@aws-sdk/client-ec2";
import type { Finding, Resource } from "../../../src/model/index.ts";
import { addressesOf, links, wants } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { isKeptByAws, ROUTE_TABLES, routesIn } from "./routing.ts";
import { afterItsUsers } from "./traffic.ts";

/** For ways out of a VPC: each goes after the routes to it, and after the machines whose traffic it carries. */
export async function asWaysOut<Raw extends { readonly VpcId?: string }>(
  ways: readonly Resource<Raw>[],
  leadsTo: (route: Route, raw: Raw) => boolean,
  context: AwsContext,
): Promise<Finding[]> {
  const tables = await ROUTE_TABLES.where(
    "vpc-id",
    ways.map(({ raw }) => raw.VpcId),
    context,
  );
  const routes = routesIn(tables, context).filter((route) => !isKeptByAws(route));
  const found = ways.map(({ kind, id, raw }) => {
    const self = context.address(kind, id);
    const own = routes.filter((route) => route.VpcId === raw.VpcId && leadsTo(route, raw));
    const facts = own.flatMap((route) => [
      ...links(context.address("route", route.id), self, "before", "a route left behind would drop traffic silently"),
      ...wants(
        addressesOf(context, "route-table", route.RouteTableId),
        self,
        "a kept route table needs its routes' targets",
      ),
    ]);
    return { about: id, facts };
  });
  return [...found, ...(await afterItsUsers(ways, ({ VpcId }, traffic) => traffic.inVpc(VpcId), context))];
}
