// The planner and the executor must agree: after any change, applying the old plan does nothing that a new one lacks.
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { World } from "../../sandbox/core/world.ts";
import { createTeardown, type Plan, RefusedError, type RunEvent } from "../../src/index.ts";
import { Scene } from "./scene.ts";
import { draw, providers } from "./simulate.ts";
import { warmUp } from "./warm-up.ts";

const SETTLE_MS = 20_000;
const TIMEOUT_MS = 300_000;

/** The steps of a plan, but for those on a blocked resource and those that wait for one. */
function allowedBy({ steps, blockers }: Plan) {
  const allowed = new Map<string, string>();
  for (const { id, address, after } of steps) {
    const isBlocked = blockers.some((blocker) => blocker.address === address);
    if (!isBlocked && after.every(({ step }) => allowed.has(step))) allowed.set(id, address);
  }
  return allowed;
}

/**
 * Plans in the seed's world, lets someone else make one change, and applies the plan. Says what it then did that a
 * fresh plan does not allow. Undefined if the seed drew nothing to compare.
 */
export async function compareWithFreshPlan(seed: number, engine = createTeardown) {
  await warmUp();
  const { dice, generate, name } = draw(seed);
  const clock = new VirtualClock();
  const world = new World(clock, { seed, timeScale: 0.01 });
  const { clouds, request, meddling } = generate(world);
  const host = connectInProcess(world, clouds);
  const newEngine = () => engine({ providers: providers(), journals: new MemoryJournals(), ...host });
  if (meddling.length === 0) return undefined;

  const plan = await clock.run(newEngine().plan(request));
  const before = new Scene(clouds, 0);
  const change = dice.shuffled(meddling).find(({ happen }) => happen() || before.differsFrom(new Scene(clouds, 0)));
  // Once someone has deleted an owner, only the old plan knows of its parts, and it is right to finish them.
  if (!change || before.endedBy(new Scene(clouds, 0)).length > 0) return undefined;
  await clock.advance(SETTLE_MS);
  const allowed = allowedBy(await clock.run(newEngine().plan(request)));

  const acted = new Set<string>();
  const onEvent = (event: RunEvent) => void (event.type === "step-acting" && acted.add(event.step));
  await clock.run(newEngine().apply(plan, { onEvent, timeoutMs: TIMEOUT_MS })).catch((error) => {
    if (!(error instanceof RefusedError)) throw error;
  });
  world.stop();
  // What the run announces is only a claim, so the clouds' log must agree with it.
  const isAllowed = (target: string) => [...allowed.values()].some((address) => address.includes(`/${target}`));
  const unannounced = world.wire.log.filter(
    ({ write, targets }) => write && targets?.length && !targets.some(isAllowed),
  );
  return {
    story: `${name}: ${change.name}`,
    strays: [
      ...[...acted].filter((step) => !allowed.has(step)),
      ...unannounced.map(({ action, targets }) => `${action} ${targets}`),
    ],
  };
}
