// Where a machine shows no namespace by itself, the load balancers and floating IPs in front of machines may do so.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type CloudRecord, lastChange } from "../api/records.ts";
import type { FloatingIp, Port } from "../services/neutron.ts";
import type { Balancer } from "../services/octavia.ts";
import { Direct, type Tie, type Ties } from "./direct-ties.ts";
import type { Holdings } from "./holdings.ts";
import { guestsOf } from "./marks.ts";
import { isOfBastion } from "./short-names.ts";

/** The id is a port's. */
type PortTie = Tie & { readonly id: string };

/** A load balancer or a floating IP, with the clusters that made it and the ports behind it. */
interface Front {
  readonly resource: Resource;
  readonly owners: readonly string[];
  readonly ports: readonly Resource<Port>[];
}

/** Allows for Neutron's and Octavia's clocks disagreeing. */
const CLOCK_SKEW_MS = 60_000;

/** Whether the port was made after the load balancer or floating IP last changed. */
function isLaterThan({ raw }: Resource, { createdAt = 0 }: Resource): boolean {
  return createdAt > (lastChange(raw as CloudRecord) ?? createdAt) + CLOCK_SKEW_MS;
}

/** What the resource works for. A load balancer's member is only an address, which a later port may have been given. */
export async function surelyServedBy(resource: Resource, holdings: Holdings): Promise<Resource[]> {
  const served = (await holdings.servedBy(resource)).flatMap((id) => holdings.get(id) ?? []);
  return served.filter((each) => resource.kind !== "load-balancer" || !isLaterThan(resource, each));
}

async function readFronts(holdings: Holdings): Promise<Front[]> {
  // A balancer that several Services share may be several clusters'.
  const isOneClusters = (each: Resource): boolean => holdings.marksOn(each).length > 0 && guestsOf(each).length <= 1;
  const read = async (resource: Resource): Promise<Front> => {
    const ports = (await surelyServedBy(resource, holdings)) as Resource<Port>[];
    return { resource, owners: holdings.namesOn([resource], "qualified"), ports };
  };
  return Promise.all([...holdings.of("load-balancer"), ...holdings.of("floating-ip")].filter(isOneClusters).map(read));
}

/** The ports behind each cluster's own fronts, and those that share a Service's pool with one of its ports. */
function frontTies(fronts: readonly Front[], direct: Direct): PortTie[] {
  const behind = fronts.flatMap(({ owners, ports }) =>
    owners.flatMap((qualified) =>
      ports.flatMap((port) => (direct.allows(port, qualified) ? { id: port.id, qualified } : [])),
    ),
  );
  const asBehind = indexBy(behind, ({ id }) => [id]);
  const peers = fronts.flatMap(({ ports }) => {
    const clustersOf = (port: Resource<Port>): string[] => [
      ...direct.clustersOf(port),
      ...asBehind(port.id).map(({ qualified }) => qualified),
    ];
    const witnesses = new Map(ports.flatMap((port) => clustersOf(port).map((each) => [each, port] as const)));
    const open = ports.filter((port) => direct.isOpen(port));
    return open.flatMap(({ id }) => [...witnesses].map(([qualified, witness]) => ({ id, qualified, witness })));
  });
  return [...behind, ...peers];
}

