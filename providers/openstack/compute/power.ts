// Whether a server's guest may still be running.

import type { Hold } from "../../../src/model/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { isRecent } from "../api/records.ts";
import type { Server } from "../services/nova.ts";
import { isStub, unknownState } from "./cells.ts";
import { taskOf } from "./servers.ts";

const POWER_RUNNING = 1;
const POWER_SHUTDOWN = 4;
/** A guest gets 60 s to shut down by default, and is then powered off. */
const STOP_MS = 300_000;

const STOP_UNANSWERED: Hold = {
  code: "stop-unanswered",
  reason: "Nova accepted the stop minutes ago, but the server's host has not carried it out. That host may be down",
  remedy: "Have an administrator check the host. To power the machine off another way, give --fence-command.",
};

/** Only the hypervisor's own report counts. A deletion does not: Nova forgets a server whose host is down. */
export function isPoweredOff(server: Server): boolean {
  const isOff = server.status === "SHUTOFF" && server["OS-EXT-STS:power_state"] === POWER_SHUTDOWN;
  return (isOff || server.status === "SHELVED_OFFLOADED") && !taskOf(server);
}

/** By the hypervisor's last report. A guest that is paused, suspended, crashed or missing writes nothing. */
export function mayBeRunning(server: Server): boolean {
  return (server["OS-EXT-STS:power_state"] ?? POWER_RUNNING) === POWER_RUNNING;
}

export function isStoppable({ status }: Server): boolean {
  return status === "ACTIVE" || status === "ERROR";
}

export function unansweredBy(server: Server, context: OpenStackContext): Hold | undefined {
  if (isStub(server)) return unknownState(context);
  return taskOf(server) === "powering-off" && !isRecent(server.updated, STOP_MS, context) ? STOP_UNANSWERED : undefined;
}
