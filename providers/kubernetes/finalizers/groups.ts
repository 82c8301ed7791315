// The groups in which controllers, and all that they need, outlive what they must finalize.
import type { Address, Fact, StepRef } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";

/** Where two would give opposite orders, the lower rank wins. */
const GROUPS = {
  answering: { rank: 0, reason: "it may answer the API server's calls, which would fail without it" },
  admission: { rank: 1, reason: "the webhook may have to admit that deletion, and the removal of its finalizer" },
  cluster: { rank: 2, reason: "the controller that removes that finalizer may need it" },
  namespace: { rank: 3, reason: "the controller that removes that finalizer may run in this, or may need it" },
  anywhere: { rank: 4, reason: "no role shows which controller removes that finalizer, so it may be this one" },
};

/** A type of group, and which one of them, such as a namespace's name. */
export type GroupName = readonly [type: keyof typeof GROUPS, which?: string];

function nameOf({ scope }: KubernetesContext, group: GroupName): string {
  return JSON.stringify(["kubernetes", scope, ...group]);
}

/** Only a plan needs them, and `free` deletes no controller. */
export function isOrdering({ phase, options }: KubernetesContext): boolean {
  return phase === "plan" && options.action !== "free";
}

export function serves(context: KubernetesContext, step: StepRef, groups: readonly GroupName[]): Fact[] {
  if (groups.length === 0 || !isOrdering(context)) return [];
  return [{ type: "serves", step, groups: groups.map((group) => nameOf(context, group)) }];
}

export function reliesOn(context: KubernetesContext, address: Address, groups: readonly GroupName[]): Fact[] {
  return Object.entries(isOrdering(context) ? GROUPS : {}).flatMap(([type, terms]): Fact[] => {
    const names = new Set(groups.filter((group) => group[0] === type).map((group) => nameOf(context, group)));
    return names.size > 0 ? [{ type: "relies", address, groups: [...names].sort(), ...terms }] : [];
  });
}

/** What a controller in this namespace may run in, or need. */
export function groupsIn(namespace: string): GroupName[] {
  return [["namespace", namespace], ["anywhere"]];
}
