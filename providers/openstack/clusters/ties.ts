// A port's marker seldom has its cluster's namespace. What its machine uses, or works for, may have that.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type CloudRecord, lastChange } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";
import type { Balancer } from "../services/octavia.ts";
import type { Holdings } from "./holdings.ts";
import { guestsOf } from "./marks.ts";

export interface Tie {
  readonly qualified: string;
  /** Another machine's port, without which there would be no such tie. */
  readonly witness?: Resource;
}

/** The nearest evidence comes first. */
export interface Ties {
  readonly byGroup: readonly Tie[];
  readonly byNetwork: readonly Tie[];
  /** It is behind the cluster's load balancer or floating IP, or in a Service's pool with one of the cluster's ports. */
  readonly byFront: readonly Tie[];
  /** It is on the network of a control plane that has no group or network of the cluster's either. */
  readonly byPlace: readonly Tie[];
}

type TiesOf = (port: Resource<Port>) => Ties;
/** The id is a port's or a network's. */
type Placed = Tie & { readonly id: string };

/** A load balancer or a floating IP, with the clusters that made it and the ports behind it. */
interface Front {
  readonly resource: Resource;
  readonly owners: readonly string[];
  readonly ports: readonly Resource<Port>[];
}

/** Allows for Neutron's and Octavia's clocks disagreeing. */
const CLOCK_SKEW_MS = 60_000;

const hasGroups = ({ raw }: Resource<Port>): boolean => (raw.security_groups ?? []).length > 0;

function mayBeOf(holdings: Holdings, port: Resource, qualified: string): boolean {
  return holdings.namesOn([port], "port").some((name) => qualified === name || qualified.endsWith(`-${name}`));
}

/** What the ports of one machine show. The front and the place are left empty. */
function directTies(holdings: Holdings, ports: readonly Resource<Port>[]): Ties {
  const through = (idsOf: (port: Port) => readonly string[]): Tie[] =>
    ports.flatMap((port) =>
      idsOf(port.raw)
        .flatMap((id) => holdings.namesOn([holdings.get(id)], "qualified"))
        .flatMap((qualified) => (mayBeOf(holdings, port, qualified) ? { qualified } : [])),
    );
  const [byGroup, byNetwork] = [through((port) => port.security_groups ?? []), through((port) => [port.network_id])];
  return { byGroup, byNetwork, byFront: [], byPlace: [] };
}

/** A machine's marked ports. Until it has a server, only their names show that they are one machine's. */
function siblingsIn(holdings: Holdings): (port: Resource<Port>) => Resource<Port>[] {
  const machineOf = (port: Resource<Port>): string =>
    port.raw.device_id || `${port.raw.description} ${port.name?.replace(/-\d+$/, "") || port.id}`;
  const marked = holdings.of<Port>("port").filter((port) => holdings.namesOn([port], "port").length > 0);
  const ofMachine = indexBy(marked, (port) => [machineOf(port)]);
  return (port) => ofMachine(machineOf(port));
}

async function readFronts(holdings: Holdings): Promise<Front[]> {
  // A balancer that several Services share may be several clusters'.
  const isOneClusters = (each: Resource): boolean => holdings.marksOn(each).length > 0 && guestsOf(each).length <= 1;
  const read = async (resource: Resource): Promise<Front> => {
    // A member is only an address, which a later port may have been given.
    const changedAt = resource.kind === "load-balancer" ? lastChange(resource.raw as CloudRecord) : undefined;
    const isLater = ({ createdAt = 0 }: Resource): boolean => !!changedAt && createdAt > changedAt + CLOCK_SKEW_MS;
    const ports = (await holdings.servedBy(resource)).flatMap((id) => holdings.get<Port>(id) ?? []);
    return {
      resource,
      owners: holdings.namesOn([resource], "qualified"),
      ports: ports.filter((port) => !isLater(port)),
    };
  };
  return Promise.all([...holdings.of("load-balancer"), ...holdings.of("floating-ip")].filter(isOneClusters).map(read));
}

