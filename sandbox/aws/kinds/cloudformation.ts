import type * as sdk from "@aws-sdk/client-cloudformation";
import { randomUuid } from "../../core/random.ts";
import { iamArn } from "../arns.ts";
import { ApiError, NotFound } from "../errors.ts";
import { pageOf, tagList } from "../listing.ts";
import { rowsFor, type ServiceTable } from "../plain/kind.ts";
import type { Region } from "../region.ts";
import { isLive } from "../relations.ts";
import { deleteStack } from "../stacks/deletion.ts";
import { adopt, doomedOf, importersOf, type Member, rootOf, STACK, type Stack, stacksIn } from "../stacks/records.ts";

const INVALID = "ValidationError";
const PAGE = 100;
const ARN = /^arn:aws:cloudformation:.*:stack\/([^/]+)\//;

/** A deleted stack is found by its ARN, and not by its name. */
function find(region: Region, text = ""): Stack | undefined {
  const stack = stacksIn(region).get(ARN.exec(text)?.[1] ?? text);
  return stack && (ARN.test(text) ? stack.arn === text : isLive(stack)) ? stack : undefined;
}

function need(region: Region, text = ""): Stack {
  const stack = find(region, text);
  if (!stack) throw stacksIn(region).missing(text);
  return stack;
}

function summaryOf(stack: Stack, region: Region): sdk.StackSummary {
  return {
    StackId: stack.arn,
    StackName: stack.id,
    StackStatus: stack.status,
    StackStatusReason: stack.reason,
    CreationTime: new Date(stack.createdAt),
    ParentId: stacksIn(region).get(stack.parent)?.arn,
    RootId: stack.parent && rootOf(region, stack).arn,
  };
}

function stackView(stack: Stack, region: Region): sdk.Stack {
  return {
    ...summaryOf(stack, region),
    RoleARN: iamArn(region, "iam-role", stack.role),
    Outputs: stack.exports.map((ExportName, at) => ({
      OutputKey: `Output${at + 1}`,
      OutputValue: "value",
      ExportName,
    })),
    Tags: tagList(stack),
  };
}

function memberView(stack: Stack, member: Member): sdk.StackResourceSummary & sdk.StackResource {
  const at = new Date(stack.createdAt);
  return {
    StackId: stack.arn,
    StackName: stack.id,
    LogicalResourceId: member.logicalId,
    PhysicalResourceId: member.physicalId,
    ResourceType: member.how.type,
    ResourceStatus: member.status,
    ResourceStatusReason: member.reason,
    Timestamp: at,
    LastUpdatedTimestamp: at,
  };
}

/** For the lists that have no faults, a token is an offset. */
function slice<T>(all: readonly T[], token = "0"): { rows: T[]; NextToken?: string } {
  const end = Number(token) + PAGE;
  return { rows: all.slice(Number(token), end), NextToken: end < all.length ? String(end) : undefined };
}

