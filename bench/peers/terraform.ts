import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/support/cli.ts";
import { timed } from "../process.ts";
import { type Part, type Row, times } from "../row.ts";
import { applyCommand, borrowTools, describeTurn, labCpuMs, type Turn, withOwnLab } from "./labs.ts";

const SCRIPT = join(ROOT, "bench/peers/terraform-baseline.sh");
const MACHINES = 50;
// moto's log has each status but not its action, so a not-found and a dry run count too.
const ERRORS = "error replies";

type TakeTurn = (tool: "ours" | "spared" | "as is", ...flags: string[]) => Promise<Turn>;

/** Each turn gets a new stack, made by Terraform in an emptied moto. */
function onMoto<T>(port: number, work: (turn: TakeTurn) => Promise<T>): Promise<T> {
  return withOwnLab("moto", port, async ({ dir, env }) => {
    await timed([SCRIPT, "install"]);
    const own = { ...env, TEARDOWN_TERRAFORM_DIR: borrowTools("terraform", dir) };
    const baseline = async (...args: string[]): Promise<string> => (await timed([SCRIPT, ...args], own)).stdout;
    const errors = (): number => readFileSync(join(dir, "logs/moto.log"), "utf8").match(/" [45]\d\d -$/gm)?.length ?? 0;
    return work(async (tool, ...flags) => {
      const { state } = JSON.parse(await baseline("create", `${MACHINES}`));
      if (tool === "spared") await baseline("detach");
      const [errorsBefore, cpuBefore] = [errors(), labCpuMs(dir)];
      const args =
        tool === "ours" ? ["measure", ...applyCommand(["--from-terraform", state, ...flags], dir)] : ["destroy"];
      const { seconds, calls, reads, left } = JSON.parse(await baseline(...args));
      const counts: (number | null)[] = Object.values(left);
      assert.ok(!counts.includes(null), "moto did not say what is left");
      return {
        ...{ ms: seconds * 1000, reads, writes: calls - reads, refused: errors() - errorsBefore },
        ...{ left: counts.reduce((sum: number, each) => sum + each!, 0), labCpuMs: labCpuMs(dir) - cpuBefore },
      };
    });
  });
}

export const run: Part = () =>
  onMoto(16576, async (turn) => {
    const peer = await turn("spared");
    const row = (share: string, ours: Turn): Row => {
      assert.equal(ours.left, 0);
      const [speed, reads] = [peer.ms / ours.ms, ours.reads / peer.reads];
      return {
        measure: `${MACHINES} machines on moto at ${share}, against \`terraform destroy\` spared its slow interface detach`,
        ours: `${times(speed)} as fast, ${times(reads)} the reads: ${describeTurn(ours, ERRORS)}`,
        beside: describeTurn(peer, ERRORS),
        goal: { text: "10× as fast, half the reads", met: speed >= 10 && reads <= 1 / 2 },
      };
    };
    // Terraform keeps to no share of EC2's limits, and moto enforces none.
    return [row("a share of 1", await turn("ours", "--api-share", "1")), row("the default share", await turn("ours"))];
  });

/** A part of its own, since it sleeps for a quarter of an hour. */
export const runAsIs: Part = () =>
  onMoto(16577, async (turn) => [
    {
      measure: `${MACHINES} machines on moto, \`terraform destroy\` as it is`,
      ours: "",
      beside: describeTurn(await turn("as is"), ERRORS),
    },
  ]);
