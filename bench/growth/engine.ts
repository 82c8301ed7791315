import { fileURLToPath } from "node:url";
import { inScratch, timed } from "../process.ts";
import { count, type Part, type Row, seconds, times } from "../row.ts";

const CHILD = fileURLToPath(new URL("engine-child.ts", import.meta.url));

type Cost = Record<"planMs" | "applyMs" | "cpuMs" | "peakBytes", number>;

const measure = (shape: string, steps: number): Promise<Cost> =>
  inScratch(async (dir) =>
    JSON.parse((await timed([process.execPath, "--import", "tsx", CHILD, shape, `${steps}`, dir])).stdout),
  );

const describe = ({ planMs, applyMs, cpuMs, peakBytes }: Cost): string =>
  `plan ${seconds(planMs)}, apply ${seconds(applyMs)}, CPU ${seconds(cpuMs)}, peak ${count(peakBytes / 1e6)} MB`;

function grown(steps: number, cost: Cost, tenth: Cost): Row {
  const time = (cost.planMs + cost.applyMs) / (tenth.planMs + tenth.applyMs);
  const cpu = cost.cpuMs / tenth.cpuMs;
  const memory = cost.peakBytes / tenth.peakBytes;
  return {
    measure: `${count(steps)} steps`,
    ours: describe(cost),
    beside: `Over a tenth of the steps: ${times(time)} the time, ${times(cpu)} the CPU time, ${times(memory)} the memory`,
    goal: { text: "≤ 12× each, within 1 GB", met: Math.max(time, cpu, memory) <= 12 && cost.peakBytes <= 1e9 },
  };
}

export const run: Part = async () => {
  const small = await measure("machines", 1000);
  const medium = await measure("machines", 10_000);
  return [
    { measure: "1,000 steps", ours: describe(small) },
    grown(10_000, medium, small),
    grown(100_000, await measure("machines", 100_000), medium),
    { measure: "A chain of 10,000 steps", ours: describe(await measure("chain", 10_000)) },
  ];
};
