// What follows when a list that could show a loss cannot be read.

import { type Address, type Blocks, type Finding, hasClass, messageOf } from "../../../src/model/index.ts";
import { splitQualifiedName } from "../api/paths.ts";

export interface Subject {
  readonly id: string;
  readonly address: Address;
}

/** A list that failed. `what` is the resource's qualified name. */
export interface Unlisted {
  readonly what: string;
  readonly error: unknown;
}

export function isListFailure(error: unknown): boolean {
  return hasClass(error, "forbidden", "transient", "fatal");
}

export function isDenied({ error }: Unlisted): boolean {
  return hasClass(error, "forbidden");
}

export function ruleFor(what: string, verbs: string): string {
  const { plural, group } = splitQualifiedName(what);
  return `{apiGroups: ["${group}"], resources: [${plural}], verbs: [${verbs}]}`;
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
