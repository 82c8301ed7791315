import { clearCredentialCache } from "@smithy/signature-v4";
import { aws } from "../../providers/aws/index.ts";
import { juju } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess, type InProcessOptions } from "../../sandbox/core/in-process.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { seededRandom } from "../../sandbox/core/random.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import type { ApiCall } from "../../sandbox/core/wire.ts";
import { World } from "../../sandbox/core/world.ts";
import { EXIT, failureOf } from "../../src/cli/exit.ts";
import { createTeardown, type Plan, type Teardown, type TeardownOptions } from "../../src/index.ts";
import { sleep } from "../../src/model/clock.ts";
import { Dice } from "./dice.ts";
import { DRIVERS, type Ending, type Memory, type Terminal } from "./drivers.ts";
import { FIRST_FREE_SEED, FIRST_SWEEP_SEED } from "./fixed-seeds.ts";
import { Meddler } from "./meddler.ts";
import { Oracle, type Violation } from "./oracle.ts";
import { SimulatedProcess } from "./process.ts";
import { drawSchedule, type Mishap, type Schedule } from "./schedule.ts";
import { Trace } from "./trace.ts";
import { warmUp } from "./warm-up.ts";
import { Weather } from "./weather.ts";
import type { GeneratedWorld, Meddling } from "./world.ts";
import { generators as awsWorlds } from "./worlds/aws.ts";
import { wholeCluster } from "./worlds/aws-cluster.ts";
import { generators as freeWorlds } from "./worlds/free.ts";
import { generators as jujuWorlds } from "./worlds/juju.ts";
import { generators as kubernetesWorlds } from "./worlds/kubernetes.ts";
import { generators as mixedWorlds } from "./worlds/mixed.ts";
import { generators as openstackWorlds } from "./worlds/openstack.ts";
import { expiredPreviews } from "./worlds/sweep.ts";

const GENERATORS = {
  openstack: openstackWorlds,
  kubernetes: kubernetesWorlds,
  juju: jujuWorlds,
  aws: awsWorlds,
  mixed: mixedWorlds,
  free: freeWorlds,
  sweep: [expiredPreviews],
};
const WEIGHTS = { openstack: 25, kubernetes: 37, aws: 26, juju: 11, mixed: 1 };
// A whole AWS cluster is the dearest world, so it takes a fixed share of the seeds.
const CLUSTER_EVERY = 25;
// About how many different actions the larger worlds call. Any of those may be the one that is forbidden.
const ACTIONS = { openstack: 45, kubernetes: 60, aws: 58, juju: 15, mixed: 88, free: 60, sweep: 58, cluster: 106 };
export const WORLD_NAMES = [
  ...Object.entries(GENERATORS).flatMap(([cloud, all]) => [cloud, ...all.map(({ name }) => `${cloud} ${name}`)]),
  `aws ${wholeCluster.name}`,
];
// Most worlds are quick, which spares polling and brings their changes closer together.
const TIME_SCALES = [0.01, 0.01, 0.01, 0.01, 0.03, 0.03, 0.03, 0.1, 0.1, 0.3, 1];
const STORMY_TIMEOUT_MS = 120_000;
const CALM_TIMEOUT_MS = 1_800_000;
const HANG_AFTER_MS = 3_600_000;
// How long a client gets to notice someone else's change, and how much longer where its reads may be out of date.
const NOTICE_MS = 10_000;
const STALE_READ_MS = 5000;
const AFTERMATH_MS = 120_000;
const KILLED = 137;

export const providers = () => [aws(), openstack(), kubernetes(), juju()];

export interface SimulationOptions {
  /** Where a test plants a bug. */
  engine?: (options: TeardownOptions) => Teardown;
}

export interface Report {
  seed: number;
  world: string;
  driver: Schedule["driver"];
  /** Of each command, in turn. */
  exits: number[];
  /** How often each fault struck. */
  faults: Record<string, number>;
  violations: Violation[];
  trace(): string;
}

/** What a seed stands for, without running it. */
export function draw(seed: number) {
  // Neighbouring seeds must not share a stream with the world, which uses the seed itself and the next.
  const dice = new Dice(seededRandom(Math.imul(seed, 0x85ebca6b) ^ 0x5bd1e995));
  const own = seed >= FIRST_SWEEP_SEED ? "sweep" : seed >= FIRST_FREE_SEED ? "free" : undefined;
  const isCluster = !own && seed % CLUSTER_EVERY === 0;
  const provider = own ?? (isCluster ? "aws" : dice.weighted(WEIGHTS));
  const generate = isCluster ? wholeCluster : dice.pick(GENERATORS[provider]);
  const timeScale = dice.pick(TIME_SCALES);
  const schedule = drawSchedule(dice, ACTIONS[isCluster ? "cluster" : provider]);
  return { dice, generate, name: `${provider} ${generate.name}`, timeScale, schedule };
}

