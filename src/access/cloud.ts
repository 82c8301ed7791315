import { type Address, formatAddress, GLOBAL_SCOPE, parseAddress, withLogin } from "../model/address.ts";
import type { Clock } from "../model/clock.ts";
import { addTo, obtain, remember, uniqueBy } from "../model/collections.ts";
import { mapAddresses } from "../model/fact-rules.ts";
import type { Fact } from "../model/facts.ts";
import type { ProviderHosting } from "../model/hosting.ts";
import type { Doubtful, Member, Membership } from "../model/membership.ts";
import type { PlanCloud } from "../model/plan.ts";
import type { Context, Kind, Lookup, Provider, Session } from "../model/provider.ts";
import { isLive, type Resource, type ResourceRef, type TagFilter, type Tombstone } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import { hintFor, matches, namesOf, type Selector, unionOf } from "../model/selector.ts";
import { lookTwice } from "./absence.ts";
import type { CloudClock } from "./cloud-clock.ts";
import { Coalescer } from "./coalescer.ts";
import { kindOf, splitScope } from "./registry.ts";
import type { Inspection, Look, View } from "./view.ts";

/** What a cloud needs from the others. */
export interface Neighbourhood {
  readonly clock: Clock;
  readonly hostings: readonly ProviderHosting[];
  lookup(addresses: readonly Address[], view: View): Promise<Lookup[]>;
  lookupTagged(kind: Address, filter: TagFilter | undefined, view: View): Promise<Lookup[]>;
  withScopes(facts: readonly Fact[], view: View): readonly Fact[] | Promise<readonly Fact[]>;
  place(address: Address): Promise<{ readonly cloud: Cloud }>;
}

export type Readings = Map<string, Seen | Tombstone>;

export type SeenMember = Member & { readonly seen: Seen };
export interface SeenMembership extends Required<Omit<Membership, "head">>, Pick<Membership, "head"> {
  readonly members: readonly SeenMember[];
  readonly doubtful: readonly (Doubtful & SeenMember)[];
}

/** One scope of one provider. All reads of it go through here, in bulk. */
export class Cloud {
  /** `<provider>@<scope>`. */
  readonly name: string;
  readonly provider: Provider;
  readonly scope: string;
  readonly session: Session;
  readonly clock: CloudClock;
  readonly #globalKinds: ReadonlySet<string>;
  /** The two halves of its scope. See `Provider.hasLogins`. */
  readonly #login: string | undefined;
  readonly #place: string;
  readonly #globalName: string;
  readonly #others: Neighbourhood;
  readonly #coalescers = new Map<string, Coalescer<unknown, unknown>>();
  #turnLooks: Map<string, Look> | undefined;

