import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { z } from "zod";
import { planSchema } from "../../src/model/plan-schema.ts";
import { requestSchema } from "../../src/model/request.ts";
import { ROOT } from "../support/cli.ts";
import { twoMachines, WORKER } from "./harness.ts";

const pathOf = (name: string) => join(ROOT, `plans/${name}.schema.json`);

// To write them again: npx vitest run --project fast test/cli/schemas.test.ts --update
test.each([
  ["spec", requestSchema],
  ["plan", planSchema],
])("plans/%s.schema.json is current", async (name, schema) => {
  const json = { title: `A teardown ${name}`, ...z.toJSONSchema(schema) };
  await expect(`${JSON.stringify(json, undefined, 2)}\n`).toMatchFileSnapshot(pathOf(name));
});

test("another validator agrees with them", async () => {
  const validator = (name: string) => new Ajv2020().compile(JSON.parse(readFileSync(pathOf(name), "utf8")));
  const [isSpec, isPlan] = [validator("spec"), validator("plan")];
  const plan = JSON.parse((await twoMachines().run(`plan ${WORKER} --json --force-after 1h30m`)).stdout);
  expect([isPlan(plan), isSpec(plan.request)]).toEqual([true, true]);
  expect([isPlan({ ...plan, steps: [{}] }), isSpec({ ...plan.request, kepe: [] })]).toEqual([false, false]);
});
