// What is on a network or in a subnet. Loose ports belong to it; machines and balancers only run there.
import type { Address, Fact, Finding, Resource } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import type { Look } from "./api/readers.ts";
import type { CloudRecord, Port } from "./api/records.ts";
import { portResource, roleOf, serverRefs } from "./kinds/port.ts";
import { interfaceResource } from "./kinds/router-interface.ts";
import { existingServers } from "./servers.ts";

/** `containersOf` gives the ids of the networks, subnets or groups that a port keeps from being deleted. */
export async function occupants(
  containers: readonly Resource<CloudRecord>[],
  ports: readonly Port[],
  containersOf: (port: Port) => readonly string[],
  look: Look,
): Promise<Finding[]> {
  const byId = new Map(containers.map((container) => [container.id, container]));
  const relevant = ports.filter((port) => containersOf(port).some((id) => byId.has(id)));
  const servers = await existingServers(look, serverRefs(relevant, look));
  const balancerPorts = groupBy(
    relevant.filter((port) => roleOf(port) === "balancer"),
    (port) => port.network_id,
  );

  const findingOf = (port: Port, container: Resource<CloudRecord>): Omit<Finding, "about"> => {
    const used = look.address(container.kind, container.id);
    const uses = (user: Address, reason: string): Fact[] => [{ type: "uses", user, used, reason }];
    const role = roleOf(port);
    if (role === "interface") return { resources: [interfaceResource(port, look)] };
    if (role === "gateway") {
      return { facts: uses(look.address("router-gateway", port.device_id), "a router has its gateway there") };
    }
    if (role === "floating-ip") {
      return { facts: uses(look.address("floating-ip", port.device_id), "a floating IP was taken from it") };
    }
    const resources = [portResource(port, look)];
    if (role === "plumbing") return container.kind === "network" ? { resources } : {};
    const isOwn = port.project_id === container.raw.project_id;
    // Octavia's machines are in a project of its own, and their ports go with the balancer.
    if (!isOwn && port.name?.startsWith("octavia-lb-vrrp-") && balancerPorts.has(port.network_id)) return {};
    if (role === "server" && servers.has(port.device_id)) return { resources };
    const isLoose = isOwn && (role === "loose" || role === "server") && container.kind !== "security-group";
    const part = look.address("port", port.id);
    const reason = `a ${container.kind} cannot go while a port is on it`;
    const contained: Fact[] = isLoose ? [{ type: "part", part, owner: used, when: "before", reason }] : [];
    return { resources, facts: contained };
  };

  return relevant.flatMap((port) =>
    [...new Set(containersOf(port))].flatMap((id) => {
      const container = byId.get(id);
      return container ? [{ about: id, ...findingOf(port, container) }] : [];
    }),
  );
}
