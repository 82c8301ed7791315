// What Cinder's and Manila's kinds share: a storage backend may fail to delete, and only an administrator can retry.

import type { Observation } from "../../../src/model/index.ts";
import { forceCommand, openstackCommand } from "../api/cli.ts";
import type { OpenStackContext } from "../api/client.ts";

/** What `observe` needs, since that has no client to ask. */
export interface Observed {
  readonly observation: Observation;
  readonly isAdmin: boolean;
}

export function observed<R>(record: R, observation: Observation, { client }: OpenStackContext): R & Observed {
  return { ...record, observation, isAdmin: client.isAdmin };
}

interface Failure {
  readonly kind: string;
  readonly id: string;
  readonly reason: string;
  /** The words of the `openstack` command that resets its status. */
  readonly reset: string;
}

export function backendFailed({ kind, id, reason, reset }: Failure, context: OpenStackContext): Observation {
  const remedy = context.client.isAdmin
    ? `Once the storage backend is healthy, reset the status and delete again: ${forceCommand(context.address(kind, id))}`
    : `Ask an administrator to run: ${openstackCommand(context.scope, reset, id)}. Then run the same command again.`;
  return { state: "stuck", hold: { code: `${kind}-error-deleting`, reason, remedy } };
}
