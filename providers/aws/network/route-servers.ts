// The records of VPC Route Server. A route server is never deleted, but what ties it to a VPC is.
import type { RouteServerAssociation } from "@aws-sdk/client-ec2";
import { unlessGone } from "../../../src/model/index.ts";
import { idsIn, type Listing } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { isIdOf, optionalListing } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";

const getAssociations = ec2.action("GetRouteServerAssociations");

const SERVERS = optionalListing(() => ec2.action("DescribeRouteServers"), {
  items: (page) => page.RouteServers?.filter(({ State }) => State !== "deleted"),
  id: (each) => each.RouteServerId,
  prefix: "rs",
});

export const ROUTE_SERVER_ENDPOINTS = optionalListing(() => ec2.action("DescribeRouteServerEndpoints"), {
  items: (page) => page.RouteServerEndpoints,
  id: (each) => each.RouteServerEndpointId,
  prefix: "rse",
});

export function associationIdOf({ RouteServerId, VpcId }: RouteServerAssociation): string {
  return `${RouteServerId}/${VpcId}`;
}

export function associationsOf(RouteServerId: string, context: AwsContext): Promise<RouteServerAssociation[]> {
  return context.once(`associations of ${RouteServerId}`, async () => {
    const answer = await getAssociations.send(context, { RouteServerId }).catch(unlessGone);
    return answer?.RouteServerAssociations ?? [];
  });
}

/** Lists what can be read only for one route server at a time. Its id begins with that server's. */
export function ofRouteServers<Item>(
  id: (item: Item) => string,
  read: (serverId: string, context: AwsContext) => Promise<Item[]>,
): Listing<AwsClient, Item> {
  const readEach = async (serverIds: string[], context: AwsContext): Promise<Item[]> =>
    (await Promise.all(serverIds.map((each) => read(each, context)))).flat();
  return {
    id,
    all: async (context) => readEach((await SERVERS.all(context)).map(SERVERS.id), context),
    byIds: (refs, context) =>
      readEach(
        idsIn(refs.map((ref) => ref.id.split("/")[0])).filter((each) => isIdOf("rs", each)),
        context,
      ),
  };
}

/** `other` is the prefix of the id that follows the server's. */
export function whyNotOfRouteServer(other: string): (id: string) => string | undefined {
  return (id) =>
    new RegExp(`^rs-[0-9a-f]+/${other}-[0-9a-f]+$`).test(id)
      ? undefined
      : `its id is written as in rs-0abc/${other}-0def`;
}
