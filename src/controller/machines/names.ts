// The names by which a Machine's controller marks its instance. Whoever edits a Machine can write any label or
// reference, so each name is either the Machine's own or comes from another object.
import type { InfrastructureProvider, MachineNames } from "../../../providers/common/infrastructure-provider.ts";
import type { KubeObject } from "../../../providers/kubernetes/operator/index.ts";
import { type InfrastructureObject, infrastructureOfMachine, versionsOf } from "../credentials/infrastructure.ts";
import { type Objects, unlessRefused } from "../objects.ts";
import type { Machine } from "./hooks.ts";

const OPENSHIFT_NAMESPACE = "openshift-machine-api";
const OPENSHIFT_INFRASTRUCTURES = [{ group: "config.openshift.io", version: "v1", plural: "infrastructures" }];

/** The names, or else a clause that says why no instance can be shown to be this Machine's. */
type Naming = MachineNames | string;

async function ofOpenShift({ metadata: { namespace, name } }: Machine, objects: Objects): Promise<Naming> {
  // Its markers on AWS have no namespace, and the Machine API makes instances only for this one.
  if (namespace !== OPENSHIFT_NAMESPACE) return `the Machine is not in the namespace ${OPENSHIFT_NAMESPACE}`;
  const own = await objects.get<{ status?: { infrastructureName?: string } }>(OPENSHIFT_INFRASTRUCTURES, {
    name: "cluster",
  });
  const cluster = own?.status?.infrastructureName;
  if (!cluster) return "the object infrastructures.config.openshift.io/cluster does not give this cluster's infra id";
  return { namespace, name, instanceName: name, cluster, isOpenShift: true };
}

function ownerOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.ownerReferences?.find(({ kind }) => kind === "Machine")?.name;
}

export async function namesOf(machine: Machine, provider: InfrastructureProvider, objects: Objects): Promise<Naming> {
  const { namespace, name } = machine.metadata;
  const { clusterName: cluster, infrastructureRef } = machine.spec ?? {};
  if (!cluster) return ofOpenShift(machine, objects);
  const own = { namespace, name, instanceName: name, cluster, isOpenShift: false };
  const { machineKind } = provider;
  if (!machineKind) {
    const infrastructure = await unlessRefused(infrastructureOfMachine(machine, objects));
    return { ...own, cluster: infrastructure?.managedName ?? cluster };
  }
  const named = (each: string): Promise<InfrastructureObject | undefined> =>
    unlessRefused(objects.get<InfrastructureObject>(versionsOf(machineKind), { namespace, name: each }));
  const referred = infrastructureRef?.kind === machineKind ? await named(infrastructureRef.name ?? "") : undefined;
  if (referred && ownerOf(referred) === name)
    return { ...own, instanceName: referred.metadata.name, reportedId: referred.status?.instanceID };
  const owner = ownerOf(await named(name)) ?? name;
  return owner === name ? own : `the ${machineKind} ${name} belongs to the Machine ${owner}`;
}
