import type { Instance, NetworkInterfaceAttachment } from "@aws-sdk/client-ec2";
import { defineKind, type Observation, type Resource, type Sighting } from "../../../src/model/index.ts";
import { attachmentFacts, hasTerminated } from "../attachments.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { byCall, byEc2Call, madeUp, moving, READY } from "../goals.ts";
import { INSTANCES, INTERFACES } from "../listings.ts";
import { byId } from "../query.ts";
import { endsOf } from "../records.ts";

interface Raw {
  readonly attachment: NetworkInterfaceAttachment;
  readonly instance: Instance | undefined;
}

export function toInterfaceAttachment(
  interfaceId: string,
  attachment: NetworkInterfaceAttachment,
  instance: Instance | undefined,
  context: AwsContext,
): Resource<Raw> {
  const instanceId = attachment.InstanceId ?? "";
  const id = `${interfaceId}/${instanceId}`;
  const link = context.address("network-interface-attachment", id);
  const device = context.address("network-interface", interfaceId);
  const fixedBecause = attachment.DeviceIndex ? undefined : "a primary interface cannot leave its instance";
  return {
    kind: "network-interface-attachment",
    id,
    status: attachment.Status,
    facts: attachmentFacts({ link, device, instanceId, instance, fixedBecause }, context),
    raw: { attachment, instance },
  };
}

function observe({ status, raw }: Resource<Raw>): Observation {
  if (status === "attaching" || status === "detaching") return moving(status);
  const goesWithInstance = !raw.attachment.DeviceIndex || raw.instance?.State?.Name === "shutting-down";
  return goesWithInstance ? moving("it goes when its instance has terminated") : READY;
}

export const networkInterfaceAttachment = defineKind<AwsClient, Raw>({
  name: "network-interface-attachment",
  summary: "An interface's attachment to an instance",
  testedOn: "moto",
  read: async (refs, context) => {
    const ends = refs.map(({ id }) => endsOf(id));
    const interfaces = await byId(
      INTERFACES,
      context,
      ends.map(([interfaceId]) => interfaceId),
    );
    const attached = ends.flatMap(([interfaceId, instanceId]) => {
      const attachment = interfaces.get(interfaceId)?.Attachment;
      const isThere = attachment?.InstanceId === instanceId && attachment.Status !== "detached";
      return isThere ? [{ interfaceId, instanceId, attachment }] : [];
    });
    const instances = await byId(
      INSTANCES,
      context,
      attached.map(({ instanceId }) => instanceId),
    );
    return attached.map(({ interfaceId, instanceId, attachment }): Sighting<Raw> => {
      const instance = instances.get(instanceId);
      const link = toInterfaceAttachment(interfaceId, attachment, instance, context);
      return hasTerminated(instance) && link.status !== "detaching" ? { id: link.id, gone: true } : link;
    });
  },
  goals: {
    deleted: {
      ...byEc2Call("DetachNetworkInterface", ({ raw }) => ({ AttachmentId: raw.attachment.AttachmentId }), {
        AttachmentId: madeUp("eni-attach"),
      }),
      observe,
      escalations: [
        {
          describe: "force the detach, which the instance may not notice until it restarts",
          applies: ({ status }) => status === "detaching",
          act: byCall<Raw, "ec2", "DetachNetworkInterface">("ec2", "DetachNetworkInterface", ({ raw }) => ({
            AttachmentId: raw.attachment.AttachmentId,
            Force: true,
          })).act,
        },
      ],
      typicalMs: 8000,
    },
  },
});
