// What holds a port that looks loose, since its own record does not say.
import type { Finding } from "../../src/model/index.ts";
import { inProject, type Look, perProject, where } from "./api/readers.ts";
import { type Port, TRUNKS } from "./api/records.ts";
import { balancerResource, projectBalancers, vipFact } from "./kinds/load-balancer.ts";
import { trunkResource } from "./kinds/trunk.ts";
import { roleOf } from "./port-roles.ts";

function inTheirProjects<R>(
  ports: readonly Port[],
  look: Look,
  list: (project: string) => Promise<readonly R[]>,
): Promise<R[]> {
  const loose = ports.filter((port) => roleOf(port) === "loose");
  return perProject(
    look,
    loose.map(({ project_id }) => ({ data: { project: project_id } })),
    list,
  );
}

/** The trunks that these ports carry or are in. Each finding is about a port. */
export async function trunkFindings(ports: readonly Port[], look: Look): Promise<Finding[]> {
  const parents = ports.filter((port) => port.trunk_details).map(({ id }) => id);
  // A subport's own record may not show its trunk, and trunks cannot be filtered by subport.
  const maybeSubports = ports.filter((port) => !port.trunk_details);
  const listed = await inTheirProjects(maybeSubports, look, (project) => inProject(look, TRUNKS, project));
  const listedParents = new Set(listed.map(({ port_id }) => port_id));
  const unlisted = parents.filter((id) => !listedParents.has(id));
  const ids = new Set(ports.map(({ id }) => id));
  return [...listed, ...(await where(look, TRUNKS, "port_id", unlisted))].flatMap((trunk) =>
    [trunk, ...trunk.sub_ports]
      .filter(({ port_id }) => ids.has(port_id))
      .map(({ port_id }) => ({ about: port_id, resources: [trunkResource(trunk, look)] })),
  );
}

/** The balancers that were given one of these ports for their address. Each finding is about a port. */
export async function balancerFindings(ports: readonly Port[], look: Look): Promise<Finding[]> {
  const byId = new Map(ports.map((port) => [port.id, port]));
  return (await inTheirProjects(ports, look, (project) => projectBalancers(look, project))).flatMap((record) => {
    const port = byId.get(record.vip_port_id ?? "");
    if (!port) return [];
    return [{ about: port.id, resources: [balancerResource(record, look)], facts: [vipFact(record.id, port, look)] }];
  });
}
