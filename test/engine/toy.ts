// A cloud with no wire protocol, whose facts a test states outright. It is for the rules of the engine alone.
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { seededRandom } from "../../sandbox/core/random.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import {
  type ApplyOptions,
  createTeardown,
  defineKind,
  defineProvider,
  type Fact,
  type Goal,
  type Plan,
  type TeardownOptions,
  type TeardownRequest,
} from "../../src/index.ts";
import { sleep } from "../../src/model/clock.ts";
import { addTo } from "../../src/model/collections.ts";
import { addressesIn } from "../../src/model/fact-rules.ts";
import type { Diagnosis, Observation } from "../../src/model/index.ts";
import type { Runtime } from "../../src/model/provider.ts";
import type { Resource } from "../../src/model/resource.ts";

export const at = (id: string) => `toy@here:thing/${id}`;
const idOf = (address: string) => address.slice(address.indexOf("/") + 1);

type Thing = Partial<Omit<Resource, "tags">> & {
  tags?: Record<string, string>;
  takesMs?: number;
  leaving?: boolean;
  diagnosis?: Omit<Diagnosis, "about">;
};

export const part = (id: string, owner: string, when: "before" | "after", more = {}): Fact => ({
  type: "part",
  part: at(id),
  owner: at(owner),
  when,
  reason: `${id} goes ${when} ${owner}`,
  ...more,
});
export const uses = (user: string, used: string): Fact => ({
  type: "uses",
  user: at(user),
  used: at(used),
  reason: `${user} uses ${used}`,
});
export const extra = (id: string, owner: string): Fact => ({
  type: "extra",
  extra: at(id),
  owner: at(owner),
  include: "volumes",
  reason: "data",
});
export const attachment = (id: string, disk: string, machine: string): Fact[] => [
  { type: "link", link: at(id), end: at(disk), when: "before", inUseBy: at(machine), reason: "detach first" },
  { type: "link", link: at(id), end: at(machine), when: "after", reason: "goes with the machine" },
];

export class Toy {
  clock = new VirtualClock();
  journals = new MemoryJournals();
  things = new Map<string, Thing>();
  facts = new Map<string, Fact[]>();
  calls: { what: string; at: number }[] = [];
  reads = 0;
  account = "one";
  region: string | undefined;
  limit = { name: "toy", burst: 1e6, perSecond: 1e6 };
  /** Runs in each write, before its effect. Throw to refuse it. */
  beforeWrite: ((what: string) => unknown) | undefined;
  /** Ids that the next read leaves out. */
  omit = new Set<string>();
  deleted: Partial<Goal<Runtime, Thing>> = {};
  movedOn = (): Observation => ({ state: "reached" });

  constructor(things: Record<string, Thing> | string, facts: Fact[] = []) {
    const entries =
      typeof things === "string" ? things.split(" ").map((id) => [id, {}] as const) : Object.entries(things);
    for (const [id, thing] of entries) this.things.set(id, { ...thing });
    this.state(...facts);
  }

  state(...facts: Fact[]) {
    for (const fact of facts) for (const address of new Set(addressesIn(fact))) addTo(this.facts, idOf(address), fact);
  }

  get left() {
    return [...this.things.keys()].sort().join(" ");
  }

  get writes() {
    return this.calls.map(({ what }) => what).filter((what) => !what.startsWith("mark"));
  }

  engine(options: Partial<TeardownOptions> = {}) {
    return createTeardown({
      providers: [this.provider()],
      clock: this.clock,
      random: seededRandom(1),
      journals: this.journals,
      advice: "flags",
      ...options,
    });
  }

  plan(targets: string | string[], more: Partial<TeardownRequest> = {}) {
    const request = { targets: typeof targets === "string" ? targets.split(" ").map(at) : targets, ...more };
    return this.clock.run(this.engine().plan(request));
  }

  apply(plan: Plan, options?: ApplyOptions) {
    return this.clock.run(this.engine().apply(plan, options));
  }

  async run(targets: string | string[], more?: Partial<TeardownRequest>, options?: ApplyOptions) {
    return this.apply(await this.plan(targets, more), options);
  }

  write(runtime: Runtime, what: string, effect: () => void) {
    return runtime.call({ describe: what, write: true, limits: [this.limit] }, async () => {
      this.calls.push({ what, at: this.clock.now() });
      await this.beforeWrite?.(what);
      effect();
    });
  }

