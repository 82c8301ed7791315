import type { Instance, Volume } from "@aws-sdk/client-ec2";
import {
  applyCommand,
  defineKind,
  type Escalation,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import { attachmentFacts } from "../attachments.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { byCall, byEc2Call, madeUp, moving, READY } from "../goals.ts";
import { INSTANCES, VOLUMES } from "../listings.ts";
import { byId, where } from "../query.ts";
import { readLinks, withEvidence } from "../records.ts";

export interface VolumeAttachment {
  readonly VolumeId: string;
  readonly InstanceId: string;
  readonly address: string;
  readonly instance: Instance | undefined;
  /** The instance's own entry for this volume. */
  readonly device: string | undefined;
  readonly goesWithInstance: boolean;
}

export function toVolumeAttachment(
  VolumeId: string,
  { InstanceId = "", State }: { InstanceId?: string; State?: string },
  instance: Instance | undefined,
  context: AwsContext,
): Resource<VolumeAttachment> {
  const id = `${VolumeId}/${InstanceId}`;
  const address = context.address("volume-attachment", id);
  const mapping = instance?.BlockDeviceMappings?.find(({ Ebs }) => Ebs?.VolumeId === VolumeId);
  const device = mapping?.DeviceName;
  const isBooted = device !== undefined && device === instance?.RootDeviceName && instance.State?.Name !== "stopped";
  const fixedBecause = isBooted ? "a root volume cannot leave a running instance" : undefined;
  const volume = context.address("volume", VolumeId);
  return {
    kind: "volume-attachment",
    id,
    status: State,
    facts: attachmentFacts({ link: address, device: volume, instanceId: InstanceId, instance, fixedBecause }, context),
    raw: { VolumeId, InstanceId, address, instance, device, goesWithInstance: !!mapping?.Ebs?.DeleteOnTermination },
  };
}

/** The attachments of these volumes to instances. */
export async function attachmentsOf(
  volumes: readonly Volume[],
  context: AwsContext,
): Promise<Resource<VolumeAttachment>[]> {
  const attached = volumes.flatMap(({ VolumeId = "", Attachments = [] }) =>
    Attachments.filter(({ InstanceId, State }) => InstanceId && State !== "detached").map((one) => ({
      ...one,
      VolumeId,
    })),
  );
  // Waiting for a detach needs nothing from the instance, so it costs no read of it.
  const needed = attached.filter(({ State }) => State !== "detaching");
  const instances = await byId(
    INSTANCES,
    context,
    needed.map(({ InstanceId }) => InstanceId),
  );
  return attached.map((one) => toVolumeAttachment(one.VolumeId, one, instances.get(one.InstanceId ?? ""), context));
}

function observe({ status, raw }: Resource<VolumeAttachment>): Observation {
  if (status === "busy") {
    const force = applyCommand(raw.address, "--force");
    const reason = `the detach is busy: ${raw.InstanceId} still has ${raw.VolumeId} mounted`;
    const remedy = `unmount it there or stop the instance; or lose unflushed writes with: ${force}`;
    return { state: "held", hold: { code: "volume-busy", reason, remedy } };
  }
  if (status === "attaching" || status === "detaching") return moving(status);
  return raw.instance?.State?.Name === "shutting-down" ? moving("its instance is terminating") : READY;
}

function forced(describe: string): Escalation<AwsClient, VolumeAttachment> {
  const { act } = byCall<VolumeAttachment, "ec2", "DetachVolume">("ec2", "DetachVolume", ({ raw }) => ({
    VolumeId: raw.VolumeId,
    InstanceId: raw.InstanceId,
    Force: true,
  }));
  return { describe, applies: ({ status }) => status === "busy" || status === "detaching", act };
}

export const volumeAttachment = defineKind<AwsClient, VolumeAttachment>({
  name: "volume-attachment",
  summary: "A volume's attachment to one instance",
  testedOn: "moto",
  read: readLinks(VOLUMES, attachmentsOf),
  leaked: async (context) =>
    withEvidence(
      await attachmentsOf(await where(VOLUMES, context, "status", ["in-use"]), context),
      ({ status, raw }) => {
        if (status === "busy") return `its detach is busy: ${raw.InstanceId} still has the volume mounted`;
        return raw.instance?.State?.Name === "terminated" ? `its instance ${raw.InstanceId} is terminated` : undefined;
      },
    ),
  goals: {
    deleted: {
      ...byEc2Call("DetachVolume", ({ raw }) => ({ VolumeId: raw.VolumeId, InstanceId: raw.InstanceId }), {
        VolumeId: madeUp("vol"),
        InstanceId: madeUp("i"),
      }),
      observe,
      // AWS says that a forced detach may have to be repeated.
      escalations: [forced("force the detach, losing unflushed writes"), forced("force the detach a second time")],
      typicalMs: 8000,
    },
  },
});
