// For `scan`: the ports that nothing uses, and those whose server is gone.

import type { Diagnosis, Resource } from "../../../src/model/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { lastChange, recordsOf } from "../api/records.ts";
import { abandonedSince } from "../compute/actions.ts";
import { serverRefs } from "../compute/server-parts.ts";
import { readServers } from "../compute/servers.ts";
import { PORTS, type Port, TRUNKS } from "../services/neutron.ts";
import { projectBalancers } from "../services/octavia.ts";
import { sharersAmong } from "./address-pairs.ts";
import { roleOf } from "./port-roles.ts";

export async function diagnosePorts(ports: readonly Resource<Port>[], context: OpenStackContext): Promise<Diagnosis[]> {
  const records = recordsOf(ports);
  const [all, trunks, balancers, servers] = await Promise.all([
    PORTS.inProject(context),
    TRUNKS.inProject(context),
    projectBalancers(context),
    readServers(context, serverRefs(records, context)),
  ]);
  const held = new Set([
    ...trunks.flatMap(({ sub_ports }) => sub_ports.map(({ port_id }) => port_id)),
    ...balancers.map(({ vip_port_id }) => vip_port_id),
  ]);
  const sharersOf = sharersAmong(all);
  const diagnoses = records.map(async (record): Promise<Diagnosis[]> => {
    const { id: about, device_id: serverId, name } = record;
    if (servers.get(serverId) === null) {
      const since = await abandonedSince(context, serverId, record.updated_at);
      return [{ about, trouble: "broken", evidence: `bound to server ${serverId}, which no longer exists`, since }];
    }
    const isHeld = held.has(about) || sharersOf(record).length > 0 || name?.startsWith("ovn-lb-");
    if (roleOf(record) !== "loose" || isHeld) return [];
    return [{ about, trouble: "idle", evidence: "it is not attached to anything", since: lastChange(record) }];
  });
  return (await Promise.all(diagnoses)).flat();
}
