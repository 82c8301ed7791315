// The records of stacks, and what each one has made.

import type { Stack, StackResourceSummary } from "@aws-sdk/client-cloudformation";
import { parseDocument } from "yaml";
import { type Address, endsInId, type Fact, hasClass, type Tags, unlessGone } from "../../../src/model/index.ts";
import { goesWithStack } from "../../common/stacks.ts";
import { partOf } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import type { Lead } from "../declaring/tag-leads.ts";
import { cloudFormation } from "../services/cloudformation.ts";
import { placeOfMember } from "./member-types.ts";

export const STACK_TAGS = { id: "aws:cloudformation:stack-id", member: "aws:cloudformation:logical-id" };

const MOST_READ_BY_NAME = 4;
/** CloudFormation may take a last snapshot of these, which a call of our own would not. */
const COPIED_BY_STACKS = ["db-instance", "db-cluster", "volume"];
const describeStacks = cloudFormation.action("DescribeStacks");
const listResources = cloudFormation.action("ListStackResources");
const getTemplate = cloudFormation.action("GetTemplate");
// Describing every stack needs this permission too.
cloudFormation.action("ListStacks");

interface Retention {
  /** Its template says that it is to outlive the stack, or may say so. */
  readonly isRetained: boolean;
  /** A condition or a parameter decides that. */
  readonly isInDoubt?: boolean;
  /** CloudFormation takes a final snapshot of it, or may. */
  readonly isCopied?: boolean;
}

export interface StackMember extends StackResourceSummary, Retention {
  readonly stackId: string | undefined;
  /** A `stack-resource`, if we have no kind for its type. The id may be a mere name. */
  readonly place: { readonly kind: string; readonly id: string };
}

export interface StackWithMembers extends Stack {
  readonly members: readonly StackMember[];
}

export const isDeleted = ({ StackStatus }: Stack): boolean => StackStatus === "DELETE_COMPLETE";

export function allStacks(context: AwsContext): Promise<Stack[]> {
  return context.once("stacks", () => describeStacks.list(context, {}, (page) => page.Stacks));
}

/** By its id, and only so, a stack that has been deleted is found too. */
export function stackCalled(StackName: string, context: AwsContext): Promise<Stack | undefined> {
  return context.once(
    `stack ${StackName}`,
    async () => (await describeStacks.send(context, { StackName }).catch(unlessGone))?.Stacks?.[0],
  );
}

export async function stacksNamed(names: readonly string[], context: AwsContext): Promise<Stack[]> {
  const possible = [...new Set(names)].filter((name) => /^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(name));
  if (possible.length > MOST_READ_BY_NAME)
    return (await allStacks(context)).filter(({ StackName = "" }) => possible.includes(StackName));
  return (await Promise.all(possible.map((name) => stackCalled(name, context)))).filter((each) => each !== undefined);
}

/** Only the template says what is retained. JSON is YAML too, and CloudFormation's own tags, such as `!Ref`, do no harm. */
async function retentionIn(
  { StackId: StackName }: Stack,
  context: AwsContext,
): Promise<(member: string, type: string) => Retention> {
  const { TemplateBody = "" } = await getTemplate.send(context, { StackName, TemplateStage: "Processed" });
  const template = /DeletionPolicy|::RDS::/.test(TemplateBody)
    ? parseDocument(TemplateBody, { uniqueKeys: false })
    : undefined;
  const holdsDatabase = (member: string, type: string): boolean =>
    type === "AWS::RDS::DBCluster" ||
    (type === "AWS::RDS::DBInstance" && !template?.hasIn(["Resources", member, "Properties", "DBClusterIdentifier"]));
  return (member, type) => {
    const byDefault = holdsDatabase(member, type) ? "Snapshot" : "Delete";
    const policy = template?.getIn(["Resources", member, "DeletionPolicy"]) ?? byDefault;
    const isRetained = policy !== "Delete" && policy !== "Snapshot";
    const isInDoubt = isRetained && policy !== "Retain" && policy !== "RetainExceptOnCreate";
    return { isRetained, isInDoubt, isCopied: isInDoubt || policy === "Snapshot" };
  };
}

