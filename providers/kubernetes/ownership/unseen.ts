// What follows when a list that could show a loss cannot be read.
import {
  type Address,
  type Blocks,
  type Fact,
  type Finding,
  hasClass,
  listSome,
  messageOf,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";

export interface Subject {
  readonly id: string;
  readonly address: Address;
}

/** A list that failed. `what` is the resource's qualified name. */
export interface Unlisted {
  readonly what: string;
  readonly error: unknown;
}

const MOST_RULES_SHOWN = 3;
const MOST_NAMES_SHOWN = 20;

export function isListFailure(error: unknown): boolean {
  return hasClass(error, "forbidden", "transient", "fatal");
}

export function isDenied({ error }: Unlisted): boolean {
  return hasClass(error, "forbidden");
}

function ruleFor(what: string, verbs: string): string {
  const [plural, ...group] = what.split(".");
  return `{apiGroups: ["${group.join(".")}"], resources: [${plural}], verbs: [${verbs}]}`;
}

function deniedMessage(names: readonly string[]): string {
  const isFew = names.length <= MOST_RULES_SHOWN;
  const named = listSome(names, MOST_NAMES_SHOWN);
  const rules = isFew
    ? names.map((what) => ruleFor(what, "list"))
    : ['{apiGroups: ["*"], resources: ["*"], verbs: [list]}'];
  return (
    `this user may not list ${named}, so the garbage collector may delete such an object with its owner, although the plan does not show it. ` +
    `To have those searched, add ${rules.join(" and ")} to the user's role, or bind teardown-dependents of deploy/cli-rbac.yaml`
  );
}

/** Each resource is named for the first owner that meets it, and for a later one only if the first stays. */
async function deniedWarnings(
  address: Address,
  denied: readonly Unlisted[],
  context: KubernetesContext,
): Promise<Fact[]> {
  if (context.phase !== "plan" || denied.length === 0) return [];
  const namedFor = await context.once("kubernetes denied lists", async () => new Map<string, Address>());
  const names = denied.map(({ what }) => what).sort();
  for (const name of names) if (!namedFor.has(name)) namedFor.set(name, address);
  return [...groupBy(names, (name) => namedFor.get(name))].map(([first, group]) => ({
    type: "warns",
    address,
    code: "dependents-unsearched",
    message: deniedMessage(group),
    unless: first === address ? undefined : first,
  }));
}

/** In a search for dependents, a list that fails is a gap. One that the user's role leaves out is only a warning. */
export async function unlistedFacts(
  address: Address,
  unlisted: readonly Unlisted[],
  context: KubernetesContext,
): Promise<Fact[]> {
  const failed = unlisted.filter((each) => !isDenied(each));
  return [
    ...failed.map(({ what, error }): Fact => ({ type: "gap", address, what, reason: messageOf(error) })),
    ...(await deniedWarnings(address, unlisted.filter(isDenied), context)),
  ];
}

/** `question` ends the sentence "it is not known ...". */
export function unseenBlocker(address: Address, { what, error }: Unlisted, question: string): Blocks {
  const rule = ruleFor(what, "list, watch");
  return {
    type: "blocks",
    address,
    code: "parts-unseen",
    reason: `${what} cannot be listed, so teardown cannot tell ${question}: ${messageOf(error)}`,
    remedy: hasClass(error, "forbidden")
      ? `add the rule ${rule} to this user's role, as deploy/cli-rbac.yaml does, and run the same command again`
      : "once they can be listed, run the same command again",
  };
}

/** The findings, or a blocker on each subject if this user may not list `what`. */
export async function unlessUnseen(
  subjects: readonly Subject[],
  what: string,
  question: string,
  inspect: () => Promise<Finding[]>,
): Promise<Finding[]> {
  try {
    return await inspect();
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return subjects.map(({ id, address }) => ({
      about: id,
      facts: [unseenBlocker(address, { what, error }, question)],
    }));
  }
}
