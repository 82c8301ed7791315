import type {
  EC2,
  NetworkInterface as InterfaceView,
  NetworkInterfaceAssociation,
  NetworkInterfaceType,
} from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, NotFound, required } from "../errors.ts";
import { removeInterface } from "../lifecycle.ts";
import { operatorOf, tagList } from "../listing.ts";
import type { InterfaceAttachment, NetworkInterface } from "../records.ts";
import type { Region } from "../region.ts";
import { addressesOn, interfaceGroups, interfaceInstance, isRunning } from "../relations.ts";
import { bySubnet, byVpc, type Key } from "../table.ts";
import { byId, byOwner, describe, type Listing } from "./describe.ts";

export const byAttachmentId: Key<NetworkInterface> = (row) => row.attachment?.id;
const statusOf = (row: NetworkInterface): "in-use" | "available" =>
  row.attachment || row.trunkId ? "in-use" : "available";

const listing: Listing<NetworkInterface> = {
  hidesManaged: true,
  filters: {
    "network-interface-id": byId,
    "owner-id": byOwner,
    "vpc-id": byVpc,
    "subnet-id": bySubnet,
    "group-id": interfaceGroups,
    status: statusOf,
    description: (row) => row.description,
    "availability-zone": (row) => row.zone,
    "interface-type": (row) => row.type,
    "private-ip-address": (row) => row.privateIp,
    "addresses.private-ip-address": (row) => row.privateIp,
    "requester-id": (row) => row.requesterId,
    "requester-managed": (row) => row.requesterId !== undefined,
    "attachment.attachment-id": byAttachmentId,
    "attachment.instance-id": interfaceInstance,
    "attachment.status": (row) => row.attachment?.status,
    "attachment.device-index": (row) => row.attachment?.deviceIndex,
    "attachment.delete-on-termination": (row) => row.attachment?.deleteOnTermination,
    "association.public-ip": { of: (region, row) => associationOf(region, row)?.PublicIp },
    "association.association-id": { of: (region, row) => associationOf(region, row)?.AssociationId },
    "association.allocation-id": {
      of: (region, row) => associationOf(region, row)?.AllocationId,
      find: (region, id) => [region.interfaces.get(region.addresses.get(id)?.association?.interfaceId)],
    },
  },
};

export function associationOf(region: Region, row: NetworkInterface): NetworkInterfaceAssociation | undefined {
  const [address] = addressesOn(region, row.id);
  if (!address) return row.publicIp ? { PublicIp: row.publicIp, IpOwnerId: "amazon" } : undefined;
  return {
    PublicIp: address.publicIp,
    IpOwnerId: address.ownerId,
    AllocationId: address.id,
    AssociationId: address.association?.id,
  };
}

export function interfaceView(region: Region, row: NetworkInterface): InterfaceView {
  const { attachment } = row;
  const Association = associationOf(region, row);
  return {
    NetworkInterfaceId: row.id,
    OwnerId: row.ownerId,
    SubnetId: row.subnetId,
    VpcId: row.vpcId,
    AvailabilityZone: row.zone,
    Description: row.description,
    InterfaceType: row.type as NetworkInterfaceType,
    Status: statusOf(row),
    RequesterId: row.requesterId,
    RequesterManaged: row.requesterId !== undefined,
    PrivateIpAddress: row.privateIp,
    PrivateIpAddresses: [{ Primary: true, PrivateIpAddress: row.privateIp, Association }],
    Association,
    Groups: row.groupIds.map((GroupId) => ({ GroupId, GroupName: region.groups.get(GroupId)?.name })),
    Attachment: attachment && {
      AttachmentId: attachment.id,
      AttachTime: new Date(row.createdAt),
      InstanceId: attachment.instanceId,
      InstanceOwnerId: attachment.instanceId
        ? row.ownerId
        : row.requesterId === "amazon-elb"
          ? "amazon-elb"
          : "amazon-aws",
      DeviceIndex: attachment.deviceIndex,
      DeleteOnTermination: attachment.deleteOnTermination,
      Status: attachment.status,
    },
    Operator: operatorOf(row),
    TagSet: tagList(row),
  };
}

function attached(region: Region, attachmentId: string | undefined): [NetworkInterface, InterfaceAttachment] {
  const [row] = region.interfaces.where(byAttachmentId, required(attachmentId, "AttachmentId"));
  if (!row?.attachment)
    throw new NotFound("InvalidAttachmentID.NotFound", `The attachment '${attachmentId}' does not exist`);
  if (!row.attachment.instanceId) {
    throw new ApiError("OperationNotPermitted", "You are not allowed to manage 'ela-attach' attachments.");
  }
  return [region.interfaces.own(row.id), row.attachment];
}

export const interfaceActions: Actions<EC2> = {
  DescribeNetworkInterfaces(region, input, distortion) {
    const { rows, next } = describe(region, region.interfaces, listing, input.NetworkInterfaceIds, input, distortion);
    return { NetworkInterfaces: rows.map((row) => interfaceView(region, row)), NextToken: next };
  },

  DetachNetworkInterface(region, { AttachmentId, Force }) {
    const [row, attachment] = attached(region, AttachmentId);
    if (attachment.deviceIndex === 0) {
      throw new ApiError("OperationNotPermitted", "The network interface at device index 0 cannot be detached.");
    }
    if (Force && isRunning(region, attachment.instanceId)) {
      region.harm.push(`${row.id} was forced off the running ${attachment.instanceId}`);
    }
    if (attachment.status === "detaching" && !Force) return {};
    region.interfaces.update(row, { attachment: { ...attachment, status: "detaching" } });
    region.operate("detach-interface", `${row.id}/${attachment.instanceId}`, () => {
      if (row.attachment?.id === attachment.id) region.interfaces.update(row, { attachment: undefined });
    });
    return {};
  },

  ModifyNetworkInterfaceAttribute(region, { NetworkInterfaceId, Attachment, Groups }) {
    const row = region.interfaces.own(NetworkInterfaceId);
    if (row.requesterId)
      throw new ApiError("AuthFailure", "You do not have permission to access the specified resource.");
    if (Groups) region.interfaces.update(row, { groupIds: Groups.map((id) => region.groups.need(id).id) });
    if (!Attachment) return {};
    const [holder, attachment] = attached(region, Attachment.AttachmentId);
    if (holder !== row)
      throw new ApiError("InvalidParameterValue", `${attachment.id} is not an attachment of ${row.id}`);
    region.interfaces.update(row, {
      attachment: { ...attachment, deleteOnTermination: Attachment.DeleteOnTermination ?? false },
    });
    return {};
  },

  DeleteNetworkInterface(region, { NetworkInterfaceId }) {
    const row = region.interfaces.own(NetworkInterfaceId);
    if (row.attachment)
      throw new ApiError("InvalidParameterValue", `Network interface '${row.id}' is currently in use.`);
    if (isRunning(region, region.interfaces.get(row.trunkId)?.attachment?.instanceId)) {
      region.harm.push(`${row.id} was deleted while a pod was using it`);
    }
    removeInterface(region, row);
    return {};
  },
};
