// What a cluster's controllers in OpenStack make for a Service or an Ingress, and delete with it.
import { isIP } from "node:net";
import {
  type Address,
  type Balanced,
  type BalancerHosting,
  type Fact,
  type Front,
  formatAddress,
  parseAddress,
} from "../../../src/model/index.ts";
import { companionFacts, deletedByController } from "../../common/balancer-parts.ts";
import { INGRESS_PREFIX, SERVICE_PREFIX } from "./marks.ts";

const BALANCER_ID = "loadbalancer.openstack.org/load-balancer-id";
const BALANCER_ADDRESS = "loadbalancer.openstack.org/load-balancer-address";
const SERVICE_KEEPS_ADDRESS = "loadbalancer.openstack.org/keep-floatingip";
const INGRESS_KEEPS_ADDRESS = "octavia.ingress.kubernetes.io/keep-floatingip";
const OWN_FLOATING_IP = "Floating IP for Kubernetes external service";

function notedOn({ kind, metadata }: Front, annotation: string): string[] {
  const value = kind === "Service" ? metadata.annotations?.[annotation] : undefined;
  return value ? [value] : [];
}

function hostsOf(front: Front): string[] {
  return [...new Set([...front.hosts, ...notedOn(front, BALANCER_ADDRESS)])];
}

function whyNotOwn({ front, sharers, balancer }: Balanced): string | undefined {
  const { name = "", tags = {} } = balancer.resource;
  const endsWithNameOf = (text: string, { metadata }: Front): boolean =>
    text.endsWith(`_${metadata.namespace}_${metadata.name}`);
  if (front.kind !== "Service")
    return name.startsWith(INGRESS_PREFIX) && endsWithNameOf(name, front) ? undefined : "was not made for it";
  // A Service may be pointed at someone else's balancer, or have its private address on another network.
  if (!name.startsWith(SERVICE_PREFIX)) return "was not made by Kubernetes";
  // The controller tags a balancer for each Service that uses it, in whichever cluster.
  const isKnown = (tag: string): boolean => [front, ...sharers].some((user) => endsWithNameOf(tag, user));
  const stranger = Object.keys(tags).find((tag) => tag.startsWith(SERVICE_PREFIX) && !isKnown(tag));
  return stranger && `is also used by ${stranger}`;
}

function companionsOf({ front, balancer }: Balanced): Address[] {
  const beside = (kind: string, id: string): Address => formatAddress({ ...parseAddress(balancer.address), kind, id });
  const { uid, namespace, name } = front.metadata;
  const addresses = hostsOf(front).flatMap((host) => (isIP(host) ? [beside("floating-ip", host)] : []));
  return front.kind === "Service"
    ? [...addresses, beside("security-group", `lb-sg-${uid}-${namespace}-${name}`)]
    : addresses;
}

/** Whether its controller would release a floating IP with this description. */
function releases({ kind, metadata: { annotations = {} } }: Front, description: string): boolean {
  if (kind !== "Service") return !/^(1|t|true)$/i.test(annotations[INGRESS_KEEPS_ADDRESS] ?? "");
  return description.includes(OWN_FLOATING_IP) && annotations[SERVICE_KEEPS_ADDRESS] !== "true";
}

function factsAbout({ front, balancer }: Balanced, { address, resource }: Balanced["balancer"]): Fact[] {
  const owner = front.address;
  if (resource.kind !== "floating-ip") return [deletedByController(owner, address, "security group")];
  const record = resource.raw as { readonly port_id?: string; readonly description?: string };
  if (record.port_id !== (balancer.resource.raw as { readonly vip_port_id?: string }).vip_port_id) return [];
  if (releases(front, record.description ?? "")) {
    const preservedBy = front.kind === "Service" ? { address: owner, goal: "annotated" } : undefined;
    return [{ ...deletedByController(owner, address, "floating IP"), preservedBy }];
  }
  const reason = "the load balancer's controller does not release this floating IP";
  // Only one with the controller's description could be taken for the cluster's.
  const retained = front.kind !== "Service" || record.description?.includes(OWN_FLOATING_IP) || undefined;
  return [{ type: "extra", extra: address, owner, include: "addresses", retained, when: "after", reason }];
}

/** A security group is made for one Service, whoever shares its balancer. */
function goesWithFront(fact: Fact): boolean {
  return fact.type === "gap" || (fact.type === "part" && parseAddress(fact.part).kind === "security-group");
}

export const balancers: BalancerHosting = {
  service: "Octavia",
  locate(front, runsHere) {
    const noted = notedOn(front, BALANCER_ID);
    const ids = noted.length === 0 && runsHere ? hostsOf(front) : noted;
    return ids.length > 0 ? [ids.map((id) => ({ kind: "load-balancer", id }))] : [];
  },
  sharingKeys: (front) => notedOn(front, BALANCER_ID),
  whyNotOwn,
  partsOf: async (all, reader) =>
    (await companionFacts(all, reader, companionsOf, factsAbout)).map((facts) => ({
      withBalancer: facts.filter((fact) => !goesWithFront(fact)),
      withFront: facts.filter(goesWithFront),
    })),
  annotationsToKeepAddress: { [SERVICE_KEEPS_ADDRESS]: "true" },
};
