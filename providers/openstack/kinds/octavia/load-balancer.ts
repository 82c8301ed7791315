import { isIP } from "node:net";
import type { Address, Fact } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { type ItemFinding, idsIn, uses } from "../../../kit/index.ts";
import { openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { brokenIn, lastChange, recordsOf } from "../../api/records.ts";
import { orGaps } from "../../declaring/kind.ts";
import { byNames, recordKind } from "../../declaring/record-kind.ts";
import { byAnyTag } from "../../declaring/tags.ts";
import { besideMembers, monitoredFrom, monitorsOf } from "../../network/balancer-helpers.ts";
import { along, BEHIND, nearLoose, REACHED_LOOSE } from "../../network/port-paths.ts";
import { balancerOf, balancerPort, unclaimedAmong } from "../../network/port-roles.ts";
import { FLOATING_IPS, PORTS, type Port } from "../../services/neutron.ts";
import { BALANCERS, type Balancer, isDeleted, projectBalancers } from "../../services/octavia.ts";

interface Addressed extends Balancer {
  /** Ours: those that it was looked up by. */
  readonly floatingIps?: readonly string[];
}

/** Octavia deletes the port only if it made it. One that it was given stays, and bears no mark of the balancer. */
function vipFacts(balancerId: string, port: Port | undefined, context: OpenStackContext): Fact[] {
  if (!port) return [];
  if (balancerOf(port) === balancerId) return balancerPort(balancerId, port.id, context);
  const user = context.address("load-balancer", balancerId);
  return uses(user, context.address("port", port.id), "a load balancer has its address on that port");
}

/** The balancers that were given one of these ports for their address. */
async function balancersOn(ports: readonly Port[], context: OpenStackContext): Promise<ItemFinding<Balancer>[]> {
  const balancers = await nearLoose(ports, context, projectBalancers);
  const onPort = indexBy(balancers, ({ vip_port_id }) => [vip_port_id]);
  return ports.flatMap((port) =>
    onPort(port.id).map((each) => ({ about: port.id, items: [each], facts: vipFacts(each.id, port, context) })),
  );
}

/** A Service shows a balancer's floating IP if it has one, and otherwise its own address. */
async function byIps(ips: readonly string[], context: OpenStackContext): Promise<Addressed[]> {
  const listed = await FLOATING_IPS.byEach(context, "floating_ip_address", ips);
  const floating = listed.filter((address) => ips.includes(address.floating_ip_address));
  const vips = [...ips, ...floating.map((address) => address.fixed_ip_address)];
  return (await BALANCERS.byEach(context, "vip_address", vips)).map((record) => {
    const outside = floating.filter(({ port_id }) => port_id === record.vip_port_id);
    return { ...record, floatingIps: outside.map((address) => address.floating_ip_address) };
  });
}

const ADDRESS_IS_THERE = {
  facts: (self: Address, place: Address) => uses(self, place, "a load balancer has its address there"),
  // Its port leads back here.
  search: false,
} as const;

export const loadBalancer = recordKind<Addressed>(BALANCERS, {
  name: "load-balancer",
  summary: "An Octavia load balancer, with its listeners, pools and port",
  testedOn: "real",
  terraform: ["lb_loadbalancer"],
  terraformParts: {
    lb_l7policy: ["listener_id"],
    lb_l7rule: ["l7policy_id"],
    lb_listener: ["loadbalancer_id"],
    lb_member: ["pool_id"],
    lb_members: ["pool_id"],
    lb_monitor: ["pool_id"],
    lb_pool: ["loadbalancer_id", "listener_id"],
  },
  listing: {
    byNames: async (names, context) => [
      ...(await byNames(BALANCERS, names, context)),
      ...(await byIps(names.filter(isIP), context)),
    ],
    byTags: (tags, context) => byAnyTag(BALANCERS, tags, context),
  },
  gone: isDeleted,
  describe: (raw) => ({
    status: raw.provisioning_status,
    aliases: idsIn([raw.vip_address, ...(raw.floatingIps ?? [])]),
  }),
  refs: {
    subnet: { ...ADDRESS_IS_THERE, ids: (raw) => raw.vip_subnet_id },
    network: { ...ADDRESS_IS_THERE, ids: (raw) => raw.vip_network_id },
  },
  foundFrom: {
    port(ports, context) {
      const unclaimed = unclaimedAmong(ports);
      const searches = [balancersOn, monitoredFrom].map((search) => search(recordsOf(unclaimed), context));
      const found = Promise.all(searches).then((each) => each.flat());
      return orGaps(found, unclaimed, "load balancers", context);
    },
    network: besideMembers,
    subnet: besideMembers,
    // These ports are not themselves to go, so a router or an address does not wait for an Octavia that is down.
    ...along<Balancer>({ ...BEHIND, ...REACHED_LOOSE }, (ports, context) =>
      orGaps(balancersOn(ports, context), [], "load balancers", context),
    ),
  },
  async inspect(balancers, context) {
    const portIds = balancers.map(({ raw }) => raw.vip_port_id);
    const ports = new Map((await PORTS.where(context, "id", portIds)).map((port) => [port.id, port]));
    const vips = balancers.map(({ id, raw }) => ({
      about: id,
      facts: vipFacts(id, ports.get(raw.vip_port_id ?? ""), context),
    }));
    return [...vips, ...(await monitorsOf(recordsOf(balancers), context))];
  },
  trouble: ({ status, raw }) => status === "ERROR" && brokenIn(status, lastChange(raw)),
  // Octavia refuses every change while one is pending.
  busy: ["PENDING_CREATE", "PENDING_UPDATE", "PENDING_DELETE"],
  delete: {
    act: (resource, context) => BALANCERS.remove(context, resource, { cascade: "true" }),
    native: ({ id }, scope) => openstackWords(scope, "loadbalancer delete --cascade", id),
    typicalMs: 10_000,
  },
});
