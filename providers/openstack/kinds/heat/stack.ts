import {
  type Address,
  type Fact,
  listTwice,
  messageOf,
  type Observation,
  printable,
  type Resource,
} from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { goesWithStack } from "../../../common/stacks.ts";
import { addressesOf, moving, READY, warns } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { perProject, present, within } from "../../api/collection.ts";
import { brokenIn, distinct, idsOf, timeOf } from "../../api/records.ts";
import { howToSkip } from "../../api/service.ts";
import { demandLiveHosts } from "../../compute/host-proof.ts";
import { readServers } from "../../compute/servers.ts";
import {
  inEachProject,
  isUnlistable,
  type OpenStackKind,
  type OpenStackListing,
  type OpenStackSearch,
  openStackKind,
  placeOf,
} from "../../declaring/kind.ts";
import { demandService } from "../../declaring/record-kind.ts";
import { tagsOf } from "../../declaring/tags.ts";
import { heat, isDeleted, pathOf, projectStacks, type Stack, stacksByIds } from "../../services/heat.ts";
import { memberFacts } from "../../stacks/facts.ts";
import { MEMBER_KINDS } from "../../stacks/member-types.ts";
import { type Member, membersOf, physicalIdsOf } from "../../stacks/members.ts";

interface Whole extends Stack {
  readonly members: readonly Member[];
}

const NAME = "stack";
const MOST_FAILURES_SHOWN = 5;

const STACKS: OpenStackListing<Stack, Whole> = {
  id: ({ id }) => id,
  all: (context) => projectStacks(context),
  byIds: async (refs, context) =>
    context.client.has(heat) || refs.some(({ planned }) => planned) ? stacksByIds(idsOf(refs), context) : [],
  async byNames(names, context) {
    demandService(heat, context);
    return (await projectStacks(context)).filter(({ stack_name }) => names.includes(stack_name));
  },
  // Reading a stack's members is costly, so the tags are compared first.
  byTags: async (filter, context) =>
    (await projectStacks(context)).filter((each) =>
      Object.keys(filter).every((key) => Object.hasOwn(tagsOf(each), key)),
    ),
  complete(stacks, context) {
    const whole = async (each: Stack): Promise<Whole> => {
      const isWorthReading = context.phase !== "wait" || each.stack_status === "DELETE_FAILED";
      // A nested stack goes only with its root, which has all of its members.
      return { ...each, members: isWorthReading && !each.parent ? await membersOf(each, context) : [] };
    };
    return Promise.all(stacks.map(whole));
  },
};

function stackUnknown(address: Address, why: string): Fact[] {
  const reason = `it may belong to a Heat stack that is protected or stays, and Heat cannot be asked: ${why}`;
  const remedy = `Try again once Heat answers. ${howToSkip(heat, "If you know that no stack has this resource")}`;
  return [{ type: "blocks", address, code: "stack-unknown", reason, remedy }];
}

/**
 * Heat leaves no mark on what it makes, so this takes a read for each stack of the project, however many resources are
 * asked about. A check lists the stacks, and reads only those that are new or have been updated.
 */
const stacksOf: OpenStackSearch<Stack, Whole> = async (resources, context, describe) => {
  if (context.phase === "wait" || !context.client.has(heat)) return [];
  const isPlanning = context.phase === "plan";
  try {
    // One list can leave a stack out, and nothing in the cloud would refuse on its behalf. A check also has the plan's.
    const lists = await listTwice(
      context,
      (look) => perProject(look, resources, projectStacks),
      () => isPlanning,
    );
    const stacks = distinct(lists.flat());
    const made = await Promise.all(stacks.map(async (each) => ({ each, ids: await physicalIdsOf(each, context) })));
    // Heat's id for a router's link begins with the router's, and ours for a record set with its zone's.
    const makersOf = indexBy(made, ({ ids }) => ids.flatMap((id) => [id, id.split(":")[0]]));
    const stacksAt = ({ kind, id }: Resource): Stack[] =>
      id
        .split("/")
        .slice(kind === "container" ? 1 : 0)
        .flatMap(makersOf)
        .map(({ each }) => each);
    const described = indexBy(await describe(resources.flatMap(stacksAt)), ({ id }) => [id]);
    return resources.map((each) => ({ about: each.id, resources: idsOf(distinct(stacksAt(each))).flatMap(described) }));
  } catch (error) {
    // A check that fails is made again.
    if (!isPlanning || !isUnlistable(error)) throw error;
    return resources.map(({ kind, id }) => ({
      about: id,
      facts: stackUnknown(context.address(kind, id), messageOf(error)),
    }));
  }
};

