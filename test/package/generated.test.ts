import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { apiReport } from "../../scripts/api-report.ts";
import { GENERATED } from "../../scripts/generated.ts";
import { ROOT } from "../support/cli.ts";

test.each(Object.entries(GENERATED))("%s is current", async (path, make) => {
  expect(await make(), "if the change is meant, run: npm run generate").toBe(readFileSync(join(ROOT, path), "utf8"));
});

test("the API report changes with whatever an export leads to, and with nothing else", () => {
  const files = {
    "index.ts": 'export type * from "./api.ts";\nexport { make as create } from "./make.ts";\n',
    "api.ts": 'import type { Far } from "./far.ts";\n/** Doc. */\nexport interface Api {\n    far: Far;\n}\n',
    "make.ts": 'export declare function make(): import("./far.js").Inferred;\nexport declare const inner: 1;\n',
    "far.ts": "type Local = 2;\nexport type Far = Local[];\nexport type Inferred = 3;\nexport type Unused = 4;\n",
  };
  const report = (from = "", to = "") =>
    apiReport([{ specifier: "it", path: "index.ts" }], (path) => files[path as "api.ts"].replace(from, to));
  const noticed = ["far:", "= 2", "= 3", "as create", "Doc", ": 1", "= 4"].filter(
    (text) => report(text, `${text}0`) !== report(),
  );
  expect(noticed).toEqual(["far:", "= 2", "= 3", "as create"]);
});
