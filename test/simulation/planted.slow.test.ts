// A simulator that cannot fail proves nothing. Each bug is planted around the real engine, and must be caught.
import { expect, test } from "vitest";
import {
  createTeardown,
  type JournalStore,
  type Plan,
  type TeardownOptions,
  type TeardownRequest,
  type Transport,
} from "../../src/index.ts";
import type { Kind } from "../../src/model/index.ts";
import { FIXED_FREE_SEEDS, FIXED_SEEDS } from "./fixed-seeds.ts";
import { compareWithFreshPlan } from "./fresh-plan.ts";
import type { Rule } from "./oracle.ts";
import { draw, type SimulationOptions, simulate } from "./simulate.ts";

type Engine = NonNullable<SimulationOptions["engine"]>;

function planning(change: (request: TeardownRequest) => TeardownRequest, edit = (plan: Plan) => plan): Engine {
  return (options) => {
    const real = createTeardown(options);
    return { ...real, plan: async (request, more) => edit(await real.plan(change(request), more)) };
  };
}

// The check before a change makes up for most edges that are missing, so one alone would rarely show.
function withoutEdges(plan: Plan): Plan {
  const isVictim = ({ goal, implicit }: Plan["steps"][number]) => goal === "deleted" && !implicit;
  return { ...plan, steps: plan.steps.map((step) => (isVictim(step) ? { ...step, after: [] } : step)) };
}

function withKinds(change: (kind: Kind) => Kind): Engine {
  return (options) =>
    createTeardown({
      ...options,
      providers: options.providers.map((each) => ({ ...each, kinds: each.kinds.map(change) })),
    });
}

function trustingDeletes(kind: Kind): Kind {
  const { deleted } = kind.goals;
  return deleted ? { ...kind, goals: { ...kind.goals, deleted: { ...deleted, provedByAct: true } } } : kind;
}

/** What one list leaves out is called gone, so the engine never looks again. */
function trustingOneRead(kind: Kind): Kind {
  const read: Kind["read"] = async (refs, context) => {
    const found = await kind.read(refs, context);
    const missing = refs.filter((ref) => !found.some(({ id }) => id === ref.id));
    return [...found, ...missing.map(({ id }) => ({ id, gone: true as const }))];
  };
  return { ...kind, read };
}

/** Once the plan is made, the answers that a provider gets never mention a protection. */
const blindToProtection: Engine = (options) => {
  const http: Transport["http"] = async (request) => {
    const reply = await options.transport!.http(request);
    return typeof reply.body === "string"
      ? { ...reply, body: reply.body.replaceAll("teardown-protect", "other") }
      : reply;
  };
  const blind = createTeardown({ ...options, transport: { ...options.transport!, http } });
  return { ...createTeardown(options), apply: blind.apply };
};

function writingLate({ journals, clock }: TeardownOptions): JournalStore {
  const create = async (name: string) => {
    const file = await journals!.create(name);
    const append = async (text: string) => void clock!.setTimeout(() => file.append(text).catch(() => {}), 100);
    return { ...file, append };
  };
  return { ...journals!, create };
}

// `showsIn` only saves time, by passing over seeds that cannot catch the bug.
const BUGS: { bug: string; breaks: Rule; engine: Engine; showsIn?(drawn: ReturnType<typeof draw>): boolean }[] = [
  {
    bug: "dropping edges",
    breaks: "wrong-order",
    engine: planning((request) => request, withoutEdges),
    showsIn: ({ name }) => /^aws (namedMachines|wholeCluster)/.test(name),
  },
  {
    bug: "trusting an accepted DELETE",
    breaks: "false-success",
    engine: withKinds(trustingDeletes),
  },
  {
    bug: "trusting one read",
    breaks: "wrong-order",
    engine: withKinds(trustingOneRead),
    showsIn: ({ name, schedule }) => name.startsWith("aws") && "omit" in schedule.rates,
  },
  {
    bug: "journalling after acting",
    breaks: "unjournalled",
    engine: (options) => createTeardown({ ...options, journals: writingLate(options) }),
  },
  {
    bug: "skipping the fence",
    breaks: "harm",
    engine: planning((request) => ({ ...request, assumeFenced: true })),
    showsIn: ({ name }) => name === "kubernetes deadNode",
  },
  {
    bug: "freeing without a fence",
    breaks: "harm",
    engine: planning((request) => ({ ...request, assumeFenced: true })),
    showsIn: ({ name }) => name === "free deadNode",
  },
  {
    bug: "not waiting for what was freed to move on",
    breaks: "false-success",
    engine: withKinds((kind) => (kind.freeing ? { ...kind, freeing: {} } : kind)),
    showsIn: ({ name }) => name.startsWith("free"),
  },
  {
    bug: "ignoring --keep",
    breaks: "collateral",
    engine: planning((request) => ({ ...request, keep: undefined })),
    showsIn: ({ name }) => /Machines|Project/.test(name),
  },
  {
    bug: "missing a protection that came after the plan",
    breaks: "trespass",
    engine: blindToProtection,
    showsIn: ({ schedule }) => schedule.meddling !== undefined,
  },
  {
    bug: "ignoring --snapshot-first",
    breaks: "no-copy",
    engine: planning((request) => ({ ...request, snapshotFirst: undefined })),
    showsIn: ({ name }) => name.endsWith("attachedVolume"),
  },
];

test.each(BUGS)("$bug is caught as $breaks", async ({ breaks, engine, showsIn = () => true }) => {
  for (const seed of [...FIXED_SEEDS, ...FIXED_FREE_SEEDS].filter((each) => showsIn(draw(each)))) {
    const { violations } = await simulate(seed, { engine });
    if (!violations.some(({ rule }) => rule === breaks)) continue;
    expect((await simulate(seed)).violations, `seed ${seed} without the bug`).toEqual([]);
    return;
  }
  expect.fail("no fixed seed caught it");
});

test("an executor that misses a protection is caught by the comparison with a fresh plan", async () => {
  for (const seed of FIXED_SEEDS) if ((await compareWithFreshPlan(seed, blindToProtection))?.strays.length) return;
  expect.fail("no fixed seed caught it");
});
