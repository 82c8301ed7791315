// What follows for a resource from being a stack's.

import { type Address, type Fact, printable } from "../../../src/model/index.ts";
import { goesWithStack } from "../../common/stacks.ts";
import { partOf, wants, warns } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import type { Stack } from "../services/heat.ts";
import { mayHoldData, STACK_RESOURCE } from "./member-types.ts";
import type { Member } from "./members.ts";

function undecided(stack: Address, part: Address, reason: string): Fact {
  const remedy = `Name ${part} too if it may be deleted, or delete the stack with Heat itself.`;
  return { type: "blocks", address: stack, code: "unchecked", reason, remedy, heldBy: part, unlessHolderGoes: true };
}

/** Once the stack is gone, the same command could not find the container that it was asked to delete. */
function outOfReach(stack: Address, what: string): Fact {
  const reason = `--include data covers ${what}, and these credentials cannot reach that container in the stack's project`;
  const remedy =
    "Use credentials that open the stack's own project, or that have Swift's reseller role. To leave the container, leave out --include data.";
  return { type: "blocks", address: stack, code: "parts-unseen", reason, remedy, leaves: true };
}

export function memberFacts(member: Member, { id, stack_status }: Stack, context: OpenStackContext): Fact[] {
  const { kind, fate, failure } = member;
  const [stack, part] = [context.address("stack", id), context.address(kind, member.id)];
  const what = printable(`${member.path} (${kind === STACK_RESOURCE ? member.type : part})`);
  if (member.namesake) {
    const heldBy = context.address("container", member.namesake);
    const reason = `Heat acts with these credentials, and would delete ${heldBy} in place of ${what}`;
    const remedy = "Delete the stack with credentials that open its own project, or one that has no such container.";
    return [{ type: "blocks", address: stack, code: "unchecked", reason: printable(reason), remedy, heldBy }];
  }
  switch (fate) {
    case "missed":
      return context.options.include.includes("data")
        ? [outOfReach(stack, what)]
        : warns(stack, "not-searched", `These credentials cannot reach ${what}, which stays.`);
    case "retained":
      return warns(stack, "retained", `The stack's template retains ${what}, which stays.`, part);
    case "conditional":
      return [undecided(stack, part, `a function in the stack's template decides whether Heat deletes ${what}`)];
    case "unknown": {
      // We must not delete it ourselves, since the template may have retained it.
      const doubt = `Heat no longer shows the template that says whether it deletes or retains ${what}`;
      const isAtRisk =
        kind !== "share-network" &&
        mayHoldData(member.type) &&
        stack_status !== "DELETE_IN_PROGRESS" &&
        !context.options.include.includes("data");
      return [
        ...wants(part, stack, "its stack may delete it"),
        ...(isAtRisk ? [undecided(stack, part, doubt)] : warns(stack, "may-go", `${doubt}.`, part)),
      ];
    }
    case "copied": {
      const message = `The stack's template makes Heat keep a backup or an image of ${what}, which stays.`;
      return [...goesWithStack(part, stack, false), ...warns(stack, "retained", message)];
    }
    case "deleted": {
      const isOurs = kind === "container" || (failure !== undefined && kind !== STACK_RESOURCE);
      if (!isOurs) return goesWithStack(part, stack, kind === STACK_RESOURCE);
      const reason =
        kind === "container" ? "Heat may refuse to empty a container" : "its stack has failed to delete it";
      return partOf(part, stack, { when: "before", managed: true, reason });
    }
  }
}
