import { type Case, outcome, where } from "./account.ts";

export const machineCases: Case[] = [
  {
    name: "an instance shuts down, then stays visible as terminated, and terminating it again is no error",
    async run(account) {
      const { id } = await account.instance();
      const { TerminatingInstances } = await account.ec2.terminateInstances({ InstanceIds: [id] });
      const next = await account.instanceState(id);
      await account.settle();
      const again = await outcome(account.ec2.terminateInstances({ InstanceIds: [id] }));
      return {
        answer: TerminatingInstances![0]!.CurrentState!.Name,
        next,
        again,
        last: await account.instanceState(id),
      };
    },
    aws: { answer: "shutting-down", next: "shutting-down", again: "ok", last: "terminated" },
    motoLenient: { next: "terminated" },
  },
  {
    name: "termination deletes what was made at launch and releases the rest",
    async run(account) {
      const { id, subnet, root, primary } = await account.instance();
      const [data, second, AllocationId] = [
        await account.volume(id),
        await account.networkInterface(subnet),
        await account.address(),
      ];
      await account.ec2.attachNetworkInterface({ NetworkInterfaceId: second, InstanceId: id, DeviceIndex: 1 });
      await account.ec2.associateAddress({ AllocationId, NetworkInterfaceId: primary });
      await account.ec2.terminateInstances({ InstanceIds: [id] });
      await account.settle();
      const { Addresses } = await account.ec2.describeAddresses({ AllocationIds: [AllocationId] });
      return {
        root: await account.volumeState(root),
        data: await account.volumeState(data),
        primary: await account.interfaceState(primary),
        second: await account.interfaceState(second),
        associated: Boolean(Addresses![0]!.AssociationId),
      };
    },
    aws: { root: "absent", data: "available", primary: "absent", second: "available", associated: false },
    motoDiffers: { primary: "in-use", second: "in-use", associated: true },
  },
  {
    name: "delete-on-termination reads the same everywhere, and clearing it saves the volume",
    async run(account) {
      const { id, root } = await account.instance();
      const seen = await account.readInstance(id);
      const [mapping] = seen.BlockDeviceMappings!;
      const { Volumes } = await account.ec2.describeVolumes({ VolumeIds: [root] });
      const BlockDeviceMappings = [{ DeviceName: mapping!.DeviceName, Ebs: { DeleteOnTermination: false } }];
      await account.ec2.modifyInstanceAttribute({ InstanceId: id, BlockDeviceMappings });
      account.later(() => account.ec2.deleteVolume({ VolumeId: root }));
      await account.ec2.terminateInstances({ InstanceIds: [id] });
      await account.settle();
      return {
        onInstance: mapping!.Ebs!.DeleteOnTermination,
        onVolume: Volumes![0]!.Attachments![0]!.DeleteOnTermination,
        onInterface: seen.NetworkInterfaces![0]!.Attachment!.DeleteOnTermination,
        root: await account.volumeState(root),
      };
    },
    aws: { onInstance: true, onVolume: true, onInterface: true, root: "available" },
    motoDiffers: { onVolume: false, onInterface: false },
  },
  {
    name: "one unknown id fails a batch, and nothing is terminated",
    async run(account) {
      const { id } = await account.instance();
      const call = await outcome(account.ec2.terminateInstances({ InstanceIds: [id, "i-0123456789abcdef0"] }));
      return { call, state: await account.instanceState(id) };
    },
    aws: { call: "InvalidInstanceID.NotFound", state: "running" },
  },
  {
    name: "a protected instance fails a batch, yet shields only its own zone",
    async run(account) {
      const vpc = await account.vpc();
      const near = await account.instance(await account.subnet(vpc, "a"));
      const locked = await account.instance(near.subnet);
      const far = await account.instance(await account.subnet(vpc, "b"));
      await account.protect(locked.id);
      const flag = await account.ec2.describeInstanceAttribute({
        InstanceId: locked.id,
        Attribute: "disableApiTermination",
      });
      const call = await outcome(account.ec2.terminateInstances({ InstanceIds: [near.id, locked.id, far.id] }));
      await account.settle();
      return {
        flag: flag.DisableApiTermination!.Value,
        call,
        near: await account.instanceState(near.id),
        locked: await account.instanceState(locked.id),
        far: await account.instanceState(far.id),
      };
    },
    aws: { flag: true, call: "OperationNotPermitted", near: "running", locked: "running", far: "terminated" },
    motoDiffers: { near: "terminated", far: "running" },
  },
  {
    name: "a primary interface can be neither detached nor deleted",
    async run(account) {
      const { primary, primaryAttachment } = await account.instance();
      return {
        detach: await outcome(account.ec2.detachNetworkInterface({ AttachmentId: primaryAttachment })),
        delete: await outcome(account.ec2.deleteNetworkInterface({ NetworkInterfaceId: primary })),
      };
    },
    aws: { detach: "OperationNotPermitted", delete: "InvalidParameterValue" },
    motoLenient: { delete: "ok" },
  },
  {
    name: "a second interface takes time to detach, and then its attachment is unknown",
    async run(account) {
      const { id, subnet } = await account.instance();
      const NetworkInterfaceId = await account.networkInterface(subnet);
      const { AttachmentId } = await account.ec2.attachNetworkInterface({
        NetworkInterfaceId,
        InstanceId: id,
        DeviceIndex: 1,
      });
      await account.ec2.detachNetworkInterface({ AttachmentId });
      const next = await account.interfaceState(NetworkInterfaceId);
      await account.settle();
      return {
        next,
        again: await outcome(account.ec2.detachNetworkInterface({ AttachmentId })),
        delete: await outcome(account.ec2.deleteNetworkInterface({ NetworkInterfaceId })),
      };
    },
    aws: { next: "in-use", again: "InvalidAttachmentID.NotFound", delete: "ok" },
    motoLenient: { next: "available" },
  },
  {
    name: "a root volume leaves only a stopped instance",
    async run(account) {
      const [running, stopped] = [await account.instance(), await account.instance()];
      await account.ec2.stopInstances({ InstanceIds: [stopped.id] });
      await account.settle();
      const detach = ({ id, root }: typeof running) => {
        account.later(() => account.ec2.deleteVolume({ VolumeId: root }));
        return outcome(account.ec2.detachVolume({ VolumeId: root, InstanceId: id }));
      };
      return { running: await detach(running), stopped: await detach(stopped) };
    },
    aws: { running: "IncorrectState", stopped: "ok" },
    motoLenient: { running: "ok" },
  },
  {
    name: "a volume is detached and then deleted, and each takes time",
    async run(account) {
      const { id: InstanceId } = await account.instance();
      const VolumeId = await account.volume(InstanceId);
      const early = await outcome(account.ec2.deleteVolume({ VolumeId }));
      await account.ec2.detachVolume({ VolumeId, InstanceId });
      const detaching = await account.volumeState(VolumeId);
      await account.settle();
      const again = await outcome(account.ec2.detachVolume({ VolumeId, InstanceId }));
      await account.ec2.deleteVolume({ VolumeId });
      const deleting = await account.volumeState(VolumeId);
      await account.settle();
      return { early, detaching, again, deleting, last: await outcome(account.ec2.deleteVolume({ VolumeId })) };
    },
    aws: {
      early: "VolumeInUse",
      detaching: "in-use",
      again: "IncorrectState",
      deleting: "deleting",
      last: "InvalidVolume.NotFound",
    },
    motoLenient: { detaching: "available", deleting: "absent" },
    motoDiffers: { again: "InvalidAttachment.NotFound" },
  },
  {
    name: "an ordinary volume takes one attachment",
    async run(account) {
      const first = await account.instance();
      const { id: InstanceId } = await account.instance(first.subnet);
      const VolumeId = await account.volume(first.id);
      account.later(() => account.ec2.detachVolume({ VolumeId, InstanceId }));
      return { second: await outcome(account.ec2.attachVolume({ VolumeId, InstanceId, Device: "/dev/sdg" })) };
    },
    aws: { second: "VolumeInUse" },
    motoLenient: { second: "ok" },
  },
  {
    name: "an image holds its snapshot until it is deregistered",
    async run(account) {
      const { ec2 } = account;
      const { ImageId } = await ec2.createImage({ InstanceId: (await account.instance()).id, Name: account.name });
      const { Images } = await ec2.describeImages({ ImageIds: [ImageId!] });
      const { SnapshotId } = Images![0]!.BlockDeviceMappings![0]!.Ebs!;
      const found = await outcome(ec2.describeImages(where("block-device-mapping.snapshot-id", SnapshotId!)));
      const early = await outcome(ec2.deleteSnapshot({ SnapshotId }));
      await ec2.deregisterImage({ ImageId });
      return {
        found,
        early,
        after: await outcome(ec2.deleteSnapshot({ SnapshotId })),
        again: await outcome(ec2.deleteSnapshot({ SnapshotId })),
      };
    },
    aws: { found: "ok", early: "InvalidSnapshot.InUse", after: "ok", again: "InvalidSnapshot.NotFound" },
    motoDiffers: { found: "HTTP 500" },
  },
  {
    name: "an address is disassociated before it is released",
    async run(account) {
      const { ec2 } = account;
      const subnet = await account.subnet();
      const associated = async () => {
        const [NetworkInterfaceId, AllocationId] = [await account.networkInterface(subnet), await account.address()];
        return {
          AllocationId,
          AssociationId: (await ec2.associateAddress({ AllocationId, NetworkInterfaceId })).AssociationId,
        };
      };
      const early = await outcome(ec2.releaseAddress({ AllocationId: (await associated()).AllocationId }));
      const { AllocationId, AssociationId } = await associated();
      await ec2.disassociateAddress({ AssociationId });
      return {
        early,
        again: await outcome(ec2.disassociateAddress({ AssociationId })),
        release: await outcome(ec2.releaseAddress({ AllocationId })),
      };
    },
    aws: { early: "InvalidIPAddress.InUse", again: "InvalidAssociationID.NotFound", release: "ok" },
    motoLenient: { early: "ok" },
  },
];