export async function readTies(holdings: Holdings): Promise<TiesOf> {
  const siblingsOf = siblingsIn(holdings);
  const directOf: TiesOf = (port) => {
    const own = directTies(holdings, [port]);
    // Two clusters' unbuilt machines may have one name.
    const standsAlone = !port.raw.device_id && own.byGroup.length + own.byNetwork.length > 0;
    return standsAlone ? own : directTies(holdings, siblingsOf(port));
  };
  const nearestOf = (port: Resource<Port>): readonly Tie[] => {
    const { byGroup, byNetwork } = directOf(port);
    return byGroup.length > 0 ? byGroup : byNetwork;
  };
  const known = holdings.namesOn(holdings.all, "qualified");
  const isOpen = (port: Resource<Port>): boolean =>
    known.some((qualified) => mayBeOf(holdings, port, qualified)) && nearestOf(port).length === 0;
  // Each pool costs a read, and most projects have no port that needs one.
  if (!holdings.of<Port>("port").some(isOpen)) return directOf;

  const fronts = await readFronts(holdings);
  const groups = holdings.of("security-group");
  const withGroups = new Set(holdings.namesOn(groups, "qualified"));
  const withNetwork = new Set(holdings.namesOn(holdings.of("network"), "qualified"));
  const [behind, places]: [Placed[], Placed[]] = [[], []];
  for (const { resource, owners, ports } of fronts) {
    for (const qualified of owners) {
      const { vip_network_id } = resource.raw as Partial<Balancer>;
      const hasBroughtNetwork = !withNetwork.has(qualified);
      if (vip_network_id && hasBroughtNetwork && !withGroups.has(qualified))
        places.push({ id: vip_network_id, qualified });
      // Cluster API gives a cluster's groups to each port that has port security.
      const isCredible = (port: Resource<Port>): boolean =>
        isOpen(port) && mayBeOf(holdings, port, qualified) && !(withGroups.has(qualified) && hasGroups(port));
      for (const port of ports.filter(isCredible)) {
        behind.push({ id: port.id, qualified });
        if (hasBroughtNetwork) places.push({ id: port.raw.network_id, qualified, witness: port });
      }
    }
  }
  const asFirst = indexBy(behind, ({ id }) => [id]);
  const peers = fronts.flatMap(({ ports }) => {
    const ties = ports.flatMap((witness) =>
      [...nearestOf(witness), ...asFirst(witness.id)].map(({ qualified }) => [qualified, witness] as const),
    );
    const each = [...new Map(ties)].map(([qualified, witness]) => ({ qualified, witness }));
    return ports.filter(isOpen).flatMap(({ id }) => each.map((tie) => ({ ...tie, id })));
  });
  const frontsOf = indexBy([...behind, ...peers], ({ id }) => [id]);
  const placedAt = indexBy(places, ({ id }) => [id]);
  const usedGroups = groups.filter((group) => holdings.portsOf(group).length > 0);
  const shown = new Set([...holdings.namesOn(usedGroups, "qualified"), ...places.map(({ qualified }) => qualified)]);
  const unseen = [...withGroups]
    .filter((each) => !shown.has(each) && !withNetwork.has(each))
    .map((qualified) => ({ qualified }));
  return (port) => {
    const siblings = siblingsOf(port);
    const near = siblings.flatMap(({ raw }) => placedAt(raw.network_id));
    // A cluster whose groups nothing uses may run anywhere without port security. That is no tie, but spoils another's.
    const isExposed = near.some(({ qualified }) => mayBeOf(holdings, port, qualified)) && !siblings.some(hasGroups);
    const byFront = siblings.flatMap(({ id }) => frontsOf(id));
    return { ...directOf(port), byFront, byPlace: [...near, ...(isExposed ? unseen : [])] };
  };
}
