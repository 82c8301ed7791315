// What is the same for the resources of a CloudFormation stack and of a Heat stack.
import { type Address, CloudError, type Fact, type Observation } from "../../src/model/index.ts";

export function goesWithStack(part: Address, stack: Address, inseparable: boolean): Fact[] {
  const reason = "its stack deletes it";
  return [{ type: "part", part, owner: stack, when: "after", implicit: true, managed: true, inseparable, reason }];
}

const ONLY_WITH_STACK = "only its stack can delete it";

/** The deletion of a stack's resource that has no kind of its own. */
export const DELETED_BY_STACK = {
  observe: (): Observation => ({ state: "moving", detail: ONLY_WITH_STACK }),
  act: () => Promise.reject(new CloudError("fatal", ONLY_WITH_STACK)),
  typicalMs: 200,
  patienceMs: 60_000,
};
