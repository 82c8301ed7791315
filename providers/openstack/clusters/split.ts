// Machines that show no namespace may be those of two clusters, although no marker says so.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { nameOf } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";
import { type Balancer, backendsOf } from "../services/octavia.ts";
import type { Holdings } from "./holdings.ts";
import { guestsOf } from "./marks.ts";
import { isOfBastion } from "./short-names.ts";

function byNetworks(ports: readonly Resource<Port>[], holdings: Holdings): string | undefined {
  // Clusters may well share a further network, such as one for storage.
  const firsts = ports.filter((port) => port.name === `${holdings.serverOf(port)?.name}-0` && !isOfBastion(port));
  const [first] = firsts;
  const other = firsts.find(({ raw }) => raw.network_id !== first?.raw.network_id);
  return first && other && `the ports ${nameOf(first)} and ${nameOf(other)} are on different networks`;
}

function byNames(ports: readonly Resource<Port>[], holdings: Holdings): string | undefined {
  const servers = [...new Set(ports.flatMap((port) => holdings.serverOf(port) ?? []))];
  const called = indexBy(servers, ({ name }) => [name]);
  const twice = servers.find(({ name = "" }) => called(name).length > 1);
  return twice && `two servers are called ${nameOf(twice)}`;
}

/** The cloud controller puts the same nodes behind every Service, unless one asks for less. */
async function byPools(ports: readonly Resource<Port>[], holdings: Holdings): Promise<string | undefined> {
  const ids = new Set(ports.map(({ id }) => id));
  const isServices = (each: Resource): boolean =>
    holdings.namesOn([each], "setting").length > 0 && guestsOf(each).length <= 1;
  const read = async (balancer: Resource<Balancer>): Promise<{ balancer: Resource; members: Set<string> }[]> => {
    if (!(await holdings.servedBy(balancer)).some((id) => ids.has(id))) return [];
    // Addresses outlast the machines, so a run that is cut short does not make two pools look apart.
    const backends = await backendsOf(balancer.raw, holdings.context);
    return [{ balancer, members: new Set(backends.map(({ address }) => address)) }];
  };
  const pools = (await Promise.all(holdings.of<Balancer>("load-balancer").filter(isServices).map(read))).flat();
  const [widest] = pools.toSorted((a, b) => b.members.size - a.members.size);
  const apart = pools.find(({ members }) => ![...members].some((each) => widest?.members.has(each)));
  return (
    widest &&
    apart &&
    `the load balancers ${nameOf(widest.balancer)} and ${nameOf(apart.balancer)} have no member in common`
  );
}

/** What suggests two clusters among these ports. Those in `unplaced` have no tie at all, not even by their network. */
export async function splitAmong(
  ports: readonly Resource<Port>[],
  unplaced: readonly Resource<Port>[],
  holdings: Holdings,
): Promise<string | undefined> {
  if (ports.length < 2) return undefined;
  return byNetworks(unplaced, holdings) ?? byNames(ports, holdings) ?? (await byPools(ports, holdings));
}
