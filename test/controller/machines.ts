// Machines of both kinds, and what their controllers write. Neither the sandbox nor the lab runs one.
import { gunzipSync, gzipSync } from "node:zlib";

export const GROUP = "teardown-orchestrator.internal";
export const LABEL = `${GROUP}/hook`;
/** What `clusterctl move` writes on an object before it deletes that. */
export const FOR_MOVE = { "clusterctl.cluster.x-k8s.io/delete-for-move": "" };

type Stage = "pre-drain" | "pre-terminate";
const since = "2030-01-01T00:00:00Z";
const condition = (type: string, status: string, reason: string) => ({
  type,
  status,
  reason,
  message: "",
  lastTransitionTime: since,
});

function clusterApi(version: string, statusAt: (stage: Stage | "drain") => object) {
  const key = (stage: string, name: string) => `${stage}.delete.hook.machine.cluster.x-k8s.io/${name}`;
  return {
    name: `Cluster API ${version}`,
    apiVersion: `cluster.x-k8s.io/${version}`,
    finalizer: "machine.cluster.x-k8s.io",
    spec: {
      clusterName: "blue",
      bootstrap: { dataSecretName: "join" },
      infrastructureRef: { apiGroup: "infrastructure.cluster.x-k8s.io", kind: "AnyMachine", name: "any" },
    },
    statusAt,
    hooksOf: (machine: any, stage: Stage = "pre-terminate"): string[] =>
      Object.keys(machine.metadata.annotations ?? {})
        .filter((each) => each.startsWith(key(stage, "")))
        .map((each) => each.split("/")[1]!)
        .sort(),
    /** A merge patch that adds or removes someone else's pre-terminate hook. */
    otherHook: (_machine: any, name: string, present: boolean): object => ({
      metadata: { annotations: { [key("pre-terminate", name)]: present ? "someone" : null } },
    }),
  };
}

export const CLUSTER_API = clusterApi("v1beta2", (stage) => {
  const reasons = { "pre-drain": "WaitingForPreDrainHook", "pre-terminate": "WaitingForPreTerminateHook" };
  return { conditions: [condition("Deleting", "True", stage === "drain" ? "DrainingNode" : reasons[stage])] };
});

export const OLD_CLUSTER_API = clusterApi("v1beta1", (stage) => {
  if (stage === "drain") return { conditions: [condition("DrainingSucceeded", "False", "Draining")] };
  const type = `${stage === "pre-drain" ? "PreDrain" : "PreTerminate"}DeleteHookSucceeded`;
  return { conditions: [condition(type, "False", "WaitingExternalHook")] };
});

export const OPENSHIFT: MachineKind = {
  name: "OpenShift",
  apiVersion: "machine.openshift.io/v1beta1",
  finalizer: "machine.machine.openshift.io",
  spec: {} as never,
  statusAt: (stage) => ({
    phase: "Deleting",
    conditions: [
      condition("Terminable", "False", "HookPresent"),
      ...(stage === "pre-terminate" ? [condition("Drained", "True", "Drained")] : []),
    ],
  }),
  hooksOf: (machine, stage = "pre-terminate") =>
    (machine.spec.lifecycleHooks?.[stage === "pre-drain" ? "preDrain" : "preTerminate"] ?? [])
      .map(({ name }: any) => name)
      .sort(),
  otherHook: (machine, name, present) => {
    const rest = (machine.spec.lifecycleHooks?.preTerminate ?? []).filter((hook: any) => hook.name !== name);
    return { spec: { lifecycleHooks: { preTerminate: present ? [...rest, { name, owner: "someone" }] : rest } } };
  },
};

/** The tag by which an administrator gives an instance to the Machines of a namespace. */
export const vouchedFor = (namespace: string) => ({ "teardown-machine": namespace });

export type MachineKind = typeof CLUSTER_API;

export const typeOf = ({ apiVersion }: MachineKind) => `${apiVersion}/machines`;
export const noteOn = (machine: any, note: string): string => machine.metadata.annotations?.[`${GROUP}/${note}`];

export function machineManifest(
  kind: MachineKind,
  key: string,
  providerID: string | undefined,
  hook: string | null,
  extra: { spec?: object; metadata?: object } = {},
) {
  const [namespace, name] = key.split("/") as [string, string];
  return {
    apiVersion: kind.apiVersion,
    kind: "Machine",
    metadata: {
      name,
      namespace,
      labels: hook ? { [LABEL]: hook } : undefined,
      finalizers: [kind.finalizer],
      ...extra.metadata,
    },
    spec: { ...kind.spec, providerID, ...extra.spec },
  };
}

export const conditionOn = (object: any) =>
  object.status?.conditions?.find(({ type }: any) => type === "TeardownReady");
export const annotated = (notes: Record<string, string | null>) => ({
  metadata: {
    annotations: Object.fromEntries(Object.entries(notes).map(([name, text]) => [`${GROUP}/${name}`, text])),
  },
});

export const unpacked = (state: string) => gunzipSync(Buffer.from(state, "base64")).toString();
export const packed = (json: string) => gzipSync(json).toString("base64");

export const TEARDOWNS = `${GROUP}/v1alpha1/teardowns`;
export const teardownManifest = (name: string, spec: object) => ({
  apiVersion: `${GROUP}/v1alpha1`,
  kind: "Teardown",
  metadata: { name },
  spec,
});
