import type { Instance, NetworkInterface } from "@aws-sdk/client-ec2";
import type { Role } from "@aws-sdk/client-iam";
import {
  type Address,
  deleted,
  type Fact,
  type Finding,
  type Observation,
  type Resource,
} from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import {
  addressesOf,
  type Describe,
  findings,
  goesBefore,
  moving,
  partOf,
  REACHED,
  READY,
  uses,
  wants,
} from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { allFunctions } from "../../compute/functions.ts";
import { hasTerminated } from "../../compute/instances.ts";
import { byId, ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { iamNameIn } from "../../identity/runs-as.ts";
import { trustsService } from "../../identity/trust.ts";
import { endsWith } from "../../network/addresses.ts";
import { describedOwner, TRUNK_TAG, trunkIdOf } from "../../network/interface-holders.ts";
import {
  groupIdsOf,
  type HeldInterface,
  INTERFACES,
  interfacesIn,
  madeFor,
  placesOf,
  withHolders,
} from "../../network/interfaces.ts";
import { heldFor } from "../../network/tenant-interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

type Interface = Resource<HeldInterface>;
type Describer = Describe<NetworkInterface, HeldInterface>;

/** A pod's interface goes with the node that carries it, and cannot be taken from one that stays. */
function branchFacts(trunkId: string, part: Address, owner: Address, context: AwsContext): Fact[] {
  const reason = "a pod's interface is in use until its node has terminated";
  const remedy = `Delete the interface's pod, or name ${owner} as a target too if you mean to delete the node.`;
  return [
    ...partOf(part, owner, { when: "after", reason }),
    { type: "blocks", address: part, heldBy: owner, unlessHolderGoes: true, code: "cannot-detach", reason, remedy },
    ...goesBefore(
      part,
      context.address("network-interface", trunkId),
      "a trunk interface cannot be deleted while it carries a branch interface",
    ),
  ];
}

// No check comes between the plan and the end of an appliance's interface, so one list of addresses is not enough.
function ownAssociations(nic: NetworkInterface, self: Address, context: AwsContext): Fact[] {
  const ids = [nic, ...(nic.PrivateIpAddresses ?? [])].map(({ Association }) => Association?.AssociationId);
  return addressesOf(context, "address-association", ids).flatMap((link) => endsWith(link, self));
}

function factsOf(nic: HeldInterface, self: Address, context: AwsContext): Fact[] {
  const { holder } = nic;
  const needs = [
    ...addressesOf(context, "subnet", nic.SubnetId),
    ...addressesOf(context, "security-group", groupIdsOf(nic)),
  ];
  const reason = "a subnet or security group cannot be deleted while an interface is in it";
  if (holder.type === "nobody") return uses(self, needs, reason);
  if (holder.type === "service") {
    return [
      { type: "blocks", address: self, ...holder.hold },
      ...needs.map((address): Fact => ({ type: "blocks", address, heldBy: self, ...holder.hold })),
    ];
  }
  const trunkId = trunkIdOf(nic);
  // Its holder is the one to name as a blocker, or to take with `--cascade`.
  return [
    ...uses(
      holder.type === "tenants" ? holder.addresses : holder.address,
      needs,
      `a subnet or security group cannot be deleted while the ENI ${nic.NetworkInterfaceId} is in it`,
    ),
    ...goesBefore(self, needs, reason),
    ...wants(self, needs, "a kept interface needs its subnet and groups"),
    ...(holder.type === "tenants" ? heldFor(holder.addresses, self) : []),
    ...(holder.type === "instance" && trunkId ? branchFacts(trunkId, self, holder.address, context) : []),
    ...(holder.type === "appliance" ? [...madeFor(holder.address, self), ...ownAssociations(nic, self, context)] : []),
  ];
}

/** The interfaces that a deleted balancer, gateway, endpoint, function or database has left, and that AWS has yet to remove. */
async function lingering(nics: readonly Interface[], context: AwsContext): Promise<Set<string>> {
  const owned = nics.flatMap(({ id, raw: { holder } }) => (holder.type === "appliance" ? [{ id, ...holder }] : []));
  const owners = owned.length > 0 ? await context.lookup(owned.map(({ address }) => address)) : [];
  const vacated = nics.filter(({ raw: { holder } }) => holder.type === "tenants" && holder.addresses.length === 0);
  return new Set([...vacated, ...owned.filter((_, index) => owners[index]?.state === "absent")].map(({ id }) => id));
}

// Said on a search, and not by the interface itself: a subnet that stays has no claim on what a dead machine left in it.
async function inPlaces(places: readonly Resource[], context: AwsContext, describe: Describer): Promise<Finding[]> {
  const nics = await describe(await interfacesIn(places, context));
  const leftovers = await lingering(nics, context);
  const inside = indexBy(nics, ({ raw }) => placesOf(raw));
  return places.map(({ kind, id }) => {
    const facts = inside(id).flatMap((nic) => {
      const [part, owner] = [context.address(nic.kind, nic.id), context.address(kind, id)];
      if (leftovers.has(nic.id))
        return partOf(part, owner, { when: "before", volatile: true, reason: "AWS has yet to remove this interface" });
      const isOwned = kind === "subnet" && nic.raw.holder.type === "nobody";
      return isOwned
        ? partOf(part, owner, { when: "before", reason: "a subnet cannot be deleted while an interface is in it" })
        : [];
    });
    return { about: id, resources: inside(id), facts };
  });
}

async function branchesOf(
  instances: readonly Resource<Instance>[],
  context: AwsContext,
  describe: Describer,
): Promise<Finding[]> {
  const trunksOf = ({ raw: { NetworkInterfaces = [] } }: Resource<Instance>): string[] =>
    NetworkInterfaces.flatMap((nic) => (nic.InterfaceType === "trunk" && nic.NetworkInterfaceId) || []);
  const branches = await describe(await INTERFACES.where(`tag:${TRUNK_TAG}`, instances.flatMap(trunksOf), context));
  const onTrunk = indexBy(branches, ({ raw }) => [trunkIdOf(raw)]);
  return instances.flatMap((instance) =>
    trunksOf(instance).map((trunkId) => {
      const owner = context.address(instance.kind, instance.id);
      // A branch knows its instance only through two more lists, and either may have left something out.
      const strays = onTrunk(trunkId).filter(({ raw }) => raw.holder.type === "nobody");
      const facts = strays.flatMap(({ kind, id }) => branchFacts(trunkId, context.address(kind, id), owner, context));
      return { about: instance.id, resources: onTrunk(trunkId), facts };
    }),
  );
}

/** For an owner whose record does not list its interfaces. Their description is these words and its id. */
function describedAs(words: string) {
  return async (owners: readonly Resource[], context: AwsContext, describe: Describer): Promise<Finding[]> => {
    const descriptions = owners.map(({ id }) => `${words} ${id}`);
    const nics = await describe(await INTERFACES.where("description", descriptions, context));
    const described = indexBy(nics, ({ raw }) => (raw.holder.type === "appliance" ? [raw.Description] : []));
    return findings(owners, (id) => described(`${words} ${id}`));
  };
}

/**
 * Lambda removes a deleted function's interfaces as that function's role, and nothing says any more which role that was.
 * So one that no function here runs as waits for them all. One that turns `available` meanwhile is still stated.
 */
async function leftByFunctions(
  roles: readonly Resource<Role>[],
  context: AwsContext,
  describe: Describer,
): Promise<Finding[]> {
  const trusting = roles.filter(({ raw }) => trustsService(raw, "lambda"));
  const nics = await describe(await INTERFACES.where("interface-type", trusting.length > 0 ? "lambda" : [], context));
  const isVacated = ({ raw: { holder } }: Interface): boolean =>
    holder.type === "tenants" ? holder.addresses.length === 0 : holder.type === "nobody" && context.phase !== "plan";
  const vacated = nics.filter(isVacated);
  const functions = vacated.length > 0 ? await allFunctions(context) : [];
  const inUse = new Set(functions.flatMap(({ versions }) => versions.map(({ Role = "" }) => iamNameIn(Role))));
  const reason = "Lambda may need the role to remove this interface of a deleted function";
  return trusting
    .filter(({ id }) => !inUse.has(id))
    .map(({ kind, id }) => ({
      about: id,
      facts: vacated.map((nic): Fact => {
        const [step, first] = [deleted(context.address(kind, id)), deleted(context.address(nic.kind, nic.id))];
        return { type: "requires", step, first, optional: true, reason };
      }),
    }));
}

function observe({ status, raw: { Attachment: own, holder } }: Interface): Observation {
  if (status === "available") return READY;
  if (holder.type === "service") return { state: "held", hold: holder.hold };
  if (holder.type === "appliance") return moving(`AWS has yet to remove this interface of ${holder.address}`);
  if (holder.type === "tenants") return moving("its service has yet to remove it, which can take Lambda 35 minutes");
  const isLeaving = own?.Status === "detaching" || own?.DeleteOnTermination;
  return isLeaving || status === "detaching" ? moving("leaving its instance") : READY;
}

const listing = { ...INTERFACES, complete: withHolders };

export const networkInterface = ec2Kind<NetworkInterface, HeldInterface>(listing, {
  name: "network-interface",
  summary: "An elastic network interface. If AWS manages it, teardown waits for AWS to remove it",
  testedOn: "moto",
  ifUnlisted: "fail",
  terraform: ["aws_network_interface"],
  mark,
  describe: (nic, self, context) => ({ status: nic.Status, facts: factsOf(nic, self, context) }),
  foundFrom: {
    subnet: inPlaces,
    "security-group": inPlaces,
    instance: branchesOf,
    "iam-role": leftByFunctions,
    "load-balancer": describedAs("ELB"),
    "classic-load-balancer": describedAs("ELB"),
    "eks-cluster": describedAs("Amazon EKS"),
    "transit-gateway-attachment": describedAs("Network Interface for Transit Gateway Attachment"),
  },
  suspects: (context) => INTERFACES.where("status", ["available", "in-use"], context),
  trouble({ status, raw }, context) {
    if (hasTerminated(raw.instance))
      return { trouble: "broken", evidence: `its instance ${raw.instance?.InstanceId} is terminated` };
    const isLoose = status === "available" && raw.holder.type !== "service" && !describedOwner(raw, context);
    return isLoose && { trouble: "idle", evidence: "it is not attached to anything" };
  },
  delete: {
    ...byId(ec2.action("DeleteNetworkInterface"), "NetworkInterfaceId", "eni"),
    observe,
    typicalMs: 1000,
    // A balancer's interfaces linger for about five minutes, and a function's for up to 35.
    patienceMs: 45 * 60_000,
  },
  goals: {
    preserved: {
      ...ec2.action("ModifyNetworkInterfaceAttribute", "KeepAndUnlock").goal<HeldInterface>(
        ({ id, raw }) => ({
          NetworkInterfaceId: id,
          Attachment: { AttachmentId: raw.Attachment?.AttachmentId, DeleteOnTermination: false },
        }),
        {
          NetworkInterfaceId: madeUp("eni"),
          Attachment: { AttachmentId: madeUp("eni-attach"), DeleteOnTermination: false },
        },
      ),
      observe: ({ raw }) => (raw.Attachment?.DeleteOnTermination ? READY : REACHED),
    },
  },
});
