// Nova deletes a server whose host is down without stopping its guest, and frees its volumes all the same. Only an
// administrator is shown the host's status, so a member has to probe for it. Where that cannot tell, the guest is
// stopped first.

import { applyCommand, CloudError, type Fact, type Hold, hasClass } from "../../../src/model/index.ts";
import { openstackCommand } from "../api/cli.ts";
import type { OpenStackContext } from "../api/client.ts";
import { nameOf } from "../api/records.ts";
import { SERVERS, type Server } from "../services/nova.ts";
import { isBeingReleased } from "./deletions.ts";
import { askForHeartbeat, askHost, type HostAnswer } from "./host-probes.ts";
import { isPoweredOff, isStoppable, mayBeRunning } from "./power.ts";
import { taskOf, volumesOf } from "./servers.ts";

/** A host that is silent for this long has not merely dropped one call. */
const SILENCE_MS = 40_000;
/** After a slower answer, the check that allowed the deletion is too old to act on. */
const PROMPT_MS = 2000;

/** Nothing shows that its guest is off, and its deletion would leave a volume free for another server to attach. */
function needsLiveHost(server: Server, { options }: OpenStackContext): boolean {
  const hasNoGuest = server.hostId === "" || server.status === "SOFT_DELETED" || isBeingReleased(server);
  const isFenced = server.host_status === "DOWN" || options.assumeFenced;
  const freesVolume = volumesOf(server).some((each) => !each.delete_on_termination);
  return freesVolume && !hasNoGuest && !isFenced && !isPoweredOff(server);
}

function onYourWord({ id }: Server, context: OpenStackContext): string {
  return `If you know that the guest is off, run: ${applyCommand(context.address("server", id), "--assume-fenced")}`;
}

function unreachable(server: Server, context: OpenStackContext): Hold {
  return {
    code: "host-unreachable",
    reason: `the host of ${nameOf(server)} does not answer or has no heartbeat, so Nova would free that server's volumes while its guest may still write to them`,
    remedy: `Have an administrator bring the host back, or power it off. ${onYourWord(server, context)}`,
  };
}

function unchecked(server: Server, { message }: CloudError, context: OpenStackContext): Hold {
  const stop = openstackCommand(context.scope, "server stop", server.id);
  return {
    code: "host-not-checked",
    reason: `teardown cannot tell whether the host of ${nameOf(server)} is up. If it is down, Nova would free that server's volumes while its guest may still write to them. ${message}`,
    remedy: `Stop the server, and try again once it is SHUTOFF: ${stop}. ${onYourWord(server, context)}`,
  };
}

/** What an administrator's plan can tell in advance. */
export function silentHostFacts(server: Server, context: OpenStackContext): Fact[] {
  if (server.host_status !== "UNKNOWN" || !needsLiveHost(server, context)) return [];
  const address = context.address("server", server.id);
  return [{ type: "blocks", address, ...unreachable(server, context), leaves: true }];
}

function withoutProof(server: Server, error: CloudError, context: OpenStackContext): CloudError {
  const errorClass = hasClass(error, "transient", "blocked") ? "transient" : "fatal";
  return new CloudError(errorClass, error.message, { hold: unchecked(server, error, context) });
}

function hostDown(server: Server, message: string, context: OpenStackContext): CloudError {
  const silence = context.client.accepted(`silence of ${server.id}`);
  if (!silence) context.client.noteAccepted(`silence of ${server.id}`);
  const isLasting = silence && context.clock.now() - silence.at >= SILENCE_MS;
  return new CloudError(isLasting ? "fatal" : "transient", message, { hold: unreachable(server, context) });
}

function accept(answer: PromiseSettledResult<HostAnswer>, server: Server, context: OpenStackContext): HostAnswer {
  if (answer.status === "rejected") throw answer.reason;
  const { value } = answer;
  if (value.state === "down") throw hostDown(server, value.why, context);
  if (value.state === "failed") throw withoutProof(server, value.error, context);
  return value;
}

/** A guest that is off needs no heartbeat. This always throws, so that the deletion is read and checked again. */
async function stopFirst(server: Server, context: OpenStackContext): Promise<never> {
  const [task, key] = [taskOf(server), `stop of ${server.id}`];
  const waiting = (errorClass: "transient" | "fatal", message: string): CloudError =>
    withoutProof(server, new CloudError(errorClass, message), context);
  if (task) throw waiting("transient", `The server is busy with the task "${task}".`);
  if (!isStoppable(server)) throw waiting("fatal", `Nova cannot stop a server that is ${server.status}.`);
  const asked = context.client.accepted(key);
  if (asked && context.clock.now() - asked.at >= SILENCE_MS) throw waiting("fatal", "The server did not stop.");
  if (!asked) await SERVERS.action(context, server.id, { "os-stop": null });
  if (!asked) context.client.noteAccepted(key);
  throw waiting("transient", "The server is being stopped first.");
}

async function demandLiveHost(server: Server, context: OpenStackContext): Promise<void> {
  const answers = await Promise.allSettled([askHost(server, context), askForHeartbeat(server, context)]);
  const isUntold = answers.map((each) => accept(each, server, context)).some(({ state }) => state === "untold");
  if (isUntold && mayBeRunning(server) && !taskOf(server)?.endsWith("deleting")) await stopFirst(server, context);
}

/** Call it just before these servers are deleted. It throws unless each host that must stop a guest has answered. */
export async function demandLiveHosts(servers: readonly Server[], context: OpenStackContext): Promise<void> {
  const askedAt = context.clock.now();
  const asked = servers.filter((server) => needsLiveHost(server, context)).map((each) => demandLiveHost(each, context));
  for (const answer of await Promise.allSettled(asked)) if (answer.status === "rejected") throw answer.reason;
  if (context.clock.now() - askedAt > PROMPT_MS)
    throw new CloudError("transient", "A compute host was slow to answer, so teardown checks this deletion again.");
}
