// The objects around a Machine, as Cluster API and its providers write them.
import { LABEL } from "./machines.ts";

export const INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io";
export const ITS_FINALIZER = "cluster.cluster.x-k8s.io";

export function secret(namespace: string, name: string, texts: Record<string, string>) {
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, btoa(text)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, data };
}

export const cloudSecret = (namespace: string, auth: object, more: object = {}) =>
  secret(namespace, "cloud", { "clouds.yaml": JSON.stringify({ clouds: { own: { auth, ...more } } }) });

export const infrastructure = (kind: string, namespace: string | undefined, name: string, spec: object) => ({
  apiVersion: `${INFRASTRUCTURE}/v1beta1`,
  kind,
  metadata: { namespace, name },
  spec,
});

export const openStackCluster = (namespace: string, identityRef: object = { name: "cloud", cloudName: "own" }) =>
  infrastructure("OpenStackCluster", namespace, "blue", { identityRef });

export const clusterManifest = (namespace: string, kind = "OpenStackCluster", hooked?: { annotations?: object }) => ({
  apiVersion: "cluster.x-k8s.io/v1beta2",
  kind: "Cluster",
  metadata: {
    namespace,
    name: "blue",
    finalizers: [ITS_FINALIZER],
    ...(hooked && { labels: { [LABEL]: "pre-delete" }, ...hooked }),
  },
  spec: { infrastructureRef: { apiGroup: INFRASTRUCTURE, kind, name: "blue" } },
});

/** Cluster API makes the Machine its owner, and the provider reports the server. */
export function openStackMachine(key: string, owner: string, instanceID?: string) {
  const [namespace, name] = key.split("/");
  const ownerReferences = [{ apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Machine", name: owner, uid: owner }];
  const object = infrastructure("OpenStackMachine", namespace, name!, {});
  return { ...object, metadata: { ...object.metadata, ownerReferences }, status: { instanceID } };
}

export const OPENSHIFT_BLUE = {
  apiVersion: "config.openshift.io/v1",
  kind: "Infrastructure",
  metadata: { name: "cluster" },
  status: { infrastructureName: "blue" },
};

/** What Cluster API's AWS provider puts on the instance of the Machine `NAMESPACE/NAME`. */
export const tagsOfAwsMachine = (key: string, cluster = "blue") => ({
  MachineName: key,
  [`kubernetes.io/cluster/${cluster}`]: "owned",
  [`sigs.k8s.io/cluster-api-provider-aws/cluster/${cluster}`]: "owned",
});

/** The metadata of a Machine in a MachineSet that a MachineDeployment has made. */
export const inSet = (set: string) => ({
  labels: { [LABEL]: "pre-terminate", "cluster.x-k8s.io/deployment-name": set.slice(0, -6) },
  ownerReferences: [{ apiVersion: "cluster.x-k8s.io/v1beta2", kind: "MachineSet", name: set, uid: set }],
});

/** For a Machine's manifest. */
export const backedBy = (kind: string, name: string) => ({
  spec: { infrastructureRef: { apiGroup: INFRASTRUCTURE, kind, name } },
});
