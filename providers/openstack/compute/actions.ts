// Nova's log of what has been done to a server.

import type { OpenStackContext } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { timeOf } from "../api/records.ts";
import { SERVERS } from "../services/nova.ts";

interface Action {
  readonly action: string;
  readonly message?: string | null;
  readonly request_id: string;
  readonly start_time?: string;
  readonly updated_at?: string | null;
}

/** Newest first. Nova keeps them for a while after the server has gone. */
async function actionsOf(context: OpenStackContext, serverId: string): Promise<readonly Action[]> {
  const path = [serverId, "os-instance-actions"];
  const { instanceActions = [] } = await context.once(path.join("/"), () =>
    SERVERS.request(context, "GET", path, { expect: "instanceActions" }).catch((error: unknown) => {
      // Policy may hide them, and the server may have gone since it was read.
      if (hasStatus(error, 403, 404)) return { instanceActions: [] };
      throw error;
    }),
  );
  return instanceActions as readonly Action[];
}

/** The request id of the latest action of this name, if it failed. Nova reports such a failure nowhere else. */
export async function failedAction(
  context: OpenStackContext,
  serverId: string,
  name: string,
): Promise<string | undefined> {
  const latest = (await actionsOf(context, serverId)).find(({ action }) => action === name);
  return latest?.message === "Error" ? latest.request_id : undefined;
}

/** The latest of these times and of the last thing that was done to the server, such as deleting it. */
export async function abandonedSince(
  context: OpenStackContext,
  serverId: string,
  ...times: readonly (string | null | undefined)[]
): Promise<number | undefined> {
  const [last] = await actionsOf(context, serverId);
  const known = [...times, last?.start_time, last?.updated_at].flatMap((time) => timeOf(time) ?? []);
  return known.length > 0 ? Math.max(...known) : undefined;
}
