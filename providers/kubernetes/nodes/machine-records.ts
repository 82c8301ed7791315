// Machines and NodeClaims, whose controllers delete an instance and its Node with them.
import { applyCommand, deleted, type Fact, type Finding, type Lookup } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { qualifiedName } from "../api/paths.ts";
import { unreadFacts, whyNotFound } from "../cloud/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type Index, NODES, typeOf } from "../objects/resource-types.ts";
import { idOf, isDeleting, isReady, type Node } from "../objects/shapes.ts";
import type { Inspector, Member } from "../ownership/members.ts";
import { unlessUnseen } from "../ownership/unseen.ts";
import { isReporting } from "./health.ts";
import { fencesByCloud } from "./machine-fate.ts";
import { instanceOfMachine, providerIdOf } from "./machine-objects.ts";
import type { Machine } from "./machine-traits.ts";

export const NODES_BY_MACHINE: Index<Node> = {
  name: "providerID",
  type: NODES,
  keysOf: ({ spec }) => (spec?.providerID ? [spec.providerID] : []),
};

/** Only a plan that holds the Node shows its pods and local volumes, and whether any of them is protected. */
function nodeFacts({ address }: Member, node: Node, context: KubernetesContext): Fact[] {
  const heldBy = context.address("node", idOf(node));
  const reason = `its controller deletes the node ${idOf(node)} with it, and all that is on that node`;
  const remedy = `name ${heldBy} too, or first run ${applyCommand(heldBy, "--include", "machines")}`;
  return [
    { type: "blocks", address, heldBy, unlessHolderGoes: true, code: "takes-node", reason, remedy },
    { type: "order", step: deleted(address), first: { address: heldBy, goal: "drained" }, reason },
  ];
}

function takesAlong(instance: Lookup | undefined): string {
  return `its controller deletes ${instance?.address ?? "its machine"} with it`;
}

/** An infrastructure machine needs no consent beyond that for the Machine that owns it. */
function consentFacts({ address, object }: Member, instance: Lookup | undefined, context: KubernetesContext): Fact[] {
  if (context.options.include.includes("machines")) return [];
  const { namespace, ownerReferences } = object.metadata;
  const owner = ownerReferences?.find(({ kind }) => kind === "Machine");
  const heldBy = owner && context.address("machine", `${namespace}/${owner.name}`);
  const [reason, remedy] = [takesAlong(instance), "add --include machines"];
  return [{ type: "blocks", address, heldBy, unlessHolderGoes: true, code: "takes-machine", reason, remedy }];
}

/** The instance that the controller of this object deletes. `nodes` are those on that instance. */
export async function instanceFacts(
  context: KubernetesContext,
  { address, object }: Pick<Member, "address" | "object">,
  instance: Lookup | undefined,
  nodes: readonly Node[],
): Promise<Fact[]> {
  if (!instance) return [];
  const reason = takesAlong(instance);
  if (instance.state !== "found") {
    const message = `${reason}; that cannot be confirmed, since ${whyNotFound(instance)}`;
    const unread = await unreadFacts(context, address, instance, isDeleting(object));
    return [...unread, { type: "warns", address, code: "machine-not-found", message }];
  }
  // A dead node's instance that cannot be stopped is fenced by its end, which then comes before the drain.
  const isDead = (node: Node): boolean => (context.options.force ? !isReady(node) : !isReporting(node));
  const endsFirst = instance.resource.cannotBeStopped && fencesByCloud(context.options) && nodes.some(isDead);
  const when = endsFirst ? "before" : "after";
  // Once its deletion has begun, no call of ours can lose what a plan did not know of.
  const volatile = isDeleting(object);
  return [{ type: "part", part: instance.address, owner: address, when, implicit: true, volatile, reason }];
}

export const inspectMachines: Inspector = (members, context, resource) =>
  unlessUnseen(members, qualifiedName(resource), "whether a machine would be deleted with it", async () => {
    // Without a finalizer, no controller is there to delete the instance.
    const managed = members.filter(({ object }) => object.metadata.finalizers?.length);
    const records = await context.client.get(
      context,
      typeOf<Machine>(resource, members),
      managed.map(({ object }) => idOf(object)),
    );
    const machineOf = ({ object }: Member): Machine => records.get(idOf(object)) ?? object;
    const [instances, nodes] = await Promise.all([
      lookUp(
        context,
        managed.map((member) => instanceOfMachine(context, machineOf(member))),
      ),
      context.client.find(
        context,
        NODES_BY_MACHINE,
        managed.flatMap((member) => providerIdOf(machineOf(member)) ?? []),
      ),
    ]);
    const inspectOne = async (member: Member): Promise<Finding> => {
      const instance = instances.get(instanceOfMachine(context, machineOf(member)) ?? "");
      const ownNodes = nodes.get(providerIdOf(machineOf(member)) ?? "") ?? [];
      const facts = await instanceFacts(context, member, instance, ownNodes);
      if (isDeleting(member.object)) return { about: member.id, facts };
      const blockers = ownNodes.flatMap((node) => nodeFacts(member, node, context));
      return { about: member.id, facts: [...blockers, ...consentFacts(member, instance, context), ...facts] };
    };
    return Promise.all(managed.map(inspectOne));
  });
