import type { LogGroup } from "@aws-sdk/client-cloudwatch-logs";
import type { Address, Fact } from "../../../../src/model/index.ts";
import { asData, UNCOPIED_STORE, withoutCopy } from "../../../common/stores.ts";
import { addressesOf, goesBefore, idsIn } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { awsKind, idsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { logs } from "../../services/logs.ts";
import { AFTER_ITS_WRITER, listLogGroups } from "../../storage/log-groups.ts";

const MOST_ASKED_BY_NAME = 20;
const listTags = logs.action("ListTagsForResource");
const tagGroup = logs.action("TagResource", "Mark");

/** The services that name a log group after what writes to it. */
const WRITERS: readonly (readonly [RegExp, kind: string])[] = [
  [/^\/aws\/(?:eks|containerinsights)\/([^/]+)\//, "eks-cluster"],
  [/^\/aws\/rds\/instance\/([^/]+)\//, "db-instance"],
  [/^\/aws\/rds\/cluster\/([^/]+)\//, "db-cluster"],
];

async function named(names: readonly string[], context: AwsContext): Promise<LogGroup[]> {
  const possible = idsIn(names).filter((name) => /^[\w./#-]{1,512}$/.test(name));
  if (possible.length > MOST_ASKED_BY_NAME) return listLogGroups(context);
  return (await Promise.all(possible.map((name) => listLogGroups(context, name)))).flat();
}

const arnOf = ({ logGroupName }: LogGroup, { client }: AwsContext): string =>
  client.arn("logs", `log-group:${logGroupName}`);

const GROUPS = taggedListing<LogGroup>("log groups", {
  id: ({ logGroupName = "" }) => logGroupName,
  all: (context) => listLogGroups(context),
  byIds: (refs, context) => named(idsOf(refs), context),
  arn: arnOf,
  readTags: async (group, context) => (await listTags.send(context, { resourceArn: arnOf(group, context) })).tags ?? {},
});

function afterWriters(name: string, self: Address, context: AwsContext): Fact[] {
  const writers = WRITERS.flatMap(([pattern, kind]) => addressesOf(context, kind, pattern.exec(name)?.[1]));
  return goesBefore(writers, self, AFTER_ITS_WRITER);
}

export const logGroup = awsKind<LogGroup, Tagged<LogGroup>>(logs, GROUPS, {
  name: "log-group",
  summary: "A CloudWatch Logs group, with its streams",
  testedOn: "moto",
  ...UNCOPIED_STORE,
  selectedBy: ["tag"],
  ifUnlisted: "warn",
  holdsIfUnsearched: (_from, _isForbidden, { include }) => include.includes("data"),
  idInArn: /^log-group:([^:]+)(?::\*)?$/,
  terraform: ["aws_cloudwatch_log_group"],
  terraformParts: [[/^aws_cloudwatch_log_(stream|(metric|subscription)_filter)$/, "log_group_name"]],
  whyNoSuchId: (id) =>
    id.startsWith("aws/") ? `a name that starts with a slash keeps it, as in log-group//${id}` : undefined,
  createdAt: ({ creationTime }) => creationTime,
  describe: ({ logGroupName: name = "", creationTime, storedBytes, tags }, self, context) => ({
    uid: String(creationTime),
    name,
    tags,
    ...asData("it is a log group", storedBytes),
    facts: [...afterWriters(name, self, context), ...withoutCopy(self, context)],
  }),
  refs: {
    // Lambda makes this group by itself, without tags, so only its function leads to it.
    "lambda-function": {
      ids: ({ logGroupName = "" }) => /^\/aws\/lambda\/([\w-]+)$/.exec(logGroupName)?.[1],
      facts: (extra, owner) => [
        { type: "extra", extra, owner, include: "data", when: "after", reason: AFTER_ITS_WRITER },
      ],
      search: (functions, context) =>
        named(
          idsOf(functions).map((name) => `/aws/lambda/${name}`),
          context,
        ),
    },
  },
  mark: async ({ raw }, tags, context) =>
    void (await tagGroup.send(context, { resourceArn: arnOf(raw, context), tags })),
  markedOnlyFor: { owners: ["lambda-function", "stack"] },
  lock: {
    reason: ({ deletionProtectionEnabled }) => deletionProtectionEnabled && "it has deletion protection",
    lift: logs
      .action("PutLogGroupDeletionProtection", "KeepAndUnlock")
      .goal(({ id }) => ({ logGroupIdentifier: id, deletionProtectionEnabled: false })),
  },
  delete: logs.action("DeleteLogGroup").goal(({ id }) => ({ logGroupName: id })),
});