const kinds = [
  rowsFor<sdk.CloudFormation>()({
    kind: "stack",
    arnPrefix: "arn:aws:cloudformation:{region}:{account}:stack/",
    arn: ({ id }, prefix, { world }) => `${prefix}${id}/${randomUuid(world.random)}`,
    idPattern: ARN,
    idParameters: ["StackName"],
    notFound: [INVALID, "Stack with id {id} does not exist"],
    taken: ["AlreadyExistsException", "Stack [{id}] already exists"],
    fields: STACK,
    refs: [{ field: "role", to: ["iam-role"], breaks: true }],
    isWorkload: true,
    onAdd: (stack, { region }) => adopt(stack, region),
    survey(stack, region, { needs, takes }, uid) {
      const members = doomedOf(stack).map(({ kind, id, how }) => how.link?.(region, id) ?? region.uidOf(kind, id));
      takes.add(uid, ...members);
      needs.add(uid, ...members);
      for (const { id } of stack.exports.flatMap((name) => importersOf(region, name)))
        needs.add(region.uidOf("stack", id), uid);
    },
    lock: {
      action: "UpdateTerminationProtection",
      parameter: "EnableTerminationProtection",
      refusal: [INVALID, "Stack [{id}] cannot be deleted while TerminationProtection is enabled"],
    },
    calls: {
      // Only a stack that is asked for by name says whether it is protected.
      DescribeStacks({ region, table }, { StackName, NextToken: token }, distortion) {
        const stack = StackName && need(region, StackName);
        if (stack)
          return {
            Stacks: [
              { ...stackView(stack, region), EnableTerminationProtection: rootOf(region, stack).locked ?? false },
            ],
          };
        const { rows, next } = pageOf(
          region,
          table.all().filter(isLive),
          { token, size: PAGE, invalid: INVALID },
          distortion,
        );
        return { Stacks: rows.map((each) => stackView(each, region)), NextToken: next };
      },
      // It lists deleted stacks too.
      ListStacks({ region, table }, { StackStatusFilter = [], NextToken: token }, distortion) {
        const wanted = table
          .all()
          .filter(({ status }) => StackStatusFilter.length === 0 || StackStatusFilter.includes(status));
        const { rows, next } = pageOf(region, wanted, { token, size: PAGE, invalid: INVALID }, distortion);
        return { StackSummaries: rows.map((each) => summaryOf(each, region)), NextToken: next };
      },
      ListStackResources({ region }, input) {
        const stack = need(region, input.StackName);
        const { rows, NextToken } = slice(stack.resources, input.NextToken);
        return { StackResourceSummaries: rows.map((member) => memberView(stack, member)), NextToken };
      },
      // It stops at one page, and has no token.
      DescribeStackResources(
        { region, table },
        { StackName, PhysicalResourceId: physical, LogicalResourceId: logical },
      ) {
        const holds = (each: Stack): boolean =>
          isLive(each) && each.resources.some(({ physicalId }) => physicalId === physical);
        const stack = StackName ? need(region, StackName) : table.all().find(holds);
        if (!stack) throw new NotFound(INVALID, `Stack for ${physical} does not exist`);
        const wanted = stack.resources.filter(({ logicalId }) => logicalId === (logical ?? logicalId));
        return { StackResources: slice(wanted).rows.map((member) => memberView(stack, member)) };
      },
      DescribeStackEvents({ region }, input) {
        const { rows, NextToken } = slice(need(region, input.StackName).events, input.NextToken);
        return { StackEvents: rows, NextToken };
      },
      GetTemplate({ region }, { StackName }) {
        const { resources, retainPolicy, copiesDatabases } = need(region, StackName);
        const entries = resources.map(({ logicalId, how, isRetained }) => [
          logicalId,
          {
            Type: how.type,
            DeletionPolicy: isRetained
              ? retainPolicy
              : how.type.includes("::RDS::") && !copiesDatabases
                ? "Delete"
                : undefined,
          },
        ]);
        return { TemplateBody: JSON.stringify({ Resources: Object.fromEntries(entries) }) };
      },
      ListExports: ({ table }) => ({
        Exports: table
          .all()
          .filter(isLive)
          .flatMap(({ arn, exports }) => exports.map((Name) => ({ ExportingStackId: arn, Name, Value: "value" }))),
      }),
      ListImports({ region }, { ExportName = "" }) {
        const Imports = importersOf(region, ExportName).map(({ id }) => id);
        if (Imports.length === 0) throw new NotFound(INVALID, `Export '${ExportName}' is not imported by any stack.`);
        return { Imports };
      },
      UpdateTerminationProtection({ region, table }, { StackName, EnableTerminationProtection: locked }) {
        const stack = need(region, StackName);
        if (stack.parent) throw new ApiError(INVALID, "Termination protection cannot be updated on a nested stack.");
        if (stack.deleting || !isLive(stack))
          throw new ApiError(INVALID, `Stack [${stack.id}] is in the state ${stack.status}.`);
        table.update(stack, { locked });
        return { StackId: stack.arn };
      },
      // Deleting one that does not exist succeeds.
      DeleteStack({ region }, input) {
        const stack = find(region, input.StackName);
        if (stack && isLive(stack)) deleteStack(region, stack, input);
        return {};
      },
    },
  }),
];

export const cloudFormation: ServiceTable = { sdk: "cloudformation", protocol: "query", knownAs: "2010-05-15", kinds };
