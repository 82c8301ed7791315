import type { Instance, NetworkInterface } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Finding, type Observation, type Resource } from "../../../src/model/index.ts";
import { hasTerminated } from "../attachments.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, findings, goesBefore, madeFor, together, uses, wants } from "../facts.ts";
import { byEc2Call, byIdCall, madeUp, moving, REACHED, READY } from "../goals.ts";
import { describedOwner, type Holder, holderOf, TRUNK_TAG, trunkIdOf } from "../interface-holders.ts";
import { ADDRESSES, INSTANCES, INTERFACES } from "../listings.ts";
import { byId, where } from "../query.ts";
import { basics, ec2Records, idle, idsOf, indexBy, mark, withEvidence } from "../records.ts";
import { associationsOf, endsWith } from "./address-association.ts";
import { toInterfaceAttachment } from "./network-interface-attachment.ts";
import { routesInVpcs } from "./route.ts";

export interface Interface {
  readonly nic: NetworkInterface;
  readonly instance: Instance | undefined;
  readonly holder: Holder;
}

export function groupIdsOf({ Groups = [] }: NetworkInterface): (string | undefined)[] {
  return Groups.map(({ GroupId }) => GroupId);
}

// No check comes between the plan and the end of an appliance's interface, so one list of addresses is not enough.
function ownAssociations(nic: NetworkInterface, self: string, context: AwsContext): Fact[] {
  const ids = [nic, ...(nic.PrivateIpAddresses ?? [])].map(({ Association }) => Association?.AssociationId);
  return addressesOf(context, "address-association", ids).map((link) => endsWith(link, self));
}

function factsOf({ nic, holder }: Interface, self: string, context: AwsContext): Fact[] {
  const needs = [
    ...addressesOf(context, "subnet", [nic.SubnetId]),
    ...addressesOf(context, "security-group", groupIdsOf(nic)),
  ];
  const reason = "a subnet or security group cannot go while an interface is in it";
  if (holder.type === "nobody") return uses(self, needs, reason);
  if (holder.type === "service") {
    return [
      { type: "blocks", address: self, ...holder.hold },
      ...needs.map((address): Fact => ({ type: "blocks", address, heldBy: self, ...holder.hold })),
    ];
  }
  const trunkId = holder.type === "instance" ? trunkIdOf(nic) : undefined;
  // Its holder is the one to name as a blocker, or to take with `--cascade`.
  return [
    ...uses(holder.address, needs, `it has interface ${nic.NetworkInterfaceId} there`),
    ...goesBefore(self, needs, reason),
    ...wants(self, needs, "a kept interface needs its subnet and groups"),
    ...(trunkId ? branchFacts(trunkId, self, holder.address, context) : []),
    ...(holder.type === "appliance" ? [madeFor(holder.address, self), ...ownAssociations(nic, self, context)] : []),
  ];
}

/** A pod's interface goes with the node that carries it, and cannot be taken from one that stays. */
function branchFacts(trunkId: string, part: string, owner: string, context: AwsContext): Fact[] {
  const reason = "a pod's interface is in use until its node has terminated";
  const remedy = `delete its pod, or name ${owner} too if the node is meant to go`;
  return [
    { type: "part", part, owner, when: "after", reason },
    { type: "blocks", address: part, heldBy: owner, unlessHolderGoes: true, code: "cannot-detach", reason, remedy },
    ...goesBefore(part, [context.address("network-interface", trunkId)], "a trunk cannot go while it carries another"),
  ];
}

async function toInterfaces(nics: NetworkInterface[], context: AwsContext): Promise<Resource<Interface>[]> {
  const trunks = await byId(INTERFACES, context, nics.map(trunkIdOf));
  const instanceIdOf = (nic: NetworkInterface): string | undefined =>
    (trunks.get(trunkIdOf(nic) ?? "") ?? nic).Attachment?.InstanceId;
  const instances = await byId(INSTANCES, context, nics.map(instanceIdOf));
  return nics.map((nic) => {
    const own = basics("network-interface", nic.NetworkInterfaceId, { ...nic, Tags: nic.TagSet }, context);
    const instance = instances.get(instanceIdOf(nic) ?? "");
    const raw = { nic, instance, holder: holderOf(nic, instance, context) };
    return { ...own, status: nic.Status, facts: factsOf(raw, context.address(own.kind, own.id), context), raw };
  });
}

