import { setMaxListeners } from "node:events";
import {
  type Address,
  type AddressParts,
  EVERY_SCOPE,
  formatAddress,
  GLOBAL_SCOPE,
  idOf,
  isEveryScope,
  parseAddress,
  placeKey,
  withLogin,
} from "../model/address.ts";
import type { Clock } from "../model/clock.ts";
import { holding } from "../model/clock.ts";
import { hasClass, isFailedLogin } from "../model/cloud-error.ts";
import { groupBy, remember } from "../model/collections.ts";
import { InputError, messageOf, RefusedError, TeardownError } from "../model/errors.ts";
import { addressesIn, mapAddresses } from "../model/fact-rules.ts";
import type { Fact } from "../model/facts.ts";
import type { ProviderHosting } from "../model/hosting.ts";
import type { EveryScope, Kind, Lookup, Provider, Runtime } from "../model/provider.ts";
import type { JsonObject, TagFilter, Tombstone } from "../model/resource.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import { lookTwice } from "./absence.ts";
import { Cloud, type Neighbourhood } from "./cloud.ts";
import { Gate, type GateMode } from "./gate.ts";
import { checkAllowed } from "./guards.ts";
import { Outages } from "./outages.ts";
import { kindNamed, kindOf, providerOf, splitScope } from "./registry.ts";
import type { Settings } from "./settings.ts";
import type { View } from "./view.ts";

export interface Place {
  readonly cloud: Cloud;
  readonly kind: Kind;
}

const lacksScope = (address: Address): boolean => /^[^@:]*:/.test(address);

function newLifetime(): AbortController {
  const lifetime = new AbortController();
  setMaxListeners(0, lifetime.signal);
  return lifetime;
}

/** The sessions of one operation, or of all `reconcile` calls. Each is opened when it is first needed. */
export class Clouds implements Neighbourhood {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly mayWait: boolean;
  readonly hostings: readonly ProviderHosting[];
  /** Told `<provider>@<scope>:<kind>` when a watch sees a change there. */
  onChange: ((place: string) => void) | undefined;
  onWrite: GateMode["onWrite"];
  readonly #opening = new Map<string, Promise<Cloud>>();
  readonly #open = new Set<Cloud>();
  readonly #defaultScopes = new Map<string, Promise<string>>();
  readonly #outages: Outages | undefined;
  #lifetime = newLifetime();

  constructor(settings: Settings, mayWait: boolean) {
    this.settings = settings;
    this.clock = settings.clock;
    this.mayWait = mayWait;
    this.#outages = mayWait ? undefined : new Outages(settings.clock);
    this.hostings = settings.providers.flatMap(({ name, hosting }) =>
      hosting ? [{ ...hosting, provider: name }] : [],
    );
  }