  constructor(provider: Provider, scope: string, session: Session, clock: CloudClock, others: Neighbourhood) {
    this.name = formatAddress({ provider: provider.name, scope });
    this.provider = provider;
    this.scope = scope;
    this.session = session;
    this.clock = clock;
    this.#others = others;
    const { login, place } = splitScope(provider, scope);
    [this.#login, this.#place] = [login, place];
    this.#globalName = formatAddress({ provider: provider.name, scope: withLogin(login, GLOBAL_SCOPE) });
    this.#globalKinds = new Set(provider.kinds.flatMap(({ name, global }) => (global ? [name] : [])));
  }

  get record(): PlanCloud {
    const { id, label } = this.session.identity;
    return { provider: this.provider.name, scope: this.scope, id, label };
  }

  address(kind: string, id: string): Address {
    return `${this.#globalKinds.has(kind) ? this.#globalName : this.name}:${kind}/${id}`;
  }

  context(view: View): Context {
    const look: Look = view.look ?? new Map();
    return {
      client: this.session.client,
      scope: this.#place,
      options: view.options,
      phase: view.phase,
      clock: this.#others.clock,
      cloudTime: () => this.clock.now(),
      address: (kind, id) => this.address(kind, id),
      hostings: this.#others.hostings,
      contextOf: async (address) => (await this.#others.place(address)).cloud.context(view),
      lookup: (addresses) =>
        this.#others.lookup(
          addresses.map((each) => this.#withLogin(each)),
          view,
        ),
      lookupTagged: (kind, filter) => this.#others.lookupTagged(this.#withLogin(kind), filter, view),
      once: <T>(key: string, load: () => Promise<T>) => remember(look, `${this.name} ${key}`, load) as Promise<T>,
    };
  }

  /** One look. The answer may cover other callers' ids too. */
  read(kind: Kind, refs: readonly ResourceRef[], view: View): Promise<Readings> {
    return this.#merged(`read ${kind.name}`, view, refs, async (all, context) => {
      const distinct = new Map<string, ResourceRef>();
      for (const ref of all) if (ref.planned || !distinct.has(ref.id)) distinct.set(ref.id, ref);
      const readings: Readings = new Map();
      for (const sighting of await kind.read([...distinct.values()], context)) {
        readings.set(sighting.id, isLive(sighting) ? await this.#see(sighting, view) : sighting);
      }
      return readings;
    });
  }

  /** Like `read`, but what is merely missing is looked for again. */
  async readSurely(kind: Kind, refs: readonly ResourceRef[], view: View): Promise<Readings> {
    const missingFrom = (readings?: Readings): ResourceRef[] => refs.filter(({ id }) => !readings?.has(id));
    const [first, second] = await lookTwice<Readings>(
      view,
      (each, earlier) => this.read(kind, missingFrom(earlier), each),
      (readings) => missingFrom(readings).length > 0,
    );
    return new Map(refs.map(({ id }) => [id, first.get(id) ?? second?.get(id) ?? { id, gone: true }]));
  }

  /** By id. */
  async inspect(kind: Kind, resources: readonly Resource[], view: View): Promise<Map<string, Inspection>> {
    if (!kind.inspect) return new Map();
    return this.#merged(`inspect ${kind.name}`, view, resources, async (all, context) => {
      const inspections = new Map<string, Inspection>();
      const distinct = uniqueBy(all, ({ id }) => id);
      for (const { about, resources: neighbours = [], facts = [] } of (await kind.inspect?.(distinct, context)) ?? []) {
        const inspection = obtain(inspections, about, () => ({ neighbours: [], facts: [] }));
        for (const neighbour of neighbours) inspection.neighbours.push(await this.#see(neighbour, view));
        for (const fact of await this.#withScopes(facts, view)) inspection.facts.push(fact);
      }
      return inspections;
    });
  }

  /** The one way to enumerate a kind. What is selected by its trouble comes with the diagnosis. */
  async select(kind: Kind, selector: Selector, view: View): Promise<Seen[]> {
    const hint = hintFor(selector);
    const shape = JSON.stringify([
      hint.trouble,
      hint.names && "names",
      hint.tagKey,
      Object.keys(hint.tags ?? {}).sort(),
    ]);
    const listed = await this.#merged(`list ${kind.name} ${shape}`, view, [hint], async (hints, context) => {
      const resources = (await kind.list?.(unionOf(hints), context)) ?? [];
      const distinct = uniqueBy(resources, ({ id }) => id);
      const diagnoses = hint.trouble && distinct.length > 0 ? await kind.diagnose?.(distinct, context) : undefined;
      const byId = new Map(diagnoses?.map((diagnosis) => [diagnosis.about, diagnosis]));
      return distinct.map((resource) => ({ resource, diagnosis: byId.get(resource.id) }));
    });
    const found: Seen[] = [];
    for (const { resource, diagnosis } of listed) {
      if (matches(selector, resource, diagnosis)) found.push({ ...(await this.#see(resource, view)), diagnosis });
    }
    return found;
  }

  /** What a target of a kind that has `members` stands for. */
  async membersOf(kind: Kind, id: string, view: View): Promise<SeenMembership> {
    const {
      members = [],
      doubtful = [],
      head,
      facts = [],
      incomplete = [],
    } = (await kind.members?.(id, this.context(view))) ?? {};
    const see = <Each extends Member>(all: readonly Each[]): Promise<(Each & SeenMember)[]> =>
      Promise.all(all.map(async (member) => ({ ...member, seen: await this.#see(member.resource, view) })));
    return {
      members: await see(members),
      doubtful: await see(doubtful),
      head,
      facts: this.#withLogins(facts),
      incomplete,
    };
  }

  /** What has each of these names or aliases. */
  async selectByName(kind: Kind, names: readonly string[], view: View): Promise<Map<string, Seen[]>> {
    const byName = new Map<string, Seen[]>();
    const found = kind.selectedBy?.includes("name") ? await this.select(kind, { names: new Set(names) }, view) : [];
    for (const seen of found) for (const name of namesOf(seen.resource)) addTo(byName, name, seen);
    return byName;
  }

  async #see(resource: Resource, view: View): Promise<Seen> {
    const facts = await this.#withScopes(resource.facts ?? [], view);
    return {
      address: this.address(resource.kind, resource.id),
      kind: kindOf(this.provider, resource.kind),
      resource,
      at: this.clock.now(),
      facts,
    };
  }

  /** An address that a kind states in its own provider is in the same account, so it must be reached by the same login. */
  #withLogin(address: Address): Address {
    if (this.#login === undefined) return address;
    const parts = parseAddress(address);
    const { login, place } = splitScope(this.provider, parts.scope ?? this.#place);
    const lacksLogin = parts.provider === this.provider.name && login === undefined;
    return lacksLogin ? formatAddress({ ...parts, scope: withLogin(this.#login, place) }) : address;
  }

  #withLogins(facts: readonly Fact[]): readonly Fact[] {
    const own = `${this.name}:`;
    const whole = (address: Address): Address => (address.startsWith(own) ? address : this.#withLogin(address));
    return this.#login === undefined ? facts : facts.map((fact) => mapAddresses(fact, whole));
  }

  #withScopes(facts: readonly Fact[], view: View): readonly Fact[] | Promise<readonly Fact[]> {
    return this.#others.withScopes(this.#withLogins(facts), view);
  }

  #merged<Ask, Answer>(
    operation: string,
    view: View,
    asks: readonly Ask[],
    read: (asks: readonly Ask[], context: Context) => Promise<Answer>,
  ): Promise<Answer> {
    if (view.look) return read(asks, this.context(view));
    const make = (): Coalescer<Ask, Answer> =>
      new Coalescer(this.#others.clock, (all) =>
        read(all, this.context({ ...view, look: this.#lookOfThisTurn(view) })),
      );
    const coalescers = this.#coalescers as Map<string, Coalescer<Ask, Answer>>;
    return obtain(coalescers, `${operation} ${view.key}`, make).ask(asks);
  }

  // Kinds that are read in the same turn share a look, so that one status call can answer them all.
  #lookOfThisTurn(view: View): Look {
    if (!this.#turnLooks) {
      this.#turnLooks = new Map();
      this.#others.clock.setTimeout(() => {
        this.#turnLooks = undefined;
      }, 0);
    }
    return obtain(this.#turnLooks, view.key, () => new Map());
  }
}
