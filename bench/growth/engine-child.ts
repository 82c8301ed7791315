// engine-child.ts machines|chain STEPS DIR: plans and applies with the built library, and prints what it cost.
// Its cloud is a Map that answers at once, so all the time and memory is the engine's, its journal on disk included.
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import type { Fact } from "../../src/index.ts";
import { BIN } from "../../test/support/cli.ts";

const library = pathToFileURL(join(BIN, "../../index.js")).href;
const { createTeardown, defineKind, defineProvider }: typeof import("../../src/index.ts") = await import(library);

const [shape, steps, dir] = [process.argv[2], Number(process.argv[3]), process.argv[4]!];
const at = (id: number): string => `light@here:thing/${id}`;
const part = (id: number, owner: number, when: "before" | "after"): Fact => ({
  type: "part",
  part: at(id),
  owner: at(owner),
  when,
  reason: "it goes with its owner",
});

/** Thing 0 is a network. Every fourth after it is a machine in it, with the next three as its parts. */
function machineFacts(id: number): Fact[] {
  const ids = (from: number, step: number, end: number): number[] =>
    Array.from({ length: Math.ceil((Math.min(end, steps) - from) / step) }, (_, index) => from + index * step);
  if (id === 0) return ids(1, 4, steps).map((machine) => part(machine, 0, "before"));
  return id % 4 === 1 ? ids(id + 1, 1, id + 4).map((each) => part(each, id, each % 2 ? "before" : "after")) : [];
}
const chainFacts = (id: number): Fact[] => (id + 1 < steps ? [part(id + 1, id, "before")] : []);
const factsOf = shape === "chain" ? chainFacts : machineFacts;

const alive = new Set(Array.from({ length: steps }, (_, id) => String(id)));
const thing = defineKind<undefined, undefined>({
  name: "thing",
  summary: "A thing",
  testedOn: "sandbox",
  read: async (refs) => refs.filter(({ id }) => alive.has(id)).map(({ id }) => ({ kind: "thing", id, raw: undefined })),
  inspect: async (things) =>
    things.map(({ id }) => ({
      about: id,
      facts: factsOf(Number(id)).filter((fact) => "part" in fact && alive.has(fact.part.split("/")[1]!)),
    })),
  goals: { deleted: { act: async ({ id }) => assert.ok(alive.delete(id)) } },
});
const light = defineProvider({
  name: "light",
  kinds: [thing],
  defaultScope: () => "here",
  connect: async () => ({ client: undefined, identity: { id: "light", label: "light" }, release() {} }),
});

const clock = new VirtualClock();
const teardown = createTeardown({ providers: [light], clock, stateDir: dir });
const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
const plan = await clock.run(teardown.plan({ targets: [at(0)], maxDeletions: steps }));
const planMs = performance.now() - startedAt;
const result = await clock.run(teardown.apply(plan, { timeoutMs: 2 ** 30 }));
const applyMs = performance.now() - startedAt - planMs;
assert.deepEqual([result.outcome, plan.steps.length, alive.size], ["done", steps, 0]);
const { user, system } = process.cpuUsage(cpuBefore);
const peakBytes = process.resourceUsage().maxRSS * 1024;
console.log(JSON.stringify({ planMs, applyMs, cpuMs: (user + system) / 1000, peakBytes }));