  async open({ provider: name, scope: given }: Pick<AddressParts, "provider" | "scope">): Promise<Cloud> {
    const provider = providerOf(this.settings.providers, name);
    const scope = given ?? (await this.#defaultScope(provider));
    const key = formatAddress({ provider: name, scope });
    if (isEveryScope(key)) {
      const message = `${key} stands for many scopes, so it can only be searched with a filter. Name one scope here.`;
      throw new InputError("bad-address", printable(message));
    }
    const connect = async (): Promise<Cloud> => {
      const { signal } = this.#lifetime;
      const gate = this.#gate(key);
      const session = await provider.connect(scope, this.#runtime(key, gate));
      const cloud = new Cloud(provider, scope, session, gate.cloudClock, this);
      this.#open.add(cloud);
      if (signal.aborted) await cloud.session.release();
      return cloud;
    };
    const cloud = await remember(this.#opening, key, connect);
    checkAllowed(this.settings.guards, cloud.record);
    return cloud;
  }

  /** The scopes that a `*` stands for. */
  async everyScope(
    { provider: name, scope = "" }: Pick<AddressParts, "provider" | "scope">,
    view: View,
  ): Promise<EveryScope> {
    const provider = providerOf(this.settings.providers, name);
    const { login, place } = splitScope(provider, scope);
    if (!provider.everyScope || place !== EVERY_SCOPE)
      throw new InputError(
        "bad-address",
        printable(`${name}@${scope} is not supported. Name each scope of ${name} as a target of its own.`),
      );
    const global = async () =>
      (await this.open({ provider: name, scope: withLogin(login, GLOBAL_SCOPE) })).context(view);
    const { scopes, notes } = await provider.everyScope(this.#runtime(name), global);
    return { scopes: scopes.map((each) => withLogin(login, each)).sort(), notes };
  }

  /** `<provider>@<scope>` as `open` would take it. Contacts nothing. */
  async nameOf({ provider, scope }: Pick<AddressParts, "provider" | "scope">): Promise<string> {
    const known = scope ?? (await this.#defaultScope(providerOf(this.settings.providers, provider)));
    return formatAddress({ provider, scope: known });
  }

  async place(address: Address): Promise<Place> {
    const parts = parseAddress(address);
    const cloud = await this.open(parts);
    return { cloud, kind: kindOf(cloud.provider, parts.kind ?? "") };
  }

  /** Asks about resources of any kinds and clouds, once for each kind. */
  byKind<T>(all: readonly Seen[], ask: (place: Place, group: readonly Seen[]) => Promise<T>): Promise<T[]> {
    const groups = [...groupBy(all, ({ address }) => placeKey(address)).values()];
    return Promise.all(groups.map(async (group) => ask(await this.place(group[0]?.address ?? ""), group)));
  }

  /** Reads addresses of any kinds and clouds, with one bulk read for each kind. */
  async readAll(
    addresses: Iterable<Address>,
    view: View,
    plannedFor: (address: Address) => JsonObject | undefined = () => undefined,
  ): Promise<Map<Address, Seen | Tombstone>> {
    const answers = new Map<Address, Seen | Tombstone>();
    const readGroup = async (group: Address[]): Promise<void> => {
      const { cloud, kind } = await this.place(group[0] ?? "");
      const refs = group.map((address) => ({ id: idOf(address), planned: plannedFor(address) }));
      const readings = await cloud.readSurely(kind, refs, view);
      for (const address of group)
        answers.set(address, readings.get(idOf(address)) ?? { id: idOf(address), gone: true });
    };
    await Promise.all([...groupBy(addresses, placeKey).values()].map(readGroup));
    return answers;
  }

  async lookup(asked: readonly Address[], view: View): Promise<Lookup[]> {
    const addresses = await Promise.all(asked.map((address) => this.#withScope(address, view)));
    const answers = new Map<Address, Lookup>();
    const lookUpGroup = async (group: Address[]): Promise<void> => {
      let isLoggedIn = false;
      try {
        const { cloud, kind } = await this.place(group[0] ?? "");
        isLoggedIn = true;
        const readings = await this.readAll(group, view);
        const names = group.filter((address) => !isSeen(readings.get(address))).map(idOf);
        const byName =
          names.length > 0 && !kind.foundByIdOnly ? await namedSurely(cloud, kind, names, view) : undefined;
        for (const address of group) {
          const matches = byName?.get(idOf(address));
          const answer = matches?.length === 1 && !isSeen(readings.get(address)) ? matches[0] : readings.get(address);
          if (isSeen(answer))
            answers.set(address, { state: "found", address: answer.address, resource: answer.resource });
          else answers.set(address, { state: "absent", address, poweredOff: answer?.poweredOff ?? false });
        }
      } catch (error) {
        if (!this.#mayGoOnWithout(group[0] ?? "", error)) throw error;
        const failure = {
          why: messageOf(error),
          ...(hasClass(error, "transient") && { passing: true }),
          ...(isFailedLogin(error, isLoggedIn) && { loginFailed: true }),
        };
        for (const address of group) answers.set(address, { state: "unknown", address, ...failure });
      }
    };
    await Promise.all([...groupBy(new Set(addresses), placeKey).values()].map(lookUpGroup));
    return addresses.map((address) => answers.get(address) ?? { state: "unknown", address, why: "it was not read" });
  }

  async lookupTagged(asked: Address, filter: TagFilter | undefined, view: View): Promise<Lookup[]> {
    try {
      const { cloud, kind } = await this.place(await this.#withScope(asked, view));
      const found = await cloud.select(kind, { tags: filter }, view);
      return found.map(({ address, resource }) => ({ state: "found", address, resource }));
    } catch (error) {
      if (!this.#mayGoOnWithout(asked, error)) throw error;
      return [{ state: "unknown", address: asked, why: messageOf(error) }];
    }
  }

  /**
   * Whether work in one cloud may go on without an answer from another. Not when a guard forbids that cloud, since a
   * deletion here may reach into it, and not when a later try should get the answer: `reconcile` hardly retries a read.
   */
  isOutOfReach(error: unknown): boolean {
    const isPassing =
      hasClass(error, "throttled") || (hasClass(error, "transient") && this.#outages?.isLasting(error) === false);
    return error instanceof TeardownError && !(error instanceof RefusedError) && !isPassing;
  }

  withScopes(facts: readonly Fact[], view: View): readonly Fact[] | Promise<readonly Fact[]> {
    const partial = facts.flatMap(addressesIn).filter(lacksScope);
    if (partial.length === 0) return facts;
    return Promise.all(partial.map((address) => this.#withScope(address, view))).then((whole) => {
      const scoped = new Map(partial.map((address, index) => [address, whole[index]]));
      return facts.map((fact) => mapAddresses(fact, (address) => scoped.get(address) ?? address));
    });
  }

  /** Cancels every request, and closes every socket. Sessions that `reconcile` shares stay usable. */
  async release(): Promise<void> {
    this.#lifetime.abort(new TeardownError("cancelled", "The operation has ended."));
    if (!this.mayWait) this.#lifetime = newLifetime();
    await Promise.all([...this.#open].map((cloud) => cloud.session.release()));
  }

  // `reconcile` can wait for free, so it never lets a disk or a balancer go unseen. Nothing is done to an unseen machine.
  #mayGoOnWithout(address: Address, error: unknown): boolean {
    if (this.mayWait || !hasClass(error, "transient")) return this.isOutOfReach(error);
    return this.isOutOfReach(error) && kindNamed(this.settings.providers, parseAddress(address)).hostsWork === true;
  }

  // An address whose provider is not set up stays as it is: the error comes if it is ever read.
  async #withScope(address: Address, view: View): Promise<Address> {
    if (!lacksScope(address)) return address;
    const parts = parseAddress(address);
    const provider = this.settings.providers.find(({ name }) => name === parts.provider);
    const scope =
      view.scopes[parts.provider] ?? (provider && (await this.#defaultScope(provider).catch(() => undefined)));
    return formatAddress({ ...parts, scope });
  }

  #defaultScope(provider: Provider): Promise<string> {
    return remember(this.#defaultScopes, provider.name, async () =>
      provider.defaultScope(this.#runtime(provider.name)),
    );
  }

  #gate(cloud: string): Gate {
    return new Gate(cloud, this.settings, {
      mayWait: this.mayWait,
      outages: this.#outages,
      signal: () => this.#lifetime.signal,
      onWrite: (event) => this.onWrite?.(event),
    });
  }

  #runtime(cloud: string, gate = this.#gate(cloud)): Runtime {
    const { clock, random, transport, env, readFile } = this.settings;
    return {
      clock,
      random,
      transport,
      env,
      readFile,
      io: (work) => holding(clock, work),
      mayWatch: this.mayWait,
      changed: (kind) => this.onChange?.(`${cloud}:${kind}`),
      call: (call, send) => gate.call(call, send),
    };
  }
}

/** What one list lacks would otherwise be deleted with its owner in another cloud, unchecked and unplanned. */
async function namedSurely(
  cloud: Cloud,
  kind: Kind,
  names: readonly string[],
  view: View,
): Promise<Map<string, Seen[]>> {
  const missingFrom = (found?: Map<string, Seen[]>): string[] => names.filter((name) => !found?.has(name));
  const [first, second = []] = await lookTwice<Map<string, Seen[]>>(
    view,
    (each, earlier) => cloud.selectByName(kind, missingFrom(earlier), each),
    (found) => view.phase !== "wait" && missingFrom(found).length > 0,
  );
  return new Map([...second, ...first]);
}
