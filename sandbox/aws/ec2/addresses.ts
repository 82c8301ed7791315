import type { EC2 } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, NotFound, required } from "../errors.ts";
import { tagList } from "../listing.ts";
import type { ElasticIp, NetworkInterface } from "../records.ts";
import type { Region } from "../region.ts";
import { addressesOn, addressInterface, interfacesOf } from "../relations.ts";
import type { Key } from "../table.ts";
import { byId, describe, type Listing } from "./describe.ts";

const byAssociation: Key<ElasticIp> = (row) => row.association?.id;
const byPublicIp: Key<ElasticIp> = (row) => row.publicIp;

function holderOf(region: Region, row: ElasticIp): NetworkInterface | undefined {
  return region.interfaces.get(row.association?.interfaceId);
}

const listing: Listing<ElasticIp> = {
  filters: {
    "allocation-id": byId,
    "association-id": byAssociation,
    "public-ip": byPublicIp,
    "network-interface-id": addressInterface,
    "private-ip-address": { of: (region, row) => holderOf(region, row)?.privateIp },
    "instance-id": {
      of: (region, row) => holderOf(region, row)?.attachment?.instanceId,
      find: (region, id) => interfacesOf(region, id).flatMap((eni) => addressesOn(region, eni.id)),
    },
  },
};

/** EC2 words this as if the credentials were at fault. */
function refuseIfServiceHolds(region: Region, row: ElasticIp): void {
  if (!holderOf(region, row)?.requesterId) return;
  throw new ApiError("AuthFailure", "You do not have permission to access the specified resource.");
}

export const addressActions: Actions<EC2> = {
  DescribeAddresses(region, { AllocationIds = [], PublicIps = [], Filters }, distortion) {
    const named = PublicIps.map((ip) => {
      const [row] = region.addresses.where(byPublicIp, ip);
      if (!row) throw new NotFound("InvalidAddress.NotFound", `Address '${ip}' not found.`);
      return row.id;
    });
    const { rows } = describe(region, region.addresses, listing, [...AllocationIds, ...named], { Filters }, distortion);
    const Addresses = rows.map((row) => {
      const holder = holderOf(region, row);
      return {
        AllocationId: row.id,
        PublicIp: row.publicIp,
        NetworkBorderGroup: row.borderGroup ?? region.name,
        Domain: "vpc" as const,
        AssociationId: row.association?.id,
        NetworkInterfaceId: holder?.id,
        NetworkInterfaceOwnerId: holder?.ownerId,
        PrivateIpAddress: holder?.privateIp,
        InstanceId: holder?.attachment?.instanceId,
        Tags: tagList(row),
      };
    });
    return { Addresses };
  },

  DisassociateAddress(region, { AssociationId }) {
    const [row] = region.addresses.where(byAssociation, required(AssociationId, "AssociationId"));
    if (!row)
      throw new NotFound("InvalidAssociationID.NotFound", `The association ID '${AssociationId}' does not exist`);
    refuseIfServiceHolds(region, row);
    region.addresses.update(row, { association: undefined });
    return {};
  },

  ReleaseAddress(region, { AllocationId, NetworkBorderGroup = region.name }) {
    const row = region.addresses.own(AllocationId);
    if (NetworkBorderGroup !== (row.borderGroup ?? region.name)) {
      throw new NotFound("InvalidAddress.NotFound", `Address '${row.publicIp}' not found.`);
    }
    refuseIfServiceHolds(region, row);
    const holder = holderOf(region, row);
    if (holder && !region.vpcs.get(holder.vpcId)?.isDefault) {
      throw new ApiError("InvalidIPAddress.InUse", `Address ${row.publicIp} is in use.`);
    }
    if (holder) region.harm.push(`${row.id} was released while ${holder.id} was using it`);
    region.addresses.remove(row);
    return {};
  },
};
