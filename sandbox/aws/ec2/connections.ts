import type { EC2, State, UnsuccessfulItem, VpcEndpoint as VpcEndpointView } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, required } from "../errors.ts";
import { removeInterface } from "../lifecycle.ts";
import { tagList } from "../listing.ts";
import type { Peering, VpcEndpoint } from "../records.ts";
import type { Region } from "../region.ts";
import { interfacesServing, isLive, routeTargets } from "../relations.ts";
import { byVpc } from "../table.ts";
import { byId, byOwner, describe, type Listing } from "./describe.ts";

const MAX_ENDPOINTS_PER_DELETE = 25;

const endpoints: Listing<VpcEndpoint> = {
  maxResults: Number.POSITIVE_INFINITY,
  longestPage: 1000,
  filters: {
    "vpc-endpoint-id": byId,
    "vpc-id": byVpc,
    "service-name": (row) => row.service,
    "vpc-endpoint-state": (row) => row.state,
    "vpc-endpoint-type": (row) => row.type,
  },
};

const peerings: Listing<Peering> = {
  filters: {
    "vpc-peering-connection-id": byId,
    "requester-vpc-info.vpc-id": (row) => row.requesterVpcId,
    "requester-vpc-info.owner-id": byOwner,
    "accepter-vpc-info.vpc-id": (row) => row.accepterVpcId,
    "accepter-vpc-info.owner-id": (row) => row.accepterOwnerId,
    "status-code": (row) => row.state,
  },
};

export function endpointView(region: Region, row: VpcEndpoint): VpcEndpointView {
  const interfaces = interfacesServing(region, row.id);
  return {
    VpcEndpointId: row.id,
    VpcId: row.vpcId,
    OwnerId: row.ownerId,
    ServiceName: row.service,
    RequesterManaged: row.operator !== undefined,
    VpcEndpointType: row.type,
    // The SDK's enum is capitalised; the API's answers are not.
    State: row.state as State,
    CreationTimestamp: new Date(row.createdAt),
    RouteTableIds: region.routeTables.where(routeTargets, row.id).map((table) => table.id),
    SubnetIds: interfaces.map((eni) => eni.subnetId),
    NetworkInterfaceIds: interfaces.map((eni) => eni.id),
    Groups: interfaces[0]?.groupIds.map((GroupId) => ({ GroupId })) ?? [],
    Tags: tagList(row),
  };
}

function deleteEndpoint(region: Region, row: VpcEndpoint): void {
  if (row.state !== "available") return;
  const finish = (): void => {
    for (const eni of interfacesServing(region, row.id)) removeInterface(region, eni);
    for (const table of region.routeTables.where(routeTargets, row.id)) {
      region.routeTables.update(table, { routes: table.routes.filter((route) => route.target !== row.id) });
    }
    region.endpoints.update(row, { state: "deleted", endedAt: region.now });
  };
  region.endpoints.update(row, { state: "deleting" });
  region.operate(row.type === "Gateway" ? "delete-gateway-endpoint" : "delete-endpoint", row.id, finish);
}

export const connectionActions: Actions<EC2> = {
  DescribeVpcEndpoints(region, input, distortion) {
    const { rows, next } = describe(region, region.endpoints, endpoints, input.VpcEndpointIds, input, distortion);
    return { VpcEndpoints: rows.map((row) => endpointView(region, row)), NextToken: next };
  },

  // Failures come inside a 200.
  DeleteVpcEndpoints(region, { VpcEndpointIds }) {
    const ids = required(VpcEndpointIds, "VpcEndpointId");
    if (ids.length > MAX_ENDPOINTS_PER_DELETE) {
      throw new ApiError("LimitExceeded", `At most ${MAX_ENDPOINTS_PER_DELETE} endpoints may be deleted at once.`);
    }
    const Unsuccessful: UnsuccessfulItem[] = [];
    for (const ResourceId of ids) {
      const row = region.endpoints.get(ResourceId);
      if (row?.ownerId === region.account) deleteEndpoint(region, row);
      else {
        const Code = row ? "UnauthorizedOperation" : "InvalidVpcEndpoint.NotFound";
        Unsuccessful.push({ ResourceId, Error: { Code, Message: `The endpoint '${ResourceId}' was not deleted` } });
      }
    }
    return { Unsuccessful };
  },

  DescribeVpcPeeringConnections(region, input, distortion) {
    const { rows, next } = describe(
      region,
      region.peerings,
      peerings,
      input.VpcPeeringConnectionIds,
      input,
      distortion,
    );
    const VpcPeeringConnections = rows.map((row) => ({
      VpcPeeringConnectionId: row.id,
      RequesterVpcInfo: { VpcId: row.requesterVpcId, OwnerId: row.ownerId, Region: region.name },
      AccepterVpcInfo: { VpcId: row.accepterVpcId, OwnerId: row.accepterOwnerId, Region: region.name },
      Status: { Code: row.state },
      Tags: tagList(row),
    }));
    return { VpcPeeringConnections, NextToken: next };
  },

  // Either side may end an active peering, but only the requester may withdraw a request.
  DeleteVpcPeeringConnection(region, { VpcPeeringConnectionId }) {
    const row = region.peerings.need(VpcPeeringConnectionId);
    if (row.state === "pending-acceptance" && row.ownerId !== region.account) {
      throw new ApiError("OperationNotPermitted", `Only the requester may delete the pending ${row.id}.`);
    }
    if (isLive(row)) region.peerings.update(row, { state: "deleted", endedAt: region.now });
    return { Return: true };
  },

  RejectVpcPeeringConnection(region, { VpcPeeringConnectionId }) {
    const row = region.peerings.need(VpcPeeringConnectionId);
    if (row.accepterOwnerId !== region.account) {
      throw new ApiError("OperationNotPermitted", `Only the accepter may reject ${row.id}.`);
    }
    if (row.state !== "pending-acceptance") {
      throw new ApiError("InvalidStateTransition", `Invalid state transition for ${row.id}, which is ${row.state}.`);
    }
    region.peerings.update(row, { state: "rejected", endedAt: region.now });
    return { Return: true };
  },
};
