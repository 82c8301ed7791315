// One cluster's members, while they are being gathered.
import { type Address, type Doubtful, type Member, printable, type Resource } from "../../../src/model/index.ts";
import type { Port } from "../services/neutron.ts";
import type { Balancer } from "../services/octavia.ts";
import type { Holdings } from "./holdings.ts";
import { isDefaultName, type Mark, reasonFor } from "./marks.ts";
import { ClusterNames, type Names } from "./names.ts";

export class Roll {
  readonly holdings: Holdings;
  readonly known: ClusterNames;
  readonly names: Names;
  /** By id. */
  readonly members = new Map<string, Member>();
  /** By id. */
  readonly doubtful = new Map<string, Doubtful>();
  /** A cluster in another namespace has the same short name, or may be the only one that has it. */
  mayHaveNamesake: boolean;
  /** Where nothing has a namespace, what suggests that the machines with this name are those of two clusters. */
  readonly split: string | undefined;

  static async for(holdings: Holdings, given: string): Promise<Roll> {
    const known = await ClusterNames.in(holdings);
    const names = known.resolve(given);
    return new Roll(holdings, known, names, names.qualified ? undefined : await known.splitOf(given));
  }

  private constructor(holdings: Holdings, known: ClusterNames, names: Names, split: string | undefined) {
    this.holdings = holdings;
    this.known = known;
    this.names = names;
    this.split = split;
    this.mayHaveNamesake = names.hasNamesake || names.isSupposed || split !== undefined;
  }

  addressOf({ kind, id }: Resource): Address {
    return this.holdings.context.address(kind, id);
  }

  /** Whether the mark gives a name that this cluster has. Another cluster may have it too. */
  fits({ cluster, form }: Mark): boolean {
    const { given, qualified, short } = this.names;
    if (form === "infra") return cluster === given;
    return cluster === qualified || (form !== "qualified" && (cluster === given || cluster === short));
  }

  /** Whether the mark may be this cluster's, and may be another's too. */
  isShareable(mark: Mark): boolean {
    const { cluster, form } = mark;
    const { short, isSupposed } = this.names;
    const hasNamesake = isSupposed || (cluster === short && this.mayHaveNamesake) || this.known.isTwofold(cluster);
    return form === "setting" && (isDefaultName(cluster) || (hasNamesake && this.fits(mark)));
  }

  /** Whether it takes a person's word, or a node's, to delete the port's machine. */
  isUnconfirmed(port: Resource<Port>): boolean {
    const { known, names } = this;
    return this.split ? known.restsOnShortName(port, names.given) : known.isOnlyPlaced(port, names);
  }

  /** Takes it for a mark, and for a second sign if the mark needs one, unless its maker names another cluster on it too. */
  takeFor(resource: Resource, mark: Mark, sign?: string, witnesses: readonly Resource[] = []): void {
    const isRival = (other: Mark): boolean =>
      other.maker === mark.maker && other.cluster !== mark.cluster && !this.fits(other);
    const rival = this.holdings.marksOn(resource).find(isRival);
    if (rival) this.doubt(resource, "contested", mark, `it has ${rival.what} too`);
    else {
      const reason = sign ? `${reasonFor(mark)}, and ${sign}` : reasonFor(mark);
      this.take(resource, reason, [...witnesses, ...this.#witnessesOfName(mark)], mark.tag);
    }
  }

  take(resource: Resource, reason: string, witnesses: readonly Resource[] = [], matched?: Mark["tag"]): void {
    const addresses = witnesses.map((each) => this.addressOf(each));
    this.members.set(resource.id, { resource, reason: printable(reason), matched, witnesses: addresses });
  }

  doubt(resource: Resource, standing: Doubtful["standing"], mark: Pick<Mark, "what" | "maker">, why: string): void {
    this.doubtful.set(resource.id, { resource, standing, reason: `${reasonFor(mark)}, but ${printable(why)}` });
  }

  has(id: string | null | undefined): boolean {
    return this.members.has(id ?? "");
  }

  of<Raw>(kind: string): Resource<Raw>[] {
    return this.holdings.of<Raw>(kind).filter(({ id }) => this.has(id));
  }

  /** Those of a kind that are not members yet. */
  others<Raw>(kind: string): Resource<Raw>[] {
    return this.holdings.of<Raw>(kind).filter(({ id }) => !this.has(id));
  }

  /** Whether it is a member, or the port of a member, or a loose port on the cluster's own network. */
  owns(id: string): boolean {
    const port = this.holdings.get<Port>(id);
    if (this.has(id) || port?.kind !== "port") return this.has(id);
    const isVip = this.of<Balancer>("load-balancer").some(({ raw }) => raw.vip_port_id === id);
    return isVip || this.has(port.raw.device_id || port.raw.network_id);
  }

  /** What leads from the name that was given to the one in this mark, where those differ. */
  #witnessesOfName({ cluster }: Mark): Resource[] {
    const { given, qualified, short, restsOnPorts } = this.names;
    const { holdings } = this;
    const having = (form: Mark["form"], some: readonly Resource[]): Resource[] =>
      some.filter((each) => holdings.marksOn(each).some((mark) => mark.form === form && this.fits(mark)));
    if (cluster === qualified && restsOnPorts) return having("port", holdings.of("port")).slice(0, 1);
    if (cluster === given || cluster !== short) return [];
    // One is enough. These go late, and can wait for all the rest.
    const anchors = ["network", "security-group", "router", "load-balancer", "floating-ip"];
    const bearers = anchors.flatMap((kind) => holdings.of(kind));
    const legacy = holdings.of("port").filter((port) => holdings.namesOn([port], "port").includes(qualified ?? ""));
    return [...having("qualified", bearers), ...legacy].slice(0, 1);
  }
}