export async function simulate(seed: number, options: SimulationOptions = {}): Promise<Report> {
  await warmUp();
  // A call whose signing key an earlier seed left behind would overtake the others.
  clearCredentialCache();
  return new Simulation(seed, options).run();
}

/** One line. The replay shows every violation in full. */
export function describeFailure({ seed, world, driver, violations }: Omit<Report, "trace">) {
  const { rule, detail } = violations[0] ?? {};
  return `npm run simulate -- --seed ${seed}  # ${world}, ${driver}: ${rule}: ${detail?.split("\n")[0]?.slice(0, 300)}`;
}

class Simulation {
  readonly #seed: number;
  readonly #name: string;
  readonly #engine: (options: TeardownOptions) => Teardown;
  readonly #clock = new VirtualClock();
  readonly #dice: Dice;
  readonly #world: World;
  readonly #generated: GeneratedWorld;
  readonly #host: InProcessOptions;
  readonly #schedule: Schedule;
  readonly #weather: Weather;
  readonly #oracle: Oracle;
  readonly #trace: Trace;
  readonly #disk = new MemoryJournals();
  readonly #exits: number[] = [];
  readonly #faults: string[] = [];
  readonly #meddler: Meddler;
  #memory: Memory = {};
  #hasForgotten = false;
  #process: SimulatedProcess | undefined;
  #actingOn: Plan | undefined;

  constructor(seed: number, { engine = createTeardown }: SimulationOptions) {
    const { dice, generate, name, timeScale, schedule } = draw(seed);
    this.#seed = seed;
    this.#name = name;
    this.#engine = engine;
    this.#dice = dice;
    this.#world = new World(this.#clock, { seed, timeScale });
    this.#schedule = schedule;
    this.#generated = generate(this.#world);
    this.#host = connectInProcess(this.#world, this.#generated.clouds);
    this.#weather = new Weather(this.#world, this.#generated.clouds, this.#schedule, dice);
    this.#oracle = new Oracle(this.#world, this.#generated, NOTICE_MS + (schedule.rates.stale ? STALE_READ_MS : 0));
    this.#meddler = new Meddler(schedule.meddling, this.#generated.meddling, this.#oracle, this.#weather, dice);
    this.#trace = new Trace(this.#world);
    this.#trace.note(`${this.#name} ${JSON.stringify(this.#generated.request)} ${JSON.stringify(this.#schedule)}`);
    this.#world.wire.faults = (call) => this.#onCall(call);
  }

