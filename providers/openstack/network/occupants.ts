// What is on a network or in a subnet. Loose ports belong to it; machines and balancers only run there.
import type { Address, Fact, Finding, Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { type Look, perProject } from "../api/readers.ts";
import type { CloudRecord, Port, Subnet } from "../api/records.ts";
import { existingServers } from "../compute/servers.ts";
import { projectBalancers } from "../kinds/load-balancer.ts";
import { portResource, serverRefs } from "../kinds/port.ts";
import { interfaceResource } from "../kinds/router-interface.ts";
import { onlyIfNamed, usedBy } from "../sharing.ts";
import { isAmphoraPort, roleOf } from "./port-roles.ts";

async function networksWithBalancers(
  containers: readonly Resource[],
  ports: readonly Port[],
  look: Look,
): Promise<Set<string | undefined>> {
  const marked = new Set(ports.filter((port) => roleOf(port) === "balancer").map((port) => port.network_id));
  if (ports.filter(isAmphoraPort).every((port) => marked.has(port.network_id))) return marked;
  // A port that was made beforehand bears no mark of its balancer.
  const balancers = await perProject(look, containers, (project) => projectBalancers(look, project));
  return new Set([...marked, ...balancers.map((balancer) => balancer.vip_network_id)]);
}

/** `projects` are those of the ports that use it. */
function sharedWith(
  container: Resource<Partial<Subnet>>,
  projects: readonly (string | undefined)[],
  look: Look,
): Finding {
  const { facts: known = [] } = usedBy(container, projects, "has a port that uses it", look);
  // The ports of gateways and floating IPs on an external network are in no project.
  const reason = "routers or floating IPs that may be other projects' are on it";
  const facts = projects.includes("") ? [...known, onlyIfNamed(container, "shared", reason, look)] : known;
  // A network that may go, as one that is named may, takes its subnets.
  const { network_id } = container.raw;
  const holder = network_id && { heldBy: look.address("network", network_id) };
  return { about: container.id, facts: facts.map((fact) => ({ ...fact, ...holder })) };
}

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
  const balanced = await networksWithBalancers(containers, relevant, look);
  // Octavia's machines are in a project of its own, and their ports go with the balancer.
  const isOctavias = (port: Port): boolean => isAmphoraPort(port) && balanced.has(port.network_id);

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
    if (!isOwn && isOctavias(port)) return {};
    if (role === "server" && servers.has(port.device_id)) return { resources };
    // A port that only its name gives to a balancer may have outlived it. If not, it goes only with the balancer.
    const isUnbound = role === "loose" || role === "server" || (role === "balancer" && !port.device_id);
    const isLoose = isOwn && isUnbound && container.kind !== "security-group";
    const part = look.address("port", port.id);
    const reason = `a ${container.kind} cannot go while a port is on it`;
    const contained: Fact[] = isLoose ? [{ type: "part", part, owner: used, when: "before", reason }] : [];
    return { resources, facts: contained };
  };

  const found = relevant.flatMap((port) =>
    [...new Set(containersOf(port))].flatMap((id) => {
      const container = byId.get(id);
      return container ? [{ about: id, ...findingOf(port, container) }] : [];
    }),
  );
  const guests = relevant.filter((port) => roleOf(port) !== "plumbing" && !isOctavias(port));
  const byContainer = groupBy(
    guests.flatMap((port) => containersOf(port).map((id) => ({ id, project: port.project_id }))),
    ({ id }) => id,
  );
  const shared = containers.map((container) => {
    const projects = (byContainer.get(container.id) ?? []).map(({ project }) => project);
    return sharedWith(container, projects, look);
  });
  return [...found, ...shared];
}
