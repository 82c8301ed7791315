// What a cluster's controllers made for its Services and claims. Their marks give a name that is only a setting, so what
// a thing works for counts as much as its mark does.
import type { Resource } from "../../../src/model/index.ts";
import { RETAINED_MARK } from "../../../src/model/mark-keys.ts";
import { indexBy } from "../../common/collections.ts";
import { type CloudRecord, nameOf } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";
import type { Balancer } from "../services/octavia.ts";
import { guestsOf, INGRESS_CONTROLLER, isDefaultName, isInfraId, type Mark, SERVICE_PREFIX } from "./marks.ts";
import type { Roll } from "./roll.ts";

/** A second sign, and what gives it. */
type Sign = readonly [why: string, witnesses: readonly Resource[]];

/** Allows for Neutron's and Octavia's clocks disagreeing, and for an address that was made just ahead of its balancer. */
const SAME_TIME_MS = 60_000;

/** Each depends on those before it. Any other kind comes last. */
const ORDER = ["load-balancer", "floating-ip", "security-group", "volume"];

const WORKS_FOR: Readonly<Record<string, string>> = {
  "load-balancer": "its members are the cluster's machines",
  "floating-ip": "it is associated with one of the cluster's ports",
  "security-group": "only the cluster's ports use it",
  volume: "it is attached to the cluster's server",
};

/** For what works for nothing. */
function signOfIdle({ kind, raw }: Resource, roll: Roll): Sign | undefined {
  if (kind === "load-balancer")
    return roll.has((raw as Balancer).vip_network_id) ? ["it is on the cluster's own network", []] : undefined;
  if (kind === "security-group") {
    const service = /^Security Group for (\S+)\/(\S+) .* (\S+)$/.exec((raw as CloudRecord).description ?? "");
    const name = service && `${SERVICE_PREFIX}${service[3]}_${service[1]}_${service[2]}`;
    const [balancer, another] = roll.holdings.of("load-balancer").filter((each) => each.name === name);
    return balancer && !another && roll.has(balancer.id)
      ? ["its Service's load balancer belongs to the cluster", [balancer]]
      : undefined;
  }
  const original = originalOf(raw, roll);
  return original && roll.has(original.id) ? [`it is a copy of the cluster's ${original.kind}`, [original]] : undefined;
}

function originalOf(copy: unknown, { holdings }: Roll): Resource | undefined {
  const { volume_id, share_id } = copy as { volume_id?: string; share_id?: string };
  return holdings.get(volume_id ?? share_id);
}

function isBroughtFor(address: Resource, balancer: Resource): boolean {
  return (address.createdAt ?? 0) < (balancer.createdAt ?? 0) - SAME_TIME_MS;
}

/** An address outlives its Service if that is annotated so, and keeps its description wherever it is used next. */
function whyBrought(address: Resource, mark: Mark, portIds: readonly string[], roll: Roll): string | undefined {
  if (address.kind !== "floating-ip" || mark.form !== "setting") return undefined;
  if (address.tags?.[RETAINED_MARK] && !roll.holdings.context.options.include.includes("addresses"))
    return "its Service or Ingress asked to keep it; --include addresses would delete it";
  const balancer = roll.of<Balancer>("load-balancer").find(({ raw }) => portIds.includes(raw.vip_port_id ?? ""));
  if (balancer && isBroughtFor(address, balancer))
    return "it is older than its load balancer, so the controller did not allocate it";
  const isUnproved = !balancer && mark.maker === INGRESS_CONTROLLER;
  return isUnproved
    ? "that controller also writes this description on floating IPs that it did not allocate"
    : undefined;
}

/** When the cluster began, if nothing shows any more which network its machines were on. */
function startIfPlaceIsLost(roll: Roll): number {
  const { holdings } = roll;
  // The cluster's floating IPs have not been judged yet.
  const isOwn = (each: Resource): boolean =>
    roll.has(each.id) || holdings.marksOn(each).some((mark) => mark.form === "qualified" && roll.fits(mark));
  const own = roll.of("port").length + roll.of("network").length > 0 ? [] : holdings.all.filter(isOwn);
  return own.reduce((first, { createdAt = 0 }) => Math.min(first, createdAt), Number.POSITIVE_INFINITY);
}

class Judge {
  readonly #roll: Roll;
  /** An installer or Cluster API has marked the cluster, so its machines are known. */
  readonly #knowsMachines: boolean;
  readonly #portsOn: (networkId: string) => Resource<Port>[];
  readonly #balancersAt: (portId: string) => Resource<Balancer>[];
  /** An idle balancer on any network may be the cluster's, if it is no older than this. */
  readonly #mayBeAnywhereSince: number;
  /** The makers that were given the cluster's own name, and so did not use their default. */
  readonly #configured: ReadonlySet<string>;

