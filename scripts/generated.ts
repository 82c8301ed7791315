import { readFileSync } from "node:fs";
import { z } from "zod";
import { planSchema } from "../src/model/plan-schema.ts";
import { requestSchema } from "../src/model/request.ts";
import { apiReport } from "./api-report.ts";
import { demoPicture } from "./demo-picture.ts";
import { iamPolicy } from "./iam-policy.ts";
import { KIND_INDEXES } from "./kind-index.ts";
import { kindsPage } from "./kinds-page.ts";

function jsonSchema(name: string, schema: z.ZodType): string {
  return `${JSON.stringify({ title: `A teardown ${name}`, ...z.toJSONSchema(schema) }, undefined, 2)}\n`;
}

/** The committed files that are made from the code. `npm run generate` writes them, and a test finds them current. */
export const GENERATED: Readonly<Record<string, () => string | Promise<string>>> = {
  "api-report.txt": apiReport,
  // A chart can read only the files in its own folder.
  "deploy/chart/files/crd.yaml": () => readFileSync(new URL("../deploy/crd.yaml", import.meta.url), "utf8"),
  "deploy/iam-policy.json": iamPolicy,
  ...KIND_INDEXES,
  "docs/images/machine.svg": demoPicture,
  "docs/kinds.md": kindsPage,
  "plans/plan.schema.json": () => jsonSchema("plan", planSchema),
  "plans/spec.schema.json": () => jsonSchema("spec", requestSchema),
};
