import {
  type Address,
  CloudError,
  type Fact,
  type Finding,
  type Hold,
  type Observation,
  printable,
  type Resource,
  type TagFilter,
} from "../../../../src/model/index.ts";
import { goesBefore, moving, REACHED, READY, wants, warns } from "../../../kit/index.ts";
import { forceCommand, openstackCommand, openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { hasStatus } from "../../api/errors.ts";
import { isUuid, nameOf, recordsOf, timeOf } from "../../api/records.ts";
import { failedAction } from "../../compute/actions.ts";
import { demandEveryCell, isStub, projectServers, searchableServers, unknownState } from "../../compute/cells.ts";
import { halfDeletion } from "../../compute/deletions.ts";
import { demandLiveHosts, silentHostFacts } from "../../compute/host-proof.ts";
import { isPoweredOff, isStoppable, unansweredBy } from "../../compute/power.ts";
import { imageOf, readServers, serversBuiltFrom, softDeletedServers, taskOf } from "../../compute/servers.ts";
import { AT_ONCE_MS } from "../../declaring/kind.ts";
import { answersIn, byNames, recordKind } from "../../declaring/record-kind.ts";
import { anyTagQueries, asksOnlyForMarks, byAnyTag, plainTags, spansProjects } from "../../declaring/tags.ts";
import { whyNoHost } from "../../naming/impossible-ids.ts";
import { SERVERS, type Server } from "../../services/nova.ts";

/** A record, with what `observe` needs. */
interface ServerState extends Server {
  /** Why waiting will not delete it. */
  readonly stuck?: Hold;
  readonly halfDeleted?: Hold;
  /** Why we can only wait: its cell or its host does not answer. */
  readonly unanswered?: Hold;
}

const NO_MICROVERSIONS: Hold = {
  code: "microversion-ignored",
  reason: "Nova answered without the microversion that shows locks and delete-on-termination volumes",
  remedy: "Set compute_endpoint_override to Nova's v2.1 endpoint, and check that no proxy drops OpenStack-API-Version.",
};

function faultOf(server: Server): string {
  return printable(server.fault?.message?.slice(0, 200) ?? "no fault is recorded");
}

function withHolds(server: ServerState, context: OpenStackContext): ServerState {
  const softDeleted: Hold = {
    code: "server-soft-deleted",
    reason: "the server is soft-deleted, and keeps its ports and volumes until Nova reclaims it",
    remedy: `To delete the server permanently, run: ${forceCommand(context.address("server", server.id))}`,
  };
  return {
    ...server,
    stuck: server.status === "SOFT_DELETED" ? softDeleted : server.stuck,
    halfDeleted: halfDeletion(server, context),
    unanswered: unansweredBy(server, context),
  };
}

function factsOf(server: Server, address: Address, context: OpenStackContext): Fact[] {
  const facts = silentHostFacts(server, context);
  if (context.options.snapshotFirst && server.image) {
    const message =
      "--snapshot-first copies only volumes. This server's root disk is not a volume, so it is lost with the server.";
    facts.push(...warns(address, "root-disk-not-copied", message));
  }
  if (server.status === "UNKNOWN") facts.push({ type: "blocks", address, ...unknownState(context) });
  else if (server.locked === undefined) facts.push({ type: "blocks", address, ...NO_MICROVERSIONS });
  return facts;
}

async function failedDeletionOf(server: Server, context: OpenStackContext): Promise<Hold | undefined> {
  if (server.status !== "ERROR" || taskOf(server)) return undefined;
  const request = await failedAction(context, server.id, "delete");
  if (!request) return undefined;
  const details = openstackCommand(context.scope, "server event show", server.id, request);
  return {
    code: "server-delete-failed",
    reason: `Nova failed to delete the server: ${faultOf(server)}`,
    remedy: `An administrator can see why with: ${details}. Once that is fixed, run the same command again.`,
  };
}

async function withFailure(server: Server, context: OpenStackContext): Promise<ServerState> {
  return { ...server, stuck: await failedDeletionOf(server, context) };
}

/** A name means a soft-deleted server only while no live one has it. */
async function serversNamed(names: readonly string[], context: OpenStackContext): Promise<Server[]> {
  // Nova's filter is a regular expression, in the database's dialect. A dot is safe in all of them.
  const patterns = names.map((name) => `^${name.replace(/[^\w -]+/g, ".+")}$`);
  const live = await byNames(SERVERS, patterns, context);
  const found = new Set(live.map(({ name }) => name));
  const missing = new Set(names.filter((name) => !found.has(name)));
  // An id has had its own answer.
  if ([...missing].every(isUuid)) return live;
  const [restorable] = await Promise.all([
    softDeletedServers(context, context.client.project.id, { names: missing }),
    demandEveryCell(context),
  ]);
  return [...live, ...restorable];
}

async function serversMarked(filter: TagFilter, context: OpenStackContext): Promise<Server[]> {
  const project = spansProjects(filter, context) ? undefined : context.client.project.id;
  const lists = await Promise.all([
    byAnyTag(SERVERS, filter, context),
    ...anyTagQueries(filter).map((query) => softDeletedServers(context, project, { filter: query })),
  ]);
  return lists.flat();
}

export const server = recordKind<ServerState>(SERVERS, {
  name: "server",
  summary: "A Nova server, with its ports, trunks and delete-on-termination volumes",
  testedOn: "real",
  category: "machines",
  hostsWork: true,
  foundByIdOnly: true,
  ifUnlisted: "fail",
  whyNoSuchId: whyNoHost,
  terraform: ["compute_instance"],
  terraformParts: {
    compute_floatingip_associate: ["instance_id"],
    compute_interface_attach: ["instance_id", "port_id"],
  },
  listing: {
    inProject: projectServers,
    all: searchableServers,
    async byIds(refs, context) {
      // An earlier failure explains why it is still there, but is no reason for a run not to try again.
      const isUntried = (id: string): boolean => context.phase !== "plan" && !context.client.accepted(`delete ${id}`);
      const answers = answersIn(await readServers(context, refs)).map((each) => {
        if ("gone" in each) return each;
        return isUntried(each.id) ? { ...each, stuck: undefined } : withFailure(each, context);
      });
      return Promise.all(answers);
    },
    byNames: async (names, context) =>
      Promise.all((await serversNamed(names, context)).map((each) => withFailure(each, context))),
    // Nova cannot filter by metadata, so only our own marks, which are tags, spare us the whole list.
    byTags: (tags, context) => (asksOnlyForMarks(tags) ? serversMarked(tags, context) : searchableServers(context)),
    complete: async (servers, context) => servers.map((each) => withHolds(each, context)),
  },
  createdAt: ({ created }) => timeOf(created),
  describe: (raw, self, context) => ({ poweredOff: isPoweredOff(raw), facts: factsOf(raw, self, context) }),
  refs: {
    // Glance deletes an image whoever uses it.
    image: {
      ids: imageOf,
      onlyOnSearch: true,
      facts: (self, image, raw) => [
        ...goesBefore(self, image, "some Glance stores cannot delete an image while a server's disk is a clone of it"),
        ...wants(self, image, "the server was built from this image"),
        ...warns(image, "image-in-use", `${nameOf(raw)} stays, and can no longer be rebuilt from this image.`, self),
      ],
      search: serversBuiltFrom,
    },
  },
  async inspect(servers, context) {
    // Their ports and volumes will ask for them.
    await SERVERS.remember(context, recordsOf(servers));
    const warnOfFailure = async ({ id, raw }: Resource<Server>): Promise<Finding> => {
      const hold = await failedDeletionOf(raw, context);
      const facts = hold && warns(context.address("server", id), hold.code, `Last time ${hold.reason}. ${hold.remedy}`);
      return { about: id, facts };
    };
    return context.phase === "plan" ? Promise.all(servers.map(warnOfFailure)) : [];
  },
  trouble({ raw }) {
    const evidence = raw.status === "ERROR" ? `in ERROR: ${faultOf(raw)}` : raw.halfDeleted?.reason;
    return evidence !== undefined && { trouble: "broken", evidence, since: timeOf(raw.updated) };
  },
  async mark({ id }, tags, context) {
    for (const tag of plainTags(tags)) await SERVERS.change(context, "PUT", [id, "tags", tag]);
  },
  lock: {
    reason: ({ locked }) => locked && "the server is locked",
    lift: {
      act: ({ id }, context) =>
        SERVERS.action(context, id, { unlock: null }).catch((error: unknown) => {
          if (!hasStatus(error, 403)) throw error;
          const reason = "an administrator locked the server, and only one can unlock it";
          const remedy = `Ask an administrator to run: ${openstackCommand(context.scope, "server unlock", id)}`;
          throw new CloudError("fatal", error.message, { hold: { code: "admin-lock", reason, remedy } });
        }),
      native: ({ id }, scope) => openstackWords(scope, "server unlock", id),
      typicalMs: AT_ONCE_MS,
    },
  },
  delete: {
    observe({ raw }): Observation {
      if (isStub(raw) && raw.unanswered) return { state: "held", hold: raw.unanswered };
      // It reads as deleting, but only another DELETE moves it on.
      if (raw.halfDeleted) return READY;
      if (taskOf(raw)?.endsWith("deleting")) return moving("deleting");
      return raw.stuck ? { state: "stuck", hold: raw.stuck } : READY;
    },
    async act(resource, context) {
      await demandLiveHosts([resource.raw], context);
      await SERVERS.remove(context, resource);
    },
    escalations: [
      {
        describe: "force-delete the server if Nova only soft-deletes it",
        applies: ({ status }) => status === "SOFT_DELETED",
        act: ({ id }, context) => SERVERS.action(context, id, { forceDelete: null }),
      },
    ],
    typicalMs: 5000,
  },
  goals: {
    stopped: {
      observe({ raw }): Observation {
        if (isPoweredOff(raw)) return REACHED;
        if (raw.halfDeleted) return { state: "stuck", hold: raw.halfDeleted };
        if (raw.unanswered) return { state: "held", hold: raw.unanswered };
        const task = taskOf(raw);
        if (task) return moving(task);
        if (isStoppable(raw)) return READY;
        const reason = `the server is ${raw.status}: Nova does not show it as powered off, and cannot stop it in that state`;
        const remedy = "Make the server ACTIVE, or have an administrator check its host, then run this again.";
        return { state: "stuck", hold: { code: "server-not-stoppable", reason, remedy } };
      },
      act: ({ id }, context) => SERVERS.action(context, id, { "os-stop": null }),
      native: ({ id }, scope) => openstackWords(scope, "server stop", id),
      typicalMs: 5000,
    },
  },
});
