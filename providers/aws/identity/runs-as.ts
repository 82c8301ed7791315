// IAM deletes a role or a profile from under whatever runs as it, so that order and that refusal are ours to keep.
import type { Address, Fact } from "../../../src/model/index.ts";
import { goesBefore, type Ids, idsIn, type Reference, wants } from "../../kit/index.ts";
import type { AwsClient } from "../api/client.ts";

/** The name in the ARN of a role, a profile or a policy, which follows its path. */
export function iamNameIn(arn: string): string {
  return arn.slice(arn.lastIndexOf("/") + 1);
}

/** It is left while its user stays. This is no `uses`, which a tag or `--cascade` would follow into another region. */
export function neededBy(user: Address, address: Address, reason: string): Fact[] {
  const remedy = `Name ${user} as a target too if you mean to delete it, or add --keep ${address}.`;
  const hold = { code: "in-use", reason: `${user} is not being deleted, and ${reason}`, remedy, heldBy: user };
  return [
    { type: "blocks", address, ...hold, unlessHolderGoes: true, leaves: true },
    ...goesBefore(user, address, "IAM would delete it even while a resource still uses it"),
    ...wants(user, address, reason),
  ];
}

export function runningAs(user: Address, identity: Address): Fact[] {
  return neededBy(user, identity, "it uses this IAM identity");
}

/** The reference of a regional kind to the roles that it runs as. They are searched for in every region. */
export function runsAs<Item>(roleArnsOf: (item: Item) => Ids): Reference<AwsClient, Item> {
  return { ids: (item) => idsIn(roleArnsOf(item)).map(iamNameIn), facts: runningAs, ifUnlisted: "fail" };
}