  #remove(id: string) {
    this.things.delete(id);
    for (const fact of this.facts.get(id) ?? []) {
      if (fact.type === "part" && fact.owner === at(id) && fact.implicit) this.#remove(idOf(fact.part));
      if (fact.type === "link" && fact.end === at(id) && fact.when === "after") this.things.delete(idOf(fact.link));
    }
  }

  #factsOf(id: string) {
    const live = (fact: Fact) => addressesIn(fact).every((address) => this.things.has(idOf(address)));
    return (this.facts.get(id) ?? []).filter(live);
  }

  #read(runtime: Runtime, ids: () => Iterable<string>) {
    return runtime.call(
      { describe: "read", write: false, limits: [{ name: "read", burst: 1e6, perSecond: 1e6 }] },
      async () => {
        this.reads++;
        await sleep(this.clock, 10);
        return [...ids()]
          .filter((id) => this.things.has(id) && !this.omit.delete(id))
          .map((id): Resource<Thing> => {
            const raw = { ...this.things.get(id)! };
            const own = (fact: Fact) =>
              (fact.type === "part" && fact.part === at(id)) || (fact.type === "link" && fact.link === at(id));
            return { ...raw, kind: "thing", id, raw, facts: this.#factsOf(id).filter(own) };
          });
      },
    );
  }

  provider() {
    const flag = (status: string): Goal<Runtime, Thing> => ({
      observe: (resource) => ({ state: resource.status === status ? "reached" : "ready" }),
      act: ({ id }, { client }) =>
        this.write(client, `${status} ${id}`, () => {
          this.things.get(id)!.status = status;
          for (const fact of this.facts.get(id) ?? []) {
            if (status === "preserved" && fact.type === "part") Object.assign(fact, { implicit: false });
          }
        }),
    });
    const thing = defineKind<Runtime, Thing>({
      name: "thing",
      summary: "anything",
      testedOn: "sandbox",
      read: (refs, { client }) => this.#read(client, () => refs.map(({ id }) => id)),
      inspect: async (resources, { client }) => {
        await this.#read(client, () => []);
        return resources.map(({ id }) => ({ about: id, facts: this.#factsOf(id) }));
      },
      selectedBy: ["name", "tag"],
      // Like some real APIs, it all but ignores its filters.
      list: (hint, { client }) =>
        this.#read(client, () => [...this.things].flatMap(([id, { tags }]) => (tags || !hint.tags ? [id] : []))),
      diagnose: async (resources) =>
        resources.flatMap(({ id, raw }) => (raw.diagnosis ? { about: id, ...raw.diagnosis } : [])),
      freeing: { movedOn: async () => this.movedOn() },
      mark: ({ id }, tags, { client }) =>
        this.write(client, `mark ${id}`, () => {
          const own = this.things.get(id);
          if (own) own.tags = { ...own.tags, ...tags };
        }),
      goals: {
        deleted: {
          observe: ({ raw }) => ({ state: raw.leaving ? "moving" : "ready" }),
          act: ({ id }, { client }) =>
            this.write(client, `delete ${id}`, () => {
              const own = this.things.get(id);
              if (!own?.takesMs) return this.#remove(id);
              own.leaving = true;
              if (own.takesMs < Number.POSITIVE_INFINITY) this.clock.setTimeout(() => this.#remove(id), own.takesMs);
            }),
          ...this.deleted,
        },
        preserved: flag("preserved"),
        unlocked: flag("unlocked"),
        stopped: flag("stopped"),
        emptied: { ...flag("emptied"), disrupts: true },
      },
    });
    return defineProvider<Runtime>({
      name: "toy",
      kinds: [thing],
      defaultScope: () => "here",
      connect: async (_, runtime) => ({
        client: runtime,
        identity: { id: this.account, region: this.region, label: `account ${this.account}` },
        release() {},
      }),
    });
  }
}

export const machineFacts = () => [
  part("port", "vm", "after"),
  extra("disk", "vm"),
  ...attachment("link", "disk", "vm"),
];
export const machine = () => new Toy("vm port disk link", machineFacts());
export const ids = (plan: Plan, goal = "deleted") =>
  plan.steps
    .filter((step) => step.goal === goal)
    .map((step) => idOf(step.address))
    .join(" ");
