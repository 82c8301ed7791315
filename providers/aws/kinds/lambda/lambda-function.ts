import { type Address, type Fact, type Resource, unlessGone } from "../../../../src/model/index.ts";
import { addressesOf, goesBefore, idsIn, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { allFunctions, functionsNamed, isFunctionName, type LambdaFunction } from "../../compute/functions.ts";
import { awsKind, idsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { interfacesOfTenants } from "../../network/tenant-interfaces.ts";
import { lambda } from "../../services/lambda.ts";
import { AFTER_ITS_WRITER } from "../../storage/log-groups.ts";

const [listTags, deleteFunction] = [lambda.action("ListTags"), lambda.action("DeleteFunction")];
const [listMappings, deleteMapping] = [
  lambda.action("ListEventSourceMappings"),
  lambda.action("DeleteEventSourceMapping"),
];

const arnOf = ({ name }: LambdaFunction, { client }: AwsContext): string => client.arn("lambda", `function:${name}`);
const subnetIdsOf = ({ versions }: LambdaFunction): string[] =>
  versions.flatMap(({ VpcConfig }) => VpcConfig?.SubnetIds ?? []);
const ROLES = runsAs<LambdaFunction>(({ versions }) => versions.map(({ Role }) => Role));
// Lambda tells neither when a function was made nor an id of its own. It is no younger than its last change.
const changedAt = ({ latest }: LambdaFunction): string | undefined => latest?.LastModified;

const FUNCTIONS = taggedListing<LambdaFunction>("functions", {
  id: ({ name }) => name,
  all: allFunctions,
  byIds: (refs, context) => functionsNamed(idsOf(refs), context),
  arn: arnOf,
  readTags: async (item, context) => (await listTags.send(context, { Resource: arnOf(item, context) })).Tags ?? {},
});

function beforeItsLogs({ versions }: LambdaFunction, self: Address, context: AwsContext): Fact[] {
  const names = versions.map(({ LoggingConfig }) => LoggingConfig?.LogGroup);
  return goesBefore(self, addressesOf(context, "log-group", names), AFTER_ITS_WRITER);
}

function beforeItsRoles(nic: Address, { raw }: Resource<LambdaFunction>, context: AwsContext): Fact[] {
  const roles = addressesOf(context, "iam-role", idsIn(ROLES.ids(raw)));
  return goesBefore(nic, roles, "Lambda removes a function's interfaces with that function's role");
}

/** An event source mapping outlives its function, and nothing would lead to it then. */
async function act({ id: FunctionName }: Resource, context: AwsContext): Promise<void> {
  for (const { UUID, State } of await listMappings.list(
    context,
    { FunctionName },
    (page) => page.EventSourceMappings,
  )) {
    if (State !== "Deleting") await deleteMapping.send(context, { UUID }).catch(unlessGone);
  }
  await deleteFunction.send(context, { FunctionName });
}

export const lambdaFunction = awsKind<LambdaFunction, Tagged<LambdaFunction>>(lambda, FUNCTIONS, {
  name: "lambda-function",
  plural: "Lambda functions",
  summary: "A Lambda function, with its versions, aliases and event source mappings",
  testedOn: "moto",
  selectedBy: ["tag"],
  ifUnlisted: "warn",
  searchedInChecks: true,
  idInArn: /^function:([^:]+)$/,
  terraform: ["aws_lambda_function"],
  terraformParts: [
    [/^aws_lambda_(alias|permission|function_url|function_event_invoke_config)$/, "function_name"],
    [/^aws_lambda_event_source_mapping$/, "function_arn"],
  ],
  whyNoSuchId: (id) => (isFunctionName(id) ? undefined : "a function is named without a version or an alias"),
  createdAt: changedAt,
  describe: (raw, self, context) => ({
    uid: changedAt(raw),
    name: raw.name,
    tags: raw.tags,
    foreignBecause: raw.versions.some(({ MasterArn }) => MasterArn)
      ? "it is a replica that Lambda@Edge manages"
      : undefined,
    facts: beforeItsLogs(raw, self, context),
  }),
  refs: {
    "iam-role": ROLES,
    // An idle function gives up its interfaces, and needs its network all the same.
    subnet: {
      ids: subnetIdsOf,
      facts: (self, subnet) => uses(self, subnet, "the function runs in this subnet"),
    },
    "security-group": {
      ids: ({ versions }) => versions.flatMap(({ VpcConfig }) => VpcConfig?.SecurityGroupIds ?? []),
      facts: (self, group) => uses(self, group, "the function is in this security group"),
    },
  },
  inspect: (functions, context) =>
    interfacesOfTenants(functions, ({ raw }) => subnetIdsOf(raw), context, beforeItsRoles),
  delete: { act, typicalMs: AT_ONCE_MS },
});
