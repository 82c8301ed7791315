// What shows that a resource with all of a Cluster API Machine's markers was made for its namesake in a twin.
import type { InfrastructureProvider } from "../../../providers/common/infrastructure-provider.ts";
import { RefusedError } from "../../index.ts";
import type { Resource } from "../../model/resource.ts";
import { clusterOf } from "../clusters/shape.ts";
import { type InfrastructureObject, infrastructureOfCluster, versionsOf } from "../credentials/infrastructure.ts";
import { type Objects, unlessRefused } from "../objects.ts";
import { beginningOf, idInProviderID, predates } from "../twins.ts";
import type { Machine } from "./hooks.ts";
import { hasRandomName } from "./random-names.ts";

export interface Origin {
  /** The instance that the Machine's infrastructure objects record. */
  readonly recordedId?: string;
  /** The VPC or network that its instance must be in. */
  readonly network?: string;
  /** Says which permission is missing, if one of those objects may not be read. */
  readonly refusal?: string;
}

function idRecordedIn({ spec, status }: Partial<InfrastructureObject> = {}): string | undefined {
  // A move keeps only the spec.
  return status?.instanceID ?? idInProviderID(spec?.providerID);
}

export async function originOf(machine: Machine, rules: InfrastructureProvider, objects: Objects): Promise<Origin> {
  const { namespace } = machine.metadata;
  const { kind, name = "" } = machine.spec?.infrastructureRef ?? {};
  let refusal: string | undefined;
  const noteRefusal = (error: unknown): undefined => {
    if (!(error instanceof RefusedError)) throw error;
    refusal ??= error.message;
  };
  const read = async (each: string | undefined): Promise<InfrastructureObject | undefined> =>
    each && kind === rules.recordKinds[0]
      ? objects.get<InfrastructureObject>(versionsOf(each), { namespace, name }).catch(noteRefusal)
      : undefined;
  const own = await read(kind);
  const recordedId = idRecordedIn(own) ?? idRecordedIn(await read(rules.recordKinds[1]));
  if (own?.spec && rules.choosesNetwork(own.spec)) return { recordedId, refusal };
  const cluster = await unlessRefused(clusterOf(machine, objects));
  const infrastructure = cluster && (await unlessRefused(infrastructureOfCluster(cluster, objects)));
  return { recordedId, network: infrastructure?.network, refusal };
}

/** Whether it is older than a Machine that came with a providerID. A move leaves that, and so does an adoption by name. */
export function isInherited(instance: Resource, machine: Machine, rules: InfrastructureProvider): boolean {
  const isExplained = hasRandomName(machine) || beginningOf(machine) !== undefined;
  return !isExplained && predates(instance, machine.metadata.creationTimestamp, rules);
}

/** A clause about the Machine's instance, or about a port or a disk of a Machine without a providerID. */
export function doubtOfOrigin(
  resource: Resource,
  evidence: readonly Resource[],
  machine: Machine,
  { recordedId, network }: Origin,
  rules: InfrastructureProvider,
): string | undefined {
  const [recordKind] = rules.recordKinds;
  const isInstance = resource.kind === rules.instanceKind;
  if (isInstance && recordedId && recordedId !== resource.id) return `the ${recordKind} records ${recordedId} instead`;
  const networks = rules.networksOf(resource, evidence);
  if (network && networks.length > 0 && !networks.includes(network))
    return `it is in ${networks[0]}, and this cluster's network is ${network}`;
  // The other signs only tell of a Machine with the same name.
  if (hasRandomName(machine)) return undefined;
  const beginning = beginningOf(machine);
  if (predates(resource, beginning, rules)) return `it is older than the Machine, which was created at ${beginning}`;
  if (recordedId) return undefined;
  // Both providers wait for that before they create anything.
  const isUnstarted = !machine.spec?.providerID && !machine.spec?.bootstrap?.dataSecretName;
  return isUnstarted ? "the Machine never got its bootstrap data, so nothing was created for it" : undefined;
}
