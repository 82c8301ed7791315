import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../sandbox/core/random.ts";
import { runCli, startCli } from "../support/cli.ts";
import { labProject } from "./lab.ts";

const MACHINES = 10;
const KILLS = 20;

/** Kills a run a random moment after one of its first three deletes or, if `early`, after it starts. */
async function killAtRandom(run: ReturnType<typeof startCli>, random: () => number, early: boolean) {
  const deletes = 1 + Math.floor(random() * 3);
  const calling = new Promise((resolve) => {
    const sent = () => run.output.stdout.match(/"request":"DELETE /g)?.length ?? 0;
    run.child.stdout!.on("data", () => sent() >= deletes && resolve(undefined));
  });
  await Promise.race([run.finished, calling, ...(early ? [pause(random() * 1500)] : [])]);
  await pause(random() * 100);
  run.child.kill("SIGKILL");
  return run.finished;
}

describe.runIf(process.env.TEARDOWN_LAB_LARGE === "1")(
  `${MACHINES} machines on a real OpenStack, killed ${KILLS} times`,
  () => {
    const cases = ["kept", "deleted"];
    it.each(cases)("leave nothing and harm nothing, with the journal %s", { timeout: 1_800_000 }, async (journal) => {
      const lab = await labProject();
      try {
        const { network } = await lab.routedNetwork();
        const neighbour = await lab.machine("neighbour", network);
        const [untouched, port] = [await lab.contents(), await lab.probe.get(neighbour.primary.path)];
        const names = Array.from({ length: MACHINES }, (_, index) => `worker-${index}`);
        for (let first = 0; first < MACHINES; first += 2) {
          await Promise.all(names.slice(first, first + 2).map((name) => lab.machine(name, network)));
        }
        const sameDir = lab.stateDir();
        const command = () => [
          ...["apply", ...names.map((name) => `openstack:server/${name}`), "--include", "volumes,addresses", "--yes"],
          ...["--json", "--state-dir", journal === "kept" ? sameDir : lab.stateDir()],
        ];

        const random = seededRandom(journal.length);
        const left: number[] = [];
        for (let kill = 0; kill < KILLS; kill++) {
          // A small share spreads the calls out, so that there is still work to interrupt at the last kill.
          const run = startCli([...command(), "--api-share", "0.04"], lab.env);
          const isRunningOut = (left.at(-1) ?? Number.POSITIVE_INFINITY) < 3 * (KILLS - kill);
          const { code, stderr } = await killAtRandom(run, random, isRunningOut);
          expect(code, stderr).toBeNull();
          left.push((await lab.contents()).length - untouched.length);
        }
        console.log(`journal ${journal}: resources left after each of ${left.length} kills: ${left.join(" ")}`);
        // The kills must meet the teardown at many stages, and not only at its start.
        expect(new Set(left).size).toBeGreaterThanOrEqual(KILLS / 2);
        expect(Math.min(...left)).toBeLessThan(Math.max(...left) / 3);

        const { code, stdout, stderr } = await runCli(command(), lab.env);
        expect(code, stderr + stdout.slice(-2000)).toBe(0);
        expect(await lab.contents()).toEqual(untouched);
        expect(await lab.probe.get(neighbour.primary.path)).toEqual(port);
        expect((await lab.probe.get(neighbour.volume.path)).status).toBe("in-use");
      } finally {
        await lab.close();
      }
    });
  },
);
