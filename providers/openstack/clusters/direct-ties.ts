// A port's marker seldom has its cluster's namespace. The groups and the networks that its machine uses may have that.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import type { Port } from "../services/neutron.ts";
import type { Holdings } from "./holdings.ts";
import { hasNamespace } from "./short-names.ts";

export interface Tie {
  readonly qualified: string;
  /** Another machine's port, without which there would be no such tie. */
  readonly witness?: Resource;
  /** The port is newer than all that is left of the cluster. */
  readonly isUnlikely?: boolean;
}

/** The nearest evidence comes first. */
export interface Ties {
  readonly byGroup: readonly Tie[];
  readonly byNetwork: readonly Tie[];
  /** It is behind the cluster's load balancer or floating IP, or in a Service's pool with one of the cluster's ports. */
  readonly byFront: readonly Tie[];
  /** It is on the network of a control plane that has no group or network of the cluster's either. */
  readonly byPlace: readonly Tie[];
  /** These clusters show no machine, but may have this one. That is no tie, but it spoils another's tie by place. */
  readonly rivals: readonly Tie[];
  /** These have an API balancer somewhere, and nothing rules out that they have this machine. */
  readonly neighbours: readonly string[];
}

const hasGroups = ({ raw }: Resource<Port>): boolean => (raw.security_groups ?? []).length > 0;

function mayBeOf(holdings: Holdings, port: Resource, qualified: string): boolean {
  return holdings.namesOn([port], "port").some((name) => qualified === name || qualified.endsWith(`-${name}`));
}

/** What the ports of one machine show. All other evidence is left empty. */
function directTies(holdings: Holdings, ports: readonly Resource<Port>[]): Ties {
  const through = (idsOf: (port: Port) => readonly string[]): Tie[] =>
    ports.flatMap((port) =>
      idsOf(port.raw)
        .flatMap((id) => holdings.namesOn([holdings.get(id)], "qualified"))
        .flatMap((qualified) => (mayBeOf(holdings, port, qualified) ? { qualified } : [])),
    );
  const [byGroup, byNetwork] = [through((port) => port.security_groups ?? []), through((port) => [port.network_id])];
  return { byGroup, byNetwork, byFront: [], byPlace: [], rivals: [], neighbours: [] };
}

/** A machine's marked ports. Until it has a server, only their names show that they are one machine's. */
function siblingsIn(holdings: Holdings): (port: Resource<Port>) => Resource<Port>[] {
  const machineOf = (port: Resource<Port>): string =>
    port.raw.device_id || `${port.raw.description} ${port.name?.replace(/-\d+$/, "") || port.id}`;
  const marked = holdings.of<Port>("port").filter((port) => holdings.namesOn([port], "port").length > 0);
  const ofMachine = indexBy(marked, (port) => [machineOf(port)]);
  return (port) => {
    const all = ofMachine(machineOf(port));
    // Two clusters' unbuilt machines may have one name.
    return port.raw.device_id || new Set(all.map(({ name }) => name)).size === all.length ? all : [port];
  };
}

/** The evidence that a project's machines give by themselves. */
export class Direct {
  readonly siblingsOf: (port: Resource<Port>) => Resource<Port>[];
  readonly withGroups: ReadonlySet<string>;
  readonly withNetwork: ReadonlySet<string>;
  readonly #holdings: Holdings;
  readonly #known: readonly string[];

  constructor(holdings: Holdings) {
    this.#holdings = holdings;
    this.siblingsOf = siblingsIn(holdings);
    this.withGroups = new Set(holdings.namesOn(holdings.of("security-group"), "qualified"));
    this.withNetwork = new Set(holdings.namesOn(holdings.of("network"), "qualified"));
    const onPorts = holdings.of("port").flatMap((port) => this.#qualifiedOn(port));
    this.#known = [...new Set([...holdings.namesOn(holdings.all, "qualified"), ...onPorts])];
  }

  tiesOf(port: Resource<Port>): Ties {
    return directTies(this.#holdings, this.siblingsOf(port));
  }

  /** The clusters that the nearest evidence names. */
  clustersOf(port: Resource<Port>): string[] {
    const { byGroup, byNetwork } = this.tiesOf(port);
    const nearest = (byGroup.length > 0 ? byGroup : byNetwork).map(({ qualified }) => qualified);
    return nearest.length > 0 ? nearest : this.#qualifiedOn(port);
  }

  /** Whether only other evidence could tie the port to a cluster. */
  isOpen(port: Resource<Port>): boolean {
    const { byGroup, byNetwork } = this.tiesOf(port);
    const mayBeKnown = this.#known.some((qualified) => mayBeOf(this.#holdings, port, qualified));
    return mayBeKnown && byGroup.length + byNetwork.length === 0;
  }

  /** Cluster API gives a cluster's groups to each port that has port security. */
  allows(port: Resource<Port>, qualified: string): boolean {
    const lacksGroups = this.withGroups.has(qualified) && this.siblingsOf(port).some(hasGroups);
    return this.isOpen(port) && mayBeOf(this.#holdings, port, qualified) && !lacksGroups;
  }

  #qualifiedOn(port: Resource): string[] {
    return this.#holdings.namesOn([port], "port").filter((name) => hasNamespace(port, name));
  }
}
