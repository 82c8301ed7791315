// What ports and volumes have to do with their server.
import type { Fact, Finding, Resource, ResourceRef } from "../../../src/model/index.ts";
import { partsUnseen } from "../../common/parts-unseen.ts";
import { partOf } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { present, within } from "../api/collection.ts";
import { idsOf } from "../api/records.ts";
import { roleOf } from "../network/port-roles.ts";
import { VOLUMES, type Volume } from "../services/cinder.ts";
import type { Port } from "../services/neutron.ts";
import type { Server } from "../services/nova.ts";
import { volumesOf } from "./servers.ts";

export function serverPort(serverId: string, portId: string, implicit: boolean, context: OpenStackContext): Fact[] {
  const reason = "ports are deleted after their server, so that none has to be detached";
  return partOf(context.address("port", portId), context.address("server", serverId), {
    when: "after",
    implicit,
    reason,
  });
}

export function serverRefs(ports: readonly Port[], { client }: OpenStackContext): ResourceRef[] {
  const attached = ports.filter((port) => roleOf(port) === "server");
  // A member cannot list another project's servers.
  return attached.map((port) => within(client.isAdmin ? port.project_id : undefined, port.device_id));
}

/** The volumes that Nova lists for these servers. */
export async function volumesOfServers(
  servers: readonly Resource<Server>[],
  context: OpenStackContext,
): Promise<Volume[]> {
  const refs = servers.flatMap(({ raw }) => volumesOf(raw).map(({ id }) => within(raw.tenant_id, id)));
  return present(await context.once(`volumes ${idsOf(refs)}`, () => VOLUMES.byIds(context, refs, { prove: true })));
}

/** The rest of an incomplete plan goes ahead, but the server waits: nothing else leads to what could not be listed. */
export function waitUntilSeen(finding: Finding, context: OpenStackContext): Finding {
  const gap = finding.facts?.find((fact) => fact.type === "gap");
  if (!gap || context.phase === "plan") return finding;
  return { ...finding, facts: [{ type: "blocks", address: gap.address, ...partsUnseen(gap) }] };
}