  async run(): Promise<Report> {
    await this.#clock.run(this.#play());
    this.#world.stop();
    this.#faults.push(...this.#weather.struck);
    if (this.#schedule.skewMs) this.#faults.push("skew");
    const faults: Record<string, number> = {};
    for (const fault of [...this.#faults, ...this.#world.wire.log.map((call) => call.fault)])
      if (fault) faults[fault] = (faults[fault] ?? 0) + 1;
    return {
      seed: this.#seed,
      world: this.#name,
      driver: this.#schedule.driver,
      exits: this.#exits,
      faults,
      violations: this.#oracle.violations,
      trace: () => this.#trace.render(),
    };
  }

  async #play() {
    const oracle = this.#oracle;
    let ending: Ending | undefined;
    for (const { mishap, forgets } of this.#schedule.rounds) {
      ending = await this.#command(mishap);
      if (ending.exit === EXIT.ok || oracle.violations.length > 0) break;
      if (forgets) this.#forget();
      await sleep(this.#clock, this.#dice.pick([100, 2000, 60_000]));
      await this.#pause();
    }
    this.#weather.ease();
    if (ending?.exit !== EXIT.ok && oracle.violations.length === 0) await this.#converge();
    if (oracle.violations.length > 0) return;
    // What a run set in motion may take its toll after it has ended.
    const ends = this.#world.operations.map(({ startedAt, durationMs }) => startedAt + durationMs);
    await sleep(this.#clock, Math.max(0, Math.max(...ends) - this.#clock.now()) + AFTERMATH_MS);
    oracle.checkAftermath();
  }

  async #converge() {
    const wasStormy = this.#schedule.rounds.length > 0;
    this.#trace.note("the faults ease");
    let mayRefuse = this.#oracle.mayRefuse();
    let ending = await this.#command(undefined);
    const planAgain = () => {
      this.#hasForgotten ||= this.#memory.state !== undefined;
      this.#memory = {};
      mayRefuse = this.#oracle.mayRefuse();
      return this.#command(undefined);
    };
    // A stored plan is never widened, so what it missed or what has changed calls for a new one.
    if (wasStormy && ending.exit === EXIT.left && this.#schedule.driver !== "apply") ending = await planAgain();
    if (ending.exit === EXIT.left && this.#oracle.isSetback(ending.stuck)) ending = await planAgain();
    // A run that comes before a controller has acted cannot know that it will. One that comes later must succeed.
    const isEarly = wasStormy && ending.stuck?.some(({ code }) => code === "left-by-controller");
    if (isEarly || this.#oracle.isSetback(ending.blockers)) {
      await sleep(this.#clock, AFTERMATH_MS);
      ending = await planAgain();
    }
    const { exit, plan, stuck = [], said } = ending;
    if (exit === EXIT.left && this.#oracle.isRightlyLeft(stuck, this.#hasForgotten))
      this.#oracle.checkSuccess(plan!, stuck, this.#hasForgotten);
    else if (exit === EXIT.badInput && this.#generated.looksMistyped)
      this.#oracle.checkSuccess({ steps: [], incomplete: [] }, [], this.#hasForgotten);
    else if (exit !== EXIT.ok && !(mayRefuse && exit === EXIT.refused))
      this.#oracle.report("no-convergence", `exit ${exit} on a healthy cloud: ${said}`);
  }

  async #command(mishap: Mishap | undefined): Promise<Ending> {
    const { log } = this.#world.wire;
    const sent = log.length;
    const process = new SimulatedProcess(this.#host, this.#disk, mishap, this.#schedule.skewMs);
    const terminal = this.#terminalOf(process);
    this.#process = process;
    this.#actingOn = undefined;
    this.#trace.note("a command starts");
    const watchdog = new AbortController();
    const ending = await Promise.race<Ending>([
      DRIVERS[this.#schedule.driver](terminal).catch((error) => {
        const { exitCode, code, message } = failureOf(error, terminal.signal);
        if (code === "bug" || code === "provider-bug") this.#oracle.report("crash", error.stack);
        return { exit: exitCode, blockers: error.blockers, said: message };
      }),
      process.killed.then(() => ({ exit: KILLED, said: JSON.stringify(mishap) })),
      sleep(this.#clock, HANG_AFTER_MS, watchdog.signal).then(() => {
        this.#oracle.report("hang", "the command did not end");
        return { exit: KILLED, said: "" };
      }),
    ]);
    watchdog.abort();
    process.end();
    this.#trace.note(`exit ${ending.exit} ${ending.said}`);
    this.#exits.push(ending.exit);
    if (process.struck) this.#faults.push(nameOf(process.struck));
    this.#judge(ending, log.slice(sent));
    return ending;
  }

  #judge({ exit, plan, stuck = [], said }: Ending, calls: readonly ApiCall[]) {
    const oracle = this.#oracle;
    oracle.checkSafety();
    if (exit === EXIT.ok) oracle.checkSuccess(plan!, [], this.#hasForgotten);
    const write = calls.find((call) => call.write);
    if (write && (exit === EXIT.refused || exit === EXIT.badInput)) oracle.report("refusal-wrote", write.action);
    if (exit === EXIT.left && (!said || stuck.some(({ reason, remedy }) => !reason || !remedy)))
      oracle.report("silent", "exit 3 without a reason and a remedy");
    for (const { code, reason } of stuck) if (code === "failed") oracle.report("crash", reason);
  }

  #terminalOf(process: SimulatedProcess): Terminal {
    const { options, interruption } = process;
    return {
      request: this.#generated.request,
      memory: this.#memory,
      timeoutMs: this.#weather.eased ? CALM_TIMEOUT_MS : STORMY_TIMEOUT_MS,
      clock: options.clock,
      signal: interruption.signal,
      newEngine: () => this.#engine({ providers: providers(), ...options }),
      onEvent: (event) => {
        process.hear(event);
        this.#trace.event(event);
      },
      actOn: (plan) => {
        if (plan && plan.steps.length !== this.#actingOn?.steps.length) this.#trace.plan(plan);
        if (plan) this.#oracle.permit(plan);
        this.#actingOn = plan;
      },
      pause: () => this.#pause(),
    };
  }

  #onCall(call: ApiCall) {
    if (call.write && !this.#actingOn) this.#oracle.report("plan-wrote", call.action);
    else if (call.write && this.#schedule.driver !== "reconcile" && !this.#process?.hasJournalled(call))
      this.#oracle.report("unjournalled", `${call.action} was sent before the journal said so`);
    this.#noteMeddling(this.#meddler.atCall(call));
    return this.#weather.faultFor(call);
  }

  async #pause() {
    if (this.#noteMeddling(this.#meddler.inPause())) await sleep(this.#clock, this.#schedule.meddling!.lullMs);
  }

  #noteMeddling(meddling: Meddling | undefined) {
    if (!meddling) return false;
    this.#faults.push("meddling");
    this.#trace.note(`meddling: ${meddling.name}`);
    return true;
  }

  #forget() {
    this.#disk.texts.clear();
    this.#memory.state = undefined;
    this.#hasForgotten = true;
    this.#faults.push("journal-lost");
    this.#trace.note("the journal or state is lost");
  }
}

function nameOf(mishap: Mishap) {
  return mishap.type === "crash-at-write" && mishap.written === "torn" ? "torn-write" : mishap.type;
}