function drift({ id, stack_name, members }: Whole, context: OpenStackContext): Fact[] {
  const message = printable(
    `This resource belongs to the stack ${stack_name}. The stack stays, and will no longer match its template.`,
  );
  return members.flatMap((member) =>
    warns(context.address(member.kind, member.id), "stack-drifts", message, context.address(NAME, id)),
  );
}

function failureOf({ stack_status, updated_time }: Stack): string | undefined {
  return stack_status === "DELETE_FAILED" ? `${stack_status} ${updated_time}` : undefined;
}

/** A failure that the plan saw is tried again, since the plan clears its cause first. */
function observe({ raw, planned }: Resource<Whole>): Observation {
  // Heat stops a creation or an update in order to delete.
  if (/^(DELETE|SNAPSHOT|RESTORE)_IN_PROGRESS$/.test(raw.stack_status)) return moving(raw.stack_status);
  const failure = failureOf(raw);
  if (!failure || failure === planned?.failure) return READY;
  const failed = raw.members
    .filter((member) => member.failure !== undefined)
    .slice(0, MOST_FAILURES_SHOWN)
    .map((member) => `${member.path}: ${member.failure}`);
  const reason = printable(`Heat could not delete the stack: ${failed.join("; ") || raw.stack_status_reason}`);
  const remedy =
    "Run the same command again. teardown will delete the failed resources itself where it can, and then retry the stack.";
  return { state: "stuck", hold: { code: "delete-failed", reason, remedy } };
}

const declared = openStackKind(heat, STACKS, {
  name: NAME,
  summary: "A Heat stack, with its resources and nested stacks, except those that a template retains",
  testedOn: "real",
  selectedBy: ["name", "tag"],
  terraform: ["orchestration_stack"],
  gone: isDeleted,
  createdAt: ({ creation_time }) => timeOf(creation_time),
  describe(raw, self, context) {
    const failure = failureOf(raw);
    return {
      name: raw.stack_name,
      status: raw.stack_status,
      tags: tagsOf(raw),
      facts: [
        ...addressesOf(context, NAME, raw.parent).flatMap((parent) => goesWithStack(self, parent, true)),
        ...raw.members.flatMap((member) => memberFacts(member, raw, context)),
        ...drift(raw, context),
      ],
      data: { ...placeOf(raw.project, context), ...(failure && { failure }) },
    };
  },
  foundFrom: {
    project: inEachProject(heat, { name: NAME }, projectStacks),
    ...Object.fromEntries(MEMBER_KINDS.map((kind) => [kind, stacksOf])),
  },
  suspects: async (context) => (await projectStacks(context)).filter((each) => each.stack_status.endsWith("_FAILED")),
  trouble: ({ status = "", raw }) =>
    status.endsWith("_FAILED") && brokenIn(status, timeOf(raw.updated_time ?? raw.creation_time)),
  delete: {
    observe,
    async act({ raw }, context) {
      const servers = raw.members
        .filter(({ kind, fate }) => kind === "server" && fate !== "retained")
        .map(({ id }) => within(raw.project, id));
      await demandLiveHosts(present(await readServers(context, servers)), context);
      await context.client.request(heat, "DELETE", pathOf(raw));
    },
    native: ({ id }, scope) => openstackWords(scope, "stack delete --yes", id),
    typicalMs: 15_000,
    patienceMs: 2 * 3_600_000,
  },
});

export const stack: OpenStackKind = {
  ...declared,
  projectsOf: async (context) => (await projectStacks(context)).map(({ project }) => project),
};
