// Where a Machine or a Cluster says that its cloud and its login are. Each rule is that of its own controller.
import { z } from "zod";
import { awsInfrastructure } from "../../../providers/aws/operator/index.ts";
import type { InfrastructureSpec, InfrastructureStatus } from "../../../providers/common/infrastructure-provider.ts";
import type { ApiResource, KubeObject } from "../../../providers/kubernetes/operator/index.ts";
import { openStackInfrastructure } from "../../../providers/openstack/operator/index.ts";
import { RefusedError } from "../../index.ts";
import { printable } from "../../model/text.ts";
import { type Cluster, clusterOf } from "../clusters/shape.ts";
import type { Machine } from "../machines/hooks.ts";
import type { Objects } from "../objects.ts";

export const INFRASTRUCTURES = { aws: awsInfrastructure, openstack: openStackInfrastructure };

const NAMES = Object.keys(INFRASTRUCTURES) as (keyof typeof INFRASTRUCTURES)[];
const text = z.string().optional();

export const infrastructureSchema = z.object({
  provider: z.enum(NAMES),
  /** A Secret in the object's own namespace, or a cluster-scoped identity. */
  identity: z.object({ kind: z.string(), name: z.string(), cloudName: text }).optional(),
  region: text,
  network: text,
  groups: z.array(z.string()).optional(),
  managedName: text,
});

export type Infrastructure = z.infer<typeof infrastructureSchema>;

export interface InfrastructureObject extends KubeObject {
  readonly spec?: InfrastructureSpec;
  readonly status?: InfrastructureStatus;
}

function providerOfKind(kind = ""): Infrastructure["provider"] | undefined {
  return NAMES.find((name) => INFRASTRUCTURES[name].kinds.includes(kind));
}

/** The versions whose fields we know, the newest first. */
export function versionsOf(kind: string, group = "infrastructure.cluster.x-k8s.io"): ApiResource[] {
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  return ["v1beta2", "v1beta1", "v1alpha1"].map((version) => ({ group, version, plural }));
}

/** Undefined for a Machine of another infrastructure provider. */
export function providerOf({ spec }: Machine): Infrastructure["provider"] | undefined {
  return providerOfKind(spec?.infrastructureRef?.kind ?? spec?.providerSpec?.value?.kind);
}

function ofObject(
  { spec = {}, status = {} }: InfrastructureObject,
  provider: Infrastructure["provider"],
): Infrastructure {
  return { provider, ...INFRASTRUCTURES[provider].placementOf(spec, status) };
}

/** The scope of the login that an object in this namespace names. */
export function scopeOf({ provider, region }: Infrastructure, namespace: string): string | undefined {
  return INFRASTRUCTURES[provider].isRegional ? region : namespace;
}

function ofOpenShift({ metadata, spec }: Machine, provider: Infrastructure["provider"]): Infrastructure {
  const value = spec?.providerSpec?.value ?? {};
  const { cloudsSecret, cloudName, placement } = value;
  // OpenShift's own controller would follow this, but here it would let one namespace use another's login.
  if (cloudsSecret?.namespace && cloudsSecret.namespace !== metadata.namespace) {
    const message = `Its cloudsSecret is in the namespace ${cloudsSecret.namespace}. The operator reads only a Secret in the Machine's own namespace.`;
    throw new RefusedError("identity-not-allowed", printable(message));
  }
  const name = value[INFRASTRUCTURES[provider].openShiftSecret]?.name;
  return { provider, region: placement?.region, identity: name ? { kind: "Secret", name, cloudName } : undefined };
}

export interface ClusterInfrastructure extends Infrastructure {
  /** How far Cluster API has come with the object that this was read from. */
  readonly stage: "live" | "deleting" | "gone";
}

interface Source {
  readonly provider: Infrastructure["provider"];
  readonly kind: string;
  readonly name: string;
  readonly group?: string;
}

/** The object that says where a Cluster's cloud is. Undefined if it is of a kind that we do not know. */
export function sourceOfCluster({ spec: { controlPlaneRef, infrastructureRef } = {} }: Cluster): Source | undefined {
  const { kind: planeKind = "", name: planeName = "" } = controlPlaneRef ?? {};
  const manager = NAMES.find((each) => INFRASTRUCTURES[each].managedControlPlane?.kind === planeKind);
  if (manager) return { provider: manager, kind: planeKind, name: planeName, group: "controlplane.cluster.x-k8s.io" };
  const { kind = "", name = "" } = infrastructureRef ?? {};
  const provider = providerOfKind(kind);
  return provider && { provider, kind, name };
}

/** Undefined if that object does not exist, or is of a kind that we do not know. */
export async function infrastructureOfCluster(
  cluster: Cluster,
  objects: Objects,
): Promise<ClusterInfrastructure | undefined> {
  const source = sourceOfCluster(cluster);
  if (!source) return undefined;
  const { provider, kind, name, group } = source;
  const { namespace } = cluster.metadata;
  const object = await objects.get<InfrastructureObject>(versionsOf(kind, group), { namespace, name });
  return object && { ...ofObject(object, provider), stage: object.metadata.deletionTimestamp ? "deleting" : "live" };
}

export async function infrastructureOfMachine(machine: Machine, objects: Objects): Promise<Infrastructure | undefined> {
  const provider = providerOf(machine);
  if (!provider) return undefined;
  if (!machine.spec?.infrastructureRef) return ofOpenShift(machine, provider);
  const { kind, name = "" } = machine.spec.infrastructureRef;
  if (kind && kind === INFRASTRUCTURES[provider].machineKind) {
    const own = await objects.get<InfrastructureObject>(versionsOf(kind), {
      namespace: machine.metadata.namespace,
      name,
    });
    if (own?.spec?.identityRef) return ofObject(own, provider);
  }
  const cluster = await clusterOf(machine, objects);
  return cluster && infrastructureOfCluster(cluster, objects);
}
