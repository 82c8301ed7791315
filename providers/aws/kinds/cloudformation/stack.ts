import type { Stack } from "@aws-sdk/client-cloudformation";
import {
  type Address,
  type Finding,
  matchesTags,
  type Observation,
  type Resource,
  type TagFilter,
  unlessGone,
} from "../../../../src/model/index.ts";
import { goesWithStack } from "../../../common/stacks.ts";
import { addressesOf, idsIn, moving, READY, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { awsKind, idsOf, tagsOf } from "../../declaring/kind.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { ADDRESSES } from "../../network/addresses.ts";
import { cloudFormation } from "../../services/cloudformation.ts";
import { stacksOfIdentities } from "../../stacks/identities.ts";
import {
  allStacks,
  isDeleted,
  memberFacts,
  membersOf,
  type StackMember,
  type StackWithMembers,
  stackCalled,
  stacksNamed,
  stillExists,
} from "../../stacks/stacks.ts";

const MOST_FAILURES_SHOWN = 5;
const listImports = cloudFormation.action("ListImports").mayBeUnsupported();
const updateProtection = cloudFormation.action("UpdateTerminationProtection", "KeepAndUnlock");

function complete(stacks: readonly Stack[], context: AwsContext): Promise<StackWithMembers[]> {
  const isWorthReading = (stack: Stack): boolean =>
    !isDeleted(stack) && (context.phase !== "wait" || stack.StackStatus === "DELETE_FAILED");
  const whole = async (stack: Stack): Promise<StackWithMembers> => {
    if (!isWorthReading(stack)) return { ...stack, members: [] };
    // A list of all stacks leaves their termination protection out.
    const [own, members] = await Promise.all([stackCalled(stack.StackName ?? "", context), membersOf(stack, context)]);
    return {
      EnableTerminationProtection: own?.EnableTerminationProtection,
      ...stack,
      members: members.filter(stillExists),
    };
  };
  return Promise.all(stacks.map(whole));
}

/** CloudFormation knows an elastic IP by its address, and a few others by their names. */
async function addressOf({ place: { kind, id } }: StackMember, context: AwsContext): Promise<Address[]> {
  if (kind === "address" && !id.startsWith("eipalloc-")) {
    const ips = await ADDRESSES.where("public-ip", id, context);
    return addressesOf(context, kind, ips.find(({ PublicIp }) => PublicIp === id)?.AllocationId);
  }
  const isByName =
    kind === "key-pair" || kind === "placement-group" || (kind === "security-group" && !id.startsWith("sg-"));
  const address = context.address(kind, id);
  return isByName ? (await context.lookup([address])).map((each) => each.address) : [address];
}

async function importersOf({ Outputs = [] }: Stack, context: AwsContext): Promise<string[]> {
  const importers = idsIn(Outputs.map(({ ExportName }) => ExportName)).map((ExportName) =>
    context.once(`imports of ${ExportName}`, () =>
      listImports.list(context, { ExportName }, (page) => page.Imports).catch(unlessGone),
    ),
  );
  return idsIn((await Promise.all(importers)).flat());
}

async function inspect({ kind, id, raw }: Resource<StackWithMembers>, context: AwsContext): Promise<Finding> {
  const self = context.address(kind, id);
  const [importers, members] = await Promise.all([
    importersOf(raw, context),
    Promise.all(
      raw.members.map(async (member) =>
        (await addressOf(member, context)).flatMap((part) => memberFacts(member, part, self)),
      ),
    ),
  ]);
  const imports = uses(
    addressesOf(context, kind, importers),
    self,
    "a stack cannot be deleted while another stack imports from it",
  );
  return { about: id, facts: [...members.flat(), ...imports] };
}

/** A deletion that was cancelled leaves the stack as it was, but for the reason. */
function failureOf({ StackStatus, StackStatusReason = "", DeletionTime }: Stack): string | undefined {
  const hasFailed =
    StackStatus === "DELETE_FAILED" || /^Delete cancell?ed|cannot be deleted as it is in use/i.test(StackStatusReason);
  return hasFailed ? `${DeletionTime?.toISOString()} ${StackStatus}` : undefined;
}

/** A failure that the plan saw is tried again, since the plan clears its cause first. */
function observe({ raw, planned }: Resource<StackWithMembers>): Observation {
  const status = raw.StackStatus ?? "";
  if (status.endsWith("_IN_PROGRESS") && !/^(CREATE|REVIEW)_/.test(status)) return moving(status);
  const failure = failureOf(raw);
  if (!failure || failure === planned?.failure) return READY;
  const failed = raw.members
    .filter(({ ResourceStatus }) => ResourceStatus === "DELETE_FAILED")
    .slice(0, MOST_FAILURES_SHOWN)
    .map((each) => `${each.LogicalResourceId} (${each.PhysicalResourceId}): ${each.ResourceStatusReason}`);
  const reason = `CloudFormation could not delete it: ${failed.join("; ") || raw.StackStatusReason}`;
  const remedy =
    "Run the same command again. It deletes the failed resources directly where it can, and then retries the stack.";
  return { state: "stuck", hold: { code: "delete-failed", reason, remedy } };
}

// Reading a stack's members is costly, so the tags are compared first.
async function byTags(filter: TagFilter, context: AwsContext): Promise<Stack[]> {
  return (await allStacks(context)).filter(({ Tags }) => matchesTags(tagsOf(Tags), filter));
}

export const stack = awsKind<Stack, StackWithMembers>(
  cloudFormation,
  {
    id: ({ StackName = "" }) => StackName,
    all: allStacks,
    byIds: (refs, context) => stacksNamed(idsOf(refs), context),
    byTags,
    complete,
  },
  {
    name: "stack",
    summary: "A CloudFormation stack, with everything that it created and does not retain",
    testedOn: "moto",
    selectedBy: ["tag"],
    idInArn: /^stack\/([^/]+)/,
    terraform: { aws_cloudformation_stack: (read) => read("name") },
    gone: isDeleted,
    createdAt: ({ CreationTime }) => CreationTime,
    describe(raw, self, context) {
      const failure = failureOf(raw);
      const parents = addressesOf(context, "stack", raw.ParentId?.split("/")[1]);
      return {
        uid: raw.StackId,
        name: raw.StackName,
        status: raw.StackStatus,
        tags: tagsOf(raw.Tags),
        facts: parents.flatMap((parent) => goesWithStack(self, parent, true)),
        data: failure ? { failure } : undefined,
      };
    },
    refs: { "iam-role": runsAs(({ RoleARN }) => RoleARN) },
    foundFrom: {
      "hosted-zone": stacksOfIdentities,
      "iam-role": stacksOfIdentities,
      "instance-profile": stacksOfIdentities,
      "oidc-provider": stacksOfIdentities,
    },
    inspect: (stacks, context) => Promise.all(stacks.map((each) => inspect(each, context))),
    lock: {
      // A nested stack only shows its root's.
      reason: ({ EnableTerminationProtection, ParentId }) =>
        EnableTerminationProtection && !ParentId && "it has termination protection",
      lift: updateProtection.goal(({ raw }) => ({ StackName: raw.StackId, EnableTerminationProtection: false })),
    },
    delete: {
      ...cloudFormation.action("DeleteStack").goal<StackWithMembers>(({ raw }) => ({ StackName: raw.StackId })),
      observe,
      typicalMs: 30_000,
      patienceMs: 2 * 3_600_000,
    },
  },
);
