import { expect, test } from "vitest";
import { scenarios } from "../../sandbox/index.ts";
import { runCli } from "../support/cli.ts";

test.each(scenarios.map(({ name }) => name))("teardown demo %s ends with everything gone", async (name) => {
  const { code, stdout } = await runCli(["demo", name]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Done: .*cloud reports [1-9]\d* resources? gone/s)]);
});
