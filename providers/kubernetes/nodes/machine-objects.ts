// Reads Machines and NodeClaims. A NodeClaim is in no namespace, so its API group stands in for one in its id.
import type { Address } from "../../../src/model/index.ts";
import { resourceNamed } from "../api/discovery.ts";
import { instanceOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { CLUSTER_API, OPENSHIFT } from "../objects/resource-names.ts";
import type { ObjectType } from "../objects/resource-types.ts";
import { idOf } from "../objects/shapes.ts";
import type { Machine } from "./machine-traits.ts";

export const CLAIM_PREFIX = "karpenter.sh/";

export interface MachineObject {
  readonly machine: Machine;
  readonly type: ObjectType<Machine>;
}

export function machineObjectId(machine: Machine): string {
  return machine.metadata.namespace ? idOf(machine) : `${CLAIM_PREFIX}${idOf(machine)}`;
}

export function providerIdOf({ spec, status }: Machine): string | undefined {
  return spec?.providerID ?? status?.providerID;
}

export function instanceOfMachine(context: KubernetesContext, machine: Machine): Address | undefined {
  return instanceOf(context, { metadata: machine.metadata, spec: { providerID: providerIdOf(machine) } });
}

/** The types of Machine, or of NodeClaim, that the cluster serves. */
export async function servedTypes(context: KubernetesContext, namespaced = true): Promise<ObjectType<Machine>[]> {
  const discovery = await context.client.discovery(context);
  const names = namespaced ? [`machines.${OPENSHIFT}`, `machines.${CLUSTER_API}`] : ["nodeclaims.karpenter.sh"];
  return names
    .flatMap((name) => resourceNamed(discovery, name) ?? [])
    .map((resource) => ({ ...resource, namespaced, wakes: ["machine"] }));
}

export async function readMachineObjects(ids: readonly string[], context: KubernetesContext): Promise<MachineObject[]> {
  const read = async (namespaced: boolean): Promise<MachineObject[]> => {
    const keys = ids.filter((id) => id.startsWith(CLAIM_PREFIX) !== namespaced);
    const names = namespaced ? keys : keys.map((id) => id.slice(CLAIM_PREFIX.length));
    const lists = (names.length > 0 ? await servedTypes(context, namespaced) : []).map(async (type) =>
      [...(await context.client.get(context, type, names)).values()].map((machine) => ({ machine, type })),
    );
    return (await Promise.all(lists)).flat();
  };
  return (await Promise.all([read(true), read(false)])).flat();
}
