// A port's marker seldom has its cluster's namespace. What the port uses, or works for, may have that.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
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
  /** It is a member of the API balancer, or of a Service's balancer that has one of the cluster's ports too. */
  readonly byPool: readonly Tie[];
  /** It is on the network of a control plane that has no group or network of the cluster's either. */
  readonly byPlace: readonly Tie[];
}

type Placed = Tie & { readonly id: string };

function mayBeOf(holdings: Holdings, port: Resource, qualified: string): boolean {
  return holdings.namesOn([port], "port").some((name) => qualified === name || qualified.endsWith(`-${name}`));
}

function directTies(holdings: Holdings, port: Resource<Port>): Pick<Ties, "byGroup" | "byNetwork"> {
  const through = (ids: readonly string[]): Tie[] =>
    holdings
      .namesOn(
        ids.map((id) => holdings.get(id)),
        "qualified",
      )
      .flatMap((qualified) => (mayBeOf(holdings, port, qualified) ? { qualified } : []));
  return { byGroup: through(port.raw.security_groups ?? []), byNetwork: through([port.raw.network_id]) };
}

/** A balancer that several Services share may be several clusters'. */
function isOneClusters(holdings: Holdings, balancer: Resource): boolean {
  return holdings.marksOn(balancer).length > 0 && guestsOf(balancer).length <= 1;
}

export async function readTies(holdings: Holdings): Promise<(port: Resource<Port>) => Ties> {
  const directOf = (port: Resource<Port>): Tie[] => Object.values(directTies(holdings, port)).flat();
  const known = holdings.namesOn(holdings.all, "qualified");
  const isOpen = (port: Resource<Port>): boolean =>
    known.some((qualified) => mayBeOf(holdings, port, qualified)) && directOf(port).length === 0;
  // Each pool costs a read, and most projects have no port that needs one.
  const balancers = holdings.of<Port>("port").some(isOpen) ? holdings.of<Balancer>("load-balancer") : [];
  const pools = await Promise.all(
    balancers
      .filter((balancer) => isOneClusters(holdings, balancer))
      .map(async (balancer) => ({
        balancer,
        owners: holdings.namesOn([balancer], "qualified"),
        ports: (await holdings.servedBy(balancer)).flatMap((id) => holdings.get<Port>(id) ?? []),
      })),
  );

  const withGroups = new Set(holdings.namesOn(holdings.of("security-group"), "qualified"));
  const [members, places]: [Placed[], Placed[]] = [[], []];
  for (const { balancer, owners, ports } of pools) {
    for (const qualified of owners) {
      if (!withGroups.has(qualified)) places.push({ id: balancer.raw.vip_network_id ?? "", qualified });
      for (const port of ports.filter((each) => isOpen(each) && mayBeOf(holdings, each, qualified))) {
        members.push({ id: port.id, qualified });
        places.push({ id: port.raw.network_id, qualified, witness: port });
      }
    }
  }
  const asMember = indexBy(members, ({ id }) => [id]);
  const peers = pools.flatMap(({ ports }) => {
    const ties = ports.flatMap((witness) =>
      [...directOf(witness), ...asMember(witness.id)].map(({ qualified }) => [qualified, witness] as const),
    );
    const each = [...new Map(ties)].map(([qualified, witness]) => ({ qualified, witness }));
    return ports.filter(isOpen).flatMap(({ id }) => each.map((tie) => ({ ...tie, id })));
  });
  const inPool = indexBy([...members, ...peers], ({ id }) => [id]);
  const at = indexBy(places, ({ id }) => [id]);
  return (port) => ({ ...directTies(holdings, port), byPool: inPool(port.id), byPlace: at(port.raw.network_id) });
}
