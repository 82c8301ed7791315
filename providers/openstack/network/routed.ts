// What is behind a router. Only its ports lead to a kept server that needs the router, its gateway or its routes.
import type { Address, Fact, Finding, Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { type Look, where } from "../api/readers.ts";
import { PORTS, type Port } from "../api/records.ts";
import { portResource } from "../kinds/port.ts";
import { interfaceResource } from "../kinds/router-interface.ts";
import { balancersIfKnown, trunkFindings } from "./port-holders.ts";
import { balancerOf, isAmphoraPort, isUsersPort, roleOf } from "./port-roles.ts";

/** A router's interface, and what reaches the router through it. */
export interface Leg {
  readonly port: Port;
  readonly behind: readonly Port[];
  /** The interface, those ports and whatever holds them. */
  readonly resources: readonly Resource[];
  readonly facts: readonly Fact[];
}

const MOST_NAMED = 5;

const subnetsOf = ({ fixed_ips }: Port): string[] => fixed_ips.map(({ subnet_id }) => subnet_id);

export async function legsAt(interfaces: readonly Port[], look: Look): Promise<Leg[]> {
  const networkIds = interfaces.map((port) => port.network_id);
  // The ports of Octavia's machines go with their balancer, and would otherwise seem to hold the network.
  const users = (await where(look, PORTS, "network_id", networkIds)).filter(
    (port) => isUsersPort(port) && !isAmphoraPort(port),
  );
  const found = await Promise.all([trunkFindings(users, look), balancersIfKnown(users, look)]);
  const holders = groupBy(found.flat(), ({ about }) => about);
  const bySubnet = groupBy(
    users.flatMap((user) => subnetsOf(user).map((subnet) => ({ subnet, user }))),
    ({ subnet }) => subnet,
  );
  return interfaces.map((port) => {
    const behind = [...new Set(subnetsOf(port).flatMap((id) => (bySubnet.get(id) ?? []).map(({ user }) => user)))];
    const held = behind.flatMap(({ id }) => holders.get(id) ?? []);
    const resources = [
      interfaceResource(port, look),
      ...behind.map((user) => portResource(user, look)),
      ...held.flatMap((finding) => finding.resources ?? []),
    ];
    return { port, behind, resources, facts: held.flatMap((finding) => finding.facts ?? []) };
  });
}

/** By router id. */
export async function legsOf(routerIds: readonly string[], look: Look): Promise<Map<string, Leg[]>> {
  const interfaces = (await where(look, PORTS, "device_id", routerIds)).filter((port) => roleOf(port) === "interface");
  return groupBy(await legsAt(interfaces, look), ({ port }) => port.device_id);
}

export function legFindings(about: string, legs: readonly Leg[] = []): Finding[] {
  return legs.map(({ resources, facts }) => ({ about, resources, facts }));
}

/** The servers and balancers behind these interfaces. */
export function workloadsOn(legs: readonly Leg[], look: Look): Address[] {
  const owners = legs
    .flatMap(({ behind }) => behind)
    .flatMap((port) => {
      const balancer = balancerOf(port);
      if (balancer) return [look.address("load-balancer", balancer)];
      return roleOf(port) === "server" ? [look.address("server", port.device_id)] : [];
    });
  return [...new Set(owners)].sort();
}

/** For a router's gateway or its routes, which serve everything behind it. `loss` says what that would lose. */
export async function servedBy(
  links: readonly Resource[],
  routerOf: (id: string) => string,
  loss: string,
  look: Look,
): Promise<Finding[]> {
  const legs = await legsOf(
    links.map(({ id }) => routerOf(id)),
    look,
  );
  return links.flatMap(({ kind, id }) => {
    const own = legs.get(routerOf(id)) ?? [];
    const users = workloadsOn(own, look);
    const more = users.length > MOST_NAMED ? ` and ${users.length - MOST_NAMED} more` : "";
    const message = `Whatever stays behind the router loses ${loss}: ${users.slice(0, MOST_NAMED).join(", ")}${more}.`;
    const unless = look.address("router", routerOf(id));
    const warning: Fact = { type: "warns", address: look.address(kind, id), code: "cut-off", message, unless };
    return [...legFindings(id, own), { about: id, facts: users.length > 0 ? [warning] : [] }];
  });
}
