import type { Condition } from "../../../providers/kubernetes/operator/index.ts";
import type { Watched } from "../informer.ts";
import type { Machine } from "../machines/hooks.ts";
import { clusterApiVersions, type Objects } from "../objects.ts";
import { GROUP } from "../options.ts";

export const CLUSTERS = clusterApiVersions("clusters");
export const MACHINE_POOLS = clusterApiVersions("machinepools");
export const FINALIZER = `${GROUP}/cluster`;

interface Reference {
  readonly kind?: string;
  readonly name?: string;
}

export interface Cluster extends Watched {
  readonly spec?: {
    readonly paused?: boolean;
    readonly topology?: object;
    readonly controlPlaneEndpoint?: { readonly host?: string };
    readonly infrastructureRef?: Reference;
    readonly controlPlaneRef?: Reference;
  };
  readonly status?: {
    readonly conditions?: readonly Condition[];
    readonly v1beta2?: { readonly conditions?: readonly Condition[] };
  };
}

export interface MachinePool extends Watched {
  readonly spec?: {
    readonly clusterName?: string;
    readonly template?: { readonly spec?: { readonly infrastructureRef?: Reference } };
  };
}

export function isHooked({ metadata }: Cluster): boolean {
  return metadata.finalizers?.includes(FINALIZER) === true;
}

export function conditionOn({ status }: Cluster, type: string): Condition | undefined {
  return [...(status?.v1beta2?.conditions ?? []), ...(status?.conditions ?? [])].find((each) => each.type === type);
}

/** The `nameOf` its Cluster. */
export function clusterKeyOf({ metadata, spec }: Machine | MachinePool): string {
  return `${metadata.namespace}/${spec?.clusterName}`;
}

export async function clusterOf({ metadata, spec }: Machine, objects: Objects): Promise<Cluster | undefined> {
  const name = spec?.clusterName;
  return name ? objects.get<Cluster>(CLUSTERS, { namespace: metadata.namespace, name }) : undefined;
}