/** The networks of each control plane that is on none of its own, and of the Service pools that reach those. */
function placeTies(fronts: readonly Front[], direct: Direct): (port: Resource<Port>) => Tie[] {
  const withApi = new Set(fronts.flatMap(({ owners, ports }) => (ports.some(isOfBastion) ? [] : owners)));
  // A bastion outlives its cluster's nodes, so it stands in only for a control plane that never shows.
  const places = fronts.flatMap(({ owners, ports }) =>
    owners
      .filter((qualified) => !direct.withNetwork.has(qualified) && !(ports.some(isOfBastion) && withApi.has(qualified)))
      .flatMap((qualified) =>
        ports.flatMap((witness) =>
          direct.allows(witness, qualified) ? { id: witness.raw.network_id, qualified, witness } : [],
        ),
      ),
  );
  const placedAt = indexBy(places, ({ id }) => [id]);
  const spans = fronts.flatMap(({ ports }) => {
    const networks = [...new Set(ports.map(({ raw }) => raw.network_id))];
    return ports.map(({ id }) => ({ id, networks }));
  });
  const spansOf = indexBy(spans, ({ id }) => [id]);
  return (port) => {
    const reached = direct
      .siblingsOf(port)
      .flatMap(({ id, raw }) => [raw.network_id, ...spansOf(id).flatMap(({ networks }) => networks)]);
    return [...new Set(reached)].flatMap(placedAt).filter(({ qualified }) => direct.allows(port, qualified));
  };
}

/** The clusters that have a network of their own, or a node with a tie that is not by place. */
function shownIn(holdings: Holdings, frontsOf: (portId: string) => Tie[], direct: Direct): Set<string> {
  const ofNodes = holdings.of<Port>("port").filter((port) => !isOfBastion(port));
  return new Set([
    ...direct.withNetwork,
    ...ofNodes.flatMap((port) => [...direct.clustersOf(port), ...frontsOf(port.id).map(({ qualified }) => qualified)]),
  ]);
}

function rivalTies(
  fronts: readonly Front[],
  shown: ReadonlySet<string>,
  direct: Direct,
): (port: Resource<Port>) => Tie[] {
  const idle = fronts.filter(({ owners }) => owners.some((qualified) => !shown.has(qualified)));
  const byGroups = [...direct.withGroups].flatMap((qualified) => (shown.has(qualified) ? [] : { qualified }));
  return (port) => {
    const byFront = idle.flatMap(({ resource, owners }): Tie[] => {
      const isUnlikely = isLaterThan(resource, port);
      // A floating IP changes when it loses its port, and no machine joins after that. A balancer does not notice such a loss.
      const { vip_network_id = port.raw.network_id } = resource.raw as Partial<Balancer>;
      const isRuledOut = resource.kind === "floating-ip" && (isUnlikely || (resource.raw as FloatingIp).port_id);
      return isRuledOut || vip_network_id !== port.raw.network_id
        ? []
        : owners.map((qualified) => ({ qualified, isUnlikely }));
    });
    return [...byGroups, ...byFront].filter(({ qualified }) => direct.allows(port, qualified));
  };
}

type TiesOf = (port: Resource<Port>) => Ties;
const WORKED_OUT = new WeakMap<Holdings, Promise<TiesOf>>();

export function readTies(holdings: Holdings): Promise<TiesOf> {
  const ties = WORKED_OUT.get(holdings) ?? workOutTies(holdings);
  WORKED_OUT.set(holdings, ties);
  return ties;
}

async function workOutTies(holdings: Holdings): Promise<TiesOf> {
  const direct = new Direct(holdings);
  // Each pool costs a read, and most projects have no port that needs one.
  if (!holdings.of<Port>("port").some((port) => direct.isOpen(port))) return (port) => direct.tiesOf(port);
  const fronts = await readFronts(holdings);
  const frontsOf = indexBy(frontTies(fronts, direct), ({ id }) => [id]);
  const shown = shownIn(holdings, frontsOf, direct);
  const elsewhere = holdings.namesOn(holdings.of("load-balancer"), "qualified");
  const [placesOf, rivalsFor] = [placeTies(fronts, direct), rivalTies(fronts, shown, direct)];
  return (port) => ({
    ...direct.tiesOf(port),
    byFront: direct.siblingsOf(port).flatMap(({ id }) => frontsOf(id)),
    byPlace: placesOf(port),
    rivals: rivalsFor(port),
    neighbours: elsewhere.filter((qualified) => direct.allows(port, qualified)),
  });
}
