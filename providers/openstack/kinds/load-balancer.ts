import { isIP } from "node:net";
import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { byEach, byIds, distinct, inProject, type Look, where } from "../api/readers.ts";
import { BALANCERS, type Balancer, PORTS, type Port } from "../api/records.ts";
import { balancerOf } from "../network/port-roles.ts";
import { byNames, lastChange, openstackWords, remove, resourceOf, sightings, withEvidence } from "../resource.ts";
import { byTags, preferring } from "../tags.ts";
import { byAddresses } from "./floating-ip.ts";

export function isLiveBalancer({ provisioning_status }: Balancer): boolean {
  return provisioning_status !== "DELETED";
}

/** Octavia has roles of its own, and a member without one has made no balancer. */
export async function projectBalancers(look: Look, project?: string): Promise<Balancer[]> {
  try {
    return (await inProject(look, BALANCERS, project)).filter(isLiveBalancer);
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

export function balancerResource(record: Balancer, look: Look): Resource<Balancer> {
  const owner = look.address("load-balancer", record.id);
  const uses = (kind: string, id: string | undefined): Fact[] =>
    id ? [{ type: "uses", user: owner, used: look.address(kind, id), reason: "a balancer has its address there" }] : [];
  const facts = [...uses("subnet", record.vip_subnet_id), ...uses("network", record.vip_network_id)];
  return {
    ...resourceOf("load-balancer", BALANCERS, record, look),
    status: record.provisioning_status,
    aliases: record.vip_address ? [record.vip_address] : [],
    facts,
  };
}

export function balancerPort(balancerId: string, portId: string, look: Look): Fact {
  const [owner, part] = [look.address("load-balancer", balancerId), look.address("port", portId)];
  const reason = "Octavia releases a balancer's port as it deletes it";
  return { type: "part", part, owner, when: "after", implicit: true, inseparable: true, reason };
}

/** Octavia deletes the port only if it made it. One that it was given stays, and bears no mark of the balancer. */
export function vipFact(balancerId: string, port: Port, look: Look): Fact {
  if (balancerOf(port) === balancerId) return balancerPort(balancerId, port.id, look);
  const [user, used] = [look.address("load-balancer", balancerId), look.address("port", port.id)];
  return { type: "uses", user, used, reason: "a balancer has its address on that port" };
}

/** A Service shows a balancer's floating IP if it has one, and otherwise its own address. */
async function byIps(ips: readonly string[], look: Look): Promise<Resource<Balancer>[]> {
  const floating = (await byAddresses(ips, look)).filter((address) => ips.includes(address.floating_ip_address));
  const vips = [...ips, ...floating.flatMap(({ fixed_ip_address }) => fixed_ip_address ?? [])];
  const filters = vips.map((vip) => ({ vip_address: vip }));
  return (await byEach(look, BALANCERS, filters)).map((record) => {
    const resource = balancerResource(record, look);
    const outside = floating.filter(({ port_id }) => port_id === record.vip_port_id);
    return { ...resource, aliases: [...(resource.aliases ?? []), ...outside.map((one) => one.floating_ip_address)] };
  });
}

export const loadBalancer = defineKind<Client, Balancer>({
  name: "load-balancer",
  summary: "An Octavia balancer, with its listeners, pools and port",
  testedOn: "real",
  async read(refs, look) {
    const found = [...(await byIds(look, BALANCERS, refs))];
    const live = new Map(found.map(([id, record]) => [id, record && isLiveBalancer(record) ? record : null]));
    return sightings(live, (record) => balancerResource(record, look));
  },
  async inspect(balancers, look) {
    const portIds = balancers.map(({ raw }) => raw.vip_port_id);
    const ports = new Map((await where(look, PORTS, "id", portIds)).map((port) => [port.id, port]));
    return balancers.flatMap(({ id, raw }) => {
      const port = ports.get(raw.vip_port_id ?? "");
      return port ? [{ about: id, facts: [vipFact(id, port, look)] }] : [];
    });
  },
  async named(names, look) {
    const named = (await byNames(look, BALANCERS, names)).map((record) => balancerResource(record, look));
    const all = [...named, ...(await byIps(names.filter(isIP), look))];
    return distinct(all).filter(({ raw }) => isLiveBalancer(raw));
  },
  tagged: async (filter, look) =>
    (await byTags(look, BALANCERS, filter))
      .filter(isLiveBalancer)
      .map((record) => preferring(filter, record, balancerResource(record, look))),
  leaked: async (look) =>
    (await inProject(look, BALANCERS)).flatMap((record) =>
      withEvidence(
        balancerResource(record, look),
        record.provisioning_status === "ERROR" && "its status is ERROR",
        lastChange(record),
      ),
    ),
  goals: {
    deleted: {
      // Octavia refuses every change while one is pending.
      observe: ({ status }) =>
        status?.startsWith("PENDING_") ? { state: "moving", detail: status } : { state: "ready" },
      act: (resource, look) => remove(look, BALANCERS, resource, { cascade: "true" }),
      native: ({ id }, scope) => openstackWords(scope, "loadbalancer", "delete", "--cascade", id),
      typicalMs: 10_000,
    },
  },
});
