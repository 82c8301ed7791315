// A Machine that failed before it got a providerID may still have an instance, ports or a disk. Its controller gave
// those its name and its cluster's ownership markers. A name alone is never enough.
import type { Plan, Step, TeardownRequest } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { untracedIn } from "../../model/plan.ts";
import { INFRASTRUCTURES, providerOf } from "../credentials/infrastructure.ts";
import type { Objects } from "../objects.ts";
import type { Machine } from "./hooks.ts";
import { namesOf } from "./names.ts";

export interface Search {
  /** It is only ever planned. */
  readonly request: TeardownRequest;
  /** Its plan has every instance of the Machine's cluster. Unset if that of `request` has. */
  readonly forCluster?: TeardownRequest;
  /** What has the Machine's name, among what that plan would delete or cannot trace to the cluster. */
  pick(plan: Plan): string[];
}

function picking(isOwn: (kind: string | undefined, name: string) => boolean, instanceKind: string): Search["pick"] {
  const isChosen = ({ goal, origin, implicit }: Step): boolean =>
    goal === "deleted" && origin === "filter" && !implicit;
  const named = (entries: readonly Pick<Step, "address" | "name">[]): string[] =>
    entries.flatMap(({ address, name = "" }) => (isOwn(parseAddress(address).kind, name) ? address : []));
  return (plan) => {
    const traced = named(plan.steps.filter(isChosen));
    // Then whatever else has its name is a namesake's.
    const hasInstance = traced.some((address) => parseAddress(address).kind === instanceKind);
    return hasInstance ? traced : [...traced, ...named(untracedIn(plan))];
  };
}

/** Whether a Machine without a providerID says which cloud and cluster it is in. */
export function isSearchable(machine: Machine): boolean {
  const cluster = machine.spec?.clusterName ?? machine.metadata.labels?.["machine.openshift.io/cluster-api-cluster"];
  return Boolean(providerOf(machine) && cluster);
}

/** A string says why nothing can be shown to be the Machine's. */
export async function searchFor(
  machine: Machine,
  scope: string | undefined,
  objects: Objects,
): Promise<Search | string | undefined> {
  const provider = providerOf(machine);
  if (!provider || !isSearchable(machine)) return undefined;
  const names = await namesOf(machine, INFRASTRUCTURES[provider], objects);
  if (typeof names === "string") return names;
  const { kind, id, tags, clusterTags, isOwn } = INFRASTRUCTURES[provider].searchFor(names);
  const targets = [formatAddress({ provider, scope, kind, id })];
  const forCluster = clusterTags && { targets, tags: clusterTags };
  return {
    request: { targets, ...(tags && { tags }) },
    forCluster,
    pick: picking(isOwn, INFRASTRUCTURES[provider].instanceKind),
  };
}
