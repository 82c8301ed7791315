// Which cluster a name means. `team-dark-blue` may be `blue` or `dark-blue`, and only the cluster's ports can tell.
import { InputError, printable, type Resource } from "../../../src/model/index.ts";
import { nameOf } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";
import type { Tie, Ties } from "./direct-ties.ts";
import type { Holdings } from "./holdings.ts";
import type { Mark } from "./marks.ts";
import { endsOf, hasNamespace, longestShort, shortNameOn } from "./short-names.ts";
import { splitAmong } from "./split.ts";
import { readTies } from "./ties.ts";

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

/** The clusters of Cluster API that a project has something of. */
export class ClusterNames {
  readonly #holdings: Holdings;
  readonly #ties: (port: Resource<Port>) => Ties;
  readonly #qualified: Set<string>;
  readonly #onPorts: ReadonlySet<string>;
  /** By a short name, a port of a server that nothing ties to a namespace. */
  readonly #strays = new Map<string, Resource<Port>>();
  /** By the short name of a cluster that shows its namespace, what suggests that there is a second one. */
  readonly #splits = new Map<string, string | undefined>();
  /** By a name that a mark gives, the short name that ports show it to have. */
  readonly #shown = new Map<string, string>();

  static async in(holdings: Holdings): Promise<ClusterNames> {
    const names = new ClusterNames(holdings, await readTies(holdings));
    const shorts = new Set([...names.#qualified].flatMap((each) => names.#shortOf(each) ?? []));
    for (const short of shorts) if (names.#onPorts.has(short)) names.#splits.set(short, await names.splitOf(short));
    return names;
  }

  private constructor(holdings: Holdings, ties: (port: Resource<Port>) => Ties) {
    this.#holdings = holdings;
    this.#ties = ties;
    this.#qualified = new Set(holdings.namesOn(holdings.all, "qualified"));
    this.#onPorts = new Set(holdings.namesOn(holdings.of("port"), "port"));
    for (const port of holdings.of<Port>("port")) {
      for (const name of holdings.namesOn([port], "port")) {
        const longer = this.#nearest(port, name).filter((qualified) => qualified !== name);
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
    for (const server of holdings.of("server")) {
      const marked = holdings
        .portsOf(server)
        .flatMap((port) => holdings.namesOn([port], "port").map((name) => ({ port, name })));
      if (!marked.every(({ port, name }) => this.isUnplaced(port, name))) continue;
      // An earlier run may have marked it, and then deleted the evidence.
      for (const { port, name } of marked) if (!holdings.isMarkedFor(server, name)) this.#strays.set(name, port);
    }
  }

  /** It is one cluster's qualified name and may be another's short one, as `prod-blue` is beside `team-prod-blue`. */
  isTwofold(name: string): boolean {
    return this.#qualified.has(name) && [...this.#qualified].some((other) => other.endsWith(`-${name}`));
  }

  /** The clusters with this short name that the nearest evidence ties a port to, with any that dispute a tie by place. */
  tiesOf(port: Resource<Port>, short: string): string[] {
    // What is left of `default-non-prod` is not of a cluster called `prod` if some port says `non-prod`.
    const isTold = ({ qualified }: Tie): boolean =>
      endsOf(qualified).some((end) => end.length > short.length && this.#onPorts.has(end));
    return this.#nearest(
      port,
      short,
      this.#ties(port).rivals.filter((tie) => !isTold(tie)),
    );
  }

  #nearest(port: Resource<Port>, short: string, rivals: readonly Tie[] = []): string[] {
    const { byGroup, byNetwork, byFront, byPlace } = this.#ties(port);
    const isCalled = (qualified: string): boolean =>
      qualified === short ? this.isTwofold(short) : qualified.endsWith(`-${short}`);
    // A network that the user brought may have `blue` beside `dark-blue`.
    const isLonger = ({ qualified }: Tie): boolean => (this.#shown.get(qualified) ?? "").length > short.length;
    const isPossible = (tie: Tie): boolean => isCalled(tie.qualified) && !isLonger(tie);
    const places = byPlace.some(isPossible) ? [...byPlace, ...rivals].filter(isPossible) : [];
    const tiers = [byGroup, byNetwork, byFront, places];
    const called = tiers.map((ties) => [...new Set(ties.map(({ qualified }) => qualified))].filter(isCalled));
    const nearest = called.find((some) => some.length > 0) ?? [];
    return nearest.includes(short) && hasNamespace(port, short) ? [short] : nearest;
  }

  /** Whether the port's machine has a group or a network of some cluster's own. */
  isTiedDirectly(port: Resource<Port>): boolean {
    const { byGroup, byNetwork } = this.#ties(port);
    return byGroup.length + byNetwork.length > 0;
  }

  /** Whether the cluster was given with its namespace, and only the port's network ties the port to that. */
  isOnlyPlaced(port: Resource<Port>, { given, qualified, short }: Names): boolean {
    const { byFront, byPlace } = this.#ties(port);
    const isOwn = (tie: Tie): boolean => tie.qualified === qualified;
    return given !== short && byPlace.some(isOwn) && !byFront.some(isOwn);
  }

  /** Whether the port has this short name, and nothing of its own machine shows a namespace. */
  restsOnShortName(port: Resource<Port>, short: string): boolean {
    const marks = this.#holdings.marksOn(port);
    const isMarked = marks.some(({ form, cluster }) => form === "port" && cluster === short);
    if (!isMarked || this.#qualified.has(short) || marks.some(({ form }) => form === "infra")) return false;
    return !this.isTiedDirectly(port) && !hasNamespace(port, short);
  }

  /** What suggests that the machines with this short name are those of two clusters. */
  splitOf(short: string): Promise<string | undefined> {
    const holdings = this.#holdings;
    const ports = holdings
      .of<Port>("port")
      .filter((port) => holdings.serverOf(port) && this.restsOnShortName(port, short));
    return splitAmong(
      ports,
      ports.filter((port) => this.isUnplaced(port, short)),
      holdings,
    );
  }

  /** Whether this cluster could own a port that only its network ties to another. */
  mayOwn(port: Resource<Port>, qualified: string): boolean {
    const { byFront, neighbours } = this.#ties(port);
    return byFront.length === 0 && neighbours.includes(qualified);
  }

  /** How to ask for each cluster that is known to have this short name. */
  choicesFor(short: string): string[] {
    return this.#calledBy(short).map((each) => `openstack:cluster/${this.#spelt(each)}`);
  }

  /** Other machines' ports, if only they tie this one to the cluster. */
  witnessesOf(port: Resource<Port>, qualified: string | undefined): Resource[] {
    const { byGroup, byNetwork, byFront, byPlace } = this.#ties(port);
    const own = [...byGroup, ...byNetwork, ...byFront, ...byPlace].filter((tie) => tie.qualified === qualified);
    return own.every(({ witness }) => witness) ? own.flatMap(({ witness }) => witness ?? []).slice(0, 1) : [];
  }

  /** Whether neither its marker nor anything else shows the port's namespace. */
  isUnplaced(port: Resource<Port>, short: string): boolean {
    return !this.#qualified.has(short) && this.tiesOf(port, short).length === 0;
  }

  /** Whether the short name alone would be refused. */
  isAmbiguous(short: string): boolean {
    const [only, another] = this.#calledBy(short);
    const stray = this.#strays.get(short);
    if (this.#splits.get(short)) return true;
    if (!only || another || !stray) return another !== undefined;
    // The stray may well be its own machine, if it has lost its control plane or does without port security.
    return !this.#ties(stray).rivals.some(({ qualified, isUnlikely }) => qualified === only && !isUnlikely);
  }

  /** Whether a server that nothing ties to a namespace has the short name in this target. */
  hasStray(target: string): boolean {
    return this.#strays.has(target.slice(target.indexOf("/") + 1));
  }

  /** From here on, a cluster that is given with its namespace counts as one of the project's. */
  resolve(given: string): Names {
    const joined = given.replace("/", "-");
    const [, named] = /^[^\s/]+\/([^\s/]+)$/.exec(given) ?? [];
    const isSupposed = named !== undefined && !this.#qualified.has(joined);
    if (isSupposed) {
      this.#qualified.add(joined);
      this.#shown.set(joined, named);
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
    const short = qualified === joined ? (named ?? this.#shortOf(joined)) : given;
    if (qualified) this.#refuseMisread(given, qualified, named);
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

  #refuseMisread(given: string, qualified: string, named: string | undefined): void {
    const [shown, target] = [this.#shown.get(qualified), `openstack:cluster/${this.#spelt(qualified)}`];
    const refuse = (message: string): InputError => new InputError("ambiguous-name", printable(message));
    if (named && shown && shown !== named && shown !== qualified)
      throw refuse(
        `The markers with the name ${qualified} are not those of ${given}, because their ports belong to a cluster called ${shown}. If you mean that cluster, write ${target}`,
      );
    const stray = this.#strays.get(given);
    const why = stray ? `nothing ties the port ${nameOf(stray)} to a namespace` : this.#splits.get(given);
    if (why && given !== qualified && this.isAmbiguous(given))
      throw refuse(
        `The name "${given}" may fit two clusters of Cluster API, because ${why}. To mean the one that teardown can identify, give its namespace too: ${target}`,
      );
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
      return only && !another && !this.#strays.has(name) ? this.#targetFor(only) : name;
    }
    const short = this.#shortOf(name) ?? name;
    const isShared = this.isAmbiguous(short) || this.#strays.has(short) || this.#qualified.has(short);
    return isShared ? this.#spelt(name) : short;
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
