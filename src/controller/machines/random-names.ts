// Cluster API's controllers put five random characters in each name that they make, so no twin has the same one.
import type { Machine } from "./hooks.ts";

const RANDOM_ENDING = /-[bcdfghjklmnpqrstvwxz2456789]{5}$/;
const DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name";

/** The ending counts too, because a MachineSet or a control plane also adopts Machines that a person has named. */
export function hasRandomName({ metadata: { name, ownerReferences = [] } }: Machine): boolean {
  return RANDOM_ENDING.test(name) && ownerReferences.some(({ kind }) => /^MachineSet$|ControlPlane$/.test(kind));
}

/** Its MachineSet's name, if a MachineDeployment has made that up. */
function randomSetOf({ metadata: { labels = {}, ownerReferences = [] } }: Machine): string[] {
  const sets = ownerReferences.flatMap(({ kind, name }) => (kind === "MachineSet" ? name : []));
  return sets.filter(
    (name) => RANDOM_ENDING.test(name) && name.replace(RANDOM_ENDING, "") === labels[DEPLOYMENT_LABEL],
  );
}

/** Whether a name was made up for one of these Machines, or for an earlier Machine of one of their MachineSets. */
export function madeUpFor(machines: readonly Machine[]): (name: string) => boolean {
  const names = new Set(
    machines.filter(hasRandomName).flatMap(({ metadata, spec }) => [metadata.name, spec?.infrastructureRef?.name]),
  );
  const sets = new Set(machines.flatMap(randomSetOf));
  return (name) => names.has(name) || sets.has(name.replace(RANDOM_ENDING, ""));
}
