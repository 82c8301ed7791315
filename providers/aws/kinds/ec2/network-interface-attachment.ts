import type { Instance, NetworkInterface, NetworkInterfaceAttachment } from "@aws-sdk/client-ec2";
import type { Resource } from "../../../../src/model/index.ts";
import { moving, READY } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { type Attachment, attachmentFacts, hasTerminated, INSTANCES } from "../../compute/instances.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { type HeldInterface, INTERFACES, isForPods } from "../../network/interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

type Raw = NetworkInterfaceAttachment & Attachment & { readonly NetworkInterfaceId: string };

const detach = ec2.action("DetachNetworkInterface");

function attachmentIn(
  nic: Pick<NetworkInterface, "NetworkInterfaceId" | "Attachment" | "Description">,
  instance: Instance | undefined,
): Raw {
  const { NetworkInterfaceId = "", Attachment: own } = nic;
  const InstanceId = own?.InstanceId ?? instance?.InstanceId ?? "";
  return {
    ...own,
    id: `${NetworkInterfaceId}/${InstanceId}`,
    NetworkInterfaceId,
    InstanceId,
    instance,
    volatile: isForPods(nic.Description) || undefined,
  };
}

async function attachmentsIn(nics: readonly NetworkInterface[], context: AwsContext): Promise<Raw[]> {
  const attached = nics.filter((nic) => nic.Attachment?.InstanceId && nic.Attachment.Status !== "detached");
  const instances = await INSTANCES.find(
    attached.map((nic) => nic.Attachment?.InstanceId),
    context,
  );
  return attached.map((nic) => attachmentIn(nic, instances.get(nic.Attachment?.InstanceId ?? "")));
}

export const networkInterfaceAttachment = ec2Kind(linksIn(INTERFACES, attachmentsIn), {
  name: "network-interface-attachment",
  summary: "An interface's attachment to an instance",
  testedOn: "moto",
  idParts: ["network-interface", "instance"],
  terraform: { aws_network_interface_attachment: (read) => [read("network_interface_id"), read("instance_id")] },
  gone: ({ instance, Status }) => hasTerminated(instance) && Status !== "detaching",
  createdAt: ({ AttachTime }) => AttachTime,
  describe: ({ Status }) => ({ status: Status }),
  refs: {
    "network-interface": {
      ids: ({ NetworkInterfaceId }) => NetworkInterfaceId,
      facts: (self, nic, raw, context) =>
        attachmentFacts(
          raw,
          [self, nic],
          raw.DeviceIndex ? undefined : "a primary interface cannot leave its instance",
          context,
        ),
      search: (nics: readonly Resource<HeldInterface>[]) =>
        nics.flatMap(({ raw }) =>
          raw.holder.type === "instance" && raw.Attachment?.InstanceId ? attachmentIn(raw, raw.instance) : [],
        ),
    },
    instance: {
      ids: ({ InstanceId }) => InstanceId,
      search: (instances: readonly Resource<Instance>[]) =>
        instances.flatMap(({ raw }) => (raw.NetworkInterfaces ?? []).map((nic) => attachmentIn(nic, raw))),
    },
  },
  busy: ["attaching", "detaching"],
  delete: {
    ...detach.goal(({ raw }) => ({ AttachmentId: raw.AttachmentId }), { AttachmentId: madeUp("eni-attach") }),
    observe: ({ raw }) =>
      !raw.DeviceIndex || raw.instance?.State?.Name === "shutting-down"
        ? moving("EC2 removes it once its instance has terminated")
        : READY,
    escalations: [
      {
        describe: "force the detach, which the instance may not notice until it restarts",
        applies: ({ status }) => status === "detaching",
        act: detach.goal<Raw>(({ raw }) => ({ AttachmentId: raw.AttachmentId, Force: true })).act,
      },
    ],
    typicalMs: 8000,
  },
});
