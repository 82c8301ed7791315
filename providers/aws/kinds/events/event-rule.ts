import type { EventBus, Rule, Target } from "@aws-sdk/client-eventbridge";
import type { Role } from "@aws-sdk/client-iam";
import { digest } from "../../../../src/model/digest.ts";
import type { Address, Fact, Resource } from "../../../../src/model/index.ts";
import { chunks, indexBy } from "../../../common/collections.ts";
import { addressesOf, goesBefore, type ItemFinding, idsIn, type Reference, wants } from "../../../kit/index.ts";
import type { AwsClient, AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { eachThatExists } from "../../api/reading.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { aliasesOf, type LambdaFunction } from "../../compute/functions.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { trustsService } from "../../identity/trust.ts";
import { events } from "../../services/events.ts";

type Sending = { readonly targets: readonly Target[] };
type Raw = Tagged<Rule> & Sending;

const MAX_TARGETS_AT_ONCE = 10;
/** The kinds of ours that a rule may send to, with the service and the start of the resource in their ARNs. */
const RECEIVERS: Readonly<Record<string, readonly [service: string, prefix: string]>> = {
  queue: ["sqs", ""],
  "lambda-function": ["lambda", "function:"],
  "log-group": ["logs", "log-group:"],
};
const [listBuses, listRules] = [events.action("ListEventBuses"), events.action("ListRules")];
const [listTargets, listSenders] = [events.action("ListTargetsByRule"), events.action("ListRuleNamesByTarget")];
const listTags = events.action("ListTagsForResource");
const [removeTargets, deleteRule] = [events.action("RemoveTargets"), events.action("DeleteRule")];

function idOf({ Name, EventBusName = "default" }: Rule): string {
  return EventBusName === "default" ? `${Name}` : `${EventBusName}/${Name}`;
}

function allBuses(context: AwsContext): Promise<EventBus[]> {
  return context.once("event buses", () => listBuses.list(context, {}, (page) => page.EventBuses));
}

async function onEveryBus(context: AwsContext, read: (bus: string | undefined) => Promise<Rule[]>): Promise<Rule[]> {
  const buses = await allBuses(context);
  const onOne = async (EventBusName: string | undefined): Promise<Rule[]> =>
    (await read(EventBusName)).map((rule) => ({ ...rule, EventBusName }));
  return (await eachThatExists(buses, ({ Name }) => onOne(Name))).flat();
}

const RULES = taggedListing<Rule>("event rules", {
  id: idOf,
  all: (context) =>
    onEveryBus(context, (EventBusName) => listRules.list(context, { EventBusName }, (page) => page.Rules)),
  arn: ({ Arn }) => Arn,
  readTags: async ({ Arn: ResourceARN }, context) => tagsOf((await listTags.send(context, { ResourceARN })).Tags),
});

function withTargets<Item extends Rule>(rules: readonly Item[], context: AwsContext): Promise<(Item & Sending)[]> {
  return eachThatExists(rules, async (rule) => {
    const input = { Rule: rule.Name, EventBusName: rule.EventBusName };
    const read = (): Promise<Target[]> => listTargets.list(context, input, (page) => page.Targets);
    return { ...rule, targets: context.phase === "wait" ? [] : await context.once(`targets of ${idOf(rule)}`, read) };
  });
}

/** A role is more often a target's than the rule's own. Those cost a read for each rule, so only such a role is worth it. */
const ROLES: Reference<AwsClient, Rule & Partial<Sending>> = {
  ...runsAs(({ RoleArn, targets = [] }) => [RoleArn, ...targets.map((target) => target.RoleArn)]),
  async search(roles: readonly Resource<Role>[], context) {
    const rules = await RULES.all(context);
    return roles.some(({ raw }) => trustsService(raw, "events")) ? withTargets(rules, context) : rules;
  },
};

function arnOf(kind: string, id: string, { client }: AwsContext): string {
  const [service = "", prefix] = RECEIVERS[kind] ?? [];
  return client.arn(service, `${prefix}${id}`);
}

function receiversOf({ Arn = "" }: Target, context: AwsContext): Address[] {
  return Object.keys(RECEIVERS).flatMap((kind) => {
    const start = arnOf(kind, "", context);
    return addressesOf(context, kind, Arn.startsWith(start) ? Arn.slice(start.length).split(":")[0] : undefined);
  });
}

function sendsTo(target: Target, rule: Address, context: AwsContext): Fact[] {
  return receiversOf(target, context).flatMap((address) => {
    const message = `${rule} is not being deleted, and the events that it sends to ${address} will be lost.`;
    return [
      ...goesBefore(rule, address, "a rule should stop sending events before its target is deleted"),
      ...wants(rule, address, "a kept rule sends its events there"),
      { type: "warns", address, code: "breaks-rule", message, unless: rule },
    ];
  });
}

/** What may follow a receiver's ARN in a target, but for a function's aliases. */
function endingsOf({ kind, raw }: Resource): string[] {
  if (kind === "lambda-function") return ["", ...(raw as LambdaFunction).versions.map(({ Version }) => `:${Version}`)];
  return kind === "log-group" ? ["", ":*"] : [""];
}

/** The ids of the rules that send to a receiver. */
type Senders = (receiver: Resource) => Promise<readonly string[]>;

async function byReadingEachRule(rules: readonly Rule[], context: AwsContext): Promise<Senders> {
  const sending = indexBy(await withTargets(rules, context), ({ targets }) =>
    targets.flatMap((target) => receiversOf(target, context)),
  );
  return async ({ kind, id }) => sending(context.address(kind, id)).map(idOf);
}

/** EventBridge finds rules only by a target's exact ARN, so it is asked about each one that the receiver goes by. */
function byAskingForEachArn(rules: readonly Rule[], context: AwsContext): Senders {
  const sendingToArn = (TargetArn: string): Promise<Rule[]> =>
    onEveryBus(context, (EventBusName) =>
      listSenders.list(context, { TargetArn, EventBusName }, (page) => page.RuleNames?.map((Name) => ({ Name }))),
    );
  return async (receiver) => {
    const { kind, id } = receiver;
    const aliases = kind === "lambda-function" ? await aliasesOf(id, context).catch(unlessForbidden) : [];
    if (!aliases) return (await byReadingEachRule(rules, context))(receiver);
    const endings = [...endingsOf(receiver), ...aliases.map((alias) => `:${alias}`)];
    const found = await Promise.all(endings.map((ending) => sendingToArn(`${arnOf(kind, id, context)}${ending}`)));
    return found.flat().map(idOf);
  };
}

/** Both ways find every rule, so it takes the one with fewer reads. */
async function sendingTo(receivers: readonly Resource[], context: AwsContext): Promise<ItemFinding<Rule>[]> {
  const [rules, buses] = await Promise.all([RULES.all(context), allBuses(context)]);
  const isFewRules = rules.length <= receivers.flatMap(endingsOf).length * buses.length;
  const sendersTo = isFewRules ? await byReadingEachRule(rules, context) : byAskingForEachArn(rules, context);
  const withId = indexBy(rules, (rule) => [idOf(rule)]);
  return eachThatExists(receivers, async (each) => ({
    about: each.id,
    items: idsIn(await sendersTo(each)).flatMap(withId),
  }));
}

async function act({ raw: { Name, EventBusName, targets } }: Resource<Raw>, context: AwsContext): Promise<void> {
  for (const some of chunks(targets, MAX_TARGETS_AT_ONCE)) {
    // The call succeeds as a whole, and gives each target's failure in its reply.
    const Ids = some.map(({ Id = "" }) => Id);
    const [failure] = (await removeTargets.send(context, { Rule: Name, EventBusName, Ids })).FailedEntries ?? [];
    removeTargets.failOn(failure && { Code: failure.ErrorCode, Message: failure.ErrorMessage });
  }
  await deleteRule.send(context, { Name, EventBusName });
}

export const eventRule = awsKind<Rule, Raw>(
  events,
  { ...RULES, complete: async (rules, context) => withTargets(await RULES.complete(rules, context), context) },
  {
    name: "event-rule",
    summary: "An EventBridge rule. What it sends to stays",
    testedOn: "moto",
    selectedBy: ["tag"],
    ifUnlisted: "warn",
    searchedInChecks: true,
    idInArn: /^rule\/(?:default\/)?(.+)$/,
    terraform: { aws_cloudwatch_event_rule: (read) => /:rule\/(?:default\/)?(.+)$/.exec(read("arn") ?? "")?.[1] },
    terraformParts: [[/^aws_cloudwatch_event_target$/, "rule"]],
    whyNoSuchId: (id) => (id.startsWith("default/") ? "a rule on the default bus is named without the bus" : undefined),
    describe: ({ Name, EventPattern, ScheduleExpression, ManagedBy, tags, targets }, self, context) => ({
      // It has neither an id nor an age, so a rule that matches other events counts as another.
      uid: digest([EventPattern ?? "", ScheduleExpression ?? ""]),
      name: Name,
      tags,
      foreignBecause: ManagedBy ? `it is managed by ${ManagedBy}` : undefined,
      facts: targets.flatMap((target) => sendsTo(target, self, context)),
    }),
    refs: { "iam-role": ROLES },
    foundFrom: { queue: sendingTo, "lambda-function": sendingTo, "log-group": sendingTo },
    delete: { act, typicalMs: AT_ONCE_MS },
  },
);
