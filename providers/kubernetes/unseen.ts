// Where a list or a resource that could show a loss may not be read, the deletion stops.
import {
  type Address,
  type Blocks,
  type Fact,
  type Finding,
  hasClass,
  type Lookup,
  messageOf,
} from "../../src/model/index.ts";
import { lookUp, sampleInstance, whyNotFound } from "./cloud.ts";
import type { Look } from "./cluster.ts";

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

/** `question` ends the sentence "it is not known ...". */
export function unseenBlocker(address: Address, { what, error }: Unlisted, question: string): Blocks {
  const [plural, ...group] = what.split(".");
  const rule = `{apiGroups: ["${group.join(".")}"], resources: [${plural}], verbs: [list, watch]}`;
  return {
    type: "blocks",
    address,
    code: "parts-unseen",
    reason: `${what} cannot be listed, so it is not known ${question}: ${messageOf(error)}`,
    remedy: hasClass(error, "forbidden")
      ? `add the rule ${rule} to this user's role, as deploy/cli-rbac.yaml does, and run the same command again`
      : "once they can be listed, run the same command again",
  };
}

/**
 * For what a controller deletes with `address`, in a cloud that answers for the cluster's machines but not for this.
 * A run with no access to that cloud goes by the cluster's word alone.
 */
export async function unreadFacts(
  look: Look,
  address: Address,
  part: Lookup | undefined,
  hasBegun: boolean,
): Promise<Fact[]> {
  if (part?.state !== "unknown") return [];
  const [machine] = (await lookUp(look, [await sampleInstance(look)])).values();
  if (!machine || machine.state === "unknown") return [];
  if (hasBegun) return [{ type: "gap", address, what: part.address, reason: part.why }];
  const reason = `its controller would delete something that may be protected: ${whyNotFound(part)}`;
  const remedy = `once these credentials can read ${part.address}, run the same command again`;
  return [{ type: "blocks", address, code: "parts-unseen", reason, remedy }];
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
