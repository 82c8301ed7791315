import type { RouteServerPropagation } from "@aws-sdk/client-ec2";
import { unlessGone } from "../../../../src/model/index.ts";
import { links, uses, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { associationIdOf, associationsOf, ofRouteServers, whyNotOfRouteServer } from "../../network/route-servers.ts";
import { afterItsUsers } from "../../network/traffic.ts";
import { ec2 } from "../../services/ec2.ts";

type Item = RouteServerPropagation & { readonly VpcId?: string };

const getPropagations = ec2.action("GetRouteServerPropagations");

/** A route server is associated with one VPC at most. */
async function propagationsOf(RouteServerId: string, context: AwsContext): Promise<Item[]> {
  const [answer, [association]] = await Promise.all([
    getPropagations.send(context, { RouteServerId }).catch(unlessGone),
    associationsOf(RouteServerId, context),
  ]);
  return (answer?.RouteServerPropagations ?? []).map((each) => ({ ...each, VpcId: association?.VpcId }));
}

const listing = ofRouteServers((each: Item) => `${each.RouteServerId}/${each.RouteTableId}`, propagationsOf);

export const routeServerPropagation = ec2Kind(listing, {
  name: "route-server-propagation",
  summary: "A route server's propagation to a route table, with the routes that it has installed there",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: { aws_vpc_route_server_propagation: (read) => [read("route_server_id"), read("route_table_id")] },
  whyNoSuchId: whyNotOfRouteServer("rtb"),
  describe: ({ State }) => ({ status: State }),
  refs: {
    "route-table": {
      ids: ({ RouteTableId }) => RouteTableId,
      facts: (self, table) => [
        ...links(self, table, "before", "a route table cannot be deleted while a route server propagates to it"),
        ...wants(table, self, "a kept route table needs its route server's routes"),
      ],
    },
    "route-server-association": {
      ids: ({ RouteServerId, VpcId }) => VpcId && associationIdOf({ RouteServerId, VpcId }),
      facts: (self, association) => uses(self, association, "a route server cannot leave a VPC that it propagates to"),
      ifUnlisted: "gap",
    },
  },
  inspect: (all, context) =>
    afterItsUsers(all, ({ RouteTableId = "" }, traffic) => traffic.inTables([RouteTableId]), context),
  busy: ["pending", "deleting"],
  delete: {
    ...ec2
      .action("DisableRouteServerPropagation")
      .goal(({ raw: { RouteServerId, RouteTableId } }) => ({ RouteServerId, RouteTableId })),
    typicalMs: 10_000,
  },
});
