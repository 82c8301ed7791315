// CloudFormation puts none of its own tags on what it makes in IAM or Route 53, so only the stacks can say that such a thing is theirs.
import { type Address, type Fact, type Finding, type Resource, unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { cloudFormation } from "../services/cloudformation.ts";
import { placeOfMember } from "./member-types.ts";
import { allStacks, driftOf, leftToItsStack } from "./stacks.ts";

const describeResources = cloudFormation.action("DescribeStackResources");

async function stacksWith({ kind, id, raw }: Resource<{ Arn?: string }>, context: AwsContext): Promise<Address[]> {
  const PhysicalResourceId = kind === "oidc-provider" ? raw.Arn : id;
  const { StackResources = [] } =
    (await describeResources.send(context, { PhysicalResourceId }).catch(unlessGone)) ?? {};
  // The reply has other resources of that stack too, and one of another type may have the same name.
  const isIt = (type = "", physicalId = ""): boolean => {
    const place = placeOfMember(type, physicalId);
    return place?.kind === kind && place.id === id;
  };
  return StackResources.filter(
    (each) => isIt(each.ResourceType, each.PhysicalResourceId) && each.ResourceStatus !== "DELETE_COMPLETE",
  ).map(({ StackName = "" }) => context.address("stack", StackName));
}

/** It costs a read for each identity in each region that has a stack, so it is done only when planning. */
export async function stacksOfIdentities(
  identities: readonly Resource<never>[],
  context: AwsContext,
): Promise<Finding[]> {
  if (context.phase !== "plan" || (await allStacks(context)).length === 0) return [];
  const find = async (identity: Resource<never>): Promise<Finding> => {
    const self = context.address(identity.kind, identity.id);
    const factsOf = (stack: Address): Fact[] => [leftToItsStack(self, stack), driftOf(self, stack)];
    return { about: identity.id, facts: (await stacksWith(identity, context)).flatMap(factsOf) };
  };
  return Promise.all(identities.map(find));
}
