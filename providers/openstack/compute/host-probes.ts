// The two questions that a member can ask about a server's host. Anyone can ask for a console log, which only the host
// itself can give. Nova goes by the host's heartbeat, which can be missing while the host still answers, so it is asked
// about that too. The servers of one host share each answer, unless it holds only for the server that was asked about.

import { CloudError, hasClass } from "../../../src/model/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { nova, SERVERS, type Server } from "../services/nova.ts";
import { taskOf } from "./servers.ts";

const NO_LINES_OF_LOG = { "os-getConsoleOutput": { length: 0 } };
/** No flavor's id can have a "!". Nova checks the heartbeat, then looks for the flavor, and has changed nothing by then. */
const IMPOSSIBLE_RESIZE = { resize: { flavorRef: "teardown-host-check!" } };
/** A microversion of Ussuri, the first release to check the heartbeat before a resize. */
const CHECKS_HEARTBEAT = 85;
const NO_HEARTBEAT = "Service is unavailable";
/** Some other refusals are a 400 too, and come before the heartbeat is checked. */
const NO_FLAVOR = /\bflavor\b/i;
/** Nova itself waits a minute for a host. */
const DEADLINE_MS = 20_000;
/** Nova takes a host for down only after a minute. Until then a deletion waits for the host, and frees nothing. */
const PROOF_LASTS_MS = 10_000;

/** `up` and `down` are true of the host. The others say nothing about its other servers. */
export type HostAnswer =
  | { readonly state: "up" | "no guest" | "untold" }
  | { readonly state: "down"; readonly why: string }
  | { readonly state: "failed"; readonly error: CloudError };

type Probe = (server: Server, context: OpenStackContext) => Promise<HostAnswer>;

const UP: HostAnswer = { state: "up" };
const NO_GUEST: HostAnswer = { state: "no guest" };
const UNTOLD: HostAnswer = { state: "untold" };

function failed(error: unknown): HostAnswer {
  if (!(error instanceof CloudError) || ["throttled", "unauthenticated"].includes(error.errorClass)) throw error;
  return error.code === "deadline" ? { state: "down", why: error.message } : { state: "failed", error };
}

const askForLog: Probe = async ({ id }, context) => {
  const extras = { body: NO_LINES_OF_LOG, expect: "output", queue: "hosts", deadlineMs: DEADLINE_MS };
  try {
    await SERVERS.request(context, "POST", [id, "action"], extras);
    return UP;
  } catch (error) {
    // The host says that it has no such guest or log, or keeps no logs. Or else the server has just gone.
    return hasClass(error, "gone") || hasStatus(error, 501) ? NO_GUEST : failed(error);
  }
};

const askForResize: Probe = async ({ id }, context) => {
  const extras = { body: IMPOSSIBLE_RESIZE, answeredBy: [400, 403, 404, 409] };
  try {
    const answer = await SERVERS.request(context, "POST", [id, "action"], extras);
    if (JSON.stringify(answer).includes(NO_HEARTBEAT)) return { state: "down", why: "Nova counts the host as down." };
    if (NO_FLAVOR.test(JSON.stringify(answer.badRequest ?? ""))) return UP;
    return answer.itemNotFound ? NO_GUEST : UNTOLD;
  } catch (error) {
    return failed(error);
  }
};

const ofHost = (question: string, { id, hostId }: Server): string => `${question} of host ${hostId ?? id}`;

function isProved(key: string, { client, clock }: OpenStackContext): boolean {
  const answer = client.accepted(key);
  return answer !== undefined && clock.now() - answer.at <= PROOF_LASTS_MS;
}

async function askOncePerHost(
  question: string,
  probe: Probe,
  server: Server,
  context: OpenStackContext,
): Promise<HostAnswer> {
  const [hostKey, serverKey] = [ofHost(question, server), `${question} of server ${server.id}`];
  if (isProved(hostKey, context)) return UP;
  if (isProved(serverKey, context)) return NO_GUEST;
  const ask = async (): Promise<HostAnswer> => {
    const answer = await probe(server, context);
    if (answer.state === "up") context.client.noteAccepted(hostKey);
    if (answer.state === "no guest") context.client.noteAccepted(serverKey);
    return answer;
  };
  const { about, answer } = await context.client.shared(hostKey, async () => ({
    about: server.id,
    answer: await ask(),
  }));
  return about === server.id || answer.state === "up" || answer.state === "down" ? answer : ask();
}

export function askHost(server: Server, context: OpenStackContext): Promise<HostAnswer> {
  return askOncePerHost("answer", askForLog, server, context);
}

/** Nova tells only from Ussuri on, and only of a server that we could resize. */
export async function askForHeartbeat(server: Server, context: OpenStackContext): Promise<HostAnswer> {
  const question = "heartbeat";
  if (server.host_status === "UP" || isProved(ofHost(question, server), context)) return UP;
  if (server.status !== "ACTIVE" || taskOf(server) || server.locked) return UNTOLD;
  if ((await context.client.microversion(nova)) < CHECKS_HEARTBEAT) return UNTOLD;
  return askOncePerHost(question, askForResize, server, context);
}
