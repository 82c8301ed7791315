// All that holds a Machine or a NodeClaim, or goes with it.
import { type Address, deleted, type Fact, type Finding, type Lookup } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { lookUp } from "../../common/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace } from "../objects/resource-types.ts";
import { idOf, isDeleting, type Node } from "../objects/shapes.ts";
import { inspectDependents } from "../ownership/dependents.ts";
import type { Member } from "../ownership/members.ts";
import { majorityOf, quorumBlocker } from "./control-plane.ts";
import { instanceOfMachine, type MachineObject, machineObjectId, providerIdOf } from "./machine-objects.ts";
import { instanceFacts, NODES_BY_MACHINE } from "./machine-records.ts";
import { controlPlaneMarkOf, isPaused, type Machine } from "./machine-traits.ts";
import { mostAtOnce, RANKS } from "./turns.ts";

const addressOf = (machine: Machine, context: KubernetesContext): Address =>
  context.address("machine", machineObjectId(machine));

function replacementFacts({ machine, type }: MachineObject, context: KubernetesContext): Fact[] {
  const { namespace, ownerReferences = [] } = machine.metadata;
  const owner = ownerReferences.find(({ kind }) => /(MachineSet|ControlPlane|Pool)$/.test(kind));
  if (!owner) return [];
  const group = owner.apiVersion?.split("/")[0] ?? type.group;
  const ownerId = idOf({ metadata: { name: owner.name, namespace } });
  const outcome = namespace
    ? `will replace ${machineObjectId(machine)}. To shrink the pool, lower its number of replicas instead`
    : "will launch another machine if pods need the room";
  return [
    {
      type: "warns",
      address: addressOf(machine, context),
      code: "will-be-replaced",
      message: `the ${owner.kind} ${owner.name} ${outcome}`,
      unless: context.address("object", `${owner.kind.toLowerCase()}s.${group}/${ownerId}`),
    },
  ];
}

function guardFacts(machine: Machine, address: Address): Fact[] {
  const mark = controlPlaneMarkOf(machine);
  const facts: Fact[] = mark ? [{ type: "lock", address, reason: `it is a control-plane Machine, since ${mark}` }] : [];
  if (!isPaused(machine)) return facts;
  const reason = "it or its Cluster is paused, so its controller would not delete its instance";
  const remedy = "end the pause, or let clusterctl move finish, and run the same command again";
  return [...facts, { type: "blocks", address, code: "machine-paused", reason, remedy }];
}

/** Our own drain comes first, so that the node's budgets, locks and local volumes are all in the plan. */
function nodeFacts(machine: Machine, node: Node, context: KubernetesContext): Fact[] {
  const [owner, part] = [addressOf(machine, context), context.address("node", idOf(node))];
  const reason = "its controller deletes the Node with it";
  const first = { address: part, goal: "drained" };
  return [
    { type: "part", part, owner, when: "after", implicit: true, volatile: isDeleting(machine), reason },
    { type: "order", step: deleted(owner), first, reason: "its pods must be evicted and its volumes detached first" },
  ];
}

function clusterOf({ metadata: { namespace, labels = {} } }: Machine): string {
  return `${namespace}/${labels["cluster.x-k8s.io/cluster-name"] ?? ""}`;
}

/** The Machines of another cluster take the turns that their nodes would. `peers` are all of that cluster's. */
function remoteFacts(peers: readonly Machine[], context: KubernetesContext): (machine: Machine) => Fact[] {
  const addresses = (machines: readonly Machine[]): Address[] => machines.map((each) => addressOf(each, context));
  const underWay = addresses(peers.filter(isDeleting));
  return (machine) => {
    const address = addressOf(machine, context);
    const alone = controlPlaneMarkOf(machine) !== undefined;
    const turn: Fact = {
      type: "turns",
      address,
      queue: `machines of ${clusterOf(machine)}`,
      outOf: peers.length,
      atOnce: mostAtOnce(context.options, peers.length),
      underWay,
      rank: isDeleting(machine) ? RANKS.underWay : alone ? RANKS.controlPlane : RANKS.live,
      alone,
      steps: [],
      last: deleted(address),
    };
    if (isDeleting(machine)) return [turn];
    const message = `its node ${machine.status?.nodeRef?.name} is not in this cluster, so its controller drains it, and its pods and local volumes are not in this plan`;
    const facts: Fact[] = [turn, { type: "warns", address, code: "node-elsewhere", message }];
    if (!alone) return facts;
    const members = peers.filter(controlPlaneMarkOf);
    const healthy = members.filter((each) => each.status?.phase === "Running" && !isDeleting(each));
    const quorum = { of: addresses(healthy), needs: majorityOf(members), unlessAllGo: addresses(peers) };
    return [...facts, quorumBlocker(address, quorum, `its ${members.length} control-plane Machines`)];
  };
}

async function inspectRemote(remote: readonly MachineObject[], context: KubernetesContext): Promise<Finding[]> {
  const inspectCluster = async (same: MachineObject[]): Promise<Finding[]> => {
    const [{ machine: sample, type }] = same as [MachineObject];
    const { namespace = "" } = sample.metadata;
    const neighbours = (await context.client.find(context, byNamespace(type), [namespace])).get(namespace) ?? [];
    const factsOf = remoteFacts(
      neighbours.filter((each) => clusterOf(each) === clusterOf(sample)),
      context,
    );
    return same.map(({ machine }) => ({ about: machineObjectId(machine), facts: factsOf(machine) }));
  };
  const clusters = groupBy(remote, ({ machine, type }) => `${type.group} ${clusterOf(machine)}`);
  return (await Promise.all([...clusters.values()].map(inspectCluster))).flat();
}

export async function inspectMachineObjects(
  objects: readonly MachineObject[],
  context: KubernetesContext,
): Promise<Finding[]> {
  const owners = objects.map(({ machine }) => ({
    id: machineObjectId(machine),
    address: addressOf(machine, context),
    object: machine,
    accountsFor: ({ kind }: Member) => kind === "node",
  }));
  const [instances, nodes, owned] = await Promise.all([
    lookUp(
      context,
      objects.map(({ machine }) => instanceOfMachine(context, machine)),
    ),
    context.client.find(
      context,
      NODES_BY_MACHINE,
      objects.flatMap(({ machine }) => providerIdOf(machine) ?? []),
    ),
    inspectDependents(owners, context),
  ]);
  const nodesOf = (machine: Machine): Node[] => nodes.get(providerIdOf(machine) ?? "") ?? [];
  const inspectOne = async (object: MachineObject): Promise<Finding> => {
    const { machine } = object;
    const address = addressOf(machine, context);
    const instance: Lookup | undefined = instances.get(instanceOfMachine(context, machine) ?? "");
    const facts = [
      ...(isDeleting(machine) ? [] : guardFacts(machine, address)),
      ...nodesOf(machine).flatMap((node) => nodeFacts(machine, node, context)),
      ...(await instanceFacts(context, { address, object: machine }, instance, nodesOf(machine))),
      ...replacementFacts(object, context),
    ];
    if (!instance && providerIdOf(machine)) {
      const message =
        "its controller will delete its instance, but teardown cannot read that cloud to confirm the deletion";
      facts.push({ type: "warns", address, code: "machine-not-found", message });
    }
    return { about: machineObjectId(machine), facts };
  };
  const remote = objects.filter(({ machine }) => machine.status?.nodeRef && nodesOf(machine).length === 0);
  return [...(await Promise.all(objects.map(inspectOne))), ...(await inspectRemote(remote, context)), ...owned];
}
