import {
  type Address,
  CloudError,
  command,
  defineKind,
  type Fact,
  type Hold,
  type Resource,
} from "../../../src/model/index.ts";
import { resourceNamed } from "../api/discovery.ts";
import type { ApiResource } from "../api/paths.ts";
import { instanceOf } from "../cloud.ts";
import { type Cluster, isValidId, type Look } from "../cluster.ts";
import { whyNoSuchObject } from "../names.ts";
import { type Condition, idOf, isDeleting, type KubeObject } from "../objects.ts";
import { finalizerHold, identify, kubectl, observeDeletion, overdue, withTombstones } from "../resources.ts";
import type { ObjectType } from "../types.ts";

interface Hook {
  readonly name: string;
  readonly owner?: string;
}

interface Machine extends KubeObject {
  readonly spec?: {
    readonly providerID?: string;
    readonly lifecycleHooks?: { readonly preDrain?: readonly Hook[]; readonly preTerminate?: readonly Hook[] };
  };
  readonly status?: {
    readonly phase?: string;
    readonly nodeRef?: { readonly name?: string };
    readonly conditions?: readonly Condition[];
    readonly v1beta2?: { readonly conditions?: readonly Condition[] };
  };
}

/** What its controller is waiting for. */
type Stage = "pre-drain" | "drain" | "pre-terminate" | "infrastructure";

interface MachineState {
  readonly machine: Machine;
  readonly resource: ApiResource;
  readonly stage: Stage;
  readonly hold: Hold | undefined;
}

const CLUSTER_API = "cluster.x-k8s.io";
const OPENSHIFT = "machine.openshift.io";
const STAGE_BY_REASON: Readonly<Record<string, Stage>> = {
  WaitingForPreDrainHook: "pre-drain",
  DrainingNode: "drain",
  WaitingForVolumeDetach: "drain",
  WaitingForPreTerminateHook: "pre-terminate",
};
const STAGE_BY_FALSE_CONDITION: Readonly<Record<string, Stage>> = {
  PreDrainDeleteHookSucceeded: "pre-drain",
  DrainingSucceeded: "drain",
  VolumeDetachSucceeded: "drain",
  PreTerminateDeleteHookSucceeded: "pre-terminate",
};

function conditionsOf({ status }: Machine): Condition[] {
  return [...(status?.v1beta2?.conditions ?? []), ...(status?.conditions ?? [])];
}

function hooksOf({ metadata, spec }: Machine, stage: Stage): readonly Hook[] {
  if (stage !== "pre-drain" && stage !== "pre-terminate") return [];
  const annotated = Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(`${stage}.delete.hook.machine.${CLUSTER_API}`))
    .map(([name, owner]) => ({ name, owner }));
  return [...annotated, ...(spec?.lifecycleHooks?.[stage === "pre-drain" ? "preDrain" : "preTerminate"] ?? [])];
}

function stageOf(machine: Machine, { group }: ApiResource): Stage {
  const conditions = conditionsOf(machine);
  if (group === CLUSTER_API) {
    const deleting = conditions.find(({ type, status }) => type === "Deleting" && status === "True");
    if (deleting) return STAGE_BY_REASON[deleting.reason ?? ""] ?? "infrastructure";
    const unmet = conditions.find(({ type, status }) => status === "False" && STAGE_BY_FALSE_CONDITION[type]);
    if (unmet) return STAGE_BY_FALSE_CONDITION[unmet.type] ?? "infrastructure";
  }
  // OpenShift's Drainable and Terminable say only that a hook exists, so the stage follows from the hooks.
  const drained =
    !machine.status?.nodeRef || conditions.some(({ type, status }) => type === "Drained" && status === "True");
  if (!drained && hooksOf(machine, "pre-drain").length > 0) return "pre-drain";
  if (!drained && group === OPENSHIFT) return "drain";
  return hooksOf(machine, "pre-terminate").length > 0 ? "pre-terminate" : "infrastructure";
}

