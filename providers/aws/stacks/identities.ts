// CloudFormation puts none of its own tags on what it makes in IAM or Route 53, so only the stacks can say that such a thing is theirs.
import type { StackResource } from "@aws-sdk/client-cloudformation";
import {
  type Address,
  type Fact,
  type Finding,
  hasClass,
  type Resource,
  unlessGone,
} from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { isOutOfService } from "../api/errors.ts";
import { contextIn } from "../identity/everywhere.ts";
import { enabledRegions } from "../selecting/enabled-regions.ts";
import { cloudFormation } from "../services/cloudformation.ts";
import { placeOfMember } from "./member-types.ts";
import { allStacks, driftOf, leftToItsStack, membersOf, stackCalled, stillExists } from "./stacks.ts";

const describeResources = cloudFormation.action("DescribeStackResources");

/** The resources of the stack that has one with this id. */
async function resourcesAround(PhysicalResourceId: string | undefined, context: AwsContext): Promise<StackResource[]> {
  return (await describeResources.send(context, { PhysicalResourceId }).catch(unlessGone))?.StackResources ?? [];
}

async function stacksWith({ kind, id, raw }: Resource<{ Arn?: string }>, context: AwsContext): Promise<Address[]> {
  const resources = await resourcesAround(kind === "oidc-provider" ? raw.Arn : id, context);
  // The reply has other resources of that stack too, and one of another type may have the same name.
  const isIt = (type = "", physicalId = ""): boolean => {
    const place = placeOfMember(type, physicalId);
    return place?.kind === kind && place.id === id;
  };
  return resources
    .filter((each) => isIt(each.ResourceType, each.PhysicalResourceId) && each.ResourceStatus !== "DELETE_COMPLETE")
    .map(({ StackName = "" }) => context.address("stack", StackName));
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

/** A region that does not answer shows no stack, and so the user or group is taken to stay. */
function unlessUnread(error: unknown): [] {
  if (!hasClass(error, "forbidden") && !isOutOfService(error)) throw error;
  return [];
}

/** The address of an IAM user or group as the resource of a stack that would delete it, in any region. */
export function asStackResource(
  type: "User" | "Group",
  name: string,
  context: AwsContext,
): Promise<Address | undefined> {
  const findIn = async (there: AwsContext): Promise<Address[]> => {
    const stackId = (await resourcesAround(name, there))[0]?.StackId;
    const stack = stackId && (await stackCalled(stackId, there));
    return (stack ? await membersOf(stack, there) : [])
      .filter((each) => each.ResourceType === `AWS::IAM::${type}` && each.PhysicalResourceId === name)
      .filter((each) => stillExists(each) && !each.isRetained)
      .map(({ place }) => there.address(place.kind, place.id));
  };
  return context.once(`stack of ${type} ${name}`, async () => {
    const regions = await enabledRegions(context).catch(unlessUnread);
    const found = await Promise.all(regions.map((region) => findIn(contextIn(region, context)).catch(unlessUnread)));
    return found.flat()[0];
  });
}
