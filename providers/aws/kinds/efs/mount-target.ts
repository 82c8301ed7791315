import type { SecurityGroup } from "@aws-sdk/client-ec2";
import type { MountTargetDescription } from "@aws-sdk/client-efs";
import type { Address, Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { addressesOf, goesBefore, idsIn, partOf, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { INSTANCES } from "../../compute/instances.ts";
import { whyForeign } from "../../declaring/ec2-kind.ts";
import { awsKind, idsOf } from "../../declaring/kind.ts";
import { groupIdsOf, INTERFACES, madeFor } from "../../network/interfaces.ts";
import { SECURITY_GROUPS } from "../../network/security-groups.ts";
import { admitsNfs } from "../../network/traffic.ts";
import { efs } from "../../services/efs.ts";
import { allFileSystems, mountTargetsBy } from "../../storage/file-systems.ts";

const KEPT_FOR_CLIENTS = "a kept machine keeps the file systems that it may mount";

async function all(context: AwsContext): Promise<MountTargetDescription[]> {
  const mounted = (await allFileSystems(context)).filter(({ NumberOfMountTargets }) => NumberOfMountTargets !== 0);
  return mountTargetsBy(
    "FileSystemId",
    mounted.map(({ FileSystemId }) => FileSystemId),
    context,
  );
}

function ofFileSystem(address: Address, system: Address): Fact[] {
  const message = `${system} keeps its data, but any client that has mounted it through this mount target loses access.`;
  return [
    ...partOf(address, system, {
      when: "before",
      onlyWithOwner: true,
      reason: "a file system cannot be deleted while it has mount targets",
    }),
    { type: "warns", address, code: "breaks-mounts", message, unless: system },
  ];
}

/**
 * Nothing shows who has mounted it, so it waits for every instance of its VPC that the plan deletes. `--cascade` reaches
 * it without anyone having chosen it, and then any of those instances that is kept keeps it.
 */
async function afterMachines(
  targets: readonly Resource<MountTargetDescription>[],
  context: AwsContext,
): Promise<Finding[]> {
  const { cascade } = context.options;
  const vpcIds = targets.map(({ raw }) => raw.VpcId);
  const inVpc = indexBy(await INSTANCES.where("vpc-id", vpcIds, context), ({ VpcId }) => [VpcId]);
  const reason = "a machine that loses a mounted file system hangs, and cannot shut down cleanly";
  return targets.map(({ kind, id, raw }) => {
    const machines = addressesOf(
      context,
      "instance",
      inVpc(raw.VpcId ?? "").map(({ InstanceId }) => InstanceId),
    );
    const self = context.address(kind, id);
    return {
      about: id,
      facts: [...goesBefore(machines, self, reason), ...wants(cascade ? machines : [], self, KEPT_FOR_CLIENTS)],
    };
  });
}

/** An instance in a group that the target's own groups admit by name is very likely a client. */
async function keptByClients(
  targets: readonly Resource<MountTargetDescription>[],
  context: AwsContext,
): Promise<Finding[]> {
  const nicIds = targets.map(({ raw }) => raw.NetworkInterfaceId);
  const own = await INTERFACES.where("network-interface-id", nicIds, context);
  const groups = await SECURITY_GROUPS.where("group-id", own.flatMap(groupIdsOf), context);
  const admitted = ({ IpPermissions = [] }: SecurityGroup): (string | undefined)[] =>
    IpPermissions.filter(admitsNfs).flatMap(({ UserIdGroupPairs = [] }) =>
      UserIdGroupPairs.map(({ GroupId }) => GroupId),
    );
  const inGroup = indexBy(await INTERFACES.where("group-id", groups.flatMap(admitted), context), groupIdsOf);
  const [nicById, groupById] = [
    indexBy(own, ({ NetworkInterfaceId }) => [NetworkInterfaceId]),
    indexBy(groups, ({ GroupId }) => [GroupId]),
  ];
  return targets.map(({ kind, id, raw }) => {
    const groupIds = idsIn(nicById(raw.NetworkInterfaceId ?? "").flatMap(groupIdsOf));
    const nics = idsIn(groupIds.flatMap(groupById).flatMap(admitted)).flatMap(inGroup);
    const clients = addressesOf(
      context,
      "instance",
      nics.map(({ Attachment }) => Attachment?.InstanceId),
    );
    const needs = [context.address(kind, id), ...addressesOf(context, "security-group", groupIds)];
    return { about: id, facts: wants(clients, needs, KEPT_FOR_CLIENTS) };
  });
}

export const mountTarget = awsKind<MountTargetDescription, MountTargetDescription>(
  efs,
  {
    id: ({ MountTargetId = "" }) => MountTargetId,
    all,
    byIds: (refs, context) => mountTargetsBy("MountTargetId", idsOf(refs), context),
  },
  {
    name: "mount-target",
    summary: "An EFS mount target. Its file system stays",
    testedOn: "moto",
    ifUnlisted: "warn",
    prefixes: ["fsmt"],
    terraform: ["aws_efs_mount_target"],
    gone: ({ LifeCycleState }) => LifeCycleState === "deleted",
    describe: (raw, self, context) => ({
      status: raw.LifeCycleState,
      foreignBecause: whyForeign(raw, context),
      facts: madeFor(self, addressesOf(context, "network-interface", raw.NetworkInterfaceId)),
    }),
    refs: {
      "file-system": {
        ids: ({ FileSystemId }) => FileSystemId,
        facts: ofFileSystem,
        search: (systems, context) => mountTargetsBy("FileSystemId", idsOf(systems), context),
        ifUnlisted: "gap",
      },
      subnet: {
        ids: ({ SubnetId }) => SubnetId,
        facts: (self, subnet) =>
          partOf(self, subnet, {
            when: "before",
            onlyWithOwner: true,
            reason: "a subnet cannot be deleted while a mount target is in it",
          }),
      },
    },
    inspect: async (targets, context) =>
      (await Promise.all([afterMachines(targets, context), keptByClients(targets, context)])).flat(),
    busy: ["creating", "updating", "deleting"],
    delete: { ...efs.action("DeleteMountTarget").goal(({ id }) => ({ MountTargetId: id })), typicalMs: 60_000 },
  },
);
