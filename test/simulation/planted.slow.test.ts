// A simulator that cannot fail proves nothing. Each bug is planted around the real engine, and must be caught.
import { afterEach, expect, test, vi } from "vitest";
import { Cloud } from "../../src/access/cloud.ts";
import {
  createTeardown,
  type JournalStore,
  type Plan,
  type Provider,
  type TeardownOptions,
  type TeardownRequest,
} from "../../src/index.ts";
import { FIXED_SEEDS } from "./fixed-seeds.ts";
import type { Rule } from "./oracle.ts";
import { draw, type SimulationOptions, simulate } from "./simulate.ts";

type Engine = NonNullable<SimulationOptions["engine"]>;

function planning(change: (request: TeardownRequest) => TeardownRequest, edit = (plan: Plan) => plan): Engine {
  return (options) => {
    const real = createTeardown(options);
    return { ...real, plan: async (request, more) => edit(await real.plan(change(request), more)) };
  };
}

function withoutOneEdge(plan: Plan): Plan {
  const victim = plan.steps.find(({ goal, implicit, after }) => goal === "deleted" && !implicit && after.length === 1);
  return { ...plan, steps: plan.steps.map((step) => (step === victim ? { ...step, after: [] } : step)) };
}

function trustingDeletes(provider: Provider): Provider {
  const kinds = provider.kinds.map((kind) => {
    const { deleted } = kind.goals;
    return deleted ? { ...kind, goals: { ...kind.goals, deleted: { ...deleted, provedByAct: true } } } : kind;
  });
  return { ...provider, kinds };
}

function trustingOneRead(): Engine {
  vi.spyOn(Cloud.prototype, "readSurely").mockImplementation(async function (this: Cloud, kind, refs, view) {
    const readings = await this.read(kind, refs, view);
    return new Map(refs.map(({ id }) => [id, readings.get(id) ?? { id, gone: true }]));
  });
  return createTeardown;
}

function writingLate({ journals, clock }: TeardownOptions): JournalStore {
  const create = async (name: string) => {
    const file = await journals!.create(name);
    const append = async (text: string) => void clock!.setTimeout(() => file.append(text).catch(() => {}), 100);
    return { ...file, append };
  };
  return { ...journals!, create };
}

// `showsIn` only saves time, by passing over seeds that cannot catch the bug.
const BUGS: { bug: string; breaks: Rule; plant(): Engine; showsIn?(drawn: ReturnType<typeof draw>): boolean }[] = [
  {
    bug: "a dropped edge",
    breaks: "wrong-order",
    plant: () => planning((request) => request, withoutOneEdge),
    showsIn: ({ schedule }) => schedule.rounds.length === 0,
  },
  {
    bug: "trusting an accepted DELETE",
    breaks: "false-success",
    plant: () => (options) => createTeardown({ ...options, providers: options.providers.map(trustingDeletes) }),
  },
  {
    bug: "trusting one stale read",
    breaks: "false-success",
    plant: trustingOneRead,
    showsIn: ({ schedule }) => "omit" in schedule.rates,
  },
  {
    bug: "journalling after acting",
    breaks: "unjournalled",
    plant: () => (options) => createTeardown({ ...options, journals: writingLate(options) }),
  },
  {
    bug: "skipping the fence",
    breaks: "harm",
    plant: () => planning((request) => ({ ...request, assumeFenced: true })),
    showsIn: ({ name }) => name === "kubernetes deadNode",
  },
  {
    bug: "ignoring --keep",
    breaks: "collateral",
    plant: () => planning((request) => ({ ...request, keep: undefined })),
    showsIn: ({ name }) => !/refused|Volume|mixed/.test(name),
  },
];

afterEach(() => void vi.restoreAllMocks());

test.each(BUGS)("$bug is caught as $breaks", async ({ breaks, plant, showsIn = () => true }) => {
  const engine = plant();
  for (const seed of FIXED_SEEDS.filter((each) => showsIn(draw(each)))) {
    const { violations } = await simulate(seed, { engine });
    if (!violations.some(({ rule }) => rule === breaks)) continue;
    vi.restoreAllMocks();
    expect((await simulate(seed)).violations, `seed ${seed} without the bug`).toEqual([]);
    return;
  }
  expect.fail("no fixed seed caught it");
});
