import { fileURLToPath } from "node:url";
import { timed } from "../process.ts";
import { count, type Row, seconds, times } from "../row.ts";
import type { Cost } from "./shape-child.ts";
import { SHAPES } from "./shapes.ts";

const CHILD = fileURLToPath(new URL("shape-child.ts", import.meta.url));

const measure = async (shape: string, size: number): Promise<Cost> =>
  JSON.parse((await timed([process.execPath, "--import", "tsx", CHILD, shape, `${size}`])).stdout);

export async function atTenTimes(name: string): Promise<Row[]> {
  const { size, unit } = SHAPES[name]!;
  const [small, large] = [await measure(name, size), await measure(name, 10 * size)];
  const [cpu, memory, plan] = (["cpuMs", "peakBytes", "planBytes"] as const).map((key) => large[key] / small[key]);
  const { cpuMs, peakBytes, planBytes, reads } = large;
  return [
    {
      measure: `${count(10 * size)} ${unit}`,
      ours: `CPU ${seconds(cpuMs)}, peak ${count(peakBytes / 1e6)} MB, a plan of ${count(planBytes / 1e3)} kB, ${count(reads)} reads`,
      beside: `Over a tenth of the work: ${times(cpu!)} the CPU time, ${times(memory!)} the memory, ${times(plan!)} the plan`,
      goal: { text: "≤ 12× each", met: Math.max(cpu!, memory!, plan!) <= 12 },
    },
  ];
}
