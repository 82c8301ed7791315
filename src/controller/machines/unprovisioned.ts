// A Machine that failed before it got a providerID may still have an instance, ports or a disk. Its controller gave
// those its name and its cluster's ownership markers. A name alone is never enough.
import type { Plan, Step, TeardownRequest } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { INFRASTRUCTURES, providerOf } from "../credentials/infrastructure.ts";
import type { Machine } from "./hooks.ts";

export interface Search {
  /** It is only ever planned. */
  readonly request: TeardownRequest;
  /** The Machine's own, among what that plan would delete. */
  pick(plan: Plan): string[];
}

function picking(isOwn: (kind: string | undefined, name: string) => boolean): Search["pick"] {
  const isChosen = ({ goal, origin, implicit, address, name = "" }: Step): boolean =>
    goal === "deleted" && origin === "filter" && !implicit && isOwn(parseAddress(address).kind, name);
  return ({ steps }) => steps.filter(isChosen).map(({ address }) => address);
}

/** Undefined if the Machine does not say which cloud and cluster it is in. */
export function searchFor(machine: Machine, scope: string | undefined): Search | undefined {
  const { metadata, spec } = machine;
  const infraId = metadata.labels?.["machine.openshift.io/cluster-api-cluster"];
  const [provider, cluster] = [providerOf(machine), spec?.clusterName ?? infraId];
  // Cluster API's providers name an instance after their own object, and OpenShift's after the Machine.
  const instanceName = spec?.infrastructureRef?.name ?? metadata.name;
  if (!provider || !cluster) return undefined;
  const names = {
    namespace: metadata.namespace,
    name: metadata.name,
    instanceName,
    cluster,
    isOpenShift: !spec?.clusterName,
  };
  const { kind, id, tags, isOwn } = INFRASTRUCTURES[provider].searchFor(names);
  const targets = [formatAddress({ provider, scope, kind, id })];
  return { request: { targets, ...(tags && { tags }) }, pick: picking(isOwn) };
}
