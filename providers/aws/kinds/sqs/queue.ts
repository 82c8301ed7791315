import type { QueueAttributeName } from "@aws-sdk/client-sqs";
import type { Resource } from "../../../../src/model/index.ts";
import { asData } from "../../../common/stores.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { awsKind } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { sqs } from "../../services/sqs.ts";

interface Item {
  readonly QueueUrl: string;
}
type Raw = Tagged<Item> & Partial<Record<QueueAttributeName, string>>;

/** What expires so soon is a signal and no data. Karpenter's queue fills with these while its nodes terminate. */
const FLEETING_SECONDS = 15 * 60;
const [listQueues, listTags] = [sqs.action("ListQueues"), sqs.action("ListQueueTags")];
const getAttributes = sqs.action("GetQueueAttributes");

const nameOf = ({ QueueUrl }: Item): string => QueueUrl.slice(QueueUrl.lastIndexOf("/") + 1);

const QUEUES = taggedListing<Item>("queues", {
  id: nameOf,
  // Without a page size, the list stops at 1,000 and gives no token.
  all: (context) =>
    listQueues.list(context, { MaxResults: 1000 }, (page) => page.QueueUrls?.map((QueueUrl) => ({ QueueUrl }))),
  arn: (queue, { client }) => client.arn("sqs", nameOf(queue)),
  readTags: async ({ QueueUrl }, context) => (await listTags.send(context, { QueueUrl })).Tags ?? {},
});

/** A deleted queue stays in the list for a minute, and only this read shows that it is gone. */
async function complete(queues: readonly Item[], context: AwsContext): Promise<Raw[]> {
  return eachThatExists(await QUEUES.complete(queues, context), async (queue) => {
    const { Attributes } = await getAttributes.send(context, { QueueUrl: queue.QueueUrl, AttributeNames: ["All"] });
    return { ...Attributes, ...queue };
  });
}

function messagesIn(raw: Raw): Pick<Resource, "precious"> {
  const counts = [
    raw.ApproximateNumberOfMessages,
    raw.ApproximateNumberOfMessagesNotVisible,
    raw.ApproximateNumberOfMessagesDelayed,
  ];
  const count = counts.reduce((sum, each) => sum + Number(each ?? 0), 0);
  if (count === 0 || Number(raw.MessageRetentionPeriod) <= FLEETING_SECONDS) return {};
  return asData(`it is a queue with about ${count} ${count === 1 ? "message" : "messages"} in it`);
}

export const queue = awsKind<Item, Raw>(
  sqs,
  { ...QUEUES, complete },
  {
    name: "queue",
    summary: "An SQS queue, with its messages",
    testedOn: "moto",
    category: "data",
    selectedBy: ["tag"],
    idInArn: /^([^/:]+)$/,
    terraform: { aws_sqs_queue: (read) => read("name") },
    terraformParts: [[/^aws_sqs_queue_(redrive_(allow_)?)?policy$/, "queue_url"]],
    whyNoSuchId: (id) => (id.includes("/") ? "a queue is given by its name, and not by its URL" : undefined),
    createdAt: ({ CreatedTimestamp }) => 1000 * Number(CreatedTimestamp),
    describe: (raw) => ({ uid: raw.CreatedTimestamp, name: nameOf(raw), tags: raw.tags, ...messagesIn(raw) }),
    delete: { ...sqs.action("DeleteQueue").goal(({ raw }) => ({ QueueUrl: raw.QueueUrl })), typicalMs: 20_000 },
  },
);
