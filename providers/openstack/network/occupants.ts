// What is on a network or in a subnet. Loose ports belong to it; machines and balancers only run there.

import type { Fact, Finding, Resource } from "../../../src/model/index.ts";
import { type ItemFinding, partOf, uses } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { perProject } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import { serverRefs } from "../compute/server-parts.ts";
import { existingServers } from "../compute/servers.ts";
import type { OpenStackSearch } from "../declaring/kind.ts";
import { onlyIfNamed, usedBy } from "../projects/sharing.ts";
import type { Port, Subnet } from "../services/neutron.ts";
import { projectBalancers } from "../services/octavia.ts";
import { balancersServedBy } from "./balancer-helpers.ts";
import { type Path, portsAt } from "./port-paths.ts";
import { isAmphoraMemberPort, isAmphoraPort, roleOf } from "./port-roles.ts";

async function networksWithBalancers(
  containers: readonly Resource[],
  ports: readonly Port[],
  context: OpenStackContext,
): Promise<Set<string | undefined>> {
  const marked = new Set(ports.filter((port) => roleOf(port) === "balancer").map((port) => port.network_id));
  if (ports.filter(isAmphoraPort).every((port) => marked.has(port.network_id))) return marked;
  // A port that was made beforehand bears no mark of its balancer.
  const balancers = await perProject(context, containers, projectBalancers);
  return new Set([...marked, ...balancers.map((balancer) => balancer.vip_network_id)]);
}

/** `projects` are those of the ports that use it. */
function sharedWith(
  container: Resource<Partial<Subnet>>,
  projects: readonly (string | undefined)[],
  context: OpenStackContext,
): Finding {
  const { facts: known = [] } = usedBy(container, projects, "has a port that uses it", context);
  const address = context.address(container.kind, container.id);
  // The ports of gateways and floating IPs on an external network are in no project.
  const reason = "routers or floating IPs that may be other projects' are on it";
  const facts = projects.includes("") ? [...known, onlyIfNamed(address, "shared", reason)] : known;
  // A network that may go, as one that is named may, takes its subnets.
  const { network_id } = container.raw;
  const holder = network_id && { heldBy: context.address("network", network_id) };
  return { about: container.id, facts: facts.map((fact) => ({ ...fact, ...holder })) };
}

/** The way from networks, subnets or groups to the ports that keep them from being deleted. */
export function occupants(path: Path): OpenStackSearch<Port> {
  return async (containers, context) => {
    const portsIn = await path(containers, context);
    const ports = portsAt(containers, portsIn);
    const servers = await existingServers(context, serverRefs(ports, context));
    const balanced = await networksWithBalancers(containers, ports, context);
    const servedBy = await balancersServedBy(ports.filter(isAmphoraMemberPort), containers, context);
    // Octavia's machines are in a project of its own, and their ports go with the balancer.
    const isOctavias = (port: Port): boolean =>
      (isAmphoraPort(port) && balanced.has(port.network_id)) || servedBy(port).length > 0;

    const findingOf = (port: Port, { kind, id, raw }: Resource<CloudRecord>): Omit<ItemFinding<Port>, "about"> => {
      const [role, items, container] = [roleOf(port), [port], context.address(kind, id)];
      const takenBy = (user: string, reason: string): Fact[] =>
        uses(context.address(user, port.device_id), container, reason);
      if (role === "interface") return {};
      if (role === "gateway") return { facts: takenBy("router-gateway", "a router has its gateway there") };
      if (role === "floating-ip") return { facts: takenBy("floating-ip", "a floating IP was taken from it") };
      if (role === "plumbing") return kind === "network" ? { items } : {};
      if (port.project_id !== raw.project_id) return isOctavias(port) ? {} : { items };
      if (role === "server" && servers.has(port.device_id)) return { items };
      // A port that only its name gives to a balancer may have outlived it. If not, it goes only with the balancer.
      const isUnbound = role === "loose" || role === "server" || (role === "balancer" && !port.device_id);
      if (!isUnbound || kind === "security-group") return { items };
      const reason = `a ${kind} cannot be deleted while a port is on it`;
      return { items, facts: partOf(context.address("port", port.id), container, { when: "before", reason }) };
    };

    return containers.flatMap((container) => {
      const inside = portsIn(container.id);
      const guests = inside.filter((port) => roleOf(port) !== "plumbing" && !isOctavias(port));
      const shared = sharedWith(
        container,
        guests.map((port) => port.project_id),
        context,
      );
      return [...inside.map((port) => ({ about: container.id, ...findingOf(port, container) })), shared];
    });
  };
}