function holdOf(machine: Machine, resource: ApiResource, stage: Stage, look: Look): Hold | undefined {
  const { scope } = look;
  const hooks = hooksOf(machine, stage);
  const [first] = hooks;
  if (isDeleting(machine) && first) {
    const { metadata } = machine;
    const release =
      resource.group === CLUSTER_API
        ? kubectl(scope, "annotate", resource, metadata, `${first.name}-`)
        : kubectl(scope, "edit", resource, metadata);
    const listed = hooks.map(({ name, owner }) => (owner ? `${name} (of ${owner})` : name)).join(", ");
    return {
      code: "machine-hook",
      reason: `the ${stage} hook ${listed} has not been released, and has no timeout`,
      remedy: `bring back the hook's owner, or if its work is done, remove the hook with ${command(...release)}`,
    };
  }
  const hold = finalizerHold(look, resource, machine);
  if (!hold) return undefined;
  const said = conditionsOf(machine).find(
    ({ type, message }) => message && /^Deleting|^Drain|Detach/.test(type),
  )?.message;
  const doing = stage === "drain" ? "draining its node" : "deleting its infrastructure";
  return { ...hold, code: `machine-${stage}`, reason: `its controller is still ${doing}${said ? `: ${said}` : ""}` };
}

function instanceBehind({ metadata, spec }: Machine): Address | undefined {
  return instanceOf({ metadata, spec });
}

function describeAs(resource: ApiResource): (machines: readonly Machine[], look: Look) => Resource<MachineState>[] {
  return (machines, look) =>
    machines.map((machine) => {
      const stage = stageOf(machine, resource);
      const raw = { machine, resource, stage, hold: holdOf(machine, resource, stage, look) };
      const [user, used] = [look.address("machine", idOf(machine)), instanceBehind(machine)];
      const facts: Fact[] = used ? [{ type: "wants", user, used, reason: "it is the Machine's instance" }] : [];
      return { ...identify("machine", machine), status: machine.status?.phase, facts, raw };
    });
}

async function servedTypes(look: Look): Promise<ObjectType<Machine>[]> {
  const discovery = await look.client.discovery(look);
  return [OPENSHIFT, CLUSTER_API]
    .flatMap((group) => resourceNamed(discovery, `machines.${group}`) ?? [])
    .map((resource) => ({ ...resource, namespaced: true, wakes: ["machine"] }));
}

/** The node is in this cluster only if the cluster manages itself; if not, the fact has no effect. */
function awaited({ machine, stage }: MachineState, look: Look): Address | undefined {
  const node = machine.status?.nodeRef?.name;
  if (stage === "drain") return node && look.address("node", node);
  return stage === "infrastructure" ? instanceBehind(machine) : undefined;
}

function factsOf({ id, raw }: Resource<MachineState>, look: Look): Fact[] {
  const address = look.address("machine", id);
  if (isDeleting(raw.machine)) {
    const on = awaited(raw, look);
    return on ? [{ type: "waits", address, on, reason: raw.hold?.reason ?? "its controller is waiting for this" }] : [];
  }
  const remedy = `have its controller delete it: ${command(...kubectl(look.scope, "delete", raw.resource, raw.machine.metadata))}`;
  return [
    { type: "blocks", address, code: "explain-only", reason: "teardown explains Machines, but deletes none", remedy },
  ];
}

export const machine = defineKind<Cluster, MachineState>({
  name: "machine",
  summary: "A Cluster API or OpenShift Machine. It is explained and waited for, never deleted.",
  testedOn: "sandbox",
  whyNoSuchId: (id) =>
    id.includes("/") ? whyNoSuchObject({ plural: "machines", namespaced: true }, id) : "write it as NAMESPACE/NAME",

  async read(refs, look) {
    const ids = refs.map(({ id }) => id).filter((id) => isValidId({ namespaced: true }, id));
    const readType = async (type: ObjectType<Machine>): Promise<Resource<MachineState>[]> =>
      describeAs(type)([...(await look.client.get(look, type, ids)).values()], look);
    return withTombstones(ids, (await Promise.all((await servedTypes(look)).map(readType))).flat());
  },

  inspect: async (machines, look) => machines.map((each) => ({ about: each.id, facts: factsOf(each, look) })),

  leaked: async (look) =>
    (await Promise.all((await servedTypes(look)).map((type) => overdue(type, describeAs(type))(look)))).flat(),

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.machine, raw.hold),
      async act({ raw }) {
        throw new CloudError("fatal", `The Machine ${idOf(raw.machine)} is its controller's to delete.`);
      },
    },
  },
});
