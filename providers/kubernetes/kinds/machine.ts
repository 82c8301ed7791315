import { type Address, defineKind, type Fact, type Hold, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { wants } from "../../kit/index.ts";
import { type Cluster, isValidId, type KubernetesContext } from "../cluster/cluster.ts";
import { requireAccess } from "../cluster/permissions.ts";
import { machinesBeneath } from "../nodes/machine-fate.ts";
import { inspectMachineObjects } from "../nodes/machine-inspection.ts";
import {
  CLAIM_PREFIX,
  instanceOfMachine,
  type MachineObject,
  machineObjectId,
  readMachineObjects,
  servedTypes,
} from "../nodes/machine-objects.ts";
import { machineHoldOf, type Stage, stageOf } from "../nodes/machine-stages.ts";
import { identityOf } from "../objects/identity.ts";
import { LIFT_OWN_LOCK } from "../objects/locks.ts";
import { whyNoSuchObject } from "../objects/names.ts";
import { readersOf, withTombstones } from "../objects/reading.ts";
import { idOf, isDeleting } from "../objects/shapes.ts";
import { diagnoseOverdue, observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";

interface MachineState extends MachineObject {
  readonly stage: Stage;
  readonly hold: Hold | undefined;
}

function describeMachine({ machine, type }: MachineObject, context: KubernetesContext): Resource<MachineState> {
  const [id, stage] = [machineObjectId(machine), stageOf(machine, type)];
  const instance = instanceOfMachine(context, machine) ?? [];
  return {
    ...identityOf("machine", machine),
    id,
    status: machine.status?.phase,
    facts: wants(context.address("machine", id), instance, "it is the Machine's instance"),
    raw: { machine, type, stage, hold: machineHoldOf(machine, type, stage, context) },
  };
}

/** The node is in this cluster only if the cluster manages itself; if not, the fact has no effect. */
function awaited({ machine, stage }: MachineState, context: KubernetesContext): Address | undefined {
  const node = machine.status?.nodeRef?.name;
  if (stage === "drain") return node && context.address("node", node);
  return stage === "infrastructure" ? instanceOfMachine(context, machine) : undefined;
}

function waitingFacts({ id, raw }: Resource<MachineState>, context: KubernetesContext): Fact[] {
  const on = isDeleting(raw.machine) && awaited(raw, context);
  const reason = raw.hold?.reason ?? "its controller is waiting for this";
  return on ? [{ type: "waits", address: context.address("machine", id), on, reason }] : [];
}

export const machine = defineKind<Cluster, MachineState>({
  name: "machine",
  summary:
    "A Cluster API or OpenShift Machine, or a Karpenter NodeClaim. It is deleted after its node has been drained.",
  testedOn: "sandbox",
  whyNoSuchId(id) {
    if (!id.includes("/")) return `write it as NAMESPACE/NAME, or as ${CLAIM_PREFIX}NAME for a NodeClaim`;
    return id.startsWith(CLAIM_PREFIX) ? undefined : whyNoSuchObject({ plural: "machines", namespaced: true }, id);
  },

  async read(refs, context) {
    const ids = refs.map(({ id }) => id).filter((id) => isValidId({ namespaced: true }, id));
    const found = (await readMachineObjects(ids, context)).map((each) => describeMachine(each, context));
    return withTombstones(ids, found);
  },

  async inspect(machines, context) {
    const waits = machines.map((each) => ({ about: each.id, facts: waitingFacts(each, context) }));
    const objects = machines.map(({ raw }) => raw);
    return context.options.action === "free" ? waits : [...waits, ...(await inspectMachineObjects(objects, context))];
  },

  async list(hint, context) {
    const lists = (await servedTypes(context)).map((type) =>
      readersOf(type, (all) => all.map((machine) => describeMachine({ machine, type }, context))).list(hint, context),
    );
    return (await Promise.all(lists)).flat();
  },
  beneath: (context) => context.once("kubernetes clouds beneath machines", () => machinesBeneath(context, true)),
  diagnose: diagnoseOverdue(({ machine }) => machine),
  freeing: {},

  goals: {
    unlocked: LIFT_OWN_LOCK,
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.machine, raw.hold),
      act: ({ raw }, context) => deleteObject(context, raw.type, raw.machine),
      typicalMs: 30_000,
      // Its hooks and the end of its instance all come within this.
      patienceMs: 20 * 60_000,
      async checkPermission(refs, context) {
        const found = await readMachineObjects(
          refs.map(({ id }) => id),
          context,
        );
        const live = found.filter(({ machine }) => !isDeleting(machine));
        for (const [resource, same] of groupBy(live, ({ type }) => type)) {
          const ids = same.map(({ machine }) => idOf(machine));
          await requireAccess(context, { verb: "delete", resource }, ids);
        }
      },
    },
  },
});
