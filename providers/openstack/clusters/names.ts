// Cluster API joins a namespace and a name with a dash, and either may have dashes of its own. So `team-dark-blue` may
// be `blue` or `dark-blue`, and only the cluster's ports can tell.
import { InputError, printable, type Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import type { Port } from "../services/neutron.ts";
import type { Balancer } from "../services/octavia.ts";
import type { Holdings } from "./holdings.ts";
import type { Mark } from "./marks.ts";

/** What the marks of one cluster call it. */
export interface Names {
  /** As it was asked for. It may be an infra id. */
  readonly given: string;
  /** Cluster API's `<namespace>-<name>`, if anything has that or the namespace was given. */
  readonly qualified?: string;
  /** Nothing has the qualified name, so nothing shows that this namespace has such a cluster. */
  readonly isSupposed: boolean;
  /** The name without a namespace. */
  readonly short?: string;
  /** A cluster in another namespace has the same short name. */
  readonly hasNamesake: boolean;
  /** Only its ports show that the qualified name is that of the cluster which was asked for. */
  readonly restsOnPorts: boolean;
  /** Qualified names that end with the given one, where nothing shows how much of them is the namespace. */
  readonly possible: readonly string[];
}

/** The whole, and then each part that follows a dash. */
function endsOf(name: string): string[] {
  return name.split("-").map((_, at, words) => words.slice(at).join("-"));
}

/** The short name if the namespace has no dash. No other reading can be longer. */
function longestShort(qualified: string): string | undefined {
  return endsOf(qualified)[1];
}

/** The end of `name` that the port's own name begins with, since a machine is named after its cluster's short name. */
function shortNameOn(port: Resource<Port>, name: string): string | undefined {
  return endsOf(name).find((end) => port.name?.startsWith(`${end}-`));
}

/** The clusters of Cluster API that a project has something of. */
export class ClusterNames {
  readonly #holdings: Holdings;
  readonly #balancersOn: (networkId: string) => Resource<Balancer>[];
  readonly #qualified: Set<string>;
  readonly #bearersOf: (qualified: string) => Resource[];
  /** By a name that a mark gives, the short name that ports show it to have. */
  readonly #shown = new Map<string, string>();

  constructor(holdings: Holdings) {
    this.#holdings = holdings;
    this.#balancersOn = indexBy(holdings.of<Balancer>("load-balancer"), ({ raw }) => [raw.vip_network_id]);
    this.#qualified = new Set(holdings.namesOn(holdings.all, "qualified"));
    this.#bearersOf = indexBy(holdings.all, (each) => holdings.namesOn([each], "qualified"));
    for (const port of holdings.of<Port>("port")) {
      for (const name of holdings.namesOn([port], "port")) {
        const longer = this.tiesOf(port, name).filter((qualified) => qualified !== name);
        for (const qualified of longer) this.#show(qualified, name);
        // Then this is a short name, and says nothing about the cluster whose qualified name is the same.
        if (longer.length > 0 && this.#qualified.has(name)) continue;
        const beginning = shortNameOn(port, name);
        // A bastion's name once had the namespace too.
        if (beginning && !port.name?.startsWith(`${name}-bastion`)) this.#show(name, beginning);
      }
    }
    // Where the user brought all the rest, only ports have the qualified name.
    const ends = new Set([...this.#qualified].flatMap(endsOf));
    for (const [name, short] of this.#shown) if (short !== name && !ends.has(name)) this.#qualified.add(name);
  }

  /** It is one cluster's qualified name and may be another's short one, as `prod-blue` is beside `team-prod-blue`. */
  isTwofold(name: string): boolean {
    return this.#qualified.has(name) && [...this.#qualified].some((other) => other.endsWith(`-${name}`));
  }

  /** The clusters with this short name whose group a port has, or else whose network or balancer it is beside. */
  tiesOf(port: Resource<Port>, short: string): string[] {
    const [{ raw }, holdings] = [port, this.#holdings];
    const groups = (raw.security_groups ?? []).map((id) => holdings.get(id));
    const isCalled = (qualified: string): boolean =>
      qualified === short ? this.isTwofold(short) : qualified.endsWith(`-${short}`);
    const called = (neighbours: readonly (Resource | undefined)[]): string[] =>
      holdings.namesOn(neighbours, "qualified").filter(isCalled);
    // Any number of clusters may share a network that the user brought.
    const beside = called(this.#balancersOn(raw.network_id)).filter((each) => !this.#wouldHaveGroup(port, each));
    const nearest = [called(groups), called([holdings.get(raw.network_id)])].find((some) => some.length > 0) ?? beside;
    const hasNamespace = nearest.includes(short) && (shortNameOn(port, short) ?? short) !== short;
    return hasNamespace ? [short] : nearest;
  }

  /** Whether the cluster has something that would tie this port to it, if the port were made as usual for its machine. */
  wouldTie(port: Resource<Port>, qualified: string): boolean {
    const hasPlace = this.#bearersOf(qualified).some(({ kind }) => kind === "network" || kind === "load-balancer");
    return hasPlace || this.#wouldHaveGroup(port, qualified);
  }

  /** Cluster API gives a cluster's groups to each port with port security, unless the port's template lists others. */
  #wouldHaveGroup({ raw }: Resource<Port>, qualified: string): boolean {
    const hasGroups = this.#bearersOf(qualified).some(({ kind }) => kind === "security-group");
    return hasGroups && (raw.security_groups ?? []).length > 0;
  }

  /** From here on, a cluster that is given with its namespace counts as one of the project's. */
  resolve(given: string): Names {
    const joined = given.replace("/", "-");
    const isSupposed = joined !== given && !this.#qualified.has(joined);
    if (isSupposed) {
      this.#qualified.add(joined);
      this.#shown.set(joined, given.slice(given.indexOf("/") + 1));
    }
    const exact = this.#qualified.has(joined) ? [joined] : [];
    // A name without a dash cannot be a qualified one, so what has it as a whole has no other name to be asked for by.
    const isSettled = joined !== given || (exact.length > 0 && !given.includes("-"));
    const meant = [...new Set([...exact, ...(isSettled ? [] : this.#calledBy(given))])].sort();
    if (meant.length > 1) {
      const choices = meant.map((each) => `openstack:cluster/${this.#spelt(each)}`).join(" or ");
      const message = `The name "${given}" fits ${meant.length} clusters of Cluster API. Give its namespace too: ${choices}`;
      throw new InputError("ambiguous-name", printable(message));
    }
    const [qualified] = meant;
    const short = qualified === joined ? (given.split("/")[1] ?? this.#shortOf(joined)) : given;
    const isUndecided = (each: string): boolean => each.endsWith(`-${given}`) && !this.#shown.has(each);
    return {
      given,
      qualified,
      isSupposed,
      short,
      hasNamesake: short !== undefined && this.#calledBy(short).some((each) => each !== qualified),
      restsOnPorts: qualified !== undefined && qualified !== joined && longestShort(qualified) !== given,
      possible: qualified ? [] : [...this.#qualified].filter(isUndecided),
    };
  }

  /** How to ask for each cluster that a mark on this resource may mean. */
  targetsOf(resource: Resource, { form, cluster }: Mark): string[] {
    if (form === "infra") return [cluster];
    const ties = form === "port" ? this.tiesOf(resource as Resource<Port>, cluster) : [];
    return (ties.length > 0 ? ties : [cluster]).map((name) => this.#targetFor(name));
  }

  #targetFor(name: string): string {
    if (!this.#qualified.has(name)) {
      const [only, another] = this.#calledBy(name);
      return only && !another ? this.#targetFor(only) : name;
    }
    const short = this.#shortOf(name) ?? name;
    return this.#calledBy(short).length > 1 || this.#qualified.has(short) ? this.#spelt(name) : short;
  }

  #spelt(qualified: string): string {
    const short = this.#shortOf(qualified) ?? qualified;
    return short === qualified ? qualified : `${qualified.slice(0, -short.length - 1)}/${short}`;
  }

  #calledBy(short: string): string[] {
    return [...this.#qualified].filter((qualified) => this.#shortOf(qualified) === short);
  }

  #shortOf(qualified: string): string | undefined {
    return this.#shown.get(qualified) ?? longestShort(qualified);
  }

  /** The longest wins, since `blue` would otherwise be read into `dark-blue`. */
  #show(name: string, short: string): void {
    if (short.length > (this.#shown.get(name)?.length ?? 0)) this.#shown.set(name, short);
  }
}
