// How far a Machine's own controller has come with deleting it.

import { command, type Hold } from "../../../src/model/index.ts";
import type { ApiResource } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { kubectl } from "../objects/kubectl.ts";
import { CLUSTER_API, OPENSHIFT } from "../objects/resource-names.ts";
import { isDeleting } from "../objects/shapes.ts";
import { finalizerHold } from "../objects/terminating.ts";
import { conditionsOf, type Hook, type Machine } from "./machine-traits.ts";

/** What its controller is waiting for. */
export type Stage = "pre-drain" | "drain" | "pre-terminate" | "infrastructure";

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

function hooksOf({ metadata, spec }: Machine, stage: Stage): readonly Hook[] {
  if (stage !== "pre-drain" && stage !== "pre-terminate") return [];
  const annotated = Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(`${stage}.delete.hook.machine.${CLUSTER_API}`))
    .map(([name, owner]) => ({ name, owner }));
  return [...annotated, ...(spec?.lifecycleHooks?.[stage === "pre-drain" ? "preDrain" : "preTerminate"] ?? [])];
}

export function stageOf(machine: Machine, { group }: ApiResource): Stage {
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

export function machineHoldOf(
  machine: Machine,
  resource: ApiResource,
  stage: Stage,
  context: KubernetesContext,
): Hold | undefined {
  const { scope } = context;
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
  const hold = finalizerHold(context, resource, machine);
  if (!hold) return undefined;
  const said = conditionsOf(machine).find(
    ({ type, message }) => message && /^Deleting|^Drain|Detach/.test(type),
  )?.message;
  const doing = stage === "drain" ? "draining its node" : "deleting its infrastructure";
  return { ...hold, code: `machine-${stage}`, reason: `its controller is still ${doing}${said ? `: ${said}` : ""}` };
}
