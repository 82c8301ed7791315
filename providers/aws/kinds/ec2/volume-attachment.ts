import type { Instance } from "@aws-sdk/client-ec2";
import { applyCommand, type Escalation, type Observation, type Resource } from "../../../../src/model/index.ts";
import { moving, READY } from "../../../kit/index.ts";
import type { AwsClient, AwsContext } from "../../api/client.ts";
import { attachmentFacts, hasTerminated } from "../../compute/instances.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { ec2 } from "../../services/ec2.ts";
import { attachmentOf, attachmentsOf, VOLUMES, type VolumeAttachment } from "../../storage/volumes.ts";

const detach = ec2.action("DetachVolume");

function whyFixed({ device, instance }: VolumeAttachment): string | undefined {
  const isBooted = device !== undefined && device === instance?.RootDeviceName && instance.State?.Name !== "stopped";
  return isBooted ? "a root volume cannot leave a running instance" : undefined;
}

function shownBy({ id: InstanceId, raw }: Resource<Instance>, context: AwsContext): VolumeAttachment[] {
  return (raw.BlockDeviceMappings ?? []).flatMap(({ Ebs }) =>
    Ebs?.VolumeId ? attachmentOf({ ...Ebs, InstanceId, State: Ebs.Status }, raw, context) : [],
  );
}

function observe({ status, raw }: Resource<VolumeAttachment>): Observation {
  if (status === "busy") {
    const force = applyCommand(raw.address, "--force");
    const reason = `the detach is busy: ${raw.InstanceId} still has ${raw.VolumeId} mounted`;
    const remedy = `Unmount the volume on the instance, or stop the instance. To force the detach and lose unflushed writes, run: ${force}`;
    return { state: "held", hold: { code: "volume-busy", reason, remedy } };
  }
  return raw.instance?.State?.Name === "shutting-down" ? moving("its instance is terminating") : READY;
}

function forced(describe: string): Escalation<AwsClient, VolumeAttachment> {
  const { act } = detach.goal<VolumeAttachment>(({ raw: { VolumeId, InstanceId } }) => ({
    VolumeId,
    InstanceId,
    Force: true,
  }));
  return { describe, applies: ({ status }) => status === "busy" || status === "detaching", act };
}

export const volumeAttachment = ec2Kind(linksIn(VOLUMES, attachmentsOf), {
  name: "volume-attachment",
  summary: "A volume's attachment to one instance",
  testedOn: "moto",
  idParts: ["volume", "instance"],
  terraform: { aws_volume_attachment: (read) => [read("volume_id"), read("instance_id")] },
  createdAt: ({ AttachTime }) => AttachTime,
  describe: ({ State }) => ({ status: State }),
  refs: {
    volume: {
      ids: ({ VolumeId }) => VolumeId,
      facts: (self, volume, raw, context) => attachmentFacts(raw, [self, volume], whyFixed(raw), context),
      search: (volumes: readonly Resource<{ attachments: VolumeAttachment[] }>[]) =>
        volumes.flatMap(({ raw }) => raw.attachments),
    },
    instance: {
      ids: ({ InstanceId }) => InstanceId,
      search: (instances: readonly Resource<Instance>[], context) =>
        instances.flatMap((each) => shownBy(each, context)),
    },
  },
  suspects: async (context) => attachmentsOf(await VOLUMES.where("status", "in-use", context), context),
  trouble({ status, raw: { InstanceId, instance } }) {
    if (status === "busy")
      return { trouble: "broken", evidence: `its detach is busy: ${InstanceId} still has the volume mounted` };
    return (
      hasTerminated(instance) && {
        trouble: "broken",
        evidence: `its instance ${InstanceId} is terminated`,
        cure: "deleted",
      }
    );
  },
  busy: ["attaching", "detaching"],
  delete: {
    ...detach.goal(({ raw: { VolumeId, InstanceId } }) => ({ VolumeId, InstanceId }), {
      VolumeId: madeUp("vol"),
      InstanceId: madeUp("i"),
    }),
    observe,
    // AWS says that a forced detach may have to be repeated.
    escalations: [forced("force the detach, losing unflushed writes"), forced("force the detach a second time")],
    typicalMs: 8000,
  },
});
