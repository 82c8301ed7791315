// Where a Machine or a Cluster says that its cloud and its login are. Each rule is that of its own controller.
import { z } from "zod";
import type { ApiResource, KubeObject } from "../../../providers/kubernetes/operator/index.ts";
import { RefusedError } from "../../index.ts";
import { printable } from "../../model/text.ts";
import { type Cluster, clusterOf } from "../clusters/shape.ts";
import type { Machine } from "../machines/hooks.ts";
import type { Objects } from "../objects.ts";

const text = z.string().optional();

export const infrastructureSchema = z.object({
  provider: z.enum(["aws", "openstack"]),
  /** A Secret in the object's own namespace, or a cluster-scoped identity. */
  identity: z.object({ kind: z.string(), name: z.string(), cloudName: text }).optional(),
  region: text,
  vpc: text,
});

export type Infrastructure = z.infer<typeof infrastructureSchema>;

interface InfrastructureObject extends KubeObject {
  readonly spec?: {
    readonly region?: string;
    readonly network?: { readonly vpc?: { readonly id?: string } };
    readonly identityRef?: {
      readonly kind?: string;
      readonly type?: string;
      readonly name: string;
      readonly cloudName?: string;
      readonly region?: string;
    };
  };
}

const PROVIDERS: ReadonlyMap<string | undefined, Infrastructure["provider"]> = new Map([
  ["AWSMachine", "aws"],
  ["AWSCluster", "aws"],
  ["AWSMachineProviderConfig", "aws"],
  ["OpenStackMachine", "openstack"],
  ["OpenStackCluster", "openstack"],
  ["OpenstackProviderSpec", "openstack"],
]);

/** The versions whose fields we know, the newest first. */
export function versionsOf(kind: string, group = "infrastructure.cluster.x-k8s.io"): ApiResource[] {
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  return ["v1beta2", "v1beta1", "v1alpha1"].map((version) => ({ group, version, plural }));
}

/** Undefined for a Machine or a Cluster of another infrastructure provider. */
export function providerOf({ spec }: Pick<Machine, "spec">): Infrastructure["provider"] | undefined {
  return PROVIDERS.get(spec?.infrastructureRef?.kind ?? spec?.providerSpec?.value?.kind);
}

function ofOpenStack({ spec }: InfrastructureObject): Infrastructure {
  const { type, name, cloudName, region } = spec?.identityRef ?? {};
  return { provider: "openstack", region, identity: name ? { kind: type || "Secret", name, cloudName } : undefined };
}

function ofAws({ spec }: InfrastructureObject): Infrastructure {
  const { kind = "AWSClusterControllerIdentity", name = "default" } = spec?.identityRef ?? {};
  return { provider: "aws", region: spec?.region, vpc: spec?.network?.vpc?.id, identity: { kind, name } };
}

function ofOpenShift({ metadata, spec }: Machine, provider: Infrastructure["provider"]): Infrastructure {
  const { credentialsSecret, cloudsSecret, cloudName, placement } = spec?.providerSpec?.value ?? {};
  // OpenShift's own controller would follow this, but here it would let one namespace use another's login.
  if (cloudsSecret?.namespace && cloudsSecret.namespace !== metadata.namespace) {
    const message = `Its cloudsSecret is in the namespace ${cloudsSecret.namespace}. The operator reads only a Secret in the Machine's own namespace.`;
    throw new RefusedError("identity-not-allowed", printable(message));
  }
  const name = (provider === "aws" ? credentialsSecret : cloudsSecret)?.name;
  return { provider, region: placement?.region, identity: name ? { kind: "Secret", name, cloudName } : undefined };
}

export interface ClusterInfrastructure extends Infrastructure {
  readonly isDeleting: boolean;
}

/** Undefined if its infrastructure object does not exist, or is of a kind that we do not know. */
export async function infrastructureOfCluster(
  { metadata: { namespace }, spec }: Cluster,
  objects: Objects,
): Promise<ClusterInfrastructure | undefined> {
  // An EKS cluster has its region and its identity on its control plane.
  const isManaged = spec?.controlPlaneRef?.kind === "AWSManagedControlPlane";
  const { kind = "", name = "" } = (isManaged ? spec.controlPlaneRef : spec?.infrastructureRef) ?? {};
  if (!isManaged && !PROVIDERS.has(kind)) return undefined;
  const versions = versionsOf(kind, isManaged ? "controlplane.cluster.x-k8s.io" : undefined);
  const object = await objects.get<InfrastructureObject>(versions, { namespace, name });
  if (!object) return undefined;
  const isDeleting = object.metadata.deletionTimestamp !== undefined;
  return { ...(PROVIDERS.get(kind) === "openstack" ? ofOpenStack : ofAws)(object), isDeleting };
}

export async function infrastructureOfMachine(machine: Machine, objects: Objects): Promise<Infrastructure | undefined> {
  const provider = providerOf(machine);
  if (!provider) return undefined;
  if (!machine.spec?.infrastructureRef) return ofOpenShift(machine, provider);
  if (provider === "openstack") {
    const where = { namespace: machine.metadata.namespace, name: machine.spec.infrastructureRef.name ?? "" };
    const own = await objects.get<InfrastructureObject>(versionsOf("OpenStackMachine"), where);
    if (own?.spec?.identityRef) return ofOpenStack(own);
  }
  const cluster = await clusterOf(machine, objects);
  return cluster && infrastructureOfCluster(cluster, objects);
}
