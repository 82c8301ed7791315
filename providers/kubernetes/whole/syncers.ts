// Argo CD, Flux and external-dns put back what is deleted. Their custom resources stay, since those prune other clusters too.
import type { Fact, Tags } from "../../../src/model/index.ts";
import { goesBefore } from "../../kit/index.ts";
import { lineageOf, makersOf, type Ownership } from "../ownership/lineage.ts";
import { addressesOf, hasOwnCleanUp, isWorkload, type Member } from "../ownership/members.ts";

const [NAME, PART_OF] = ["app.kubernetes.io/name", "app.kubernetes.io/part-of"];
const SYNCERS: readonly Tags[] = [
  { [NAME]: "argocd-application-controller" },
  // Argo CD's operator names it after the ArgoCD object.
  { [PART_OF]: "argocd", "app.kubernetes.io/component": "application-controller" },
  { [PART_OF]: "flux" },
  { [NAME]: "flux-operator" },
  { app: "kustomize-controller" },
  { app: "helm-controller" },
];
const THEIR_GROUPS = /^argoproj\.io$|\.toolkit\.fluxcd\.io$/;

export interface Stoppage {
  /** What is deleted. A workload that an operator owns would only be made again, so this is its topmost owner. */
  readonly makers: readonly Member[];
  /** Those, the workloads and their pods. */
  readonly all: readonly Member[];
}

export function stoppageOf(workloads: readonly Member[], ownership: Ownership): Stoppage {
  const makers = [...new Set(workloads.flatMap((workload) => makersOf(workload, ownership)))];
  const namespaces = new Set(workloads.map(({ object }) => object.metadata.namespace));
  const pods = [...ownership.members.values()]
    .filter(({ kind, object }) => kind === "pod" && namespaces.has(object.metadata.namespace))
    .filter((pod) => workloads.some((workload) => lineageOf(pod, ownership).has(workload)));
  return { makers, all: [...new Set([...makers, ...workloads, ...pods])] };
}

function isSyncer({ resource, object: { metadata } }: Member): boolean {
  const hasAll = (labels: Tags): boolean =>
    Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value);
  return isWorkload(resource) && SYNCERS.some(hasAll);
}

/** `others` are more workloads that must be stopped in the same way. */
export function syncersIn(ownership: Ownership, others: readonly Member[]): Stoppage & { facts: Fact[] } {
  const members = [...ownership.members.values()];
  const stoppage = stoppageOf([...members.filter(isSyncer), ...others], ownership);
  const finalized = members.filter(
    (member) =>
      THEIR_GROUPS.test(member.resource.group) && hasOwnCleanUp(member) && member.resource.plural !== "argocds",
  );
  const reason = "that controller may have to finalize it";
  return { ...stoppage, facts: goesBefore(addressesOf(finalized), addressesOf(stoppage.makers), reason) };
}