export async function interfacesWhere(
  filter: string,
  values: readonly (string | undefined)[],
  context: AwsContext,
): Promise<Resource<Interface>[]> {
  return toInterfaces(await where(INTERFACES, context, filter, values), context);
}

export async function branchesOf(instances: readonly Resource<Instance>[], context: AwsContext): Promise<Finding[]> {
  const trunks = instances
    .flatMap(({ raw }) => raw.NetworkInterfaces ?? [])
    .filter(({ InterfaceType }) => InterfaceType === "trunk");
  const branches = await interfacesWhere(
    `tag:${TRUNK_TAG}`,
    trunks.map(({ NetworkInterfaceId }) => NetworkInterfaceId),
    context,
  );
  return findings(
    instances,
    indexBy(branches, ({ raw }) => [raw.instance?.InstanceId]),
  );
}

function attachmentOf({ id, raw: { nic, instance, holder } }: Resource<Interface>, context: AwsContext): Finding {
  const attachments = holder.type === "instance" && nic.Attachment?.InstanceId ? [nic.Attachment] : [];
  return { about: id, resources: attachments.map((one) => toInterfaceAttachment(id, one, instance, context)) };
}

function observe({ status, raw: { nic, holder } }: Resource<Interface>): Observation {
  if (status === "available") return READY;
  if (holder.type === "service") return { state: "held", hold: holder.hold };
  if (holder.type === "appliance") return moving(`AWS is still removing it after ${holder.address}`);
  const isLeaving = nic.Attachment?.Status === "detaching" || nic.Attachment?.DeleteOnTermination;
  return isLeaving || status === "detaching" ? moving("leaving its instance") : READY;
}

export const networkInterface = defineKind<AwsClient, Interface>({
  name: "network-interface",
  summary: "An elastic network interface. One that AWS manages is waited for, never detached",
  testedOn: "moto",
  ...ec2Records(INTERFACES, toInterfaces),
  mark,
  inspect: async (nics, context) => {
    const [addresses, routes] = await Promise.all([
      where(ADDRESSES, context, "network-interface-id", idsOf(nics)),
      routesInVpcs(
        nics.map(({ raw }) => raw.nic.VpcId),
        context,
      ),
    ]);
    return together(
      nics.map((nic) => attachmentOf(nic, context)),
      findings(
        nics,
        indexBy(associationsOf(addresses, context), ({ raw }) => [raw.NetworkInterfaceId]),
      ),
      findings(
        nics,
        indexBy(routes, ({ raw }) => [raw.route.NetworkInterfaceId]),
      ),
    );
  },
  leaked: async (context) => {
    const nics = await interfacesWhere("status", ["available", "in-use"], context);
    return [
      ...withEvidence(nics, ({ raw: { instance } }) =>
        hasTerminated(instance) ? `its instance ${instance?.InstanceId} is terminated` : undefined,
      ),
      ...idle(nics, ({ status, raw }) => {
        const isLoose = status === "available" && raw.holder.type !== "service" && !hasTerminated(raw.instance);
        return isLoose && !describedOwner(raw.nic, context) ? "it is attached to nothing" : undefined;
      }),
    ];
  },
  goals: {
    deleted: {
      ...byIdCall("DeleteNetworkInterface", "NetworkInterfaceId", "eni"),
      observe,
      typicalMs: 1000,
      // A balancer's interfaces linger for about five minutes, and at times much longer.
      patienceMs: 20 * 60_000,
    },
    preserved: {
      ...byEc2Call(
        "ModifyNetworkInterfaceAttribute",
        ({ id, raw }) => ({
          NetworkInterfaceId: id,
          Attachment: { AttachmentId: raw.nic.Attachment?.AttachmentId, DeleteOnTermination: false },
        }),
        {
          NetworkInterfaceId: madeUp("eni"),
          Attachment: { AttachmentId: madeUp("eni-attach"), DeleteOnTermination: false },
        },
      ),
      observe: ({ raw }) => (raw.nic.Attachment?.DeleteOnTermination ? READY : REACHED),
    },
  },
});