  constructor(roll: Roll) {
    const marks = roll.holdings.all.flatMap((each) => roll.holdings.marksOn(each));
    this.#roll = roll;
    this.#knowsMachines = roll.members.size > 0 || isInfraId(roll.names.given);
    this.#portsOn = indexBy(
      roll.holdings.of<Port>("port").filter(({ id }) => roll.owns(id)),
      ({ raw }) => [raw.network_id],
    );
    this.#balancersAt = indexBy(roll.holdings.of<Balancer>("load-balancer"), ({ raw }) => [raw.vip_port_id]);
    this.#mayBeAnywhereSince = startIfPlaceIsLost(roll);
    this.#configured = new Set(
      marks.filter((mark) => roll.fits(mark) && !roll.isShareable(mark)).map(({ maker }) => maker),
    );
  }

  async consider(resource: Resource, mark: Mark): Promise<void> {
    const roll = this.#roll;
    const served = await roll.holdings.servedBy(resource);
    const ours = served.filter((id) => roll.owns(id));
    const stranger = served.find((id) => !ours.includes(id));
    const brought = stranger ? undefined : whyBrought(resource, mark, served, roll);
    if (!roll.isShareable(mark)) {
      if (brought) roll.doubt(resource, "anothers", mark, brought);
      else this.#considerOwn(resource, mark, ours.length === 0 ? stranger : undefined);
    } else if (ours.length > 0) {
      const witnesses = ours.flatMap((id) => roll.holdings.get(id) ?? []);
      if (stranger) roll.doubt(resource, "contested", mark, this.#serves(stranger));
      else if (brought) roll.doubt(resource, "anothers", mark, brought);
      else this.#take(resource, mark, [WORKS_FOR[resource.kind] ?? "", witnesses]);
    } else if (!stranger) this.#considerIdle(resource, mark);
    else if (resource.kind === "floating-ip") this.#followBalancer(resource, mark, stranger);
    else if (resource.kind === "load-balancer" && this.#isNamedFor(mark) && !this.#isAnothers(resource, served))
      roll.doubt(resource, "contested", mark, this.#serves(stranger));
  }

  /** For a balancer that the cluster has not made. */
  async considerGuests(balancer: Resource): Promise<void> {
    const roll = this.#roll;
    const guest = guestsOf(balancer).find((each) => this.#isNamedFor(each));
    if (!guest || roll.doubtful.has(balancer.id)) return;
    if (!roll.isShareable(guest) || !this.#isAnothers(balancer, await roll.holdings.servedBy(balancer)))
      roll.doubt(balancer, "contested", guest, "the cluster did not make it, and only has listeners on it");
  }

  /** For a balancer whose controller calls its cluster something else. */
  async considerMisnamed(balancer: Resource<Balancer>): Promise<void> {
    const roll = this.#roll;
    const mark = roll.holdings.marksOn(balancer).find(({ form }) => form === "setting");
    if (!mark || roll.doubtful.has(balancer.id) || this.#portsOn(balancer.raw.vip_network_id ?? "").length === 0)
      return;
    const served = await roll.holdings.servedBy(balancer);
    if (served.length > 0 && served.every((id) => roll.owns(id)))
      roll.doubt(
        balancer,
        "untraced",
        mark,
        "that is not this cluster's name, although its members are this cluster's machines",
      );
  }

  /** The mark has a name that someone chose for this cluster, or else for a namesake. */
  #isNamedFor(mark: Mark): boolean {
    const isSetOtherwise = this.#roll.isShareable(mark) && this.#configured.has(mark.maker);
    return this.#roll.fits(mark) && !isDefaultName(mark.cluster) && !isSetOtherwise;
  }

  /** Its members, or else its network, are marked as a cluster's, and not as this one's. */
  #isAnothers({ raw }: Resource, served: readonly string[]): boolean {
    const roll = this.#roll;
    const { holdings } = roll;
    const isClaimed = (id: string | null | undefined): boolean =>
      !roll.has(id) && holdings.marksOn(holdings.get(id)).some(({ form }) => form !== "setting");
    if (served.length === 0) return isClaimed((raw as Balancer).vip_network_id);
    return served.every((id) => {
      const { network_id, device_id, security_groups = [] } = holdings.get<Port>(id)?.raw ?? {};
      return !roll.owns(id) && [id, device_id, network_id, ...security_groups].some(isClaimed);
    });
  }

  /** `stranger` is set if it works only for what is not the cluster's. */
  #considerOwn(resource: Resource, mark: Mark, stranger: string | undefined): void {
    const { kind } = resource;
    // A group is taken off the user's port. But where the machines bear no mark, that port may be one of theirs.
    if (!stranger || (kind === "security-group" && this.#knowsMachines)) this.#take(resource, mark);
    else {
      const hasMoved = kind === "floating-ip" || kind === "volume";
      this.#roll.doubt(resource, hasMoved ? "anothers" : "contested", mark, this.#serves(stranger));
    }
  }

  #considerIdle(resource: Resource, mark: Mark): void {
    const roll = this.#roll;
    const sign = signOfIdle(resource, roll);
    const why = "other clusters may use that name too, and nothing else ties it to this one";
    const isNamedFor = this.#isNamedFor(mark);
    // Every other cluster's spare disks would be listed for a name that has nothing left.
    const mayBeLeftOver = roll.members.size > 0 || !resource.precious;
    const isPlausible = isNamedFor || (mayBeLeftOver && !this.#configured.has(mark.maker));
    if (sign) this.#take(resource, mark, sign);
    else if (resource.kind !== "load-balancer") {
      const original = originalOf(resource.raw, roll);
      if (isPlausible && (!original || roll.doubtful.has(original.id))) roll.doubt(resource, "anothers", mark, why);
    } else if (isPlausible) {
      const isNear = this.#portsOn((resource.raw as Balancer).vip_network_id ?? "").length > 0;
      const isLikely = isNear || isNamedFor || (resource.createdAt ?? 0) >= this.#mayBeAnywhereSince;
      if (isNear || !this.#isAnothers(resource, []))
        roll.doubt(resource, isLikely ? "untraced" : "anothers", mark, why);
    }
  }

  /** An address is in as much doubt as the balancer that it leads to. */
  #followBalancer(address: Resource, mark: Mark, portId: string): void {
    const roll = this.#roll;
    const [balancer] = this.#balancersAt(portId);
    const standing = balancer && roll.doubtful.get(balancer.id)?.standing;
    if (!standing || standing === "contested") return;
    const why = `neither it nor its load balancer ${nameOf(balancer)} shows which cluster made it`;
    roll.doubt(
      address,
      isBroughtFor(address, balancer) || address.tags?.[RETAINED_MARK] ? "anothers" : standing,
      mark,
      why,
    );
  }

  #take(resource: Resource, mark: Mark, [sign, witnesses]: Sign | [] = []): void {
    const roll = this.#roll;
    const isOthers = (guest: Mark): boolean => guest.cluster !== mark.cluster && !roll.fits(guest);
    const guest = resource.kind === "load-balancer" ? guestsOf(resource).find(isOthers) : undefined;
    if (guest) roll.doubt(resource, "contested", mark, `it has ${guest.what}, so another cluster uses it too`);
    else roll.takeFor(resource, mark, sign, witnesses);
  }

  #serves(id: string): string {
    const served = this.#roll.holdings.get(id);
    return `it is used with ${served ? `${served.kind} ${nameOf(served)}` : id}, which is not marked as the cluster's`;
  }
}

/** Floating IPs of every maker are judged here too, since one is easily moved to something else. */
export async function takeServices(roll: Roll): Promise<void> {
  const { holdings } = roll;
  const judge = new Judge(roll);
  const claimed = holdings.all.flatMap((resource) => {
    const marks = holdings
      .marksOn(resource)
      .filter(({ form }) => form === "setting" || resource.kind === "floating-ip");
    const isOthers = holdings.marksOn(resource).some((mark) => mark.form !== "setting" && !roll.fits(mark));
    const mark = marks.find((each) => roll.fits(each)) ?? marks.find((each) => roll.isShareable(each) && !isOthers);
    return mark && !roll.has(resource.id) && !roll.doubtful.has(resource.id) ? { resource, mark } : [];
  });
  const inTurn = indexBy(claimed, ({ resource: { kind } }) => [ORDER.includes(kind) ? kind : "other"]);
  for (const turn of [...ORDER, "other"])
    await Promise.all(inTurn(turn).map(({ resource, mark }) => judge.consider(resource, mark)));
  await Promise.all(
    roll.others<Balancer>("load-balancer").map(async (balancer) => {
      await judge.considerGuests(balancer);
      await judge.considerMisnamed(balancer);
    }),
  );
}