/** Those that have been deleted are among them. */
export function membersOf(stack: Stack, context: AwsContext): Promise<StackMember[]> {
  const read = async (): Promise<StackMember[]> => {
    const [summaries, retentionOf] = await Promise.all([
      listResources.list(context, { StackName: stack.StackId }, (page) => page.StackResourceSummaries),
      retentionIn(stack, context),
    ]);
    const hasGateway = summaries.some(({ ResourceType = "" }) => /::EC2::(Internet|VPN)Gateway$/.test(ResourceType));
    return summaries.flatMap((summary) => {
      const { LogicalResourceId: name, PhysicalResourceId = "", ResourceType = "", ResourceStatus } = summary;
      // The gateway's own record shows its attachment, whose id here names no gateway.
      if (!name || (hasGateway && ResourceType === "AWS::EC2::VPCGatewayAttachment")) return [];
      const place = placeOfMember(ResourceType, PhysicalResourceId) ?? {
        kind: "stack-resource",
        id: `${stack.StackName}/${name}`,
      };
      return {
        ...summary,
        stackId: stack.StackId,
        place,
        ...(ResourceStatus === "DELETE_SKIPPED" ? { isRetained: true } : retentionOf(name, ResourceType)),
      };
    });
  };
  return context.once(`members of ${stack.StackId}`, () =>
    read().catch((error) => (hasClass(error, "gone") ? [] : Promise.reject(error))),
  );
}

/** The member that has these tags, if its stack still exists and may be read. */
export async function memberTagged(tags: Tags, context: AwsContext): Promise<StackMember | undefined> {
  const stackId = tags[STACK_TAGS.id];
  const stack =
    stackId?.split(":")[3] === context.scope && (await stackCalled(stackId, context).catch(unlessForbidden));
  const members = stack && !isDeleted(stack) ? await membersOf(stack, context).catch(unlessForbidden) : undefined;
  return members?.find(({ LogicalResourceId }) => LogicalResourceId === tags[STACK_TAGS.member]);
}

export function isLeadTo(
  { stackId, LogicalResourceId, PhysicalResourceId: id }: StackMember,
  { arn, tags }: Lead,
): boolean {
  if (STACK_TAGS.id in tags) return tags[STACK_TAGS.id] === stackId && tags[STACK_TAGS.member] === LogicalResourceId;
  // CloudFormation does not put its own tags on every type.
  return !!id && endsInId(arn, id);
}

export const stillExists = ({ ResourceStatus }: StackMember): boolean => ResourceStatus !== "DELETE_COMPLETE";

/** For a resource that its stack needs, but is not known to take along. */
export function leftToItsStack(address: Address, stack: Address): Fact {
  const hold = { code: "in-use", reason: `it belongs to ${stack}, which is not being deleted`, heldBy: stack };
  const remedy = `Name ${stack} as a target too if you mean to delete it, or add --keep ${address}.`;
  return { type: "blocks", address, ...hold, remedy, unlessHolderGoes: true, unlessNamed: true, leaves: true };
}

export function driftOf(address: Address, stack: Address): Fact {
  const message = `It belongs to ${stack}, which is not being deleted. That stack will no longer match its template.`;
  return { type: "warns", address, code: "stack-drifts", message, unless: stack };
}

/** What follows for a resource from being a stack's. */
export function memberFacts(member: StackMember, part: Address, stack: Address): Fact[] {
  const { kind } = member.place;
  if (member.isRetained) {
    const what = `${member.ResourceType} ${member.PhysicalResourceId}`;
    if (member.isInDoubt) {
      const reason = `a condition or a parameter in its template decides whether the stack deletes ${what}`;
      const remedy =
        "Name that resource as a target too if it may be deleted, or delete the stack with CloudFormation itself.";
      return [
        { type: "blocks", address: stack, code: "unchecked", reason, remedy, heldBy: part, unlessHolderGoes: true },
      ];
    }
    const message = `The stack's template retains ${what}, so that resource is not deleted.`;
    return [{ type: "warns", address: stack, code: "retained", message, unless: part }];
  }
  const inseparable = kind === "stack-resource" || kind === "stack";
  const isOursToRetry = member.ResourceStatus === "DELETE_FAILED" && !COPIED_BY_STACKS.includes(kind);
  if (!inseparable && (kind === "bucket" || isOursToRetry)) {
    const reason = kind === "bucket" ? "CloudFormation cannot empty a bucket" : "its stack has failed to delete it";
    return partOf(part, stack, { when: "before", managed: true, reason });
  }
  const message = `The template of ${stack} asks for a final snapshot of ${part}. That snapshot stays.`;
  const copy: Fact[] = member.isCopied ? [{ type: "warns", address: stack, code: "final-snapshot", message }] : [];
  return [...goesWithStack(part, stack, inseparable), ...copy];
}
