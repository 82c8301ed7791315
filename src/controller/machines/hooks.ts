// How each kind of Machine writes its deletion hooks, and shows that its controller has reached one.
import type { ApiResource, Condition } from "../../../providers/kubernetes/operator/index.ts";
import type { Watched } from "../informer.ts";
import { clusterApiVersions } from "../objects.ts";
import { GROUP } from "../options.ts";
import type { Patch } from "../outcome.ts";

export const STAGES = ["pre-drain", "pre-terminate"] as const;
export type Stage = (typeof STAGES)[number];

/** The name of our hook, at either stage. */
export const OUR_HOOK = "teardown";

interface Hook {
  readonly name: string;
  readonly owner: string;
}

/** Of OpenShift, on AWS or OpenStack. */
interface ProviderSpec {
  readonly kind?: string;
  readonly credentialsSecret?: { readonly name?: string };
  readonly placement?: { readonly region?: string };
  readonly cloudsSecret?: { readonly name?: string; readonly namespace?: string };
  readonly cloudName?: string;
}

export interface Machine extends Watched {
  readonly spec?: {
    readonly clusterName?: string;
    readonly bootstrap?: { readonly dataSecretName?: string };
    readonly infrastructureRef?: { readonly kind?: string; readonly name?: string };
    readonly providerSpec?: { readonly value?: ProviderSpec };
    readonly providerID?: string;
    readonly lifecycleHooks?: { readonly preDrain?: readonly Hook[]; readonly preTerminate?: readonly Hook[] };
  };
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly Condition[];
    readonly v1beta2?: { readonly conditions?: readonly Condition[] };
  };
}

export interface MachineApi {
  readonly versions: readonly [ApiResource, ...ApiResource[]];
  /** The names of the hooks at a stage. */
  hooks(machine: Machine, stage: Stage): string[];
  /** Where the controller of a Machine that is being deleted now waits. */
  reached(machine: Machine): Stage | undefined;
  /** A merge patch that leaves our hook at just these stages. */
  patch(machine: Machine, stages: readonly Stage[]): Patch;
}

function has({ status }: Machine, type: string, value: string, reason?: string): boolean {
  const condition = status?.conditions?.find((each) => each.type === type);
  return condition?.status === value && (reason === undefined || condition.reason === reason);
}

const prefixOf = (stage: Stage): string => `${stage}.delete.hook.machine.cluster.x-k8s.io`;

/** The annotation that is a hook on a Cluster API Machine. */
export function hookAnnotation(stage: Stage, name: string): string {
  return `${prefixOf(stage)}/${name}`;
}

export const clusterApi: MachineApi = {
  versions: clusterApiVersions("machines"),
  hooks: ({ metadata }, stage) =>
    Object.keys(metadata.annotations ?? {})
      .filter((key) => key.startsWith(prefixOf(stage)))
      .map((key) => key.replace(`${prefixOf(stage)}/`, "")),
  reached(machine) {
    const waitsAt = (hook: string): boolean =>
      has(machine, "Deleting", "True", `WaitingFor${hook}Hook`) ||
      has(machine, `${hook}DeleteHookSucceeded`, "False", "WaitingExternalHook");
    if (waitsAt("PreTerminate")) return "pre-terminate";
    return waitsAt("PreDrain") ? "pre-drain" : undefined;
  },
  patch: (_, stages) => ({
    annotations: Object.fromEntries(
      STAGES.map((stage) => [hookAnnotation(stage, OUR_HOOK), stages.includes(stage) ? GROUP : null]),
    ),
  }),
};

const FIELDS = { "pre-drain": "preDrain", "pre-terminate": "preTerminate" } as const;
const listedAt = ({ spec }: Machine, stage: Stage): readonly Hook[] => spec?.lifecycleHooks?.[FIELDS[stage]] ?? [];

export const openShift: MachineApi = {
  versions: [{ group: "machine.openshift.io", version: "v1beta1", plural: "machines" }],
  hooks: (machine, stage) => listedAt(machine, stage).map(({ name }) => name),
  // Drainable and Terminable say only that a hook exists, even on a healthy Machine.
  reached(machine) {
    if (machine.status?.phase !== "Deleting") return undefined;
    return has(machine, "Drained", "True") ? "pre-terminate" : "pre-drain";
  },
  // This replaces each list, which is safe because every write of ours names the version that it read.
  patch(machine, stages) {
    const lists = STAGES.map((stage) => {
      const listed = listedAt(machine, stage);
      const others = listed.filter(({ name }) => name !== OUR_HOOK);
      const ours = listed.find(({ name }) => name === OUR_HOOK) ?? { name: OUR_HOOK, owner: GROUP };
      const hooks = stages.includes(stage) ? [...others, ours] : others;
      return [FIELDS[stage], hooks.length > 0 ? hooks : null];
    });
    return { spec: { lifecycleHooks: Object.fromEntries(lists) } };
  },
};
