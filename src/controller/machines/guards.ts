// The Machines that the operator must leave alone.
import { controlPlaneMarkOf, isPaused, pausedCondition } from "../../../providers/kubernetes/operator/index.ts";
import { RefusedError } from "../../index.ts";
import { isBeingMoved } from "../annotations.ts";
import { clusterOf } from "../clusters/shape.ts";
import type { Objects } from "../objects.ts";
import { type Machine, type MachineApi, STAGES } from "./hooks.ts";

// These remove the etcd member. The first two wait to run last, so no other hook can come after them.
const ETCD_HOOKS = ["kcp-cleanup", "rke2-cleanup", "EtcdQuorumOperator"];

/** What shows that its instance runs the API server or etcd, and so must outlive its etcd member. */
export function controlPlaneSign(machine: Machine, machineApi: MachineApi): string | undefined {
  const hook = STAGES.flatMap((stage) => machineApi.hooks(machine, stage)).find((name) => ETCD_HOOKS.includes(name));
  return controlPlaneMarkOf(machine) ?? (hook && `it has the hook ${hook}`);
}

/** `clusterctl move` pauses a Cluster, and then deletes its Machines while their instances are meant to stay. */
export async function isPausedWithCluster(machine: Machine, objects: Objects): Promise<boolean> {
  if (isPaused(machine) || isBeingMoved(machine)) return true;
  try {
    return (await clusterOf(machine, objects))?.spec?.paused === true;
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    // Since Cluster API 1.9, the Machine's own condition tells of its Cluster too.
    if (pausedCondition(machine) === "False") return false;
    throw new RefusedError("cluster-unreadable", `Its Cluster may be paused. ${error.message}`);
  }
}
